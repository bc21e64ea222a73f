"""All that the catalogue and the index take from one commit."""

from collections.abc import Iterable, Iterator

from attrs import frozen

from gumleaf.model.curation import Curation
from gumleaf.model.files import FileRecord
from gumleaf.model.records import Description, Record


@frozen(repr=False)
class CommitEntry:
    number: int
    record: Record
    record_sha256: str
    description: Description
    files: Iterable[FileRecord]
    """The file list of a new version, which can be read more than once. Empty for a metadata update."""
    has_parity: bool
    """Whether every commit of the asset has."""
    curation: Curation | None = None
    """None where it could not be read, or a later commit has the one that counts."""
    depositor: str = ""
    predates_audiences: bool = False
    may_be_closed: bool = True
    """False if the asset's latest change is of a storage format that cannot close it."""

    @property
    def content(self) -> Iterator[FileRecord]:
        return (file for file in self.files if file.role == "content")
