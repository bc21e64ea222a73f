"""Which assets are examined: those named, all, or those that are due."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from gumleaf.base.problems import Problem, isolated, unknown
from gumleaf.catalogue import collections, examinations, holdings
from gumleaf.model import ids
from gumleaf.model.findings import ExamineResult
from gumleaf.preservation.examining.asset import examine
from gumleaf.preservation.examining.examiner import Tools
from gumleaf.repository import Repository, asset_lock


def selected(repository: Repository, names: Sequence[str], everything: bool, tools: Tools) -> Iterator[str]:
    """An asset may come twice."""
    catalogue, named = repository.catalogue, [_named(repository, name) for name in names]
    if everything or names:
        return chain(*named, examinations.outdated(catalogue, None) if everything else ())
    # In turn, so that the text of a new asset need not wait for a round of the whole archive.
    pairs = zip_longest(examinations.outdated(catalogue, tools.fingerprint), examinations.with_new_files(catalogue))
    return filter(None, chain.from_iterable(pairs))


def examined(repository: Repository, asset_id: str, tools: Tools, work: Path, user: str) -> ExamineResult:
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
