"""The descriptive fields of each asset's latest revision, and the periods that its dates mean."""

import difflib
import re
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from gumleaf.catalogue import statements, words
from gumleaf.catalogue.tables import assets, fields, periods
from gumleaf.model import dates, ids
from gumleaf.model.edits import Revision
from gumleaf.model.fields import DUBLIN_CORE, Fields, is_a_date

DATE = "date"
_MAX_KEY = 200
_OF_ITS_ASSET = fields.c.asset_id == assets.c.asset_id
# Other fields than dates are compared too, but only by values that are short enough to be one and have a year.
_MAY_BE_A_DATE = re.compile(r"(?=.{0,60}$).*\d\d")


def key_of(name: str) -> str:
    """How a query names a field: `Shelf mark`, `shelf-mark` and `shelf_mark` are one."""
    return "_".join(words.tokens(name))[:_MAX_KEY]


def keys_of(name: str) -> list[str]:
    """A refinement of `date`, such as `created`, is found under both."""
    return [key_of(name), DATE] if is_a_date(name) and key_of(name) != DATE else [key_of(name)]


def periods_of(asset_id: str, described: Fields) -> list[dict[str, Any]]:
    meant = {
        (key, period)
        for name, values in described.items()
        for value in values
        if is_a_date(name) or _MAY_BE_A_DATE.match(value)
        for period in dates.periods(value)
        for key in keys_of(name)
    }
    return [{"asset_id": asset_id, "key": key, "first_day": first, "last_day": last} for key, (first, last) in meant]


def replace(connection: Connection, asset_id: str, described: Fields) -> None:
    pairs = [(name, value) for name, values in described.items() for value in values]
    named = [{"position": at, "name": n, "key": key_of(n), "value": value} for at, (n, value) in enumerate(pairs)]
    statements.replace_rows(connection, asset_id, fields, named)
    statements.replace_rows(connection, asset_id, periods, periods_of(asset_id, described))


def of(connection: Connection, asset_id: str, *only: ColumnElement[bool]) -> Fields:
    found: Fields = {}
    query = (
        select(fields.c.name, fields.c.value).join(assets, _OF_ITS_ASSET).where(fields.c.asset_id == asset_id, *only)
    )
    for name, value in connection.execute(query.order_by(fields.c.position)):
        found.setdefault(name, []).append(value)
    return found


class Described(NamedTuple):
    external_id: str
    asset_id: str
    revision: Revision
    fields: Fields


def of_asset(connection: Connection, either_id: str, *only: ColumnElement[bool]) -> Described | None:
    """The fields with the revision that they are of. One query, so that no commit can come between the two."""
    columns = assets.c.external_id, assets.c.version, assets.c.revision, fields.c.name, fields.c.value
    query = select(*columns).outerjoin(fields, _OF_ITS_ASSET).order_by(fields.c.position)
    for asset_id in ids.candidates(either_id):
        if rows := connection.execute(query.where(assets.c.asset_id == asset_id, *only)).all():
            found: Fields = {}
            for row in rows:
                if row.name is not None:
                    found.setdefault(row.name, []).append(row.value)
            return Described(rows[0].external_id, asset_id, Revision(rows[0].version, rows[0].revision), found)
    return None


def is_known(connection: Connection, is_seen: ColumnElement[bool], key: str) -> bool:
    query = select(fields.c.key).join(assets, _OF_ITS_ASSET).where(fields.c.key == key, is_seen)
    return key in DUBLIN_CORE or connection.scalar(query.limit(1)) is not None


def most_like(connection: Connection, is_seen: ColumnElement[bool], key: str, others: tuple[str, ...]) -> str | None:
    known = {*others, *DUBLIN_CORE, *connection.scalars(select(fields.c.key).distinct())}
    alike = difflib.get_close_matches(key, known, n=len(known), cutoff=0.7)
    return next((one for one in alike if one in others or is_known(connection, is_seen, one)), None)
