"""What stands in for an asset's totals, fields and index rows while these would give something away.

An index row has the names of many files, and all text of a METS, which may describe a hidden file or give the reason
for a restriction. So such an asset gets a second set of rows without them. The policy says who is given which.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import lru_cache
from itertools import chain
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, case, delete, exists, func, or_, select, union, update

from gumleaf.base.clock import now
from gumleaf.base.spill import Spool
from gumleaf.catalogue import conditions, descriptions, index
from gumleaf.catalogue import fields as described
from gumleaf.catalogue.conditions import has_not_passed, is_not_over
from gumleaf.catalogue.paging import by_position
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.statements import ASSET
from gumleaf.catalogue.tables import IS_OF_A_PART, assets, commits, entries, fields, files, restrictions, withdrawn
from gumleaf.model import names
from gumleaf.model.actions import Action
from gumleaf.model.curation import BY_COMMAND
from gumleaf.model.known_names import KnownNames

_OF_FILES = ("path", "checksum", "format")
_HIDES_A_FILE = restrictions.c.hides & (restrictions.c.path != "")
_IS_STATED_BY_A_SIP = ~restrictions.c.key.startswith(BY_COMMAND)
_IS_CONCEALED = or_(conditions.file_is_hidden(files), conditions.file_is_withdrawn(files))


def column(scope: Scope, name: str) -> ColumnElement[Any]:
    """An asset's `title`, `files` or `bytes`, as this person is given it."""
    return case((_is_redacted(scope), assets.c[f"redacted_{name}"]), else_=assets.c[name])


def applies(connection: Connection, scope: Scope, asset_id: str) -> bool:
    query = select(assets.c.asset_id).where(assets.c.asset_id == asset_id, _is_redacted(scope))
    return connection.scalar(query) is not None


def _is_redacted(scope: Scope) -> ColumnElement[bool]:
    return and_(~scope.where(Action.SEE_HISTORY), has_not_passed(assets.c.redacted_until))


def is_a_seen_field(scope: Scope) -> ColumnElement[bool]:
    return or_(scope.where(Action.SEE_HISTORY), ~has_not_passed(fields.c.redacted_until))


@lru_cache(maxsize=256)
def is_a_searched_row(scope: Scope) -> ColumnElement[bool]:
    has_history, is_redacted = scope.where(Action.SEE_HISTORY), has_not_passed(entries.c.redacted_until)
    of_its_commit = commits.c.asset_id == entries.c.asset_id, commits.c.number == entries.c.number
    is_current = exists().where(*of_its_commit, commits.c.version == assets.c.version).correlate_except(commits)
    # The checksums of earlier versions stay in the index.
    is_ordinary = ~entries.c.is_stand_in, ~is_redacted, or_(entries.c.field != "checksum", is_current)
    for_others = or_(and_(*is_ordinary), and_(entries.c.is_stand_in, is_redacted))
    is_no_paperwork = or_(
        entries.c.field.not_in(("metadata", index.TEXT)) & ~IS_OF_A_PART, entries.c.is_content.is_(True)
    )
    for_others &= or_(scope.where(Action.SEE_PAPERWORK), is_no_paperwork)
    return or_(and_(has_history, ~entries.c.is_stand_in), and_(~has_history, for_others))


def refresh_all(connection: Connection) -> None:
    stating = select(restrictions.c.asset_id).where(or_(_HIDES_A_FILE, _IS_STATED_BY_A_SIP), is_not_over(restrictions))
    for asset_id in connection.scalars(union(stating, select(withdrawn.c.asset_id))).all():
        refresh(connection, asset_id)


def with_an_ended_restriction(connection: Connection) -> list[str]:
    """Those whose stand-ins may still lack a file that is no longer hidden, since another still is."""
    has_ended = restrictions.c.until.between(now().date() - timedelta(days=30), now().date() - timedelta(days=1))
    query = select(assets.c.asset_id).join(restrictions, restrictions.c.asset_id == assets.c.asset_id).distinct()
    return list(connection.scalars(query.where(_HIDES_A_FILE, has_ended, has_not_passed(assets.c.redacted_until))))


def refresh(connection: Connection, asset_id: str) -> None:
    """After each change to an asset's rows, restrictions or withdrawals."""
    asset = connection.execute(_NEEDS, {"asset": asset_id}).first()
    if asset is None:
        return
    files_until = date.max if asset.has_a_withdrawn_file else asset.hidden_until
    until = max(filter(None, (files_until, asset.stated_until)), default=None)
    if not (until or asset.redacted_until):
        return
    own = entries.c.asset_id == asset_id
    connection.execute(delete(entries).where(own, entries.c.is_stand_in))
    for table in (entries, fields):
        was_redacted = table.c.asset_id == asset_id, table.c.redacted_until.is_not(None)
        connection.execute(update(table).where(*was_redacted).values(redacted_until=None))
    values = _redact(connection, asset, until, files_until) if until else {"redacted_title": None}
    connection.execute(update(assets).where(assets.c.asset_id == asset_id).values(redacted_until=until, **values))


def _last_day_of(which: ColumnElement[bool]) -> ColumnElement[Any]:
    last = func.max(func.coalesce(restrictions.c.until, date.max), type_=restrictions.c.until.type)
    return (
        select(last).where(restrictions.c.asset_id == assets.c.asset_id, which, is_not_over(restrictions)).label(None)
    )


_NEEDS = select(
    *(assets.c[name] for name in ("asset_id", "number", "version", "title", "redacted_until")),
    exists().where(withdrawn.c.asset_id == assets.c.asset_id, withdrawn.c.sha256 != "").label("has_a_withdrawn_file"),
    _last_day_of(_HIDES_A_FILE).label("hidden_until"),
    _last_day_of(_IS_STATED_BY_A_SIP).label("stated_until"),
).where(assets.c.asset_id == ASSET)


def _redact(connection: Connection, asset: Any, until: date, files_until: date | None) -> dict[str, object]:
    """Returns the values for the asset's row."""
    own, all_fields = files.c.asset_id == asset.asset_id, described.of(connection, asset.asset_id)
    current = select(files.c.path, files.c.sha256).where(own, files.c.version == asset.version, conditions.IS_HOLDING)
    seen = current.where(~_IS_CONCEALED) if files_until else current

    def stand_in(day: date, replaced: ColumnElement[bool], rows: Iterable[tuple[str, Any]]) -> None:
        connection.execute(
            update(entries).where(entries.c.asset_id == asset.asset_id, replaced).values(redacted_until=day)
        )
        index.add_rows(connection, asset.asset_id, asset.number, rows, redacted_until=day, is_stand_in=True)

    naming, concealed = set[str](), Spool(concealed_paths(connection, asset.asset_id) if files_until else ())
    if files_until:
        values = {asset.title, *(value for some in all_fields.values() for value in some)}
        naming = names.naming_any(values, concealed)
        formats = connection.execute(seen.with_only_columns(files.c.puid, files.c.format, files.c.mime).distinct())
        rows = [("path", (row.path for row in by_position(connection, seen)))]
        rows += [("checksum", (row.sha256 for row in by_position(connection, seen)))]
        rows += [("format", (name for name in sorted({name for row in formats for name in row})))]
        stand_in(files_until, entries.c.field.in_(_OF_FILES), rows)
    left = {name: [value for value in some if value not in naming] for name, some in all_fields.items()}
    title = "" if asset.title in naming else asset.title
    if files_until and naming:
        named = fields.c.asset_id == asset.asset_id, fields.c.value.in_(naming)
        connection.execute(update(fields).where(*named).values(redacted_until=files_until))
        of_fields = or_(entries.c.field == "title", entries.c.field.startswith(index.DESCRIBED))
        stand_in(files_until, of_fields, [("title", left.get("title", [title])), *index.described(left)])
    of_files = descriptions.of_seen_files(connection, asset.asset_id, ~_IS_CONCEALED)
    said = Spool(descriptions.without_names(of_files, concealed))
    values_left = chain(*left.values(), chain.from_iterable(one.values for one in said))
    of_parts = index.described_parts(one.fields for one in said)
    stand_in(until, (entries.c.field == "metadata") | IS_OF_A_PART, chain([("metadata", values_left)], of_parts))
    number, total = connection.execute(seen.with_only_columns(func.count(), func.sum(files.c.size))).one()
    return {"redacted_title": title, "redacted_files": number, "redacted_bytes": int(total or 0)}


def fields_that_name_the_hidden(connection: Connection, asset_id: str, paths: Sequence[str] = ()) -> list[str]:
    """Among these files and folders, or else among all."""
    all_fields = described.of(connection, asset_id)
    named = hidden_among(connection, asset_id, paths) if paths else concealed_paths(connection, asset_id)
    if not (hidden := Spool(named)):
        return []
    of_files = descriptions.of_seen_files(connection, asset_id, ~conditions.file_is_hidden(files))
    known = KnownNames(hidden)
    return [
        f"{name} of {one.path}" if one.path else name
        for one in chain([descriptions.Described("", all_fields)], of_files)
        for name, values in one.fields.items()
        if any(map(known.are_in, values))
    ]


def hidden_among(connection: Connection, asset_id: str, paths: Sequence[str]) -> set[str]:
    of_files = select(files.c.path).where(files.c.asset_id == asset_id, conditions.file_is_hidden(files))
    return set(paths).intersection(connection.scalars(union(_hiding(asset_id), of_files)))


def concealed_paths(connection: Connection, asset_id: str) -> Iterator[str]:
    """Of files in any version, and of folders."""
    of_files = select(files.c.path).where(files.c.asset_id == asset_id, _IS_CONCEALED)
    yield from connection.scalars(union(_hiding(asset_id), of_files).order_by("path"))


def _hiding(asset_id: str) -> Select[Any]:
    """The paths of the restrictions that hide a file or a folder."""
    own = restrictions.c.asset_id == asset_id
    return select(restrictions.c.path).where(own, _HIDES_A_FILE, is_not_over(restrictions))
