"""What storage says of an asset or a collection, as a target for the rules. Changes are decided by this."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from attrs import evolve

from gumleaf.aip.history import History
from gumleaf.aip.loss import Lost
from gumleaf.aip.reader import Reader
from gumleaf.base.clock import now
from gumleaf.base.problems import Damage, UnknownAsset, unknown
from gumleaf.catalogue import deletions, holdings
from gumleaf.model import actors, ids
from gumleaf.model.actions import Action
from gumleaf.model.actors import Permission
from gumleaf.model.curation import Curation
from gumleaf.policy import Principal, Target, allows, is_staff, permissions
from gumleaf.preservation import stored_curation
from gumleaf.repository import Repository
from gumleaf.storage.locations import Locations

_SOME_CHANGE = Permission("a change", "archivist")


def of(asset_id: str, history: History | None, own: Curation, above: Sequence[tuple[str, Curation]]) -> Target:
    line, today = [(history.external_id if history else "", own), *above], now().date()
    set_on, chosen = next(((id, one) for id, one in line if one.reach.audience), ("", Curation()))
    return Target(
        external_id=line[0][0],
        line=[asset_id, *(ids.asset_id(one.collection) for _, one in line if one.collection)],
        depositor=history.depositor if history else "",
        audience=chosen.reach.audience,
        offers_masters=chosen.offers_masters,
        audience_set_on=set_on,
        predates_audiences=bool(history and history.predates_audiences and own.audience is None),
        restrictions=[(id, one) for id, curation in line for one in curation.on_the_whole(today)],
        hides_a_part=any(one.hides and one.path and not one.is_over(today) for one in own.restrictions),
    )


def within(
    repository: Repository, locations: Locations, asset_id: str, history: History | None, own: Curation
) -> Target:
    """With the collections above it, as far as they can be read."""
    above: list[tuple[str, Curation]] = []
    try:
        above.extend(stored_curation.above(repository, locations, own.collection))
    except Damage:
        return evolve(of(asset_id, history, own, above), has_unknown_rights=True)
    return of(asset_id, history, own, above)


def in_storage(repository: Repository, locations: Locations, asset_id: str) -> Target | None:
    """None if there never was one. What is deleted or lost lies where it last did."""
    try:
        if (history := repository.find(locations, asset_id)) is None:
            return None
        loss = None
    except Lost as lost:
        history, loss = lost.loss.intact, lost.loss
    reader = Reader.unless_deleted(locations, history)
    own = stored_curation.inherited(repository, asset_id, reader, loss)
    with repository.catalogue.reading() as connection:
        depositor = history.depositor if history else holdings.depositor(connection, asset_id)
        deleted = deletions.approved(connection, asset_id) if history and history.is_deleted else []
    for deletion in (one for one, _ in deleted if one.is_of_the_whole):
        own = evolve(own, collection=deletion.collection, audience="staff")
    return evolve(within(repository, locations, asset_id, history, own), depositor=depositor)


def named(repository: Repository, locations: Locations, either_id: str) -> Target | None:
    return next(filter(None, (in_storage(repository, locations, one) for one in ids.candidates(either_id))), None)


def manages(repository: Repository, who: Principal, asset_id: str | None) -> bool:
    """What lies nowhere, or never was, is for the staff of the whole archive."""
    target = in_storage(repository, repository.locations(), asset_id) if asset_id and not is_staff(who) else None
    return allows(who, Action.MANAGE, target or Target())


def is_known_to_the_asker(repository: Repository, external_id: str) -> bool:
    """Whether a message may name it."""
    if is_staff(who := Principal.of(actors.acting(), repository.settings)):
        return True
    target = in_storage(repository, repository.locations(), ids.asset_id(external_id))
    return target is not None and allows(who, Action.KNOW, target)


def require_staff(
    repository: Repository, who: Principal, either_ids: Iterable[str | None], permission: Permission = _SOME_CHANGE
) -> None:
    """Of all that each of these may mean. None stands for the archive as a whole."""
    for either_id in () if is_staff(who) else either_ids:
        meant = list(_all_meant(repository, either_id)) if either_id and either_id.strip() else [Target()]
        if not meant:
            raise not_there(either_id or "")
        for target in meant:
            _require_managed(repository, who, target, either_id or "", permission)


def require_staff_of(repository: Repository, who: Principal, asset_id: str, either_id: str) -> None:
    """Of the very asset that `either_id` has been taken to mean."""
    if not is_staff(who):
        target = in_storage(repository, repository.locations(), asset_id)
        _require_managed(repository, who, target, either_id, _SOME_CHANGE)


def _all_meant(repository: Repository, either_id: str) -> Iterator[Target]:
    """An external id may read as another's asset id. An operation can pass over the first only if that is gone."""
    locations, candidates = repository.locations(), ids.candidates(either_id)
    for asset_id in candidates:
        if target := in_storage(repository, locations, asset_id):
            yield target
            if asset_id == candidates[-1] or _is_here_to_stay(repository, locations, asset_id):
                return


def _is_here_to_stay(repository: Repository, locations: Locations, asset_id: str) -> bool:
    with repository.catalogue.reading() as connection:
        is_doomed = any(one.is_of_the_whole for one in deletions.withdrawing(connection, asset_id))
    with suppress(Lost):
        history = repository.find(locations, asset_id)
        return bool(history and not (history.is_deleted or is_doomed) and repository.known_commits(asset_id))
    return False


def _require_managed(
    repository: Repository, who: Principal, target: Target | None, either_id: str, permission: Permission
) -> None:
    """One that they may not know of is as one that never was."""
    if target is None or (target.line and not allows(who, Action.KNOW, target)):
        raise not_there(either_id)
    if not allows(who, Action.MANAGE, target):
        where = f"on {either_id}" if target.line else "across the whole archive"
        message = f"This needs the role archivist {where}, and {who.name} has it only in other places."
        raise permissions.refused(lambda: repository, who.name, permission, message)


def not_there(either_id: str) -> UnknownAsset:
    return unknown(f"The archive has no asset or collection {either_id}. Try a search.")
