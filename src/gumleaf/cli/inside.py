"""`gumleaf members` and `personal-data`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gumleaf.cli.options import AssetId, Csv, Json, Offset, RowLimit, archive, rows_to_show

if TYPE_CHECKING:
    from gumleaf.access.inside import MemberView
    from gumleaf.access.streaming import OpenFile

app = typer.Typer()


@app.command()
def members(
    id: AssetId,
    path: Annotated[str, typer.Argument(metavar="PATH", help="A zip, tar, 7z, mailbox or message in that asset.")],
    member: Annotated[
        str | None, typer.Argument(metavar="[MEMBER]", help='Show this one, or with "" the message that PATH is.')
    ] = None,
    version: Annotated[int | None, typer.Option(help="Default: the latest.")] = None,
    to: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the member into this folder.")] = None,
    override: Annotated[str | None, typer.Option(metavar="REASON", help="With --to, despite a restriction.")] = None,
    limit: RowLimit = None,
    offset: Offset = 0,
    as_csv: Csv = False,
    as_json: Json = False,
) -> None:
    """List what lies inside a file, read a message, or take one member out.

    \b
    Examples:
      gumleaf members papers-1 backup.zip
      gumleaf members papers-1 backup.zip inbox.mbox/17.eml
      gumleaf members papers-1 backup.zip inbox.mbox/17.eml/report.pdf --to .
    """
    import json

    from gumleaf.base.text import printable
    from gumleaf.cli import listing, output
    from gumleaf.model.members import Member

    form = listing.form(as_json=as_json, as_csv=as_csv)
    if to and not member:
        raise typer.BadParameter("Name the member to take out.", param_hint="--to")
    if override is not None and not to:
        raise typer.BadParameter("It takes a member out, so give --to as well.", param_hint="--override")
    if to:
        written = _write_into(archive().open_file(id, path, version, member=member, override=override), to)
        typer.echo(json.dumps({"path": str(written)}) if as_json else printable(str(written)))
    elif member is not None:
        view = archive().member(id, path, member, version)
        output.emit([view]) if as_json else _print_member(view)
        output.end(["restricted"] * bool(view.obstacles))
    else:
        found = archive().members(id, path, version, limit=rows_to_show(limit, as_json or as_csv), offset=offset)
        columns = ["member", "size", "dated", "format"]
        columns += [name for name in ("sender", "subject", "unread") if any(getattr(one, name) for one in found[:1000])]
        output.notes(found.notes)
        listing.show(found, form, Member, columns, "member", offset)


@app.command("personal-data")
def personal_data(
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="An asset or a collection. Default: all.")] = None,
    kind: Annotated[str | None, typer.Option(help="Only this kind, such as card, iban, email or id-de.")] = None,
    limit: RowLimit = None,
    offset: Offset = 0,
    as_csv: Csv = False,
    as_json: Json = False,
) -> None:
    """List the files, of any version, in which examinations have found personal data.

    \b
    Examples:
      gumleaf personal-data papers-1
      gumleaf personal-data --kind card --csv > cards.csv
    """
    from gumleaf.cli import listing, output
    from gumleaf.model.members import PersonalData

    form = listing.form(as_json=as_json, as_csv=as_csv)
    found = archive().personal_data(id, kind=kind, limit=rows_to_show(limit, as_json or as_csv), offset=offset)
    columns = ["external_id", "path", "member", "version", "kind", "count", "examples"]
    output.notes(found.notes)
    listing.show(found, form, PersonalData, columns, "finding", offset)


def _write_into(opened: "OpenFile", folder: Path) -> Path:
    from itertools import chain

    from gumleaf.base.problems import UsageError
    from gumleaf.base.streams import write_file
    from gumleaf.model import names

    name = names.basename(opened.path)
    target = folder.expanduser().absolute() / (names.end_of(name) if name.strip(".") else "member")
    if target.exists() or target.is_symlink():
        raise UsageError(f"{target} is there already. Choose another folder.")
    first = next(chunks := opened.chunks(), b"")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        write_file(target, chain([first], chunks))
    except BaseException as error:
        if not isinstance(error, FileExistsError):
            target.unlink(missing_ok=True)
        raise
    return target


def _print_member(view: "MemberView") -> None:
    from gumleaf.base.text import printable
    from gumleaf.cli import output

    if view.headers or view.body:
        for line in (*(f"{name}: {value}" for name, value in view.headers.items()), "", *view.body.splitlines()):
            typer.echo(printable(line.expandtabs()))
    else:
        output.table([view.member], ["member", "size", "dated", "format", "unread"])
    if view.thread[1:]:
        typer.echo("\nIts thread:")
        output.table(view.thread, ["dated", "sender", "subject", "path", "member"], "  ")
    output.problems(view.obstacles)
