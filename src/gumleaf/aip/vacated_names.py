"""A moved file keeps its name in its bag. A new file must not get that name, or unpacking both bags would lose one."""

from collections.abc import Iterable

from gumleaf.aip.bagging import stand_in
from gumleaf.base.spill import DiskDict
from gumleaf.model.files import FileRecord
from gumleaf.model.names import with_folders


class VacatedNames:
    def __init__(self, kept: Iterable[FileRecord]) -> None:
        self._is_a_file: DiskDict[bool] = DiskDict()
        for file in (file for file in kept if file.original_path):
            for name in with_folders(file.stored_as):
                if not self._is_a_file.add(name, name == file.stored_as):
                    break

    def avoided(self, stored_as: str, *, is_a_folder: bool = False) -> str:
        """The name itself, or one with a stand-in for the part that is taken."""
        if not self._is_a_file:
            return stored_as
        parts, name = stored_as.split("/"), ""
        for number, part in enumerate(parts, 1):
            is_a_file = number == len(parts) and not is_a_folder
            while (known := self._is_a_file.get(name + part)) or (is_a_file and known is not None):
                part = stand_in(part)
            name += f"{part}/"
        return name[:-1]
