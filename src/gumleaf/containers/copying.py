"""gumleaf's own copy of a package that may be a donor's disk."""

import os
from pathlib import Path

from gumleaf.base import durable
from gumleaf.base.settings import Settings
from gumleaf.base.spill import Spool
from gumleaf.base.streams import write_file
from gumleaf.containers import stand_ins
from gumleaf.containers.folder import Folder
from gumleaf.containers.member import UNLIMITED, Unreadable, omitted


def copy_package(source: Path, target: Path) -> None:
    """With its dates, and durably. No link within it is followed, and no device is opened."""
    if not source.is_dir():
        return durable.copy(source, target)
    target.mkdir()
    dated: Spool[tuple[str, int]] = Spool([("", source.stat().st_mtime_ns)])
    for member in Folder(source, Settings.model_construct(limits=UNLIMITED)).members():
        (path := target / member.name).parent.mkdir(parents=True, exist_ok=True)
        if member.type == "folder":
            path.mkdir(exist_ok=True)
            dated.append((member.name, member.mtime_ns))
        elif member.type != "file":
            stand_ins.make(path, member)
        else:
            try:
                write_file(path, member.read(), member.mtime_ns)
            except Unreadable:
                path.unlink()
                stand_ins.make(path, omitted(member.name, member.mtime_ns, "unreadable file"))
    for name, mtime_ns in dated:
        os.utime(target / name, ns=(mtime_ns, mtime_ns))
    return durable.sync_its_disk(target)
