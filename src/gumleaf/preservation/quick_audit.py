"""Audits small assets together, where all is well with them. It reads every byte, as the full audit does.

It can only find an asset good, and leaves any other to the full audit. It changes no copy, and so needs no lock.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property

from gumleaf.aip.history import History
from gumleaf.base.clock import now
from gumleaf.base.problems import GumleafError
from gumleaf.base.progress import Meter
from gumleaf.catalogue import log, sound_assets
from gumleaf.catalogue.sound_assets import Sound
from gumleaf.model.log import LogEntry
from gumleaf.model.results import AuditResult
from gumleaf.repository import Repository
from gumleaf.storage import copies, deletions
from gumleaf.storage.locations import Locations

_MAX_BYTES = 4 << 20


class QuickAudit:
    def __init__(self, repository: Repository, locations: Locations) -> None:
        self._repository, self._locations = repository, locations
        self._names = repository.location_names
        is_usual = locations.has_primary and not (locations.shared or repository.replica_names)
        self._applies = is_usual and len(locations.up) == len(self._names)
        self._seen = 0

    def good_among(
        self, asset_ids: Sequence[str], entry_of: Callable[[AuditResult, datetime], LogEntry]
    ) -> dict[str, AuditResult]:
        """They are recorded and logged as good."""
        if not self._applies:
            return {}
        with (catalogue := self._repository.catalogue).reading() as connection:
            sound = sound_assets.among(connection, asset_ids, self._names)
        if not (read := {one: size for one in self._without_deletions(sound) if (size := self._bytes_if_good(one))}):
            return {}
        with catalogue.writing() as connection:
            at = now()
            results = [
                AuditResult(
                    external_id=one.external_id,
                    asset_id=one.asset_id,
                    outcome="good",
                    copies=dict.fromkeys(self._names, "good"),
                    bytes=read[one],
                )
                for one in sound_assets.record_as_good(connection, list(read), self._names, at)
            ]
            log.add(connection, *(entry_of(one, at) for one in results))
        return {one.asset_id: one for one in results}

    def _without_deletions(self, sound: list[Sound]) -> list[Sound]:
        """A restored catalogue may not know of one that storage has. It does know of any later one.

        The first asset may be the only one of this audit, so the records of all are not listed for it.
        """
        self._seen += len(sound)
        if self._seen > 1:
            return [one for one in sound if one.asset_id not in self._all_with_deletions]
        return [one for one in sound if not deletions.assets_with_records(self._locations, one.asset_id)]

    @cached_property
    def _all_with_deletions(self) -> set[str]:
        return deletions.assets_with_records(self._locations)

    def _bytes_if_good(self, asset: Sound) -> int:
        Meter("Auditing")
        if self._repository.settings.storage.parity and not asset.has_parity:
            return 0
        with suppress(GumleafError):
            if found := copies.if_flawless(self._locations, asset.asset_id, _MAX_BYTES):
                inventory, size = found
                head = History.of(inventory).head
                is_in_step = (head.number, *head.place) == (asset.number, asset.version, asset.revision)
                return size if is_in_step and not any(one.gives_way for one in inventory.versions) else 0
        return 0
