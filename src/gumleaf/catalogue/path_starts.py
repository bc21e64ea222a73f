"""Lets an index find the restrictions on a file's path, so that a file is not compared with each of its asset's."""

from typing import Any

from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from gumleaf.catalogue.tables import start_of_path


class MayCover(FunctionElement[bool]):
    """Whether the first path starts as the second does, or as a folder that this lies in. A folder ends in a slash."""

    inherit_cache = True


def _starts(element: MayCover, compiler: SQLCompiler, options: dict[str, Any]) -> list[str]:
    return [start_of_path(compiler.process(path, **options)) for path in element.clauses]


@compiles(MayCover, "sqlite")
def _in_sqlite(element: MayCover, compiler: SQLCompiler, **options: Any) -> str:
    covering, start = _starts(element, compiler, options)
    folder = "rtrim(substr(place, 1, length(place) - 1), replace(place, '/', ''))"
    above = f"SELECT {start} UNION ALL SELECT {folder} FROM above WHERE place != ''"
    return f"{covering} IN (WITH RECURSIVE above(place) AS ({above}) SELECT place FROM above)"


@compiles(MayCover, "postgresql")
def _in_postgresql(element: MayCover, compiler: SQLCompiler, **options: Any) -> str:
    """With IN, it would run the subquery for each restriction."""
    covering, start = _starts(element, compiler, options)
    ends = f"generate_series(1, length({start})) AS n WHERE substr({start}, n, 1) = '/' OR n = length({start})"
    return f"{covering} = ANY (ARRAY(SELECT left({start}, n) FROM {ends}))"
