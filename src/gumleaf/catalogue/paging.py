"""One page of a query's results, or all of them, in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Select, func, select

from gumleaf.base.problems import UsageError
from gumleaf.catalogue.database import Catalogue, in_pages
from gumleaf.catalogue.tables import files
from gumleaf.model.results import LongTable, Table, V

MAX_HELD = 10_000
_PAGE = 2000
Query = Select[*tuple[Any, ...]]


def require_not_negative(limit: int | None, *offsets: int) -> None:
    if min(limit or 0, *offsets) < 0:
        raise UsageError("The limit and the offset cannot be negative.")


def count(catalogue: Catalogue, query: Query) -> int:
    with catalogue.reading() as connection:
        return connection.scalar(select(func.count()).select_from(query.subquery())) or 0


def page(
    catalogue: Catalogue,
    query: Query,
    order: Sequence[Any],
    as_value: Callable[[Any], V],
    *,
    total: int,
    limit: int | None,
    offset: int,
) -> Table[V] | LongTable[V]:
    """The order must be unique. More rows than can be held are read as they are gone through."""
    require_not_negative(limit, offset)
    wanted = max(0, total - offset if limit is None else min(limit, total - offset))
    if not wanted:
        return Table([], total)
    if wanted <= MAX_HELD:
        with catalogue.reading() as connection:
            return Table(map(as_value, connection.execute(query.order_by(*order).limit(wanted).offset(offset))), total)

    def read() -> Iterator[V]:
        return map(as_value, islice(in_pages(catalogue, query, *order), offset, offset + wanted))

    return LongTable(read, wanted)


def by_position(connection: Connection, query: Query) -> Iterator[Any]:
    """Of one version's files."""
    page, last = query.add_columns(files.c.position).order_by(files.c.position).limit(_PAGE), -1
    while rows := connection.execute(page.where(files.c.position > last)).all():
        yield from rows
        last = rows[-1].position
