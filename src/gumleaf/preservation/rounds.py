"""Which assets an audit checks: those named, all, or the longest-unchecked within a budget."""

import time
from collections.abc import Iterator, Sequence

from sqlalchemy import select

from gumleaf import ids
from gumleaf.catalogue.tables import assets
from gumleaf.preservation import audit
from gumleaf.preservation.rebuild import stored_assets
from gumleaf.problems import GumleafError, SystemFault, unknown
from gumleaf.repository import Repository, asset_lock
from gumleaf.results import AuditResult
from gumleaf.storage.locations import Locations


def audit_round(
    repository: Repository, names: Sequence[str], everything: bool, max_seconds: float | None, max_bytes: int | None
) -> Iterator[AuditResult]:
    """A budget is checked between assets, so at least one is audited and none is left half done."""
    locations = repository.locations(set_up=_is_in_use(repository))
    chosen = [_asset_named(repository, locations, name) for name in names] or _longest_unchecked(repository)
    if everything or not chosen:  # A catalogue that was lost must not make for an empty, and so spotless, audit.
        chosen += sorted(stored_assets(locations) - set(chosen))
    if not chosen and locations.down:
        raise SystemFault(locations.down)
    if not (names or everything):
        budget = repository.settings.audit
        max_seconds = budget.max_seconds if max_seconds is None else max_seconds
        max_bytes = budget.max_bytes if max_bytes is None else max_bytes
    if roots := audit.audit_roots(locations, repair=repository.settings.audit.repair):
        yield roots
    started, read = time.monotonic(), 0
    for asset_id in chosen:
        with repository.catalogue.lock(asset_lock(asset_id)):
            result = audit.audit(repository, locations, asset_id)
        yield result
        read += result.bytes
        if (max_seconds is not None and time.monotonic() - started >= max_seconds) or (
            max_bytes is not None and read >= max_bytes
        ):
            return


def _is_in_use(repository: Repository) -> bool:
    return bool(repository.locations().up)


def _longest_unchecked(repository: Repository) -> list[str]:
    with repository.catalogue.reading() as connection:
        return list(connection.scalars(select(assets.c.asset_id).order_by(assets.c.checked)))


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
