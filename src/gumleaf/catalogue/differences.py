"""The files that differ between two versions."""

from collections.abc import Iterable, Iterator
from typing import Literal

from attrs import evolve, frozen

from gumleaf.catalogue import deletions, holdings, lookup
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.scope import Scope
from gumleaf.model.actions import Action
from gumleaf.model.files import FileRecord, side_by_side
from gumleaf.model.results import Table, Value


@frozen
class Change(Value):
    change: Literal["added", "removed", "changed", "renamed"]
    path: str
    was: str = ""
    """The former path of a renamed file."""
    withdrawn: bool = False


def between(catalogue: Catalogue, scope: Scope, either_id: str, old: int, new: int) -> Table[Change]:
    with catalogue.reading() as connection:
        versions = [lookup.managed(connection, scope, either_id, version) for version in (old, new)]
        is_all_withdrawn, withdrawn = deletions.what_is_withdrawn(connection, versions[0].asset_id)
    before, after = (
        holdings.files_of(catalogue, one.asset_id, one.version, scope.where(Action.SEE_FILE)) for one in versions
    )
    marked = (
        evolve(one, withdrawn=is_all_withdrawn or not withdrawn.isdisjoint((one.path, one.was)))
        for one in _changes(before, after)
    )
    return Table(sorted(marked, key=lambda one: one.path))


def _changes(before: Iterable[FileRecord], after: Iterable[FileRecord]) -> Iterator[Change]:
    """Only the files that differ are held."""
    gone: dict[str, list[str]] = {}
    new: list[FileRecord] = []
    for was, now_is in side_by_side(before, after):
        if was and now_is:
            if was.sha256 != now_is.sha256:
                yield Change("changed", was.path)
        elif was:
            gone.setdefault(was.sha256, []).append(was.path)
        elif now_is:
            new.append(now_is)
    for paths in gone.values():
        paths.reverse()
    for file in new:
        yield (
            Change("renamed", file.path, gone[file.sha256].pop())
            if gone.get(file.sha256)
            else Change("added", file.path)
        )
    yield from (Change("removed", path) for paths in gone.values() for path in paths)
