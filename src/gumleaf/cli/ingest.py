"""`gumleaf demo`, `pack` and `ingest`."""

from pathlib import Path
from typing import Annotated

import typer

from gumleaf.cli.options import Assignments, Audience, Json, archive, require

app = typer.Typer()
Title = Annotated[str | None, typer.Option(help="The title.")]


@app.command()
def demo(
    show: Annotated[bool, typer.Option("--show", help="Then serve its desk and public site, until Ctrl-C.")] = False,
    as_json: Json = False,
) -> None:
    """Tour a scratch archive. Your own archive is not touched."""
    from gumleaf.cli.demo import run

    run(as_json=as_json, show=show)


@app.command()
def pack(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to pack. It is left as it is.")],
    id: Annotated[str, typer.Option("--id", help="The external id that the asset will have.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .zip, .tar or .tar.gz; any other name makes a folder.")
    ],
    title: Title = None,
    assignments: Assignments = None,
    metadata_only: Annotated[
        bool, typer.Option("--metadata-only", help="Leave the files out: change only these fields.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Turn a folder into a native SIP.

    \b
    Examples:
      gumleaf pack letters/ --id letters-1 --title "Letters" -o letters.zip
      gumleaf pack letters/ --id letters-1 --set date=1901 --metadata-only -o update.zip
    """
    import json

    from gumleaf.base import progress_bars
    from gumleaf.cli.output import headline
    from gumleaf.model import field_doubts, fields, ids
    from gumleaf.sip import packing

    require("pack", "depositor")
    given = fields.with_title(fields.from_assignments(assignments or ()), title)
    with progress_bars.shown():
        packing.pack(folder, output, id, given, metadata_only)
    for warning in field_doubts.warnings(given):
        typer.echo(f"warning: {warning} [{warning.code}]", err=True)
    if as_json:
        print(json.dumps({"outcome": "packed", "path": str(output.absolute()), "external_id": ids.normalised(id)}))
    else:
        headline("packed", str(output))


@app.command()
def ingest(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Zips, tars, 7z files or folders, or s3:// URLs.")
    ],
    id: Annotated[str | None, typer.Option("--id", help="The external id, for a package that names none.")] = None,
    title: Title = None,
    assignments: Assignments = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the packages, and store nothing.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Do not ask if it removes most files, or undoes a later edit.")
    ] = False,
    collection: Annotated[str | None, typer.Option(metavar="ID", help="Put new assets into this collection.")] = None,
    audience: Audience = None,
    as_json: Json = False,
) -> None:
    """Check and store packages. They are left as they are.

    \b
    Examples:
      gumleaf ingest letters.zip bags/*.tar
      gumleaf ingest photos/ --id photos-2026 --title Photos --set "creator=Broham, Ada"
      gumleaf ingest guide.pdf --id guide --audience readers
      gumleaf ingest --dry-run letters.zip
    """
    from gumleaf.cli import output
    from gumleaf.model.fields import from_assignments

    fields = from_assignments(assignments or ())
    if id is not None and len(paths) > 1:
        raise typer.BadParameter(
            "One id would make these versions of one asset. Give them one at a time.", param_hint="--id"
        )
    outcomes = []
    with archive() as opened:
        for path in paths:
            result = opened.ingest(
                path,
                id,
                title=title,
                fields=fields,
                dry_run=dry_run,
                replace=replace,
                collection=collection,
                audience=audience,
            )
            output.emit([result]) if as_json else output.ingested(result)
            outcomes.append(result.outcome)
    output.end(outcomes)
