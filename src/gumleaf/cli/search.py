"""`gumleaf search` and `list`."""

from typing import Annotated, Any, Literal

import typer

from gumleaf.cli.options import Json, Limit, Offset, archive

app = typer.Typer()


@app.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
def search(
    context: typer.Context,
    query: Annotated[
        list[str] | None, typer.Argument(help='Words, "a phrase", a prefix*, field:word, OR, NOT.')
    ] = None,
    field: Annotated[str | None, typer.Option(help="Look only in this field, such as title or creator.")] = None,
    format: Annotated[str | None, typer.Option(help="Has a file of this PRONOM id or MIME pattern.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Last changed on or after this day.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Last changed on or before this day.")] = None,
    scan: Annotated[
        Literal["clean", "partial", "not_scanned", "infected"] | None, typer.Option(help="Has this virus scan verdict.")
    ] = None,
    collection: Annotated[
        str | None, typer.Option(metavar="ID", help="Lies in this collection, or in one below.")
    ] = None,
    files: Annotated[bool, typer.Option("--files", help="List each file of these assets that has the words.")] = False,
    all_versions: Annotated[
        bool, typer.Option("--all-versions", help="For staff: also what only earlier versions have.")
    ] = False,
    limit: Annotated[int, typer.Option(min=0, help="Show at most this many assets; 0 for all.")] = 20,
    offset: Offset = 0,
    as_json: Json = False,
) -> None:
    """Find assets by their metadata, ids, paths, checksums, formats or the text of their files.

    Put single quotes around a query that has *, <, >, brackets or a phrase. A field that no asset has is searched for
    as words. Days are in UTC. Hints, and how many files were not searched, go to standard error.

    \b
    Examples:
      gumleaf search lighthouse keeper
      gumleaf search '"harbour traffic"' 'title:corresp*'
      gumleaf search 'creator:broham date:1900..1910 (ferry OR barque) -draft'
      gumleaf search --format 'image/*' --scan not_scanned --since 2026-01-01
    """
    from gumleaf.base.text import count, printable
    from gumleaf.cli import output
    from gumleaf.model.results import Hits

    if query == ["-h"]:  # It is no option here, or -harbour would be taken for it.
        typer.echo(context.get_help())
        return
    if misspelt := [word for word in query or () if word.startswith("--") and word[2:3].isalpha() and " " not in word]:
        raise typer.BadParameter(f"There is no option {misspelt[0]}.")
    chosen: dict[str, Any] = {"field": field, "format": format, "since": since, "until": until, "virus_scan": scan}
    chosen |= {"collection": collection, "all_versions": all_versions, "limit": limit or None, "offset": offset}
    hits = (archive().search_files if files else archive().search)(" ".join(query or ()), **chosen)
    output.notes(hits.notes)
    if not isinstance(hits, Hits):
        places = (name for name in ("member", "version", "page") if any(getattr(one, name) for one in hits))
        output.emit(hits) if as_json else output.table(hits, ["external_id", "path", *places, "snippet"])
        if limit and offset + limit < hits.total:
            typer.echo(f"{count(hits.total, 'asset')} found. Go on with --offset {offset + limit}.", err=True)
        return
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
            typer.secho(printable(f"  {hit.path or hit.field}: {hit.snippet}"), dim=True)
    if more or not as_json:
        typer.echo(f"{count(hits.total, 'asset')} found{more}.", err=as_json)


@app.command("list")
def list_assets(
    limit: Limit = 0,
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
