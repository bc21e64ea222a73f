"""Every way of packing comes back exactly, and in bounded memory. 7-Zip itself packs the samples where it can."""

import lzma
import random
import re
import stat
import struct
import subprocess
import tracemalloc
import zipfile
import zlib
from contextlib import contextmanager

import py7zr
import pytest

from gumleaf.base.settings import Settings
from gumleaf.containers import open_container
from gumleaf.containers.sevenzip import bcj2, filters
from gumleaf.containers.sevenzip.directory import read_directory
from gumleaf.containers.sevenzip.methods import unpack
from tests.support import packages, servers
from tests.support.site import codes, flip

ARM64, RISCV = 183, 243  # As ELF numbers them.
PY7ZR_ONLY = {"zstd": {"id": py7zr.FILTER_ZSTD, "level": 1}, "brotli": {"id": py7zr.FILTER_BROTLI, "level": 2}}


@contextmanager
def seven_zip_program():
    program = servers.program("7zz", "7z")
    if "RISCV" not in subprocess.check_output([program, "i"], text=True):
        raise servers.NotInstalled("7-Zip 24 or later is not installed")
    yield program


@pytest.fixture
def pack(start, tmp_path):
    """Packs files with 7-Zip's switches. Returns the container, and the methods that 7-Zip says it used."""
    program = start(seven_zip_program())

    def pack(files, *switches, name="s.7z"):
        folder, target = packages.write(tmp_path / "files", files), tmp_path / name
        for path in folder.iterdir():
            path.chmod(0o755)
        if switches and switches[0] in PY7ZR_ONLY:
            with py7zr.SevenZipFile(target, "w", filters=[PY7ZR_ONLY[switches[0]]]) as archive:
                archive.set_encoded_header_mode(False)
                for path in folder.iterdir():
                    archive.write(path, path.name)
            return target, switches[0]
        subprocess.run([program, "a", *switches, target, "."], cwd=folder, check=True, capture_output=True)
        listing = subprocess.run([program, "l", "-slt", target], check=True, capture_output=True, text=True).stdout
        return target, " ".join(re.findall("^Method = (.*)", listing, re.MULTILINE))

    return pack


def code(size):
    """Noise in which the calls and jumps of x86, ARM64 and RISC-V abound, near and far, whole and overlapping."""
    chance = random.Random(size)
    kinds = [
        lambda: chance.randbytes(chance.choice([1, 4, 4, 8])),
        lambda: chance.choice([b"\xe8", b"\xe9", b"\x0f\x84"]) + struct.pack("<l", chance.randrange(-5000, 5000)),
        lambda: bytes(chance.choices(b"\xe8\xe9\x0f\x80\x00\xff\x17\x31\xef\x97", k=4)),
        lambda: struct.pack("<L", chance.choice([0x94000000, 0x90000000, 0xF0F00000]) | chance.getrandbits(20)),
        lambda: struct.pack("<2L", 0x97 | chance.getrandbits(20) << 12, 0x80E7 | chance.getrandbits(12) << 20),
    ]
    return b"".join(chance.choice(kinds)() for _ in range(size // 4))[:size]


def elf(machine):
    header = b"\x7fELF\2\1\1" + bytes(9) + struct.pack("<HHL3QL6H", 2, machine, 1, 0, 64, 0, 0, 64, 56, 0, 64, 0, 0)
    return header + code(50_000)  # 7-Zip picks a filter only for a size that is a multiple of 4.


def exe():
    dos = b"MZ".ljust(60, b"\0") + struct.pack("<L", 128)
    pe = b"PE\0\0" + struct.pack("<HH12xHHH", 0x14C, 1, 224, 0x102, 0x10B)
    return (dos.ljust(128, b"\0") + pe).ljust(1024, b"\0") + code(50_001)


def unpacked(path):
    return {m.name: b"".join(m.read()) for m in open_container(path, Settings()).members() if m.type == "file"}


@pytest.mark.parametrize(
    ("name", "program", "switches", "method"),
    [
        ("tool", elf(ARM64), [], "ARM64"),
        ("tool", elf(RISCV), ["-mf=RISCV"], "RISCV"),
        ("tool.exe", exe(), ["-mx9"], "BCJ2"),
    ],
    ids=["ARM64", "RISC-V", "x86"],
)
def test_programs_are_stored_with_the_filter_for_their_processor(site, pack, name, program, switches, method):
    files = {name: program, f"other-{name}": program[:-1000], "notes.txt": b"tide", "empty": b""}
    sip, methods = pack(files, *switches)
    assert method in methods
    assert site.ingest(sip, id="x").outcome == "stored"
    assert site.content("x") == files


@pytest.mark.parametrize(
    "switches",
    [
        *(f"-m0={method}" for method in ("Copy", "LZMA", "LZMA:eos", "PPMd", "BZip2", "Deflate", "Deflate64")),
        *(f"-mf={name}" for name in ("BCJ", "BCJ2", "ARM", "ARMT", "PPC", "SPARC", "IA64", "Delta:4")),
        *("-mf=BCJ -m0=PPMd", "-mf=Delta:2 -m0=BZip2", "-mf=BCJ2 -ms=off", "-m0=PPMd -ms=off", "-mhc=off"),
        *PY7ZR_ONLY,
    ],
)
def test_each_method_of_7z_comes_back_exactly(pack, switches):
    files = {"a": code(70_001), "b": b"\xe8", "c": b"", "d": b"tide " * 999 + b"\xe8\1\0\0\0"}
    assert unpacked(pack(files, *switches.split())[0]) == files


@pytest.mark.parametrize("length", [1, 7, 4099])
@pytest.mark.parametrize(
    ("program", "switches", "method", "undo"),
    [
        (elf(ARM64), [], "ARM64", lambda data: filters.arm64(b"", data)),
        (elf(RISCV), ["-mf=RISCV"], "RISCV", lambda data: filters.riscv(b"", data)),
        (exe(), ["-mf=BCJ2"], "BCJ2", bcj2.decode),
    ],
    ids=["ARM64", "RISC-V", "x86"],
)
def test_a_filter_is_undone_wherever_its_input_is_cut(pack, program, switches, method, undo, length):
    sip, methods = pack({"tool": program}, *switches)
    assert method in methods
    with sip.open("rb") as file:
        inputs = [b"".join(unpack(file.fileno(), each)) for each in read_directory(sip)[0].block.output.inputs]
    cut = [iter([data[at : at + length] for at in range(0, len(data), length)]) for data in inputs]
    assert inputs[0] != program and b"".join(undo(*cut)) == program


@pytest.mark.parametrize("switches", ["-mf=BCJ2", "-m0=PPMd", "-m0=Deflate64", "-m0=BZip2", "-m0=Copy", *PY7ZR_ONLY])
def test_damage_is_found_with_each_method(site, pack, switches):
    sip, _ = pack({"a": code(20_000)}, switches)
    flip(sip)
    assert codes(site.refuse(sip, id="x")) == ["container-damaged"]


def test_a_method_that_is_not_supported_is_named_and_the_advice_works(site, pack):
    files = {"a": code(999)}
    [problem] = site.refuse(pack(files, "-mf=Swap4")[0], id="x")
    assert problem.code == "unsupported-compression" and "Swap4" in problem.message
    advised = re.search("`7z a (.*)`", problem.message)[1].split()
    assert site.ingest(pack(files, *advised, name="again.7z")[0], id="x").outcome == "stored"


@pytest.mark.parametrize(
    ("name", "switches"),
    [
        *(("s.7z", f"-m0={method} -mx1") for method in ("LZMA2", "LZMA", "Deflate", "Deflate64", "BZip2", "PPMd")),
        *(("s.7z", method) for method in (*PY7ZR_ONLY, "-mf=BCJ2 -mx1")),
        *(("s.zip", f"-mm={method} -mx1") for method in ("Deflate", "Deflate64", "BZip2", "LZMA")),
    ],
)
def test_memory_does_not_grow_with_the_size_of_a_file(pack, name, switches):
    size = 24 << 20
    sip, _ = pack({"zeros": bytes(size)}, *switches.split(), name=name)
    tracemalloc.start()
    try:
        assert (
            sum(len(chunk) for member in open_container(sip, Settings()).members() for chunk in member.read()) == size
        )
        assert tracemalloc.get_traced_memory()[1] < size * 2 // 3
    finally:
        tracemalloc.stop()


def test_deflate64_keeps_nothing_of_what_it_has_read(pack):
    size = 2 << 20
    sip, _ = pack({"noise": random.Random(1).randbytes(size).hex().encode()}, "-mm=Deflate64", "-mx1", name="s.zip")
    tracemalloc.start()
    try:
        assert len(unpacked(sip)["noise"]) == 2 * size
        assert tracemalloc.get_traced_memory()[0] < size // 4
    finally:
        tracemalloc.stop()


def test_a_tar_in_several_xz_streams_is_read_whole(site):
    files = {f"{number}": code(3000 + number) for number in range(3)}
    tar = site.package(files, "s.tar").read_bytes()
    (sip := site.folder / "s.tar.xz").write_bytes(lzma.compress(tar[:5000]) + bytes(8) + lzma.compress(tar[5000:]))
    assert unpacked(sip) == files
    sip.write_bytes(sip.read_bytes()[:-5])
    assert codes(site.refuse(sip, id="x")) == ["container-truncated"]


def test_a_tar_xz_that_asks_for_a_huge_dictionary_is_refused(site):
    data = bytearray(lzma.compress(site.package({"a": b"x"}, "s.tar").read_bytes(), preset=0))
    data[16] = 36  # In the first block's header: 1 GiB.
    data[20:24] = struct.pack("<L", zlib.crc32(data[12:20]))
    (sip := site.folder / "s.tar.xz").write_bytes(data)
    [problem] = site.refuse(sip, id="x")
    assert problem.code == "unsupported-compression" and "dictionary" in problem.message


@pytest.mark.parametrize(("claimed", "outcome"), [(4, "stored"), (1 << 29, "rejected")])
def test_a_huge_dictionary_counts_only_as_far_as_the_file_can_fill_it(site, claimed, outcome):
    with zipfile.ZipFile(sip := site.folder / "s.zip", "w", zipfile.ZIP_LZMA) as archive:
        archive.writestr("a", b"tide")
        archive.getinfo("a").file_size = claimed
    data = bytearray(sip.read_bytes())
    data[36:40] = struct.pack("<L", 1 << 30)  # Behind the member's header and name, and 5 bytes of LZMA's header.
    sip.write_bytes(data)
    result = site.ingest(sip, id="x")
    assert result.outcome == outcome and all("dictionary" in problem.message for problem in result.problems)


def test_the_folders_of_a_7z_without_attributes_stay_folders(pack, tmp_path):
    (tmp_path / "files/void").mkdir(parents=True)
    sip, _ = pack({"letters/a": b"tide", "empty": b""}, "-mtr=off")
    types = {member.name: member.type for member in open_container(sip, Settings()).members()}
    assert types == {"void": "folder", "letters": "folder", "letters/a": "file", "empty": "file"}


def test_a_7z_with_data_in_a_folders_entry_is_refused(site):
    with py7zr.SevenZipFile(sip := site.folder / "s.7z", "w") as archive:
        archive.writestr(b"tide", "a")
        archive.writestr(b"ebb", "b")
        archive.header.files_info.files[1]["attributes"] = stat.FILE_ATTRIBUTE_DIRECTORY
    assert codes(site.refuse(sip, id="x")) == ["container-damaged"]
