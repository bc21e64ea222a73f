"""What checksum files in the inbox have said of stored packages. It is kept as events, of which the latest counts."""

import re
from collections.abc import Iterable
from typing import Literal

from sqlalchemy import Connection, select

from gumleaf.catalogue.tables import events
from gumleaf.model.results import IngestResult

Outcome = Literal["success", "fail", "superseded"]
TYPE = "fixity check"
_SUBJECT = re.compile(r"Version (\d+), revision \d+: a checksum file ")


def detail_of(package: IngestResult, finding: str) -> str:
    return f"Version {package.version}, revision {package.revision}: a checksum file {finding}"


def standing(connection: Connection, package: IngestResult) -> tuple[str, str]:
    """The latest outcome and its detail, or empty ones."""
    own = events.c.asset_id == package.asset_id, events.c.detail.startswith(detail_of(package, ""))
    query = select(events.c.outcome, events.c.detail).where(*own).order_by(events.c.at.desc(), events.c.id.desc())
    row = connection.execute(query.limit(1)).first()
    return (row.outcome, row.detail) if row else ("", "")


def disputed_versions(history: Iterable[tuple[str, str, str]]) -> list[int]:
    """From the type, outcome and detail of an asset's events, the oldest first."""
    found = ((_SUBJECT.match(detail), outcome) for type_, outcome, detail in history if type_ == TYPE)
    latest = {subject[0]: (int(subject[1]), outcome) for subject, outcome in found if subject}
    return sorted({version for version, outcome in latest.values() if outcome == "fail"})
