"""Results as CSV, in which no text is a formula."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain

import attrs

from gumleaf.base.text import spreadsheet
from gumleaf.model.results import V, Value


def lines(rows: Iterable[V], kind: type[V]) -> Iterator[str]:
    heading: list[object] = [*attrs.fields_dict(kind)]
    for cells in chain([heading], map(_cells, rows)):
        csv.writer(line := io.StringIO()).writerow(cells)
        yield line.getvalue()


def _cells(row: Value) -> list[object]:
    values = (json.dumps(value) if isinstance(value, dict | list) else value for value in row.as_dict().values())
    return [spreadsheet(value) if isinstance(value, str) else value for value in values]
