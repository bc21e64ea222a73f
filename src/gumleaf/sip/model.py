"""The internal SIP. Every kind of package becomes one, so that no later state knows the difference."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Protocol

from attrs import field, frozen

from gumleaf.problems import Problem
from gumleaf.sip.extract import Entry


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


@frozen(repr=False)
class Sip:
    kind: str
    content_prefix: str
    """Where the content lay in the package, so that a problem names the path that the depositor knows."""
    external_id: str
    id_is_confirmed: bool
    """False where the id was found in a foreign package, since unrelated packages often share such an id."""
    content: Mapping[str, Entry]
    """By path below `content/`."""
    empty_folders: Mapping[str, int]
    mets: Entry
    metadata_fingerprint: str
    findings: Findings
    """The verdict of the package's own rules, reported by ValidateMetadata."""
    attachments: Mapping[str, Entry] = field(factory=dict)
    """All else that came with the submission: tag files and system litter."""
    declared_formats: Mapping[str, str] = field(factory=dict)
    claims: tuple[Claim, ...] = ()
    """Of a SIP without content: what its METS says about the files in storage."""
    has_own_mets: bool = False
    """True for a native SIP, another METS package, and a bag with a METS at the top of its payload."""

    @property
    def bytes(self) -> int:
        return sum(entry.size for entry in self.content.values())

    def content_fingerprint(self) -> str:
        """The same for the same paths and bytes, however they were packed and dated."""
        listing = sorted((path, entry.sha256) for path, entry in self.content.items()), sorted(self.empty_folders)
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
