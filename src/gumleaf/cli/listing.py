"""Prints a table that may be long: for a person, as JSON or as CSV."""

import csv
import json
import sys
from collections.abc import Iterable, Sequence

import attrs
import typer

from gumleaf.base.text import count, spreadsheet
from gumleaf.cli import output
from gumleaf.model.results import LongTable, Table, V, Value


def require_one_form(*, as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise typer.BadParameter("Use it or --json, not both.", param_hint="--csv")


def as_csv(rows: Iterable[V], kind: type[V]) -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(attrs.fields_dict(kind))
    writer.writerows(map(_cells, rows))


def _cells(row: Value) -> list[object]:
    values = (json.dumps(value) if isinstance(value, dict | list) else value for value in row.as_dict().values())
    return [spreadsheet(value) if isinstance(value, str) else value for value in values]


def as_table(rows: Table[V] | LongTable[V], columns: Sequence[str], offset: int, noun: str, plural: str = "") -> None:
    output.table(rows, columns)
    shown = offset + len(rows)
    if isinstance(rows, LongTable):  # It does not know how many lie beyond it.
        typer.echo(f"{count(len(rows), noun, plural)} shown.")
    elif rows and shown < rows.total:
        typer.echo(
            f"{count(rows.total, noun, plural)}; {offset + 1:,} to {shown:,} shown. Go on with --offset {shown}."
        )
    else:
        typer.echo(f"{count(rows.total, noun, plural)}.")
