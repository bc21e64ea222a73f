"""The files of one version, a page at a time."""

from attrs import evolve, frozen
from sqlalchemy import ColumnElement, Connection, func, select

from gumleaf.base.problems import UsageError, unknown
from gumleaf.catalogue import details, holdings
from gumleaf.catalogue.deletions import is_not_withdrawn
from gumleaf.catalogue.details import File
from gumleaf.catalogue.tables import files
from gumleaf.model import names
from gumleaf.model.results import Table, Value

_MAX_FOLDERS = 200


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
    """The first that lie directly in it."""


def page(
    connection: Connection,
    either_id: str,
    version: int | None,
    path: str,
    limit: int,
    offset: int,
    *,
    with_withdrawn: bool,
) -> Folder:
    if limit < 0 or offset < 0:
        raise UsageError("The limit and the offset cannot be negative.")
    version, conditions = _of_version(connection, either_id, version, with_withdrawn=with_withdrawn)
    prefix = f"{names.tidy(path)}/".lstrip("/")
    conditions += [func.substr(files.c.path, 1, len(prefix)) == prefix] if prefix else []
    query = select(files, ~is_not_withdrawn(files)).where(*conditions).order_by(files.c.position)
    rows = connection.execute(query.limit(limit).offset(offset))
    listed = [evolve(details.as_file(row), withdrawn=bool(row[-1])) for row in rows]
    rest = func.substr(files.c.path, len(prefix) + 1)
    slash = (func.strpos if connection.dialect.name == "postgresql" else func.instr)(rest, "/")
    inner = (
        select(func.substr(rest, 1, slash).label("name"), files.c.size, files.c.position).where(*conditions).subquery()
    )
    groups = select(inner.c.name, func.count(), func.sum(inner.c.size), func.sum(func.count()).over())
    found = connection.execute(
        groups.group_by(inner.c.name).order_by(func.min(inner.c.position)).limit(_MAX_FOLDERS)
    ).all()
    folders = Table(Subfolder(name[:-1], number, int(total)) for name, number, total, _ in found if name)
    return Folder(version, Table(listed, int(found[0][3]) if found else 0), folders)


def file_named(connection: Connection, either_id: str, version: int | None, path: str, *, with_withdrawn: bool) -> File:
    version, conditions = _of_version(connection, either_id, version, with_withdrawn=with_withdrawn)
    row = connection.execute(select(files, ~is_not_withdrawn(files)).where(*conditions, files.c.path == path)).first()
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
