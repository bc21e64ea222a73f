"""Requests to one bucket: the connection, which errors are tried again, and what the others become.

s3fs's files commit a truncated object on an error, and its `rm` and `cat` expand globs. So this uses only
`cat_file` and its plain calls.

The retries of botocore and s3fs are off. botocore gives a dead server as many tries as a busy one, and repeats neither
a body that is cut short nor a conflict. Retries in several layers would multiply.
"""

import os
import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from time import sleep
from typing import Any, Literal, TypeVar
from urllib.parse import unquote_plus

import aiohttp
import s3fs
from botocore import exceptions as boto
from botocore.parsers import ResponseParserError

from gumleaf.base import proxies
from gumleaf.base.problems import Code, Problem, SystemFault, fault
from gumleaf.base.settings import S3Location
from gumleaf.storage.backend import Refused
from gumleaf.storage.fence import NO_FENCE, Fence

T = TypeVar("T")
Trouble = Literal["throttled", "server error", "conflict", "connection", "timeout"]
Tries = Mapping[Trouble, int]

USUAL: Tries = {"throttled": 16, "server error": 6, "conflict": 6, "connection": 4, "timeout": 2}
"""An outage shows within seconds. Only a server that asks us to slow down is given about a minute."""
MID_TRANSFER: Tries = {"throttled": 30, "server error": 16, "conflict": 6, "connection": 7, "timeout": 4}
"""The server has just answered, and giving up may throw away hours of work."""

CONFLICT = "ConditionalRequestConflict"
_CHANGES = ("put_object", "copy_object", "complete_multipart_upload", "delete_object")
FIRST_PAUSE = 0.1
LONGEST_PAUSE = 10.0
TROUBLES: dict[str | int, Trouble] = {
    "SlowDown": "throttled",
    "InternalError": "server error",
    "RequestTimeout": "server error",
    "IncompleteBody": "server error",
    "BadDigest": "server error",
    "XAmzContentSHA256Mismatch": "server error",
    CONFLICT: "conflict",
    "OperationAborted": "conflict",
    429: "throttled",
    **dict.fromkeys((408, 500, 502, 503, 504), "server error"),
}
"""By the code of an answer, or else by its status."""
_TIMEOUTS = (boto.ConnectTimeoutError, boto.ReadTimeoutError, TimeoutError)
_BROKEN_CONNECTIONS = (
    boto.ConnectionError,
    boto.HTTPClientError,
    boto.IncompleteReadError,
    ResponseParserError,
    aiohttp.ClientError,
    ConnectionError,
)


class Client:
    def __init__(self, location: S3Location, bucket: str, fence: Fence) -> None:
        self._name, self.bucket, self._fence = location.url.rstrip("/"), bucket, fence
        key, secret = location.access_key_id, location.secret_access_key
        environment = os.environ.get
        endpoint = location.endpoint_url or environment("AWS_ENDPOINT_URL_S3") or environment("AWS_ENDPOINT_URL")
        config: dict[str, object] = {
            "retries": {"total_max_attempts": 1},
            "read_timeout": 120,
            # Over TLS botocore would send its own checksum as a trailer, which some servers refuse.
            "request_checksum_calculation": "when_required",
            "response_checksum_validation": "when_required",
        }
        proxies.bypass_for_loopback()  # An AWS profile may name the endpoint.
        if proxies.is_loopback(endpoint):
            config["proxies"] = {}  # botocore does not find an IPv6 address in no_proxy.
        # s3fs reuses a client for equal arguments, so what the environment decides is spelt out.
        options = {"region_name": location.region, "verify": environment("AWS_CA_BUNDLE")}
        self._fs = s3fs.S3FileSystem(
            endpoint_url=endpoint,
            key=key.get_secret_value() if key else environment("AWS_ACCESS_KEY_ID"),
            secret=secret.get_secret_value() if secret else environment("AWS_SECRET_ACCESS_KEY"),
            token=None if key else environment("AWS_SESSION_TOKEN"),
            client_kwargs={name: value for name, value in options.items() if value},
            config_kwargs=config,
            use_listings_cache=False,
        )
        self._fs.retries = 1

    def call(self, method: str, tries: Tries = USUAL, **arguments: Any) -> Any:
        request = partial(self._fs.call_s3, method, Bucket=self.bucket, **arguments)
        return self._retried(request, tries, self._fence if method in _CHANGES else NO_FENCE)

    def get(self, key: str, start: int, end: int, tries: Tries) -> bytes:
        return bytes(self._retried(partial(self._fs.cat_file, f"{self.bucket}/{key}", start=start, end=end), tries))

    def pages(self, method: str, *markers: str, **query: str) -> Iterator[dict[str, Any]]:
        """`markers` are the arguments that say where a listing goes on. A page gives each as `Next…`."""
        place: dict[str, str] = {}
        while True:
            yield (page := self.call(method, USUAL, **query, **place))
            if not page.get("IsTruncated"):
                return
            before, place = place, {name: page[f"Next{name}"] for name in markers if page.get(f"Next{name}")}
            if "KeyMarker" in place:
                place["KeyMarker"] = _as_listed(place["KeyMarker"], page)
            # A server that is sent outside the prefix answers that the listing is complete.
            is_astray = "KeyMarker" in place and not place["KeyMarker"].startswith(query.get("Prefix", ""))
            if not place or place == before or is_astray:
                raise fault(Code.STORAGE_UNAVAILABLE, "S3 failed: a listing breaks off.", self._name)

    def _retried(self, request: Callable[[], T], tries: Tries, fence: Fence = NO_FENCE) -> T:
        failures: Counter[Trouble] = Counter()
        while True:
            fence.check()
            try:
                return request()
            except Exception as error:  # botocore, aiohttp and s3fs each have their own.
                trouble = _trouble(error)
                if trouble is None or failures[trouble] + 1 >= tries[trouble]:
                    raise self._translated(error, trouble) from None
            sleep(pause_after(failures[trouble]) * random.uniform(0.5, 1))
            failures[trouble] += 1

    def _translated(self, error: Exception, trouble: Trouble | None) -> SystemFault:
        status, code, message = _answer(error)
        cause = f"{message} ({code})".lstrip() if status else str(error) or type(error).__name__
        if code == "NoSuchBucket":
            cause = "the bucket does not exist"
        elif isinstance(error, boto.SSLError):
            cause += " If a private authority signed the server's certificate, name its file in AWS_CA_BUNDLE."
        problem = Problem(Code.STORAGE_UNAVAILABLE, self._name, f"S3 failed: {cause}")
        if not status or trouble not in (None, "conflict") or code == "NoSuchBucket":
            return SystemFault([problem])
        refusal = Refused([problem])
        refusal.s3_code = code
        return refusal


def _as_listed(marker: str, page: dict[str, Any]) -> str:
    """Ceph URL-encodes a page's keys but not its marker. botocore decodes both, which spoils the `%3a` in our keys."""
    last: str = max(
        (item["Key"] for group in ("Versions", "DeleteMarkers") for item in page.get(group, ())), default=""
    )
    return last if marker == unquote_plus(last) else marker


def _answer(error: Exception) -> tuple[int, str, str]:
    """The HTTP status, code and message, if the server has answered. s3fs wraps botocore's error in an OSError."""
    if not isinstance(original := error.__cause__ if isinstance(error, OSError) else error, boto.ClientError):
        return 0, "", ""
    status, said = original.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0), original.response["Error"]
    return status, said.get("Code") or str(status), said.get("Message") or ""


def pause_after(earlier_failures: int) -> float:
    return min(FIRST_PAUSE * 2.0**earlier_failures, LONGEST_PAUSE)


def _trouble(error: Exception) -> Trouble | None:
    """None if trying again cannot help."""
    status, code, _ = _answer(error)
    if known := TROUBLES.get(code) or TROUBLES.get(status):
        return known
    if status or isinstance(error, boto.SSLError):
        return None
    if isinstance(error, _TIMEOUTS):
        return "timeout"
    return "connection" if isinstance(error, _BROKEN_CONNECTIONS) else None
