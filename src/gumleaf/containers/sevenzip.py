"""7z, through py7zr."""

import io
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from gumleaf.base.problems import Code, GumleafError, rejection
from gumleaf.base.settings import Settings
from gumleaf.base.streams import CHUNK, Cursor, pulled
from gumleaf.containers.member import Member, damaged, encrypted, is_disk_error, nothing, truncated, within
from gumleaf.containers.zip import WINDOWS_EPOCH_TICKS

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
            names = _names(archive, self._path)

            def read() -> Iterator[bytes]:
                with _translated():
                    cursor.skip_to(start)
                    yield from cursor.take(end - start)

            for file, name in zip(archive.files, names, strict=True):
                ticks = file.lastwritetime
                mtime = time.time_ns() if ticks is None else (int(ticks) - WINDOWS_EPOCH_TICKS) * 100
                start, end = end, end + (0 if file.emptystream else file.uncompressed)
                if file.is_symlink or file.is_junction or file.is_socket:
                    yield Member(name, "other", 0, mtime, nothing)
                elif file.is_directory:
                    yield Member(name, "folder", 0, mtime, nothing)
                else:
                    yield Member(name, "file", end - start, mtime, read)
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


def _names(archive: "py7zr.SevenZipFile", path: Path) -> list[str]:
    """py7zr turns every backslash into a slash. That is right for Windows, but on Unix it is a part of the name."""
    rewritten = [file.filename for file in archive.files]
    if not any(file.posix_mode is not None and "/" in file.filename for file in archive.files):
        return rewritten
    with path.open("rb") as stream:
        header = _raw_header(archive, stream)
    # The names follow each other in the header. With the two characters made alike, they can be found there.
    block = "".join(f"{name}\0" for name in rewritten).encode("utf-16-le")
    start = header.replace(b"\\", b"/").find(block.replace(b"\\", b"/"))
    if start < 0:
        raise damaged("", "7z", "its names are not in its header")
    exact = header[start : start + len(block)].decode("utf-16-le").split("\0")[:-1]
    return [file.filename if file.posix_mode is None else name for file, name in zip(archive.files, exact, strict=True)]


def _raw_header(archive: "py7zr.SevenZipFile", stream: BinaryIO) -> bytes:
    """The header, decompressed but not parsed."""
    from py7zr.archiveinfo import Header

    class Unparsed(Header):
        raw = b""

        def _extract_header_info(self, fp: BinaryIO) -> None:
            self.raw = fp.read()

    stream.seek(archive.afterheader + archive.sig_header.nextheaderofs)
    packed = io.BytesIO(stream.read(archive.sig_header.nextheadersize))
    return bytes(Unparsed.retrieve(stream, packed, archive.afterheader).raw)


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
        raise rejection(Code.UNSUPPORTED_COMPRESSION, message) from None
    except Exception as error:  # On damaged input py7zr and its codecs raise nearly anything.
        if is_disk_error(error):
            raise
        raise damaged("", "7z", "bad CRC" if isinstance(error, exceptions.CrcError) else error) from None
