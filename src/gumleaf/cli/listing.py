"""Prints a table that may be long: for a person, as JSON or as CSV."""

import sys
from collections.abc import Iterable, Sequence
from typing import Literal

import typer

from gumleaf.base.text import count
from gumleaf.cli import output
from gumleaf.model.as_csv import lines
from gumleaf.model.results import LongTable, Table, V

Form = Literal["table", "json", "csv"]
_PLURALS = {"entry": "entries"}


def form(*, as_json: bool, as_csv: bool) -> Form:
    if as_json and as_csv:
        raise typer.BadParameter("Use it or --json, not both.", param_hint="--csv")
    return "json" if as_json else "csv" if as_csv else "table"


def show(
    rows: Table[V] | LongTable[V], form: Form, kind: type[V], columns: Sequence[str], noun: str, offset: int
) -> None:
    """A person gets only `columns`, and a count of the rows as `noun`."""
    if form == "json":
        return output.emit(rows)
    if form == "csv":
        return as_csv(rows, kind)
    output.table(rows, columns)
    shown, plural = offset + len(rows), _PLURALS.get(noun, "")
    if isinstance(rows, LongTable):  # It does not know how many lie beyond it.
        return typer.echo(f"{count(len(rows), noun, plural)} shown.")
    more = f"; {offset + 1:,} to {shown:,} shown. Go on with --offset {shown}" if rows and shown < rows.total else ""
    return typer.echo(f"{count(rows.total, noun, plural)}{more}.")


def as_csv(rows: Iterable[V], kind: type[V]) -> None:
    sys.stdout.writelines(lines(rows, kind))
