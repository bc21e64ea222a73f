"""The `gumleaf` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import gc
import io
import os
import sys

import typer

from gumleaf.base.version import SOFTWARE
from gumleaf.cli import (
    access,
    audit,
    batch,
    collection,
    delete,
    edit,
    examine,
    export,
    files,
    grants,
    importing,
    ingest,
    inside,
    jobs,
    keeping,
    locations,
    log,
    notify,
    report,
    retrieve,
    review,
    search,
    serve,
    show,
    status,
    users,
    worker,
)
from gumleaf.cli.options import Home

_HELP = """A long-term digital archive. It scans, verifies, stores, indexes and returns packages.

\b
Examples:
  gumleaf demo
  gumleaf ingest photos/ --id photos-2026
  gumleaf search lighthouse
  gumleaf retrieve photos-2026 --to .

Exit status: 0 done; 1 system error; 2 wrong usage; 3 rejected, refused, restricted, damaged or unknown.
"""
_INTERRUPTED = 130

app = typer.Typer(
    help=_HELP,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for commands in (
    ingest,
    batch,
    importing,
    edit,
    retrieve,
    export,
    review,
    search,
    show,
    files,
    inside,
    access,
    grants,
    keeping,
    log,
    report,
    delete,
    audit,
    examine,
    locations,
    serve,
    worker,
    jobs,
    status,
    notify,
    users,
    collection,
):
    app.add_typer(commands.app)


def _version(wanted: bool) -> None:
    if wanted:
        print(SOFTWARE)
        raise typer.Exit


@app.callback()
def _options(
    home: Home = None,
    version: bool = typer.Option(
        False, "--version", callback=_version, is_eager=True, help="Show the version and exit."
    ),
) -> None:
    if home:
        os.environ["GUMLEAF_HOME"] = str(home.absolute())


def main() -> None:
    gc.set_threshold(50_000, 20, 100)  # Imports and file lists make many objects and little garbage.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal that lacks a letter must not cost the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="gumleaf")
    except SystemExit as ended:
        if ended.code == _INTERRUPTED:
            print("Interrupted. What is stored stays, and `gumleaf jobs` shows how far it came.", file=sys.stderr)
        raise
    except Exception as error:
        from gumleaf.cli.output import fail

        sys.exit(fail(error, as_json="--json" in sys.argv))
    finally:
        gc.freeze()  # Otherwise Python's exit spends half a second on collecting Prefect.
