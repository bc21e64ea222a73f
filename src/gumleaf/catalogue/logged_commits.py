"""What the log knows of commits. After a disaster, it may be the only witness of one that no location has."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection, exists, func, select

from gumleaf.catalogue import deletions
from gumleaf.catalogue.tables import commits, log


def beyond_the_catalogue(connection: Connection) -> Iterator[tuple[str, datetime]]:
    """Each asset's id with its latest logged commit, if that is later than all that are catalogued, and not deleted."""
    is_reached = exists().where(commits.c.asset_id == log.c.asset_id, commits.c.at >= log.c.at)
    query = select(log.c.asset_id, func.max(log.c.external_id), func.max(log.c.at))
    query = query.where(log.c.is_of_a_commit, ~is_reached).group_by(log.c.asset_id)
    for asset_id, external_id, at in connection.execute(query).all():
        approved = (one for one, _ in deletions.approved(connection, asset_id))
        if not any(one.is_of_the_whole and one.until >= at for one in approved):
            yield external_id, at
