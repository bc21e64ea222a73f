"""Prints a table that may be long: for a person, as JSON or as CSV."""

import sys
from collections.abc import Iterable, Sequence

import typer

from gumleaf.base.text import count
from gumleaf.cli import output
from gumleaf.model.as_csv import lines
from gumleaf.model.results import LongTable, Table, V


def require_one_form(*, as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise typer.BadParameter("Use it or --json, not both.", param_hint="--csv")


def as_csv(rows: Iterable[V], kind: type[V]) -> None:
    sys.stdout.writelines(lines(rows, kind))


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
