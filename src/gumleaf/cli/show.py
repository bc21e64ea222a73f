"""`gumleaf show`."""

from typing import Annotated

import typer

from gumleaf.cli.options import AssetId, Json, archive

app = typer.Typer()
_MAX_FILES = 20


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
    """Show an asset's fields and files, and to staff its versions, copies and history.

    \b
    Examples:
      gumleaf show letters-1
      gumleaf show letters-1 --diff 1 2
    """
    from gumleaf.base.text import printable
    from gumleaf.cli import output
    from gumleaf.model.display import plain

    if diff:
        changes = archive().diff(id, *diff)
        if as_json:
            output.emit(changes)
        elif changes:
            output.table(changes, ["change", "path", "was", *["withdrawn"] * any(one.withdrawn for one in changes)])
        else:
            typer.echo("These versions have the same files.")
        return None
    asset = archive().show(id, version)
    if as_json:
        return output.emit([asset])
    typer.secho(printable(f"{asset.external_id}  {asset.title}"), bold=True)
    typer.echo(f"Asset id: {asset.asset_id}")
    if asset.withdrawn:
        typer.secho("WITHDRAWN. Its deletion is requested; see `gumleaf delete list`.", fg="yellow", bold=True)
    for path in asset.withdrawn_files:
        typer.secho(f"WITHDRAWN: {printable(path)}; see `gumleaf delete list`.", fg="yellow", bold=True)
    if asset.is_collection:
        typer.echo("This is a collection. `gumleaf search --collection` lists its assets.")
    if asset.collection:
        typer.echo(f"Collection: {printable(asset.collection)}")
    typer.echo(f"Audience: {asset.audience}" + " (inherited)" * (asset.own_audience == "inherit"))
    if asset.public:
        typer.echo(f"Public:   {asset.public.page}" + ", with masters" * asset.public.masters)
    for keep in asset.kept_by:
        typer.secho(printable(f"{keep.summary}, by {keep.by}"), fg="yellow")
    when = f"{plain('', asset.last_audit)} UTC" if asset.last_audit else "never"
    if lost := asset.files_beyond_mending:
        said = f"DAMAGED beyond mending: {lost:,} of its files. Restore a backup, or send the SIP again, and audit."
        typer.secho(said, fg="red", bold=True)
    elif asset.audit_outcome == "damaged":  # A retrieval may have found that since the last audit.
        typer.secho("DAMAGED. `gumleaf audit` repairs it if a copy is good, or says what helps.", fg="red", bold=True)
    elif asset.audit_outcome:
        when = f"{asset.audit_outcome}, {when}"
    for number in asset.disputed_versions:
        typer.secho(f"DISPUTED. Version {number} does not match a checksum that came later.", fg="red", bold=True)
    if infected := sorted({str(one.version) for one in asset.versions if one.virus_scan == "infected"}):
        typer.secho(f"INFECTED, in version {', '.join(infected)}.", fg="red", bold=True)
    typer.echo(f"Last audit: {when}")
    most = None if everything else _MAX_FILES
    restrictions = asset.restrictions[:most] if most else asset.restrictions
    if restrictions:
        more = f" ({most} of {len(asset.restrictions):,}; see --all)" if most and len(asset.restrictions) > most else ""
        typer.secho(f"\nRestrictions{more}", fg="yellow", bold=True)
        for_staff = ["hides", "by", "reason"] if asset.versions else []
        output.table(restrictions, ["id", "set_on", "path", "since", "until", *for_staff], "  ")
    if asset.fields:
        typer.secho("\nFields", bold=True)
    width = max((len(printable(name)) for name in asset.fields), default=0)
    for name, values in asset.fields.items():
        for value in values:
            lines = f"\n  {'':{width}}  ".join(map(printable, value.split("\n")))
            typer.echo(f"  {printable(name):{width}}  {lines}")
    for title, rows, total, columns in (
        (
            "Versions",
            asset.versions,
            len(asset.versions),
            "version revision change at submitted_by files bytes virus_scan",
        ),
        (
            f"Files of version {asset.contents_version}",
            asset.contents[:most] if most else asset.contents,
            len(asset.contents),
            "path size modified scan validity puid format properties"
            + " withdrawn" * bool(asset.withdrawn_files)
            + " restricted hidden" * any(one.path for one in restrictions),
        ),
        (
            "Links, and what could not be stored",
            asset.special_files[:most] if most else asset.special_files,
            len(asset.special_files),
            "path kind target leads_outside",
        ),
        ("Copies", asset.copies, len(asset.copies), "outcome checked location"),
        ("Events", asset.events[-most if most else 0 :], len(asset.events), "at type outcome detail"),
    ):
        if not (asset.versions or title.startswith("Files")):  # The history is for staff.
            continue
        if title.startswith("Links") and not total:
            continue
        typer.secho(f"\n{title}" + (f" ({len(rows)} of {total:,}; see --all)" if len(rows) < total else ""), bold=True)
        if rows:
            output.table(rows, columns.split(), "  ")
        else:
            typer.echo("  None known. An audit finds out.")
    return None
