"""`gumleaf notify`."""

from typing import Annotated

import typer

from gumleaf.cli.options import Json, archive

app = typer.Typer()


@app.command()
def notify(
    test: Annotated[bool, typer.Option("--test", help="Send a test instead.")] = False, as_json: Json = False
) -> None:
    """Send the notices that wait to each of notify.urls. The service does that by itself."""
    from gumleaf.base.text import count
    from gumleaf.cli import output

    found = archive().notify(test=test)
    if as_json:
        output.emit(found)
    else:
        for one in found:
            output.headline(one.outcome, f"{one.recipient}: {'a test' if test else count(one.notices, 'notice')}")
        if not found:
            typer.echo("Nobody is told. Set notify.urls.")
    output.end(one.outcome for one in found)
