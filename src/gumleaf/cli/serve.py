"""`gumleaf serve`, `desk`, `password`, `deploy` and `enduro-worker`."""

from typing import Annotated

import typer

from gumleaf.cli.options import Json, require

app = typer.Typer()
DeskPort = Annotated[int | None, typer.Option(min=0, max=65535, help="The desk's port on 127.0.0.1. Default: 4280.")]
PublicPort = Annotated[
    int | None, typer.Option(min=0, max=65535, help="The public site's port, once public.url is set. Default: 4281.")
]


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The Prefect UI's port on 127.0.0.1.")] = 4200,
    desk_port: DeskPort = None,
    public_port: PublicPort = None,
) -> None:
    """Start the desk, the Prefect UI, the schedules and the inbox, until Ctrl-C.

    \b
    Example:
      gumleaf serve
      cp letters.zip INBOX/letters.tmp && mv INBOX/letters.tmp INBOX/letters.zip
    """
    from gumleaf.base.home import Home
    from gumleaf.service import serve

    require("serve", "archivist")
    serve.serve(Home.at(), port, desk_port, typer.echo, public_port)


@app.command()
def desk(port: DeskPort = None, public_port: PublicPort = None) -> None:
    """Start the desk and its API beside your own Prefect server, until Ctrl-C.

    \b
    Example:
      PREFECT_API_URL=http://127.0.0.1:4200/api gumleaf desk
    """
    from gumleaf.base.home import Home
    from gumleaf.service import serve

    require("desk", "archivist")
    serve.serve_desk(Home.at(), port, typer.echo, public_port)


@app.command()
def cool_down() -> None:
    """End the process that commands keep warm, with its Prefect server. By itself it ends once it has been idle.

    \b
    Example:
      gumleaf cool-down && umount /mnt/archive
    """
    from gumleaf.base.home import Home
    from gumleaf.cli import standby

    require("cool-down", "archivist")
    print("It has ended." if standby.end(Home.at(), typer.echo) else "Nothing was kept warm.")


@app.command()
def password(as_json: Json = False) -> None:
    """Show the password for the Prefect UI and API of `gumleaf serve`.

    \b
    Example:
      export PREFECT_API_URL=http://127.0.0.1:4200/api PREFECT_API_AUTH_STRING=$(gumleaf password)
      prefect flow-run ls
    """
    import json

    from gumleaf.base.home import Home
    from gumleaf.base.problems import UsageError
    from gumleaf.service.secret_files import saved_password
    from gumleaf.service.server import served

    require("password", "admin")
    home = Home.at()
    running = served(home)
    if running and not running.password:
        raise UsageError("`gumleaf serve` uses your own Prefect server, whose password gumleaf does not keep.")
    found = running.password if running else saved_password(home)
    if not found:
        raise UsageError(f"{home.path} has no password yet. `gumleaf serve` makes one when it first starts.")
    print(json.dumps({"password": found}) if as_json else found)


@app.command()
def deploy(
    pool: Annotated[
        str | None, typer.Option(help="The process work pool. Default: where they are, or gumleaf.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Register the deployments and block types with your own Prefect server. What you have set there stays.

    \b
    Example:
      PREFECT_API_URL=http://127.0.0.1:4200/api gumleaf deploy
      gumleaf worker --pool gumleaf
    """
    import json
    from statistics import mode

    from gumleaf.base.home import Home
    from gumleaf.base.problems import UsageError
    from gumleaf.service import connection

    require("deploy", "admin")
    if not connection.configured_url():
        raise UsageError("Set PREFECT_API_URL to your Prefect server. Without one of your own, use `gumleaf serve`.")
    with connection.connected(Home.at()):
        from gumleaf.service import deployments

        pools = deployments.deploy(pool)
    for name, its_pool in pools.items():
        print(json.dumps({"deployment": name, "pool": its_pool}) if as_json else f"deployed  {name}")
    if not as_json:
        print(f"Start a worker with: gumleaf worker --pool {mode(pools.values())}")


@app.command()
def enduro_worker() -> None:
    """Serve Enduro's preprocessing, poststorage and postbatch workflows, until Ctrl-C.

    \b
    Example:
      GUMLEAF_ENDURO__SHARED_PATH=/home/enduro/shared gumleaf enduro-worker
    """
    from importlib.util import find_spec

    from gumleaf.base.home import Home
    from gumleaf.base.problems import Code, fault

    require("enduro-worker", "depositor")
    if not find_spec("temporalio"):
        raise fault(Code.SETTINGS_INVALID, "This needs gumleaf's extra `enduro`. Install it.")
    from gumleaf.enduro import worker

    worker.run(Home.at(), typer.echo)
