"""Where an asset or a collection belongs, whom it is for, and what restricts it."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import Literal, get_args

import attrs
from attrs import field, frozen

from gumleaf.base.problems import UsageError
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.model.files import FileRecord
from gumleaf.model.moves import same_folder
from gumleaf.model.names import folders_above, nfc
from gumleaf.model.symlinks import named_by

Audience = Literal["staff", "readers", "public"]
AUDIENCES: tuple[Audience, ...] = get_args(Audience)
"""Each includes those before it."""
AudienceSetting = Literal["staff", "readers", "public", "inherit"]
BY_COMMAND = "gumleaf-"
"""Starts the key of a restriction that no SIP has stated."""
INFERRED = "inferred-"
"""Starts the key of one that follows from a SIP, though no PREMIS statement forbids handing it out in so many words.

Storage formats 1 and 2 do not record these.
"""


@frozen(kw_only=True)
class Restriction:
    key: str
    """The same for the same statement, so that one that was lifted is known when it is sent again."""
    reason: str
    since: date | None = None
    until: date | None = None
    """Its last day."""
    path: str = ""
    """Of the file that it is about, or with a slash at its end of the folder. Empty for the whole."""
    sha256: str = ""
    """Of a file that it covers, so that a new name does not free that. It is repeated for each such file."""
    hides: bool = False
    """Whether it closes names and description too. That begins at once, whatever `since` says."""
    by: str = ""
    at: datetime | None = None
    is_lifted: bool = False

    @property
    def id(self) -> str:
        return id_of(self.key, self.path)

    @property
    def is_of_a_folder(self) -> bool:
        return self.path.endswith("/")

    @property
    def summary(self) -> str:
        start = f"from {self.since}" if self.since else ""
        return ", ".join(filter(None, (self.path, start, self.term, self.reason[:100])))

    def is_over(self, day: date) -> bool:
        return self.is_lifted or (self.until is not None and self.until < day)

    def is_in_force(self, day: date) -> bool:
        return not self.is_over(day) and (self.hides or self.since is None or self.since <= day)

    @property
    def term(self) -> str:
        return term_of(self.until)


def id_of(key: str, path: str) -> str:
    """What a person lifts it by. It stays the same through versions, rebuilds and new bytes at the path."""
    return hashlib.sha256(f"{key}/{path}".encode()).hexdigest()[:12]


def term_of(until: date | None) -> str:
    return f"until {until}" if until else "with no end date"


class FileRestrictions:
    """Finds those that are about a file. It is known by its path and its bytes, and by all that it was made from."""

    def __init__(self, restrictions: Iterable[Restriction], only_of: FileRecord | None = None) -> None:
        """With `only_of`, it must be asked about no other file."""
        self._by_name: DiskDict[tuple[Restriction, ...]] = DiskDict()
        wanted = None if only_of is None else set(_names_of(only_of))
        for one in (one for one in restrictions if one.path):
            for name in filter(None, (f"/{nfc(one.path)}", one.sha256)):
                if wanted is not None and name not in wanted:
                    continue
                known = self._by_name.get(name, ())
                if all((other.key, other.path) != (one.key, one.path) for other in known):
                    self._by_name[name] = (*known, one)

    def __bool__(self) -> bool:
        return bool(self._by_name)

    def at(self, path: str) -> Iterator[Restriction]:
        """Those on this path, and on the folders that it lies in."""
        return (one for place in _places_of(path) for one in self._by_name.get(place, ()))

    def of(self, file: FileRecord) -> list[Restriction]:
        found = (one for name in _names_of(file) for one in self._by_name.get(name, ())) if self else ()
        return list({(one.key, one.path): one for one in found}.values())


def _places_of(path: str) -> tuple[str, ...]:
    name = f"/{nfc(path)}"
    return name, *(name[: end + 1] for end, letter in enumerate(name[:-1]) if letter == "/" and end)


def _names_of(file: FileRecord) -> Iterator[str]:
    """The paths, each after a slash, and the digests by which a restriction can be about it."""
    if file.special or file.role == "content":
        for named in named_by(file) if file.special else (file.identity, *file.made_from):
            yield from (*_places_of(named.path), named.sha256)
    elif file.role == "folder":
        yield from _places_of(f"{file.path}/")


def at_original_paths(restrictions: Iterable[Restriction], listing: Spool[FileRecord]) -> Iterator[Restriction]:
    """Those on moved files again, where these arrived. A folder's is on the one that they came in, if that is gone."""
    moved = Spool(file for file in listing if file.original_path)
    if not (moved and (standing := FileRestrictions(restrictions))):
        return
    folders, seen = DiskDict((one, None) for file in listing for one in folders_above(nfc(file.path))), DiskDict[None]()
    for file in moved:
        for one in standing.at(file.path):
            folder = same_folder(one.path, file.path, file.original_path) if one.is_of_a_folder else ""
            path = folder if folder and nfc(folder) not in folders else file.original_path
            if one not in standing.at(file.original_path) and seen.add(id_of(one.key, path), None):
                yield attrs.evolve(one, path=path, sha256="")


def is_wider(audience: Audience, than: Audience) -> bool:
    return AUDIENCES.index(audience) > AUDIENCES.index(than)


def audience_named(name: str) -> AudienceSetting:
    for known in get_args(AudienceSetting):
        if known == name.strip().lower():
            return known  # type: ignore[no-any-return]
    raise UsageError(f"{name[:50]!r} is no audience. Choose {', '.join(AUDIENCES)} or inherit.")


@frozen
class Reach:
    """What an asset has from itself and from the collections above it, and hands on to its members."""

    audience: Audience | None = None
    """The nearest that is set."""
    hidden_until: date | None = None
    """The last day of the last restriction that hides all of it."""

    def within(self, above: "Reach") -> "Reach":
        days = filter(None, (self.hidden_until, above.hidden_until))
        return Reach(self.audience or above.audience, max(days, default=None))


OUT_OF_REACH = Reach(hidden_until=date.max)
"""Of an asset or a collection whose audience and restrictions are not known."""


@frozen(kw_only=True)
class LegalHold:
    id: str
    reason: str
    by: str
    at: datetime
    by_grant: bool = False
    """Whether an archivist by grant has set it. Only then may such an archivist end it."""
    ended_by: str | None = None
    ended_at: datetime | None = None


@frozen(kw_only=True)
class Retention:
    until: date
    """The last day on which it must be kept."""
    reason: str
    by: str
    at: datetime


@frozen(kw_only=True)
class Curation:
    is_collection: bool = False
    collection: str | None = None
    """The external id of the collection that it is in."""
    audience: AudienceSetting | None = None
    """None if nobody has ever chosen one."""
    masters: bool = False
    """Whether the public may download them. It goes with the choice of that audience, and is inherited with it."""
    restrictions: Spool[Restriction] = field(factory=Spool)
    legal_holds: tuple[LegalHold, ...] = ()
    """With those that have ended."""
    retention: Retention | None = None

    @property
    def offers_masters(self) -> bool:
        return self.masters and self.audience == "public"

    @property
    def reach(self) -> Reach:
        days = (one.until or date.max for one in self.restrictions if one.hides and not (one.path or one.is_lifted))
        return Reach(None if self.audience == "inherit" else self.audience, max(days, default=None))

    def on_the_whole(self, day: date) -> Iterator[Restriction]:
        """Those that are in force on this day, or still to come."""
        return (one for one in self.restrictions if not one.path and not one.is_over(day))

    @property
    def is_empty(self) -> bool:
        return not any(attrs.astuple(self, recurse=False))
