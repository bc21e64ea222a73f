"""7z, through py7zr."""

import struct
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gumleaf.problems import Code, GumleafError, rejection
from gumleaf.settings import Settings
from gumleaf.sip.containers.member import Member, damaged, encrypted, is_disk_error, nothing, truncated, within
from gumleaf.sip.containers.zip import WINDOWS_EPOCH_TICKS
from gumleaf.streams import CHUNK, Cursor, pulled

if TYPE_CHECKING:
    import py7zr


class SevenZip:
    def __init__(self, path: Path, settings: Settings) -> None:
        self._path, self._limits = path, settings.limits

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.startswith(b"7z\xbc\xaf\x27\x1c")

    def survey(self) -> int:
        with self._open() as archive:
            sizes = [file.uncompressed for file in archive.files]
        within(self._limits, len(sizes), sum(sizes))
        return int(sum(sizes))

    def members(self) -> Iterator[Member]:
        # A solid 7z unpacks only from its start, so all files are cut from one stream.
        with self._open() as archive, closing(pulled(lambda put: _unpack(archive, put))) as stream:
            cursor, end = Cursor(stream), 0

            def read() -> Iterator[bytes]:
                with _translated():
                    cursor.skip_to(start)
                    yield from cursor.take(end - start)

            for file in archive.files:
                ticks = file.lastwritetime
                mtime = time.time_ns() if ticks is None else (int(ticks) - WINDOWS_EPOCH_TICKS) * 100
                start, end = end, end + (0 if file.emptystream else file.uncompressed)
                if file.is_symlink or file.is_junction or file.is_socket:
                    yield Member(file.filename, "other", 0, mtime, nothing)
                elif file.is_directory:
                    yield Member(file.filename, "folder", 0, mtime, nothing)
                else:
                    yield Member(file.filename, "file", end - start, mtime, read)
            if cursor.position:  # The last CRC is checked after the last byte.
                cursor.finish()

    @contextmanager
    def _open(self) -> Iterator["py7zr.SevenZipFile"]:
        import py7zr

        with _translated(), self._path.open("rb") as file:
            head = file.read(32)
            if len(head) < 32 or 32 + sum(struct.unpack("<QQ", head[12:28])) > self._path.stat().st_size:
                raise EOFError
            file.seek(0)
            # Given an open file, py7zr unpacks in order on one thread.
            with py7zr.SevenZipFile(file) as archive:
                if archive.needs_password():
                    raise encrypted("", "7z")
                yield archive


def _unpack(archive: "py7zr.SevenZipFile", put: Callable[[bytes], None]) -> None:
    from py7zr.io import MemIO, NullIO

    class Sink(NullIO):
        def write(self, data: Any) -> int:
            for start in range(0, len(data), CHUNK):
                put(bytes(data[start : start + CHUNK]))
            return len(data)

        def create(self, _name: str) -> "Sink":
            return self

    # `extractall` would judge and rewrite the names; here no name reaches the file system.
    sink: Any = Sink()  # type: ignore[no-untyped-call]
    for file in archive.files:
        archive.worker.register_filelike(file.id, MemIO("", sink))
    archive.worker.extract(archive.fp, None, parallel=False)


@contextmanager
def _translated() -> Iterator[None]:
    from py7zr import exceptions

    try:
        yield
    except (GumleafError, MemoryError):
        raise
    except EOFError:
        raise truncated("", "7z") from None
    except exceptions.PasswordRequired:
        raise encrypted("", "7z") from None
    except exceptions.UnsupportedCompressionMethodError:
        message = "This 7z uses a method that is not supported. Pack it again with LZMA2, or as a zip."
        raise rejection(Code.UNSUPPORTED_COMPRESSION, "", message) from None
    except Exception as error:  # On damaged input py7zr and its codecs raise nearly anything.
        if is_disk_error(error):
            raise
        raise damaged("", "7z", "bad CRC" if isinstance(error, exceptions.CrcError) else error) from None
