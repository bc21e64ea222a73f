"""`gumleaf examine` and `convert`."""

from typing import TYPE_CHECKING, Annotated

import typer

from gumleaf.cli.options import EveryAsset, Json, MaxBytes, MaxSeconds, archive

if TYPE_CHECKING:
    from gumleaf.model.findings import ExamineResult

app = typer.Typer()
_MAX_SHOWN = 10


@app.command()
def examine(
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID]...", help="Assets or collections. Default: what today's tools have not seen."),
    ] = None,
    everything: EveryAsset = False,
    max_seconds: MaxSeconds = None,
    max_bytes: MaxBytes = None,
    as_json: Json = False,
) -> None:
    """Scan, identify and validate stored files again, and index their text.

    \b
    Examples:
      gumleaf examine
      gumleaf examine letters-1
    """
    from gumleaf.base.problems import Code
    from gumleaf.cli import output

    with archive() as opened:
        results = opened.examine(*ids or (), all=everything, max_seconds=max_seconds, max_bytes=max_bytes)
    output.emit(results) if as_json else _print_examined(results)
    bad_news = (Code.VIRUS_FOUND, Code.FORMAT_DAMAGED, Code.FILE_DAMAGED)
    outcomes = ("damaged" if any(p.code in bad_news for p in one.problems) else one.outcome for one in results)
    output.end(outcomes, gravest=3)


def _print_examined(results: "list[ExamineResult]") -> None:
    from gumleaf.base.text import count, printable, size
    from gumleaf.cli import output
    from gumleaf.model.outcomes import tally, word

    for result in results:
        if result.outcome == "unchanged" and not (result.problems or result.warnings) and len(results) > 20:
            continue
        output.headline(result.outcome, result.external_id or result.asset_id, word(result.outcome, "examine"))
        output.problems(result.problems)
        for change in result.changes[:_MAX_SHOWN]:
            said = "has other properties" if change.was == change.now else f"was {change.was}, and is {change.now}"
            typer.echo(printable(f"  {change.path} {said}".replace("not_scanned", "not scanned")))
        output.warnings(result.warnings[:_MAX_SHOWN])
        if result.changes[_MAX_SHOWN:] or result.warnings[_MAX_SHOWN:]:
            typer.echo("  --json lists more.")
    if not results:
        typer.echo("Nothing is due: today's tools and signatures have seen every asset. --all examines them again.")
        return
    outcomes = tally(word(one.outcome, "examine") for one in results)
    read, indexed = sum(one.bytes for one in results), sum(one.texts_indexed for one in results)
    typer.echo(
        f"{count(len(results), 'asset')}: {outcomes}, {size(read)} read, the text of {count(indexed, 'file')} indexed."
    )
    if not any(one.scanned for one in results):
        typer.echo("There was no virus scan.")


@app.command()
def convert(
    format: Annotated[str, typer.Option(help="Convert the files of this extension, PRONOM id or MIME pattern.")],
    to: Annotated[str, typer.Option(metavar="TARGET", help="tiff, flac, wav, ffv1 or pdf.")],
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Assets or collections. Default: all.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Convert and check, and store nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Add preservation copies beside the originals, as a new version.

    \b
    Examples:
      gumleaf convert photos-2026 --format image/png --to tiff
      gumleaf convert --format 'audio/*' --to wav --dry-run
    """
    from attrs import evolve

    from gumleaf.base.problems import Code
    from gumleaf.cli import output

    with archive() as opened:
        results = opened.convert(*ids or (), format=format, to=to, dry_run=dry_run)
    if as_json:
        output.emit(results)
    else:
        for result in results:
            if result.outcome == "duplicate":
                output.headline("unchanged", f"{result.external_id} has its copies already")
            else:
                output.ingested(evolve(result, sip=result.external_id or "", external_id=None))
        summary = results.summary.replace("duplicate", "unchanged") or "No asset has such a file"
        typer.echo(f"{summary}.{' Nothing was stored.' * dry_run}")
    # A file without its copy counts as a rejection, though the asset's other copies are stored.
    lacking = ("rejected" for one in results for warning in one.warnings if warning.code == Code.NOT_CONVERTED)
    output.end([*(one.outcome for one in results), *lacking])
