"""What the flows and the archive's questions return. Attribute names are the keys of `--json`."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, overload

import attrs
from attrs import field, frozen

from gumleaf.base.problems import Cancelled, ContentError, GumleafError, Problem, first_of, outcome_of
from gumleaf.base.text import count
from gumleaf.model import display, outcomes

if TYPE_CHECKING:
    import pandas

IngestOutcome = Literal[
    "stored",
    "migrated",
    "metadata_updated",
    "duplicate",
    "valid",
    "to_download",
    "skipped",
    "held",
    "rejected",
    "error",
    "cancelled",
    "waiting",
    "running",
]
"""The last two are only for one that is asked about before it has ended."""
FAILURES = ("rejected", "error", "cancelled")
"""The outcomes of an ingest that has not done what it was to do, and does not wait for a person either."""
RetrieveOutcome = Literal[
    "delivered",
    "consistent",
    "damaged",
    "restricted",
    "refused",
    "not_found",
    "withdrawn",
    "deleted",
    "error",
    "cancelled",
    "waiting",
]
AuditOutcome = Literal["good", "repaired", "cold", "damaged", "unchecked", "waiting"]
"""The last is only of an asset: a repair needs cold bytes, and a job does it once they are there."""
CurationOutcome = Literal[
    "added", "retitled", "moved", "restricted", "lifted", "audience_set", "legal_hold_set", "retained", "unchanged"
]
StepOutcome = Literal["success", "content_error", "system_error"]
VirusScan = Literal["clean", "partial", "not_scanned", "infected"]
Validity = Literal["intact", "damaged", "encrypted", "unchecked"]
Risk = Literal["damaged", "encrypted", "infected", "unscanned", "unidentified", "at-risk"]
RequestType = Literal["asset", "fullmetadata", "checkconsistency", "simple_retrieve", "retrieveall"]
DipFormat = Literal["zip", "tar", "tar.gz", "unpacked"]


def _jsonable(_owner: object, _field: object, value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, LongTable):
        return [row.as_dict() for row in value]
    return str(value) if isinstance(value, Path) else value


@frozen
class Value:
    """A result that can be written as JSON and that a notebook shows as a table."""

    def as_dict(self) -> dict[str, Any]:
        return attrs.asdict(self, value_serializer=_jsonable)

    def _repr_html_(self) -> str:
        return display.card(self)


V = TypeVar("V", bound=Value)


class Table(list[V]):
    """A list of results. `total` counts all that match, of which this may be one page.

    `notes` say what could not be looked at, and where a query may not mean what it was meant to.
    """

    def __init__(self, rows: Iterable[V] = (), total: int | None = None, notes: Iterable[str] = ()) -> None:
        super().__init__(rows)
        self.total, self.notes = len(self) if total is None else total, list(notes)

    def to_dataframe(self) -> "pandas.DataFrame":
        return display.dataframe(self)

    def __repr__(self) -> str:
        return "\n".join([*self.notes, super().__repr__()])

    def _repr_html_(self) -> str:
        return display.table(self, self.total, self.notes)


class LongTable(Sequence[V]):
    """Results that are too many to hold. They are read a page at a time, each time that they are gone through."""

    def __init__(self, read: Callable[[], Iterator[V]], total: int) -> None:
        self._read, self.total, self.notes = read, total, list[str]()
        self._ahead: Iterator[V] = iter(())
        self._at = total

    def __len__(self) -> int:
        return self.total

    def __iter__(self) -> Iterator[V]:
        return self._read()

    @overload
    def __getitem__(self, index: int) -> V: ...

    @overload
    def __getitem__(self, index: slice) -> list[V]: ...

    def __getitem__(self, index: int | slice) -> V | list[V]:
        if not isinstance(index, slice):
            return self._one(range(self.total)[index])
        places = range(self.total)[index]
        forward = places if places.step > 0 else places[::-1]
        rows = list(islice(self, forward.start, forward.stop, forward.step)) if places else []
        return rows if places.step > 0 else rows[::-1]

    def _one(self, place: int) -> V:
        """Goes on from the one before, so that a loop over places reads the rows once."""
        if place < self._at:
            self._ahead, self._at = self._read(), 0
        skipped, self._at = place - self._at, place + 1
        return next(islice(self._ahead, skipped, None))

    def __reversed__(self) -> Iterator[V]:
        return reversed(list(self))

    def __reduce__(self) -> tuple[object, ...]:
        return Table, (list(self),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(other) == self.total and all(map(operator.eq, self, other))

    def __repr__(self) -> str:
        return f"LongTable of {self.total:,}"

    def to_dataframe(self) -> "pandas.DataFrame":
        return display.dataframe(self)

    def _repr_html_(self) -> str:
        return display.table(self, self.total, self.notes)


@frozen
class Step(Value):
    """One visited state. The result, the Prefect artifact, PREMIS and Enduro's tasks are all made from these."""

    name: str
    outcome: StepOutcome
    message: str
    started: datetime
    ended: datetime


@frozen(kw_only=True)
class FlowResult(Value):
    steps: list[Step] = field(factory=list, repr=False)
    states: list[str] = field(factory=list)
    problems: list[Problem] = field(factory=list)
    warnings: list[Problem] = field(factory=list)
    problem_count: int = 0
    warning_count: int = 0
    full_list: Path | None = None
    """A file with every problem and warning, where there are more than the result lists."""
    actor: str = ""
    flow_run_id: str | None = None


@frozen
class Changes(Value):
    """How many files a SIP adds to its asset, changes and removes, by path."""

    added: int = 0
    changed: int = 0
    removed: int = 0

    def __str__(self) -> str:
        return f"{self.added:,} added, {self.changed:,} changed, {self.removed:,} removed"


@frozen
class Lag(Value):
    """What a late location lacks."""

    location: str
    assets: int
    since: datetime

    def __str__(self) -> str:
        return (
            f"{self.location} lacks the latest of {count(self.assets, 'asset')}, since {self.since:%Y-%m-%d %H:%M} UTC."
        )


@frozen(kw_only=True)
class IngestResult(FlowResult):
    outcome: IngestOutcome
    sip: str
    ingest_id: str
    external_id: str | None = None
    asset_id: str | None = None
    version: int | None = None
    revision: int | None = None
    files: int = 0
    bytes: int = 0
    virus_scan: VirusScan = "not_scanned"
    formats: dict[str, int] = field(factory=dict)
    validity: dict[str, int] = field(factory=dict)
    """The files that it brings, by their validity."""
    checksums_verified: int = 0
    """How many of the depositor's checksums matched. Those that gumleaf made itself do not count."""
    sip_digests: dict[str, str] = field(factory=dict)
    """Of a SIP that came through the inbox as one file, by algorithm."""
    changes: Changes = field(factory=Changes)
    moved: dict[str, str] = field(factory=dict)
    """Of an edit: the new path of each file and folder that it moves, by the old one."""
    changed_fields: list[str] = field(factory=list)
    """The descriptive fields that it adds to an asset that exists, changes or removes."""
    lagging: list[Lag] = field(factory=list)
    """The late locations that have yet to get this asset as it is now."""
    would_be: IngestOutcome | None = None
    """Set by a dry run alone: the outcome that a real ingest would have had."""


def without_a_run(
    outcome: IngestOutcome,
    sip: str,
    external_id: str | None,
    problems: Iterable[Problem] = (),
    warnings: Iterable[Problem] = (),
) -> IngestResult:
    """For one of many items, which no loader has seen."""
    found, noted = list(problems), list(warnings)
    result = IngestResult(outcome=outcome, sip=sip, ingest_id="", external_id=external_id)
    return attrs.evolve(
        result, problems=first_of(found), problem_count=len(found), warnings=first_of(noted), warning_count=len(noted)
    )


class BatchResult(Table[IngestResult]):
    """A result for each item of a delivery, and for each part of it that belongs to none."""

    receipt: Path | None = None
    columns: tuple[str, ...] = ()
    """How the sheet's columns were understood: a line for each kind."""
    summary_of_all = ""
    """Where it has only some of its rows."""

    @property
    def summary(self) -> str:
        return self.summary_of_all or outcomes.tally(outcomes.word(result.outcome) for result in self)


@frozen(kw_only=True)
class RetrieveResult(FlowResult):
    outcome: RetrieveOutcome
    type: RequestType
    external_id: str | None = None
    asset_id: str | None = None
    version: int | None = None
    revision: int | None = None
    path: Path | None = None
    url: str | None = None
    job_id: str | None = None
    """If it is `waiting` for cold files, of the job that delivers it."""


def failure_of(error: GumleafError) -> IngestOutcome:
    return "cancelled" if isinstance(error, Cancelled) else "rejected" if isinstance(error, ContentError) else "error"


def refused_as(error: GumleafError) -> RetrieveOutcome:
    """Whatever else is wrong with stored content is damage."""
    return next((one for one in get_args(RetrieveOutcome) if one == outcome_of(error)), "damaged")


@frozen(kw_only=True)
class CurationResult(FlowResult):
    outcome: CurationOutcome
    external_id: str
    asset_id: str
    version: int
    revision: int
    term: str = ""
    """Of the restriction that was asked for, such as "until 2040-12-31"."""
    audience: str = ""
    """Whom it is for now."""


@frozen
class FieldChange(Value):
    field: str
    old: list[str]
    new: list[str]


@frozen
class Explanation(Value):
    action: str
    allowed: bool
    because: str
    is_partial: bool = False
    """Whether it is allowed for only some of the files."""


@frozen(kw_only=True)
class AuditResult(Value):
    external_id: str | None
    asset_id: str
    outcome: AuditOutcome
    """`good` only if every copy was read and matched. `cold`: a cold copy was not read, and all else is good or
    repaired. `unchecked`: a copy could not be read, which is neither good nor damaged. `waiting`: a job repairs it once
    cold files are recalled. With `damaged`, the run fails."""
    copies: dict[str, AuditOutcome] = field(factory=dict)
    is_deleted: bool = False
    """The asset is, so that only its tombstone was checked."""
    bytes: int = 0
    cold_read: int = 0
    """Cold files that were read back, and are good."""
    cold_unread: int = 0
    """Cold files of which only the server's word was compared with the record."""
    job_id: str | None = None
    problems: list[Problem] = field(factory=list)


def cold_summary(results: Sequence[AuditResult]) -> str:
    read, unread = sum(one.cold_read for one in results), sum(one.cold_unread for one in results)
    return f". Cold files: {read:,} read back; {unread:,} not read, and known by the server's word" * bool(
        read + unread
    )


@frozen(kw_only=True)
class ReplicationResult(Value):
    """A location that is away is a row without an asset."""

    external_id: str | None
    asset_id: str
    outcome: Literal["replicated", "unchanged", "waiting", "damaged", "error"]
    bytes: int = 0
    problems: list[Problem] = field(factory=list)


@frozen(kw_only=True)
class RecallResult(Value):
    outcome: Literal["sized", "waiting", "error"]
    location: str
    assets: int = 0
    files: int = 0
    """That are cold."""
    bytes: int = 0
    whole_until: datetime | None = None
    """A late location has all that was stored until then."""
    job_id: str | None = None
    problems: list[Problem] = field(factory=list)


@frozen
class RebuildResult(Value):
    assets: int
    problems: list[Problem] = field(factory=list)
    warnings: list[Problem] = field(factory=list)
    """Where the accounts and grants were older than the log."""


@frozen
class ExportedSheet(Value):
    outcome: str
    path: Path
    assets: int


@frozen(kw_only=True)
class Asset(Value):
    external_id: str
    title: str
    version: int
    revision: int
    files: int
    bytes: int
    virus_scan: VirusScan
    updated: datetime
    asset_id: str


@frozen(kw_only=True)
class Hit(Asset):
    score: int
    field: str
    snippet: str
    path: str = ""
    """Of the file, if the snippet is from its text."""


class Hits(Table[Hit]):
    """The best first."""
