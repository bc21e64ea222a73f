"""The folder in which an archive lives."""

import contextlib
import os
from pathlib import Path

import platformdirs
from attrs import frozen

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
        chosen = path or os.environ.get("GUMLEAF_HOME") or platformdirs.user_data_dir("gumleaf")
        return cls(Path(chosen).expanduser().resolve())

    def make(self) -> "Home":
        # The home holds every SIP and may hold secrets. An operator opens it to others on purpose.
        self.path.mkdir(parents=True, exist_ok=True, mode=0o750)
        for folder in (self.inbox, self.claimed, self.held, self.quarantine, self.downloads, self.work):
            folder.mkdir(exist_ok=True)
        with contextlib.suppress(FileExistsError), self.settings_file.open("x", encoding="utf-8") as file:
            file.write(_FIRST_SETTINGS)
        return self

    def resolve(self, path: str | Path) -> Path:
        """A relative path in the settings starts at the home, wherever the command is run."""
        return Path(os.path.normpath(self.path / Path(path).expanduser()))

    @property
    def settings_file(self) -> Path:
        return self.path / "gumleaf.toml"

    @property
    def inbox(self) -> Path:
        return self.path / "inbox"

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
    def work(self) -> Path:
        return self.path / "work"

    @property
    def prefect(self) -> Path:
        """The history of the Prefect servers that gumleaf starts."""
        return self.path / "prefect"
