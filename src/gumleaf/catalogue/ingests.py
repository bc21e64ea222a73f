"""The log of ingests, whatever became of them."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from attrs import frozen
from sqlalchemy import ColumnElement, Connection, Select, and_, exists, false, func, or_, select, update

from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Problem
from gumleaf.catalogue import deletions
from gumleaf.catalogue.database import upsert
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.tables import assets, commits, ingests
from gumleaf.model import as_json
from gumleaf.model.actors import person_named
from gumleaf.model.results import IngestResult, Table, Value

_NAMESAKES = 50
_STORED = ("stored", "migrated", "metadata_updated")


@frozen
class Ingest(Value):
    sip: str
    outcome: str
    external_id: str | None
    started: datetime
    message: str
    ingest_id: str
    flow_run_id: str
    submitted_by: str


def expect(connection: Connection, ingest_id: str, sip: str, submitted_by: str, place: str | None) -> None:
    """A deposit, before any worker can see it."""
    upsert(connection, ingests, _row(ingest_id, sip, "", submitted_by) | {"outcome": "waiting", "place": place})


def begin(
    connection: Connection, ingest_id: str, sip: str, flow_run_id: str, submitted_by: str, place: str | None
) -> None:
    upsert(
        connection, ingests, _row(ingest_id, sip, flow_run_id, submitted_by) | {"outcome": "running", "place": place}
    )


def _row(ingest_id: str, sip: str, flow_run_id: str, submitted_by: str) -> dict[str, object]:
    row = {"ingest_id": ingest_id, "sip": sip, "flow_run_id": flow_run_id, "started": now(), "ended": None}
    row |= {"submitted_by": submitted_by, "person": person_named(submitted_by)}
    return {**row, "codes": "", "message": "", "states": "Init" if flow_run_id else "", "result": None}


def note_states(connection: Connection, flow_run_id: str, states: list[str]) -> None:
    own = ingests.c.outcome == "running", ingests.c.flow_run_id == flow_run_id
    connection.execute(update(ingests).where(*own).values(states=" ".join(states)))


def end(connection: Connection, result: IngestResult, place: str | None) -> None:
    values = {
        "place": place,
        "outcome": result.outcome,
        "external_id": result.external_id,
        "codes": " ".join(sorted({problem.code for problem in result.problems})),
        "message": str(result.problems[0])[:1000] if result.problems else "",
        "ended": now(),
        "result": json.dumps(result.as_dict()),
    }
    # By the run too, so that one that wakes late cannot overwrite what its retry has recorded.
    own = ingests.c.ingest_id == result.ingest_id, ingests.c.flow_run_id == result.flow_run_id
    connection.execute(update(ingests).where(*own).values(values))


def end_interrupted(connection: Connection, ingest: Ingest) -> None:
    """An ingest whose process died ends as storage says: as the commit that it made, or as an error."""
    made = select(commits.c.change, assets.c.external_id).join(assets, assets.c.asset_id == commits.c.asset_id)
    row = connection.execute(made.where(commits.c.ingest_id == ingest.ingest_id)).first()
    failed = {
        "outcome": "error",
        "codes": Code.INTERRUPTED.value,
        "message": "Its process ended before it had finished.",
    }
    values = {"outcome": row.change, "external_id": row.external_id} if row else failed
    own = ingests.c.flow_run_id == ingest.flow_run_id, ingests.c.outcome == "running"
    connection.execute(update(ingests).where(*own).values(**values, ended=now()))


def stored_by(connection: Connection, flow_run_id: str) -> str | None:
    """The outcome of this run's ingest, if that has made a commit."""
    has_stored = ingests.c.outcome.in_(_STORED)
    outcome: str | None = connection.scalar(
        select(ingests.c.outcome).where(ingests.c.flow_run_id == flow_run_id, has_stored)
    )
    return outcome


def known_to(scope: Scope, person: str) -> ColumnElement[bool]:
    """Their own, and those for what they are staff of."""
    return or_(ingests.c.person == person if person else false(), deletions.is_of_the_managed(scope, ingests.c.place))


def listed(connection: Connection, outcome: str | None = None, limit: int | None = None) -> list[Ingest]:
    return [Ingest(*row) for row in connection.execute(_query(outcome).limit(limit))]


def page(
    connection: Connection, outcome: str | None, known: ColumnElement[bool], limit: int, offset: int
) -> Table[Ingest]:
    query = _query(outcome).where(known)
    total = connection.scalar(select(func.count()).select_from(query.order_by(None).subquery()))
    return Table((Ingest(*row) for row in connection.execute(query.limit(limit).offset(offset))), total)


def _query(outcome: str | None) -> Select[*tuple[Any, ...]]:
    """The latest come first. A new version or revision counts as stored."""
    query = select(*(ingests.c[name] for name in Ingest.__annotations__)).order_by(ingests.c.started.desc())
    return query.where(ingests.c.outcome.in_(_STORED if outcome == "stored" else [outcome])) if outcome else query


def open_rejections(scope: Scope, person: str, unowned: str) -> ColumnElement[bool]:
    """Their own, and for staff those of the sender `unowned`, until each is dismissed or made good."""
    later = ingests.alias()
    is_the_same = or_(later.c.sip == ingests.c.sip, later.c.external_id == ingests.c.external_id)
    has_gone_in = later.c.outcome.in_((*_STORED, "duplicate")), later.c.started > ingests.c.started
    is_made_good = exists().where(later.c.person == ingests.c.person, is_the_same, *has_gone_in)
    is_theirs = or_(ingests.c.person == person, and_(ingests.c.person == unowned, known_to(scope, person)))
    return and_(ingests.c.outcome == "rejected", ~ingests.c.is_dismissed, is_theirs, ~is_made_good)


def dismiss(connection: Connection, which: ColumnElement[bool], ingest_ids: Sequence[str]) -> int:
    return connection.execute(
        update(ingests).where(which, ingests.c.ingest_id.in_(ingest_ids)).values(is_dismissed=True)
    ).rowcount


def from_an_inbox(connection: Connection, sender: str, name: str) -> list[tuple[datetime, datetime, IngestResult]]:
    """The latest that are over and had this name, perhaps with an extension. Each comes after its start and end."""
    is_named = (ingests.c.sip == name) | ingests.c.sip.startswith(f"{name}.", autoescape=True)
    is_over = ingests.c.outcome.not_in(("held", "error", "cancelled")), ingests.c.result.is_not(None)
    query = select(ingests.c.started, ingests.c.ended, ingests.c.result)
    query = query.where(ingests.c.submitted_by == sender, is_named, *is_over).order_by(ingests.c.started.desc())
    rows = connection.execute(query.limit(_NAMESAKES))
    return [(row.started, row.ended, as_json.loads(row.result, IngestResult)) for row in rows]


def result_of(connection: Connection, ingest_id: str, known: ColumnElement[bool]) -> IngestResult | None:
    """As far as it has come. A deletion, and an earlier gumleaf, leave only the outcome."""
    row = connection.execute(select(ingests).where(ingests.c.ingest_id == ingest_id, known)).first()
    if row is None:
        return None
    if row.result:
        return as_json.loads(row.result, IngestResult)
    problems = [Problem(code, "", row.message) for code in row.codes.split()[:1]]
    said = {"outcome": row.outcome, "sip": row.sip, "external_id": row.external_id, "states": row.states.split()}
    return IngestResult(
        **said, ingest_id=ingest_id, problems=problems, actor=row.submitted_by, flow_run_id=row.flow_run_id or None
    )
