"""7z. py7zr parses the directory. The data is unpacked here, since py7zr lacks filters and has no bound on memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from zlib_ng import zlib_ng

from gumleaf.base.problems import GumleafError
from gumleaf.base.settings import Settings
from gumleaf.base.streams import Cursor
from gumleaf.containers.member import (
    Member,
    damaged,
    encrypted,
    is_disk_error,
    link_in,
    nothing,
    omitted,
    truncated,
    within,
)
from gumleaf.containers.sevenzip import methods
from gumleaf.containers.sevenzip.directory import Block, Entry, read_directory


class SevenZip:
    def __init__(self, path: Path, settings: Settings) -> None:
        self._path, self._limits = path, settings.limits

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.startswith(b"7z\xbc\xaf\x27\x1c")

    def survey(self) -> int:
        entries = self._entries()
        total = sum(entry.size for entry in entries)
        within(self._limits, len(entries), total)
        return total

    def members(self) -> Iterator[Member]:
        entries = self._entries()
        with self._path.open("rb") as file:
            block, cursor = None, Cursor(())
            for entry in entries:
                if entry.block is not None and entry.block is not block:
                    block = entry.block
                    cursor = Cursor(_checked(methods.unpack(file.fileno(), block.output), block.crc))
                yield _member(entry, cursor)

    def _entries(self) -> list[Entry]:
        with _translated(""):
            entries = read_directory(self._path)
        for block in dict.fromkeys(entry.block for entry in entries):
            if block is not None:
                methods.require_support(block.output)
        return entries


def _member(entry: Entry, cursor: Cursor) -> Member:
    if entry.type == "folder":
        return Member(entry.name, "folder", 0, entry.mtime_ns, nothing)
    if entry.type not in ("file", "link"):
        return omitted(entry.name, entry.mtime_ns, entry.type)
    read = partial(_read, entry, entry.block, cursor) if entry.block else nothing
    file = Member(entry.name, "file", entry.size, entry.mtime_ns, read)
    return link_in(file) if entry.type == "link" else file


def _read(entry: Entry, block: Block, cursor: Cursor) -> Iterator[bytes]:
    with _translated(entry.name):
        try:
            cursor.skip_to(entry.offset)
            yield from _checked(cursor.take(entry.size), entry.crc)
            if cursor.position == block.output.size:
                cursor.finish()
        except EOFError:  # The directory comes last in the file and was whole, so nothing has been cut off.
            raise ValueError("its data ends early") from None


def _checked(chunks: Iterator[bytes], expected: int | None) -> Iterator[bytes]:
    if expected is None:
        yield from chunks
        return
    crc = 0
    for chunk in chunks:
        crc = zlib_ng.crc32(chunk, crc)
        yield chunk
    if crc != expected:
        raise ValueError("bad CRC")


@contextmanager
def _translated(name: str) -> Iterator[None]:
    from py7zr import exceptions

    try:
        yield
    except (GumleafError, MemoryError):
        raise
    except EOFError:
        raise truncated(name, "7z") from None
    except exceptions.PasswordRequired:
        raise encrypted(name, "7z") from None
    except exceptions.UnsupportedCompressionMethodError:
        raise methods.unsupported("an unusual method for its directory") from None
    except Exception as error:  # On damaged input py7zr and the codecs raise nearly anything.
        if is_disk_error(error):
            raise
        raise damaged(name, "7z", error) from None
