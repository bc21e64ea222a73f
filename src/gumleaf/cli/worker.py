"""`gumleaf worker`."""

from typing import Annotated

import typer

from gumleaf.cli.options import require

app = typer.Typer()


@app.command()
def worker(
    pool: Annotated[str, typer.Option(help="The process work pool. It is made if need be.")] = "gumleaf",
    limit: Annotated[int, typer.Option(min=1, help="The most flow runs at a time.")] = 6,
) -> None:
    """Run the deployments of a work pool, on your own Prefect server or that of `gumleaf serve`, until Ctrl-C.

    \b
    Example:
      PREFECT_API_URL=https://prefect.example.org/api gumleaf worker
    """
    from gumleaf.base.home import Home
    from gumleaf.service.pool_worker import work

    require("worker", "reader")
    raise typer.Exit(work(Home.at(), pool, limit))
