"""How the hits of a search divide by collection, creator, subject, date and kind of file."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, func, select

from gumleaf.catalogue import redaction
from gumleaf.catalogue.collections import Collection
from gumleaf.catalogue.conditions import IS_CURRENT, IS_HOLDING
from gumleaf.catalogue.fields import DATE
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.search import is_among
from gumleaf.catalogue.tables import assets, fields, files, periods
from gumleaf.model.actions import Action
from gumleaf.model.dates import ALWAYS
from gumleaf.pronom import registry

MAX_COUNTED = 1000
KINDS = {"image/*": "Pictures", "application/pdf": "PDF", "text/*": "Text", "audio/*": "Sound", "video/*": "Film"}
_MAX_CHOICES = 12
_MAX_VALUE = 300


class Choice(NamedTuple):
    value: str
    label: str
    assets: int


def of(
    connection: Connection, scope: Scope, asset_ids: Sequence[str], known: Sequence[Collection], within: str | None
) -> dict[str, list[Choice]]:
    """By the name of the filter. Of the `known` collections, it offers the level below the one that was chosen."""
    among = is_among(asset_ids)
    found = {
        "collection": _collections(connection, among, known, within),
        "creator": _values(connection, scope, among, "creator"),
        "subject": _values(connection, scope, among, "subject"),
        "years": _years(connection, scope, among),
        "format": _kinds(connection, scope, among),
    }
    return {name: choices for name, choices in found.items() if choices}


def _most(choices: Iterable[Choice]) -> list[Choice]:
    return sorted(choices, key=lambda one: (-one.assets, one.label))[:_MAX_CHOICES]


def _collections(
    connection: Connection, among: ColumnElement[bool], known: Sequence[Collection], within: str | None
) -> list[Choice]:
    above = dict(
        connection.execute(select(assets.c.asset_id, assets.c.collection_id).where(assets.c.is_collection)).all()
    )
    counts = Counter[str]()
    holders = select(assets.c.collection_id, func.count()).where(among).group_by(assets.c.collection_id)
    for holder, number in connection.execute(holders):
        line = list[str]()
        while holder and holder not in line:
            line.append(holder)
            holder = above.get(holder)
        counts.update(dict.fromkeys(line, number))
    chosen = next((one.external_id for one in known if within in (one.external_id, one.asset_id)), None)
    level = (one for one in known if one.parent == chosen and counts[one.asset_id])
    return _most(Choice(one.external_id, one.title or one.external_id, counts[one.asset_id]) for one in level)


def _values(connection: Connection, scope: Scope, among: ColumnElement[bool], key: str) -> list[Choice]:
    # Joined to nothing, the key keeps SQLite from going through that index, which has every asset.
    wanted = among, fields.c.key.concat("") == key, func.length(fields.c.value) <= _MAX_VALUE
    query = select(fields.c.value, func.count(fields.c.asset_id.distinct())).group_by(fields.c.value)
    query = query.join(assets, assets.c.asset_id == fields.c.asset_id).where(*wanted, redaction.is_a_seen_field(scope))
    return _most(Choice(value, value, number) for value, number in connection.execute(query))


def _years(connection: Connection, scope: Scope, among: ColumnElement[bool]) -> list[Choice]:
    """The finest of years, decades and longer of which a few span all. A period counts in each that it meets."""
    is_withheld = exists().where(fields.c.asset_id == assets.c.asset_id, ~redaction.is_a_seen_field(scope))
    query = select(periods.c.asset_id, periods.c.first_day, periods.c.last_day)
    query = query.join(assets, assets.c.asset_id == periods.c.asset_id).where(among, periods.c.key.concat("") == DATE)
    rows = connection.execute(query.where(~is_withheld.correlate(assets))).all()
    if not (named := {day // 10_000 for _, *days in rows for day in days if day not in ALWAYS}):
        return []
    step = next(step for step in (1, 10, 100, 1000, 10**5) if max(named) // step - min(named) // step < _MAX_CHOICES)
    choices = []
    for first in range(min(named) // step * step, max(named) + 1, step):
        last = first + step - 1
        if meeting := {id for id, start, end in rows if start // 10_000 <= last and end // 10_000 >= first}:
            label = " to ".join(str(year) if year > 0 else f"{1 - year} BC" for year in dict.fromkeys((first, last)))
            choices.append(Choice(f"{first}..{last}", label, len(meeting)))
    return choices


@cache
def _formats_of(pattern: str) -> frozenset[str]:
    return frozenset(registry.ids_asked_for(pattern))


def _kinds(connection: Connection, scope: Scope, among: ColumnElement[bool]) -> list[Choice]:
    query = (
        select(files.c.puid, assets.c.asset_id)
        .where(among, *IS_CURRENT, IS_HOLDING, scope.where(Action.FIND_FILE))
        .distinct()
    )
    having = defaultdict[str, set[str]](set)
    for puid, asset_id in connection.execute(query):
        having[puid].add(asset_id)
    counts = {kind: set().union(*(having[one] for one in having.keys() & _formats_of(kind))) for kind in KINDS}
    return _most(Choice(kind, KINDS[kind], len(some)) for kind, some in counts.items() if some)
