"""`gumleaf report`."""

from pathlib import Path
from typing import Annotated

import typer

from gumleaf.cli.options import Json, archive

app = typer.Typer()


@app.command()
def report(
    path: Annotated[
        Path | None, typer.Option("--output", "-o", help="An .html or .csv file. Default: gumleaf-report.html.")
    ] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV instead of writing a page.")] = False,
    as_json: Json = False,
) -> None:
    """Write a report on growth, formats, audits, virus scans and rejections.

    The page has no scripts or outside links. In the CSV, a cell that a spreadsheet would run as a formula starts with
    an apostrophe.

    \b
    Examples:
      gumleaf report
      gumleaf report -o figures.csv
    """
    import json

    from gumleaf.cli.output import headline

    if csv and (as_json or (path and path.suffix.lower() != ".csv")):
        raise typer.BadParameter("Use it alone, or name a file that ends in .csv.", param_hint="--csv")
    made = archive().report()
    if csv and not path:
        return print(made.csv(), end="")
    saved = made.save(path or "gumleaf-report.html")
    return (
        print(json.dumps({"outcome": "written", "path": str(saved.absolute())}))
        if as_json
        else headline("written", str(saved))
    )
