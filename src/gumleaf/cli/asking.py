"""Commands that question the catalogue."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from gumleaf.cli.options import AssetId, Json, archive

app = typer.Typer()
Offset = Annotated[int, typer.Option(min=0, help="Skip this many, for the next page.")]
_MAX_FILES = 20


@app.command(context_settings={"ignore_unknown_options": True})
def search(
    query: Annotated[list[str] | None, typer.Argument(help='Words, "a phrase", a prefix*, or field:word.')] = None,
    field: Annotated[
        Literal["id", "title", "metadata", "path", "format", "checksum"] | None, typer.Option(help="Look only here.")
    ] = None,
    format: Annotated[str | None, typer.Option(help="Has a file of this PRONOM id or MIME pattern.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Last changed on or after this day.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Last changed on or before this day.")] = None,
    scan: Annotated[
        Literal["clean", "partial", "not_scanned", "infected"] | None, typer.Option(help="Has this virus scan verdict.")
    ] = None,
    limit: Annotated[int, typer.Option(min=0, help="Show at most this many; 0 for all.")] = 20,
    offset: Offset = 0,
    as_json: Json = False,
) -> None:
    """Find assets by their metadata, ids, paths, checksums or formats.

    \b
    Examples:
      gumleaf search lighthouse keeper
      gumleaf search '"harbour traffic"' 'title:corresp*'
      gumleaf search --format 'image/*' --scan not_scanned --since 2026-01-01
    """
    from gumleaf.cli import output
    from gumleaf.text import count, printable

    if misspelt := [word for word in query or () if word.startswith("--") and word[2:3].isalpha() and " " not in word]:
        raise typer.BadParameter(f"There is no option {misspelt[0]}.")
    hits = archive().search(
        " ".join(query or ()),
        field=field,
        format=format,
        since=since,
        until=until,
        virus_scan=scan,
        limit=limit or None,
        offset=offset,
    )
    shown = offset + len(hits)
    more = f"; {offset + 1:,} to {shown:,} shown. Go on with --offset {shown}" if hits and shown < hits.total else ""
    if as_json:
        output.emit(hits)
    for hit in () if as_json else hits:
        typer.echo(
            typer.style(printable(hit.external_id), bold=True)
            + f"  v{hit.version} r{hit.revision}  {printable(hit.title)}"
        )
        if hit.field not in ("", "id") and hit.snippet != hit.title:
            typer.secho(f"  {hit.field}: {printable(hit.snippet)}", dim=True)
    if more or not as_json:
        typer.echo(f"{count(hits.total, 'asset')} found{more}.", err=as_json)


@app.command("list")
def list_assets(
    limit: Annotated[int, typer.Option(min=0, help="Show at most this many; 0 for all.")] = 0,
    offset: Offset = 0,
    as_json: Json = False,
) -> None:
    """List the assets, by id."""
    from gumleaf.cli import output

    assets = archive().list(limit=limit or None, offset=offset)
    if as_json:
        output.emit(assets)
    elif assets.total:
        output.table(assets, ["external_id", "version", "revision", "files", "bytes", "virus_scan", "title"])
    else:
        typer.echo("The catalogue is empty. Add to it with `gumleaf ingest`, or restore it with `gumleaf rebuild`.")


@app.command()
def show(
    id: AssetId,
    version: Annotated[int | None, typer.Option(help="List this version's files. Default: the latest.")] = None,
    diff: Annotated[
        tuple[int, int] | None, typer.Option(metavar="OLD NEW", help="Show what changed between two versions.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="List every file and event.")] = False,
    as_json: Json = False,
) -> None:
    """Show an asset's versions, files, copies and history.

    \b
    Examples:
      gumleaf show letters-1
      gumleaf show letters-1 --diff 1 2
    """
    from gumleaf.cli import output
    from gumleaf.desk.tables import plain
    from gumleaf.text import printable

    if diff:
        changes = archive().diff(id, *diff)
        output.emit(changes) if as_json else output.table(changes, ["change", "path", "was"])
        return None if changes or as_json else typer.echo("These versions have the same files.")
    asset = archive().show(id, version)
    if as_json:
        return output.emit([asset])
    typer.secho(printable(f"{asset.external_id}  {asset.title}"), bold=True)
    typer.echo(f"Asset id: {asset.asset_id}")
    when = f"{plain('', asset.last_audit)} UTC" if asset.last_audit else "never"
    if asset.audit_outcome == "damaged":  # A retrieval may have found that since the last audit.
        typer.secho("DAMAGED. `gumleaf audit` repairs it if a copy is good.", fg="red", bold=True)
    elif asset.audit_outcome:
        when = f"{asset.audit_outcome}, {when}"
    if infected := sorted({str(one.version) for one in asset.versions if one.virus_scan == "infected"}):
        typer.secho(f"INFECTED, in version {', '.join(infected)}.", fg="red", bold=True)
    typer.echo(f"Last audit: {when}")
    most = None if everything else _MAX_FILES
    for title, rows, total, columns in (
        (
            "Versions",
            asset.versions,
            len(asset.versions),
            "version revision change at submitted_by files bytes virus_scan",
        ),
        (
            f"Files of version {asset.contents_version}",
            asset.contents[:most],
            len(asset.contents),
            "path size modified scan puid format",
        ),
        ("Copies", asset.copies, len(asset.copies), "outcome checked location"),
        ("Events", asset.events[-most if most else 0 :], len(asset.events), "at type outcome detail"),
    ):
        typer.secho(f"\n{title}" + (f" ({len(rows)} of {total:,}; see --all)" if len(rows) < total else ""), bold=True)
        output.table(rows, columns.split(), "  ") if rows else typer.echo("  None known. An audit finds out.")
    return None


@app.command()
def report(
    path: Annotated[
        Path | None, typer.Option("--output", "-o", help="An .html or .csv file. Default: gumleaf-report.html.")
    ] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV instead of writing a page.")] = False,
    as_json: Json = False,
) -> None:
    """Write a report on growth, formats, audits, virus scans and rejections.

    \b
    Examples:
      gumleaf report
      gumleaf report -o figures.csv
    """
    import json

    from gumleaf.cli.output import headline

    if csv and (as_json or (path and path.suffix.lower() != ".csv")):
        raise typer.BadParameter("Use it alone, or name a file that ends in .csv.", param_hint="--csv")
    made = archive().report()
    if csv and not path:
        return print(made.csv(), end="")
    saved = made.save(path or "gumleaf-report.html")
    return (
        print(json.dumps({"outcome": "written", "path": str(saved.absolute())}))
        if as_json
        else headline("written", str(saved))
    )
