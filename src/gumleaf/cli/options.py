"""Options that several commands share."""

import os
import pwd
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from gumleaf.api import Archive
    from gumleaf.model.actors import Role

Home = Annotated[Path | None, typer.Option(help="The archive's folder. Default: GUMLEAF_HOME, or your data folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line, and nothing else.")]
Csv = Annotated[bool, typer.Option("--csv", help="Print CSV, and nothing else.")]
MaxSeconds = Annotated[float | None, typer.Option(min=0, help="Start no further asset after this time.")]
MaxBytes = Annotated[int | None, typer.Option(min=0, help="Start no further asset after reading this much.")]
Audience = Annotated[
    str | None, typer.Option(metavar="WHO", help="staff, readers or public. Default: as its collection, or staff.")
]
AssetId = Annotated[str, typer.Argument(metavar="ID", help="An external id or an asset id.")]
EitherId = Annotated[str, typer.Argument(metavar="ID", help="An asset or a collection.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="FIELD=VALUE", help="Replace a field. Repeat it for more; FIELD= removes one."),
]
Receipt = Annotated[
    Path | None, typer.Option(metavar="FILE", help="An .html or .csv. Default: in the archive's reports/.")
]
EveryAsset = Annotated[bool, typer.Option("--all", help="Every asset, with no budget.")]
Limit = Annotated[int, typer.Option(min=0, help="Show at most this many; 0 for all.")]
Offset = Annotated[int, typer.Option(min=0, help="Skip this many, for the next page.")]
_SHOWN = 100
RowLimit = Annotated[
    int | None, typer.Option(min=0, help=f"Show at most this many; 0 for all. Default: {_SHOWN}, or all as data.")
]


def rows_to_show(limit: int | None, is_data: bool) -> int | None:
    """What a `RowLimit` means. None is all."""
    return _SHOWN if limit is None and not is_data else limit or None


def archive() -> "Archive":
    from gumleaf.cli.standby import ArchiveWithStandby

    _keep_root_out()
    return ArchiveWithStandby()


def require(command: str, role: "Role") -> None:
    """Declares a command that is no operation of `Archive`."""
    from gumleaf.model.actors import Permission

    archive().require(Permission(command, role))


def _keep_root_out() -> None:
    """The home's owner could not add to, repair or erase what root had stored, nor take a lock that root had made."""
    from gumleaf.base import home
    from gumleaf.base.problems import UsageError

    where = home.Home.at()
    # gumleaf made this folder, whereas an operator may have made the home and its settings.
    if os.geteuid() != 0 or not where.claimed.exists() or (owner := where.claimed.stat().st_uid) == 0:
        return
    try:
        name = pwd.getpwuid(owner).pw_name
    except KeyError:
        name = f"#{owner}"
    raise UsageError(
        f"This archive belongs to {name}, who could not change what root writes there. "
        f"Run `{shlex.join(['sudo', '-u', name, 'gumleaf', '--home', str(where.path)])} ...` instead."
    )
