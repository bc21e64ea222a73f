"""Records the collection, audience and restrictions of each asset. Retrievals obey storage, of which this is a copy."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import Any

import attrs
from attrs import frozen
from sqlalchemy import ColumnElement, Connection, exists, func, or_, select, update

from gumleaf.base.clock import now
from gumleaf.base.spill import Spool, batched
from gumleaf.catalogue import conditions, keeping, reach, statements
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.statements import ASSET
from gumleaf.catalogue.tables import assets, commits, files, restrictions
from gumleaf.model import ids
from gumleaf.model.actions import Action
from gumleaf.model.curation import OUT_OF_REACH, Curation, Restriction, id_of
from gumleaf.model.files import NO_BYTES
from gumleaf.model.results import LongTable, Table, Value

_MAX_HELD = 10_000
_PAGE = 1000
_COLUMNS = [restrictions.c[name] for name in attrs.fields_dict(Restriction)]
_UNREAD = select(assets.c.asset_id).where(assets.c.asset_id == ASSET, conditions.is_unread(assets))


@frozen
class ShownRestriction(Value):
    id: str
    """To lift it by."""
    reason: str
    since: date | None
    until: date | None
    path: str
    """Of the file that it is about, or with a slash at its end of the folder. Empty for the whole."""
    hides: bool
    set_on: str
    """The id of the asset, or of a collection above it."""
    by: str
    at: datetime | None


def record(connection: Connection, asset_id: str, record_sha256: str, curation: Curation) -> None:
    """`record_sha256` names the commit that it is of."""
    parent = curation.collection
    values = {"collection": parent, "collection_id": parent and ids.asset_id(parent), "curation_of": record_sha256}
    values |= {"audience": curation.audience}
    flags = {"is_collection": curation.is_collection, "masters": curation.offers_masters}
    statements.change_row(connection, asset_id, **flags, **values)
    reach.record(connection, asset_id, curation.reach)
    keeping.record(connection, asset_id, curation)
    rows = ({"position": position, **attrs.asdict(one)} for position, one in enumerate(curation.restrictions))
    statements.replace_rows(connection, asset_id, restrictions, rows)


def record_as_unknown(connection: Connection, asset_id: str) -> None:
    """After the loss of a commit that the catalogue has never seen, and that may have closed the asset."""
    connection.execute(update(assets).where(assets.c.asset_id == asset_id).values(curation_of=None))
    reach.record(connection, asset_id, OUT_OF_REACH)


def latest_record(connection: Connection, asset_id: str) -> str | None:
    latest = select(commits.c.record_sha256).where(commits.c.asset_id == asset_id).order_by(commits.c.number.desc())
    found: str | None = connection.scalar(latest.limit(1))
    return found


def of_commit(connection: Connection, asset_id: str, record_sha256: str | None) -> Curation | None:
    """None unless it is this very commit's that was recorded."""
    query = select(
        assets.c.is_collection, assets.c.collection, assets.c.audience, assets.c.masters, assets.c.curation_of
    )
    row = connection.execute(query.where(assets.c.asset_id == asset_id)).first()
    if row is None or record_sha256 is None or row.curation_of != record_sha256:
        return None
    own = select(*_COLUMNS).where(restrictions.c.asset_id == asset_id).order_by(restrictions.c.position).limit(_PAGE)
    found: Spool[Restriction] = Spool()
    while page := connection.execute(own.where(restrictions.c.position >= len(found))).all():
        found.extend(Restriction(**one._mapping) for one in page)
    place = {"is_collection": row.is_collection, "collection": row.collection, "audience": row.audience}
    return attrs.evolve(keeping.of(connection, asset_id), **place, masters=row.masters, restrictions=found)


def unread(connection: Connection, either_id: str) -> str | None:
    """The asset's id, if the catalogue may lack some of its restrictions or of the links of its copies."""
    unread = (connection.scalar(_UNREAD, {"asset": one}) for one in ids.candidates(either_id))
    return next(filter(None, unread), None)


def note_read_again(connection: Connection, asset_id: str) -> None:
    connection.execute(update(assets).where(assets.c.asset_id == asset_id).values(is_outdated=False))


def shown(catalogue: Catalogue, scope: Scope, asset_id: str) -> Table[ShownRestriction] | LongTable[ShownRestriction]:
    """Those that are in force or still to come: its own, and those on the whole of each collection above it.

    What decides comes first: those in force before those to come, the whole before a file, and the latest end first.
    """
    line: dict[str, Any] = {}
    row_of = restrictions.c
    with catalogue.reading() as connection:
        seen = scope.where(Action.SEE).label("is_seen"), scope.where(Action.SEE_HISTORY).label("has_history")
        query, at = select(assets.c.external_id, assets.c.collection_id, *seen), asset_id
        while at not in line and (row := connection.execute(query.where(assets.c.asset_id == at)).first()):
            line[at], at = row, row.collection_id or at
        wanted = [row_of.asset_id.in_(list(line)), or_(row_of.asset_id == asset_id, row_of.path == "")]
        if not (has_history := line[asset_id].has_history):
            wanted.append(~row_of.hides & or_(row_of.path == "", _names_a_seen_file(scope)))
        # A restriction of a file or a folder has a row for all bytes that have lain there.
        alike = row_of.asset_id, row_of.key, row_of.path, row_of.reason, row_of.since, row_of.until, row_of.hides
        each = select(*alike, func.min(row_of.by).label("by"), func.min(row_of.at).label("at"))
        each = each.where(*wanted, conditions.is_not_over(restrictions)).group_by(*alike)
        total = connection.scalar(select(func.count()).select_from(each.subquery())) or 0
    is_to_come = row_of.since.is_not(None) & (row_of.since > now().date())
    in_order = each.order_by(is_to_come, row_of.path != "", row_of.until.desc().nulls_first(), row_of.path, *alike[:2])

    def read() -> Iterator[ShownRestriction]:
        for start in range(0, total, _MAX_HELD):
            with catalogue.reading() as connection:
                rows = connection.execute(in_order.offset(start).limit(_MAX_HELD)).all()
            for one in rows:
                set_on = line[one.asset_id].external_id if line[one.asset_id].is_seen else ""
                reason, by, at = (one.reason, one.by, one.at) if has_history else ("", "", None)
                term = one.since, one.until
                yield ShownRestriction(id_of(one.key, one.path), reason, *term, one.path, one.hides, set_on, by, at)

    return LongTable(read, total) if total > _MAX_HELD else Table(read())


def restricted_within(connection: Connection, asset_id: str, limit: int) -> list[str]:
    """The asset ids of those that have a restriction of their own, among this one and all below it."""
    has_one = exists().where(restrictions.c.asset_id == assets.c.asset_id, conditions.is_not_over(restrictions))
    is_within = (assets.c.asset_id == asset_id) | conditions.lies_in(assets, (asset_id,))
    return list(connection.scalars(select(assets.c.asset_id).where(is_within, has_one).limit(limit)))


def ids_of_those_on(connection: Connection, asset_id: str, digests: Iterable[str]) -> set[str]:
    """The restrictions that cover any of these bytes, under whatever name."""
    query = select(restrictions.c.key, restrictions.c.path).where(restrictions.c.asset_id == asset_id).distinct()
    found = (connection.execute(query.where(restrictions.c.sha256.in_(some))) for some in batched(digests, _PAGE))
    return {id_of(*row) for rows in found for row in rows}


def _names_a_seen_file(scope: Scope) -> ColumnElement[bool]:
    """Otherwise its path would give away the name of one that is hidden or has been removed."""
    own = files.c.asset_id == restrictions.c.asset_id, assets.c.asset_id == files.c.asset_id
    named = files.c.sha256 == restrictions.c.sha256, conditions.is_at_its_path(files, restrictions)
    is_empty = restrictions.c.sha256 == "", files.c.sha256 == NO_BYTES, named[1]
    return or_(*(exists().where(*own, *one, scope.where(Action.SEE_FILE)) for one in (named, is_empty)))
