"""`gumleaf legal-hold`, `retain` and `due`."""

from typing import Annotated

import typer

from gumleaf.cli.access import curated
from gumleaf.cli.options import EitherId, Json, archive

app = typer.Typer()
Reason = Annotated[str, typer.Option(help="Why. Only staff read it.")]


@app.command("legal-hold")
def legal_hold(
    id: EitherId,
    reason: Reason = "",
    lift: Annotated[bool, typer.Option("--lift", help="End it. That takes another archivist.")] = False,
    which: Annotated[str | None, typer.Option(metavar="HOLD", help="The one to end, by its id in `show`.")] = None,
    as_json: Json = False,
) -> None:
    """Refuse every deletion in and below a collection or an asset.

    \b
    Examples:
      gumleaf legal-hold harbour --reason "Case 17/2027"
      gumleaf legal-hold harbour --lift
    """
    with archive() as opened:
        curated(opened.legal_hold(id, reason, lift=lift, which=which), as_json)


@app.command()
def retain(
    id: EitherId,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="The last day on which it must be kept.")] = None,
    reason: Reason = "",
    lift: Annotated[bool, typer.Option("--lift", help="Take its own date away.")] = False,
    as_json: Json = False,
) -> None:
    """Refuse every deletion in and below it through a day. Then it is due, and nothing is deleted by that.

    \b
    Example:
      gumleaf retain invoices-2026 --until 2036-12-31 --reason "Tax law"
    """
    with archive() as opened:
        curated(opened.retain(id, until, reason, lift=lift), as_json)


@app.command()
def due(days: Annotated[int, typer.Option(min=0, help="How far to look ahead.")] = 30, as_json: Json = False) -> None:
    """List the retention dates, restrictions and grants that end soon, and the retention dates that have passed."""
    from gumleaf.cli import output

    found = archive().due(days)
    if as_json:
        return output.emit(found)
    output.table(found, ["on", "what", "external_id", "detail"])
    return None if found else typer.echo(f"Nothing falls due within {days:,} days.")
