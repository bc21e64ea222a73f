"""What is known of deletions. The catalogue, the log and each location are witnesses, and any one of them is enough."""

from datetime import datetime

from attrs import frozen

from gumleaf.aip import tombstones
from gumleaf.aip.history import History
from gumleaf.aip.loss import Loss, Lost
from gumleaf.base.clock import EPOCH
from gumleaf.catalogue import deletions as catalogued
from gumleaf.catalogue import holdings
from gumleaf.model.deletions import Deletion
from gumleaf.repository import Repository
from gumleaf.storage import deletions
from gumleaf.storage.locations import Locations


def learn(repository: Repository, locations: Locations, asset_id: str = "") -> list[Deletion]:
    """Of one asset or of all. The catalogue knows them too from now on."""
    remembered = _remembered(repository, asset_id)
    known = deletions.known(locations, asset_id, remembered)
    for deletion in set(known).difference(remembered):
        with repository.catalogue.writing() as connection:
            catalogued.record(connection, deletion)
    return known


def tell_every_location(locations: Locations, known: list[Deletion]) -> list[Deletion]:
    """Returns the approvals that one lacked. It was away or has been restored, so it may have what was deleted."""
    lacked = deletions.spread(locations, known) if locations.has_primary and not locations.shared else []
    for deletion in (approved := [one for one in lacked if one.state == "approved"]):
        deletions.mark(locations, deletion.asset_id, "open")
    return approved


def _remembered(repository: Repository, asset_id: str) -> list[Deletion]:
    """The catalogue has those of every batch of the log that it has read."""
    with repository.catalogue.reading() as connection:
        return [deletion for deletion, _ in catalogued.listed(connection, asset_id or None)]


@frozen
class Decisions:
    """The requests about one asset, and how far storage has followed them. Finding that out writes nothing."""

    requested: list[Deletion]
    approved: list[Deletion]
    history: History | None = None
    """After a loss, what is left. It is only looked for where a deletion is approved."""
    loss: Loss | None = None
    lost_at: datetime = EPOCH
    """The date of the latest lost commit, if the catalogue knows it."""

    @classmethod
    def of(cls, repository: Repository, locations: Locations, asset_id: str) -> "Decisions":
        known = deletions.known(locations, asset_id, _remembered(repository, asset_id))
        requested, approved = ([one for one in known if one.state == state] for state in ("requested", "approved"))
        try:
            return cls(requested, approved, repository.find(locations, asset_id) if approved else None)
        except Lost as lost:
            with repository.catalogue.reading() as connection:
                dates = [commit.at for commit in holdings.commits_after(connection, asset_id, (0, 0))]
            return cls(requested, approved, lost.loss.intact, lost.loss, max(dates, default=EPOCH))

    def is_lost_since(self, deletion: Deletion) -> bool:
        """Whether something is lost that came after this deletion."""
        return self.loss is not None and not deletion.has_seen(self.loss.version, self.lost_at)

    @property
    def due(self) -> list[Deletion]:
        """Those that storage has yet to follow. The latest of the whole asset is first, since it spares all reading."""
        due = (one for one in self.approved if tombstones.is_due(one, self.history) or self._lacks_its_grave(one))
        return sorted(due, key=lambda one: (one.is_of_the_whole, one.requested_at), reverse=True)

    def _lacks_its_grave(self, deletion: Deletion) -> bool:
        """An asset that is deleted keeps an object, which tells a later SIP what has happened."""
        if not deletion.is_of_the_whole or (self.history and deletion.request_id in self.history.tombstones):
            return False
        return not self.is_lost_since(deletion) and tombstones.is_for_all(deletion, self.history)
