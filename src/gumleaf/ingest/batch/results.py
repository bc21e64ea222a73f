"""The results that an item gets without a loader."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from attrs import evolve

from gumleaf import policy
from gumleaf.base.home import Home
from gumleaf.base.problems import Problem
from gumleaf.base.text import printable
from gumleaf.ingest.batch.items import Item
from gumleaf.ingest.batch.sources import stamp
from gumleaf.ingest.inbox import review, tickets
from gumleaf.model import results
from gumleaf.model.curation import Audience
from gumleaf.model.results import IngestOutcome, IngestResult
from gumleaf.policy import Principal


def without_a_run(item: Item, outcome: IngestOutcome, problems: Iterable[Problem] = ()) -> IngestResult:
    return of_item(item, results.without_a_run(outcome, "", None, problems))


def of_item(item: Item, result: IngestResult) -> IngestResult:
    """With what is known of the item beside its loader's result."""
    return evolve(
        result,
        sip=printable(item.path),
        external_id=result.external_id or item.id,
        warnings=[*item.warnings, *result.warnings],
        warning_count=len(item.warnings) + result.warning_count,
    )


class StillHeld:
    """What an earlier run has left waiting for review. It is not held a second time."""

    def __init__(self, home: Home, who: Principal, audience: Audience | None) -> None:
        self._audience = audience
        self._waiting = defaultdict[tuple[str | None, str], list[tuple[Path, tickets.Ticket]]](list)
        for folder, one in review.undecided(home):
            if policy.is_staff(who) or review.is_sent_by(who, one):
                self._waiting[one.given_id, one.name].append((folder, one))

    def result_for(self, item: Item, path: Path) -> IngestResult | None:
        asked = item.fields, item.collection, self._audience
        for folder, ticket in self._waiting.get((item.id, printable(path.name)), ()):
            is_alike = (ticket.fields, ticket.collection, ticket.audience) == asked
            if is_alike and (copy := tickets.sip_in(folder)) and stamp(copy) == stamp(path):
                return of_item(item, review.still_held(ticket, item.path))
        return None
