"""Approves or cancels a request for deletion."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from attrs import evolve

from gumleaf.aip import rewriting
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
    GumleafError,
    Problem,
    SystemFault,
    UsageError,
    fault,
    isolated,
    unknown,
)
from gumleaf.base.text import printable
from gumleaf.catalogue import deletions as catalogued
from gumleaf.curation import deletion_results, granting, keeping
from gumleaf.curation.curator import NESTING_LOCK
from gumleaf.curation.deletion_requests import (
    log_for,
    naming_the_asset,
    require_no_collection,
    require_other_files,
    require_that_no_name_shows,
    with_primary,
)
from gumleaf.curation.deletion_scope import after_all_of, with_all_its_bytes, with_its_rights, with_what_quotes_it
from gumleaf.model.actors import Actor
from gumleaf.model.deletions import Deletion, DeletionResult, refused
from gumleaf.policy import Principal, targets
from gumleaf.preservation import audit, erasing, recovery, witnesses
from gumleaf.repository import Repository, asset_lock
from gumleaf.storage import attempts, deletions
from gumleaf.storage.backend import is_partly_cold
from gumleaf.storage.locations import Locations


def cancel(repository: Repository, actor: Actor, wanted: str) -> DeletionResult:
    parts, ended = _parts_of(repository, actor, wanted), []
    for part in [one for one in parts if one.state == "requested"] or parts:
        with _deciding(repository, part) as (locations, asked):
            ended.append(_end(repository, locations, actor, asked, "cancelled"))
            with isolated([]):  # This puts the file back into the index. Recovery makes up for a failure.
                erasing.finish(repository, locations, asked.asset_id)
    return deletion_results.of(repository, actor, ended)


def approve(repository: Repository, actor: Actor, wanted: str, seen: str | None) -> DeletionResult:
    """Of one that is approved already, it tries again what is left. All assets are checked before any is erased."""
    parts, problems, holders = _parts_of(repository, actor, wanted), list[Problem](), set[str]()
    if open_ := [one for one in parts if one.state != "approved"]:
        _require_a_second_person(repository, actor, open_)
        if len(parts) != parts[0].parts:
            raise refused("A part of this request has been lost. Cancel it, and ask again.")
        if seen and seen.strip() != deletion_results.of(repository, actor, parts).seen:
            raise refused("The restrictions on this have changed since you looked. Read them, and decide again.")
    for part in open_ if parts[1:] else ():
        with _deciding(repository, part) as (locations, asked), naming_the_asset(asked):
            _ready(repository, locations, asked)
    # The last part erases the catalogue's free space for all. Only after that can the others be called deleted.
    turns = [(at, at < len(parts) - 1) for at in range(len(parts))]
    for at, is_to_come_again in turns:
        try:
            with naming_the_asset(part := parts[at]):
                known = len(problems)
                parts[at] = _approved(repository, actor, part, problems, holders, but_for_free_space=is_to_come_again)
            turns += [(at, False)] if is_to_come_again and len(problems) == known else []
        except GumleafError as error:
            if all(one.state != "approved" for one in parts):
                raise
            problems += error.problems
    result = deletion_results.of(repository, actor, parts)
    with isolated([]):
        if result.outcome == "pending":  # Whoever finishes it logs that.
            log_for(repository, actor, deletion_results.pending_among(repository, parts), "pending")
        else:
            log.write_now(repository)
    if problems:
        result = evolve(result, outcome="pending", pending=list(dict.fromkeys([*result.pending, *map(str, problems)])))
    beyond = deletion_results.elsewhere(repository, Principal.of(actor, repository.settings), parts, holders)
    return evolve(result, out_of_reach=[*result.out_of_reach, *beyond])


def _approved(
    repository: Repository,
    actor: Actor,
    part: Deletion,
    problems: list[Problem],
    holders: set[str],
    *,
    but_for_free_space: bool,
) -> Deletion:
    with _deciding(repository, part) as (locations, asked):
        if asked.state != "approved":
            history, asked = _ready(repository, locations, asked)
            with repository.catalogue.reading() as connection:
                digests = erasing.digests_of(repository, locations, history, asked)
                holders |= catalogued.other_holders(connection, asked.asset_id, digests)
            with repository.catalogue.lock(NESTING_LOCK):
                keeping.require_none(repository, locations, asked.asset_id, history)
                asked = _end(repository, locations, actor, asked, "approved")
        with isolated(problems):
            deletions.mark(locations, asked.asset_id, "open")
            erasing.finish(repository, locations, asked.asset_id, but_for_free_space=but_for_free_space)
        with isolated(problems):
            if asked.is_of_the_whole:
                granting.revoke_those_on(repository, actor, asked.asset_id, asked.until)
    return asked


def _parts_of(repository: Repository, actor: Actor, wanted: str) -> list[Deletion]:
    """Of one request. One about nothing that they are staff of is as one that never was."""
    start, locations = wanted.strip().lower(), with_primary(repository)
    with repository.catalogue.reading() as connection:
        assets = {one.request_id: one.asset_id for one, _ in catalogued.listed(connection)}
    assets |= deletions.assets_of(locations, start[:24])
    near = {asset_id for request_id, asset_id in assets.items() if start and request_id.startswith(start[:24])}
    known = [one for asset_id in sorted(near) for one in witnesses.learn(repository, locations, asset_id)]
    who = Principal.of(actor, repository.settings)
    named = (one for one in known if one.request_id.startswith(start[:24]))
    own = [one for one in named if targets.manages(repository, who, one.asset_id)]
    requests = {one.request for one in own if one.request_id.startswith(start) or one.request.startswith(start)}
    if len(requests) > 1:
        raise UsageError(f"{len(requests)} requests start with {wanted}. Give more of the id.")
    if not requests:
        raise unknown(f"There is no request {wanted}. See `gumleaf delete list`.")
    parts = sorted((one for one in known if one.request in requests), key=lambda one: one.request_id)
    if not set(own).issuperset(parts):
        raise refused(deletion_results.BEYOND_THEM)
    return parts


@contextmanager
def _deciding(repository: Repository, part: Deletion) -> Iterator[tuple[Locations, Deletion]]:
    """Holds the asset's lock. The primary, where a decision is made, first hears all that any witness knows."""
    with repository.catalogue.lock(asset_lock(part.asset_id)):
        known = witnesses.learn(repository, locations := with_primary(repository), part.asset_id)
        witnesses.tell_every_location(locations, known)
        yield locations, next(one for one in known if one.request_id == part.request_id)


def _require_a_second_person(repository: Repository, actor: Actor, parts: list[Deletion]) -> None:
    if parts[0].state == "requested" and (cause := deletion_results.same_person(repository, actor, parts[0])):
        log_for(repository, actor, parts, "refused")
        raise refused(
            f"{cause} Someone else must approve it. An archive of one person sets `deletion.second_person = false`."
        )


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
            raise refused("The asset has been deleted already. Cancel this request.")
    require_no_collection(repository, locations, asked.asset_id, history)
    keeping.require_none(repository, locations, asked.asset_id, history)
    if history and asked.as_of and not history.is_current(*asked.as_of):
        raise refused("The description has changed since this was asked for. Cancel the request, and ask again.")
    versions = (one for one in history.commits if one.is_a_version) if history else ()
    if version > (asked.version or version) or not all(asked.has_seen(one.version, one.at) for one in versions):
        raise refused(f"Version {version} has come since this was asked for. Cancel the request, and ask again.")
    asked = asked.model_copy(update={"version": version, "seen_until": after_all_of(history)})
    if history and not asked.is_of_the_whole:
        checked = audit.audit(repository, locations, asked.asset_id)
        asked = asked.model_copy(update={"seen_until": after_all_of(history)})  # With what that has set aside.
        try:
            asked = (with_what_quotes_it if asked.field else with_all_its_bytes)(Reader(locations, history), asked)
            if not {"good", "repaired"} & set(checked.copies.values()):  # The damage may lie only in what is to go.
                _rehearse(repository, Reader(locations, history), asked)
        except (Damage, SystemFault):
            raise refused(
                "Other files of this asset are damaged or cannot be read, so they cannot be stored again. "
                "Restore them, or ask for the whole asset to be deleted."
            ) from None
        if not asked.field:
            require_other_files(locations, history, asked)
        try:
            erasing.require_room(repository, locations, history, asked)
        except SystemFault as error:
            raise ContentError(error.problems) from None
    require_that_no_name_shows(repository, asked, "Cancel the request, change that, and ask again.")
    reader = Reader.unless_deleted(locations, history)
    return history, with_its_rights(repository, reader, loss, asked)


def _rehearse(repository: Repository, reader: Reader, asked: Deletion) -> None:
    """Cold files were verified before they went there. The deletion recalls them, and is pending until then."""
    try:
        with repository.scratch_folder() as work:
            rewriting.rehearse(reader, asked, work)
    except SystemFault as error:
        if not is_partly_cold(error):
            raise


def _end(
    repository: Repository, locations: Locations, actor: Actor, asked: Deletion, state: Literal["approved", "cancelled"]
) -> Deletion:
    _require_open(asked)
    stopping.point_of_no_return()
    ended = asked.model_copy(update={"state": state, "decided_by": printable(actor.name), "decided_at": now()})
    deletions.mark(locations, asked.asset_id, "open")  # So that recovery finds the decision, whatever happens next.
    if not deletions.decide(locations, ended):
        raise refused("Someone else has decided this request meanwhile.")
    with isolated([]):  # It is decided, whatever the other locations and the catalogue do.
        deletions.spread(locations, [ended])
    with isolated([]):
        witnesses.learn(repository, locations, asked.asset_id)
        log_for(repository, actor, [ended], state)
    return ended


def _require_open(asked: Deletion) -> None:
    if asked.state != "requested":
        raise refused(f"{asked.decided_by} has {asked.state} this request. That cannot be undone.")
