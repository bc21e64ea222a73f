"""An asset's files as a tree, for appraisal. It is read a level at a time, and each row sums up all below it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any, Literal, get_args

from attrs import field, frozen
from sqlalchemy import ColumnElement, Connection, Select, and_, case, exists, func, select

from gumleaf.base.clock import from_ns
from gumleaf.base.problems import UsageError, unknown
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.catalogue import conditions, containing, descriptions, links, lookup, special_files, texts
from gumleaf.catalogue.conditions import place_of
from gumleaf.catalogue.paging import by_position
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.tables import assets, files, personal_data, restrictions, withdrawn
from gumleaf.model import names
from gumleaf.model.actions import Action
from gumleaf.model.choices import require_one_of
from gumleaf.model.edits import Revision
from gumleaf.model.files import FileRecord
from gumleaf.model.moves import places_among
from gumleaf.model.names import with_folders
from gumleaf.model.results import Table, Value

Order = Literal["name", "size", "files", "date"]
Only = Literal["duplicates", "personal_data", "unread", "restricted"]
MAX_ROWS, _MAX_NAMED = 1000, 20
_TWIN = files.alias("twin")
_ITS_FINDINGS = personal_data.c.asset_id == files.c.asset_id, personal_data.c.sha256 == files.c.sha256


@frozen(kw_only=True)
class Branch(Value):
    """A file, or a folder with all below it. The numbers count files."""

    path: str
    """That of a folder ends in a slash."""
    title: str
    is_described: bool
    files: int
    bytes: int
    earliest: datetime
    latest: datetime
    formats: dict[str, int]
    """The most frequent first."""
    duplicates: int
    """Those whose bytes this version also has under another name."""
    personal_data: dict[str, int]
    """For each kind, those in which an examination has found it, in a member too."""
    unread: int
    """Those whose text has not been read in full, so that they may have more."""
    restricted: int
    hidden: int
    withdrawn: int


@frozen(kw_only=True)
class Level(Value):
    path: str
    of: str
    """The revision that it shows, such as v2r3."""
    files: int
    bytes: int
    branches: Table[Branch]
    """Folders first, if they are in the order of their names. Those without any file come last."""


@frozen(kw_only=True)
class Selection(Value):
    paths: list[str]
    of: str
    files: int
    bytes: int
    others: int
    """How many files elsewhere have the same bytes, or were made from these. Restricting or deleting covers them."""
    first_others: list[str] = field(factory=list)
    containers: list[str] = field(factory=list)
    """The zips and the like in which an examination has found a copy of one of them. Neither covers these."""


def level(
    connection: Connection,
    scope: Scope,
    either_id: str,
    path: str,
    order: Order,
    only: Only | None,
    limit: int,
    offset: int,
) -> Level:
    """With `only`, just such files are listed and counted."""
    if not 0 <= limit <= MAX_ROWS or offset < 0:
        raise UsageError(f"The limit is from 0 to {MAX_ROWS:,}, and the offset cannot be negative.")
    require_one_of(get_args(Order), order)
    if only:
        require_one_of(get_args(Only), only)
    asset, prefix = lookup.managed(connection, scope, either_id), f"{names.tidy(path)}/".lstrip("/")
    rest = func.substr(files.c.path, len(prefix) + 1)
    slash = place_of(connection, "/", rest)
    name = case((slash > 0, func.substr(rest, 1, slash)), else_=rest).label("name")
    below = _current(asset, name).where(func.substr(files.c.path, 1, len(prefix)) == prefix)
    empty = DiskDict[int]()
    for one in special_files.empty_folders(connection, asset, prefix):
        empty.add("".join(f"{one.path}/"[len(prefix) :].partition("/")[:2]), one.mtime_ns)
    if prefix and not empty and connection.scalar(below.limit(1)) is None:
        raise unknown(f"Version {asset.version} has no files in such a folder.", path)
    marks = _marks(asset.asset_id)
    has_findings = exists().where(*_ITS_FINDINGS, *_is_searched(scope)).correlate(files)
    below = below.where((marks | {"personal_data": has_findings})[only]) if only else below

    inner = below.add_columns(files.c.size, files.c.mtime_ns, files.c.position).subquery()
    number, total, latest = func.count(), func.sum(inner.c.size), func.max(inner.c.mtime_ns)
    counts = select(func.count(inner.c.name.distinct()), number, total).select_from(inner)
    branches, file_count, size = connection.execute(counts).one()
    by = {"name": ~inner.c.name.endswith("/"), "size": total.desc(), "files": number.desc(), "date": latest.desc()}
    groups = select(inner.c.name, number, total, func.min(inner.c.mtime_ns), latest).group_by(inner.c.name)
    rows = connection.execute(groups.order_by(by[order], func.min(inner.c.position)).limit(limit).offset(offset)).all()
    with_files = DiskDict((one, None) for one in (connection.scalars(below.distinct()) if empty else ()))
    fileless = Spool((one, 0, 0, at, at) for one, at in empty.pairs() if one and not only and one not in with_files)
    last_rows = list(islice(fileless, start := max(offset - branches, 0), start + limit - len(rows)))

    shown = below.where(name.in_([row.name for row in rows]))
    formats, marked = _counted(connection, shown, marks)
    kinds = _personal_data(connection, scope, shown)
    described = descriptions.at(connection, asset.asset_id, (prefix + row.name for row in rows))
    found = (
        Branch(
            path=prefix + one,
            title=described.get(prefix + one, {}).get("title", [""])[0],
            is_described=prefix + one in described,
            files=its_files,
            bytes=int(its_bytes),
            earliest=from_ns(first),
            latest=from_ns(last),
            formats=dict(formats[one].most_common()),
            personal_data=kinds[one],
            **{mark: marked[one][mark] for mark in marks},
        )
        for one, its_files, its_bytes, first, last in chain(rows, last_rows)
    )
    of = _revision(connection, asset)
    return Level(
        path=prefix, of=of, files=file_count, bytes=int(size or 0), branches=Table(found, branches + len(fileless))
    )


def _current(asset: lookup.Found, *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    return select(*columns).where(files.c.asset_id == asset.asset_id, files.c.version == asset.version)


def _revision(connection: Connection, asset: lookup.Found) -> str:
    """If a version has come just now, this names the first revision of the one that was read."""
    own = assets.c.asset_id == asset.asset_id, assets.c.version == asset.version
    return str(Revision(asset.version, connection.scalar(select(assets.c.revision).where(*own)) or 1))


def _marks(asset_id: str) -> dict[str, ColumnElement[bool]]:
    """What is counted of the files, by its name in a `Branch`."""
    is_a_twin = (_TWIN.c[name] == files.c[name] for name in ("sha256", "asset_id", "version"))
    has_a_twin = exists().where(*is_a_twin, _TWIN.c.position != files.c.position).correlate(files)
    has_restrictions = exists().where(restrictions.c.asset_id == asset_id)
    return {
        "duplicates": and_(files.c.size > 0, has_a_twin),
        "unread": and_(*texts.IS_UNREAD),
        "restricted": and_(has_restrictions, conditions.file_is_restricted(files)),
        "hidden": and_(has_restrictions, conditions.file_is_hidden(files)),
        "withdrawn": and_(exists().where(withdrawn.c.asset_id == asset_id), conditions.file_is_withdrawn(files)),
    }


def _counted(
    connection: Connection, shown: Select[*tuple[Any, ...]], marks: dict[str, ColumnElement[bool]]
) -> tuple[dict[str, Counter[str]], dict[str, Counter[str]]]:
    """By the name of each row: its formats, and its marks."""
    flags = (case((condition, 1), else_=0).label(mark) for mark, condition in marks.items())
    inner = shown.add_columns(files.c.format, *flags).subquery()
    query = select(inner.c.name, inner.c.format, func.count(), *(func.sum(inner.c[mark]) for mark in marks))
    formats, marked = defaultdict[str, Counter[str]](Counter), defaultdict[str, Counter[str]](Counter)
    for name, format, number, *sums in connection.execute(query.group_by(inner.c.name, inner.c.format)):
        formats[name][format or "Unknown"] += number
        marked[name].update(dict(zip(marks, map(int, sums), strict=True)))
    return formats, marked


def _is_searched(scope: Scope) -> tuple[ColumnElement[bool], ...]:
    return assets.c.asset_id == files.c.asset_id, scope.where(Action.SEARCH_TEXT)


def _personal_data(connection: Connection, scope: Scope, shown: Select[*tuple[Any, ...]]) -> dict[str, dict[str, int]]:
    """By the name of each row."""
    inner = shown.add_columns(personal_data.c.kind, files.c.position).where(*_ITS_FINDINGS, *_is_searched(scope))
    name, kind, _ = inner.distinct().subquery().c
    found = defaultdict[str, dict[str, int]](dict)
    for row in connection.execute(select(name, kind, func.count()).group_by(name, kind).order_by(kind)):
        found[row[0]][row[1]] = row[2]
    return found


def selected(connection: Connection, scope: Scope, either_id: str, paths: Sequence[str]) -> Selection:
    asset = lookup.managed(connection, scope, either_id)

    def listing() -> Iterator[FileRecord]:
        return map(links.as_file, by_position(connection, _current(asset, *links.COLUMNS)))

    places = places_among(paths, chain(listing(), special_files.empty_folders(connection, asset)))
    for path in (path for path in paths if path not in places):
        raise unknown(f"Version {asset.version} has no such file or folder.", path)
    tops, digests, number, size = {path.rstrip("/") for path in places.values()}, DiskDict[None](), 0, 0
    for file in (file for file in listing() if not tops.isdisjoint(with_folders(file.path))):
        number, size = number + 1, size + file.size
        if file.size:
            digests.add(file.sha256, None)
    others, first = 0, list[str]()
    for file in (file for file in listing() if tops.isdisjoint(with_folders(file.path))):
        if any(one.sha256 in digests for one in (file.identity, *file.made_from)):
            others, first = others + 1, [*first, file.path][:_MAX_NAMED]
    of, chosen = _revision(connection, asset), list(dict.fromkeys(places.values()))
    inside = containing.of(connection, asset.asset_id, digests, asset.version)
    return Selection(
        paths=chosen, of=of, files=number, bytes=size, others=others, first_others=first, containers=inside
    )
