"""What a replication does for the whole archive, and for each asset."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain

from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Damage, Problem, SystemFault, fault, isolated
from gumleaf.catalogue import deletions, holdings, lag
from gumleaf.model.deletions import Deletion
from gumleaf.model.results import ReplicationResult
from gumleaf.preservation import recovery, witnesses
from gumleaf.preservation.replicas import Replica
from gumleaf.repository import REPLICATED, Repository, asset_lock, replica_lock
from gumleaf.storage import late_note
from gumleaf.storage.backend import Backend
from gumleaf.storage.locations import Locations

_FAILING = "replication fails"
"""A fact: since when it has, and when it last did."""
_SHORTEST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=10), timedelta(minutes=15)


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


def note_end(repository: Repository, locations: Locations, *, has_failed: bool) -> None:
    for backend in (backend for backend in locations.up if backend.name in locations.late):
        with repository.catalogue.reading() as connection:
            _, since = lag.of(connection, backend.name)
        with isolated([]):
            late_note.write(backend, since)
    if not has_failed:
        repository.catalogue.set_fact(_FAILING, "")


def due(repository: Repository, locations: Locations, problems: list[Problem]) -> Iterator[str]:
    """The assets that have work for a location that answers. The records of deletions are copied first."""
    locations.require_own()
    problems += locations.away
    if not locations.has_primary or not (targets := _targets(repository, locations)):
        return iter(())
    unerased: list[str] = []
    with isolated(problems):
        known = witnesses.learn(repository, locations)
        unerased += (one.asset_id for one in witnesses.tell_every_location(locations, known))
    with repository.catalogue.reading() as connection:
        unerased += (one.asset_id for one, report in deletions.listed(connection) if _is_pending(one, report))
    return chain(unerased, lag.lagging(repository.catalogue, [backend.name for backend in targets]))


def _is_pending(deletion: Deletion, report: deletions.Report | None) -> bool:
    return deletions.outcome_of(deletion, report) == "pending"


def _targets(repository: Repository, locations: Locations) -> list[Backend]:
    return [backend for backend in locations.up if backend.name in repository.replica_names]


def replicated(repository: Repository, locations: Locations, asset_id: str) -> ReplicationResult:
    """The asset's own lock is free meanwhile, so that no ingest waits for a slow location."""
    problems, replicas = list[Problem](), list[Replica]()
    with isolated(problems):
        had_pending = _settle_deletions(repository, locations, asset_id, problems)
        with repository.catalogue.lock(replica_lock(asset_id)):
            history = repository.find(locations, asset_id)
            for backend in _targets(repository, locations) if history else ():
                assert history
                replicas.append(replica := Replica(repository, locations, backend, history))
                with isolated(problems):
                    replica.catch_up(freezes=True)
    with repository.catalogue.reading() as connection:
        external_id = holdings.external_id(connection, asset_id) or deletions.external_id(connection, asset_id)
    problems += (problem for replica in replicas for problem in replica.problems)
    codes = {problem.code for problem in problems} - {Code.COPY_REPAIRED}
    has_changed = not codes and (had_pending or any(replica.has_changed for replica in replicas))
    is_damage = codes <= {Code.COPY_DAMAGED, Code.COPY_MISSING, Code.COPY_CONFLICT}
    return ReplicationResult(
        external_id=external_id,
        asset_id=asset_id,
        outcome="replicated" if has_changed else "unchanged" if not codes else "damaged" if is_damage else "error",
        bytes=sum(replica.bytes for replica in replicas),
        problems=list(dict.fromkeys(problems)),
    )


def _settle_deletions(repository: Repository, locations: Locations, asset_id: str, problems: list[Problem]) -> bool:
    """Before anything is copied. Returns whether one was pending."""

    def pending() -> list[str]:
        with repository.catalogue.reading() as connection:
            known = deletions.listed(connection, asset_id)
        return [line for one, report in known if _is_pending(one, report) for line in (report or {}).get("pending", [])]

    with repository.catalogue.reading() as connection:
        if not deletions.approved(connection, asset_id):
            return False
    had_pending = bool(pending())
    with repository.catalogue.lock(asset_lock(asset_id)):
        try:
            recovery.settle(repository, locations, asset_id)
        except (Damage, SystemFault):
            if not repository.find(locations, asset_id) or witnesses.Decisions.of(repository, locations, asset_id).due:
                raise
    problems += (fault(Code.DELETION_PENDING, line).problems[0] for line in pending())
    return had_pending
