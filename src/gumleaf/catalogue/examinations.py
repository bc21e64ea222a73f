"""When each asset was last examined, and which are due."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, or_, select

from gumleaf.base.clock import EPOCH, now
from gumleaf.catalogue.database import Catalogue, in_pages, upsert
from gumleaf.catalogue.tables import assets, examinations

_BEFORE_ALL_OTHERS = EPOCH
_HAS_NEW_FILES = func.coalesce(examinations.c.version, 0) != assets.c.version


def record(connection: Connection, asset_id: str, version: int, tools: str) -> None:
    """Without tools, it could not be finished. The date still moves on, so that it does not starve the others."""
    upsert(connection, examinations, {"asset_id": asset_id, "at": now(), "version": version, "tools": tools})


def put_first(connection: Connection, asset_id: str) -> None:
    upsert(connection, examinations, {"asset_id": asset_id, "at": _BEFORE_ALL_OTHERS, "version": 0, "tools": ""})


def outdated(catalogue: Catalogue, tools: str | None) -> Iterator[str]:
    """Those that these tools have not seen as they are now, or with None all. The oldest look comes first."""
    return _by_last_look(catalogue, *([or_(_HAS_NEW_FILES, examinations.c.tools != tools)] if tools else []))


def with_new_files(catalogue: Catalogue) -> Iterator[str]:
    return _by_last_look(catalogue, _HAS_NEW_FILES)


def _by_last_look(catalogue: Catalogue, *conditions: ColumnElement[bool]) -> Iterator[str]:
    """An ingest is the first look. One that is examined meanwhile does not come again."""
    last: Any = func.coalesce(examinations.c.at, assets.c.created)
    both = assets.outerjoin(examinations, examinations.c.asset_id == assets.c.asset_id)
    query = select().select_from(both).where(assets.c.files > 0, last <= now(), *conditions)
    return (row[1] for row in in_pages(catalogue, query, last, assets.c.asset_id))
