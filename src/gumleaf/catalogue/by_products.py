"""The logs and thumbnails of an Archivematica AIP. They are stored and delivered, but are no holdings."""

from sqlalchemy import ColumnElement, Connection, bindparam, func, or_, select, update

from gumleaf.base.spill import batched
from gumleaf.catalogue import index
from gumleaf.catalogue.statements import ASSET
from gumleaf.catalogue.tables import assets, commits, files
from gumleaf.model import aip_layout

_MAY_BE_THE_METS = files.c.path.like("%METS.%.xml")
_METS = select(files.c.path).where(files.c.asset_id == ASSET, files.c.version == bindparam("version"), _MAY_BE_THE_METS)
_AT_ONCE = 50_000


def _by_path(connection: Connection, asset_id: str, version: int) -> ColumnElement[bool] | None:
    """True of the by-products among this version's files. None if it is no AIP."""
    folders = aip_layout.folders_of_by_products(connection.scalars(_METS, {"asset": asset_id, "version": version}))
    return or_(*(func.substr(files.c.path, 1, len(one)) == one for one in folders)) if folders else None


def set_apart(connection: Connection, asset_id: str, version: int) -> None:
    """Marks them, and takes them out of the version's totals and out of the index. Safe to repeat.

    A migration calls it, so it names each column that it reads or writes.
    """
    if (is_one := _by_path(connection, asset_id, version)) is None:
        return
    own = files.c.asset_id == asset_id, files.c.version == version
    if not connection.execute(update(files).where(*own, is_one).values(is_by_product=True)).rowcount:
        return
    number, total = connection.execute(select(func.count(), func.sum(files.c.size)).where(*own, ~is_one)).one()
    for table in (commits, assets):
        of_it = table.c.asset_id == asset_id, table.c.version == version
        is_latest = connection.execute(update(table).where(*of_it).values(files=number, bytes=int(total or 0))).rowcount
    if is_latest:
        for paths in batched(connection.scalars(select(files.c.path).where(*own, is_one)), _AT_ONCE):
            index.remove_values(connection, asset_id, paths, ["path"])
        formats = select(files.c.puid, files.c.format, files.c.mime).where(*own).distinct()
        theirs, others = (
            {name for row in connection.execute(formats.where(of)) for name in row} for of in (is_one, ~is_one)
        )
        index.remove_values(connection, asset_id, theirs - others, ["format"])


def set_all_apart(connection: Connection) -> None:
    for asset_id, version in connection.execute(
        select(files.c.asset_id, files.c.version).where(_MAY_BE_THE_METS).distinct()
    ).all():
        set_apart(connection, asset_id, version)
