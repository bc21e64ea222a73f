"""A file in storage, and its format."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Literal

from attrs import frozen

Role = Literal["content", "folder", "mets", "provenance"]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@frozen(cache_hash=True)
class Format:
    """What PRONOM says. An unknown format has no `puid`."""

    puid: str = ""
    name: str = ""
    version: str = ""
    mime: str = ""
    basis: str = ""
    warning: str = ""

    @property
    def is_guess(self) -> bool:
        """Only the file's name speaks for it."""
        return "on extension only" in self.warning or "on filename only" in self.warning

    @property
    def label(self) -> str:
        return f"{self.name} ({self.puid})" if self.puid else "Unknown"


@frozen
class FileRecord:
    role: Role
    path: str
    """The original path: below `content/` for content and folders."""
    stored_as: str
    """The path in the bag."""
    mtime_ns: int
    size: int = 0
    offset: int = 0
    """Where its bytes start in `aip.tar`."""
    digests: Mapping[str, str] = {}
    format: Format | None = None
    declared_format: str = ""
    scan: str = "not_scanned"
    scan_note: str = ""

    @property
    def sha256(self) -> str:
        return self.digests["sha256"]

    @property
    def modified(self) -> datetime:
        return _EPOCH + timedelta(microseconds=self.mtime_ns // 1000)
