"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from gumleaf.api import Archive

Home = Annotated[Path | None, typer.Option(help="The archive's folder. Default: GUMLEAF_HOME, or your data folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line, and nothing else.")]
Csv = Annotated[bool, typer.Option("--csv", help="Print CSV, and nothing else.")]
MaxSeconds = Annotated[float | None, typer.Option(min=0, help="Start no further asset after this time.")]
MaxBytes = Annotated[int | None, typer.Option(min=0, help="Start no further asset after reading this much.")]
AssetId = Annotated[str, typer.Argument(metavar="ID", help="An external id or an asset id.")]


def archive() -> "Archive":
    from gumleaf.api import Archive

    return Archive()


def require_role_for(command: str) -> None:
    """For the commands that are no operation of `Archive`."""
    from gumleaf.administration import permissions
    from gumleaf.base import home

    permissions.authorised(home.Home.at(), command)
