"""`gumleaf delete`."""

from typing import TYPE_CHECKING, Annotated

import typer

from gumleaf.cli.options import AssetId, Json, archive

if TYPE_CHECKING:
    from gumleaf.model.deletions import DeletionResult

app = typer.Typer()
delete = typer.Typer(help="Ask for a deletion, and approve or cancel another's request.", no_args_is_help=True)
app.add_typer(delete, name="delete")

Request = Annotated[str, typer.Argument(metavar="REQUEST", help="The request's id, or its first few characters.")]


@delete.command()
def request(
    id: AssetId,
    reason: Annotated[str, typer.Option(help="Why. It is kept for ever.")],
    file: Annotated[str | None, typer.Option(metavar="PATH", help="Just this file, in every version.")] = None,
    as_json: Json = False,
) -> None:
    """Withdraw an asset or a file at once, until someone else approves its deletion.

    \b
    Example:
      gumleaf delete request letters-1 --file scans/page-3.tif --reason "Court order 17/2026"
    """
    with archive() as opened:
        _end(opened.request_deletion(id, reason, file=file), as_json)


@delete.command()
def approve(request: Request, as_json: Json = False) -> None:
    """Erase what another has asked to be deleted. This cannot be undone."""
    with archive() as opened:
        _end(opened.approve_deletion(request), as_json)


@delete.command()
def cancel(request: Request, as_json: Json = False) -> None:
    """End a request, and make what it withdrew available again."""
    with archive() as opened:
        _end(opened.cancel_deletion(request), as_json)


@delete.command("list")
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
    output.headline(result.outcome, f"{short}  {'one file of ' * (result.scope == 'file')}{result.external_id}")
    lines = [f"file: {path}" for path in result.files]
    lines.append(f"asked by {result.requested_by} on {result.requested_at:%Y-%m-%d}: {result.reason}")
    lines += [f"decided by {result.decided_by} on {result.decided_at:%Y-%m-%d}"] if result.decided_at else []
    for label, said in (
        ("erased in", result.erased),
        ("pending", result.pending),
        ("out of reach", result.out_of_reach),
    ):
        lines += [f"{label}: {line}" for line in said]
    if result.outcome == "requested":
        lines.append(f"It is withdrawn. Someone else decides with: gumleaf delete approve {short}   (or cancel)")
    return typer.echo("\n".join(f"  {printable(line)}" for line in lines))
