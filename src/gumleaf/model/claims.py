"""What a package says about its files, and what comparing that with the files has found."""

from typing import NamedTuple

from attrs import define, field

from gumleaf.base.problems import Problem
from gumleaf.base.spill import Spool


class Claim(NamedTuple):
    """What a METS or a manifest says about one file."""

    spellings: tuple[str, ...]
    """The paths that its reference may mean, the likeliest first."""
    source: str
    size: int | None = None
    checksums: tuple[tuple[str, str], ...] = ()
    """Pairs of the algorithm, as the package spells it, and the value."""
    format: str = ""
    recorded: tuple[tuple[str, str], ...] = ()
    """The same pairs from the file's technical metadata, such as PREMIS."""
    is_generated: bool = False
    """gumleaf wrote the document itself, so `checksums` is no evidence from the depositor."""


@define
class Findings:
    """It is added to as a package is read."""

    problems: Spool[Problem] = field(factory=Spool)
    warnings: Spool[Problem] = field(factory=Spool)
    review: Spool[Problem] = field(factory=Spool)
    """What may be wrong, and so is for a person to decide."""
    damage: Spool[Problem] = field(factory=Spool)
    """Wrong checksums beyond the package's own rules: in a list, in technical metadata, or a CRC32.

    ValidateMetadata rejects them like `problems`. They are kept apart because a stored asset may hold such a
    checksum, and is still consistent, and the same as its resent SIP.
    """
    checksums: int = 0
    """How many checksums that the depositor supplied were computed and matched."""
