"""What a 7z holds and how it was packed, from py7zr's parser. Nothing else uses py7zr's insides."""

import io
import stat
import time
import zlib
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO

from attrs import frozen

from gumleaf.containers.member import kind_of
from gumleaf.containers.zip import WINDOWS_EPOCH_TICKS

_START_HEADER = 32
_ESCAPED_BYTES = {0xEF00 + byte: 0xDC00 + byte for byte in range(0x80, 0x100)}


@frozen
class Packed:
    """A stretch of the 7z file."""

    offset: int
    size: int


@frozen
class Coder:
    """One step of unpacking, which gives `size` bytes. Only BCJ2 has more than one input."""

    method: bytes
    properties: bytes
    size: int
    inputs: tuple["Coder | Packed", ...]


@frozen(eq=False)
class Block:
    """Files that were packed as one stream, which unpacks only from its start. The format calls it a folder."""

    output: Coder
    crc: int | None


@frozen
class Entry:
    name: str
    type: str
    """`file`, `folder`, `link`, or the kind of anything else."""
    mtime_ns: int
    block: Block | None = None
    offset: int = 0
    size: int = 0
    crc: int | None = None


def read_directory(path: Path) -> list[Entry]:
    """In the order of the data. Raises EOFError for a file that is cut short."""
    from py7zr.py7zr import ArchiveFile

    with path.open("rb") as stream:
        header = _header(stream)
    described = header.files_info.files if header.files_info else []
    files = [ArchiveFile(number, info) for number, info in enumerate(described)]
    places = _places(header.main_streams)
    empty_files = iter(header.files_info.emptyfiles if header.files_info else ())
    entries = []
    for file, name in zip(files, _names(files, header.raw, path.stem), strict=True):
        name = name if file.posix_mode is None or name.isascii() else _raw(name)
        ticks = file.lastwritetime
        mtime = time.time_ns() if ticks is None else (int(ticks) - WINDOWS_EPOCH_TICKS) * 100
        if file.emptystream:
            # Attributes are optional. Without them, what has no data and is not marked as an empty file is a folder.
            is_folder = not next(empty_files, False) and file.file_properties().get("attributes") is None
            entries.append(Entry(name, "folder" if is_folder else _type(file), mtime))
        elif place := next(places, None):
            entries.append(Entry(name, _type(file), mtime, *place))
        else:
            raise ValueError("it lists a file that has no data")
    if any(entry.type == "folder" and entry.size for entry in entries):
        raise ValueError("a folder has content of its own")
    if next(places, None):
        raise ValueError("it holds data that belongs to no file")
    return entries


def _header(stream: BinaryIO) -> Any:
    """Its `raw` is the header decompressed, but not parsed."""
    from py7zr.archiveinfo import Header, SignatureHeader

    class KeptHeader(Header):
        raw = b""

        def _extract_header_info(self, fp: Any) -> None:
            self.raw = fp.getvalue()
            super()._extract_header_info(fp)

    length = stream.seek(0, io.SEEK_END)
    if length < _START_HEADER:
        raise EOFError
    start = SignatureHeader.retrieve(stream)
    if _START_HEADER + start.nextheaderofs + start.nextheadersize > length:
        raise EOFError
    stream.seek(_START_HEADER + start.nextheaderofs)
    packed = stream.read(start.nextheadersize)
    if zlib.crc32(packed) != start.nextheadercrc:
        raise ValueError("bad CRC of its directory")
    return KeptHeader.retrieve(stream, io.BytesIO(packed), _START_HEADER)


def _type(file: Any) -> str:
    if file.is_symlink or file.is_junction:
        return "link"
    if file.st_fmt not in (None, 0, stat.S_IFREG, stat.S_IFDIR):
        return kind_of(file.st_fmt)
    return "folder" if file.is_directory else "file"


def _raw(name: str) -> str:
    """On Unix, 7-Zip writes a byte that is not UTF-8 as one of U+EF80 to U+EFFF, and each of those by its bytes."""
    return name.translate(_ESCAPED_BYTES).encode(errors="surrogateescape").decode(errors="surrogateescape")


def _names(files: list[Any], header: bytes, unnamed: str) -> list[str]:
    """py7zr turns every backslash into a slash. That is right for Windows, but on Unix it is a part of the name."""
    rewritten = [unnamed if file.filename is None else file.filename for file in files]
    if not any(file.posix_mode is not None and "/" in name for file, name in zip(files, rewritten, strict=True)):
        return rewritten
    # The names follow each other in the header. With the two characters made alike, they can be found there.
    block = "".join(f"{name}\0" for name in rewritten).encode("utf-16-le")
    start = header.replace(b"\\", b"/").find(block.replace(b"\\", b"/"))
    if start < 0:
        raise ValueError("its names are not in its header")
    exact = header[start : start + len(block)].decode("utf-16-le").split("\0")[:-1]
    return [file.filename if file.posix_mode is None else name for file, name in zip(files, exact, strict=True)]


def _places(streams: Any) -> Iterator[tuple[Block, int, int, int | None]]:
    """For each file that has data: its block, its offset in that, its size and its CRC."""
    if streams is None or streams.unpackinfo is None:
        return
    pack, files = streams.packinfo, streams.substreamsinfo
    offsets = accumulate(pack.packsizes, initial=_START_HEADER + pack.packpos)
    stretches = map(Packed, offsets, pack.packsizes)
    number = 0
    for index, folder in enumerate(streams.unpackinfo.folders):
        packed = dict(zip(folder.packed_indices, stretches, strict=False))
        block = Block(_output(folder, packed), folder.crc if folder.digestdefined else None)
        if files is None:
            yield block, 0, block.output.size, None
            continue
        offset = 0
        for _ in range(files.num_unpackstreams_folders[index]):
            size = files.unpacksizes[number] if files.unpacksizes else block.output.size
            if not 0 <= size <= block.output.size - offset:
                raise ValueError("an impossible size in its directory")
            yield block, offset, size, files.digests[number] if files.digestsdefined[number] else None
            offset, number = offset + size, number + 1


def _output(folder: Any, packed: dict[int, Packed]) -> Coder:
    """The inputs of all coders are numbered in a row. Each is either packed data or bound to another coder."""
    bound = {bond.incoder: bond.outcoder for bond in folder.bindpairs}
    first_inputs = list(accumulate((coder["numinstreams"] for coder in folder.coders), initial=0))

    def coder(index: int) -> Coder:
        numbers = range(first_inputs[index], first_inputs[index + 1])
        # Each bond is used once, so a loop among them ends in an error.
        inputs = tuple(coder(bound.pop(number)) if number in bound else packed.pop(number) for number in numbers)
        described = folder.coders[index]
        return Coder(described["method"], described["properties"] or b"", folder.unpacksizes[index], inputs)

    [last] = set(range(len(folder.coders))) - set(bound.values())
    return coder(last)
