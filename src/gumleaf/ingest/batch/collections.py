"""Gives the items of a delivery their collections."""

from collections.abc import Iterable

from gumleaf.base.problems import ContentError, Problem
from gumleaf.curation.curator import collection_named
from gumleaf.ingest.batch.items import Item
from gumleaf.repository import Repository


def assign(repository: Repository, items: Iterable[Item], default: str | None) -> None:
    """A row's own collection goes before the default. If the default is unknown, nothing is loaded."""
    if default:
        collection_named(repository, repository.locations(), default)
    problems: dict[str, tuple[Problem, ...]] = {}
    for item in items:
        if item.collection and item.collection not in problems:
            problems[item.collection] = _problems_of(repository, item.collection)
        item.problems += problems.get(item.collection or "", ())
        item.collection = item.collection or default


def _problems_of(repository: Repository, collection: str) -> tuple[Problem, ...]:
    try:
        collection_named(repository, repository.locations(), collection)
    except ContentError as error:
        return error.problems
    return ()
