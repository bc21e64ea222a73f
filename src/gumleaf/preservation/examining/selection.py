"""Which assets are examined: those named, all, or those that are due, within a budget."""

import time
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from gumleaf.base.problems import Problem, isolated, unknown
from gumleaf.base.spill import DiskDict
from gumleaf.catalogue import collections, examinations, holdings
from gumleaf.model import ids
from gumleaf.model.findings import ExamineResult
from gumleaf.preservation.examining.asset import examine
from gumleaf.preservation.examining.examiner import Tools
from gumleaf.repository import Repository, asset_lock


def examine_round(
    repository: Repository,
    names: Sequence[str],
    everything: bool,
    budget: tuple[float | None, int | None],
    work: Path,
    user: str,
) -> Iterator[ExamineResult]:
    """The budget, in seconds and bytes, is checked between assets."""
    started, read, (max_seconds, max_bytes) = time.monotonic(), 0, budget
    catalogue, settings = repository.catalogue, repository.settings.examine
    wanted = chain(*[_named(repository, name) for name in names])
    tools = Tools.of(repository)
    if everything:
        wanted = chain(wanted, examinations.outdated(catalogue, None))
    elif not names:
        # In turn, so that the text of a new asset need not wait for a round of the whole archive.
        pairs = zip_longest(examinations.outdated(catalogue, tools.fingerprint), examinations.with_new_files(catalogue))
        wanted = chain(filter(None, chain.from_iterable(pairs)))
        max_seconds = settings.max_seconds if max_seconds is None else max_seconds
        max_bytes = settings.max_bytes if max_bytes is None else max_bytes
    taken: DiskDict[None] = DiskDict()
    for asset_id in (asset_id for asset_id in wanted if taken.add(asset_id, None)):
        yield (result := _examined(repository, asset_id, tools, work, user))
        read += result.bytes
        is_late = max_seconds is not None and time.monotonic() - started >= max_seconds
        if is_late or (max_bytes is not None and read >= max_bytes):
            return


def _examined(repository: Repository, asset_id: str, tools: Tools, work: Path, user: str) -> ExamineResult:
    problems: list[Problem] = []
    with isolated(problems), repository.catalogue.lock(asset_lock(asset_id)):
        return examine(repository, asset_id, tools, work, user)
    with repository.catalogue.writing() as connection:
        if external_id := holdings.external_id(connection, asset_id):
            examinations.record(connection, asset_id, holdings.latest_place(connection, asset_id)[0], "")
    return ExamineResult(external_id=external_id, asset_id=asset_id, outcome="unchecked", problems=problems)


def _named(repository: Repository, name: str) -> list[str]:
    """A collection stands for the assets in and below it."""
    if (asset_id := next(filter(repository.known_commits, ids.candidates(name)), None)) is None:
        raise unknown(f"The catalogue has no asset {name}. Try a search.")
    with repository.catalogue.reading() as connection:
        found = [asset_id, *collections.members(repository.catalogue, asset_id)]
        return [one for one in found if not collections.is_collection(connection, one)]
