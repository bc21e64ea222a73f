"""Brings one asset's copy in a late or cold location up to date. The caller holds the asset's replica lock.

Content comes first, so a copy names only what was read back there. One that is interrupted is whole as of the commit
that it had before, or else of the latest.
"""

from collections.abc import Iterator
from contextlib import suppress

from gumleaf.aip.history import History
from gumleaf.base.problems import Code, Damage, Problem, SystemFault
from gumleaf.base.progress import Meter
from gumleaf.base.streams import ahead, sha256
from gumleaf.catalogue import damage, lag
from gumleaf.preservation.cold_copies import ColdCopy
from gumleaf.repository import Repository
from gumleaf.storage import copies, reading
from gumleaf.storage.backend import Backend, Cold, Missing, Unreadable, get, is_partly_cold, misread, put_once
from gumleaf.storage.copies import Expected
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import INVENTORY, SIDECAR, Inventory, StoredFile


class Replica:
    def __init__(self, repository: Repository, locations: Locations, backend: Backend, history: History) -> None:
        self._repository, self._locations, self._backend = repository, locations, backend
        self._inventory = history.inventory
        self._verified: set[str] = set()
        self.bytes = 0
        self.has_changed = False
        self.problems: list[Problem] = []
        """About files that it lacks or has lost."""

    def catch_up(self, *, freezes: bool) -> None:
        """A file that no copy can give is left out, so that it does not keep later versions from being copied."""
        backend, inventory = self._backend, self._inventory
        self._locations.require_writable(backend)
        sizes = backend.walk(inventory.root)
        files = [file for version in inventory.versions for file in version.added]
        if backend.name in self._locations.late:
            self._fill(files, sizes)
        is_cold = freezes and backend.name in self._repository.cold_names and self._freeze(files, sizes)
        self._locations.require_unchanged(backend)
        is_all_verified = self._verified.issuperset(file.path for file in files)
        with self._repository.catalogue.writing() as connection:
            known = damage.outcome_in(connection, inventory.asset_id, backend.name)
            is_known_as_good = known != "damaged" and (is_all_verified or known in ("good", "repaired", "cold"))
            outcome = ("cold" if is_cold or known == "cold" else "good") if is_known_as_good else None
            is_news = outcome and (is_all_verified or is_cold)
            lag.record(
                connection, inventory.asset_id, backend.name, inventory.head.number, outcome if is_news else None
            )
        if damaged := [problem for problem in self.problems if problem.code != Code.COPY_REPAIRED]:
            self._repository.note_damage(inventory.asset_id, [backend.name], damaged[0])

    def _fill(self, files: list[StoredFile], sizes: dict[str, int]) -> None:
        backend, inventory = self._backend, self._inventory
        its = reading.root_inventory(backend, inventory.asset_id) if sizes else None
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
        is_behind = its is not None and its.versions == inventory.versions[: len(its.versions)]
        if its != inventory:
            self._publish(len(its.versions) + 1 if its and is_behind else 1, sizes)

    def _note_losses(self, lacking: list[StoredFile], sizes: dict[str, int]) -> None:
        """A deletion has given earlier commits new files."""
        with self._repository.catalogue.reading() as connection:
            reached = lag.reached(connection, self._inventory.asset_id, self._backend.name)
        had, later = self._inventory.versions[:reached], self._inventory.versions[reached:]
        gone = {file for version in had for file in version.added if file.path not in sizes}.intersection(lacking)
        if gone and not any(version.gives_way for version in later):
            message = "Files that this location had were missing, and are copied again."
            self.problems.append(Problem(Code.COPY_REPAIRED, f"{self._backend.name}/{self._inventory.root}", message))

    def _is_whole(self, file: StoredFile, size: int) -> bool:
        """One that is cold was verified before it went there."""
        try:
            chunks = self._backend.read(f"{self._inventory.root}/{file.path}", fresh=True)
            if sha256(Meter("Reading back", size).counting(ahead(chunks, size))) == file.sha256:
                self._verified.add(file.path)
        except Cold:
            return True
        except (Missing, Unreadable):
            pass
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
            if file.data is not None and not (file.path in sizes and self._holds(file)):
                copies.restore(self._backend, self._inventory.root, file, [])
                self.has_changed = True

    def _holds(self, file: Expected) -> bool:
        with suppress(Unreadable):
            return get(self._backend, f"{self._inventory.root}/{file.path}") == file.data
        return False

    def _freeze(self, files: list[StoredFile], sizes: dict[str, int]) -> bool:
        """Returns whether any of its files is cold now."""
        cold = ColdCopy(self._repository, self._backend, self._inventory)
        for file in (file for file in files if file.path in sizes and cold.is_due(file.path, sizes[file.path])):
            if file.path in self._verified or self._is_whole(file, sizes[file.path]):
                self.problems += cold.freeze(file)
                self.has_changed = True
            else:
                where = f"{self._backend.name}/{self._inventory.root}/{file.path}"
                self.problems.append(Problem(Code.COPY_DAMAGED, where, "This is damaged, and stays warm for an audit."))
        cold.save()
        return bool(cold.listed)


def lags(repository: Repository, backend: Backend, inventory: Inventory) -> bool:
    with repository.catalogue.reading() as connection:
        return lag.reached(connection, inventory.asset_id, backend.name) < inventory.head.number
