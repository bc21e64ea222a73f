"""The result of each package that needs no download: why it is left out, or that it has arrived."""

from collections import defaultdict
from collections.abc import Iterable

from attrs import evolve

from gumleaf.base.home import Home
from gumleaf.base.problems import Code, Gone, Problem
from gumleaf.catalogue import arrivals
from gumleaf.catalogue.scope import Scope
from gumleaf.ingest.archivematica.service import Package
from gumleaf.ingest.inbox import review, tickets
from gumleaf.model.origins import Origin
from gumleaf.model.results import IngestOutcome, IngestResult, without_a_run
from gumleaf.repository import Repository
from gumleaf.sip.model import Given

_AIPS = ("AIP", "AIC")


def left_out(package: Package) -> IngestResult | None:
    """None for one that is to be imported."""
    if package.package_type not in _AIPS:
        return _skipped(package.name, None, f"This is no AIP, but a package of the type {package.package_type}.")
    if original := package.replicated_package:
        return _skipped(package.name, None, f"This is a replica of the AIP {original}, which has a result of its own.")
    if package.status == "DELETED":
        return _skipped(package.name, package.uuid, "The Storage Service has deleted it.")
    if package.status == "FAIL":
        return _open(package, "rejected", "The Storage Service failed to store it. Look at it in Archivematica.")
    if not package.is_stored:
        return _open(package, "error", f"Its status is {package.status}. Import again once it is UPLOADED.")
    return None


def _skipped(name: str, uuid: str | None, why: str) -> IngestResult:
    return without_a_run("skipped", name, uuid, warnings=[Problem(Code.LEFT_OUT, "", why)])


def _open(package: Package, outcome: IngestOutcome, why: str) -> IngestResult:
    return without_a_run(outcome, package.name, package.uuid, [Problem(Code.SOURCE_NOT_STORED, "", why)])


def known_here(repository: Repository, scope: Scope, name: str, origin: Origin, ingest_id: str) -> IngestResult | None:
    """None if it has to be downloaded. That is so for a damaged asset too, which its AIP may mend."""
    with repository.catalogue.reading() as connection:
        try:
            arrival = arrivals.of(connection, scope, origin.uuid)
        except Gone:
            return _skipped(name, origin.uuid, "It was deleted in this archive, and an import does not bring it back.")
    if arrival is None or arrival.is_damaged or not origin.is_told_of_by(arrival.transfer):
        return None
    warnings = [*origin.warnings(), *origin.doubts()]
    result = evolve(arrival.result, sip=name, warnings=warnings, warning_count=len(warnings))
    return result if result.ingest_id == ingest_id else evolve(result, outcome="duplicate")


def held_by_uuid(home: Home) -> dict[str, list[str]]:
    """The ingest ids of imported AIPs that wait for review."""
    found = defaultdict(list)
    for _, ticket in review.undecided(home):
        if ticket.origin:
            found[ticket.origin.uuid].append(ticket.ingest_id)
    return dict(found)


def still_held(home: Home, name: str, origin: Origin, given: Given, ingest_ids: Iterable[str]) -> IngestResult | None:
    """If one of these ingests waits for review with this very AIP, for the same collection and audience."""
    keys, asked = filter(None, (review.key_of(home, one) for one in ingest_ids)), (given.collection, given.audience)
    for _, ticket in filter(None, (tickets.find(home, key) for key in keys)):
        if ticket.origin and ticket.origin.mark == origin.mark and (ticket.collection, ticket.audience) == asked:
            return evolve(review.still_held(ticket, name), external_id=origin.uuid)
    return None
