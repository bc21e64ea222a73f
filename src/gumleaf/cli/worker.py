"""`gumleaf worker`."""

from typing import Annotated

import typer

from gumleaf.cli.options import archive

app = typer.Typer()


@app.command()
def worker(
    pool: Annotated[str, typer.Option(help="The process work pool. It is made if need be.")] = "gumleaf",
    limit: Annotated[int, typer.Option(min=1, help="The most retrievals at a time, and as many other runs.")] = 6,
    name: Annotated[
        str | None, typer.Option(help="For `jobs` and the Prefect UI. Default: host and process id.")
    ] = None,
) -> None:
    """Add this machine: it runs deployments, shares in large jobs and loads from the inbox, until Ctrl-C.

    \b
    Example:
      PREFECT_API_URL=https://prefect.example.org/api gumleaf worker
    """
    import re

    from gumleaf.base.home import Home
    from gumleaf.model.actors import Permission
    from gumleaf.operations import LoadFromInbox
    from gumleaf.policy.permissions import permits
    from gumleaf.service.serve import serve_worker

    if name is not None and not re.fullmatch(r"[\w.-]{1,100}", name):
        raise typer.BadParameter("It has up to 100 letters, digits and . _ -", param_hint="--name")
    actor = archive().require(Permission("worker", "reader"))
    serve_worker(Home.at(), pool, limit, name, typer.echo, loads=permits(actor, LoadFromInbox.permission))
