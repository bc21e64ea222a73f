"""Reads what one asset's commits hold, from whichever copy is good."""

from gumleaf.aip import file_list
from gumleaf.aip.history import Commit, History
from gumleaf.model import records
from gumleaf.model.files import FileRecord
from gumleaf.model.records import Record
from gumleaf.storage.locations import Locations
from gumleaf.storage.reading import ObjectReader


class Reader(ObjectReader):
    def __init__(self, locations: Locations, history: History) -> None:
        super().__init__(locations, history.inventory)
        self.history = history

    def record(self, commit: Commit) -> Record:
        return records.load(self.small(commit.files["record.json"]))

    def files(self, commit: Commit) -> list[FileRecord]:
        return list(file_list.load(self.fetch(commit.files["files.jsonl"], list)))
