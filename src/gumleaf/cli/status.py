"""`gumleaf status` and `doctor`."""

import os

import typer

from gumleaf.cli.options import Json, archive

app = typer.Typer()


@app.command()
def status(as_json: Json = False) -> None:
    """Show how safe the holdings are, what is waiting, running, held and quarantined, and recent results."""
    from gumleaf.base.text import count
    from gumleaf.cli import output

    opened = archive()
    found = opened.status()
    if as_json:
        return output.emit([found])
    typer.echo(
        f"Archive  {opened.home}: {count(found.assets, 'asset')}"
        + (f", {found.damaged:,} DAMAGED" if found.damaged else "")
        + (f", {found.infected:,} INFECTED" if found.infected else "")
    )
    typer.echo("Safety   " + "\n         ".join(sentence for _, sentence in found.safety.verdicts()))
    for outage in found.outages:
        typer.secho(f"Storage  {outage}", fg="red")
    if found.recalling:
        typer.echo(f"Recall   {count(found.recalling, 'cold file')} on the way; see `gumleaf jobs`")
    typer.echo(f"Service  {found.ui or _without_serve()}")
    typer.echo(
        f"SIPs     {found.waiting:,} waiting, {found.running:,} running, {found.retrying:,} to be retried, "
        f"{found.held:,} held, {found.quarantined:,} quarantined"
    )
    if found.held:
        typer.echo("         `gumleaf review list` shows what waits for a decision")
    if found.notices_pending:
        typer.echo(f"         {count(found.notices_pending, 'notice')} not yet taken; see `gumleaf notify --test`")
    if found.callbacks_pending:
        typer.echo(f"         {count(found.callbacks_pending, 'callback')} not yet taken")
    for number, delay in enumerate(found.delays):
        label = "" if number else "Delayed"
        typer.echo(f"{label:<9}{delay.sip}, since {delay.since:%Y-%m-%d %H:%M} UTC: {delay.reason}")
    if more := found.delayed - len(found.delays):
        typer.echo(f"         and {more:,} more")
    if found.deletions_requested or found.deletions_pending:
        requested = count(found.deletions_requested, "deletion")
        typer.echo(f"Delete   {requested} requested, {found.deletions_pending:,} pending; see `gumleaf delete list`")
    typer.echo()
    return output.table(found.recent, ["started", "outcome", "sip", "external_id", "message"])


def _without_serve() -> str:
    if os.environ.get("PREFECT_API_URL"):
        return "runs go to the Prefect server in PREFECT_API_URL; `gumleaf doctor` tries it"
    return "not running here; start it with `gumleaf serve`"


@app.command()
def doctor(as_json: Json = False) -> None:
    """Try each configured service, and say how to mend what fails."""
    from gumleaf.cli import output

    with archive() as opened:
        checks = opened.doctor()
    for check in checks:
        output.emit([check]) if as_json else output.headline(
            check.verdict, f"{' ' * (7 - len(check.verdict))}{check.service:<9}  {check.message}"
        )
    output.end(check.verdict for check in checks)
