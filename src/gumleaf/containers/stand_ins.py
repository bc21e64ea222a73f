"""Links, devices and unreadable files in gumleaf's own copies of a package, such as one that is held.

Each becomes a link that leads nowhere and whose target says what it stands for. So nothing can follow it, and reading
the copy as a folder gives the same members as the original did.
"""

import os
from pathlib import Path

from gumleaf.containers.member import MAX_TARGET_BYTES, Member, link, omitted
from gumleaf.model.files import OMITTED_KINDS

_LINK, _OMITTED = "/dev/null/gumleaf-link/", "/dev/null/gumleaf-omitted/"


def make(path: Path, member: Member) -> None:
    if member.type == "link" and len(os.fsencode(_LINK + member.target)) > MAX_TARGET_BYTES:
        member = omitted(member.name, member.mtime_ns, "unreadable link")
    os.symlink(_LINK + member.target if member.type == "link" else _OMITTED + member.kind, path)
    os.utime(path, ns=(member.mtime_ns, member.mtime_ns), follow_symlinks=False)


def read(name: str, mtime_ns: int, target: str) -> Member:
    """Any link of a folder."""
    if target.startswith(_OMITTED) and (kind := target.removeprefix(_OMITTED)) in OMITTED_KINDS:
        return omitted(name, mtime_ns, kind)
    return link(name, mtime_ns, target.removeprefix(_LINK))
