"""The two markers in the primary's root that say an attempt at a commit is open, and how it is to end."""

import re
import secrets

from attrs import frozen

from gumleaf.storage import ocfl
from gumleaf.storage.backend import TRANSIENT, Backend

_PREFIX = f"{TRANSIENT}attempt_"
_NAME = re.compile(_PREFIX + r"([0-9a-f-]{36})_v(\d+)_([\w-]+)\.(open|verdict)")
_ANY_MARKER = re.compile(TRANSIENT + r"[a-z]+_([0-9a-f-]{36})")


@frozen(order=True)
class Attempt:
    asset_id: str
    number: int
    id: str

    @classmethod
    def new(cls, asset_id: str, number: int, ingest_id: str) -> "Attempt":
        return cls(asset_id, number, f"{ingest_id}-{secrets.token_hex(4)}")

    @property
    def content(self) -> str:
        """Its own folder in the object, so that two attempts never write the same key."""
        return f"v{self.number}/content/{self.id}"

    @property
    def folder(self) -> str:
        return f"{ocfl.object_root(self.asset_id)}/{self.content}"

    def rewriting(self, number: int, ingest_id: str) -> "Attempt":
        """A deletion also writes into the folders of earlier commits. This names its own folder in one of them."""
        return Attempt(self.asset_id, number, ingest_id + self._suffix)

    def has_written(self, path: str) -> bool:
        """`path` is from the object's root."""
        parts = path.split("/")
        is_in_a_commit = len(parts) > 3 and parts[1] == "content"
        return path.startswith(f"{self.content}/") or (is_in_a_commit and parts[2].endswith(self._suffix))

    @property
    def ingest_id(self) -> str:
        return self.id.rpartition("-")[0]

    @property
    def _suffix(self) -> str:
        return f"-for{self.id[:8]}{self.id[-8:]}"

    @property
    def open_key(self) -> str:
        return f"{_PREFIX}{self.asset_id.removeprefix('urn:uuid:')}_v{self.number}_{self.id}.open"

    @property
    def verdict_key(self) -> str:
        return f"{self.open_key.removesuffix('.open')}.verdict"


def assets_with_markers(backend: Backend) -> set[str]:
    """Of an attempt or of a deletion."""
    return {f"urn:uuid:{match[1]}" for name in backend.names("", TRANSIENT) if (match := _ANY_MARKER.match(name))}


def is_open_after(backend: Backend, asset_id: str, number: int) -> bool:
    """A commit is an open attempt before it is an inventory, so who looks in that order cannot miss a later one."""
    return any(one.number > number for one in unfinished(backend, asset_id))


def unfinished(backend: Backend, asset_id: str = "") -> list[Attempt]:
    names = backend.names("", _PREFIX + asset_id.removeprefix("urn:uuid:"))
    return sorted({Attempt(f"urn:uuid:{m[1]}", int(m[2]), m[3]) for name in names if (m := _NAME.fullmatch(name))})
