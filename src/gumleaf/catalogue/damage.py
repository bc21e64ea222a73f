"""What is known of each copy of an asset. Whoever finds damage records it here, and all others read it here."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from sqlalchemy import Connection, delete, func, select, union, update

from gumleaf.base.clock import EPOCH, now
from gumleaf.base.problems import Code
from gumleaf.base.version import SOFTWARE
from gumleaf.catalogue.database import upsert
from gumleaf.catalogue.events import add_events
from gumleaf.catalogue.tables import assets, copies, events
from gumleaf.model.records import Event
from gumleaf.model.results import AuditResult

_BEFORE_ALL_OTHERS = EPOCH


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


def audit_first(connection: Connection, asset_id: str) -> None:
    connection.execute(update(assets).where(assets.c.asset_id == asset_id).values(checked=_BEFORE_ALL_OTHERS))


def record_audit(connection: Connection, result: AuditResult, at: datetime, *, is_whole: bool) -> None:
    """An outage does not make known damage go away.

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
    if is_whole and "unchecked" not in result.copies.values() and set(result.copies.values()) != {"cold"}:
        values["read_whole"] = at
    damage_stands = result.outcome == "unchecked" or (result.outcome == "cold" and learnt != result.copies)
    if not (damage_stands and is_damaged(connection, result.asset_id)):
        values |= {"audited": at, "audit_outcome": result.outcome}
    connection.execute(update(assets).where(assets.c.asset_id == result.asset_id).values(values))
    record_copies(connection, result.asset_id, learnt, at)
    connection.execute(
        delete(copies).where(copies.c.asset_id == result.asset_id, copies.c.location.not_in(result.copies))
    )


def record_copies(connection: Connection, asset_id: str, outcomes: Mapping[str, str], at: datetime) -> None:
    for location, outcome in outcomes.items():
        upsert(connection, copies, {"asset_id": asset_id, "location": location, "outcome": outcome, "checked": at})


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
    return _outcomes(connection, asset_id).get(location, "unchecked") != "unchecked"


def damaged_in(connection: Connection, location: str) -> set[str]:
    query = select(copies.c.asset_id).where(copies.c.location == location, copies.c.outcome == "damaged")
    return set(connection.scalars(query))


def damaged_assets(connection: Connection) -> list[tuple[str, str, int]]:
    """The id, title and size of each. One that is too damaged to be catalogued is known by its asset id alone."""
    found = union(
        select(assets.c.asset_id).where(assets.c.audit_outcome == "damaged"),
        select(copies.c.asset_id).where(copies.c.outcome == "damaged"),
    ).subquery()
    name = func.coalesce(assets.c.external_id, found.c.asset_id)
    query = select(name, func.coalesce(assets.c.title, ""), func.coalesce(assets.c.bytes, 0)).select_from(
        found.outerjoin(assets, assets.c.asset_id == found.c.asset_id)
    )
    return [(row[0], row[1], row[2]) for row in connection.execute(query.order_by(name))]


def _outcomes(connection: Connection, asset_id: str) -> dict[str, str]:
    query = select(copies.c.location, copies.c.outcome).where(copies.c.asset_id == asset_id)
    return {row.location: row.outcome for row in connection.execute(query)}
