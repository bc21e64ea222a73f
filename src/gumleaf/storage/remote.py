"""Someone else's files in a bucket: a SIP or a delivery to read, or the place for a DIP."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from errno import ENAMETOOLONG
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote
from zlib import crc32

from attrs import evolve

from gumleaf.base.problems import Code, ContentError, SystemFault, fault, rejection
from gumleaf.base.progress import Meter
from gumleaf.base.settings import Limits, S3Location, Settings
from gumleaf.base.space import require_space
from gumleaf.base.spill import Spool
from gumleaf.base.streams import overlapped, read_file, sha256
from gumleaf.base.text import size
from gumleaf.storage.backend import Missing, misread
from gumleaf.storage.s3 import S3

_AT_ONCE = 8
_TWICE = "This is both an object and a folder. Rename one."


class Entry(NamedTuple):
    path: str
    """From the place that was listed, and so empty for the object that is that place. A folder's ends in a slash."""
    size: int
    mtime_ns: int
    tag: str


class Remote:
    """One object, or all below a prefix. It takes the keys of a storage location in its bucket, or else AWS_*."""

    def __init__(self, url: str, settings: Settings) -> None:
        self.url, self._limits = url.rstrip("/"), settings.limits
        bucket, _, self._key = self.url.removeprefix("s3://").partition("/")
        if not bucket:
            raise fault(Code.REQUEST_INVALID, "This names no bucket. Write it as s3://bucket/prefix.", url)
        access = S3Location(url=f"s3://{bucket}")
        for location in settings.storage.locations:
            own = f"s3{(location if isinstance(location, str) else location.url)[2:]}".rstrip("/")
            if f"{self.url}/".startswith(f"{own}/") or f"{own}/".startswith(f"{self.url}/"):
                raise fault(Code.REQUEST_INVALID, "This overlaps a storage location. Choose another prefix.", url)
            if not isinstance(location, str) and f"{own}/".startswith(f"{access.url}/"):
                access = location.model_copy(update={"url": access.url})
        self._bucket = S3(access)

    def copy_to(self, target: Path) -> None:
        """As a file or a folder, with the objects' dates."""
        entries = self._within(self._limits)
        require_space(target.parent, total := sum(one.size for one in entries))
        self._fetch(entries, target, Meter("Downloading", total))
        if Spool(self._listed()) != entries:
            raise self._changed()

    def outline_in(self, target: Path) -> None:
        """The files with their sizes and dates, but without their bytes."""
        for entry in self._within(None):
            try:
                path = self._made(entry, target)
            except ContentError:  # It costs only its item, which is rejected when it is downloaded.
                path = self._stand_in(entry, target)
            if path:
                os.truncate(path, entry.size)
                os.utime(path, ns=(entry.mtime_ns, entry.mtime_ns))

    def fill(self, target: Path, path: Path, length: int | None = None) -> None:
        """Gives a file of the outline its bytes, or the first of them."""
        status, key = path.stat(), self._key_of(str(path.relative_to(target)))
        with self._translated(), path.open("r+b") as file:
            file.writelines(self._bucket.read(key, 0, length))
        os.utime(path, ns=(status.st_mtime_ns, status.st_mtime_ns))

    def receive(self, source: Path, names: Iterable[str], confirm: Callable[[], None]) -> str:
        """Writes a file or a folder under the first name that is free, and reads it back. Returns its URL."""
        with self._translated():
            name = next(one for one in names if not self._is_taken(self._key_of(one)))
            below = source.rglob("*") if source.is_dir() else [source]
            paths = Spool(str(one) for one in below if one.is_file() or not any(one.iterdir()))
            meter, written = Meter("Uploading", sum(map(os.path.getsize, paths))), Spool[str]()
            try:
                for path in map(Path, paths):
                    key = self._key_of(str(name / path.relative_to(source))) + "/" * path.is_dir()
                    self._send(path, key, meter, written.append)
                confirm()
            except BaseException:
                with suppress(SystemFault):
                    for key in written:
                        self._bucket.delete(key)
                raise
        return f"{self.url}/{name}"

    def _send(self, path: Path, key: str, meter: Meter, note: Callable[[str], None]) -> None:
        def chunks() -> Iterator[bytes]:
            return read_file(path) if path.is_file() else iter(())

        if not self._bucket.create(key, meter.counting(chunks()), path.stat().st_size if path.is_file() else 0):
            raise fault(Code.BUSY, f"Someone else has written {key} meanwhile. Try again.", self.url)
        note(key)
        if sha256(self._bucket.read(key)) != sha256(chunks()):
            raise misread(self._bucket, key)

    def _is_taken(self, key: str) -> bool:
        return self._first_key(key) == key or bool(self._first_key(f"{key}/"))

    def _first_key(self, prefix: str) -> str | None:
        found = self._bucket.client.call("list_objects_v2", Prefix=prefix, MaxKeys=1).get("Contents", ())
        return next((item["Key"] for item in found), None)

    def _key_of(self, path: str) -> str:
        return "/".join(filter(None, (self._key, path)))

    def _listed(self) -> Iterator[Entry]:
        with self._translated():
            is_one = bool(self._key) and self._first_key(self._key) == self._key
            if is_one and self._first_key(f"{self._key}/"):
                if self._bucket.client.call("head_object", Key=self._key)["ContentLength"]:
                    raise rejection(Code.REPEATED_NAME, _TWICE, self.url)
                is_one = False  # Some tools mark a folder with an empty object.
            prefix = self._key if is_one or not self._key else f"{self._key}/"
            pages = self._bucket.client.pages("list_objects_v2", "ContinuationToken", Prefix=prefix)
            for item in islice(chain.from_iterable(page.get("Contents", ()) for page in pages), 1 if is_one else None):
                path = item["Key"].removeprefix(prefix)
                if path or is_one:
                    yield Entry(path, item["Size"], int(item["LastModified"].timestamp()) * 10**9, item["ETag"])

    def _within(self, limits: Limits | None) -> Spool[Entry]:
        entries = Spool(islice(self._listed(), limits.max_files + 1 if limits else None))
        if not entries:
            raise rejection(Code.SIP_NOT_FOUND, "There is no such object or prefix. Check the path.", self.url)
        if limits and len(entries) > limits.max_files:
            message = f"This has more than {limits.max_files:,} objects (limits.max_files). Split it."
            raise rejection(Code.TOO_MANY_FILES, message, self.url)
        if limits and sum(one.size for one in entries) > limits.max_bytes:
            message = f"This has more than {size(limits.max_bytes)} (limits.max_bytes). Split it."
            raise rejection(Code.TOO_MANY_BYTES, message, self.url)
        return entries

    def _fetch(self, entries: Iterable[Entry], target: Path, meter: Meter) -> None:
        def fetch(entry: Entry, path: Path) -> None:
            chunks = meter.counting(self._bucket.read(self._key_of(entry.path), 0, entry.size))
            with path.open("r+b") as file:
                file.writelines(chunks)
            os.utime(path, ns=(entry.mtime_ns, entry.mtime_ns))
            if path.stat().st_size != entry.size:
                raise self._changed()

        def jobs() -> Iterator[Callable[[], None]]:
            for entry in entries:
                if path := self._made(entry, target):
                    yield partial(copy_context().run, fetch, entry, path)

        with self._translated():
            for _ in overlapped(jobs(), _AT_ONCE):
                pass

    def _made(self, entry: Entry, target: Path) -> Path | None:
        """An empty file for the entry, or None for a folder. Not every key can be a path."""
        is_folder, names = entry.path.endswith("/"), entry.path.removesuffix("/").split("/")
        if entry.path and ("\0" in entry.path or {"", ".", ".."}.intersection(names) or (is_folder and entry.size)):
            raise rejection(Code.UNSAFE_PATH, "This key is no plain path. Rename it.", entry.path)
        try:
            (path := target / entry.path).parent.mkdir(parents=True, exist_ok=True)
            path.mkdir(exist_ok=True) if is_folder else path.touch(exist_ok=False)
        except (FileExistsError, NotADirectoryError):
            raise rejection(Code.REPEATED_NAME, _TWICE, entry.path) from None
        except OSError as error:
            if error.errno != ENAMETOOLONG:
                raise
            raise rejection(Code.NAME_TOO_LONG, "This name is too long for a file. Rename it.", entry.path) from None
        return None if is_folder else path

    def _stand_in(self, entry: Entry, target: Path) -> Path:
        """For a key that is no path: a file in the deepest folder of it that is one."""
        names = entry.path.split("/")
        while names[1:] and names[0] not in ("", ".", ".."):
            try:
                (target / names[0]).mkdir(parents=True, exist_ok=True)
            except (OSError, ValueError):
                break
            target /= names.pop(0)
        target.mkdir(parents=True, exist_ok=True)
        (path := target / f"{quote('/'.join(names), safe='')[:200]} (key {crc32(entry.path.encode()):x})").touch()
        return path

    def _changed(self) -> SystemFault:
        return fault(Code.SIP_CHANGED, "This changed while it was being read. Try again once it is complete.", self.url)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        """The archive's own storage is not at fault."""
        try:
            yield
        except Missing:
            raise self._changed() from None
        except SystemFault as error:
            if error.problems[0].code not in (Code.STORAGE_UNAVAILABLE, Code.COPY_COLD):
                raise
            raise SystemFault(
                evolve(one, code=Code.SOURCE_UNAVAILABLE, path=self.url) for one in error.problems
            ) from None
