"""Writes members as a zip, a tar or a folder."""

import os
import stat
import struct
import tarfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

from zlib_ng import gzip_ng, zlib_ng

from gumleaf.base.progress import Meter
from gumleaf.base.spill import Spool
from gumleaf.base.streams import ahead, coalesced, write_file
from gumleaf.containers.member import Member
from gumleaf.containers.zip import WINDOWS_EPOCH_TICKS
from gumleaf.model.results import DipFormat

_MODES = {"file": stat.S_IFREG | 0o644, "folder": stat.S_IFDIR | 0o755, "link": stat.S_IFLNK | 0o777}
_USTAR_TAIL = bytes(100) + b"ustar\x0000" + bytes(247)
_USTAR_TAIL_SUM = sum(_USTAR_TAIL)


def write_container(members: Iterable[Member], total: int, target: Path, form: DipFormat) -> None:
    """`total` is the sum of their sizes."""
    meter = Meter("Packing", total)
    if form == "unpacked":
        write_folder(members, target)
    elif form == "zip":
        _write_zip(members, target, meter)
    else:
        with gzip_ng.open(target, "xb", compresslevel=3) if form == "tar.gz" else target.open("xb") as file:
            for chunk in meter.counting(ahead(coalesced(_tar(members)), None)):
                file.write(chunk)


def write_folder(members: Iterable[Member], target: Path) -> None:
    """Links are made last, so that nothing is written through one."""
    made = ""
    links: Spool[tuple[str, str, int]] = Spool()
    dated: Spool[tuple[str, int]] = Spool()
    for member in members:
        path = f"{target}/{member.name}"
        folder = path if member.type == "folder" else path.rpartition("/")[0]
        if folder != made:
            os.makedirs(folder, exist_ok=True)
            made = folder
        if member.type == "folder":
            dated.append((path, member.mtime_ns))
        elif member.type == "link":
            links.append((path, member.target, member.mtime_ns))
        else:
            write_file(path, member.read(), member.mtime_ns)
    for path, leads_to, mtime in links:
        os.symlink(leads_to, path)
        os.utime(path, ns=(mtime, mtime), follow_symlinks=False)
    for path, mtime in dated:
        os.utime(path, ns=(mtime, mtime))


def tar_header(name: str, size: int | None, mtime_ns: int, *, exact_date: bool = True, target: str = "") -> bytes:
    """A pax header; a `size` of None makes a folder, or with a `target` a link.

    Fractions of a second cost a further 1,024 bytes.
    """
    seconds, fraction = divmod(mtime_ns, 10**9)
    is_plain = len(name) <= 100 and name.isascii() and 0 <= seconds < 8**11 and not (exact_date and fraction)
    if is_plain and size is not None and size < 8**11:  # The same bytes as below, in a tenth of the time.
        head = b"%s0000644\x000000000\x000000000\x00%011o\x00%011o\x00" % (
            name.encode().ljust(100, b"\0"),
            size,
            seconds,
        )
        return b"%s%06o\x00 0%s" % (head, sum(head) + sum(b"        0") + _USTAR_TAIL_SUM, _USTAR_TAIL)
    info = tarfile.TarInfo(name)
    info.type, info.mode, info.size = (tarfile.DIRTYPE, 0o755, 0) if size is None else (tarfile.REGTYPE, 0o644, size)
    if target:
        info.type, info.mode, info.linkname = tarfile.SYMTYPE, 0o777, target
    info.mtime = mtime_ns // 10**9
    if exact_date and mtime_ns % 10**9:
        seconds, fraction = divmod(abs(mtime_ns), 10**9)
        info.pax_headers = {"mtime": f"{'-' if mtime_ns < 0 else ''}{seconds}.{fraction:09}"}
    return info.tobuf(tarfile.PAX_FORMAT, "utf-8", "surrogateescape")


def _tar(members: Iterable[Member]) -> Iterator[bytes]:
    for member in members:
        size = member.size if member.type == "file" else None
        yield tar_header(member.name, size, member.mtime_ns, target=member.target)
        yield from member.read()
        yield bytes(-member.size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _write_zip(members: Iterable[Member], target: Path, meter: Meter) -> None:
    with zipfile.ZipFile(target, "x") as archive:
        # zipfile keeps each entry until it writes the directory, and looks names up only to warn of repeats.
        archive.filelist = cast(list[zipfile.ZipInfo], Spool())
        for member in members:
            archive.NameToInfo.clear()
            info = _zip_info(member)
            if member.type != "file":
                archive.writestr(info, member.target.encode(errors="surrogateescape"))
                continue
            chunks = meter.counting(member.read())
            first = next(chunks, b"")
            # Most large files are compressed already, and deflating them again costs minutes per gigabyte.
            if len(zlib_ng.compress(sample := first[: 1 << 16], 1)) < 0.9 * len(sample):
                info.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(info, "w") as file:
                file.write(first)
                for chunk in chunks:
                    file.write(chunk)


class RawZipInfo(zipfile.ZipInfo):
    """A name that is not UTF-8 is written as its bytes, without the flag for UTF-8, as Unix tools write it."""

    __slots__ = ()

    def _encodeFilenameFlags(self) -> tuple[bytes, int]:
        try:
            return super()._encodeFilenameFlags()  # type: ignore[misc,no-any-return]
        except UnicodeEncodeError:
            return self.filename.encode(errors="surrogateescape"), self.flag_bits


def _zip_info(member: Member) -> zipfile.ZipInfo:
    seconds = member.mtime_ns // 10**9
    folder = member.type == "folder"
    date = min(max(time.localtime(seconds)[:6], (1980, 1, 1, 0, 0, 0)), (2107, 12, 31, 23, 59, 58))
    info = RawZipInfo(member.name + "/" * folder, date)
    info.create_system, info.file_size = 3, member.size
    info.external_attr = _MODES[member.type] << 16 | 0x10 * folder
    ticks = max(member.mtime_ns // 100 + WINDOWS_EPOCH_TICKS, 0)
    info.extra = struct.pack("<HH4xHHQQQ", 0x000A, 32, 1, 24, ticks, ticks, ticks)
    if -(2**31) <= seconds < 2**31:
        info.extra += struct.pack("<HHBl", 0x5455, 5, 1, seconds)
    return info
