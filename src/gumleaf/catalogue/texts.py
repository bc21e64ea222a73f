"""The text of files, in the search index, and how much of it a search could not read."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from attrs import define, field
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    and_,
    case,
    delete,
    exists,
    literal,
    or_,
    select,
    true,
    union_all,
    update,
)

from gumleaf.base.spill import DiskDict, batched
from gumleaf.base.text import count
from gumleaf.catalogue import conditions, index, statements
from gumleaf.catalogue.conditions import IS_CURRENT
from gumleaf.catalogue.database import upsert
from gumleaf.catalogue.index import TEXT
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.statements import ASSET
from gumleaf.catalogue.tables import assets, entries, files, members, personal_data, read_texts
from gumleaf.model.actions import Action

_MAX_COUNTED = 100
"""Files for each cause, so that counting costs a search no more in a large archive than in a small one."""
_FILE, _ASSET = files.alias("its_file"), assets.alias("its_asset")
ITS_READING = and_(read_texts.c.asset_id == files.c.asset_id, read_texts.c.sha256 == files.c.sha256)
HAS_ENDED = read_texts.c.readers + read_texts.c.warning != ""
"""False of a reading that was interrupted, and of what 0.2.0 indexed."""
_WAS_READ = exists().where(ITS_READING, read_texts.c.is_whole)
# A preservation copy says what its original does.
IS_UNREAD = files.c.size > 0, files.c.derivation.is_(None), ~_WAS_READ.correlate_except(read_texts)
_HAS_UNREAD = exists().where(*IS_CURRENT, *IS_UNREAD).correlate(assets)
_NOTE_UNREAD = update(assets).where(assets.c.asset_id == ASSET).values(has_unread_text=_HAS_UNREAD)


@lru_cache(maxsize=256)
def paths_of_a_row(scope: Scope, all_versions: bool = False) -> Select[Any]:
    """Where the latest version, or any, has the file of a row of the index, if this person may search its text."""
    is_a_holding = (_FILE.c.version == _ASSET.c.version) & ~_FILE.c.is_by_product
    return (
        select(_FILE.c.path)
        .where(_ASSET.c.asset_id == entries.c.asset_id, _FILE.c.sha256 == entries.c.sha256)
        .where(_FILE.c.asset_id == _ASSET.c.asset_id, true() if all_versions else is_a_holding)
        .where(scope.where(Action.SEARCH_TEXT, _ASSET, _FILE))
        .correlate(entries)
    )


def note_on_what_is_unsearched(
    connection: Connection, scope: Scope, of_assets: Sequence[ColumnElement[bool]], *, all_versions: bool = False
) -> str:
    """It counts only files that this person may know of. Empty if there are none."""
    was_tried = exists().where(ITS_READING, HAS_ENDED).correlate_except(read_texts)
    has_members = exists().where(members.c.asset_id == files.c.asset_id, members.c.sha256 == files.c.sha256)
    has_members = has_members.correlate_except(members)
    why = case(
        (files.c.scan == "infected", "infected"),
        (was_tried.where(read_texts.c.warning != ""), "locked, damaged or past a limit"),
        (and_(was_tried, has_members), "with members that have no reader"),
        (was_tried, "with no reader, such as pictures"),
        else_="not yet examined",
    )
    unread = select(why.label("cause")).where(true() if all_versions else assets.c.has_unread_text, *IS_UNREAD)
    unread = unread.where(or_(scope.where(Action.SEARCH_TEXT), files.c.scan == "infected"))
    may_be_closed = or_(
        assets.c.asset_id.in_(conditions.WITH_A_RESTRICTION),
        assets.c.collection_id.in_(conditions.RESTRICTED_COLLECTIONS),
    )
    closed = select(literal("restricted").label("cause")).where(~scope.where(Action.SEE_HISTORY), may_be_closed)
    closed = closed.where(files.c.size > 0, files.c.scan != "infected", ~scope.where(Action.SEARCH_TEXT))
    current, known = assets.join(files, and_(*IS_CURRENT, conditions.IS_HOLDING)), scope.where(Action.FIND_FILE)
    parts = [unread.where(known), closed.where(known)]
    if all_versions:
        current = assets.join(files, files.c.asset_id == assets.c.asset_id)
        parts.append(select(literal("withdrawn").label("cause")).where(scope.where(Action.SEE_FILE), ~known))
        parts = [one.add_columns(files.c.asset_id, files.c.sha256).distinct() for one in parts]
    some = (one.select_from(current).where(*of_assets).limit(_MAX_COUNTED).subquery() for one in parts)
    causes = Counter[str](connection.scalars(union_all(*map(select, some))))
    closed_ones = causes["restricted"], causes["withdrawn"]
    is_more = _MAX_COUNTED in (*closed_ones, causes.total() - sum(closed_ones))
    said = "; ".join(f"{number:,} {cause}" for cause, number in sorted(causes.items()))
    return (
        said and f"The text of {'at least ' * is_more}{count(causes.total(), 'file')} was not searched in full: {said}."
    )


class Reading(NamedTuple):
    """How far an examination has come with a file's content."""

    is_whole: bool = False
    warning: str = ""
    readers: str = ""
    """Empty unless the same ones would get no further."""


@define(repr=False)
class Rows:
    """What waits to be written for one asset."""

    outdated: list[str] = field(factory=list)
    """Digests."""
    readings: dict[str, Reading] = field(factory=dict)
    entries: list[dict[str, Any]] = field(factory=list)
    members: list[dict[str, Any]] = field(factory=list)
    findings: list[dict[str, Any]] = field(factory=list)

    def __len__(self) -> int:
        return sum(map(len, (self.readings, self.entries, self.members, self.findings)))

    def write(self, connection: Connection, asset_id: str) -> None:
        remove(connection, asset_id, self.outdated)
        for table, rows in ((entries, self.entries), (members, self.members), (personal_data, self.findings)):
            statements.add_rows(connection, table, rows, 200)
        if readings := [{"asset_id": asset_id, "sha256": key} | one._asdict() for key, one in self.readings.items()]:
            upsert(connection, read_texts, *readings)


_READINGS = select(*(read_texts.c[name] for name in ("sha256", *Reading._fields))).where(read_texts.c.asset_id == ASSET)


def readings(connection: Connection, asset_id: str) -> DiskDict[Reading]:
    """By digest, for each file that may have rows."""
    return DiskDict((row[0], Reading(*row[1:])) for row in connection.execute(_READINGS, {"asset": asset_id}))


def rows_for(
    asset_id: str, sha256: str, text: str, member: int = 0, *, is_content: bool = True
) -> list[dict[str, Any]]:
    """Made before the catalogue is locked, since that takes seconds for a long text."""
    shared: dict[str, Any] = {
        "asset_id": asset_id,
        "number": 0,
        "field": TEXT,
        "sha256": sha256,
        "is_content": is_content,
    }
    shared["member"] = member or None
    if "\f" not in text:
        return [shared | row | {"page": None} for row in index.rows_for([text])]
    rows, page, before = [], 1, 0
    for start, piece in index.pieces(text):
        page, before = page + text.count("\f", before, start), start
        rows.append(shared | index.row_of([piece]) | {"page": page})
    return rows


def note_whether_all_is_read(connection: Connection, asset_id: str) -> None:
    """This spares each search a look at the files of the assets that have been read."""
    connection.execute(_NOTE_UNREAD, {"asset": asset_id})


def remove(connection: Connection, asset_id: str, digests: Iterable[str]) -> None:
    """With all else that was read in these files."""
    for batch in batched(digests, 5000):
        for table in (entries, read_texts, members, personal_data):
            connection.execute(delete(table).where(table.c.asset_id == asset_id, table.c.sha256.in_(batch)))
