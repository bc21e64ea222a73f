"""Our record of each file in cold storage: what the server said of it once it was verified."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, case, delete, exists, func, insert, select

from gumleaf.base.clock import EPOCH
from gumleaf.catalogue.database import Catalogue, in_pages
from gumleaf.catalogue.scope import Condition
from gumleaf.catalogue.tables import assets, cold_files, recalls

_FILE = cold_files.c


class Record(NamedTuple):
    size: int
    tag: str
    read: datetime = EPOCH
    is_bad: bool = False


class Candidate(NamedTuple):
    size: int
    read: datetime
    asset_id: str
    location: str
    path: str


def of(connection: Connection, asset_id: str, location: str) -> dict[str, Record]:
    query = select(_FILE.path, _FILE.size, _FILE.tag, _FILE.read, _FILE.is_bad)
    rows = connection.execute(query.where(_FILE.asset_id == asset_id, _FILE.location == location))
    return {path: Record(*rest) for path, *rest in rows}


def replace(connection: Connection, asset_id: str, location: str, records: Mapping[str, Record]) -> None:
    connection.execute(delete(cold_files).where(_FILE.asset_id == asset_id, _FILE.location == location))
    if records:
        own = {"asset_id": asset_id, "location": location}
        connection.execute(insert(cold_files), [own | {"path": path} | one._asdict() for path, one in records.items()])


def forget_location(connection: Connection, location: str) -> None:
    connection.execute(delete(cold_files).where(_FILE.location == location))


def longest_unread(
    catalogue: Catalogue, locations: Collection[str], before: datetime, most: int
) -> Iterator[Candidate]:
    """Those of up to `most` bytes, but for assets that are being recalled. Ids are digests, so the order is fair."""
    is_being_recalled = exists().where(recalls.c.asset_id == _FILE.asset_id, recalls.c.location == _FILE.location)
    query = select(_FILE.size).where(
        _FILE.location.in_(locations), _FILE.read < before, _FILE.size <= most, ~_FILE.is_bad, ~is_being_recalled
    )
    return (
        Candidate(*row) for row in in_pages(catalogue, query, _FILE.read, _FILE.asset_id, _FILE.location, _FILE.path)
    )


def totals(connection: Connection, locations: Collection[str], most: int, *only: Condition) -> tuple[int, ...]:
    """The number of cold files and their bytes, the same of those that were read back, and how many exceed `most`."""
    was_read = _FILE.read > EPOCH
    query = select(
        func.count(),
        func.sum(_FILE.size),
        func.count(case((was_read, 1))),
        func.sum(case((was_read, _FILE.size))),
        func.count(case((_FILE.size > most, 1))),
    )
    own = _FILE.location.in_(locations), _FILE.asset_id.in_(select(assets.c.asset_id).where(*only))
    return tuple(int(one or 0) for one in connection.execute(query.where(*own)).one())
