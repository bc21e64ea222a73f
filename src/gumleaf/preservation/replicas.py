"""Brings one asset's copy in a late or cold location up to date. The caller holds the asset's replica lock.

Content comes first, so a copy names only what was read back there. One that is interrupted is whole as of the commit
that it had before, or else of the latest.
"""

from collections.abc import Container, Iterator

from gumleaf.aip.history import History
from gumleaf.base.problems import Code, Damage, Problem, SystemFault
from gumleaf.base.progress import Meter
from gumleaf.base.streams import ahead
from gumleaf.catalogue import damage, lag
from gumleaf.preservation import losses
from gumleaf.preservation.cold_copies import ColdCopy
from gumleaf.preservation.remains import salvaged_digest
from gumleaf.repository import Repository
from gumleaf.storage import copies, reading
from gumleaf.storage.backend import (
    Backend,
    Cold,
    Source,
    coldness_of,
    get,
    holds,
    is_partly_cold,
    misread,
    put_once,
)
from gumleaf.storage.copies import Expected
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import INVENTORY, SIDECAR, Inventory, StoredFile


class Replica:
    def __init__(self, repository: Repository, locations: Locations, backend: Backend, history: History) -> None:
        self._repository, self._locations, self._backend = repository, locations, backend
        self._history, self._inventory = history, history.inventory
        self._files = [file for version in history.inventory.versions for file in version.added]
        self._sizes: dict[str, int] = {}
        self._verified: set[str] = set()
        self._lacking: set[str] = set()
        self._is_cold = False
        self.bytes = 0
        self.has_changed = False
        self.problems: list[Problem] = []
        """About files that it lacks or has lost."""

    def catch_up(self) -> None:
        """A file that no copy can give is left out, so that later versions are copied. The copy then still lags."""
        self._locations.require_writable(self._backend)
        self._sizes = self._backend.walk(self._inventory.root)
        if self._backend.name in self._locations.late:
            self._fill(self._files, self._sizes)

    def freeze(self) -> None:
        """After `catch_up`."""
        if self._backend.name not in self._repository.cold_names:
            return
        cold, sizes = ColdCopy(self._repository, self._locations, self._backend, self._inventory), self._sizes
        for file in (file for file in self._files if cold.is_due(file.path, sizes.get(file.path))):
            if file.path in self._verified or self._is_whole(file, sizes[file.path]):
                self.problems += cold.freeze(file)
                self.has_changed = True
            else:
                where = f"{self._backend.name}/{self._inventory.root}/{file.path}"
                self.problems.append(Problem(Code.COPY_DAMAGED, where, "This is damaged, and stays warm for an audit."))
        cold.save()
        self._is_cold = bool(cold.listed)

    def record(self) -> None:
        """Last of all, so that what was interrupted is done again."""
        asset_id, name, is_cold = self._inventory.asset_id, self._backend.name, self._is_cold
        self._locations.require_unchanged(self._backend)
        if damaged := [one for one in self.problems if one.code in (Code.COPY_DAMAGED, Code.COPY_MISSING)]:
            self._repository.note_damage(asset_id, [name], damaged[0])
        is_all_verified = self._verified.issuperset(file.path for file in self._files)
        with self._repository.catalogue.writing() as connection:
            known = damage.outcome_in(connection, asset_id, name)
            is_known_as_good = known != "damaged" and (is_all_verified or known in ("good", "repaired", "cold"))
            outcome = ("cold" if is_cold or known == "cold" else "good") if is_known_as_good else None
            is_news = outcome and (is_all_verified or is_cold)
            lag.record(
                connection, asset_id, name, _whole_up_to(self._inventory, self._lacking), outcome if is_news else None
            )

    def _fill(self, files: list[StoredFile], sizes: dict[str, int]) -> None:
        backend, inventory = self._backend, self._inventory
        its = reading.root_inventory(backend, inventory.asset_id) if sizes else None
        if its:
            self._require_nothing_to_regain(its)
        named = {file for version in (its.versions if its else ()) for file in version.added}
        lacking = [file for file in files if file not in named or file.path not in sizes]
        self._note_losses(lacking, sizes)
        elsewhere = self._locations.primary.walk(inventory.root)
        for file in lacking:
            if file.path not in sizes or not self._is_whole(file, sizes[file.path]):
                self._copy(file, sizes, elsewhere.get(file.path))
        for path in elsewhere.keys() - sizes.keys():
            if path.startswith("logs/repair-") and (data := get(self._locations.primary, f"{inventory.root}/{path}")):
                put_once(backend, f"{inventory.root}/{path}", data)
            elif digest := salvaged_digest(path):
                source = Source.copy_in(self._locations.primary, f"{inventory.root}/{path}", elsewhere[path])
                copies.restore(backend, inventory.root, Expected(path, digest), [source])
        if its != inventory:
            self._publish(len(its.versions) + 1 if its and inventory.continues(its) else 1, sizes)

    def _require_nothing_to_regain(self, its: Inventory) -> None:
        """Its inventories may be all that names a lost commit. Raises Damage, or a fault that names cold files."""
        if back := losses.to_regain(self._repository, self._history, History.of(its)):
            keys = (f"{its.root}/{file.path}" for commit in back for file in its.versions[commit.number - 1].added)
            message = "This copy has commits that the others have lost, so it is left as it is. Run `gumleaf audit`."
            problem = Problem(Code.COPY_CONFLICT, f"{self._backend.name}/{its.root}", message)
            self._repository.note_damage(its.asset_id, (), problem)
            cold = [one for key in keys for one in coldness_of(self._backend, key)]
            raise SystemFault([problem, *cold]) if cold else Damage([problem])

    def _note_losses(self, lacking: list[StoredFile], sizes: dict[str, int]) -> None:
        reached = self._repository.reached(self._inventory.asset_id, self._backend.name)
        if any(file.path not in sizes for file in self._inventory.files_as_of(reached).intersection(lacking)):
            message = "Files that this location had were missing, and are copied again."
            self.problems.append(Problem(Code.COPY_REPAIRED, f"{self._backend.name}/{self._inventory.root}", message))

    def _is_whole(self, file: StoredFile, size: int) -> bool:
        """One that is cold was verified before it went there."""
        try:
            if copies.digest_in(self._backend, f"{self._inventory.root}/{file.path}", size) == file.sha256:
                self._verified.add(file.path)
        except Cold:
            return True
        return file.path in self._verified

    def _copy(self, file: StoredFile, sizes: dict[str, int], size: int | None) -> None:
        key = f"{self._inventory.root}/{file.path}"
        size = size or max(other.walk(self._inventory.root).get(file.path, 0) for other in self._locations.up)

        def write(chunks: Iterator[bytes]) -> None:
            self._backend.replace(key, Meter("Copying", size).counting(ahead(chunks, size)), size)

        try:
            reading.ObjectReader(self._locations, self._inventory).fetch(file, write)
        except (Damage, SystemFault) as error:
            if not (isinstance(error, Damage) or is_partly_cold(error)):
                raise
            message = "This was not copied here, since no copy of it is whole and warm. An audit says more."
            self.problems.append(Problem(Code.COPY_MISSING, f"{self._backend.name}/{key}", message))
            self._lacking.add(file.path)
            return
        if not self._is_whole(file, size):
            raise misread(self._backend, key)
        sizes[file.path], self.bytes, self.has_changed = size, self.bytes + size, True

    def _publish(self, since: int, sizes: dict[str, int]) -> None:
        """The latest commit appears at one write: its digest file, which the root's inventory matches by then."""
        self._locations.require_unchanged(self._backend)
        first = {INVENTORY: 0, f"v{self._inventory.head.number}/{SIDECAR}": 1}
        expected = copies.expected_files(self._locations.without_late, self._inventory, since)
        for file in sorted(expected, key=lambda file: first.get(file.path, 2)):
            key = f"{self._inventory.root}/{file.path}"
            if file.data is not None and not (file.path in sizes and holds(self._backend, key, file.data)):
                copies.restore(self._backend, self._inventory.root, file, [])
                self.has_changed = True


def _whole_up_to(inventory: Inventory, lacking: Container[str]) -> int:
    """The last commit before the first that has one of these files."""
    incomplete = (one.number for one in inventory.versions if any(file.path in lacking for file in one.added))
    return next(incomplete, inventory.head.number + 1) - 1


def note_how_far(repository: Repository, backend: Backend, inventory: Inventory) -> None:
    """For a rebuild: what a late copy has by its inventory and its listing. Whether that is sound, an audit says."""
    if (its := reading.root_inventory(backend, inventory.asset_id)) and inventory.continues(its):
        lacking = {file.path for one in its.versions for file in one.added} - backend.walk(its.root).keys()
        with repository.catalogue.writing() as connection:
            lag.record(connection, its.asset_id, backend.name, _whole_up_to(its, lacking), None)


def lags(repository: Repository, backend: Backend, inventory: Inventory) -> bool:
    return repository.reached(inventory.asset_id, backend.name) < inventory.head.number
