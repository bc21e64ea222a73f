"""What a package says about its files, and what comparing that with the files has found."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from attrs import frozen

from gumleaf.base.problems import Problem


class Measured(Protocol):
    """A file whose size and digests are known: one just unpacked, or one in storage."""

    @property
    def size(self) -> int: ...

    @property
    def digests(self) -> Mapping[str, str]: ...


@frozen
class Claim:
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


@frozen
class Findings:
    problems: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()
    checksums: int = 0
    """How many checksums that the depositor supplied were computed and matched."""
    review: tuple[Problem, ...] = ()
    """What may be wrong, and so is for a person to decide."""
    damage: tuple[Problem, ...] = ()
    """Wrong checksums beyond the package's own rules: in a list, in technical metadata, or a CRC32.

    ValidateMetadata rejects them like `problems`. They are kept apart because a stored asset may hold such a
    checksum, and is still consistent, and the same as its resent SIP.
    """

    def __add__(self, other: "Findings") -> "Findings":
        return Findings.of_all([self, other])

    @staticmethod
    def of_all(parts: Sequence["Findings"]) -> "Findings":
        return Findings(
            tuple(problem for part in parts for problem in part.problems),
            tuple(warning for part in parts for warning in part.warnings),
            sum(part.checksums for part in parts),
            tuple(question for part in parts for question in part.review),
            tuple(problem for part in parts for problem in part.damage),
        )
