"""`gumleaf collection`."""

from typing import Annotated

import typer

from gumleaf.cli.access import curated
from gumleaf.cli.options import Audience, EitherId, Json, archive

app = typer.Typer(name="collection", help="Add, list and fill collections.", no_args_is_help=True)


@app.command()
def add(
    id: Annotated[str, typer.Argument(metavar="ID", help="An id that no asset has.")],
    title: Annotated[str, typer.Option(help="The title. A collection that exists gets it as its new one.")],
    parent: Annotated[str | None, typer.Option(metavar="ID", help="The collection that it lies in.")] = None,
    audience: Audience = None,
    as_json: Json = False,
) -> None:
    """Add a collection.

    \b
    Examples:
      gumleaf collection add harbour --title "Harbour Board"
      gumleaf collection add minutes --title Minutes --parent harbour
    """
    with archive() as opened:
        curated(opened.add_collection(id, title, parent, audience=audience), as_json, with_audience=True)


@app.command("list")
def list_collections(as_json: Json = False) -> None:
    """List the collections. Totals include the collections below."""
    from attrs import evolve

    from gumleaf.cli import output

    found = archive().collections()
    if as_json:
        output.emit(found)
    elif found:
        indented = [evolve(one, external_id="  " * one.depth + one.external_id) for one in found]
        output.table(
            indented, ["external_id", "assets", "files", "bytes", "damaged", "restricted", "audience", "title"]
        )
    else:
        typer.echo("There are no collections. Make one with `gumleaf collection add`.")


@app.command()
def move(
    id: EitherId,
    to: Annotated[str | None, typer.Option(metavar="ID", help="The collection to put it into.")] = None,
    out: Annotated[bool, typer.Option("--out", help="Take it out of any collection.")] = False,
    as_json: Json = False,
) -> None:
    """Move an asset or a collection. The restrictions and audience of its new place then apply, and not the old.

    \b
    Examples:
      gumleaf collection move letters-1 --to harbour
      gumleaf collection move minutes --out
    """
    if bool(to and to.strip()) == out:
        raise typer.BadParameter("Give either --to or --out.")
    with archive() as opened:
        curated(opened.move(id, to), as_json, with_audience=True)
