"""Tars of any age. The oldest have no signature, only a checksum in each header."""

import tarfile

from gumleaf.checks.nested.host import Host

_WITHOUT_DATA = (tarfile.LNKTYPE, tarfile.SYMTYPE, tarfile.DIRTYPE)


def read_members(host: Host) -> int:
    """Returns where the tar ends, which is 0 if the file is none."""
    at = 0
    while True:
        try:
            info = tarfile.TarInfo.frombuf(host.blob.read(at, tarfile.BLOCKSIZE), "latin-1", "strict")
        except tarfile.HeaderError:
            return at
        at += tarfile.BLOCKSIZE
        if info.size > 0 and info.type not in _WITHOUT_DATA:
            host.inspector.inspect(host.blob.cut(at, at + info.size))
            at += info.size + -info.size % tarfile.BLOCKSIZE
