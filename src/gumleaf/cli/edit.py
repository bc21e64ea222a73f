"""`gumleaf edit`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from gumleaf.cli.options import Assignments, Json, archive

app = typer.Typer()


class _TakingPairs(TyperCommand):
    """Typer has no repeatable option with two values, so `--move OLD NEW` is read as `--move OLD --move NEW`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words, rest = list[str](), list(args)
        while rest and rest[0] != "--":
            words.append(word := rest.pop(0))
            if word.partition("=")[0] == "--move":
                words += [rest.pop(0)] if rest and word == "--move" else []
                if not rest or rest[0].startswith("--"):
                    raise typer.BadParameter("It takes the old path and the new one.", ctx, param_hint="--move")
                words += ["--move", rest.pop(0)]
        return super().parse_args(ctx, words + rest)


@app.command(cls=_TakingPairs)
def edit(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="The asset, or those to export.")] = None,
    assignments: Assignments = None,
    add: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Add this file or folder, or replace the one of its path.")
    ] = None,
    paths: Annotated[
        list[str] | None, typer.Option("--as", metavar="PATH", help="Its path in the asset; one for each --add.")
    ] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Remove this file or folder.")] = None,
    move: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD NEW", help="Move or rename this file or folder."),
    ] = None,
    described: Annotated[
        list[str] | None, typer.Option("--path", metavar="PATH", help="Give the fields to this file or folder.")
    ] = None,
    of: Annotated[
        str | None, typer.Option(metavar="v2r3", help="The revision that you saw. A clash with a later one is held.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the assets' fields to a new .csv or .xlsx.")
    ] = None,
    query: Annotated[str | None, typer.Option(help="Export the assets that this search finds.")] = None,
    sheet: Annotated[Path | None, typer.Option(metavar="FILE", help="Apply what was changed in this sheet.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the edit, and store nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Change an asset's fields or files. All else stays, and so does every earlier version.

    The moves of one edit happen at once, so two files can change places. A new path that ends in / is the folder to put
    it into, and so is one of --as. "" is the top. --remove names old paths, and --add and --path new ones. An edit that
    changes nothing is a duplicate. --export never overwrites a file.

    \b
    Examples:
      gumleaf edit letters-1 --set "creator=Broham, Ada"
      gumleaf edit letters-1 --add rescan.tif --as scans/page-1.tif --remove draft.txt
      gumleaf edit letters-1 --move "New folder" letters/1901 --move note.txt letters/
      gumleaf edit letters-1 --path letters/1901 --set "title=Letters of 1901"
      gumleaf edit --export letters.xlsx --query creator:broham
      gumleaf edit --sheet letters.xlsx
    """
    from gumleaf.base.problems import UsageError
    from gumleaf.cli import output
    from gumleaf.model.edits import by_old_path, placed
    from gumleaf.model.fields import from_assignments

    ids, add = ids or [], add or []
    if sum(map(bool, (assignments or add or paths or remove or move or described, export, sheet))) != 1:
        raise UsageError("Give either --set, --add, --move and --remove, or --export, or --sheet.")
    if (query is not None and not export) or (dry_run and export) or (ids and sheet):
        raise UsageError("--query is only for --export, --dry-run is not for it, and a sheet names its own assets.")
    if of and (export or sheet):
        raise UsageError("--of is for one asset. A sheet has the revision of each row.")
    if export:
        _export(export, ids, query, as_json)
    elif sheet:
        _apply(sheet, dry_run, as_json)
    elif len(ids) != 1:
        raise UsageError("Name one asset. To change the fields of many, use --export and --sheet.")
    elif paths and len(paths) != len(add):
        raise UsageError("Give one --as for each --add, or none.")
    else:
        added = placed(zip(paths or [""] * len(add), add, strict=True))
        fields = from_assignments(assignments or ())
        moves = by_old_path(zip(move[::2], move[1::2], strict=True)) if move else None
        with archive() as opened:
            result = opened.edit(
                ids[0],
                fields=fields,
                add=added,
                remove=remove or (),
                dry_run=dry_run,
                of=of,
                move=moves,
                path=described or (),
            )
        output.emit([result]) if as_json else output.ingested(result, "edit")
        output.end([result.outcome])


def _export(target: Path, ids: list[str], query: str | None, as_json: bool) -> None:
    from gumleaf.base.text import count
    from gumleaf.cli import output

    with archive() as opened:
        exported = opened.export_sheet(target, *ids, query=query)
    if as_json:
        output.emit([exported])
    else:
        output.headline(exported.outcome, f"{count(exported.assets, 'asset')} to {exported.path}")


def _apply(sheet: Path, dry_run: bool, as_json: bool) -> None:
    from gumleaf.cli import output

    with archive() as opened:
        results = opened.edit_sheet(sheet, dry_run=dry_run)
    if as_json:
        output.emit(results)
    else:
        for result in results:
            if result.outcome != "duplicate":
                output.ingested(result)
        typer.echo(f"{results.summary or 'The sheet has no rows'}.{' Nothing was stored.' * dry_run}")
    output.end(result.outcome for result in results)
