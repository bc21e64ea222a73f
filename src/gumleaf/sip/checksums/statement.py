"""What one file of a package states about the checksums of others."""

from attrs import field, frozen

from gumleaf.base.spill import Spool
from gumleaf.model.claims import Claim


@frozen
class Statement:
    path: str
    claims: Spool[Claim] = field(factory=Spool)
    """Their spellings are as the file has them, and not yet resolved against any folder."""
    bases: tuple[str, ...] = ()
    """Folders, relative to the file's own, that its format lets paths start from."""
    may_be_stale: bool = False
    """It is of a kind that people leave behind when they change a file, wherever it lies."""
    is_loose: bool = False
    """It is a list that no kind of package provides for, so a person may overrule it."""
    may_be_data: bool = False
    """It may only look like a list, so it is believed only if one of its checksums matches."""
    promises_completeness: bool = False
    unread: str = ""
    """Why some or all of it could not be read."""
