"""What the readers of each format are given."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Protocol

from attrs import define, field

from gumleaf.checks.clamd_limits import ClamdLimits
from gumleaf.checks.nested.blob import Blob


class Inspector(Protocol):
    limits: ClamdLimits

    def unpacked(self, chunks: Iterable[bytes]) -> AbstractContextManager[Blob]:
        """Keeps a part for as long as it is inspected."""

    def inspect(self, part: Blob, opened_by_clamd: bool = False) -> None:
        """Has clamd read the part, and looks for parts within it."""

    def scan_as_bytes(self, part: Blob) -> None:
        """Has clamd read the part as it is, whatever type it seems to be."""

    def doubt(self, reason: str) -> None:
        """Notes that something was not read. The search goes on, since another part may hold a virus."""


@define
class Host:
    """A file, or a part of one, that is being searched for parts."""

    blob: Blob
    inspector: Inspector
    zip_members_read: int = 0
    listed_zip_members: dict[int, tuple[int, int]] = field(factory=dict)
    """The packed and unpacked size of each member that clamd opens by itself, by its offset."""

    def holds(self, chunks: Iterable[bytes]) -> None:
        with self.inspector.unpacked(chunks) as part:
            self.inspector.inspect(part)


PartReader = Callable[[Host, int, int], int]
"""Given where a signature starts and ends, reads the part there. Returns where the search should go on."""
