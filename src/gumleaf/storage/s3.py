"""A storage location under an S3 prefix, through s3fs.

s3fs's files commit a truncated object on an error, and its `rm` and `cat` expand globs. So this uses only its
`*_file` methods and its plain calls.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import s3fs

from gumleaf.base import proxies
from gumleaf.base.problems import Code, fault
from gumleaf.base.settings import S3Location
from gumleaf.base.streams import CHUNK, Cursor, overlapped
from gumleaf.storage.backend import Missing

_MIN_PART = 8 << 20
_MAX_PARTS = 10_000
_IN_FLIGHT_BYTES = 3 * _MIN_PART


def part_size(size: int) -> int:
    return max(_MIN_PART, -(-size // (_MAX_PARTS * CHUNK)) * CHUNK)


class S3:
    def __init__(self, location: S3Location) -> None:
        self.name = location.url.rstrip("/")
        self._bucket, _, prefix = self.name.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        key, secret = location.access_key_id, location.secret_access_key
        environment = os.environ.get
        endpoint = location.endpoint_url or environment("AWS_ENDPOINT_URL_S3") or environment("AWS_ENDPOINT_URL")
        config: dict[str, object] = {"retries": {"total_max_attempts": 2}, "read_timeout": 120}
        proxies.bypass_for_loopback()  # An AWS profile may name the endpoint.
        if proxies.is_loopback(endpoint):
            config["proxies"] = {}  # botocore does not find an IPv6 address in no_proxy.
        # s3fs reuses a client for equal arguments, so what the environment decides is spelt out.
        self._fs = s3fs.S3FileSystem(
            endpoint_url=endpoint,
            key=key.get_secret_value() if key else environment("AWS_ACCESS_KEY_ID"),
            secret=secret.get_secret_value() if secret else environment("AWS_SECRET_ACCESS_KEY"),
            token=None if key else environment("AWS_SESSION_TOKEN"),
            client_kwargs={"region_name": location.region} if location.region else {},
            config_kwargs=config,
            use_listings_cache=False,
        )
        self._fs.retries = 3

    def prepare(self) -> None:
        self._call("head_bucket")  # A bucket's region, policy and versioning are for its owner to choose.

    def create(self, key: str, chunks: Iterable[bytes], size: int) -> bool:
        try:
            self._write(key, chunks, size, IfNoneMatch="*")
        except FileExistsError:
            return False
        return True

    def replace(self, key: str, chunks: Iterable[bytes], size: int) -> None:
        self._write(key, chunks, size)

    def duplicate(self, key: str, to: str, size: int) -> None:
        self._write(to, self.read(key), size)

    def _write(self, key: str, chunks: Iterable[bytes], size: int, **condition: str) -> None:
        target = {"Key": self._prefix + key}
        if size <= _MIN_PART:
            self._call("put_object", Body=b"".join(chunks), **target, **condition)
            return
        target["UploadId"] = self._call("create_multipart_upload", **target)["UploadId"]

        def send(number: int, body: bytes) -> dict[str, Any]:
            return {
                "PartNumber": number,
                "ETag": self._call("upload_part", PartNumber=number, Body=body, **target)["ETag"],
            }

        try:
            part = part_size(size)
            jobs = (partial(send, number, body) for number, body in enumerate(_parts(chunks, part), 1))
            sent = list(overlapped(jobs, max(1, _IN_FLIGHT_BYTES // part)))
            self._call("complete_multipart_upload", MultipartUpload={"Parts": sent}, **target, **condition)
        except BaseException:
            with suppress(Exception):  # `tidy` aborts what this cannot.
                self._call("abort_multipart_upload", **target)
            raise

    def read(self, key: str, start: int = 0, length: int | None = None, *, fresh: bool = False) -> Iterator[bytes]:
        if length == 0:
            return
        end = start + length if length is not None else None
        first = self._range(key, start, min(start + _MIN_PART, end or start + _MIN_PART))
        yield first
        if len(first) == _MIN_PART:
            end = end or int(self._call("head_object", Key=self._prefix + key)["ContentLength"])
            starts = range(start + _MIN_PART, end, _MIN_PART)
            for piece in overlapped((partial(self._range, key, at, min(at + _MIN_PART, end)) for at in starts), 2):
                yield from (piece[at : at + CHUNK] for at in range(0, len(piece), CHUNK))

    def _range(self, key: str, start: int, end: int) -> bytes:
        with self._translated():
            try:
                return bytes(self._fs.cat_file(f"{self._bucket}/{self._prefix}{key}", start=start, end=end))
            except OSError as error:
                if _code(error) == "InvalidRange":  # It is shorter than that, or empty.
                    return b""
                if _code(error) in ("NoSuchKey", "404"):
                    raise Missing(key) from None
                raise

    def walk(self, folder: str) -> dict[str, int]:
        prefix = f"{self._prefix}{folder}/" if folder else self._prefix
        objects = (item for page in self._pages(Prefix=prefix) for item in page.get("Contents", ()))
        return {item["Key"][len(prefix) :]: item["Size"] for item in objects if not item["Key"].endswith("/")}

    def names(self, folder: str = "", starting: str = "") -> list[str]:
        prefix = f"{self._prefix}{folder}/" if folder else self._prefix
        found: set[str] = set()
        for page in self._pages(Prefix=prefix + starting, Delimiter="/"):
            found.update(item["Key"] for item in page.get("Contents", ()))
            found.update(item["Prefix"] for item in page.get("CommonPrefixes", ()))
        return sorted(filter(None, (key[len(prefix) :].rstrip("/") for key in found)))

    def _pages(self, **query: str) -> Iterator[dict[str, Any]]:
        while True:
            yield (page := self._call("list_objects_v2", **query))
            if not page.get("IsTruncated"):
                return
            query["ContinuationToken"] = page["NextContinuationToken"]

    def delete(self, key: str) -> None:
        self._call("delete_object", Key=self._prefix + key)

    def tidy(self, folder: str) -> None:
        if folder:
            for upload in self._call("list_multipart_uploads", Prefix=f"{self._prefix}{folder}/").get("Uploads", ()):
                self._call("abort_multipart_upload", Key=upload["Key"], UploadId=upload["UploadId"])

    def _call(self, method: str, **arguments: Any) -> Any:
        with self._translated():
            return self._fs.call_s3(method, Bucket=self._bucket, **arguments)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except Missing:
            raise
        except Exception as error:  # botocore, aiohttp and s3fs each have their own.
            if _code(error) == "PreconditionFailed":
                raise FileExistsError from None
            cause = (
                "the bucket does not exist" if _code(error) == "NoSuchBucket" else str(error) or type(error).__name__
            )
            raise fault(Code.STORAGE_UNAVAILABLE, f"S3 failed: {cause}", self.name) from None


def _parts(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    cursor = Cursor(chunks)
    while True:
        pieces: list[bytes] = []
        with suppress(EOFError):
            pieces.extend(cursor.take(size))
        if not pieces:
            return
        yield b"".join(pieces)


def _code(error: BaseException) -> str:
    response = getattr(error.__cause__, "response", None) or getattr(error, "response", None)
    return str(response.get("Error", {}).get("Code", "")) if isinstance(response, dict) else ""
