"""The folder in which an archive lives."""

import contextlib
import fcntl
import hashlib
import os
import secrets
import stat
from functools import partial
from pathlib import Path

import platformdirs
from attrs import frozen

from gumleaf.base.problems import classify

_FIRST_SETTINGS = """\
# Settings of this gumleaf archive. GUMLEAF_* variables win over this file. Some that you may want:
#
# callback_url = "https://example.org/gumleaf"
#
# [storage]
# locations = ["./storage", "/mnt/second-disk/gumleaf", "s3://bucket/prefix"]
#
# [clamav]
# enabled = true
#
# [formats]
# review = ["application/zip"]
"""


@frozen
class Home:
    path: Path

    @classmethod
    def at(cls, path: str | os.PathLike[str] | None = None) -> "Home":
        # A path that was typed into a form often ends in a space or a newline.
        given = (os.fspath(path or "").strip(), os.environ.get("GUMLEAF_HOME", "").strip())
        chosen = next(filter(None, given), None) or platformdirs.user_data_dir("gumleaf")
        return cls(Path(chosen).expanduser().resolve())

    def make(self) -> "Home":
        try:
            self._make()
        except OSError as error:
            raise classify(error) from error
        return self

    def _make(self) -> None:
        # The home holds every SIP and may hold secrets. An operator opens it to others on purpose.
        self.path.mkdir(parents=True, exist_ok=True, mode=0o750)
        if not self.inbox.exists() and set(os.listdir(self.path)) <= {self.settings_file.name, "lost+found"}:
            with contextlib.suppress(PermissionError):  # Someone made the folder for the archive. `doctor` checks it.
                self.path.chmod(stat.S_IMODE(self.path.stat().st_mode) & ~stat.S_IRWXO)
        # Producers and a web server are let through the home, so each part of it is closed too.
        self.inbox.mkdir(exist_ok=True)
        self.downloads.mkdir(exist_ok=True, mode=0o751)
        for folder in (self.claimed, self.held, self.quarantine, self.work):
            folder.mkdir(exist_ok=True, mode=0o750)
        with (
            contextlib.suppress(FileExistsError),
            open(self.settings_file, "x", encoding="utf-8", opener=partial(os.open, mode=0o640)) as file,
        ):
            file.write(_FIRST_SETTINGS)
        self.restored_until()

    def restored_until(self) -> int:
        """Until when, in nanoseconds, the change times of files here tell of a restore and not of their arrival.

        A witness file shows it. Restoring, copying and `chown -R` give it another inode, or a change time other than
        its date. It is then written anew, and its date is the answer.
        """
        path = self.restore_witness
        try:
            with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+") as file:
                text, status = file.read(), os.fstat(file.fileno())
                is_touched = status.st_ctime_ns != status.st_mtime_ns
                if text and not is_touched and text.split()[:1] == [str(status.st_ino)]:
                    return status.st_mtime_ns if "restored" in text else 0
                file.seek(0)
                file.truncate()
                file.write(f"{status.st_ino} {'restored' if text else 'new'}\n")
            return path.stat().st_mtime_ns if text else 0
        except OSError:  # A user who may only read the home, or a full disk, must not stop a retrieval.
            return 0

    def identity(self) -> str:
        """Two machines may each have a home at one path, and a copy of a home has the same id. So it takes both."""
        return hashlib.sha256(self._random_id() + bytes(self.path)).hexdigest()[:16]

    def _random_id(self) -> bytes:
        path = self.path / "history-id"
        with contextlib.suppress(FileNotFoundError):
            if saved := path.read_bytes():
                return saved
        with path.open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if not path.stat().st_size:
                file.write(secrets.token_hex(16).encode())
        return path.read_bytes()

    def resolve(self, path: str | Path) -> Path:
        """A relative path in the settings starts at the home, wherever the command is run."""
        return Path(os.path.normpath(self.path / Path(path).expanduser()))

    @property
    def settings_file(self) -> Path:
        return self.path / "gumleaf.toml"

    @property
    def restore_witness(self) -> Path:
        return self.path / ".restore-witness"

    @property
    def accounts_file(self) -> Path:
        return self.path / "accounts.json"

    @property
    def inbox(self) -> Path:
        return self.path / "inbox"

    @property
    def inboxes(self) -> Path:
        """A folder for each producer, named after their account."""
        return self.path / "inboxes"

    @property
    def claimed(self) -> Path:
        return self.path / "claimed"

    @property
    def held(self) -> Path:
        return self.path / "held"

    @property
    def quarantine(self) -> Path:
        return self.path / "quarantine"

    @property
    def downloads(self) -> Path:
        return self.path / "downloads"

    @property
    def reports(self) -> Path:
        return self.path / "reports"

    @property
    def previews(self) -> Path:
        return self.path / "previews"

    @property
    def work(self) -> Path:
        return self.path / "work"

    @property
    def prefect(self) -> Path:
        """The history of the Prefect servers that gumleaf starts."""
        return self.path / "prefect"
