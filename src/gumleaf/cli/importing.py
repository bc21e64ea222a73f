"""`gumleaf import-archivematica`."""

from typing import Annotated

import typer

from gumleaf.cli.batch import print_items
from gumleaf.cli.options import Audience, Json, Receipt, archive

app = typer.Typer()


@app.command("import-archivematica")
def import_archivematica(
    url: Annotated[
        str | None, typer.Argument(metavar="[URL]", help="The Storage Service. Default: archivematica.url.")
    ] = None,
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its user, whose key is set. Default: archivematica.user.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what is missing here; download no AIP.")] = False,
    receipt: Receipt = None,
    collection: Annotated[str | None, typer.Option(metavar="ID", help="For each AIP that this run stores.")] = None,
    audience: Audience = None,
    as_json: Json = False,
) -> None:
    """Take in every AIP of an Archivematica Storage Service. Run again, it fetches only what is new or has changed.

    The API key comes from the setting archivematica.key, or from a block.

    \b
    Examples:
      gumleaf import-archivematica https://ss.example.org --user gumleaf --dry-run
      gumleaf import-archivematica https://ss.example.org --user gumleaf --receipt import.csv
    """
    from gumleaf.base.text import count, size
    from gumleaf.cli import output

    with archive() as opened:
        results = opened.import_archivematica(
            url, user, dry_run=dry_run, receipt=receipt, collection=collection, audience=audience
        )
    if dry_run and (missing := [one.bytes for one in results if one.outcome == "to_download"]):
        typer.echo(f"To be downloaded: {count(len(missing), 'AIP')}, {size(sum(missing))}. None was read.", err=as_json)
    print_items(results, dry_run=dry_run, as_json=as_json)
    output.end(result.outcome for result in results)
