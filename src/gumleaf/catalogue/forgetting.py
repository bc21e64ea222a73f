"""Takes all that the catalogue knows of deleted content out of it, and out of the free pages of its file."""

import uuid
from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection, Text, delete, exists, select, update

from gumleaf.base.problems import Code, fault
from gumleaf.catalogue import deletions, forgetting_jobs, holdings, tables, texts
from gumleaf.catalogue.database import Catalogue, upsert
from gumleaf.catalogue.tables import callbacks, commits, events, facts, ingests, log
from gumleaf.model.deletions import Deletion, without_names
from gumleaf.model.log import INGEST

_HAS_REMAINS = "has deleted rows"
_KEPT = ("deletions", "withdrawn", "log", "harvested")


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
    forgetting_jobs.forget(connection, asset_id, deletion.external_id)
    upsert(connection, facts, {"key": _HAS_REMAINS, "value": uuid.uuid4().hex})


def runs_of(connection: Connection, external_id: str) -> list[str]:
    return list(connection.scalars(select(ingests.c.flow_run_id).where(ingests.c.external_id == external_id)))


def spoken_of_in_prefect(connection: Connection, asset_id: str | None, since: datetime) -> dict[str, datetime]:
    """The ids by which Prefect knows assets with a deletion, and their ingests, each with the time of the latest."""
    found: dict[str, datetime] = {}
    for deletion, _ in deletions.listed(connection, asset_id):
        if deletion.state == "approved" and deletion.decided_at and deletion.decided_at >= since:
            logged = select(log.c.detail).where(log.c.asset_id == deletion.asset_id, log.c.type == INGEST)
            ingest_ids = [detail.rpartition(" ")[2] for detail in connection.scalars(logged)]
            for id in (
                deletion.asset_id,
                deletion.external_id,
                *ingest_ids,
                *runs_of(connection, deletion.external_id),
            ):
                found[id] = max(deletion.decided_at, found.get(id, since))
    return found


def _clear_statistics_of_empty_tables(connection: Connection) -> None:
    """PostgreSQL's statistics hold sample values. ANALYZE keeps them where it finds no row. Retyping drops them."""
    for table in tables.metadata.sorted_tables:
        texts = [f'ALTER COLUMN "{column.name}" TYPE text' for column in table.c if isinstance(column.type, Text)]
        if texts and not connection.scalar(select(exists().select_from(table))):
            connection.exec_driver_sql(f'ALTER TABLE "{table.name}" {", ".join(texts)}')


def erase_free_space(catalogue: Catalogue) -> None:
    """Of all that was forgotten before this call. What another process forgets meanwhile stays noted, for its call."""
    if not catalogue.fact(_HAS_REMAINS):
        return
    with catalogue.lock("free space"):
        if latest := catalogue.fact(_HAS_REMAINS):
            _rewrite(catalogue)
            with catalogue.writing() as connection:
                connection.execute(delete(facts).where(facts.c.key == _HAS_REMAINS, facts.c.value == latest))


def _rewrite(catalogue: Catalogue) -> None:
    """SQLite keeps deleted rows in free pages, in its full-text index and in its write-ahead log."""
    with catalogue.outside_a_transaction() as connection:
        if catalogue.is_postgres:
            connection.exec_driver_sql("VACUUM ANALYZE")
            _clear_statistics_of_empty_tables(connection)
        else:
            connection.exec_driver_sql("INSERT INTO entries_words (entries_words) VALUES ('optimize')")
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                raise fault(Code.BUSY, "A reader keeps the catalogue's old pages in use.", catalogue.name)
