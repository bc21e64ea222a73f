"""The text of files, in the search index, and how much of it a search could not read."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    and_,
    case,
    delete,
    exists,
    insert,
    literal,
    or_,
    select,
    union_all,
    update,
)

from gumleaf.base.spill import DiskDict, batched
from gumleaf.base.text import count
from gumleaf.catalogue import conditions, index
from gumleaf.catalogue.conditions import IS_CURRENT
from gumleaf.catalogue.database import upsert
from gumleaf.catalogue.index import TEXT
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.tables import assets, entries, examinations, files, read_texts
from gumleaf.model.actions import Action

_MAX_COUNTED = 100
"""Files for each cause, so that counting costs a search no more in a large archive than in a small one."""
_FILE, _ASSET = files.alias("its_file"), assets.alias("its_asset")
_WAS_READ = exists().where(read_texts.c.asset_id == files.c.asset_id, read_texts.c.sha256 == files.c.sha256)
# A preservation copy says what its original does.
_IS_UNREAD = files.c.size > 0, files.c.derivation.is_(None), ~_WAS_READ.correlate_except(read_texts)


@lru_cache(maxsize=256)
def paths_of_a_row(scope: Scope) -> Select[Any]:
    """Where the latest version has the file of a row of the index, if this person may search its text."""
    return (
        select(_FILE.c.path)
        .where(_ASSET.c.asset_id == entries.c.asset_id, _FILE.c.sha256 == entries.c.sha256)
        .where(_FILE.c.asset_id == _ASSET.c.asset_id, _FILE.c.version == _ASSET.c.version)
        .where(scope.where(Action.SEARCH_TEXT, _ASSET, _FILE))
        .correlate(entries)
    )


def note_on_what_is_unsearched(connection: Connection, scope: Scope, of_assets: Sequence[ColumnElement[bool]]) -> str:
    """It counts only files that this person may know of. Empty if there are none."""
    is_examined = exists().where(
        examinations.c.asset_id == assets.c.asset_id, examinations.c.version == assets.c.version
    )
    why = case((is_examined, "that cannot be read in full, such as pictures and zips"), else_="not yet examined")
    unread = select(why.label("cause")).where(assets.c.has_unread_text, *_IS_UNREAD)
    unread = unread.where(or_(scope.where(Action.SEARCH_TEXT), files.c.scan == "infected"))
    may_be_closed = or_(
        assets.c.asset_id.in_(conditions.WITH_A_RESTRICTION),
        assets.c.collection_id.in_(conditions.RESTRICTED_COLLECTIONS),
    )
    closed = select(literal("restricted").label("cause")).where(~scope.where(Action.SEE_HISTORY), may_be_closed)
    closed = closed.where(files.c.size > 0, files.c.scan != "infected", ~scope.where(Action.SEARCH_TEXT))
    current, known = assets.join(files, and_(*IS_CURRENT)), (*of_assets, scope.where(Action.FIND_FILE))
    some = (one.select_from(current).where(*known).limit(_MAX_COUNTED).subquery() for one in (unread, closed))
    causes = Counter[str](connection.scalars(union_all(*map(select, some))))
    is_more = _MAX_COUNTED in (causes["restricted"], causes.total() - causes["restricted"])
    said = "; ".join(f"{number:,} {cause}" for cause, number in sorted(causes.items()))
    return said and f"The text of {'at least ' * is_more}{count(causes.total(), 'file')} was not searched: {said}."


def indexed(connection: Connection, asset_id: str) -> DiskDict[None]:
    query = select(entries.c.sha256).where(entries.c.asset_id == asset_id, entries.c.field == TEXT).distinct()
    return DiskDict((digest, None) for digest in connection.scalars(query))


def rows_for(asset_id: str, sha256: str, text: str, *, is_content: bool = True) -> list[dict[str, Any]]:
    """Made before the catalogue is locked, since that takes seconds for a long text."""
    shared = {"asset_id": asset_id, "number": 0, "field": TEXT, "sha256": sha256, "is_content": is_content}
    if "\f" not in text:
        return [shared | row | {"page": None} for row in index.rows_for([text])]
    rows, page, before = [], 1, 0
    for start, piece in index.pieces(text):
        page, before = page + text.count("\f", before, start), start
        rows.append(shared | index.row_of([piece]) | {"page": page})
    return rows


def add(connection: Connection, rows: list[dict[str, Any]]) -> None:
    for batch in batched(rows, 200):
        connection.execute(insert(entries), batch)


def note_read(connection: Connection, asset_id: str, digests: Iterable[str]) -> None:
    for batch in batched(digests, 2000):
        upsert(connection, read_texts, *({"asset_id": asset_id, "sha256": digest} for digest in batch))


def note_whether_all_is_read(connection: Connection, asset_id: str) -> None:
    """This spares each search a look at the files of the assets that have been read."""
    has_unread = exists().where(*IS_CURRENT, *_IS_UNREAD).correlate(assets)
    connection.execute(update(assets).where(assets.c.asset_id == asset_id).values(has_unread_text=has_unread))


def remove(connection: Connection, asset_id: str, digests: Iterable[str]) -> None:
    for batch in batched(digests, 5000):
        for table in (entries, read_texts):
            connection.execute(delete(table).where(table.c.asset_id == asset_id, table.c.sha256.in_(batch)))
