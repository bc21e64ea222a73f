"""What is known of each copy of an asset. Whoever finds damage records it here, and all others read it here."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, and_, delete, exists, func, insert, select, union, update

from gumleaf.base.clock import EPOCH, now
from gumleaf.base.problems import Code
from gumleaf.base.spill import batched
from gumleaf.base.version import SOFTWARE
from gumleaf.catalogue.database import upsert
from gumleaf.catalogue.events import add_events
from gumleaf.catalogue.tables import assets, copies, events, files, lost_files
from gumleaf.model.files import FileRecord
from gumleaf.model.records import Event
from gumleaf.model.results import AuditResult

_BEFORE_ALL_OTHERS = EPOCH
_PLACE = ("asset_id", "version", "sha256", "start")
IS_BEYOND_MENDING = and_(
    files.c.asset_id.in_(select(lost_files.c.asset_id)),  # This spares nearly every file the look-up.
    exists().where(*(lost_files.c[name] == files.c[name] for name in _PLACE)),
).label("beyond_mending")
"""Of a row of the files."""
AS_SHOWN = {"validity": "damaged", "reason": "No copy has its stored bytes whole, and it cannot be mended"}
"""Of such a file, in place of what was found when it was sound."""


def record_damage(connection: Connection, asset_id: str, locations: Iterable[str], cause: str) -> None:
    """Damage that was found outside an audit. It stands until an audit has read every copy."""
    known = _outcomes(connection, asset_id)
    if news := [location for location in locations if known.get(location) != "damaged"]:
        record_copies(connection, asset_id, dict.fromkeys(news, "damaged"), now())
        event = Event(type="fixity check", at=now(), outcome="damaged", detail=cause, agent=SOFTWARE)
        add_events(connection, asset_id, [event])
    connection.execute(update(assets).where(assets.c.asset_id == asset_id).values(audit_outcome="damaged"))
    audit_first(connection, asset_id)


def record_finding(connection: Connection, asset_id: str, detail: str) -> None:
    """Once, however many audits find the same."""
    if not connection.scalar(select(func.count()).where(events.c.asset_id == asset_id, events.c.detail == detail)):
        event = Event(type="fixity check", at=now(), outcome="damaged", detail=detail, agent=SOFTWARE)
        add_events(connection, asset_id, [event])


def record_lost_files(connection: Connection, asset_id: str, lost: Iterable[tuple[int, FileRecord]]) -> None:
    """Each with its version. They are kept apart from the files, so that a rebuild does not make them look sound."""
    for batch in batched(lost, 5000):
        places = {(asset_id, version, file.sha256, file.offset) for version, file in batch}
        upsert(connection, lost_files, *(dict(zip(_PLACE, one, strict=True)) for one in places))


def record_lost_versions(connection: Connection, asset_id: str, last_intact: int) -> None:
    connection.execute(delete(lost_files).where(lost_files.c.asset_id == asset_id, lost_files.c.version > last_intact))
    gone = select(*(files.c[name] for name in _PLACE)).distinct()
    gone = gone.where(files.c.asset_id == asset_id, files.c.version > last_intact)
    connection.execute(insert(lost_files).from_select(_PLACE, gone))


def forget_lost_files(connection: Connection, asset_id: str, only: FileRecord | None = None) -> None:
    same_bytes = [lost_files.c.sha256 == only.sha256, lost_files.c.start == only.offset] if only else []
    connection.execute(delete(lost_files).where(lost_files.c.asset_id == asset_id, *same_bytes))


def is_lost(connection: Connection, asset_id: str, version: int, file: FileRecord) -> bool:
    place = zip(_PLACE, (asset_id, version, file.sha256, file.offset), strict=True)
    return bool(connection.scalar(select(exists().where(*(lost_files.c[name] == value for name, value in place)))))


def beyond_mending(connection: Connection, *of_assets: ColumnElement[bool]) -> tuple[int, int]:
    """How many assets have such files, and how many files those are. One that several versions have counts once."""
    found = select(files.c.asset_id, files.c.path, files.c.sha256).distinct()
    lost = found.where(IS_BEYOND_MENDING, files.c.asset_id == assets.c.asset_id, *of_assets).subquery()
    row = connection.execute(select(func.count(lost.c.asset_id.distinct()), func.count()).select_from(lost)).one()
    return row[0], row[1]


def audit_first(connection: Connection, asset_id: str) -> None:
    connection.execute(update(assets).where(assets.c.asset_id == asset_id).values(checked=_BEFORE_ALL_OTHERS))


def record_audit(
    connection: Connection, result: AuditResult, at: datetime, *, is_whole: bool, left_out: Collection[str] = ()
) -> None:
    """Neither an outage nor leaving a location out makes known damage go away.

    `checked` moves on whatever the outcome, so that an asset that cannot be read does not starve the others.
    """
    known = _outcomes(connection, result.asset_id)
    repaired = [problem.path for problem in result.problems if problem.code == Code.COPY_REPAIRED]
    learnt = {
        location: outcome
        for location, outcome in result.copies.items()
        if outcome not in ("unchecked", "cold")
        or known.get(location) != "damaged"
        or (outcome == "cold" and any(path.startswith(f"{location}/") for path in repaired))
    }
    values: dict[str, object] = {"checked": at}
    if (
        is_whole
        and not left_out
        and "unchecked" not in result.copies.values()
        and set(result.copies.values()) != {"cold"}
    ):
        values["read_whole"] = at
    damage_stands = result.outcome == "unchecked" or (result.outcome == "cold" and learnt != result.copies)
    damage_stands |= any(known.get(location) == "damaged" for location in left_out)
    if not (damage_stands and is_damaged(connection, result.asset_id)):
        values |= {"audited": at, "audit_outcome": result.outcome}
    connection.execute(update(assets).where(assets.c.asset_id == result.asset_id).values(values))
    record_copies(connection, result.asset_id, learnt, at)
    connection.execute(
        delete(copies).where(
            copies.c.asset_id == result.asset_id, copies.c.location.not_in([*result.copies, *left_out])
        )
    )


def record_copies(connection: Connection, asset_id: str, outcomes: Mapping[str, str], at: datetime) -> None:
    for location, outcome in outcomes.items():
        row = {"asset_id": asset_id, "location": location, "outcome": outcome, "checked": at}
        if outcome in ("good", "repaired", "cold") and not has_held(connection, asset_id, location):
            upsert(connection, copies, row | {"number": 0})
        else:
            upsert(connection, copies, row)


def forget_location(connection: Connection, location: str) -> None:
    """What was known of a disk says nothing of the one that replaces it."""
    connection.execute(delete(copies).where(copies.c.location == location))


def forget_copies(connection: Connection, asset_id: str) -> None:
    """The asset itself stays damaged, if it is, until an audit has looked at them."""
    connection.execute(delete(copies).where(copies.c.asset_id == asset_id))


def is_damaged(connection: Connection, asset_id: str) -> bool:
    outcome: str | None = connection.scalar(select(assets.c.audit_outcome).where(assets.c.asset_id == asset_id))
    return outcome == "damaged"


def last_checked(connection: Connection, asset_id: str) -> datetime:
    """For an asset that could not be catalogued, and so has no date of its own."""
    checked: datetime | None = connection.scalar(
        select(func.max(copies.c.checked)).where(copies.c.asset_id == asset_id)
    )
    return checked or _BEFORE_ALL_OTHERS


def has_held(connection: Connection, asset_id: str, location: str) -> bool:
    own = copies.c.asset_id == asset_id, copies.c.location == location
    return connection.scalar(select(copies.c.number).where(*own)) is not None


def outcome_in(connection: Connection, asset_id: str, location: str) -> str:
    return _outcomes(connection, asset_id).get(location, "unchecked")


def damaged_in(connection: Connection, location: str) -> set[str]:
    query = select(copies.c.asset_id).where(copies.c.location == location, copies.c.outcome == "damaged")
    return set(connection.scalars(query))


def damaged_assets(connection: Connection, *only: ColumnElement[bool]) -> list[tuple[str, str, int]]:
    """The id, title and size of each. One that is too damaged to be catalogued is known by its asset id alone."""
    found = union(
        select(assets.c.asset_id).where(assets.c.audit_outcome == "damaged"),
        select(copies.c.asset_id).where(copies.c.outcome == "damaged"),
    ).subquery()
    name = func.coalesce(assets.c.external_id, found.c.asset_id)
    query = select(name, func.coalesce(assets.c.title, ""), func.coalesce(assets.c.bytes, 0)).select_from(
        found.outerjoin(assets, assets.c.asset_id == found.c.asset_id)
    )
    return [(row[0], row[1], row[2]) for row in connection.execute(query.where(*only).order_by(name))]


def _outcomes(connection: Connection, asset_id: str) -> dict[str, str]:
    query = select(copies.c.location, copies.c.outcome).where(copies.c.asset_id == asset_id)
    return {row.location: row.outcome for row in connection.execute(query)}
