"""Which assets an audit checks: those named, all, or the longest-unchecked first."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from attrs import evolve

from gumleaf.base.problems import Code, GumleafError, Problem, SystemFault, isolated, unknown
from gumleaf.base.text import count
from gumleaf.catalogue import collections, damage, holdings
from gumleaf.model import actors, ids
from gumleaf.model.results import AuditResult
from gumleaf.preservation import audit, protecting, reconciling, recovery, sampling, witnesses
from gumleaf.repository import Repository, asset_lock
from gumleaf.storage.backend import Mismatch, Missing, Unreadable
from gumleaf.storage.locations import Locations

_SHARE_FOR_RECONCILING = 0.25


def selected(
    repository: Repository, locations: Locations, names: Sequence[str], everything: bool, max_seconds: float | None
) -> tuple[list[AuditResult], Iterator[str]]:
    """What was found of storage as a whole, and the assets in the order in which they are to be checked."""
    named = [_asset_named(repository, locations, name) for name in names]
    first = [one for asset_id in named for one in (*collections.members(repository.catalogue, asset_id), asset_id)]
    found, others = list[AuditResult](), iter(list[str]())
    if everything or not names:
        # A catalogue that was lost or is stale must not make for a spotless audit.
        unlisted: list[Problem] = []
        seconds = None if max_seconds is None else max_seconds * _SHARE_FOR_RECONCILING
        tombstones = _spread_deletions(repository, locations, unlisted)
        stuck = reconciling.reconcile(repository, locations, seconds, unlisted)
        others = _longest_unchecked(repository, list(dict.fromkeys([*stuck, *tombstones])))
        first += islice(others, 1)
        with isolated(unlisted):
            sampling.ask_for_a_sample(repository, locations)
        if unlisted:
            found.append(AuditResult(external_id=None, asset_id="", outcome="unchecked", problems=unlisted))
    if not first and locations.down:
        raise SystemFault(locations.down)
    found += filter(None, [audit.audit_roots(repository, locations)])
    return found, chain(first, others)


def opened_for_an_audit(repository: Repository) -> Locations:
    """A new location is set up, unless the whole archive is new."""
    return repository.locations(set_up=True, may_begin=False).with_late


def with_their_members(repository: Repository, results: list[AuditResult]) -> Iterator[AuditResult]:
    """For an audit of named assets. A collection is no better than what lies in and below it."""
    for result in results:
        with repository.catalogue.reading() as connection:
            is_collection = collections.is_collection(connection, result.asset_id)
            within = collections.outcomes_within(connection, result.asset_id) if is_collection else {}
        if damaged := within.get("damaged"):
            problem = Problem(Code.COPY_DAMAGED, "", f"In or below this collection: {count(damaged, 'damaged asset')}.")
            yield evolve(result, outcome="damaged", problems=[*result.problems, problem])
        elif result.outcome != "damaged" and ("unchecked" in within or None in within):
            yield evolve(result, outcome="unchecked")
        else:
            yield result


def _spread_deletions(repository: Repository, locations: Locations, problems: list[Problem]) -> list[str]:
    """Returns the assets that have tombstones. Their objects are audited too, though the assets are gone."""
    with isolated(problems):
        witnesses.tell_every_location(locations, known := witnesses.learn(repository, locations))
        recovery.finish_deletions(repository, locations)
        return [one.asset_id for one in known if one.state == "approved"]
    return []


def audited(repository: Repository, locations: Locations, asset_id: str, *, is_named: bool = False) -> AuditResult:
    problems: list[Problem] = []
    with isolated(problems), repository.catalogue.lock(asset_lock(asset_id)):
        result = audit.audit(repository, locations, asset_id, is_named=is_named)
        settings = repository.settings
        is_primary_warm = locations.has_primary and result.copies[locations.primary.name] != "cold"
        if (
            result.outcome in ("good", "repaired", "cold")
            and is_primary_warm
            and settings.storage.parity
            and settings.audit.repair
        ):
            return _with_parity(repository, locations, result)
        return result
    return AuditResult(external_id=None, asset_id=asset_id, outcome="unchecked", problems=problems)


def _with_parity(repository: Repository, locations: Locations, result: AuditResult) -> AuditResult:
    """If that fails, as on a full disk, the asset is as good as it was found."""
    problems = list(result.problems)
    with isolated(problems):
        user = (actors.current() or actors.system_user()).name
        try:
            read = protecting.add_parity(repository, locations, result.asset_id, user)
        except (Mismatch, Missing, Unreadable):  # It has gone bad since a moment ago.
            return audit.audit(repository, locations, result.asset_id)
        return evolve(result, bytes=result.bytes + read)
    return evolve(result, problems=problems)


def _longest_unchecked(repository: Repository, stuck: list[str]) -> Iterator[str]:
    """Assets that could not be catalogued take their turn with the others."""
    with repository.catalogue.reading() as connection:
        uncatalogued = (asset_id for asset_id in stuck if not holdings.external_id(connection, asset_id))
        dated = sorted((damage.last_checked(connection, asset_id), asset_id) for asset_id in uncatalogued)
    return (asset_id for _, asset_id in heapq.merge(dated, holdings.longest_unchecked(repository.catalogue)))


def _asset_named(repository: Repository, locations: Locations, name: str) -> str:
    candidates = ids.candidates(name)
    if known := next(filter(repository.known_commits, candidates), None):
        return known
    for asset_id in candidates:
        try:
            if repository.find(locations, asset_id):
                return asset_id
        except GumleafError:  # Something is there, or may be. The audit says which.
            return asset_id
    raise unknown(f"The archive has no asset {name}.")
