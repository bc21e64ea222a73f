"""Takes all that the catalogue knows of deleted content out of it, and out of the free pages of its file."""

from collections.abc import Iterable

from sqlalchemy import Connection, delete, select, update

from gumleaf.base.problems import Code, fault
from gumleaf.catalogue import deletions, holdings, tables, texts
from gumleaf.catalogue.database import Catalogue, upsert
from gumleaf.catalogue.tables import callbacks, commits, events, facts, ingests
from gumleaf.model.deletions import Deletion, without_names

_HAS_REMAINS = "has deleted rows"
_KEPT = ("deletions", "withdrawn", "log")


def forget(connection: Connection, deletion: Deletion, digests: Iterable[str]) -> None:
    """What is left of the asset must then be read from storage again."""
    asset_id = deletion.asset_id
    known = connection.execute(select(commits.c.version, commits.c.at).where(commits.c.asset_id == asset_id)).all()
    has_only_later_ones = bool(known) and not any(deletion.has_seen(*commit) for commit in known)
    if has_only_later_ones or not holdings.external_id(connection, asset_id):
        return
    if deletion.is_of_the_whole:
        for table in (one for one in tables.metadata.sorted_tables if "asset_id" in one.c and one.name not in _KEPT):
            connection.execute(delete(table).where(table.c.asset_id == asset_id))
    else:
        paths = deletions.paths_of(connection, deletion)
        for id, detail in connection.execute(
            select(events.c.id, events.c.detail).where(events.c.asset_id == asset_id)
        ).all():
            if (left := without_names(detail, paths)) != detail:
                connection.execute(update(events).where(events.c.id == id).values(detail=left))
        texts.remove(connection, asset_id, digests)
        holdings.forget_commits(connection, asset_id)
    connection.execute(
        update(ingests).where(ingests.c.external_id == deletion.external_id).values(sip="", message="", result=None)
    )
    connection.execute(delete(callbacks).where(callbacks.c.body.contains(asset_id)))
    upsert(connection, facts, {"key": _HAS_REMAINS, "value": "true"})


def runs_of(connection: Connection, external_id: str) -> list[str]:
    return list(connection.scalars(select(ingests.c.flow_run_id).where(ingests.c.external_id == external_id)))


def runs_of_requests(connection: Connection, asset_id: str) -> list[str]:
    """Of those that have ended. One that was cancelled may have named the same file."""
    ended = (one for one, _ in deletions.listed(connection, asset_id) if one.state != "requested")
    return [one.flow_run_id for one in ended if one.flow_run_id]


def erase_free_space(catalogue: Catalogue) -> None:
    """SQLite keeps deleted rows in free pages, in its full-text index and in its write-ahead log."""
    if not catalogue.fact(_HAS_REMAINS):
        return
    with catalogue.outside_a_transaction() as connection:
        if catalogue.is_postgres:
            connection.exec_driver_sql("VACUUM")
        else:
            connection.exec_driver_sql("INSERT INTO entries_words (entries_words) VALUES ('optimize')")
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                raise fault(Code.BUSY, "A reader keeps the catalogue's old pages in use.", catalogue.name)
    with catalogue.writing() as connection:
        connection.execute(delete(facts).where(facts.c.key == _HAS_REMAINS))
