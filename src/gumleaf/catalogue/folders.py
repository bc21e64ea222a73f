"""The files of one version, a page at a time."""

from attrs import frozen
from sqlalchemy import Connection, case, func, select

from gumleaf.base.problems import unknown
from gumleaf.catalogue import conditions, details, lookup, paging
from gumleaf.catalogue.conditions import place_of
from gumleaf.catalogue.details import File
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.tables import files
from gumleaf.model import names
from gumleaf.model.results import Table, Value

FOLDERS_PER_PAGE = 200


@frozen
class Subfolder(Value):
    name: str
    files: int
    bytes: int


@frozen
class Folder(Value):
    version: int
    files: Table[File]
    """In it and below it."""
    folders: Table[Subfolder]
    """Those that lie directly in it. They are paged apart from the files."""


def page(
    connection: Connection,
    scope: Scope,
    either_id: str,
    version: int | None,
    path: str,
    limit: int,
    offset: int,
    folder_offset: int,
) -> Folder:
    paging.require_not_negative(limit, offset, folder_offset)
    asset = lookup.asset(connection, scope, either_id, version)
    query, prefix = details.seen_files(scope, asset), f"{names.tidy(path)}/".lstrip("/")
    query = query.where(func.substr(files.c.path, 1, len(prefix)) == prefix) if prefix else query
    query = query.where(conditions.IS_HOLDING)
    listed = list(
        map(details.as_file, connection.execute(query.order_by(files.c.position).limit(limit).offset(offset)))
    )

    rest = func.substr(files.c.path, len(prefix) + 1)
    slash = place_of(connection, "/", rest)
    inner = query.with_only_columns(
        func.substr(rest, 1, slash).label("name"), files.c.size, files.c.position
    ).subquery()
    is_below = inner.c.name != ""
    counts = select(func.count(), func.count(case((is_below, inner.c.name)).distinct())).select_from(inner)
    file_count, folder_count = connection.execute(counts).one()
    groups = select(inner.c.name, func.count(), func.sum(inner.c.size)).where(is_below).group_by(inner.c.name)
    groups = groups.order_by(func.min(inner.c.position)).limit(FOLDERS_PER_PAGE).offset(folder_offset)
    found = connection.execute(groups) if folder_offset < folder_count else ()
    folders = Table((Subfolder(name[:-1], number, int(total)) for name, number, total in found), folder_count)
    return Folder(asset.version, Table(listed, file_count), folders)


def file_named(connection: Connection, scope: Scope, either_id: str, version: int | None, path: str) -> File:
    asset = lookup.asset(connection, scope, either_id, version)
    if (row := connection.execute(details.seen_files(scope, asset).where(files.c.path == path)).first()) is None:
        raise unknown(f"Version {asset.version} has no such file.", path)
    return details.as_file(row)
