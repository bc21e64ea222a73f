"""Values as JSON and back, by their declared types. The catalogue keeps them so, and other machines read them."""

import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_origin

from gumleaf.model.results import BatchResult, IngestResult, Table

if TYPE_CHECKING:
    from cattrs import Converter

T = TypeVar("T")


@cache
def _converter() -> "Converter":
    from cattrs.preconf.json import make_converter

    made = make_converter()

    def is_a_table(kind: Any) -> bool:
        return Table in (kind, get_origin(kind))

    def plain_table(table: Table[Any]) -> object:
        return {"rows": list(map(made.unstructure, table)), "total": table.total}

    def table(plain: Any, kind: Any) -> Table[Any]:
        return Table((made.structure(row, get_args(kind)[0]) for row in plain["rows"]), plain["total"])

    def plain_batch(result: BatchResult) -> object:
        return [plain_table(result), made.unstructure(result.receipt), result.columns, result.summary_of_all]

    def batch(plain: Any, _: object) -> BatchResult:
        rows = table(plain[0], Table[IngestResult])
        result = BatchResult(rows, rows.total)
        result.receipt, result.columns, result.summary_of_all = plain[1] and Path(plain[1]), tuple(plain[2]), plain[3]
        return result

    made.register_unstructure_hook_func(is_a_table, plain_table)
    made.register_structure_hook_func(is_a_table, table)
    made.register_unstructure_hook(BatchResult, plain_batch)
    made.register_structure_hook(BatchResult, batch)
    return made


def dumps(value: object) -> str:
    return json.dumps(_converter().unstructure(value))


def loads(text: str, kind: type[T]) -> T:
    return _converter().structure(json.loads(text), kind)
