"""Which asset each DIP in the download area is of, so that a withdrawal or a restriction can take it back."""

import hashlib
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from datetime import date, timedelta
from itertools import chain
from pathlib import Path

from gumleaf.base import durable, scratch
from gumleaf.base.clock import now
from gumleaf.base.problems import isolated
from gumleaf.base.spill import DiskDict
from gumleaf.catalogue import collections
from gumleaf.model import ids
from gumleaf.model.exports import AT_THE_DESK
from gumleaf.repository import Repository

_LABEL = ".gumleaf-asset"
_EXTENT = ".gumleaf-extent"
_CLOSES = ".gumleaf-closes"
_AHEAD = timedelta(minutes=10)
"""A web server asks nobody before it serves a DIP, so that must be gone by the time that its restriction starts."""


def turn(repository: Repository, asset_id: str) -> AbstractContextManager[None]:
    """A DIP appears either before a withdrawal or a restriction looks for it, or not at all."""
    return repository.catalogue.lock(f"downloads of {asset_id}")


def label(parcel: Path, asset_id: str, closes: date | None, extent: str) -> None:
    """`closes` is the first day of a restriction that is still to come. `extent` is a digest of what the DIP has."""
    (parcel / _EXTENT).write_text(extent)
    (parcel / _LABEL).write_text(_digest(asset_id))
    if closes:
        (parcel / _CLOSES).write_text(closes.isoformat())


def extent_of(dip: Path) -> str | None:
    """None if it has expired or was taken back."""
    with suppress(FileNotFoundError):
        return (dip.parent / _EXTENT).read_text() if dip.exists() else None
    return None


def _is_closing(parcel: Path) -> bool:
    try:
        return date.fromisoformat((parcel / _CLOSES).read_text()) <= (now() + _AHEAD).date()
    except FileNotFoundError:
        return False


def remove_closing(repository: Repository) -> None:
    """The DIPs on which a restriction is about to start."""
    for parcel in scratch.marked_in(repository.home.downloads, repository.home, "download"):
        with isolated([]):  # The next call tries again.
            if _is_closing(parcel):
                _remove_parcel(parcel)


def previews_of(repository: Repository, asset_id: str) -> Path:
    """They go whenever its DIPs do."""
    return repository.home.previews / _digest(asset_id)


def remove(repository: Repository, asset_id: str) -> None:
    _remove_all(repository, [asset_id])


def remove_exported(repository: Repository, asset_id: str) -> None:
    """Its package in each export that waits at the desk. Such an export lies beside an upload."""
    for package in list(repository.home.claimed.glob(f".upload-*/file/{AT_THE_DESK}/*_{ids.address(asset_id)}")):
        durable.remove(package)


def remove_within(repository: Repository, asset_id: str) -> None:
    """Of an asset, or of a collection and all in and below it."""
    _remove_all(repository, chain([asset_id], collections.members(repository.catalogue, asset_id)))


def _remove_all(repository: Repository, asset_ids: Iterable[str]) -> None:
    by_label: DiskDict[str] = DiskDict()
    for asset_id in asset_ids:
        with turn(repository, asset_id):  # A delivery that has passed its last check is waited for.
            by_label[_digest(asset_id)] = asset_id
            scratch.remove(previews_of(repository, asset_id))
    for parcel in scratch.marked_in(repository.home.downloads, repository.home, "download"):
        with suppress(FileNotFoundError):
            if owner := by_label.get((parcel / _LABEL).read_text()):
                with turn(repository, owner):
                    _remove_parcel(parcel)


def _remove_parcel(parcel: Path) -> None:
    """The label goes last but for the mark, so that a removal that is interrupted is finished."""
    for path in parcel.iterdir():
        if path.name not in (_LABEL, _CLOSES, scratch.MARK):
            durable.remove(path)
    scratch.remove(parcel)


def _digest(asset_id: str) -> str:
    """A web server may show the label."""
    return hashlib.sha256(asset_id.encode()).hexdigest()
