"""`gumleaf review`."""

from typing import Annotated

import typer

from gumleaf.cli.options import Json, archive

app = typer.Typer(name="review", help="List, accept or reject SIPs that are held for a person.", no_args_is_help=True)

Ingest = Annotated[str, typer.Argument(metavar="INGEST", help="The ingest id, or its first few characters.")]
Reason = Annotated[str, typer.Option(help="Why. It is recorded with the decision.")]
Seen = Annotated[str | None, typer.Option(metavar="MARK", help="From the list. Decide only on the reasons seen there.")]
By = Annotated[str | None, typer.Option(help="Who decides. Default: your account or system user.")]


@app.command("list")
def list_held(as_json: Json = False) -> None:
    """List the SIPs that wait for a decision."""
    from gumleaf.base.text import printable
    from gumleaf.cli import output

    held = archive().held()
    if as_json:
        return output.emit(held)
    for sip in held:
        output.headline(
            "held",
            f"{sip.ingest_id[:8]}  {sip.sip} as {sip.external_id}, since {sip.since:%Y-%m-%d %H:%M} UTC",
        )
        typer.echo("".join(f"  - {reason}\n" for reason in sip.reasons), nl=False)
        typer.echo(printable(f"  sent by {sip.submitted_by}"))
        for one in sip.fields:
            typer.echo(
                printable(f"  {one.field}: {'; '.join(one.old) or '(empty)'} -> {'; '.join(one.new) or '(empty)'}")
            )
        typer.echo(f"  To decide on just these reasons, add: --seen {sip.seen}")
        if sip.full_list:
            typer.echo(printable(f"  {sip.full_list} lists all."))
    return typer.echo(
        "Decide with: gumleaf review accept INGEST   (or reject)" if held else "Nothing is waiting for review."
    )


@app.command()
def accept(ingest: Ingest, reason: Reason = "", by: By = None, seen: Seen = None, as_json: Json = False) -> None:
    """Store a held SIP.

    \b
    Example:
      gumleaf review accept 3f2a9c1e --reason "The depositor confirmed the zips"
    """
    _decide(ingest, reason, by, seen, accepted=True, as_json=as_json)


@app.command()
def reject(ingest: Ingest, reason: Reason = "", by: By = None, seen: Seen = None, as_json: Json = False) -> None:
    """Send a held SIP to quarantine.

    \b
    Example:
      gumleaf review reject 3f2a9c1e --reason "Please send the files unzipped"
    """
    _decide(ingest, reason, by, seen, accepted=False, as_json=as_json)


@app.command("take-back")
def take_back(ingest: Ingest, as_json: Json = False) -> None:
    """Give up a held SIP of your own."""
    from gumleaf.cli import output

    with archive() as opened:
        result = opened.take_back(ingest)
    output.emit([result]) if as_json else output.ingested(result)
    output.end([] if result.outcome == "rejected" else [result.outcome])


def _decide(ingest: str, reason: str, by: str | None, seen: str | None, *, accepted: bool, as_json: bool) -> None:
    from gumleaf.cli import output

    with archive() as opened:
        result = (opened.accept if accepted else opened.reject)(ingest, reason, by=by, seen=seen)
        output.emit([result]) if as_json else output.ingested(result)
    output.end([result.outcome])
