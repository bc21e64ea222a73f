"""A storage location in a folder."""

import errno
import fcntl
import os
import re
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gumleaf.base import durable
from gumleaf.base.problems import Code, Problem, fault
from gumleaf.base.streams import chunks_of, write_all
from gumleaf.storage.backend import Frozen, Missing, Unreadable
from gumleaf.storage.fence import NO_FENCE, Fence

# In the root, where OCFL allows other files, so that an object never holds a half-written one.
_TEMPORARY = ".gumleaf-tmp-"
_TEMPORARY_NAME = re.compile(re.escape(_TEMPORARY) + "[0-9a-f]{32}")
_WRITE_BEHIND = 16 << 20
# A bad sector and a failed ZFS or btrfs checksum give EIO. XFS and ext4 report bad metadata as EBADMSG and EUCLEAN.
_MEDIA_ERRORS = (errno.EIO, errno.EBADMSG, getattr(errno, "EUCLEAN", errno.EIO))
_PAUSE_BEFORE_REREADING = 0.05


def _drop_cache(descriptor: int, start: int = 0, length: int = 0) -> None:
    """On Linux this also starts writing dirty pages out, without waiting for them."""
    if hasattr(os, "posix_fadvise"):
        os.posix_fadvise(descriptor, start, length, os.POSIX_FADV_DONTNEED)


class Disk:
    def __init__(self, root: Path, fence: Fence = NO_FENCE) -> None:
        self._root, self._fence = root, fence
        self.name = str(root)

    def prepare(self) -> None:
        with self._translated():
            self._root.mkdir(0o750, parents=True, exist_ok=True)
            durable.sync(self._root.parent)

    def create(self, key: str, chunks: Iterable[bytes], size: int) -> bool:
        try:
            self._write(key, chunks, os.link)
        except FileExistsError:
            with self._translated():  # Whoever made it may have died before this.
                durable.sync((self._root / key).parent)
            return False
        return True

    def replace(self, key: str, chunks: Iterable[bytes], size: int) -> None:
        self._write(key, chunks, os.replace)

    def duplicate(self, key: str, to: str, size: int) -> None:
        """A link will do, since no stored file is ever written in place."""
        source, target = self._root / key, self._root / to
        self._fence.check()
        with suppress(OSError):  # Another user's file may not be linked.
            if not source.is_symlink():
                self._make_folder(target.parent)
                os.link(source, target)
                durable.sync(target.parent)
                return
        self.replace(to, self.read(key), size)

    def _write(self, key: str, chunks: Iterable[bytes], place: Callable[[Path, Path], None]) -> None:
        with self._translated(FileExistsError), self._temporary() as (temporary, descriptor):
            written = flushed = 0
            for chunk in chunks:
                written += write_all(descriptor, chunk)
                if written - flushed >= _WRITE_BEHIND:
                    _drop_cache(descriptor, max(0, flushed - 8 * _WRITE_BEHIND))
                    flushed = written
            os.fsync(descriptor)
            self._fence.check()
            target = self._root / key
            for retries_left in (2, 1, 0):
                try:
                    self._make_folder(target.parent)
                    place(temporary, target)
                    break
                except FileNotFoundError:  # A cleaner removed the folder while it was empty.
                    if not retries_left:
                        raise
            durable.sync(target.parent)

    @contextmanager
    def _temporary(self) -> Iterator[tuple[Path, int]]:
        """Locked for as long as its writer lives, which is how `tidy` tells it from a leftover."""
        while True:
            path = self._root / f"{_TEMPORARY}{uuid.uuid4().hex}"
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                if os.fstat(descriptor).st_nlink:
                    yield path, descriptor
                    return
            finally:
                os.close(descriptor)
                path.unlink(missing_ok=True)

    def _make_folder(self, folder: Path) -> None:
        if folder != self._root and not folder.is_dir():
            self._make_folder(folder.parent)
            with suppress(FileExistsError):
                folder.mkdir()
            durable.sync(folder.parent)

    def read(self, key: str, start: int = 0, length: int | None = None, *, fresh: bool = False) -> Iterator[bytes]:
        done, failed_at = 0, None
        with self._translated():
            while True:
                try:
                    for chunk in self._read(key, start + done, None if length is None else length - done, fresh):
                        done += len(chunk)
                        yield chunk
                    return
                except OSError as error:
                    if error.errno not in _MEDIA_ERRORS:
                        raise
                    if failed_at == done:
                        problem = Problem(Code.STORAGE_UNAVAILABLE, self.name, f"Storage failed: {error} in {key}")
                        raise Unreadable([problem]) from error
                    failed_at = done
                    time.sleep(_PAUSE_BEFORE_REREADING)

    def _read(self, key: str, start: int, length: int | None, fresh: bool) -> Iterator[bytes]:
        try:
            file = (self._root / key).open("rb", buffering=0)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            raise Missing(key) from None
        with file:
            if fresh:
                _drop_cache(file.fileno())
            if start:
                file.seek(start)
            for number, chunk in enumerate(chunks_of(file, length), 1):
                yield chunk
                if fresh and number % 32 == 0:  # An audit should not push everything else out of the cache.
                    _drop_cache(file.fileno(), 0, file.tell())

    def walk(self, folder: str) -> dict[str, int]:
        found: dict[str, int] = {}
        waiting = [""]
        with self._translated():
            for prefix in waiting:
                for entry in self._entries(f"{folder}/{prefix}"):
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(f"{prefix}{entry.name}/")
                    else:
                        with suppress(FileNotFoundError):
                            found[prefix + entry.name] = entry.stat().st_size
        return found

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(f"{self._root}/{folder}") as entries:
                return list(entries)
        except (FileNotFoundError, NotADirectoryError):
            return []

    def names(self, folder: str = "", starting: str = "") -> list[str]:
        with self._translated(), suppress(FileNotFoundError, NotADirectoryError):
            listed = os.listdir(self._root / folder)
            return sorted(name for name in listed if name.startswith(starting) and not name.startswith(_TEMPORARY))
        return []

    def between(self, folder: str, after: str, before: str) -> Iterator[str]:
        def below(prefix: str) -> Iterator[str]:
            is_last = prefix.count("/") == after.count("/")
            for path in (prefix + name for name in self.names(f"{folder}/{prefix}".rstrip("/"))):
                if is_last and after < path < before:
                    yield path
                elif not is_last and after[: len(path)] <= path < before:
                    yield from below(f"{path}/")

        return below("")

    def delete(self, key: str, *, keep_versions: bool = False) -> None:
        path = self._root / key
        self._fence.check()
        with self._translated(), suppress(FileNotFoundError):
            path.unlink()
            durable.sync(path.parent)
            self._prune(path.parent)

    def erase_versions(self, folder: str, is_unwanted: Callable[[str], bool] = bool) -> list[str]:
        return []  # A file system's snapshots are not to be seen from here.

    def copies_elsewhere(self) -> list[str]:
        return []

    def cold_files(self, folder: str) -> dict[str, Frozen]:
        return {}

    def freeze(self, key: str, sha256: str, storage_class: str) -> list[str]:
        raise AssertionError("storage.cold names only buckets")

    def recall(self, key: str, days: int, tier: str) -> None:
        raise AssertionError("No file in a folder is cold")

    def can_decide(self, *, is_ours: bool = False) -> bool:
        return True  # A hard link never replaces a file.

    def tidy(self, folder: str) -> None:
        with self._translated():
            if folder:
                self._prune(self._root / folder)
            for entry in self._entries(""):
                if _TEMPORARY_NAME.fullmatch(entry.name):
                    with suppress(BlockingIOError, FileNotFoundError), open(entry.path, "r+b") as file:
                        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        os.unlink(entry.path)

    def _prune(self, folder: Path) -> None:
        """OCFL allows no empty folders."""
        while folder != self._root:
            try:
                folder.rmdir()
            except FileNotFoundError:
                pass
            except OSError:
                return
            folder = folder.parent

    @contextmanager
    def _translated(self, *passing: type[OSError]) -> Iterator[None]:
        try:
            yield
        except passing:
            raise
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise fault(Code.DISK_FULL, "This storage location is full. Free some space.", self.name) from error
            raise fault(Code.STORAGE_UNAVAILABLE, f"Storage failed: {error}", self.name) from error
