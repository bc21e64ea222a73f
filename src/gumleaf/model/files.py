"""A file in storage, and its format."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Literal, NamedTuple

from attrs import field, frozen

from gumleaf.base.clock import from_ns
from gumleaf.base.problems import UsageError
from gumleaf.model import names
from gumleaf.model.results import Validity

Role = Literal["content", "folder", "mets", "provenance", "link", "omitted"]
OMITTED_KINDS = ("device", "socket", "pipe", "special file", "unreadable file", "unreadable folder", "unreadable link")
OWN_TAR = "aip.tar"
NO_BYTES = hashlib.sha256().hexdigest()
"""The digest of every empty file."""


def checked_digest(typed: str) -> str:
    if not re.fullmatch("[0-9a-f]{64}", digest := typed.strip().lower()):
        raise UsageError(f"{typed!r} is no SHA-256, which has 64 hexadecimal digits.")
    return digest


@frozen(cache_hash=True)
class Format:
    """What PRONOM says. An unknown format has no `puid`."""

    puid: str = ""
    name: str = ""
    version: str = ""
    mime: str = ""
    basis: str = ""
    warning: str = ""

    @property
    def is_guess(self) -> bool:
        """Only the file's name speaks for it."""
        return "on extension only" in self.warning or "on filename only" in self.warning

    @property
    def label(self) -> str:
        return f"{self.name} ({self.puid})" if self.puid else "Unknown"


@frozen
class Validation:
    """Whether a file is whole by the rules of its format."""

    validity: Validity = "unchecked"
    reason: str = ""
    tool: str = ""
    at: str = ""
    properties: Mapping[str, int | float | str] = field(factory=dict, hash=False)


NO_VALIDATION = Validation(reason="Its format has no check, or it was stored without one")


class Derivation(NamedTuple):
    """What a preservation copy was made from."""

    path: str
    sha256: str
    tool: str
    is_lossless: bool
    note: str
    """What was compared, and what was not carried over."""
    metadata_compared: bool = False
    """gumleaf 0.2.0 compared only the samples, so its `is_lossless` does not count."""


class Original(NamedTuple):
    """A file that another was made from, by gumleaf or by anyone else."""

    path: str
    sha256: str


class Special(NamedTuple):
    """What is known of a symbolic link, or of an entry that could not be stored."""

    kind: str
    """`link`, or one of `OMITTED_KINDS`."""
    target: str = ""
    since: int = 0
    """The version that brought it. Edits hand it on."""
    leads_to: Original | None = None
    """Its digest is empty unless it is a file. None for a link that leads outside the content."""


class FileRecord(NamedTuple):
    role: Role
    """A `folder` is one without files, and `omitted` is what could not be stored."""
    path: str
    """The original path, spelt with escapes if need be. It is below `content/` but for the METS and provenance."""
    stored_as: str
    """The path in the bag."""
    mtime_ns: int
    size: int = 0
    offset: int = 0
    """Where its bytes start in its tar."""
    digests: Mapping[str, str] = {}
    format: Format | None = None
    declared_format: str = ""
    scan: str = "not_scanned"
    scan_note: str = ""
    tar: str = OWN_TAR
    """The logical name of the tar that has its bytes. An edited version points into earlier ones, as `v1.tar`."""
    validation: Validation | None = None
    derived_from: Derivation | None = None
    """For a copy that gumleaf has made."""
    made_from: tuple[Original, ...] = ()
    """All that it was made from, directly or by way of other files. It shares the fate of each."""
    original_path: str = ""
    """The path under which it arrived, if it has been moved since. It keeps its `stored_as`."""
    special: Special | None = None
    """Such a line has no member in the bag, and counts as empty."""
    is_literal: bool = False
    """Format 2 had no escapes, so what looks like one in its path is the name itself."""

    @property
    def raw_path(self) -> str:
        """As it came, and as it is delivered."""
        return self.path if self.is_literal else names.raw(self.path)

    @property
    def has_bytes(self) -> bool:
        return self.role != "folder" and not self.special

    @property
    def sha256(self) -> str:
        return self.digests["sha256"]

    @property
    def identity(self) -> Original:
        """As the `made_from` of its copies names it."""
        return Original(self.path, self.sha256)

    @property
    def modified(self) -> datetime:
        return from_ns(self.mtime_ns)


def special_file(path: str, mtime_ns: int, kind: str, target: str = "", since: int = 0) -> FileRecord:
    role: Role = "link" if kind == "link" else "omitted"
    return FileRecord(role, path, "", mtime_ns, digests={"sha256": NO_BYTES}, special=Special(kind, target, since))


def side_by_side(
    left: Iterable[FileRecord], right: Iterable[FileRecord]
) -> Iterator[tuple[FileRecord | None, FileRecord | None]]:
    """Pairs the files of two lists by path. Each list must be in the order of its paths."""
    lefts, rights = iter(left), iter(right)
    one, other = next(lefts, None), next(rights, None)
    while one or other:
        if one and other and one.path == other.path:
            yield one, other
            one, other = next(lefts, None), next(rights, None)
        elif one and (not other or one.path < other.path):
            yield one, None
            one = next(lefts, None)
        else:
            yield None, other
            other = next(rights, None)


class ByteRange(NamedTuple):
    """Counted from 0, with both ends included, as in HTTP."""

    first: int
    last: int | None

    @classmethod
    def parse(cls, text: str) -> "ByteRange":
        found = re.fullmatch(r"\s*([0-9]{1,18})\s*-\s*([0-9]{0,18})\s*", text)
        if not found or (found[2] and int(found[2]) < int(found[1])):
            raise UsageError(f"{text!r} is no range of bytes. Write it as 1000-1999, or as 1000- for the rest.")
        return cls(int(found[1]), int(found[2]) if found[2] else None)
