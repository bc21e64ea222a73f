"""What of an asset is withdrawn or deleted, in words. Storage is asked too, since the catalogue may be lost."""

from collections.abc import Callable, Iterable

from gumleaf.aip.history import History
from gumleaf.base.problems import Code, Gone, Problem
from gumleaf.model import names
from gumleaf.model.deletions import Deletion, deleted_error, withdrawn_error
from gumleaf.model.files import FileRecord
from gumleaf.preservation.witnesses import Decisions
from gumleaf.repository import Repository
from gumleaf.storage.locations import Locations


class Withdrawals:
    """Those of one asset, as they are now."""

    def __init__(self, repository: Repository, locations: Locations, asset_id: str) -> None:
        self._decisions = Decisions.of(repository, locations, asset_id)
        self.requested = [*self._decisions.due, *self._decisions.requested]
        """Those that storage has not followed yet, be they approved or not."""

    def require_the_asset(self) -> None:
        for deletion in (one for one in self.requested if one.is_of_the_whole):
            raise deleted_error(deletion) if deletion.state == "approved" else withdrawn_error(deletion, "This asset")

    def require_none_since(self, history: History) -> None:
        """For a reader that has taken its history a while ago."""
        latest = self._decisions.history
        since = latest.tombstones.keys() - history.tombstones.keys() if latest else ()
        for deletion in (one for one in self._decisions.approved if one.request_id in since):
            message = "A file of this asset was deleted meanwhile. Try again."
            raise deleted_error(deletion) if deletion.is_of_the_whole else Gone([Problem(Code.WITHDRAWN, "", message)])

    def require_files(self, files: Iterable[FileRecord] | None) -> None:
        """None stands for all that the asset has stored, as in its tars and its metadata."""
        for deletion in self.requested:
            if files is None or any(deletion.is_about(one) for one in files if one.role == "content" or one.special):
                advice = " Its other files can be had one by one."
                raise withdrawn_error(deletion, "A file that this would contain", advice)

    def require_earlier_values(self) -> None:
        """For a revision that is not the latest."""
        for deletion in (one for one in self.requested if one.field and one.state == "approved"):
            raise withdrawn_error(deletion, "This revision")

    def require_the_version(self, number: int) -> None:
        """For one that storage does not have. Its tombstone may have been lost."""
        for deletion in self._decisions.approved:
            if deletion.is_of_the_whole and number <= (deletion.version or 0):
                raise deleted_error(deletion)

    def require_not_deleted(self, path: str | None, is_told: Callable[[Deletion], bool] = lambda _: True) -> None:
        """For a file, or without one a version, that was not found."""
        spellings = [one + end for one in names.meant_by(path) for end in ("", "/")] if path else []
        for deletion in reversed(self._decisions.approved):
            if (not deletion.field) and (path is None or any(map(deletion.names, spellings))) and is_told(deletion):
                raise deleted_error(deletion)
