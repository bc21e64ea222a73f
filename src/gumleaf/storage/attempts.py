"""The two markers in the primary's root that say an attempt at a commit is open, and how it is to end."""

import re
import secrets

from attrs import frozen

from gumleaf.storage import ocfl
from gumleaf.storage.backend import Backend

_PREFIX = "gumleaf-attempt_"
_NAME = re.compile(_PREFIX + r"([0-9a-f-]{36})_v(\d+)_([\w-]+)\.(open|verdict)")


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

    @property
    def open_key(self) -> str:
        return f"{_PREFIX}{self.asset_id.removeprefix('urn:uuid:')}_v{self.number}_{self.id}.open"

    @property
    def verdict_key(self) -> str:
        return f"{self.open_key.removesuffix('.open')}.verdict"


def unfinished(backend: Backend, asset_id: str = "") -> list[Attempt]:
    names = backend.names("", _PREFIX + asset_id.removeprefix("urn:uuid:"))
    return sorted({Attempt(f"urn:uuid:{m[1]}", int(m[2]), m[3]) for name in names if (m := _NAME.fullmatch(name))})
