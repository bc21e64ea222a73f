"""What keeps a finished-looking upload in the inbox. The inbox obeys these, and `status` shows them."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from gumleaf.base.text import printable
from gumleaf.ingest.inbox import uploads


def to_claiming(sip: Path) -> str | None:
    """Why this cannot be taken now, and what to do about it."""
    with suppress(OSError):  # Its producer has just moved it, or the claim itself will report the error.
        if not _may_remove(sip):
            return "gumleaf may not take it out of the inbox. Make gumleaf's user the owner of the inbox, with rwx."
        if folder := _foreign_folder(sip):
            return (
                f"The folder {printable(os.path.relpath(folder, sip.parent))} is another user's, and gumleaf could not "
                "move or clear it. Run `chmod -R a+rwX` on the SIP, or send it through the deposit folder."
            )
    return "A process has it open for writing." if uploads.is_being_written(sip) else None


def _may_remove(path: Path) -> bool:
    """From its folder, as that is now."""
    folder = path.parent.stat()
    is_protected = folder.st_mode & stat.S_ISVTX and os.geteuid() not in (0, folder.st_uid, path.lstat().st_uid)
    return os.access(path.parent, os.W_OK | os.X_OK) and not is_protected


def _foreign_folder(sip: Path) -> Path | None:
    """Moving a folder takes the right to write to it, and so does emptying it. Its owner can always get that."""
    if sip.is_symlink() or not sip.is_dir():
        return None
    if _is_foreign(sip) and not os.access(sip, os.R_OK | os.W_OK | os.X_OK):
        return sip
    unreadable: list[OSError] = []
    for name, folders, files in os.walk(sip, onerror=unreadable.append):
        folder = Path(name)
        if _is_foreign(folder) and not all(_may_remove(folder / entry) for entry in (*folders, *files)):
            return folder
    closed = (Path(error.filename) for error in unreadable if isinstance(error, PermissionError))
    return next(filter(_is_foreign, closed), None)


def _is_foreign(folder: Path) -> bool:
    return folder.lstat().st_uid != os.geteuid()
