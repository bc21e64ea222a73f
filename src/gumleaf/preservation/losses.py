"""Lets an asset go on after commits of it were lost."""

import re

from gumleaf.aip.loss import Loss, Lost
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, fault
from gumleaf.base.version import SOFTWARE
from gumleaf.catalogue import damage
from gumleaf.model.records import Event
from gumleaf.preservation import repairs
from gumleaf.repository import Repository
from gumleaf.storage import attempts, commits, ocfl
from gumleaf.storage.backend import get
from gumleaf.storage.locations import Locations


def event_for(loss: Loss) -> Event:
    """It goes into the next commit, so that storage itself remembers."""
    return Event(type="fixity check", at=now(), outcome="lost", detail=loss.sentence, agent=SOFTWARE)


def make_room(repository: Repository, locations: Locations, asset_id: str, loss: Loss) -> None:
    """Sets aside what the lost commits have left, since the next one takes their folders. The caller holds the lock."""
    root, name = ocfl.object_root(asset_id), repairs.new_name()
    listings = {backend: backend.walk(root) for backend in locations.require_all().up}
    unfinished = attempts.unfinished(locations.primary, asset_id)
    _require_unchanged(repository, locations, asset_id, loss)
    repository.note_loss(asset_id, loss)
    intact = loss.intact.head.number if loss.intact else 0
    for backend, listing in listings.items():
        for path, size in listing.items():
            folder = re.match(r"v(\d+)/", path)
            if int(folder[1]) > intact if folder else not (intact or path.startswith("logs/")):
                repairs.move_aside(backend, root, path, size, name)
            elif (
                path == ocfl.INVENTORY and loss.intact and get(backend, f"{root}/{path}") != loss.intact.inventory.data
            ):
                repairs.set_aside(backend, root, path, size, name)
    for attempt in unfinished:  # They build on a history that has ended.
        commits.close(locations, attempt)
    with repository.catalogue.writing() as connection:
        damage.forget_copies(connection, asset_id)


def _require_unchanged(repository: Repository, locations: Locations, asset_id: str, loss: Loss) -> None:
    """While the SIP was checked, a backup may have been restored, or another writer may have taken over."""
    try:
        repository.find(locations, asset_id)
    except Lost as lost:
        if lost.loss == loss:
            return
    raise fault(Code.BUSY, "What storage has of this asset has changed meanwhile. Try again.")
