"""The quick reading of usual tar headers gives what `tarfile` gives."""

import io
import random
import tarfile

import pytest

from gumleaf.base.problems import ContentError
from gumleaf.base.settings import Settings
from gumleaf.containers.tar import Tar, _StrictInfo

NAMES = ["a", "a/", "é" * 50, "x" * 99, "x" * 100, "x" * 101, "d" * 90 + "/" + "x" * 90, "a\nb", "\udcff", " "]
TYPES = [tarfile.REGTYPE] * 6 + [tarfile.AREGTYPE, tarfile.CONTTYPE, tarfile.DIRTYPE, tarfile.LNKTYPE, tarfile.SYMTYPE]
FORMATS = [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]


def some_info(chance):
    info = tarfile.TarInfo(chance.choice(NAMES))
    info.type, info.linkname = chance.choice(TYPES), chance.choice(["", "", "", "a", "t" * 120])
    info.size = chance.choice([0, 1, 511, 512, 513]) if info.isreg() and not info.name.endswith("/") else 0
    info.mtime = chance.choice([0, 1_700_000_000, 1_700_000_000.5, 8**11 - 1, 8**11, -1])
    return info


def resealed(header, style=b"%06o\0 "):
    header[148:156] = b" " * 8
    header[148:156] = style % sum(header)
    return header


def read_by(kind, header):
    try:
        info = kind.frombuf(bytes(header), "utf-8", "surrogateescape")
    except tarfile.HeaderError as error:
        return type(error)
    return info.name, info.size, info.mtime, info.type, info.linkname


def test_an_odd_or_damaged_header_is_read_alike():
    """Garbage for a mode, an owner or a device is left out: under a right checksum only `tarfile` minds it."""
    chance = random.Random(1)
    fields = [range(100), range(124, 136), range(136, 148), [156], [157], range(257, 329), [345], range(346, 512)]
    for _ in range(5000):
        header = bytearray(some_info(chance).tobuf(chance.choice(FORMATS[1:]))[:512])
        for _ in range(chance.randrange(3)):
            header[chance.choice(chance.choice(fields))] = chance.choice(b"\0 /078xgLS_-\n\x80\xff")
        resealed(header, chance.choice([b"%06o\0 "] * 4 + [b"%07o\0", b"%6o\0 "]))
        if chance.random() < 0.2:
            header[chance.randrange(512)] ^= 1 << chance.randrange(8)
        assert read_by(_StrictInfo, header) == read_by(tarfile.TarInfo, header), header


@pytest.mark.parametrize("format", FORMATS)
def test_a_tar_is_read_alike(tmp_path, format):
    chance = random.Random(format)
    with tarfile.open(path := tmp_path / "a.tar", "w", format=format) as tar:
        for info in (some_info(chance) for _ in range(300)):
            try:
                tar.addfile(info, io.BytesIO(chance.randbytes(info.size)))
            except ValueError:
                assert format == tarfile.USTAR_FORMAT
    with tarfile.open(path) as tar:
        expected = [
            (one.name, int(one.mtime * 2) * 10**9 // 2, tar.extractfile(one).read() if one.isreg() else b"")
            for one in tar
        ]
    assert [(one.name, one.mtime_ns, b"".join(one.read())) for one in Tar(path, Settings()).members()] == expected


@pytest.mark.parametrize("format", FORMATS[1:])
@pytest.mark.parametrize("block", [0, 2, 3, 5])
def test_damage_in_either_header_of_a_long_name_is_refused(tmp_path, format, block):
    data = bytearray(b"".join(tarfile.TarInfo(letter * 101).tobuf(format) for letter in "ab") + bytes(1024))
    data[block * 512 + 3] ^= 1
    (path := tmp_path / "a.tar").write_bytes(data)
    with pytest.raises(ContentError):
        list(Tar(path, Settings()).members())


def test_usual_headers_are_read_the_quick_way_in_every_release_of_python(tmp_path, monkeypatch):
    (path := tmp_path / "a.tar").write_bytes(tarfile.TarInfo("é").tobuf(tarfile.PAX_FORMAT) + bytes(1024))
    monkeypatch.setattr(tarfile, "calc_chksums", None)
    assert [one.name for one in Tar(path, Settings()).members()] == ["é"]
