"""All that the catalogue and the index take from one commit."""

from attrs import frozen

from gumleaf.metadata.description import Description
from gumleaf.model.files import FileRecord
from gumleaf.model.records import Record


@frozen(repr=False)
class CommitEntry:
    number: int
    record: Record
    record_sha256: str
    description: Description
    content: list[FileRecord]
    """The files of a new version. Empty for a metadata update."""
