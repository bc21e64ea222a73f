"""Lets an asset go on after commits of it were lost."""

import re

from gumleaf.aip.loss import Loss
from gumleaf.base.clock import now
from gumleaf.base.version import SOFTWARE
from gumleaf.model.records import Event
from gumleaf.preservation import repairs
from gumleaf.storage import attempts, commits, ocfl
from gumleaf.storage.locations import Locations


def event_for(loss: Loss) -> Event:
    """It goes into the next commit, so that storage itself remembers."""
    return Event(type="fixity check", at=now(), outcome="lost", detail=loss.sentence, agent=SOFTWARE)


def make_room(locations: Locations, asset_id: str, loss: Loss) -> None:
    """Sets aside what the lost commits have left, since the next one takes their folders. The caller holds the lock."""
    root, name = ocfl.object_root(asset_id), repairs.new_name()
    intact = loss.intact.head.number if loss.intact else 0
    for backend in locations.require_all().up:
        locations.require_unchanged(backend)
        # Inventories go last. While one is there, it tells of the loss even without a catalogue.
        for path, size in sorted(backend.walk(root).items(), key=lambda item: ocfl.INVENTORY in item[0]):
            folder = re.match(r"v(\d+)/", path)
            if int(folder[1]) > intact if folder else not (intact or path.startswith("logs/")):
                repairs.move_aside(backend, root, path, size, name)
    for attempt in attempts.unfinished(locations.primary, asset_id):  # They build on a history that has ended.
        commits.close(locations, attempt)
