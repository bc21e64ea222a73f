"""`files.jsonl`: one line for each file and empty folder of a version."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, Literal

from attrs import frozen

from gumleaf.streams import coalesced

Role = Literal["content", "folder", "mets", "provenance"]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_encode = json.JSONEncoder(ensure_ascii=False).encode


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


@lru_cache(maxsize=1024)
def _format_fields(found: Format) -> dict[str, str]:
    return {
        key: value for key in ("puid", "name", "version", "mime", "basis", "warning") if (value := getattr(found, key))
    }


def dump(records: Iterable[FileRecord]) -> Iterator[bytes]:
    return coalesced(f"{_encode(_fields(record))}\n".encode() for record in records)


def _fields(record: FileRecord) -> dict[str, Any]:
    fields: dict[str, Any] = {"role": record.role, "path": record.path, "stored_as": record.stored_as}
    fields |= {"date": record.modified.isoformat(), "mtime_ns": record.mtime_ns}
    if record.role != "folder":
        fields |= {"size": record.size, "offset": record.offset, "digests": record.digests, "scan": record.scan}
    if record.format:
        fields["format"] = _format_fields(record.format)
    if record.declared_format:
        fields["declared_format"] = record.declared_format
    if record.scan_note:
        fields["scan_note"] = record.scan_note
    return fields


def load(chunks: Iterable[bytes]) -> Iterator[FileRecord]:
    make_format = lru_cache(maxsize=1024)(Format)
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        for fields in json.loads(b"[%s]" % b",".join(lines)):
            del fields["date"]
            if "format" in fields:
                fields["format"] = make_format(**fields["format"])
            yield FileRecord(**fields)
