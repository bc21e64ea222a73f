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
from gumleaf.storage.ocfl import Inventory, StoredFile

_MAY_GO_COLD = (f"/{OWN_TAR}", f"/{ATTACHMENTS}", parity.SUFFIX)
"""All else is needed to find, list and delete, however large it is."""


class ColdCopy:
    """Whoever changes it holds the asset's replica lock."""

    def __init__(self, repository: Repository, backend: Backend, inventory: Inventory) -> None:
        self._repository, self._backend, self._inventory = repository, backend, inventory
        self.listed = backend.cold_files(inventory.root)
        with repository.catalogue.reading() as connection:
            self._recorded = cold_files.of(connection, inventory.asset_id, backend.name)
        self._records = dict(self._recorded)
        self._has_changed = False

    def agrees(self, path: str, sizes_elsewhere: Collection[int]) -> bool:
        """Without a record, as in a new catalogue, only the size of a good copy can be compared."""
        if (said := self.listed.get(path)) is None:  # A rule of the bucket has moved it, to a tier with no record.
            return True
        if record := self._recorded.get(path):
            return record[:2] == said
        return not sizes_elsewhere or said.size in sizes_elsewhere

    def note_read(self, path: str) -> None:
        self._records[path] = Record(*self.listed[path], now())

    def note_written(self, path: str) -> None:
        self.listed.pop(path, None)
        self._records.pop(path, None)

    def note_altered(self, path: str) -> None:
        """So that the next audit does not take the server's word for the record."""
        self._records.setdefault(path, Record(-1, ""))

    def is_due(self, path: str, size: int) -> bool:
        is_large = size >= self._repository.settings.storage.cold_min_size
        return is_large and path.endswith(_MAY_GO_COLD) and path not in self.listed

    def freeze(self, file: StoredFile) -> list[Problem]:
        """For one that has just been verified here."""
        key, self._has_changed = f"{self._inventory.root}/{file.path}", True
        self.note_written(file.path)
        try:
            self._backend.freeze(key, file.sha256, self._repository.settings.storage.cold_class)
        except Mismatch:
            self.note_altered(file.path)
            message = "The server has changed this file as it moved it to cold storage. An audit repairs it."
            problem = Problem(Code.COPY_DAMAGED, f"{self._backend.name}/{key}", message)
            self._repository.note_damage(self._inventory.asset_id, [self._backend.name], problem)
            return [problem]
        return []

    def save(self) -> None:
        if self._has_changed:
            self.listed = self._backend.cold_files(self._inventory.root)
        named = {file.path for version in self._inventory.versions for file in version.added}
        records = {path: self._records.get(path, Record(*said)) for path, said in self.listed.items() if path in named}
        if records != self._recorded:
            with self._repository.catalogue.writing() as connection:
                cold_files.replace(connection, self._inventory.asset_id, self._backend.name, records)
