"""What a replication does for the whole archive, and for each asset."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import chain

from gumleaf.aip.loss import Lost
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Damage, Problem, SystemFault, isolated
from gumleaf.catalogue import deletions, holdings, lag
from gumleaf.model.results import ReplicationResult
from gumleaf.preservation import reconciling, recovery, witnesses
from gumleaf.preservation.replicas import Replica
from gumleaf.repository import REPLICATED, Repository, asset_lock, replica_lock
from gumleaf.storage import reading
from gumleaf.storage.backend import Backend
from gumleaf.storage.locations import Locations

_FAILING = "replication fails"
"""A fact: since when it has, and when it last did."""
_SHORTEST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=10), timedelta(minutes=15)

_HARMLESS = {Code.COPY_REPAIRED, Code.VERSION_KEPT}
_WAITING = {Code.DELETION_PENDING, Code.RECALL_ASKED}
_DAMAGE = {Code.COPY_DAMAGED, Code.COPY_MISSING, Code.COPY_CONFLICT, Code.COPY_COLD}


def is_wanted(repository: Repository) -> bool:
    """After a change, or a failure. The longer it has failed, the longer the pause."""
    if not (names := repository.replica_names):
        return False
    if failing := repository.catalogue.fact(_FAILING):
        first, last = map(datetime.fromisoformat, failing.split())
        return now() >= last + min(max((last - first) / 2, _SHORTEST_PAUSE), _LONGEST_PAUSE)
    return repository.catalogue.fact(REPLICATED) != " ".join(names)


def note_begin(repository: Repository) -> None:
    """It counts as failed until it has ended well."""
    first = (repository.catalogue.fact(_FAILING) or now().isoformat()).split()[0]
    repository.catalogue.set_fact(_FAILING, f"{first} {now().isoformat()}")
    repository.catalogue.set_fact(REPLICATED, " ".join(repository.replica_names))


def note_success(repository: Repository) -> None:
    repository.catalogue.set_fact(_FAILING, "")


def due(repository: Repository, locations: Locations, problems: list[Problem], *, reconciles: bool) -> Iterator[str]:
    """The assets that have work for a location that answers. The records of deletions are copied first.

    With `reconciles`, also those of which any location has more than the catalogue knows.
    """
    problems += locations.away
    if not locations.has_primary or not (targets := _targets(repository, locations)):
        return iter(())
    unerased: list[str] = []
    with isolated(problems):
        known = witnesses.learn(repository, locations)
        unerased += (one.asset_id for one in witnesses.tell_every_location(locations, known))
    with repository.catalogue.reading() as connection:
        unerased += (one.asset_id for one, _ in deletions.pending(connection))
    folders = reconciling.top_folders(locations) if reconciles else []
    unknown = (one for folder in folders for one in reconciling.lacking(repository, locations, folder))
    return chain(unerased, unknown, lag.lagging(repository.catalogue, [backend.name for backend in targets]))


def _targets(repository: Repository, locations: Locations) -> list[Backend]:
    return [backend for backend in locations.up if backend.name in repository.replica_names]


def replicated(repository: Repository, locations: Locations, asset_id: str) -> ReplicationResult:
    """The asset's own lock is held only to settle it, so that no ingest waits while content is copied."""
    problems, replicas = list[Problem](), list[Replica]()
    had_pending = bool(_left_to_erase(repository, asset_id))
    with isolated(problems):
        _settle(repository, locations, asset_id)
        problems += _left_to_erase(repository, asset_id)
        with repository.catalogue.lock(replica_lock(asset_id)):
            if history := repository.find(locations, asset_id):
                replicas = [Replica(repository, locations, one, history) for one in _targets(repository, locations)]
            filled = []
            for replica in replicas:
                with isolated(problems):
                    replica.catch_up()
                    filled.append(replica)
            for replica in filled:  # Only now, since each may have been the source of another.
                with isolated(problems):
                    replica.freeze()
                    replica.record()
    with repository.catalogue.reading() as connection:
        external_id = holdings.external_id(connection, asset_id) or deletions.external_id(connection, asset_id)
    problems += (problem for replica in replicas for problem in replica.problems)
    result = partial(
        ReplicationResult,
        external_id=external_id,
        asset_id=asset_id,
        bytes=sum(replica.bytes for replica in replicas),
        problems=list(dict.fromkeys(problems)),
    )
    if not (codes := {problem.code for problem in problems} - _HARMLESS):
        return result(outcome="replicated" if had_pending or any(one.has_changed for one in replicas) else "unchanged")
    return result(outcome="waiting" if codes == _WAITING else "damaged" if codes <= _DAMAGE else "error")


def _settle(repository: Repository, locations: Locations, asset_id: str) -> None:
    """Before anything is copied, if there is a deletion, or a location has what the catalogue or the primary lacks."""
    with repository.catalogue.reading() as connection:
        has_deletions = bool(deletions.approved(connection, asset_id))
    if not has_deletions and _is_only_behind(repository, locations, asset_id):
        return
    with repository.catalogue.lock(asset_lock(asset_id)):
        try:
            recovery.settle(repository, locations, asset_id)
            repository.find(locations.without_late, asset_id)  # This reports what only a late location has.
        except (Damage, SystemFault):
            history = repository.find(locations, asset_id)
            if not (history and has_deletions) or witnesses.Decisions.of(repository, locations, asset_id).due:
                raise


def _is_only_behind(repository: Repository, locations: Locations, asset_id: str) -> bool:
    """Whether the catalogue knows the latest commit, and each late copy has the start of that history."""
    try:
        if not (history := repository.find(locations, asset_id)):
            return True
    except Lost:
        return False
    ours, theirs = history.inventory, (reading.root_inventory(backend, asset_id) for backend in locations.late_up)
    return repository.known_commits(asset_id) >= ours.head.number and all(map(ours.continues, filter(None, theirs)))


def _left_to_erase(repository: Repository, asset_id: str) -> list[Problem]:
    with repository.catalogue.reading() as connection:
        reports = [report or {} for _, report in deletions.pending(connection, asset_id)]
    return [Problem(Code.DELETION_PENDING, "", line) for report in reports for line in report.get("pending", [])]
