"""One asset's copy in a cold location: which files go cold, and whether the server's word on them has changed."""

from collections.abc import Collection

from gumleaf.aip.history import ATTACHMENTS
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Problem
from gumleaf.catalogue import cold_files
from gumleaf.catalogue.cold_files import Record
from gumleaf.model.files import OWN_TAR
from gumleaf.repository import Repository
from gumleaf.storage import parity
from gumleaf.storage.backend import Backend, Mismatch
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import Inventory, StoredFile

_MAY_GO_COLD = (f"/{OWN_TAR}", f"/{ATTACHMENTS}", parity.SUFFIX)
"""All else is needed to find, list and delete, however large it is."""


class ColdCopy:
    """Whoever changes it holds the asset's replica lock."""

    def __init__(self, repository: Repository, locations: Locations, backend: Backend, inventory: Inventory) -> None:
        self._locations = locations
        self._repository, self._backend, self._inventory = repository, backend, inventory
        self.listed = backend.cold_files(inventory.root)
        with repository.catalogue.reading() as connection:
            self._recorded = cold_files.of(connection, inventory.asset_id, backend.name)
        self._records = dict(self._recorded)
        self._just_frozen: set[str] = set()

    def agrees(self, path: str, sizes_elsewhere: Collection[int]) -> bool:
        """Without a record, as in a new catalogue, only the size of a good copy can be compared."""
        if (said := self.listed.get(path)) is None:  # A rule of the bucket has moved it, to a tier with no record.
            return True
        if record := self._recorded.get(path):
            return record[:2] == said and not record.is_bad
        if not sizes_elsewhere or said.size in sizes_elsewhere:
            self._records[path] = Record(*said)
        return path in self._records

    def is_known_as_bad(self, path: str) -> bool:
        record = self._recorded.get(path)
        return record is not None and record.is_bad and record[:2] == self.listed.get(path)

    def note_bad(self, path: str) -> None:
        """It has been read, and gave the file back neither alone nor with parity and the other copies."""
        if path in self.listed:
            self._records[path] = Record(*self.listed[path], now(), is_bad=True)

    def note_read(self, path: str) -> None:
        self._records[path] = Record(*self.listed[path], now())

    def note_written(self, path: str) -> None:
        self.listed.pop(path, None)
        self._records.pop(path, None)

    def note_altered(self, path: str) -> None:
        """So that the next audit does not take the server's word for the record."""
        self._records.setdefault(path, Record(-1, ""))

    def is_due(self, path: str, size: int | None) -> bool:
        is_large = size is not None and size >= self._repository.settings.storage.cold_min_size
        may_go = is_large and path.endswith(_MAY_GO_COLD) and path not in self.listed and not self._locations.shared
        return may_go and not self._is_the_only_source(path)

    def _is_the_only_source(self, path: str) -> bool:
        """Whether a late location lacks the file, or may, and no warm one can give it."""
        if not (late := self._locations.late - {self._backend.name}):
            return False
        others = (one for one in self._locations.up if one is not self._backend)
        holders = {one.name for one in others if path in one.walk(self._inventory.root)}
        return not (late <= holders or holders - self._repository.cold_names)

    def freeze(self, file: StoredFile) -> list[Problem]:
        """For one that has just been verified here."""
        key = f"{self._inventory.root}/{file.path}"
        self._just_frozen.add(file.path)
        self.note_written(file.path)
        try:
            reasons = self._backend.freeze(key, file.sha256, self._repository.settings.storage.cold_class)
        except Mismatch:
            self.note_altered(file.path)
            message = "The server has changed this file as it moved it to cold storage. An audit repairs it."
            problem = Problem(Code.COPY_DAMAGED, f"{self._backend.name}/{key}", message)
            self._repository.note_damage(self._inventory.asset_id, [self._backend.name], problem)
            return [problem]
        said = "This is cold now, and its warm version stays beside it."
        return [Problem(Code.VERSION_KEPT, f"{self._backend.name}/{key}", f"{said} {reason}") for reason in reasons]

    def save(self) -> None:
        """The server's word becomes the record only for a file that was just frozen, or that an audit has compared."""
        if self._just_frozen:
            self.listed = self._backend.cold_files(self._inventory.root)
        named = {file.path for version in self._inventory.versions for file in version.added}
        known = named & (self._records.keys() | self._just_frozen)
        records = {path: self._records.get(path, Record(*said)) for path, said in self.listed.items() if path in known}
        if records != self._recorded:
            with self._repository.catalogue.writing() as connection:
                cold_files.replace(connection, self._inventory.asset_id, self._backend.name, records)
