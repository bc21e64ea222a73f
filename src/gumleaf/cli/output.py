"""What commands print, and the status that they end with."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import NoReturn

import attrs
import typer

from gumleaf.base.problems import Code, Problem, UsageError, classify, outcome_of
from gumleaf.base.text import count, printable, size
from gumleaf.model import outcomes as wording
from gumleaf.model.display import plain
from gumleaf.model.results import (
    FAILURES,
    AuditResult,
    FlowResult,
    IngestResult,
    LongTable,
    RetrieveResult,
    Value,
    cold_summary,
)

_STATUS = dict.fromkeys(("error", "unchecked", "failed", "pending", "cancelled", "incomplete"), 1)
_STATUS |= dict.fromkeys(("rejected", "damaged", "not_found", "refused", "restricted", "withdrawn", "left_over"), 3)
_COLOURS = {1: "red", 3: "red", 0: "green"}
_NOTEWORTHY = ("held", "repaired", "cold", "warning", "changed", "paused", "cancelling", "waiting", "to_download")
_MAX_PROBLEMS, _MAX_WARNINGS = 50, 10
_SCANS = {"clean": "no viruses", "partial": "partly scanned for viruses", "not_scanned": "not scanned for viruses"}


def emit(values: Iterable[Value]) -> None:
    for value in values:
        fields = attrs.asdict(value, recurse=False)
        long = {name: rows for name, rows in fields.items() if isinstance(rows, LongTable)}
        rest = attrs.evolve(value, **{name: [] for name in long}).as_dict() if long else value.as_dict()
        sys.stdout.write(json.dumps({name: item for name, item in rest.items() if name not in long})[:-1])
        for name, rows in long.items():  # A row at a time, so that a million of them need no memory.
            sys.stdout.write(f', "{name}": [')
            sys.stdout.writelines(
                f"{', ' if number else ''}{json.dumps(row.as_dict())}" for number, row in enumerate(rows)
            )
            sys.stdout.write("]")
        print("}", flush=True)


def end(outcomes: Iterable[str], *, gravest: int = 1) -> NoReturn:
    """Where outcomes differ, the status `gravest` wins."""
    statuses = {_STATUS.get(outcome, 0) for outcome in outcomes}
    raise typer.Exit(gravest if gravest in statuses else max(statuses, default=0))


def fail(error: Exception, *, as_json: bool) -> int:
    if isinstance(error, UsageError):
        typer.echo(f"Error: {printable(str(error))}", err=True)
        return 2
    if os.environ.get("PYTHONDEVMODE"):
        raise error
    outcome = outcome_of(known := classify(error))
    if as_json:
        print(json.dumps({"outcome": outcome, "problems": [attrs.asdict(problem) for problem in known.problems]}))
    for problem in known.problems:
        print(f"Error: {problem} [{problem.code}]", file=sys.stderr)
    return _STATUS["not_found" if outcome == "deleted" else outcome]  # Only for an approval is `deleted` a success.


def headline(outcome: str, text: str, word: str = "") -> None:
    colour = "yellow" if outcome in _NOTEWORTHY else _COLOURS[_STATUS.get(outcome, 0)]
    typer.echo(f"{typer.style(word or wording.word(outcome), fg=colour, bold=True)}  {printable(text)}")


def problems(found: Sequence[Problem]) -> None:
    for problem in found:
        typer.echo(f"  - {problem} [{problem.code}]")


def warnings(found: Sequence[Problem]) -> None:
    for warning in found:
        typer.echo(f"  warning: {warning} [{warning.code}]")


def notes(said: Iterable[str]) -> None:
    """On what could not be looked at. They go to standard error, so that they spoil no JSON or CSV."""
    for note in said:
        typer.secho(printable(note), fg="yellow", err=True)


def _findings(result: FlowResult) -> None:
    shown = result.problems[:_MAX_PROBLEMS] if result.full_list else result.problems
    problems(shown)
    where = f"{printable(str(result.full_list))} lists all" if result.full_list else "--json lists all"
    if result.full_list and result.problem_count > len(shown):
        typer.echo(f"  and {count(result.problem_count - len(shown), 'more problem')}; {where}")
    warnings(result.warnings[:_MAX_WARNINGS])
    if result.warnings[_MAX_WARNINGS:]:
        typer.echo(f"  and {count(result.warning_count - _MAX_WARNINGS, 'more warning')}; {where}")


def table(rows: Sequence[Value], columns: Sequence[str], indent: str = "") -> None:
    from rich.cells import cell_len

    def cells(row: Value) -> list[str]:
        said = ((name, plain(name, getattr(row, name)).replace("\n", "; ")) for name in columns)
        return [wording.word(text, getattr(row, "type", "")) if name == "outcome" else text for name, text in said]

    # The first rows set the widths, so that a long table is printed as it is read.
    remaining = iter(rows)
    first = [[name.replace("_", " ").upper() for name in columns], *map(cells, islice(remaining, 1000))]
    widths = [min(48, max(cell_len(line[at]) for line in first)) for at in range(len(columns))]
    for number, line in enumerate(chain(first, map(cells, remaining)) if rows else []):
        text = "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        typer.secho(indent + text.rstrip(), dim=not number)


def ingested(result: IngestResult, operation: str = "") -> None:
    text = result.sip + (f" as {result.external_id}" if result.external_id and result.outcome != "rejected" else "")
    text = result.external_id if operation == "edit" and result.external_id else text
    if result.version and result.outcome != "error":
        text += f", version {result.version}, revision {result.revision}"
    if result.files and result.outcome not in FAILURES:
        text += f" ({count(result.files, 'file')}, {size(result.bytes)}, {_SCANS[result.virus_scan]})"
    headline(result.outcome, text, wording.word(result.outcome, operation))
    if result.files and (result.would_be or result.outcome) in ("migrated", "held"):
        typer.echo(f"  files: {result.changes}" + (" (a moved file counts as added and removed)" * bool(result.moved)))
    for old, new in islice(result.moved.items(), _MAX_PROBLEMS):
        typer.echo(
            f"  {'would move' if result.outcome in ('valid', 'held') else 'moved'}: {printable(f'{old} to {new}')}"
        )
    if len(result.moved) > _MAX_PROBLEMS:
        typer.echo(f"  and {count(len(result.moved) - _MAX_PROBLEMS, 'more move')}; --json lists all")
    if result.changed_fields:
        label = "fields that would change" if result.outcome in ("valid", "held") else "fields changed"
        typer.echo(f"  {label}: {printable(', '.join(result.changed_fields))}")
    for lag in result.lagging:
        typer.echo(f"  not yet in the late location {printable(lag.location)}, since {lag.since:%Y-%m-%d %H:%M} UTC")
    if result.outcome == "valid" and result.would_be:
        typer.echo(f"  Nothing was stored. A real ingest would end as: {wording.word(result.would_be, operation)}")
    _findings(result)
    if result.outcome == "held":
        typer.echo(f"  Decide with: gumleaf review accept {result.ingest_id[:8]}   (or reject)")


def retrieved(result: RetrieveResult, asked: str) -> None:
    headline(
        result.outcome,
        f"{result.external_id}, version {result.version}, revision {result.revision}" if result.version else asked,
    )
    _findings(result)
    if result.job_id:
        typer.echo(f"  That takes a running `gumleaf serve`. Follow it with: gumleaf jobs {result.job_id[:8]}")
    if result.path and result.problems:
        typer.echo("  All other files were verified, and are in:")
    for place in filter(None, (result.path, result.url)):
        typer.echo(printable(str(place)))


def audited(results: Sequence[AuditResult]) -> None:
    said: set[Problem] = set()
    for result in results:
        word = wording.of_an_audit(result)
        is_noteworthy = word != wording.FILLED and (result.outcome not in ("good", "cold") or result.problems)
        if is_noteworthy or len(results) <= 20:
            headline(result.outcome, result.external_id or result.asset_id or "the storage root", word)
            problems([problem for problem in result.problems if problem not in said])
            said.update(problem for problem in result.problems if problem.code == Code.STORAGE_UNAVAILABLE)
    words = [wording.of_an_audit(result) for result in results if result.asset_id]
    outcomes = f"{wording.tally(words)}, " if words else ""
    read = size(sum(result.bytes for result in results))
    typer.echo(f"{count(len(words), 'asset')}: {outcomes}{read} read{cold_summary(results)}.")
