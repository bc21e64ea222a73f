"""Keeps what is withdrawn or deleted from being delivered. Storage is asked too, since the catalogue may be lost."""

from collections.abc import Iterable

from gumleaf.aip.history import History
from gumleaf.base.problems import Code, Gone, Problem
from gumleaf.catalogue import deletions as catalogued
from gumleaf.model import names
from gumleaf.model.deletions import deleted_error, hidden, withdrawn_error
from gumleaf.model.files import FileRecord
from gumleaf.repository import Repository
from gumleaf.storage import deletions, switching
from gumleaf.storage.locations import Locations


class Withdrawals:
    """Those of one asset, as they are now."""

    def __init__(self, repository: Repository, locations: Locations, asset_id: str) -> None:
        with repository.catalogue.reading() as connection:
            remembered = [deletion for deletion, _ in catalogued.listed(connection, asset_id)]
        known = sorted([*remembered, *deletions.known(locations, asset_id)], key=lambda one: one.state != "requested")
        latest = {one.request_id: one for one in known}.values()
        self.requested = [one for one in latest if one.state == "requested"]
        self.approved = [one for one in latest if one.state == "approved"]
        self._unfinished = [
            one
            for one in self.approved
            if not any(switching.has_switched(backend, asset_id, one.request_id) for backend in locations.up)
        ]

    def require_the_asset(self) -> None:
        for deletion in self._unfinished:
            message = "A file of this asset is being deleted. Try again when that is done."
            raise deleted_error(deletion) if deletion.is_of_the_whole else Gone([Problem(Code.WITHDRAWN, "", message)])
        for deletion in (one for one in self.requested if one.is_of_the_whole):
            raise withdrawn_error(deletion, "This asset")

    def require_none_since(self, history: History) -> None:
        for deletion in (one for one in self.approved if one.request_id not in history.tombstones):
            message = "A file of this asset was deleted meanwhile. Try again."
            raise deleted_error(deletion) if deletion.is_of_the_whole else Gone([Problem(Code.WITHDRAWN, "", message)])

    def require_files(self, files: Iterable[FileRecord] | None) -> None:
        """None stands for all that the asset has stored, as in its tars and its metadata."""
        for deletion in self.requested:
            if files is None or any(
                one.role == "content" and deletion.covers(one.path, one.sha256, one.size) for one in files
            ):
                raise withdrawn_error(
                    deletion, "A file that this would contain", " Other files can be had with --file."
                )

    def require_not_deleted(self, path: str | None) -> None:
        """For a file, or without one a version, that was not found."""
        spellings = set(map(hidden, names.meant_by(path))) if path else set()
        for deletion in reversed(self.approved):
            if path is None or deletion.path_sha256 in spellings:
                raise deleted_error(deletion)
