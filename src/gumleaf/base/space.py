"""Tells whether a disk is full, or too full for what is to come."""

import os
import shutil
from pathlib import Path

from gumleaf.base.problems import Code, fault
from gumleaf.base.text import size

_NEXT_TO_NOTHING = 256 << 10
"""What a write that has failed may give back."""


def require_space(folder: Path, needed: int) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise fault(Code.DISK_FULL, f"This needs {size(needed)}, but only {size(free)} is free.", str(folder))


def require_room(folder: Path) -> None:
    """For when a library reports only that something has failed."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return
    free_blocks = disk.f_bfree if os.geteuid() == 0 else disk.f_bavail
    if disk.f_blocks and free_blocks * disk.f_frsize < _NEXT_TO_NOTHING:
        raise fault(Code.DISK_FULL, "The disk of this folder is full. Free some space.", str(folder))
    if disk.f_files and not disk.f_ffree:
        raise fault(Code.DISK_FULL, "The disk of this folder is full: it has no inodes left. Free some.", str(folder))
