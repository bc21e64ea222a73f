"""A donor's disk, with the names and links that such disks have."""

import ctypes
import io
import os
import subprocess
import sys
import zipfile
from contextlib import contextmanager

import pytest

LATIN, JAPANESE = b"Briefe/caf\xe9.txt", "資料/日本語の表.txt".encode("shift_jis")
DATE = 1_000_000_000_123_456_700


def _zipped(depth):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(f"{depth}.zip"), _zipped(depth - 1) if depth > 1 else b"innermost")
    return buffer.getvalue()


FILES = {
    name: b"The file " + name.hex().encode()
    for name in (
        *(LATIN, JAPANESE, b"Briefe/caf\xe8.txt", "Briefe/café.txt".encode(), "Briefe/cafe\u0301.txt".encode()),
        *(b"Briefe/caf\\xe9.txt", b"Briefe/caf\\x5cxe9.txt", b"Briefe/caf%E9.txt", b"Briefe/CAF\xe9.txt"),
        *("é/a".encode(), "e\u0301/a".encode(), "e\u0301/b".encode(), b"\xff" * 255, "\uef85".encode()),
        *(b"line\nbreak\xe9 ", b"dot\xe9.", b"100%\xe9\x01", b"C:\\temp", b"deep/er/file"),
    )
} | {b"nested.zip": _zipped(3)}
INSIDE = {
    b"to-latin": LATIN,
    b"link\xe9": JAPANESE,
    b"to-folder": b"deep/er/",
    b"through": b"to-folder/../er/file",
    b"dangling": b"no/such\nfile",
    b"loop-1": b"loop-2",
    b"loop-2": b"loop-1",
    b"deep/er/top": b"../..",
    b"only-a-link/up": b"../nested.zip",
}
OUTSIDE = {
    b"absolute": b"/no/such/caf\xe9",
    b"only-outside/up": b"../../beside",
    b"to-outside": b"absolute",
    b"together": b"deep/er/top/..",
}


def make(top, files=FILES, links=INSIDE | OUTSIDE, folders=(b"leer\xe4",)):
    for name, value in (*files.items(), *links.items(), *((name, None) for name in folders)):
        (path := top / os.fsdecode(name)).parent.mkdir(parents=True, exist_ok=True)
        path.mkdir() if value is None else path.write_bytes(value) if name in files else os.symlink(value, path)
        os.utime(path, ns=(DATE, DATE), follow_symlinks=False)
    return top


def look(top, without=()):
    """What `find` would say of each entry. No link is followed."""
    found = {}
    for folder, folders, files in os.walk(top := os.fsencode(top)):
        for path in (os.path.join(folder, name) for name in (*folders, *files)):
            if os.path.islink(path):
                what = "link", os.readlink(path)
            elif os.path.isdir(path):
                what = ("folder",)
            else:
                with open(path, "rb") as file:
                    what = "file", file.read()
            found[path[len(top) + 1 :]] = what
    return {path: what for path, what in found.items() if path not in without}


def packed(folder, suffix):
    """By the tools that people use."""
    target = f"{folder.name}.{suffix}"
    command = {"tar": ["tar", "-cf"], "zip": ["zip", "-qry"], "7z": ["7zz", "a", "-snl", "-mx1"]}[suffix]
    subprocess.run([*command, target, folder.name], cwd=folder.parent, check=True, capture_output=True)
    return folder.parent / target


def unpacked(dip):
    if dip.is_dir():
        return dip
    (folder := dip.with_name(f"{dip.name}-unpacked")).mkdir()
    command = ["unzip", "-q", "-^", dip] if dip.suffix == ".zip" else ["tar", "-xf", dip]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


@contextmanager
def permissions_count():
    """Root reads everything, unless its thread, and those that it starts, go without two capabilities."""
    if os.geteuid():
        yield
        return
    if sys.platform != "linux":
        pytest.skip("root can read everything")
    libc, header, data = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, data) == 0
    effective, data[0] = data[0], data[0] & ~0b110
    assert libc.capset(header, data) == 0
    try:
        yield
    finally:
        data[0] = effective
        libc.capset(header, data)
