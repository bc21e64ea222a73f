"""Records the collection and the restrictions of each asset. Retrievals obey storage, of which this is a copy."""

from collections.abc import Iterator
from datetime import date, datetime

import attrs
from attrs import frozen
from sqlalchemy import ColumnElement, Connection, delete, func, insert, or_, select, update

from gumleaf.base.clock import now
from gumleaf.base.spill import Spool, batched
from gumleaf.catalogue.database import Catalogue, in_pages
from gumleaf.catalogue.tables import assets, commits, restrictions
from gumleaf.model import ids
from gumleaf.model.curation import Curation, Restriction
from gumleaf.model.results import LongTable, Table, Value

_MAX_HELD = 10_000
_PAGE = 1000
_COLUMNS = [restrictions.c[name] for name in attrs.fields_dict(Restriction)]


@frozen
class ShownRestriction(Value):
    reason: str
    since: date | None
    until: date | None
    path: str
    """Of the one file that it is about. Empty for the whole."""
    set_on: str
    """The id of the asset, or of a collection above it."""
    by: str
    at: datetime | None


def record(connection: Connection, asset_id: str, record_sha256: str, curation: Curation) -> None:
    """`record_sha256` names the commit that it is of."""
    parent = curation.collection
    values = {"collection": parent, "collection_id": parent and ids.asset_id(parent), "curation_of": record_sha256}
    own = assets.c.asset_id == asset_id
    connection.execute(update(assets).where(own).values(is_collection=curation.is_collection, **values))
    connection.execute(delete(restrictions).where(restrictions.c.asset_id == asset_id))
    rows = (
        {"asset_id": asset_id, "position": position, **attrs.asdict(one)}
        for position, one in enumerate(curation.restrictions)
    )
    for batch in batched(rows, _PAGE):
        connection.execute(insert(restrictions), batch)


def latest_record(connection: Connection, asset_id: str) -> str | None:
    latest = select(commits.c.record_sha256).where(commits.c.asset_id == asset_id).order_by(commits.c.number.desc())
    found: str | None = connection.scalar(latest.limit(1))
    return found


def of_commit(connection: Connection, asset_id: str, record_sha256: str | None) -> Curation | None:
    """None unless it is this very commit's that was recorded."""
    query = select(assets.c.is_collection, assets.c.collection, assets.c.curation_of)
    row = connection.execute(query.where(assets.c.asset_id == asset_id)).first()
    if row is None or record_sha256 is None or row.curation_of != record_sha256:
        return None
    own = select(*_COLUMNS).where(restrictions.c.asset_id == asset_id).order_by(restrictions.c.position).limit(_PAGE)
    found: Spool[Restriction] = Spool()
    while page := connection.execute(own.where(restrictions.c.position >= len(found))).all():
        found.extend(Restriction(**one._mapping) for one in page)
    return Curation(is_collection=row.is_collection, collection=row.collection, restrictions=found)


def unread(connection: Connection, either_id: str) -> str | None:
    """The asset's id, if it was catalogued before restrictions were."""
    query = select(assets.c.asset_id).where(assets.c.asset_id.in_(ids.candidates(either_id)))
    found: str | None = connection.scalar(query.where(assets.c.curation_of.is_(None)).limit(1))
    return found


def is_not_over() -> ColumnElement[bool]:
    return ~restrictions.c.is_lifted & or_(restrictions.c.until.is_(None), restrictions.c.until >= now().date())


def shown(catalogue: Catalogue, asset_id: str) -> Table[ShownRestriction] | LongTable[ShownRestriction]:
    """Those that are in force or still to come: its own, and those on the whole of each collection above it."""
    names: dict[str, str] = {}
    with catalogue.reading() as connection:
        query, at = select(assets.c.external_id, assets.c.collection_id), asset_id
        while at not in names and (row := connection.execute(query.where(assets.c.asset_id == at)).first()):
            names[at], at = row.external_id, row.collection_id or at
        applies = or_(restrictions.c.asset_id == asset_id, restrictions.c.path == "")
        wanted = restrictions.c.asset_id.in_(list(names)), applies, is_not_over()
        total = connection.scalar(select(func.count()).where(*wanted)) or 0

    def read() -> Iterator[ShownRestriction]:
        rows = in_pages(catalogue, select(*_COLUMNS).where(*wanted), restrictions.c.asset_id, restrictions.c.position)
        for one in rows if total else ():
            yield ShownRestriction(one.reason, one.since, one.until, one.path, names[one.asset_id], one.by, one.at)

    return LongTable(read, total) if total > _MAX_HELD else Table(read())
