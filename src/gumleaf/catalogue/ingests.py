"""The log of ingests, whatever became of them."""

from datetime import datetime

from attrs import frozen
from sqlalchemy import Connection, select, update

from gumleaf.base.clock import now
from gumleaf.base.problems import Code
from gumleaf.catalogue.database import upsert
from gumleaf.catalogue.tables import assets, commits, ingests
from gumleaf.model.results import IngestResult, Value


@frozen
class Ingest(Value):
    sip: str
    outcome: str
    external_id: str | None
    started: datetime
    message: str
    ingest_id: str
    flow_run_id: str


def begin(connection: Connection, ingest_id: str, sip: str, flow_run_id: str) -> None:
    row = {"ingest_id": ingest_id, "sip": sip, "outcome": "running", "flow_run_id": flow_run_id, "started": now()}
    upsert(connection, ingests, row | {"codes": "", "message": "", "ended": None})


def end(connection: Connection, result: IngestResult) -> None:
    values = {
        "outcome": result.outcome,
        "external_id": result.external_id,
        "codes": " ".join(sorted({problem.code for problem in result.problems})),
        "message": str(result.problems[0])[:1000] if result.problems else "",
        "ended": now(),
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


def listed(connection: Connection, outcome: str | None = None, limit: int | None = None) -> list[Ingest]:
    query = (
        select(*(ingests.c[name] for name in Ingest.__annotations__)).order_by(ingests.c.started.desc()).limit(limit)
    )
    return [Ingest(*row) for row in connection.execute(query.where(ingests.c.outcome == outcome) if outcome else query)]
