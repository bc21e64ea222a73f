"""What the log knows of commits. After a disaster, it may be the only witness of one that no location has."""

import re
from collections.abc import Iterator
from datetime import datetime

from attrs import frozen
from sqlalchemy import Connection, exists, func, select

from gumleaf.catalogue import deletions, holdings
from gumleaf.catalogue.tables import commits, log
from gumleaf.model.log import INGEST

_IS_BEYOND = log.c.is_of_a_commit & ~exists().where(commits.c.asset_id == log.c.asset_id, commits.c.at >= log.c.at)


@frozen
class Reach:
    """How far the log takes an asset beyond the catalogue."""

    version: int
    revision: int
    commits: int
    at: datetime


def beyond_the_catalogue(connection: Connection) -> Iterator[tuple[str, datetime]]:
    """Each asset's id with its latest logged commit, if that is later than all that are catalogued, and not deleted."""
    query = select(log.c.asset_id, func.max(log.c.external_id), func.max(log.c.at)).where(_IS_BEYOND)
    for asset_id, external_id, at in connection.execute(query.group_by(log.c.asset_id)).all():
        approved = (one for one, _ in deletions.approved(connection, asset_id))
        if not any(one.is_of_the_whole and one.until >= at for one in approved):
            yield external_id, at


def reach(connection: Connection, asset_id: str) -> Reach | None:
    """An ingest's entry names its version and revision. Any other commit is the next revision."""
    query = select(log.c.type, log.c.detail, log.c.at).where(log.c.asset_id == asset_id, _IS_BEYOND).order_by(log.c.at)
    (version, revision), entries = holdings.latest_place(connection, asset_id), connection.execute(query).all()
    for entry in entries:
        named = entry.type == INGEST and re.match(r"Version (\d+), revision (\d+)", entry.detail)
        version, revision = (int(named[1]), int(named[2])) if named else (version, revision + 1)
    return Reach(version, revision, len(entries), entries[-1].at) if entries else None
