"""`gumleaf audit` and `rebuild`."""

from typing import Annotated

import typer

from gumleaf.cli.options import EveryAsset, Json, MaxBytes, MaxSeconds, archive

app = typer.Typer()


@app.command()
def audit(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Default: the longest-unchecked assets.")
    ] = None,
    everything: EveryAsset = False,
    max_seconds: MaxSeconds = None,
    max_bytes: MaxBytes = None,
    as_json: Json = False,
) -> None:
    """Verify every copy, and repair damage from a good one.

    \b
    Examples:
      gumleaf audit --all
      gumleaf audit letters-1
      gumleaf audit --max-seconds 600
    """
    from gumleaf.cli import output

    with archive() as opened:
        results = opened.audit(*ids or (), all=everything, max_seconds=max_seconds, max_bytes=max_bytes)
        output.emit(results) if as_json else output.audited(results)
    output.end((result.outcome for result in results), gravest=3)


@app.command()
def rebuild(as_json: Json = False) -> None:
    """Restore the catalogue and index from storage. Safe to interrupt and repeat."""
    from gumleaf.base.text import count
    from gumleaf.cli import output

    with archive() as opened:
        result = opened.rebuild()
    if as_json:
        output.emit([result])
    else:
        output.headline(
            "warning" if result.problems else "rebuilt", f"{count(result.assets, 'asset')} read from storage"
        )
        output.problems([*result.problems, *result.warnings])
    output.end(("damaged" if problem.code.startswith("copy-") else "error" for problem in result.problems), gravest=3)
