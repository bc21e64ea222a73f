"""`gumleaf retrieve`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from gumleaf.cli.options import AssetId, Json, archive

app = typer.Typer()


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
    file: Annotated[str | None, typer.Option(metavar="PATH", help="Just this file or folder.")] = None,
    range: Annotated[str | None, typer.Option(metavar="FIRST-LAST", help="Just these bytes of it, from 0.")] = None,
    premis: Annotated[bool, typer.Option("--premis", help="Add the asset's history, as premis.xml.")] = False,
    to: Annotated[Path | None, typer.Option(metavar="DIR", help="Or s3://bucket/prefix. Default: downloads/.")] = None,
    override: Annotated[str | None, typer.Option(metavar="REASON", help="Despite a restriction. It is logged.")] = None,
    as_json: Json = False,
) -> None:
    """Hand out a verified copy of an asset.

    A folder keeps its whole path in content/. Its DIP has no METS, and a name that ends in _part. For --range, all of
    the file is read if the asset has no parity. premis.xml has the version's files, the events up to that revision, and
    the audits, repairs and later scans that the catalogue knows. A DIP with it can be sent back, unless that file was
    changed.

    \b
    Examples:
      gumleaf retrieve letters-1 --format unpacked --to .
      gumleaf retrieve letters-1 --version 1 --file scans/page-1.tif --to .
      gumleaf retrieve letters-1 --file scans --format tar --to .
      gumleaf retrieve letters-1 --type checkconsistency
    """
    from gumleaf.cli import output

    with archive() as opened:
        result = opened.retrieve(
            id,
            type,
            format,
            version=version,
            revision=revision,
            file=file,
            range=range,
            premis=premis,
            to=to,
            override=override,
        )
        output.emit([result]) if as_json else output.retrieved(result, id)
    output.end(["not_found" if result.outcome == "deleted" else result.outcome])  # For `delete` that is success.
