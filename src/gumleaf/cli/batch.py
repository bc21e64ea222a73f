"""`gumleaf batch`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gumleaf.cli.options import Audience, Json, Receipt, archive

if TYPE_CHECKING:
    from gumleaf.model.results import BatchResult

app = typer.Typer()
_MAX_SHOWN = 20


@app.command()
def batch(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The delivery, a zip of it, or s3://bucket/prefix.")],
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="CSV, XLSX or ODS, with a row for each item.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Compare sheet, files and checksum lists; store nothing.")
    ] = False,
    receipt: Receipt = None,
    collection: Annotated[str | None, typer.Option(metavar="ID", help="For each item whose row names none.")] = None,
    audience: Audience = None,
    as_json: Json = False,
) -> None:
    """Take in a delivery of many items. Run again, it stores only what is missing.

    Ctrl-C stops it. What is stored stays, and `gumleaf jobs` leads to the receipt.

    \b
    Examples:
      gumleaf batch delivery/ --sheet delivery/items.xlsx --dry-run
      gumleaf batch delivery/ --sheet delivery/items.xlsx --receipt receipt.html
      gumleaf batch folders/
    """
    from gumleaf.base.text import printable
    from gumleaf.cli import output

    with archive() as opened:
        results = opened.batch(
            folder, sheet, dry_run=dry_run, receipt=receipt, collection=collection, audience=audience
        )
    if dry_run and results.columns:
        typer.echo("\n  ".join(["The sheet's columns:", *map(printable, results.columns)]), err=as_json)
    print_items(results, dry_run=dry_run, as_json=as_json)
    output.end(result.outcome for result in results)


def print_items(results: "BatchResult", *, dry_run: bool, as_json: bool) -> None:
    from gumleaf.base.text import printable
    from gumleaf.cli import output

    if as_json:
        output.emit(results)
    else:
        for result in results:
            is_noteworthy = (result.problems and result.outcome != "cancelled") or result.changed_fields
            if is_noteworthy or len(results) <= _MAX_SHOWN:
                output.ingested(result)
        warned = sum(bool(result.warnings) for result in results if result.outcome != "skipped")
        typer.echo(
            (results.summary or "No items")
            + (f"; {warned:,} with warnings." if warned else ".")
            + " Nothing was stored." * dry_run
        )
    typer.echo(f"Receipt: {printable(str(results.receipt))}", err=as_json)
