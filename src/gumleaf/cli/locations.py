"""`gumleaf replicate`, `recall`, `recover`, `promote`, `adopt` and `relocate`."""

from typing import Annotated

import typer

from gumleaf.cli.options import Json, archive

app = typer.Typer()
_MAX_SHOWN = 20
Location = Annotated[str, typer.Argument(help="A folder or s3:// URL from storage.locations.")]


@app.command()
def replicate(as_json: Json = False) -> None:
    """Fill and verify the late locations now, and move large files of the cold ones to their archive class.

    It copies the log, the requests for deletion and salvaged files too.
    """
    from gumleaf.base.text import count, size
    from gumleaf.cli import output

    with archive() as opened:
        results = opened.replicate()
        if as_json:
            output.emit(results)
        else:
            for result in (one for one in results if one.problems or len(results) <= 20):
                output.headline(result.outcome, result.external_id or result.asset_id or "storage")
                output.problems(result.problems)
            done = sum(one.outcome == "replicated" for one in results)
            typer.echo(f"{count(done, 'asset')} replicated, {size(sum(one.bytes for one in results))} copied.")
    output.end(result.outcome for result in results)


@app.command()
def recall(
    location: Location,
    yes: Annotated[bool, typer.Option("--yes", help="Ask for the files. Without it, only say how much it is.")] = False,
    as_json: Json = False,
) -> None:
    """After a disaster, get all cold files of a location back, and fill the other locations from them.

    \b
    Example:
      gumleaf recall s3://vault/archive && gumleaf recall s3://vault/archive --yes
    """
    from gumleaf.base.text import count, size
    from gumleaf.cli import output

    with archive() as opened:
        result = opened.recall(location, dry_run=not yes)
    if as_json:
        output.emit([result])
    else:
        cold = f"{count(result.files, 'cold file')} with {size(result.bytes)}"
        output.headline(result.outcome, f"{result.location} has {count(result.assets, 'asset')}, and {cold}.")
        output.problems(result.problems)
        if result.whole_until:
            typer.echo(
                f"  It is filled late, and has all that was stored until {result.whole_until:%Y-%m-%d %H:%M} UTC."
            )
        if result.job_id:
            typer.echo(f"  Job {result.job_id[:8]} fills the other locations as they come, while `gumleaf serve` runs.")
        elif not yes:
            typer.echo("  Nothing was asked for. A recall may cost money: to start it, add --yes.")
    output.end([result.outcome])


@app.command()
def recover(
    replaced: Annotated[
        list[str] | None, typer.Option(metavar="LOCATION", help="This one is a new disk or bucket, to be filled.")
    ] = None,
    relocate: Annotated[
        bool, typer.Option("--relocate", help="This restored or new home is the real archive. Never in a drill.")
    ] = False,
    from_late: Annotated[
        bool, typer.Option("--from-late", help="Nothing newer than a late location is left. Later changes are lost.")
    ] = False,
    as_json: Json = False,
) -> None:
    """After a loss, rebuild the catalogue, see to a primary, fill and mend every copy, and verify the log.

    If it needs one of its options, it says so and changes nothing. A damaged SQLite catalogue is set aside. Safe to
    interrupt and repeat.

    \b
    Examples:
      gumleaf recover
      gumleaf recover --replaced /mnt/second-disk/gumleaf
      gumleaf recover --relocate --replaced ./storage
    """
    from gumleaf.base.text import count
    from gumleaf.cli import output

    with archive() as opened:
        result = opened.recover(*replaced or (), relocate=relocate, from_late=from_late)
    if as_json:
        output.emit([result])
        output.end([result.outcome])
    if result.set_aside:
        output.headline("set_aside", f"{result.set_aside} has the damaged catalogue, until the next deletion.")
    steps = {"relocated": [str(opened.home)] * result.relocated, "adopted": result.adopted}
    for step, places in (steps | {"promoted": [*filter(None, [result.promoted])]}).items():
        for place in places:
            output.headline(step, place)
    for audit in result.unmended[:_MAX_SHOWN]:
        output.headline(audit.outcome, audit.external_id or audit.asset_id or "the storage root")
        output.problems(audit.problems[:_MAX_SHOWN])
    found = {"copied to a new location": result.filled, "repaired": result.repaired, "not sound": len(result.unmended)}
    counts = f"{count(result.assets, 'asset')} catalogued"
    counts += "".join(f", {number:,} {what}" for what, number in found.items() if number)
    output.headline(result.outcome, f"{counts}. {count(result.log_entries, 'entry', 'entries')} of the log checked.")
    output.problems([*result.problems, *result.warnings])
    output.end([result.outcome])


@app.command()
def promote(
    location: Location,
    force: Annotated[
        bool, typer.Option("--force", help="Even if it lacks something that the catalogue knows.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Make a location the primary, as when the primary is lost.

    It refuses a location in which a file is missing, cut short or known to be damaged, if another may have it whole. It
    does not read the files; `gumleaf audit --all` does.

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
    advice = "Fill it with `gumleaf audit --all`. What only a cold location has takes `gumleaf recall LOCATION`."
    _done("adopted", location, f"{advice} If it was the primary, `gumleaf promote` it.", as_json)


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
