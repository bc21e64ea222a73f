"""A storage location under an S3 prefix."""

import base64
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import takewhile
from typing import Any

from gumleaf.base.problems import Code, Problem, SystemFault
from gumleaf.base.settings import S3Location
from gumleaf.base.streams import CHUNK, Cursor, overlapped
from gumleaf.storage import ocfl, s3_cold, s3_settings, s3_versions
from gumleaf.storage.backend import PROBE, Cold, Frozen, Mismatch, Missing, RecallRefused, Refused
from gumleaf.storage.fence import NO_FENCE, Fence
from gumleaf.storage.s3_client import CONFLICT, MID_TRANSFER, USUAL, Client, Tries
from gumleaf.storage.s3_cold import COLD_CLASSES

_MIN_PART = 8 << 20
_MAX_PARTS = 10_000
_IN_FLIGHT_BYTES = 3 * _MIN_PART
_READ_BYTES, _READS_IN_FLIGHT = 16 << 20, 4
_UPLOAD_IS_SPOILT = (CONFLICT, "NoSuchUpload")
_TOKEN = "gumleaf-upload"


def part_size(size: int) -> int:
    return max(_MIN_PART, -(-size // (_MAX_PARTS * CHUNK)) * CHUNK)


class S3:
    def __init__(self, location: S3Location, fence: Fence = NO_FENCE) -> None:
        self.name = location.url.rstrip("/")
        bucket, _, prefix = self.name.removeprefix("s3://").partition("/")
        self.prefix = f"{prefix}/" if prefix else ""
        self.client = Client(location, bucket, fence)
        self._decides = False
        self._is_known_to_be_versioned = False

    def prepare(self) -> None:
        self.client.call("head_bucket")  # A bucket's region, policy and versioning are for its owner to choose.

    def create(self, key: str, chunks: Iterable[bytes], size: int) -> bool:
        # Where the server may ignore the condition, looking first keeps a file from being overwritten, but for a race.
        if (not self._decides or _goes_in_parts(chunks, size)) and self._exists(key):
            return False
        return self._write_if_free(key, chunks, size)

    def can_decide(self, *, is_ours: bool = False) -> bool:
        """Asks the server each time, since Ceph stops honouring the condition when versioning is turned on."""

        def refuses_a_second(key: str, data: bytes) -> bool:
            return not all(self._write_if_free(key, [data], len(data)) for _ in range(2))

        declaration, data = next(iter(ocfl.ROOT_FILES.items()))
        if is_ours or self._decides or self._exists(declaration):  # Offering a file's own bytes again is harmless.
            self._decides = refuses_a_second(declaration, data)
        else:
            with self.probe() as key:
                self._decides = refuses_a_second(key, b"probe")
        return self._decides

    @contextmanager
    def probe(self) -> Iterator[str]:
        """An unused key to try something on, which is deleted afterwards."""
        try:
            yield (key := PROBE + uuid.uuid4().hex)
        finally:
            self.delete(key)

    def _write_if_free(self, key: str, chunks: Iterable[bytes], size: int) -> bool:
        try:
            self._write(key, chunks, size, IfNoneMatch="*")
        except Refused as refusal:
            if refusal.s3_code == "PreconditionFailed":
                return False
            if refusal.s3_code in _UPLOAD_IS_SPOILT and self._head(key):  # The other writer has won.
                return False
            raise
        return True

    def replace(self, key: str, chunks: Iterable[bytes], size: int) -> None:
        self._write(key, chunks, size)

    def duplicate(self, key: str, to: str, size: int) -> None:
        self._write(to, self.read(key), size)

    def _write(self, key: str, chunks: Iterable[bytes], size: int, **condition: str) -> None:
        if _goes_in_parts(chunks, size):
            self._upload(key, chunks, size, condition)
        else:
            body = b"".join(chunks)
            self.client.call("put_object", USUAL, Key=self.prefix + key, **_with_checksum(body), **condition)

    def _upload(self, key: str, chunks: Iterable[bytes], size: int, condition: dict[str, str]) -> None:
        call, token, target = self.client.call, uuid.uuid4().hex, {"Key": self.prefix + key}
        begun = call("create_multipart_upload", USUAL, ChecksumAlgorithm="CRC32", Metadata={_TOKEN: token}, **target)
        target["UploadId"] = begun["UploadId"]

        def send(number: int, body: bytes) -> dict[str, Any]:
            reply = call("upload_part", MID_TRANSFER, PartNumber=number, **_with_checksum(body), **target)
            # A server that knows the checksum repeats it, and wants it again at the end.
            return {"PartNumber": number} | {name: reply[name] for name in ("ETag", "ChecksumCRC32") if reply.get(name)}

        try:
            part = part_size(size)
            jobs = (partial(send, number, body) for number, body in enumerate(_parts(chunks, part), 1))
            sent = list(overlapped(jobs, max(1, _IN_FLIGHT_BYTES // part)))
            try:
                call("complete_multipart_upload", MID_TRANSFER, MultipartUpload={"Parts": sent}, **target, **condition)
            except Refused:
                # If a reply was lost, it is our own second try that is refused. The token tells.
                if self._head(key).get("Metadata", {}).get(_TOKEN) != token:
                    raise
        except BaseException:
            with suppress(Exception):  # `tidy` aborts what this cannot.
                call("abort_multipart_upload", USUAL, **target)
            raise

    def _exists(self, key: str) -> bool:
        """Reads a byte. The answer to a HEAD has no body, and so could not tell `SlowDown` from an outage."""
        try:
            with suppress(Cold):
                self._range(key, 0, 1, USUAL)
        except Missing:
            return False
        return True

    def _head(self, key: str) -> dict[str, Any]:
        """Empty if the server shows no such object."""
        try:
            head = self.client.call("head_object", MID_TRANSFER, Key=self.prefix + key)
        except Refused:
            return {}
        return {**head, "Metadata": {name.lower(): value for name, value in head.get("Metadata", {}).items()}}

    def read(self, key: str, start: int = 0, length: int | None = None, *, fresh: bool = False) -> Iterator[bytes]:
        if length == 0:
            return
        end = start + length if length is not None else None
        first = self._range(key, start, min(start + _MIN_PART, end or start + _MIN_PART), USUAL)
        yield first
        if len(first) == _MIN_PART:
            end = end or int(self.client.call("head_object", MID_TRANSFER, Key=self.prefix + key)["ContentLength"])
            starts = range(start + _MIN_PART, end, _READ_BYTES)
            jobs = (partial(self._range, key, at, min(at + _READ_BYTES, end), MID_TRANSFER) for at in starts)
            for piece in overlapped(jobs, _READS_IN_FLIGHT):
                yield from (piece[at : at + CHUNK] for at in range(0, len(piece), CHUNK))

    def _range(self, key: str, start: int, end: int, tries: Tries) -> bytes:
        try:
            return self.client.get(self.prefix + key, start, end, tries)
        except Refused as refusal:
            if refusal.s3_code == "InvalidRange":  # It is shorter than that, or empty.
                return b""
            if refusal.s3_code in ("NoSuchKey", "404"):
                raise Missing(key) from None
            if refusal.s3_code == "InvalidObjectState":
                message = "This is in cold storage. A retrieval recalls it."
                raise Cold([Problem(Code.COPY_COLD, f"{self.name}/{key}", message)]) from None
            raise

    def walk(self, folder: str) -> dict[str, int]:
        return {path: item["Size"] for path, item in self._objects_below(folder)}

    def between(self, folder: str, after: str, before: str) -> Iterator[str]:
        paths = (path for path, _ in self._objects_below(folder, StartAfter=f"{self.prefix}{folder}/{after}"))
        return takewhile(lambda path: path < before, paths)

    def _objects_below(self, folder: str, **query: str) -> Iterator[tuple[str, dict[str, Any]]]:
        prefix = f"{self.prefix}{folder}/" if folder else self.prefix
        objects = (item for page in self._pages(Prefix=prefix, **query) for item in page.get("Contents", ()))
        return ((item["Key"][len(prefix) :], item) for item in objects if not item["Key"].endswith("/"))

    def cold_files(self, folder: str) -> dict[str, Frozen]:
        cold = ((path, item) for path, item in self._objects_below(folder) if item.get("StorageClass") in COLD_CLASSES)
        return {path: Frozen(item["Size"], item["ETag"].strip('"')) for path, item in cold}

    def freeze(self, key: str, sha256: str, storage_class: str) -> list[str]:
        if s3_cold.freeze(self.client, self.prefix + key, storage_class) not in (None, sha256):
            raise Mismatch
        return self._if_versioned(self.erase_versions_of(key))

    def recall(self, key: str, days: int, tier: str) -> None:
        try:
            s3_cold.recall(self.client, self.prefix + key, days, tier)
        except Refused as refusal:
            message = f"The recall is refused. It takes s3:RestoreObject. {refusal.problems[0].message}"
            raise RecallRefused([Problem(Code.RECALL_REFUSED, self.name, message)]) from None

    def names(self, folder: str = "", starting: str = "") -> list[str]:
        prefix = f"{self.prefix}{folder}/" if folder else self.prefix
        found: set[str] = set()
        for page in self._pages(Prefix=prefix + starting, Delimiter="/"):
            found.update(item["Key"] for item in page.get("Contents", ()))
            found.update(item["Prefix"] for item in page.get("CommonPrefixes", ()))
        return sorted(filter(None, (key[len(prefix) :].rstrip("/") for key in found)))

    def _pages(self, **query: str) -> Iterator[dict[str, Any]]:
        return self.client.pages("list_objects_v2", "ContinuationToken", **query)

    def delete(self, key: str, *, keep_versions: bool = False) -> None:
        """Only a versioned bucket answers with a delete marker. What cannot be erased there stays hidden behind it."""
        if self.client.call("delete_object", Key=self.prefix + key).get("DeleteMarker"):
            self._is_known_to_be_versioned = True
            if not keep_versions:
                self.erase_versions_of(key)

    def erase_versions_of(self, key: str) -> list[str]:
        """As `erase_versions`, for one key."""
        return s3_versions.erase(self.client, self.prefix + key, lambda listed: listed == self.prefix + key)

    def erase_versions(self, folder: str, is_unwanted: Callable[[str], bool] = bool) -> list[str]:
        prefix = f"{self.prefix}{folder}/"
        return self._if_versioned(
            s3_versions.erase(self.client, prefix, lambda key: is_unwanted(key.removeprefix(prefix)))
        )

    def _if_versioned(self, reasons: list[str]) -> list[str]:
        return [] if reasons == [s3_versions.NOT_LISTED] and not self.is_versioned() else reasons

    def is_versioned(self) -> bool:
        """Whether versioning is on, or ever was. Where the setting may not be read, a delete shows it."""
        if (versioning := s3_settings.setting(self.client, "get_bucket_versioning")) is not None:
            return bool(versioning.get("Status"))
        if not self._is_known_to_be_versioned:
            with self.probe() as key:
                self.replace(key, [], 0)
        return self._is_known_to_be_versioned

    def copies_elsewhere(self) -> list[str]:
        try:
            replicas = s3_settings.replicas(self.client, self.prefix)
        except SystemFault:
            return ["The server could not be asked whether the bucket is replicated. A replica keeps what it has."]
        if replicas is None:
            return [
                "The server does not show whether the bucket is replicated. That takes "
                "s3:GetReplicationConfiguration. A replica keeps what it has."
            ]
        return [f"The bucket is replicated to {name}, where gumleaf erases nothing." for name in replicas]

    def tidy(self, folder: str) -> None:
        if not folder:  # Uploads elsewhere in the location may have a living writer.
            return
        prefix = f"{self.prefix}{folder}/"
        uploads = list(self._open_uploads(Prefix=prefix))
        if not uploads:  # MinIO lists those of one exact key or of the whole bucket, but none by a folder.
            with suppress(Refused):
                uploads = [upload for upload in self._open_uploads() if upload["Key"].startswith(prefix)]
        for upload in uploads:
            try:
                self.client.call("abort_multipart_upload", Key=upload["Key"], UploadId=upload["UploadId"])
            except Refused as refusal:
                if refusal.s3_code != "NoSuchUpload":
                    raise

    def _open_uploads(self, **query: str) -> Iterator[dict[str, Any]]:
        for page in self.client.pages("list_multipart_uploads", "KeyMarker", "UploadIdMarker", **query):
            yield from page.get("Uploads", ())


def _goes_in_parts(chunks: Iterable[bytes], size: int) -> bool:
    """What is in memory anyway goes in one request. It may decide a commit, and Ceph settles no race of uploads."""
    return size > _MIN_PART and not isinstance(chunks, list)


def _with_checksum(body: bytes) -> dict[str, Any]:
    """Object Lock demands one. Given beforehand it goes into a header, and CRC32 costs far less than MD5."""
    checksum = base64.b64encode(zlib.crc32(body).to_bytes(4, "big")).decode()
    return {"Body": body, "ChecksumAlgorithm": "CRC32", "ChecksumCRC32": checksum}


def _parts(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    cursor = Cursor(chunks)
    while True:
        pieces: list[bytes] = []
        with suppress(EOFError):
            pieces.extend(cursor.take(size))
        if not pieces:
            return
        yield b"".join(pieces)
