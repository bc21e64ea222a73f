"""The files of one version, a page at a time."""

from attrs import evolve, frozen
from sqlalchemy import ColumnElement, Connection, case, func, select

from gumleaf.base.problems import UsageError, unknown
from gumleaf.catalogue import details, holdings
from gumleaf.catalogue.damage import IS_BEYOND_MENDING
from gumleaf.catalogue.deletions import is_not_withdrawn
from gumleaf.catalogue.details import File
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
    either_id: str,
    version: int | None,
    path: str,
    limit: int,
    offset: int,
    folder_offset: int,
    *,
    with_withdrawn: bool,
) -> Folder:
    if min(limit, offset, folder_offset) < 0:
        raise UsageError("The limit and the offset cannot be negative.")
    version, conditions = _of_version(connection, either_id, version, with_withdrawn=with_withdrawn)
    prefix = f"{names.tidy(path)}/".lstrip("/")
    conditions += [func.substr(files.c.path, 1, len(prefix)) == prefix] if prefix else []
    query = select(files, IS_BEYOND_MENDING, ~is_not_withdrawn(files)).where(*conditions).order_by(files.c.position)
    rows = connection.execute(query.limit(limit).offset(offset))
    listed = [evolve(details.as_file(row), withdrawn=bool(row[-1])) for row in rows]
    rest = func.substr(files.c.path, len(prefix) + 1)
    slash = (func.strpos if connection.dialect.name == "postgresql" else func.instr)(rest, "/")
    inner = (
        select(func.substr(rest, 1, slash).label("name"), files.c.size, files.c.position).where(*conditions).subquery()
    )
    is_below = inner.c.name != ""
    counts = select(func.count(), func.count(case((is_below, inner.c.name)).distinct())).select_from(inner)
    file_count, folder_count = connection.execute(counts).one()
    groups = select(inner.c.name, func.count(), func.sum(inner.c.size)).where(is_below).group_by(inner.c.name)
    groups = groups.order_by(func.min(inner.c.position)).limit(FOLDERS_PER_PAGE).offset(folder_offset)
    found = connection.execute(groups) if folder_offset < folder_count else ()
    folders = Table((Subfolder(name[:-1], number, int(total)) for name, number, total in found), folder_count)
    return Folder(version, Table(listed, file_count), folders)


def file_named(connection: Connection, either_id: str, version: int | None, path: str, *, with_withdrawn: bool) -> File:
    version, conditions = _of_version(connection, either_id, version, with_withdrawn=with_withdrawn)
    query = select(files, IS_BEYOND_MENDING, ~is_not_withdrawn(files))
    row = connection.execute(query.where(*conditions, files.c.path == path)).first()
    if row is None:
        raise unknown(f"Version {version} has no such file.", path)
    return evolve(details.as_file(row), withdrawn=bool(row[-1]))


def _of_version(
    connection: Connection, either_id: str, version: int | None, *, with_withdrawn: bool
) -> tuple[int, list[ColumnElement[bool]]]:
    asset_id = details.asset_shown(connection, either_id, version, with_withdrawn=with_withdrawn)
    version = version or holdings.latest_place(connection, asset_id)[0]
    own = [files.c.asset_id == asset_id, files.c.version == version]
    return version, own if with_withdrawn else [*own, is_not_withdrawn(files)]
