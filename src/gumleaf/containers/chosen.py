"""Files and folders from anywhere, each under a path of its own, read as one container. None is unpacked."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import evolve

from gumleaf.base.problems import Code, rejection
from gumleaf.base.settings import Settings
from gumleaf.containers.folder import Folder, LooseFile
from gumleaf.containers.member import Member, nothing, unreadable
from gumleaf.model import names


class Chosen:
    def __init__(self, sources: Mapping[str, str], settings: Settings) -> None:
        """`sources` has a file or a folder for each path, which is spelt as in a file list."""
        self._parts = [
            (names.raw(path), Path(source), _opened(Path(source), settings)) for path, source in sources.items()
        ]
        tidy = {names.tidy(path) for path in sources}
        for path in sources:
            parts = names.tidy(path).split("/")
            if not parts[0]:
                raise rejection(Code.UNSAFE_PATH, "This is no path within an asset. Give it a name.", path)
            if len(tidy) < len(sources) or any("/".join(parts[:depth]) in tidy for depth in range(1, len(parts))):
                message = "Two of the additions have the same path, or one lies within the other. Add them in turn."
                raise rejection(Code.REPEATED_NAME, message, path)

    def survey(self) -> int:
        return sum(container.survey() for _, _, container in self._parts)

    def members(self) -> Iterator[Member]:
        for path, source, container in self._parts:
            if isinstance(container, Folder):
                yield Member(path, "folder", 0, source.stat().st_mtime_ns, nothing)
                yield from (evolve(member, name=f"{path}/{member.name}") for member in container.members())
            else:
                yield from (evolve(member, name=path) for member in container.members())


def _opened(source: Path, settings: Settings) -> Folder | LooseFile:
    if source.is_dir():
        return Folder(source, settings)
    if not source.exists():
        raise rejection(Code.SIP_NOT_FOUND, "There is no such file or folder. Check the path.", str(source))
    if not source.is_file():
        raise rejection(Code.LINK_OR_DEVICE, "Only regular files and folders can be added.", str(source))
    if not os.access(source, os.R_OK):
        raise unreadable(str(source))
    return LooseFile(source)
