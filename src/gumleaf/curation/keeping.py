"""Legal holds and retention dates. Each refuses every deletion in and below what it is set on."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta

from attrs import evolve

from gumleaf import policy
from gumleaf.aip.history import History
from gumleaf.aip.loss import Lost
from gumleaf.aip.reader import Reader
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Damage, Problem, UsageError, refusal, rejection, unknown
from gumleaf.base.text import count
from gumleaf.catalogue import deletions, keeping, lookup
from gumleaf.curation.curator import NESTING_LOCK, Change, Curator, Done
from gumleaf.identity.register import Register
from gumleaf.model import actors, ids
from gumleaf.model.actions import Action
from gumleaf.model.actors import A_DEPLOYMENT, Actor
from gumleaf.model.curation import Curation, LegalHold, Retention
from gumleaf.model.deletions import Deletion
from gumleaf.model.keeping import Due, Keep
from gumleaf.model.log import LEGAL_HOLD, RETENTION
from gumleaf.model.results import Table
from gumleaf.policy import Principal, second_person, targets
from gumleaf.preservation import stored_curation, witnesses
from gumleaf.repository import Repository
from gumleaf.storage.locations import Locations

_MAX_DAYS = 365 * 200


def hold(curator: Curator, either_id: str, reason: str) -> Done:
    """An approval takes the same lock, and so comes wholly before it or after."""
    with curator.changing(either_id) as (history, known), curator.repository.catalogue.lock(NESTING_LOCK):
        same = next((one for one in known.legal_holds if one.reason == reason and not one.ended_at), None)
        is_known = actors.acting().is_known
        by_grant = not _is_staff_of_all(curator.repository, actors.acting()) and (same is None or same.by_grant)
        if same and same.by_grant == by_grant and not (is_known and same.by.startswith(A_DEPLOYMENT)):
            return "unchanged", history
        by = curator.actor if is_known else A_DEPLOYMENT + curator.actor.removeprefix(A_DEPLOYMENT)
        new = LegalHold(
            id=same.id if same else uuid.uuid4().hex[:12], reason=reason, by=by, at=now(), by_grant=by_grant
        )
        holds = (*(one for one in known.legal_holds if one is not same), new)
        change = Change(LEGAL_HOLD, "set", f"{reason}, as {new.id}")
        return "legal_hold_set", curator.revise(history, evolve(known, legal_holds=holds), change)


def end_hold(curator: Curator, actor: Actor, either_id: str, reason: str, which: str | None) -> Done:
    with curator.changing(either_id) as (history, known):
        if which and all(one.id != which for one in known.legal_holds):
            raise unknown(f"{history.external_id} has no legal hold {which[:50]} of its own, so nothing was ended.")
        standing = [one for one in known.legal_holds if not one.ended_at and which in (None, one.id)]
        if standing[1:]:
            listed = "; ".join(f"{one.id} ({one.reason[:100]})" for one in standing)
            raise UsageError(f"{history.external_id} has {len(standing)} legal holds. Say which to end: {listed}.")
        if not standing:
            return "unchanged", history
        _require_another_archivist(curator.repository, actor, history.asset_id, ending := standing[0])
        ended = evolve(ending, ended_by=curator.actor, ended_at=now())
        holds = tuple(ended if one == ending else one for one in known.legal_holds)
        change = Change(LEGAL_HOLD, "lifted", ending.id + (f": {reason}" if reason else ""))
        return "lifted", curator.revise(history, evolve(known, legal_holds=holds), change)


def _is_staff_of_all(repository: Repository, actor: Actor) -> bool:
    return policy.is_staff(Principal.of(actor, repository.settings))


def _require_another_archivist(repository: Repository, actor: Actor, asset_id: str, ending: LegalHold) -> None:
    """Whoever ends a hold has no other part in it. This looks back, and `bar_to_deleting` keeps it so afterwards."""
    if not (ending.by_grant or _is_staff_of_all(repository, actor)):
        raise refusal(Code.NOT_ALLOWED, "This hold is the whole archive's, so only an archivist of that can end it.")
    if repository.settings.deletion.second_person and ending.by.startswith(A_DEPLOYMENT):
        raise refusal(
            Code.NOT_ALLOWED,
            "Nobody can tell who has set this hold, since Prefect started the run. "
            "One archivist must set it again with the same reason, and another can then end it.",
        )
    steps = [(f"{ending.by} has set this hold.", ending.by, ending.at)]
    steps += [
        (f"{one.requested_by} has asked for a deletion that it stops.", one.requester, one.requested_at)
        for one in _deletions_within(repository, asset_id, "requested")
        if one.requester
    ]
    for what, who, at in steps:
        if doubt := second_person.doubt(repository, actor, who, at):
            raise refusal(Code.NOT_ALLOWED, f"{what} {doubt} Another archivist must end it.")


def bar_to_deleting(repository: Repository, actor: Actor, holds: Iterable[LegalHold]) -> str:
    """Whoever has ended a hold takes no part in deleting what it covered. Empty if the actor has ended none."""
    for one in holds if actor.is_known else ():
        if (
            one.ended_by
            and one.ended_at
            and (doubt := second_person.doubt(repository, actor, one.ended_by, one.ended_at))
        ):
            ended = f"ended the legal hold {one.id}, which covered this."
            is_the_same = actor.person == actors.person_named(one.ended_by)
            return f"You have {ended}" if is_the_same else f"{one.ended_by} has {ended} {doubt}"
    return ""


def _ended_from(repository: Repository, locations: Locations, collection: str | None) -> Iterator[LegalHold]:
    with suppress(Damage):
        for _, curation in stored_curation.above(repository, locations, collection):
            yield from (one for one in curation.legal_holds if one.ended_at)


def remaining(repository: Repository, who: Principal, asset_id: str) -> list[Problem]:
    """Warnings for someone who may think that it can now be deleted."""
    with repository.catalogue.reading() as connection:
        found = _in_force(keeping.shown(connection, policy.visible(who), asset_id))
    return [Problem(Code.DELETION_REFUSED, "", f"{one.summary} still keeps it from being deleted.") for one in found]


def _deletions_within(repository: Repository, asset_id: str, outcome: str) -> list[Deletion]:
    witnesses.learn(repository, locations := repository.locations())
    with repository.catalogue.reading() as connection:
        found = [one for one, report in deletions.listed(connection) if deletions.outcome_of(one, report) == outcome]
    placed = ((one, targets.in_storage(repository, locations, one.asset_id)) for one in found)
    return [one for one, target in placed if target and asset_id in target.line]


def too_late_for(repository: Repository, asset_id: str) -> Iterator[Problem]:
    if found := _deletions_within(repository, asset_id, "pending"):
        message = f"It does not stop {count(len(found), 'deletion')} that had been approved, and is being carried out."
        yield Problem(Code.DELETION_PENDING, "", message)


def retain(curator: Curator, either_id: str, until: date | None, reason: str) -> Done:
    """Without a date, its own retention is taken away."""
    with curator.changing(either_id) as (history, known), curator.repository.catalogue.lock(NESTING_LOCK):
        before = known.retention
        if (before.until, before.reason) == (until, reason) if before else until is None:
            return "unchanged", history
        new = Retention(until=until, reason=reason, by=curator.actor, at=now()) if until else None
        said = [f"Until {until}" if until else "", f"It was until {before.until}" if before else "", reason]
        change = Change(RETENTION, "set" if until else "lifted", ". ".join(filter(None, said)))
        return "retained" if until else "lifted", curator.revise(history, evolve(known, retention=new), change)


def _in_force_from(repository: Repository, locations: Locations, collection: str | None) -> list[Keep]:
    """On this collection and those above it. The catalogue stands in for one that is damaged."""
    found: list[Keep] = []
    try:
        for name, curation in stored_curation.above(repository, locations, collection):
            found += keeping.keeps_in(name, curation)
            collection = curation.collection
    except Damage:
        with repository.catalogue.reading() as connection:
            found += keeping.keeps_on(
                connection, lookup.line_of(connection, asset_id := ids.asset_id(collection or ""))
            )
        if not repository.known_commits(asset_id):
            raise
    return _in_force(found)


def in_force_on(set_on: str, curation: Curation) -> list[Keep]:
    return _in_force([*keeping.keeps_in(set_on, curation)])


def _in_force(keeps: list[Keep]) -> list[Keep]:
    return [one for one in keeps if one.until is None or one.until >= now().date()]


def require_none(repository: Repository, locations: Locations, asset_id: str, history: History | None) -> None:
    """Before a deletion. It takes only the catalogue or storage to know of one."""
    reader, loss = Reader.unless_deleted(locations, history), None
    try:
        repository.find(locations, asset_id)
    except Lost as lost:
        loss = lost.loss
    own = stored_curation.inherited(repository, asset_id, reader, loss)
    its_own = [*keeping.keeps_in(history.external_id if history else "this asset", own)]
    try:
        found = its_own + _in_force_from(repository, locations, own.collection)
    except Damage:
        message = "A collection above this is lost, and may have had a legal hold. Restore it, or add it again."
        raise rejection(Code.DELETION_REFUSED, message) from None
    for one in _in_force(found):
        is_known = one in its_own or targets.is_known_to_the_asker(repository, one.set_on)
        shown = one if is_known else one.unnamed()
        raise rejection(Code.DELETION_REFUSED, f"{shown.summary} keeps this from being deleted.")
    if (is_own := stored_curation.is_in_doubt(own)) or stored_curation.any_in_doubt_from(
        repository, locations, own.collection
    ):
        raise rejection(
            Code.DELETION_REFUSED,
            f"Damage has made it unknown whether {'this' if is_own else 'a collection above this'} is under a legal "
            "hold or a retention. Restore it from a backup. Or else set again any that it had, and lift the "
            "restriction that stands for the damage. If its files are lost, send them again first.",
        )
    holds = [*own.legal_holds, *_ended_from(repository, locations, own.collection)]
    since_stored = (one for one in holds if one.ended_at and not (history and one.ended_at < history.commits[0].at))
    if bar := bar_to_deleting(repository, actors.acting(), since_stored):
        raise rejection(Code.DELETION_REFUSED, f"{bar} Other archivists must ask for its deletion, and approve it.")


def after_a_move(curator: Curator, own: Curation, target: str | None) -> tuple[Curation, list[str]]:
    """Nothing leaves a legal hold by a move, and a retention date goes along. With a sentence if it does.

    The record of who has ended a hold goes along too.
    """
    repository, locations = curator.repository, curator.locations
    left: list[Keep] = []
    with suppress(Damage):  # A move is also the way out of a collection that is lost.
        left = _in_force_from(repository, locations, own.collection)
    joined = _in_force_from(repository, locations, target) if left else []
    left = [one for one in left if one not in joined]
    for one in (one for one in left if one.what == "legal hold"):
        raise rejection(Code.NOT_ALLOWED, f"{one.summary} covers this, so it cannot be moved out from there.")
    recorded = {one.id for one in (*own.legal_holds, *_ended_from(repository, locations, target))}
    ended = {one.id: evolve(one, reason="") for one in _ended_from(repository, locations, own.collection)}
    own = evolve(own, legal_holds=(*own.legal_holds, *(one for id, one in ended.items() if id not in recorded)))
    last = max(left, key=lambda one: one.until or date.max, default=None)
    if last and last.until and not (own.retention and own.retention.until >= last.until):
        kept = Retention(until=last.until, reason=last.reason, by=last.by, at=last.at)
        return evolve(own, retention=kept), [f"It keeps the retention of {last.set_on} until {last.until}"]
    return own, []


def due(repository: Repository, who: Principal, days: int) -> Table[Due]:
    """Of what this person is staff of, the earliest first."""
    if not 0 <= days <= _MAX_DAYS:
        raise UsageError(f"Look from 0 to {_MAX_DAYS:,} days ahead.")
    last_day, scope = now().date() + timedelta(days=days), policy.visible(who)
    grants = [one for one in Register.of(repository).read().grants.values() if one.is_in_force]
    with repository.catalogue.reading() as connection:
        found = list(keeping.due(connection, scope, last_day))
        managed = lookup.among(connection, scope, Action.MANAGE, {one.asset_id for one in grants if one.until})
    found += (
        Due(external_id=one.external_id, what="grant", on=one.until, detail=f"{one.who} as {one.role}")
        for one in grants
        if one.until and one.until <= last_day and one.asset_id in managed
    )
    return Table(sorted(found, key=lambda one: (one.on, one.external_id)))
