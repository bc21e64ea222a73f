"""Carries out deletions that are approved. Every step is safe to repeat, and none can be taken back."""

import uuid
from contextlib import suppress

from attrs import evolve

from gumleaf.aip import rewriting, tombstones
from gumleaf.aip.history import History
from gumleaf.aip.loss import Lost
from gumleaf.aip.reader import Reader
from gumleaf.base import scratch
from gumleaf.base.problems import Code, Damage, Problem, SystemFault, isolated
from gumleaf.base.spill import DiskDict
from gumleaf.catalogue import deletions as catalogued
from gumleaf.catalogue import forgetting, holdings, log
from gumleaf.model.curation import Curation
from gumleaf.model.deletions import Deletion
from gumleaf.preservation import cataloguing, curation, downloads, losses
from gumleaf.repository import Repository
from gumleaf.storage import deletions, ocfl, switching
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import Inventory


def learn(repository: Repository, locations: Locations, asset_id: str = "") -> list[Deletion]:
    """What storage knows of deletions, and the catalogue too from now on."""
    known = deletions.known(locations, asset_id)
    if known:
        with repository.catalogue.reading() as connection:
            states = {one.request_id: one.state for one, _ in catalogued.listed(connection, asset_id or None)}
        for deletion in (one for one in known if states.get(one.request_id) != one.state):
            with repository.catalogue.writing() as connection:
                catalogued.record(connection, deletion)
    return known


def finish(repository: Repository, locations: Locations, asset_id: str, *, again: bool = False) -> None:
    """Raises if something is left in a location that answers. The caller holds the asset's lock."""
    known = learn(repository, locations, asset_id)
    if not known:
        return
    approved = sorted(
        (one for one in known if one.state == "approved"), key=lambda one: one.decided_at or one.requested_at
    )
    is_marked = again or bool(deletions.unfinished(locations, asset_id))
    with repository.catalogue.reading() as connection:
        is_reported = all(report for one, report in catalogued.listed(connection, asset_id) if one.state == "approved")
    if not is_marked and is_reported and not any(_has_an_outdated_copy(locations, one) for one in approved):
        return
    problems: list[Problem] = []
    with isolated(problems):
        locations.require_own()
        deletions.mark(locations, asset_id, "open")
        deletions.spread(locations, asset_id)
        for deletion in approved:
            problems += _carry_out(repository, locations, deletion, is_marked=is_marked)
            if problems:
                break
        else:
            deletions.mark(locations, asset_id, "away" if approved and locations.down else None)
    if problems:
        unfinished = Problem(
            Code.DELETION_PENDING, "", "A deletion in this asset is approved, and could not be finished yet."
        )
        raise SystemFault([unfinished, *problems])


def hand_over(repository: Repository) -> None:
    """Tells a new primary of the deletions that the one before had still to finish."""
    with repository.catalogue.reading() as connection:
        known = catalogued.listed(connection)
    for deletion, report in known:
        if deletion.state == "approved" and (not report or report["pending"]):
            deletions.mark(repository.locations(), deletion.asset_id, "open")


def _has_an_outdated_copy(locations: Locations, deletion: Deletion) -> bool:
    """As in a location that was out of the settings meanwhile, or after a backup was restored."""
    lacking = (b for b in locations.up if not switching.has_switched(b, deletion.asset_id, deletion.request_id))
    return any(backend.walk(ocfl.object_root(deletion.asset_id)) for backend in lacking)


def _carry_out(repository: Repository, locations: Locations, deletion: Deletion, *, is_marked: bool) -> list[Problem]:
    """Without a marker, a copy that has switched was verified long ago, and what it has set aside since must stay."""
    asset_id, request_id = deletion.asset_id, deletion.request_id
    downloads.remove(repository, asset_id)
    inventory = switching.planned(locations, asset_id, request_id) or _write_tombstone(repository, locations, deletion)
    problems: list[Problem] = []
    report: catalogued.Report = {"erased": [], "out_of_reach": []}
    for backend in locations.up:
        with isolated(problems):
            if is_marked or not switching.has_switched(backend, asset_id, request_id):
                switching.switch(locations, backend, inventory, request_id)
            reasons = backend.erase_versions(inventory.root)
            report["out_of_reach"] += [f"{backend.name}: {reason}" for reason in reasons]
            report["erased"] += [] if reasons else [backend.name]
    with isolated(problems):
        _remove_reports(repository, deletion)
        cataloguing.catch_up(repository, locations, History.of(inventory))
        forgetting.erase_free_space(repository.catalogue)
    report["pending"] = [str(problem) for problem in (*locations.down, *problems)]
    with repository.catalogue.writing() as connection:
        catalogued.note_report(connection, request_id, report)
        if catalogued.outcome_of(deletion, report) == "deleted":
            # The id follows from the request, so the log has it once, however often this is repeated.
            entry_id = uuid.uuid5(uuid.NAMESPACE_URL, f"{request_id} deleted").hex
            log.add(connection, evolve(deletion.log_entry("deleted", deletion.decided_by or ""), entry_id=entry_id))
    return problems


def _remove_reports(repository: Repository, deletion: Deletion) -> None:
    """The full lists of its ingests' problems."""
    with repository.catalogue.reading() as connection:
        runs = set(forgetting.runs_of(connection, deletion.external_id))
    with suppress(FileNotFoundError):
        for folder in scratch.marked_in(repository.home.reports, repository.home, "report"):
            if folder.name in runs:
                scratch.remove(folder)


def _write_tombstone(repository: Repository, locations: Locations, deletion: Deletion) -> Inventory:
    try:
        history = repository.find(locations, deletion.asset_id)
        place = history.head.place if history else (1, 1)
    except Lost as lost:
        if not deletion.is_of_the_whole:
            raise
        losses.make_room(repository, locations, deletion.asset_id, lost.loss)
        history, place = lost.loss.intact, (lost.loss.version, lost.loss.revision)
    digests, implied = digests_of(repository, locations, history, deletion), Curation()
    if history and not deletion.is_of_the_whole:
        implied = curation.implied(Reader(locations, history))
    with repository.scratch_folder() as work:
        return tombstones.write(locations, history, place, deletion, digests, implied, work)


def digests_of(
    repository: Repository, locations: Locations, history: History | None, deletion: Deletion
) -> DiskDict[None]:
    """Of the content that goes. Where a file list is damaged or lost, the catalogue may still know."""
    found: DiskDict[None] = DiskDict()
    with repository.catalogue.reading() as connection:
        latest, _ = holdings.latest_place(connection, deletion.asset_id)
    listings = [holdings.files_of(repository.catalogue, deletion.asset_id, number) for number in range(1, latest + 1)]
    listings += [rewriting.covered(Reader(locations, history), deletion)] if history else []
    for listing in listings:
        with suppress(Damage):
            for file in listing:
                if file.role == "content" and file.size and rewriting.is_covered(deletion, file):
                    found.add(file.sha256, None)
    return found
