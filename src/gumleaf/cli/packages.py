"""Commands that move packages in and out."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from gumleaf.cli.options import AssetId, Json, archive

app = typer.Typer()
review = typer.Typer(help="List, accept or reject SIPs that are held for a person.", no_args_is_help=True)
app.add_typer(review, name="review")

Ingest = Annotated[str, typer.Argument(metavar="INGEST", help="The ingest id, or its first few characters.")]
Reason = Annotated[str, typer.Option(help="Why. It is recorded with the decision.")]
By = Annotated[str | None, typer.Option(help="Who decides. Default: your login name.")]


@app.command()
def demo(as_json: Json = False) -> None:
    """Tour a scratch archive. Your own archive is not touched."""
    from gumleaf.cli.demo import run

    run(as_json=as_json)


@app.command()
def pack(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to pack. It is left as it is.")],
    id: Annotated[str, typer.Option("--id", help="The external id that the asset will have.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .zip, .tar or .tar.gz; any other name makes a folder.")
    ],
    title: Annotated[str | None, typer.Option(help="The title.")] = None,
    metadata_only: Annotated[
        bool, typer.Option("--metadata-only", help="Leave the files out: change only the title.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Turn a folder into a native SIP.

    \b
    Examples:
      gumleaf pack letters/ --id letters-1 --title "Letters" -o letters.zip
      gumleaf pack letters/ --id letters-1 --title "Better title" --metadata-only -o update.zip
    """
    import json

    from gumleaf import ids
    from gumleaf.cli.output import headline
    from gumleaf.desk import meters
    from gumleaf.sip import packing

    with meters.shown():
        packing.pack(folder, output, id, title, metadata_only)
    if as_json:
        print(json.dumps({"outcome": "packed", "path": str(output.absolute()), "external_id": ids.normalised(id)}))
    else:
        headline("packed", str(output))


@app.command()
def ingest(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Zips, tars, 7z files or folders.")],
    id: Annotated[str | None, typer.Option("--id", help="The external id, for a package that names none.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the packages, and store nothing.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Do not ask if it removes most files, or undoes a later edit.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check and store packages. They are left as they are.

    \b
    Examples:
      gumleaf ingest letters.zip bags/*.tar
      gumleaf ingest photos/ --id photos-2026
      gumleaf ingest --dry-run letters.zip
    """
    from gumleaf.cli import output

    if id is not None and len(paths) > 1:
        raise typer.BadParameter(
            "One id would make these versions of one asset. Give them one at a time.", param_hint="--id"
        )
    outcomes = []
    with archive() as opened:
        for path in paths:
            result = opened.ingest(path, id, dry_run=dry_run, replace=replace)
            output.emit([result]) if as_json else output.ingested(result)
            outcomes.append(result.outcome)
    output.end(outcomes)


@app.command()
def retrieve(
    id: AssetId,
    type: Annotated[
        Literal["asset", "fullmetadata", "checkconsistency", "simple_retrieve", "retrieveall"],
        typer.Option(help="Files and METS; the METS; a verdict; one AIP as stored; all versions as stored."),
    ] = "asset",
    format: Annotated[
        Literal["zip", "tar", "tar.gz", "unpacked"], typer.Option(help="How an asset is packed.")
    ] = "zip",
    version: Annotated[int | None, typer.Option(help="Default: the latest.")] = None,
    revision: Annotated[int | None, typer.Option(help="Of that version's metadata. Default: the latest.")] = None,
    file: Annotated[str | None, typer.Option(metavar="PATH", help="Just this file.")] = None,
    to: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: the archive's downloads/ folder.")] = None,
    as_json: Json = False,
) -> None:
    """Hand out a verified copy of an asset.

    \b
    Examples:
      gumleaf retrieve letters-1 --format unpacked --to .
      gumleaf retrieve letters-1 --version 1 --file scans/page-1.tif --to .
      gumleaf retrieve letters-1 --type checkconsistency
    """
    from gumleaf.cli import output

    with archive() as opened:
        result = opened.retrieve(id, type, format, version=version, revision=revision, file=file, to=to)
        output.emit([result]) if as_json else output.retrieved(result, id)
    output.end([result.outcome])


@review.command("list")
def list_held(as_json: Json = False) -> None:
    """List the SIPs that wait for a decision."""
    from gumleaf.cli import output

    held = archive().held()
    if as_json:
        return output.emit(held)
    for sip in held:
        output.headline(
            "held", f"{sip.ingest_id[:8]}  {sip.sip} as {sip.external_id}, since {sip.since:%Y-%m-%d %H:%M} UTC"
        )
        typer.echo("".join(f"  - {reason}\n" for reason in sip.reasons), nl=False)
    return None if held else typer.echo("Nothing is waiting for review.")


@review.command()
def accept(ingest: Ingest, reason: Reason = "", by: By = None, as_json: Json = False) -> None:
    """Store a held SIP.

    \b
    Example:
      gumleaf review accept 3f2a9c1e --reason "The depositor confirmed the zips"
    """
    from gumleaf.cli import output

    with archive() as opened:
        result = opened.accept(ingest, reason, by=by)
        output.emit([result]) if as_json else output.ingested(result)
    output.end([result.outcome])


@review.command()
def reject(ingest: Ingest, reason: Reason = "", by: By = None, as_json: Json = False) -> None:
    """Send a held SIP to quarantine.

    \b
    Example:
      gumleaf review reject 3f2a9c1e --reason "Please send the files unzipped"
    """
    from gumleaf.cli import output

    with archive() as opened:
        result = opened.reject(ingest, reason, by=by)
        output.emit([result]) if as_json else output.ingested(result)
    output.end([result.outcome])
