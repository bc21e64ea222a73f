"""`gumleaf collection` and `restrict`."""

from typing import TYPE_CHECKING, Annotated

import typer

from gumleaf.cli.options import Json, archive

if TYPE_CHECKING:
    from gumleaf.model.results import CurationResult

app = typer.Typer()
collection = typer.Typer(help="Add, list and fill collections.", no_args_is_help=True)
app.add_typer(collection, name="collection")
EitherId = Annotated[str, typer.Argument(metavar="ID", help="An asset or a collection.")]


@collection.command()
def add(
    id: Annotated[str, typer.Argument(metavar="ID", help="An id that no asset has.")],
    title: Annotated[str, typer.Option(help="The title. A collection that exists gets it as its new one.")],
    parent: Annotated[str | None, typer.Option(metavar="ID", help="The collection that it lies in.")] = None,
    as_json: Json = False,
) -> None:
    """Add a collection.

    \b
    Examples:
      gumleaf collection add harbour --title "Harbour Board"
      gumleaf collection add minutes --title Minutes --parent harbour
    """
    with archive() as opened:
        _print(opened.add_collection(id, title, parent), as_json)


@collection.command("list")
def list_collections(as_json: Json = False) -> None:
    """List the collections. Totals include the collections below."""
    from attrs import evolve

    from gumleaf.cli import output

    found = archive().collections()
    if as_json:
        output.emit(found)
    elif found:
        indented = [evolve(one, external_id="  " * one.depth + one.external_id) for one in found]
        output.table(indented, ["external_id", "assets", "files", "bytes", "damaged", "restricted", "title"])
    else:
        typer.echo("There are no collections. Make one with `gumleaf collection add`.")


@collection.command()
def move(
    id: EitherId,
    to: Annotated[str | None, typer.Option(metavar="ID", help="The collection to put it into.")] = None,
    out: Annotated[bool, typer.Option("--out", help="Take it out of any collection.")] = False,
    as_json: Json = False,
) -> None:
    """Move an asset or a collection. It then obeys the restrictions of its new place, and not of its old one.

    \b
    Examples:
      gumleaf collection move letters-1 --to harbour
      gumleaf collection move minutes --out
    """
    if bool(to and to.strip()) == out:
        raise typer.BadParameter("Give either --to or --out.")
    with archive() as opened:
        _print(opened.move(id, to), as_json)


@app.command()
def restrict(
    id: EitherId,
    reason: Annotated[str, typer.Option(help="Why. Whoever is refused reads it.")] = "",
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Its last day. Default: no end.")] = None,
    lift: Annotated[bool, typer.Option("--lift", help="End a restriction of its own.")] = False,
    which: Annotated[
        list[str] | None, typer.Option(metavar="RESTRICTION", help="The one to lift, by its id in `show`. Repeatable.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Lift all of its own restrictions.")] = False,
    as_json: Json = False,
) -> None:
    """Keep an asset, or all in a collection, from being retrieved.

    \b
    Examples:
      gumleaf restrict letters-1 --until 2040-12-31 --reason "Donor agreement"
      gumleaf restrict letters-1 --lift
      gumleaf restrict letters-1 --lift --which 3fa94c07b1de
    """
    with archive() as opened:
        named = " ".join(which) if which else None
        _print(opened.restrict(id, reason, until=until, lift=lift, which=named, all=every), as_json)


def _print(result: "CurationResult", as_json: bool) -> None:
    from gumleaf.cli import output

    if as_json:
        output.emit([result])
    else:
        output.headline(result.outcome, result.external_id + (f", {result.term}" if result.term else ""))
        output.problems(result.warnings)
