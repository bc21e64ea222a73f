"""A depositor adds to their own assets, unless those hide anything. Of any other id they learn only that it's taken."""

from attrs import evolve

from gumleaf import policy
from gumleaf.aip.loss import Lost
from gumleaf.aip.reader import Reader
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Damage, rejection
from gumleaf.catalogue import holdings
from gumleaf.model.actions import Action
from gumleaf.policy import Principal, Target
from gumleaf.preservation import recovery, stored_curation
from gumleaf.repository import Repository


def require_free_or_own(repository: Repository, who: Principal, asset_id: str, *, is_dry_run: bool) -> None:
    """Before the SIP is compared with what is stored. Unless it is a dry run, the caller holds the asset's lock."""
    if policy.allows(who, Action.DEPOSIT, Target()):
        return
    locations, loss = repository.locations(set_up=not is_dry_run), None
    try:
        if (history := recovery.as_it_stands(repository, locations, asset_id, is_dry_run)) is None:
            return
    except Lost as lost:
        history, loss = lost.loss.intact, lost.loss
    with repository.catalogue.reading() as connection:
        target = Target(depositor=history.depositor if history else holdings.depositor(connection, asset_id))
    if not policy.allows(who, Action.DEPOSIT, target):
        raise rejection(Code.ASSET_OF_ANOTHER, "This id is taken. Give your package another.")
    reader, today = Reader(locations, history) if history and not history.is_deleted else None, now().date()
    own = stored_curation.inherited(repository, asset_id, reader, loss)
    try:
        line = [("", own), *stored_curation.above(repository, locations, own.collection)]
        target = evolve(target, restrictions=[(id, one) for id, each in line for one in each.on_the_whole(today)])
    except Damage:
        target = evolve(target, has_unknown_rights=True)
    hides_a_part = any(one.hides and one.path and not one.is_over(today) for one in own.restrictions)
    if not policy.allows(who, Action.DEPOSIT, evolve(target, hides_a_part=hides_a_part)):
        raise rejection(Code.ASSET_OF_ANOTHER, "Only an archivist can change this asset now. Ask one to ingest this.")
