"""`gumleaf export`."""

from pathlib import Path
from typing import Annotated

import typer

from gumleaf.cli.options import Json, archive

app = typer.Typer()
_MAX_SHOWN, _MAX_PROBLEMS = 20, 10


@app.command()
def export(
    to: Annotated[Path, typer.Option(metavar="FOLDER", help="New, empty, or that of an earlier export of the same.")],
    id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A collection, with all in and below it, or one asset.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="The whole archive.")] = False,
    override: Annotated[str | None, typer.Option(metavar="REASON", help="Despite restrictions. It is logged.")] = None,
    as_json: Json = False,
) -> None:
    """Write E-ARK packages, with hierarchy, description, history and rights.

    Every worker must see the folder. It may lie neither in S3 nor in one of the archive's own folders.

    \b
    Examples:
      gumleaf export harbour --to /mnt/out/harbour
      gumleaf export --all --to /mnt/out/archive --override "Transfer to the state archive"
      gumleaf --home other batch /mnt/out/harbour
    """
    from gumleaf.base.text import count, printable, size
    from gumleaf.cli import output
    from gumleaf.model.outcomes import tally, word

    if everything == (id is not None):
        raise typer.BadParameter("Give either an id, or --all for the whole archive.")
    with archive() as opened:
        results = opened.export(id, to, override=override)
    if as_json:
        output.emit(results)
    else:
        for result in (one for one in results if one.problems or len(results) <= _MAX_SHOWN):
            output.headline(result.outcome, result.external_id or result.asset_id)
            output.problems([*result.problems, *result.warnings][:_MAX_PROBLEMS])
        outcomes = tally(word(result.outcome) for result in results) or "Nothing to export"
        held = f"{count(sum(one.files for one in results), 'file')} ({size(sum(one.bytes for one in results))})"
        warned = sum(bool(one.warnings) for one in results) if len(results) > _MAX_SHOWN else 0
        typer.echo(
            f"{outcomes}. {printable(str(to))} has {held}." + f" {warned:,} with warnings: see --json." * bool(warned)
        )
        if any(one.outcome == "restricted" for one in results):
            typer.echo("What is restricted was left out. To take it along, run this again with --override REASON.")
        if job_id := next((one.job_id for one in results if one.job_id), None):
            typer.echo(f"Cold files take a running `gumleaf serve`. Follow the rest with: gumleaf jobs {job_id[:8]}")
    output.end(result.outcome for result in results)
