"""Tells whether a disk is full, where a library reports only that something has failed."""

import os
from pathlib import Path

from gumleaf.base.problems import Code, fault

_NEXT_TO_NOTHING = 256 << 10
"""What a write that has failed may give back."""


def require_room(folder: Path) -> None:
    try:
        disk = os.statvfs(folder)
    except OSError:
        return
    free_blocks = disk.f_bfree if os.geteuid() == 0 else disk.f_bavail
    if disk.f_blocks and free_blocks * disk.f_frsize < _NEXT_TO_NOTHING:
        raise fault(Code.DISK_FULL, "The disk of this folder is full. Free some space.", str(folder))
    if disk.f_files and not disk.f_ffree:
        raise fault(Code.DISK_FULL, "The disk of this folder is full: it has no inodes left. Free some.", str(folder))
