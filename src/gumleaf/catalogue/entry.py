"""All that the catalogue and the index take from one commit."""

from attrs import frozen

from gumleaf.aip.files import FileRecord
from gumleaf.aip.record import Record
from gumleaf.metadata.description import Description


@frozen(repr=False)
class CommitEntry:
    number: int
    record: Record
    record_sha256: str
    description: Description
    content: list[FileRecord]
    """The files of a new version. Empty for a metadata update."""
