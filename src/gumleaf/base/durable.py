"""File operations that survive a power cut."""

import ctypes
import os
import shutil
import stat
import uuid
from pathlib import Path


def sync(path: str | Path) -> None:
    """Flushes a file, or a folder's list of names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_its_disk(folder: Path) -> None:
    """For more files than could be flushed one by one. Only Linux can leave the other disks alone."""
    if not hasattr(libc := ctypes.CDLL(None, use_errno=True), "syncfs"):
        os.sync()
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if libc.syncfs(descriptor):
            raise OSError(number := ctypes.get_errno(), os.strerror(number), str(folder))
    finally:
        os.close(descriptor)


def write(path: Path, data: bytes) -> None:
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        temporary.write_bytes(data)
        sync(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    sync(path.parent)


def move(source: Path, target: Path) -> None:
    source.rename(target)
    sync(target.parent)
    sync(source.parent)


def link(source: Path, target: Path) -> None:
    """Gives a file a second name, or copies it where the file system has no hard links."""
    try:
        os.link(source, target)
    except OSError:
        copy(source, target)
    sync(target.parent)


def copy(source: Path, target: Path) -> None:
    """Copies a file with its dates."""
    shutil.copy2(source, target)
    sync(target)
    sync(target.parent)


def remove(path: Path) -> None:
    """Removes a file or a tree, if it is there."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():  # A producer's read-only folders are in the way.
        open_to_owner(path)
        for folder, folders, _ in os.walk(path):
            for name in folders:
                open_to_owner(Path(folder, name))
        shutil.rmtree(path)


def open_to_owner(path: Path) -> None:
    """A read-only folder can be neither moved nor emptied. Only its owner can change that."""
    status = path.lstat()
    if stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and ~status.st_mode & stat.S_IRWXU:
        path.chmod(stat.S_IMODE(status.st_mode) | stat.S_IRWXU)
