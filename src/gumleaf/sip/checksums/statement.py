"""What one file of a package states about the checksums of others."""

from typing import Literal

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
    kind: Literal["manifest", "list", "record"] = "record"
    """A kind of package provides for a manifest. A record, such as PREMIS, may be about files of an earlier time."""
    may_be_data: bool = False
    """It may only look like a list, so it is believed only if one of its checksums matches."""
    lists_a_package: bool = False
    """All that it names belongs there, wherever it lies: it is a bag's manifest, or the METS of a bag or an AIP."""
    unread: str = ""
    """Why some or all of it could not be read."""
