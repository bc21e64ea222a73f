"""A depositor adds to their own assets. Of any other id they learn only that it is taken."""

from gumleaf import policy
from gumleaf.aip.loss import Lost
from gumleaf.base.problems import Code, rejection
from gumleaf.catalogue import holdings
from gumleaf.model.actions import Action
from gumleaf.policy import Principal, Target
from gumleaf.preservation import recovery
from gumleaf.repository import Repository


def require_free_or_own(repository: Repository, who: Principal, asset_id: str, *, is_dry_run: bool) -> None:
    """Before the SIP is compared with what is stored. Unless it is a dry run, the caller holds the asset's lock."""
    if policy.allows(who, Action.DEPOSIT, Target()):
        return
    try:
        history = recovery.as_it_stands(repository, repository.locations(set_up=not is_dry_run), asset_id, is_dry_run)
        if history is None:
            return
        depositor = history.depositor
    except Lost as lost:
        with repository.catalogue.reading() as connection:
            depositor = lost.loss.intact.depositor if lost.loss.intact else holdings.depositor(connection, asset_id)
    if not policy.allows(who, Action.DEPOSIT, Target(depositor=depositor)):
        raise rejection(Code.ASSET_OF_ANOTHER, "This id is taken. Give your package another.")
