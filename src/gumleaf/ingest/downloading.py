"""Fetches packages from another system over HTTP, and tells what is worth another try."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from gumleaf.base.problems import Code, Problem, SystemFault, fault, rejection
from gumleaf.base.progress import Meter
from gumleaf.base.space import require_space
from gumleaf.base.streams import write_afresh
from gumleaf.base.text import size

_TIMEOUT = httpx.Timeout(30, read=300)  # A server may prepare a large AIP before it sends the first byte.
_MAX_PAUSE = 600


class NotNow(SystemFault):
    """Worth another try."""


class NotFound(SystemFault):
    """The server has answered 404."""


def not_now(message: str, code: Code = Code.SOURCE_BUSY) -> NotNow:
    return NotNow([Problem(code, "", message)])


def refused(message: str) -> SystemFault:
    return fault(Code.SOURCE_UNAVAILABLE, message)


def client() -> httpx.Client:
    """httpx drops the header Authorization where a redirect leads to another host or port."""
    return httpx.Client(timeout=_TIMEOUT, follow_redirects=True, headers={"Accept-Encoding": "identity"})


@contextmanager
def talking_to(who: str, secret: str = "") -> Iterator[None]:
    """Translates what httpx raises, and what reading an answer of the wrong shape does."""
    try:
        yield
    except (httpx.InvalidURL, httpx.UnsupportedProtocol):
        raise fault(Code.SETTINGS_INVALID, f"{who} needs a URL that starts with http:// or https://.") from None
    except httpx.HTTPError as error:
        said = str(error).replace(secret, "(the key)") if secret else str(error)  # It may quote what was sent.
        raise not_now(f"{who} gave no complete answer ({type(error).__name__}: {said}).") from None
    except (ValueError, LookupError, TypeError):
        raise refused(f"{who} did not answer with the JSON that was expected. Check its URL.") from None


def checked(response: httpx.Response, who: str) -> httpx.Response:
    """Only a 200 is an answer."""
    status = response.status_code
    said = f"{who} answered HTTP {status}."
    if status == 202:
        raise not_now(f"{said} The AIP is on tape, and has yet to be fetched from there.", Code.SOURCE_ON_TAPE)
    if status in (408, 429) or status >= 500:
        raise not_now(said)
    if status == 404:
        raise NotFound([Problem(Code.SOURCE_UNAVAILABLE, "", f"{said} Check the URL, and that the AIP exists.")])
    if status != 200:
        raise refused(f"{said} Check the credentials in the settings.")
    return response


def save(response: httpx.Response, target: Path, max_bytes: int) -> int:
    """Returns the size."""
    expected = int(response.headers.get("content-length", 0))

    def require_within_limit(length: int) -> None:
        if length > max_bytes:
            raise rejection(Code.TOO_MANY_BYTES, f"The download is larger than the limit of {size(max_bytes)}.")

    def chunks() -> Iterator[bytes]:
        length = 0
        for chunk in Meter("Downloading", expected or None).counting(response.iter_bytes()):
            require_within_limit(length := length + len(chunk))
            yield chunk

    require_within_limit(expected)
    target.unlink(missing_ok=True)
    require_space(target.parent, expected)
    write_afresh(target, chunks())
    return target.stat().st_size


def pause_before(attempt: int, first: float) -> float:
    """In seconds. Attempts count from 0."""
    return min(first * 2.0 ** min(attempt - 1, 40), _MAX_PAUSE) if attempt else 0


def wait(seconds: float) -> None:
    meter, until = Meter("Waiting to download"), time.monotonic() + seconds
    while time.monotonic() < until:
        time.sleep(min(0.2, seconds))
        meter.add(0)  # A listener may stop the wait.
