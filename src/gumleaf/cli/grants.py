"""`gumleaf grant`."""

from typing import TYPE_CHECKING, Annotated

import typer

from gumleaf.cli.options import EitherId, Json, archive

if TYPE_CHECKING:
    from gumleaf.model.grants import Grant

app = typer.Typer(name="grant", help="Give people and groups a role on one collection or asset.", no_args_is_help=True)


@app.command()
def add(
    who: Annotated[str, typer.Argument(metavar="WHO", help="An account, or group:NAME.")],
    id: EitherId,
    role: Annotated[str, typer.Option("--role", metavar="ROLE", help="reader, depositor or archivist.")],
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Its last day. Default: no end.")] = None,
    restricted: Annotated[bool, typer.Option("--restricted", help="Also open what is restricted today.")] = False,
    reason: Annotated[str, typer.Option(help="Why. It is logged.")] = "",
    as_json: Json = False,
) -> None:
    """Give a role on a collection or an asset, and on all below it.

    \b
    Examples:
      gumleaf grant add group:music-library music --role archivist
      gumleaf grant add rhea box-7 --role reader --restricted --until 2040-06-30 --reason "Thesis"
    """
    with archive() as opened:
        _show(opened.add_grant(who, id, role, until=until, restricted=restricted, reason=reason), as_json)


@app.command("list")
def list_grants(
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only those on this, and above it.")] = None,
    ended: Annotated[bool, typer.Option("--ended", help="Also those that have ended or were revoked.")] = False,
    as_json: Json = False,
) -> None:
    """List the grants that are in force."""
    from attrs import evolve

    from gumleaf.cli import output

    found = archive().grants(id, ended=ended)
    if as_json:
        return output.emit(found)
    columns = ["grant_id", "who", "external_id", "role", "until", "restricted", "by", *["outcome"] * ended, "reason"]
    output.table([evolve(one, grant_id=one.grant_id[:8]) for one in found], columns)
    return None if found else typer.echo("There are no grants.")


@app.command()
def revoke(
    grant: Annotated[str, typer.Argument(metavar="GRANT", help="Its id, or the first few characters.")],
    as_json: Json = False,
) -> None:
    """End a grant at once."""
    with archive() as opened:
        _show(opened.revoke_grant(grant), as_json)


def _show(grant: "Grant", as_json: bool) -> None:
    from gumleaf.cli import output
    from gumleaf.model.curation import term_of

    if as_json:
        return output.emit([grant])
    said = f"{grant.grant_id[:8]}  {grant.who} as {grant.role} on {grant.external_id}, {term_of(grant.until)}"
    output.headline(grant.outcome, said + ", with what is restricted" * grant.restricted)
    return output.problems(grant.warnings)
