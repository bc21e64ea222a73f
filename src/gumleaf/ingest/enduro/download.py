"""Fetches a stored AIP from Enduro's API or from Archivematica's Storage Service."""

import time
from collections.abc import Callable
from http.cookies import SimpleCookie
from pathlib import Path

import httpx

from gumleaf.base import proxies
from gumleaf.base.problems import Code, SystemFault, fault
from gumleaf.base.progress import Meter
from gumleaf.base.settings import EnduroSettings
from gumleaf.base.space import require_space
from gumleaf.base.streams import write_file

TICKET = "enduro-aip-download-ticket"
_TIMEOUT = httpx.Timeout(30, read=300)  # A server may prepare a large AIP before it sends the first byte.
_MAX_PAUSE = 600


class _NotNow(Exception):
    """Worth another try."""


def download(settings: EnduroSettings, aip_uuid: str, target: Path) -> int:
    """Returns the size. Neither source serves ranges, so each try starts again."""
    source = _source(settings)
    proxies.bypass_for_loopback(settings.api_url, settings.oidc_token_url, settings.storage_service_url)
    cause = ""
    for attempt in range(settings.download_attempts):
        _wait(min(settings.download_retry_seconds * 2 ** (attempt - 1), _MAX_PAUSE) if attempt else 0)
        target.unlink(missing_ok=True)
        try:
            with httpx.Client(
                timeout=_TIMEOUT, follow_redirects=True, headers={"Accept-Encoding": "identity"}
            ) as client:
                return source(client, settings, aip_uuid, target)
        except _NotNow as error:
            cause = str(error)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise fault(
                Code.SETTINGS_INVALID, "A URL in the enduro settings must start with http:// or https://."
            ) from None
        except httpx.HTTPError as error:
            cause = f"{type(error).__name__}: {error}"
        except (ValueError, LookupError, TypeError):
            raise _refused(
                "The answer is not the JSON that was expected. Check the URL in the enduro settings."
            ) from None
    raise _refused(f"The AIP could not be downloaded in {settings.download_attempts} tries. The last: {cause}")


def _source(settings: EnduroSettings) -> Callable[[httpx.Client, EnduroSettings, str, Path], int]:
    if bool(settings.api_url) == bool(settings.storage_service_url):
        message = (
            "Set one source for AIPs: enduro.api_url for a3m, or for Archivematica enduro.storage_service_url "
            "with storage_service_user and storage_service_key."
        )
        raise fault(Code.SETTINGS_INVALID, message)
    return _from_enduro if settings.api_url else _from_storage_service


def _from_enduro(client: httpx.Client, settings: EnduroSettings, aip_uuid: str, target: Path) -> int:
    url, headers = f"{str(settings.api_url).rstrip('/')}/storage/aips/{aip_uuid}", _bearer(client, settings)
    status = _checked(client.get(url, headers=headers), "Enduro").json()["status"]
    if status == "deleted":
        raise _refused("Enduro has deleted this AIP.")
    if status not in ("stored", "pending"):
        raise _NotNow(f"Enduro gives the AIP's status as {status}")
    # A ticket works once, for 5 seconds. Its cookie is marked Secure, so a cookie jar would keep it from plain HTTP.
    granted = _checked(client.post(f"{url}/download", headers=headers), "Enduro")
    cookies = SimpleCookie("; ".join(value.partition(";")[0] for value in granted.headers.get_list("set-cookie")))
    ticket = {"Cookie": f"{TICKET}={cookies[TICKET].coded_value}"} if TICKET in cookies else {}
    with client.stream("GET", f"{url}/download", headers=ticket) as response:
        if response.status_code in (401, 403):
            raise _NotNow("Enduro did not accept the download ticket")
        return _save(_checked(response, "Enduro"), target)


def _bearer(client: httpx.Client, settings: EnduroSettings) -> dict[str, str]:
    if not settings.oidc_token_url:
        return {}
    secret = settings.oidc_client_secret.get_secret_value() if settings.oidc_client_secret else ""
    form = {"grant_type": "client_credentials", "scope": settings.oidc_scope, "audience": settings.oidc_audience}
    form |= {"client_id": settings.oidc_client_id, "client_secret": secret}
    answer = client.post(settings.oidc_token_url, data={k: v for k, v in form.items() if v}, follow_redirects=False)
    return {"Authorization": f"Bearer {_checked(answer, 'The OIDC provider').json()['access_token']}"}


def _from_storage_service(client: httpx.Client, settings: EnduroSettings, aip_uuid: str, target: Path) -> int:
    url = f"{str(settings.storage_service_url).rstrip('/')}/api/v2/file/{aip_uuid}/"
    key = settings.storage_service_key.get_secret_value().strip() if settings.storage_service_key else ""
    headers = {"Authorization": f"ApiKey {settings.storage_service_user}:{key}"}
    package = _checked(client.get(url, headers=headers), "The Storage Service").json()
    if package["status"] in ("DELETED", "FAIL"):
        raise _refused(f"The Storage Service gives the AIP's status as {package['status']}.")
    if package["status"] != "UPLOADED":
        raise _NotNow(f"the Storage Service gives the AIP's status as {package['status']}")
    with client.stream("GET", f"{url}download/", headers=headers) as response:
        size = _save(_checked(response, "The Storage Service"), target)
    if "content-length" not in response.headers and size < int(package.get("size") or 0):
        raise _NotNow("the download ended early")
    return size


def _checked(response: httpx.Response, who: str) -> httpx.Response:
    """Only a 200 is an answer. A 202 means that the AIP is on tape."""
    status = response.status_code
    if status in (202, 408, 429) or status >= 500:
        raise _NotNow(f"{who} answered HTTP {status}")
    if status != 200:
        advice = (
            "Check the URL, and that the AIP exists."
            if status == 404
            else "Check the credentials in the enduro settings."
        )
        raise _refused(f"{who} answered HTTP {status}. {advice}")
    return response


def _save(response: httpx.Response, target: Path) -> int:
    expected = int(response.headers.get("content-length", 0))
    require_space(target.parent, expected)
    return write_file(target, Meter("Downloading", expected or None).counting(response.iter_bytes()))


def _wait(seconds: float) -> None:
    meter, until = Meter("Waiting to download"), time.monotonic() + seconds
    while time.monotonic() < until:
        time.sleep(min(0.2, seconds))
        meter.add(0)  # A listener may stop the wait.


def _refused(message: str) -> SystemFault:
    return fault(Code.SOURCE_UNAVAILABLE, message)
