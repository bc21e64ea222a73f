"""`gumleaf user`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from gumleaf.cli.options import Json, archive

if TYPE_CHECKING:
    from gumleaf.model.users import UserChange

app = typer.Typer(name="user", help="Add, list, change or remove accounts.", no_args_is_help=True)

_ROLES = "guest, reader, depositor, archivist or admin."
Name = Annotated[str, typer.Argument(metavar="NAME", help="The account's name.")]


@app.command()
def add(
    name: Name,
    role: Annotated[str, typer.Option("--role", metavar="ROLE", help=_ROLES)],
    reuse_name: Annotated[bool, typer.Option("--reuse-name", help="Give a removed account's name again.")] = False,
    as_json: Json = False,
) -> None:
    """Add an account, and show its token once.

    A name has up to 64 letters, digits and . _ @ + -, and its case and Unicode form do not count. A removed account's
    name stays in the records, so give it again only to the same person.

    \b
    Example:
      gumleaf user add ada --role archivist
    """
    _show(archive().add_user(name, role, reuse_name=reuse_name), as_json=as_json)


@app.command("list")
def list_users(
    removed: Annotated[bool, typer.Option("--removed", help="Also list the removed accounts.")] = False,
    as_json: Json = False,
) -> None:
    """List the accounts."""
    from gumleaf.cli import output

    users = archive().users(removed=removed)
    if as_json:
        output.emit(users)
    elif users:
        columns = [
            "name",
            "role",
            "created_by",
            "token_issued",
            "token_issued_by",
            "has_password",
            *["subject"] * any(one.subject for one in users),
        ]
        output.table(users, [*columns, "removed"] if removed else columns)
    else:
        typer.echo("There are no accounts. Add one with: gumleaf user add NAME --role ROLE")


@app.command()
def remove(name: Name, as_json: Json = False) -> None:
    """Remove an account. Its token and password end at once.

    So do its grants. The only admin cannot remove their own account, or lower its role.

    \b
    Example:
      gumleaf user remove ada
    """
    with archive() as opened:
        _show(opened.remove_user(name), as_json=as_json)


@app.command()
def role(name: Name, role: Annotated[str, typer.Argument(metavar="ROLE", help=_ROLES)], as_json: Json = False) -> None:
    """Give an account another role.

    \b
    Example:
      gumleaf user role ada admin
    """
    with archive() as opened:
        _show(opened.set_role(name, role), as_json=as_json)


@app.command()
def password(name: Name, as_json: Json = False) -> None:
    """Set an account's password. It is asked for, or else read from the first line of standard input.

    It needs at least 8 characters.

    \b
    Example:
      gumleaf user password ada
    """
    opened = archive()
    if sys.stdin.isatty():
        typed = typer.prompt("New password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        typed = sys.stdin.readline().rstrip("\r\n")
    _show(opened.set_password(name, typed), as_json=as_json)


@app.command()
def token(
    name: Name,
    revoke: Annotated[bool, typer.Option("--revoke", help="End the token, and issue no other.")] = False,
    as_json: Json = False,
) -> None:
    """Issue a new token, and show it once. The one before ends.

    \b
    Example:
      gumleaf user token ada
    """
    opened = archive()
    _show(opened.revoke_token(name) if revoke else opened.issue_token(name), as_json=as_json)


@app.command()
def connect(
    name: Name,
    subject: Annotated[str, typer.Argument(metavar="SUBJECT", help="The provider's claim `sub`.")],
    as_json: Json = False,
) -> None:
    """Let a person of the institution's sign-on into an account.

    \b
    Example:
      gumleaf user connect ada 248289761001
    """
    _show(archive().connect_user(name, subject), as_json=as_json)


@app.command()
def inbox(
    name: Name,
    collection: Annotated[str | None, typer.Option(metavar="ID", help="Where its new assets go.")] = None,
    as_json: Json = False,
) -> None:
    """Give a producer's account an inbox of its own, and print that folder.

    \b
    Example:
      gumleaf user inbox scanning-firm --collection newspapers
    """
    with archive() as opened:
        _show(opened.open_inbox(name, collection), as_json=as_json)


def _show(change: "UserChange", *, as_json: bool) -> None:
    from gumleaf.cli import output

    if as_json:
        output.emit([change])
        return
    output.headline(change.outcome, f"{change.name} ({change.role})")
    if change.inbox:
        typer.echo(change.inbox)
    if change.token:
        typer.echo(f"  This token is shown only once. Its owner sets it as GUMLEAF_TOKEN.\n{change.token}")
