"""Asks for a deletion, cancels it, or approves it."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from attrs import evolve

from gumleaf.aip import curation_file, rewriting
from gumleaf.aip.history import History
from gumleaf.aip.loss import Lost
from gumleaf.aip.reader import Reader
from gumleaf.auditlog import log
from gumleaf.base import stopping
from gumleaf.base.clock import now
from gumleaf.base.problems import (
    Code,
    ContentError,
    Damage,
    Problem,
    SystemFault,
    UsageError,
    fault,
    isolated,
    rejection,
    unknown,
)
from gumleaf.base.text import printable
from gumleaf.catalogue import collections, holdings, redaction
from gumleaf.catalogue import deletions as catalogued
from gumleaf.curation.deletion_scope import after_all_of, with_all_its_bytes, with_its_rights
from gumleaf.model import ids, names
from gumleaf.model.actors import Actor
from gumleaf.model.deletions import Deletion, DeletionResult, hidden
from gumleaf.model.results import Table
from gumleaf.preservation import audit, downloads, erasing, recovery, witnesses
from gumleaf.preservation.stored_curation import catalogue_if_unread
from gumleaf.repository import Repository, asset_lock
from gumleaf.storage import attempts, deletions
from gumleaf.storage.locations import Locations

_MAX_NAMED = 10


def request(
    repository: Repository, actor: Actor, either_id: str, path: str | None, reason: str, run_id: str
) -> DeletionResult:
    """It does not wait for the asset's lock: an audit must not delay a withdrawal."""
    if not reason.strip():
        raise UsageError("A deletion needs a reason.")
    locations = _with_primary(repository)
    asset_id, external_id, history, version = _asset(repository, locations, either_id)
    asked = Deletion(
        request_id=str(uuid.uuid4()),
        asset_id=asset_id,
        external_id=external_id,
        version=version,
        seen_until=after_all_of(history),
        reason=printable(" ".join(reason.split())),
        requested_by=printable(actor.name),
        requester=actor.person if actor.is_known else "",
        requested_at=now(),
        flow_run_id=run_id,
    )
    if path is not None:
        asked = _of_file(locations, history, asked, path)
        _require_that_no_name_shows(repository, asked, "Change that first.")
    known = witnesses.learn(repository, locations, asset_id)
    witnesses.tell_every_location(locations, known)  # An earlier try may have reached the catalogue alone.
    for other in known:
        if other.state == "requested" and other.path_sha256 == asked.path_sha256:
            raise _refusal(f"{other.requested_by} has asked for this already, in request {other.request_id[:8]}.")
    stopping.point_of_no_return()
    with repository.catalogue.writing() as connection:
        catalogued.record(connection, asked)
    downloads.remove(repository, asset_id)
    with isolated([]):  # It is withdrawn. The next audit tells any location that this fails to.
        deletions.spread(locations, [asked])
    with isolated([]):
        _log(repository, actor, asked, "requested")
    return result_of(repository, asked)


def cancel(repository: Repository, actor: Actor, wanted: str) -> DeletionResult:
    with _deciding(repository, wanted) as (locations, asked):
        ended = _end(repository, locations, actor, asked, "cancelled")
        with isolated([]):  # This puts the file back into the index. Recovery makes up for a failure.
            erasing.finish(repository, locations, asked.asset_id)
    return result_of(repository, ended)


def approve(repository: Repository, actor: Actor, wanted: str) -> DeletionResult:
    """Of one that is approved already, it tries again what is left."""
    problems: list[Problem] = []
    with _deciding(repository, wanted) as (locations, asked):
        holders = set[str]()
        if asked.state != "approved":
            _require_a_second_person(repository, actor, asked)
            history, asked = _ready(repository, locations, asked)
            _require_that_no_name_shows(repository, asked, "Cancel the request, change that, and ask again.")
            with repository.catalogue.reading() as connection:
                digests = erasing.digests_of(repository, locations, history, asked)
                holders = catalogued.other_holders(connection, asked.asset_id, digests)
            asked = _end(repository, locations, actor, asked, "approved")
        with isolated(problems):
            deletions.mark(locations, asked.asset_id, "open")
            erasing.finish(repository, locations, asked.asset_id)
    result = result_of(repository, asked)
    with isolated([]):
        if result.outcome == "pending":  # Whoever finishes it logs that.
            _log(repository, actor, asked, "pending")
        else:
            log.write_now(repository)
    if problems:
        result = evolve(result, outcome="pending", pending=list(dict.fromkeys([*result.pending, *map(str, problems)])))
    return evolve(result, out_of_reach=[*result.out_of_reach, *_elsewhere(repository, asked, holders)])


def _require_that_no_name_shows(repository: Repository, deletion: Deletion, advice: str) -> None:
    """A field that names a hidden file is kept from readers by that name, which the deletion erases."""
    with repository.catalogue.reading() as connection:
        paths = catalogued.paths_of(connection, deletion)
        naming = redaction.fields_that_name_the_hidden(connection, deletion.asset_id, paths) if paths else []
    if naming:
        raise _refusal(f"The field {naming[0]} names this hidden file, and would show once it is deleted. {advice}")


def listed(repository: Repository) -> Table[DeletionResult]:
    with repository.catalogue.reading() as connection:
        found = catalogued.listed(connection)
    return Table(result_of(repository, deletion) for deletion, _ in found)


def result_of(repository: Repository, deletion: Deletion) -> DeletionResult:
    if deletion.state == "requested":  # An approver must see its copies, also where an earlier gumleaf knew none.
        catalogue_if_unread(repository, deletion.asset_id)
    with repository.catalogue.reading() as connection:
        reports = {one.request_id: report for one, report in catalogued.listed(connection, deletion.asset_id)}
        paths = catalogued.paths_of(connection, deletion)
    report = reports.get(deletion.request_id) or {}
    return DeletionResult(
        outcome=catalogued.outcome_of(deletion, report),
        scope="asset" if deletion.is_of_the_whole else "file",
        files=paths if deletion.state == "requested" else [],
        erased=report.get("erased", []),
        pending=report.get("pending", []),
        out_of_reach=report.get("out_of_reach", []),
        **deletion.model_dump(
            include={"request_id", "external_id", "reason", "requested_by", "requested_at", "decided_by", "decided_at"}
        ),
    )


def _with_primary(repository: Repository) -> Locations:
    locations = repository.locations()
    locations.require_own()
    if not locations.has_primary and (locations.up or locations.down):
        locations.require_all()
    return locations


def _asset(repository: Repository, locations: Locations, either_id: str) -> tuple[str, str, History | None, int]:
    """Its ids, history and latest version. One that is lost can still be deleted, since storage may have remains."""
    for asset_id in ids.candidates(either_id):
        try:
            history = repository.find(locations, asset_id)
        except Lost as lost:
            _require_no_collection(repository, locations, asset_id, lost.loss.intact)
            with repository.catalogue.reading() as connection:
                external_id = holdings.external_id(connection, asset_id) or either_id
            return asset_id, external_id, lost.loss.intact, lost.loss.version
        if history and history.is_deleted:
            raise _refusal(f"{history.external_id} has been deleted already.")
        if history:
            _require_no_collection(repository, locations, asset_id, history)
            return asset_id, history.external_id, history, history.head.version
    raise unknown(f"The archive has no asset {either_id}. Try a search.")


def _require_no_collection(repository: Repository, locations: Locations, asset_id: str, left: History | None) -> None:
    """Its restrictions would end with it. One that is damaged is known by the catalogue."""
    with repository.catalogue.reading() as connection:
        is_one = collections.is_collection(connection, asset_id)
    with suppress(Damage):
        is_one = is_one or bool(left and curation_file.read(Reader(locations, left), left.head).is_collection)
    if is_one:
        raise _refusal("This is a collection, and only assets and files can be deleted.")


def _of_file(locations: Locations, history: History | None, asked: Deletion, path: str) -> Deletion:
    for spelling in names.meant_by(path):
        named = asked.model_copy(update={"path_sha256": hidden(spelling)})
        if history and (found := with_all_its_bytes(Reader(locations, history), named)).digests:
            _require_other_files(locations, history, found)
            return found
    raise unknown("No version has such a file. `gumleaf show` lists the files.", path)


def _require_other_files(locations: Locations, history: History, asked: Deletion) -> None:
    listing = Reader(locations, history).files(history.head)
    if all(asked.is_about(file) for file in listing if file.role == "content"):
        raise _refusal("The latest version has no other file. Ask for the whole asset to be deleted.")


@contextmanager
def _deciding(repository: Repository, wanted: str) -> Iterator[tuple[Locations, Deletion]]:
    """Holds the asset's lock. The primary, where a decision is made, first hears all that any witness knows."""
    start = wanted.strip().lower()
    with repository.catalogue.reading() as connection:
        found = {one.request_id: one.asset_id for one, _ in catalogued.listed(connection)}
    found |= deletions.assets_of(_with_primary(repository), start)
    found = {request_id: asset_id for request_id, asset_id in found.items() if start and request_id.startswith(start)}
    if len(found) > 1:
        raise UsageError(f"{len(found)} requests start with {wanted}. Give more of the id.")
    if not found:
        raise unknown(f"There is no request {wanted}. See `gumleaf delete list`.")
    [(request_id, asset_id)] = found.items()
    with repository.catalogue.lock(asset_lock(asset_id)):
        known = witnesses.learn(repository, locations := _with_primary(repository), asset_id)
        witnesses.tell_every_location(locations, known)
        yield locations, next(one for one in known if one.request_id == request_id)


def _require_a_second_person(repository: Repository, actor: Actor, asked: Deletion) -> None:
    if (
        asked.state == "requested"
        and repository.settings.deletion.second_person
        and (cause := _same_person(actor, asked))
    ):
        _log(repository, actor, asked, "refused")
        raise _refusal(
            f"{cause} Someone else must approve it, or in an archive of one person set deletion.second_person = false."
        )


def _same_person(actor: Actor, asked: Deletion) -> str:
    if not asked.requester:
        return "Nobody can tell who asked for this, since Prefect started the run. Cancel it, and ask by name."
    if not actor.is_known:
        return "Nobody can tell who has started this run."
    if actor.person == asked.requester:
        return "You asked for this yourself."
    is_independent = actor.is_independent_of(asked.requester, asked.requested_at)
    return "" if is_independent else f"{asked.requested_by} has given out this token since asking."


def _ready(repository: Repository, locations: Locations, asked: Deletion) -> tuple[History | None, Deletion]:
    """After the decision there is no way back, so whatever could keep it from being carried out is looked for now."""
    _require_open(asked)
    loss = None
    try:
        if locations.down:
            erasing.finish(repository, locations, asked.asset_id)
            history = repository.find(locations, asked.asset_id)
        else:
            history = recovery.settle(repository, locations, asked.asset_id)
        version = history.head.version if history else 0
    except Lost as lost:
        if not asked.is_of_the_whole:
            raise
        history, version, loss = lost.loss.intact, lost.loss.version, lost.loss
    else:
        if attempts.unfinished(locations.primary, asked.asset_id):
            raise fault(Code.BUSY, "An ingest of this asset is unfinished, and waits for a location that is away.")
        if history is None or history.is_deleted:
            raise _refusal("The asset has been deleted already. Cancel this request.")
    _require_no_collection(repository, locations, asked.asset_id, history)
    versions = (one for one in history.commits if one.is_a_version) if history else ()
    if version > (asked.version or version) or not all(asked.has_seen(one.version, one.at) for one in versions):
        raise _refusal(f"Version {version} has come since this was asked for. Cancel the request, and ask again.")
    asked = asked.model_copy(update={"version": version, "seen_until": after_all_of(history)})
    if history and not asked.is_of_the_whole:
        checked = audit.audit(repository, locations, asked.asset_id)
        asked = asked.model_copy(update={"seen_until": after_all_of(history)})  # With what that has set aside.
        try:
            asked = with_all_its_bytes(Reader(locations, history), asked)
            if not {"good", "repaired"} & set(checked.copies.values()):  # The damage may lie only in what is to go.
                with repository.scratch_folder() as work:
                    rewriting.rehearse(Reader(locations, history), asked, work)
        except (Damage, SystemFault):
            raise _refusal(
                "Other files of this asset are damaged or cannot be read, so they cannot be stored again. "
                "Restore them, or ask for the whole asset to be deleted."
            ) from None
        _require_other_files(locations, history, asked)
        try:
            erasing.require_room(repository, locations, history, asked)
        except SystemFault as error:
            raise ContentError(error.problems) from None
    reader = Reader(locations, history) if history and not history.is_deleted else None
    return history, with_its_rights(repository, reader, loss, asked)


def _end(
    repository: Repository, locations: Locations, actor: Actor, asked: Deletion, state: Literal["approved", "cancelled"]
) -> Deletion:
    _require_open(asked)
    stopping.point_of_no_return()
    ended = asked.model_copy(update={"state": state, "decided_by": printable(actor.name), "decided_at": now()})
    deletions.mark(locations, asked.asset_id, "open")  # So that recovery finds the decision, whatever happens next.
    if not deletions.decide(locations, ended):
        raise _refusal("Someone else has decided this request meanwhile.")
    with isolated([]):  # It is decided, whatever the other locations and the catalogue do.
        deletions.spread(locations, [ended])
    with isolated([]):
        witnesses.learn(repository, locations, asked.asset_id)
        _log(repository, actor, ended, state)
    return ended


def _require_open(asked: Deletion) -> None:
    if asked.state != "requested":
        raise _refusal(f"{asked.decided_by} has {asked.state} this request. That cannot be undone.")


def _elsewhere(repository: Repository, deletion: Deletion, holders: set[str]) -> Iterator[str]:
    if holders:
        named = ", ".join(sorted(holders)[:_MAX_NAMED]) + ", and more" * (len(holders) > _MAX_NAMED)
        yield f"Other assets have some of the same files, and keep them: {named}."
    if not deletion.is_of_the_whole:
        yield (
            "The asset's other files and its description may name or quote the file, and so may a manifest or a METS "
            "that is kept as the depositor sent it, or that a lost version has left in the object's logs/."
        )
    yield from (f"{one.name}: {remark}" for one in repository.backends for remark in one.copies_elsewhere())
    if repository.catalogue.is_postgres:
        yield "PostgreSQL may keep names and description in its free space and its write-ahead log."
    yield "Backups, snapshots, receipts, DIPs that were handed out, and the depositor's SIP are as they were."


def _refusal(message: str) -> ContentError:
    return rejection(Code.DELETION_REFUSED, message)


def _log(repository: Repository, actor: Actor, deletion: Deletion, outcome: str) -> None:
    log.record(repository, deletion.log_entry(outcome, actor.name))
    with suppress(SystemFault):  # Housekeeping writes it later.
        log.write_now(repository)
