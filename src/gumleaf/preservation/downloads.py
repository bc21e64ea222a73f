"""Which asset each DIP in the download area is of, so that a withdrawal can take it back."""

import hashlib
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from gumleaf.base import durable, scratch
from gumleaf.repository import Repository

_LABEL = ".gumleaf-asset"


def turn(repository: Repository, asset_id: str) -> AbstractContextManager[None]:
    """A DIP appears either before a withdrawal looks for it, or not at all."""
    return repository.catalogue.lock(f"downloads of {asset_id}")


def label(parcel: Path, asset_id: str) -> None:
    (parcel / _LABEL).write_text(_digest(asset_id))


def remove(repository: Repository, asset_id: str) -> None:
    with turn(repository, asset_id):
        for parcel in scratch.marked_in(repository.home.downloads, repository.home, "download"):
            with suppress(FileNotFoundError):
                if (parcel / _LABEL).read_text() == _digest(asset_id):
                    # The label goes last but for the mark, so that a removal that is interrupted is finished.
                    for path in parcel.iterdir():
                        if path.name not in (_LABEL, scratch.MARK):
                            durable.remove(path)
                    scratch.remove(parcel)


def _digest(asset_id: str) -> str:
    """A web server may show the label."""
    return hashlib.sha256(asset_id.encode()).hexdigest()
