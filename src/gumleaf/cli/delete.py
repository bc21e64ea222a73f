"""`gumleaf delete`."""

from typing import TYPE_CHECKING, Annotated

import typer

from gumleaf.cli.options import Json, archive

if TYPE_CHECKING:
    from gumleaf.model.deletions import DeletionResult

app = typer.Typer(
    name="delete", help="Ask for a deletion, and approve or cancel another's request.", no_args_is_help=True
)

Request = Annotated[str, typer.Argument(metavar="REQUEST", help="The request's id, or its first few characters.")]
Seen = Annotated[str | None, typer.Option(metavar="MARK", help="From the list. Refuse if the restrictions differ.")]


@app.command()
def request(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="External ids or asset ids.")],
    reason: Annotated[str, typer.Option(help="Why. It is kept for ever.")],
    file: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Just this file or folder, in every version. Repeatable.")
    ] = None,
    field: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Just the earlier values of this field. With --file, of its field."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Withdraw assets, a folder or a file at once, until someone else approves the deletion.

    One request takes up to 1,000 assets, and is made for all of them or none. A folder may have 10,000 files. If a file
    has had the same name, end the folder's path with /.

    \b
    Examples:
      gumleaf delete request letters-1 --file scans/page-3.tif --reason "Court order 17/2026"
      gumleaf delete request letters-1 letters-2 --field creator --reason "Request for erasure"
    """
    with archive() as opened:
        _end(opened.request_deletion(ids, reason, file=file or None, field=field), as_json)


@app.command()
def approve(request: Request, seen: Seen = None, as_json: Json = False) -> None:
    """Erase what another has asked to be deleted. This cannot be undone."""
    with archive() as opened:
        _end(opened.approve_deletion(request, seen=seen), as_json)


@app.command()
def cancel(request: Request, as_json: Json = False) -> None:
    """End a request, and make what it withdrew available again."""
    with archive() as opened:
        _end(opened.cancel_deletion(request), as_json)


@app.command()
def certificate(request: Request, as_json: Json = False) -> None:
    """Print the certificate of a finished deletion, as HTML.

    \b
    Example:
      gumleaf delete certificate 3f2a9c1e > certificate.html
    """
    from gumleaf.cli import output

    made = archive().certificate(request)
    output.emit([made]) if as_json else typer.echo("".join(made.html()).encode())


@app.command("list")
def list_requests(as_json: Json = False) -> None:
    """List all requests, and what has become of them."""
    with archive() as opened:
        found = opened.deletions()
    for result in found:
        _print(result, as_json)
    if not (found or as_json):
        typer.echo("No deletion has been asked for.")


def _end(result: "DeletionResult", as_json: bool) -> None:
    from gumleaf.cli import output

    _print(result, as_json)
    output.end([result.outcome])


def _print(result: "DeletionResult", as_json: bool) -> None:
    from gumleaf.base.text import printable
    from gumleaf.cli import output

    if as_json:
        return output.emit([result])
    if result.request_id is None:
        output.headline(result.outcome, "Nothing was changed.")
        return output.problems(result.problems)
    short = result.request_id[:8]
    part = "" if result.scope == "asset" else f"one {result.scope} of "
    if result.erased_field:
        part = f"the earlier values of {result.erased_field} in " + "files of " * (result.scope == "file_field")
    output.headline(result.outcome, f"{short}  {part}{', '.join(result.external_ids)}")
    lines = [f"file: {path}" for path in result.files] + [f"value: {value}" for value in result.values]
    lines += [f"RESTRICTION: {line}" for line in result.restrictions]
    lines.append(f"asked by {result.requested_by} on {result.requested_at:%Y-%m-%d}: {result.reason}")
    lines += [f"decided by {result.decided_by} on {result.decided_at:%Y-%m-%d}"] if result.decided_at else []
    for label, said in (
        ("erased in", result.erased),
        ("pending", result.pending),
        ("out of reach", result.out_of_reach),
    ):
        lines += [f"{label}: {line}" for line in said]
    if result.outcome == "requested":
        seen = f" --seen {result.seen}" if result.restrictions else ""
        deciding = f"Someone else decides with: gumleaf delete approve {short}{seen}"
        lines.append(f"{'It is withdrawn. ' * (not result.erased_field)}{deciding}   (or cancel)")
    elif result.outcome == "deleted":
        lines.append(f"For its certificate: gumleaf delete certificate {short}")
    return typer.echo("\n".join(f"  {printable(line)}" for line in lines))
