"""Gives the items of a delivery their collections."""

from collections.abc import Iterable

from gumleaf.base.problems import ContentError, Problem
from gumleaf.curation.collections import to_add_to
from gumleaf.ingest.batch.items import Item
from gumleaf.policy import Principal
from gumleaf.repository import Repository


def assign(repository: Repository, who: Principal, items: Iterable[Item], default: str | None) -> None:
    """A row's own collection goes before the default. If the default is unknown, nothing is loaded."""
    if default:
        to_add_to(repository, repository.locations(), who, default)
    problems: dict[str, tuple[Problem, ...]] = {}
    for item in items:
        if item.collection and item.collection not in problems:
            problems[item.collection] = _problems_of(repository, who, item.collection)
        item.problems += problems.get(item.collection or "", ())
        item.collection = item.collection or default


def _problems_of(repository: Repository, who: Principal, collection: str) -> tuple[Problem, ...]:
    try:
        to_add_to(repository, repository.locations(), who, collection)
    except ContentError as error:
        return error.problems
    return ()
