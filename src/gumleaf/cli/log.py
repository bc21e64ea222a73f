"""`gumleaf log`."""

from typing import Annotated

import typer

from gumleaf.cli.options import Csv, Json, Limit, Offset, archive

app = typer.Typer()


@app.command()
def log(
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this asset's entries.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="On or after this day, in UTC.")] = None,
    sha256: Annotated[str | None, typer.Option(help="Only those about a file with this checksum.")] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Check the whole log in every location.")] = False,
    limit: Limit = 0,
    offset: Offset = 0,
    as_csv: Csv = False,
    as_json: Json = False,
) -> None:
    """List ingests, audits, retrievals, decisions and deletions, oldest first.

    An archivist of one collection gets only the entries about what lies in it, and no detail of where something was
    added or moved.

    \b
    Examples:
      gumleaf log letters-1
      gumleaf log --since 2026-01-01 --csv > log.csv
      gumleaf log --verify
    """
    from gumleaf.cli import listing
    from gumleaf.model.log import LogEntry

    if verify:
        if id or since or sha256 or limit or offset or as_csv:
            raise typer.BadParameter("It checks the whole log. Use it alone, or with --json.", param_hint="--verify")
        return _verify(as_json)
    form = listing.form(as_json=as_json, as_csv=as_csv)
    entries = archive().log(id, since=since, sha256=sha256, limit=limit or None, offset=offset)
    columns = ["at", "type", "outcome", "external_id", "actor", "detail"]
    return listing.show(entries, form, LogEntry, columns, "entry", offset)


def _verify(as_json: bool) -> None:
    from gumleaf.base.text import count
    from gumleaf.cli import output

    result = archive().verify_log()
    if as_json:
        output.emit([result])
        output.end([result.outcome])
    checked = f"{count(result.entries, 'entry', 'entries')} in {count(result.batches, 'batch', 'batches')}"
    output.headline(result.outcome, checked)
    output.problems(result.problems)
    if result.outcome == "damaged":
        typer.echo("  `gumleaf audit` mends what another copy or the catalogue still has.")
    if result.waiting:
        typer.echo(f"  Not yet in storage: {count(result.waiting, 'entry', 'entries')}")
    if result.head:
        typer.echo(f"  SHA-256 of the latest batch: {result.head}")
    output.end([result.outcome])
