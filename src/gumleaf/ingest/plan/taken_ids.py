"""A depositor adds to their own assets, unless those hide anything. Of any other id they learn only that it's taken."""

from collections.abc import Iterable
from contextlib import suppress

from attrs import evolve

from gumleaf import policy
from gumleaf.aip.loss import Lost
from gumleaf.base.problems import Code, ContentError, Damage, SystemFault, rejection
from gumleaf.ingest.batch.items import Item
from gumleaf.model import ids
from gumleaf.model.actions import Action
from gumleaf.policy import Principal, Target, targets
from gumleaf.preservation import recovery
from gumleaf.repository import Repository


def require_free_or_own(repository: Repository, who: Principal, asset_id: str, *, is_dry_run: bool) -> None:
    """Before the SIP is compared with what is stored. Unless it is a dry run, the caller holds the asset's lock."""
    if policy.is_staff(who):
        return
    locations = repository.locations(set_up=not is_dry_run)
    with suppress(Lost):
        if recovery.as_it_stands(repository, locations, asset_id, is_dry_run) is None:
            return
    target = targets.in_storage(repository, locations, asset_id) or Target()
    if not policy.allows(
        who, Action.DEPOSIT, evolve(target, restrictions=(), hides_a_part=False, has_unknown_rights=False)
    ):
        raise rejection(Code.ASSET_OF_ANOTHER, "This id is taken. Give your package another.")
    if not policy.allows(who, Action.DEPOSIT, target):
        raise rejection(Code.ASSET_OF_ANOTHER, "Only an archivist can change this asset now. Ask one to ingest this.")


def note_in(repository: Repository, who: Principal, items: Iterable[Item], *, is_dry_run: bool) -> None:
    """Before a delivery is loaded. An item without a row gets only a warning, since it may state another id."""
    for item in items:
        if (id := item.id or (is_dry_run and item.proposed_id)) and not item.problems:
            try:
                with suppress(Damage, SystemFault):  # The item's own ingest meets these, and stops no other.
                    require_free_or_own(repository, who, ids.asset_id(id), is_dry_run=True)
            except ContentError as error:
                (item.problems if item.id else item.warnings).extend(error.problems)
