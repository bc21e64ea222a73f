"""Chooses the cold files that are read back, within the month's budget."""

from collections import defaultdict
from itertools import islice

from gumleaf.base.clock import now
from gumleaf.catalogue import cold_files
from gumleaf.catalogue.cold_files import Candidate
from gumleaf.preservation import recalling
from gumleaf.repository import Repository
from gumleaf.storage import ocfl
from gumleaf.storage.locations import Locations

_SPENT = "cold sample"
"""A fact: the month, and the bytes that were recalled in it."""
_MAX_FILES = 1000
"""For one audit."""


def ask_for_a_sample(repository: Repository, locations: Locations) -> None:
    """The longest unread first. Raises RecallRefused."""
    if not (backends := {one.name: one for one in locations.up if one.name in repository.cold_names}):
        return
    catalogue, start = repository.catalogue, now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    with catalogue.lock(_SPENT):
        month, _, noted = (catalogue.fact(_SPENT) or "").partition(" ")
        spent = int(noted) if month == f"{start:%Y-%m}" else 0
        left, chosen = repository.settings.audit.cold_bytes_per_month - spent, defaultdict[str, list[Candidate]](list)
        for file in islice(cold_files.longest_unread(catalogue, backends, start, left), _MAX_FILES):
            if 0 <= file.size <= left:
                chosen[file.asset_id].append(file)
                left -= file.size
        for asset_id, files in chosen.items():
            wanted = [(backends[one.location], f"{ocfl.object_root(asset_id)}/{one.path}") for one in files]
            recalling.ask(repository, asset_id, wanted)
            spent += sum(one.size for one in files)
            catalogue.set_fact(_SPENT, f"{start:%Y-%m} {spent}")
