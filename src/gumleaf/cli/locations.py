"""`gumleaf promote`, `adopt` and `relocate`."""

from typing import Annotated

import typer

from gumleaf.cli.options import Json, archive

app = typer.Typer()
Location = Annotated[str, typer.Argument(help="A folder or s3:// URL from storage.locations.")]


@app.command()
def promote(
    location: Location,
    force: Annotated[
        bool, typer.Option("--force", help="Even if it lacks something that the catalogue knows.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Make a location the primary, as when the primary is lost.

    \b
    Example:
      gumleaf promote /mnt/second-disk/gumleaf
    """
    with archive() as opened:
        opened.promote(location, force=force)
    _done("promoted", location, "Take a lost location out of storage.locations, or replace and adopt it.", as_json)


@app.command()
def adopt(location: Location, as_json: Json = False) -> None:
    """Take a replaced disk or bucket back as a copy.

    \b
    Example:
      gumleaf adopt /mnt/second-disk/gumleaf && gumleaf audit --all
    """
    with archive() as opened:
        opened.adopt(location)
    _done(
        "adopted", location, "Fill it with `gumleaf audit --all`. If it was the primary, `gumleaf promote` it.", as_json
    )


@app.command()
def relocate(as_json: Json = False) -> None:
    """After a move or a restore, declare this home to be the archive. Never run it on a drill's copy."""
    with archive() as opened:
        opened.relocate()
    _done("relocated", str(opened.home), "Its locations now serve this home, and no longer the one before.", as_json)


def _done(outcome: str, location: str, advice: str, as_json: bool) -> None:
    import json

    from gumleaf.cli.output import headline

    print(json.dumps({"outcome": outcome, "location": location})) if as_json else headline(
        outcome, f"{location}. {advice}"
    )
