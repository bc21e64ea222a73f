"""One archive's parts, put together from its settings."""

import json
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import evolve

from gumleaf.aip.history import History
from gumleaf.aip.loss import Loss, Lost
from gumleaf.base import scratch
from gumleaf.base.clock import now
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, Problem, SystemFault, UsageError, fault
from gumleaf.base.settings import S3Location, Settings, is_block_name
from gumleaf.catalogue import collections, damage, deletions, holdings, lag
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.sound_assets import HIGHEST, LOST
from gumleaf.storage import locations, reading
from gumleaf.storage.backend import Backend
from gumleaf.storage.disk import Disk
from gumleaf.storage.fence import Fence
from gumleaf.storage.locations import Locations

if TYPE_CHECKING:
    from gumleaf.storage.remote import Remote

REPLICATED = "replicated"
"""A fact: the locations that a replication has begun for since the last change."""
_SCANNED = "has_scanned"
_MAX_NAMED = 20


class Repository:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.home, self.settings = home.make(), settings
        self.catalogue = Catalogue(settings.catalogue, home)
        self.last_locations: Locations | None = None

    @cached_property
    def backends(self) -> list[Backend]:
        made = [self._backend(location) for location in self.settings.storage.locations]
        for one in made:
            if any(other is not one and f"{one.name}/".startswith(f"{other.name}/") for other in made):
                raise fault(
                    Code.SETTINGS_INVALID,
                    f"{one.name} is named twice, or lies in another location.",
                    "storage.locations",
                )
        return made

    @property
    def location_names(self) -> list[str]:
        """As the backends have them, without the cost of making a client for S3."""
        return list(map(self._name_of, self.settings.storage.locations))

    def _name_of(self, location: str | S3Location) -> str:
        url = location if isinstance(location, str) else location.url
        return f"s3{url[2:]}".rstrip("/") if "://" in url else str(self.home.resolve(url))

    @cached_property
    def late_names(self) -> frozenset[str]:
        names = self._named_in(
            "later", self.settings.storage.later, self.location_names, "is none of storage.locations"
        )
        if names and names.issuperset(self.location_names):
            raise fault(Code.SETTINGS_INVALID, "The primary cannot be late, so one must be left.", "storage.later")
        return names

    @cached_property
    def cold_names(self) -> frozenset[str]:
        buckets = [name for name in self.location_names if "://" in name]
        return self._named_in("cold", self.settings.storage.cold, buckets, "is no S3 location of storage.locations")

    @property
    def replica_names(self) -> list[str]:
        """Of the locations for which `replicate` has work."""
        return sorted(self.late_names | self.cold_names)

    def _named_in(self, key: str, entries: Sequence[str | S3Location], among: list[str], cause: str) -> frozenset[str]:
        if strangers := (names := frozenset(map(self._name_of, entries))).difference(among):
            raise fault(
                Code.SETTINGS_INVALID, f"{min(strangers)} {cause}. Write it as it stands there.", f"storage.{key}"
            )
        return names

    def backend_named(self, name: str) -> Backend:
        wanted = {name.rstrip("/"), str(self.home.resolve(name)), str(Home.at(name).path)}
        if found := next((backend for backend in self.backends if backend.name in wanted), None):
            return found
        raise UsageError(f"{name} is none of storage.locations: {', '.join(backend.name for backend in self.backends)}")

    def _backend(self, location: str | S3Location) -> Backend:
        fence = Fence(self.catalogue.require_locks)
        if isinstance(location, str) and "://" not in location:
            assert not is_block_name(location), "gumleaf.blocks.resolve comes first"
            return Disk(self.home.resolve(location), fence)
        if isinstance(location, str) and not location.lower().startswith("s3://"):
            raise fault(
                Code.SETTINGS_INVALID,
                "A location is a folder, s3://bucket/prefix, or a block's name.",
                "storage.locations",
            )
        from gumleaf.storage.s3 import S3

        return S3(S3Location(url=f"s3{location[2:]}") if isinstance(location, str) else location, fence)

    def locations(self, *, set_up: bool = False, may_begin: bool = True) -> Locations:
        found = locations.open_all(self.backends, self.late_names, self.catalogue, set_up=set_up, may_begin=may_begin)
        found = evolve(found, note_change=self.wake_replication, reached=self.reached) if self.replica_names else found
        self.last_locations = evolve(found, report_damage=partial(self.note_damage, since=now()))
        return self.last_locations

    def reached(self, asset_id: str, location: str) -> int:
        with suppress(SystemFault), self.catalogue.reading() as connection:
            return lag.reached(connection, asset_id, location)
        return 0

    def wake_replication(self) -> None:
        with suppress(SystemFault):  # Its schedule makes up for that.
            if self.catalogue.fact(REPLICATED):
                self.catalogue.set_fact(REPLICATED, "")

    def note_damage(self, asset_id: str, names: Sequence[str], problem: Problem, since: datetime | None = None) -> None:
        """Every reader of storage reports here. If the catalogue is down, the reader's result still says so."""
        with suppress(SystemFault), self.catalogue.writing() as connection:
            if not (since and deletions.has_overlapped(connection, asset_id, since)):  # Then files went by right.
                damage.record_damage(connection, asset_id, names, str(problem))

    @contextmanager
    def scratch_folder(self, beside: Path | None = None) -> Iterator[Path]:
        """For work outside a flow run: in `work/`, or else in this folder. Recovery clears it like that of a run."""
        name = str(uuid.uuid4())
        folder = scratch.beside(beside, name) if beside else self.home.work / name
        with self.catalogue.lock(run_lock(name)):
            try:
                yield scratch.make(folder, self.home, "run", 0o700)
            finally:
                scratch.remove(folder)

    def remote(self, url: str) -> "Remote":
        from gumleaf.storage.remote import Remote  # s3fs is slow to import.

        return Remote(url, self.settings)

    def require_own_catalogue(self) -> None:
        if self.catalogue.is_postgres:
            locations.require_own_catalogue(self.backends, self.catalogue)

    def known_commits(self, asset_id: str) -> int:
        with self.catalogue.reading() as connection:
            return holdings.known_commits(connection, asset_id)

    def find(self, where: Locations, asset_id: str) -> History | None:
        """Storage answers. The catalogue only keeps a lost asset from passing for one that never was."""
        with self.catalogue.reading() as connection:  # Before storage, which is then never the one that lags.
            known, place = holdings.known_commits(connection, asset_id), holdings.latest_place(connection, asset_id)
        noted = self._noted_loss(asset_id)
        try:
            inventory, unsound = reading.find(where, asset_id, known), None
        except reading.NoInventory as error:
            inventory, unsound = error.intact, error if error.has_traces else None
        history = History.of(inventory) if inventory else None
        left = history.head.place if history else (0, 0)
        history = history if left > (0, 0) else None  # Notes alone are what a try to go on after a loss has left.
        if noted and left < (noted["version"], noted["revision"]) >= place:
            loss = Loss(history, **noted, has_traces=bool(unsound))
        elif unsound or place > left or (inventory and not history):  # Else only parity or the like has gone.
            loss = self._loss(asset_id, history, known, unsound)
        else:
            return history
        if silent := where.down or where.with_late.away:
            raise SystemFault(silent)
        with self.catalogue.reading() as connection:
            is_collection = collections.is_collection(connection, asset_id)
            lost = Lost(loss, holdings.external_id(connection, asset_id) if is_collection else None)
        where.report_damage(asset_id, [backend.name for backend in where.prompt], lost.problems[0])
        raise lost

    def note_loss(self, asset_id: str, loss: Loss) -> None:
        """Before its traces are moved. It stands until the asset has a later version or revision."""
        if not (before := self._noted_loss(asset_id)) or (before["version"], before["revision"]) <= loss.place:
            noted = {"version": loss.version, "revision": loss.revision, "what": loss.what}
            self.catalogue.set_fact(LOST + asset_id, json.dumps(noted))

    def _noted_loss(self, asset_id: str) -> dict[str, Any]:
        return dict(json.loads(self.catalogue.fact(LOST + asset_id) or "{}"))

    def highest_commit(self, asset_id: str) -> int:
        """That the asset has ever had, as far as the catalogue knows."""
        return max(self.known_commits(asset_id), int(self.catalogue.fact(HIGHEST + asset_id) or 0))

    def note_commit(self, asset_id: str, number: int) -> None:
        """For a number that the asset's row does not show, since it is deleted or storage has lost commits."""
        if number > int(self.catalogue.fact(HIGHEST + asset_id) or 0):
            self.catalogue.set_fact(HIGHEST + asset_id, str(number))

    def _loss(self, asset_id: str, intact: History | None, known: int, unsound: reading.NoInventory | None) -> Loss:
        left = intact.head.place if intact else (0, 0)
        with self.catalogue.reading() as connection:
            gone = holdings.commits_after(connection, asset_id, left)
        names = [f"Version {one.version}, revision {one.revision}, of {one.at:%Y-%m-%d}" for one in gone[:_MAX_NAMED]]
        names += [f"{len(gone) - _MAX_NAMED:,} more"] if gone[_MAX_NAMED:] else []
        version, revision = (gone[-1].version, gone[-1].revision) if gone else left
        if unsound and (unsound.number > known or not gone):
            names.append(f"the inventory of commit {unsound.number}")
            # Each that the catalogue does not know may have been a version.
            version += max(unsound.number - max(known, intact.head.number if intact else 0), 0)
        return Loss(intact, version, revision, "; ".join(names), bool(unsound))

    @property
    def has_scanned(self) -> bool:
        return self.catalogue.fact(_SCANNED) is not None

    def note_scan(self) -> None:
        if not self.has_scanned:
            with self.catalogue.lock(_SCANNED):
                self.catalogue.set_fact(_SCANNED, "true")


def asset_lock(asset_id: str) -> str:
    return f"asset {asset_id}"


def replica_lock(asset_id: str) -> str:
    """For writing to its late and cold copies. Whoever holds the asset's lock only tries this one."""
    return f"replica {asset_id}"


def run_lock(run_id: str) -> str:
    """Held for as long as a flow run lives. That it is free proves the run dead."""
    return f"run {run_id}"
