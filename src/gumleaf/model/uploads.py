"""An upload, as its sender is shown it."""

from pathlib import Path

from attrs import frozen

from gumleaf.model.results import Value


@frozen(kw_only=True)
class Upload(Value):
    upload_id: str
    name: str
    length: int
    offset: int
    """How many of its bytes are durable."""
    crc32: int
    """Of those, so that a sender can tell whether they are the start of the file that they now have."""
    path: Path
