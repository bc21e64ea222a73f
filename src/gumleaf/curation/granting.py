"""Gives, revokes and lists grants. Each change is in the log before it takes effect."""

import unicodedata
import uuid
from collections.abc import Iterator
from datetime import date, datetime

from attrs import evolve

from gumleaf import policy
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Problem, UsageError, unknown
from gumleaf.base.text import count, one_line, printable
from gumleaf.catalogue import lookup, rights
from gumleaf.curation.curator import external_id_of
from gumleaf.identity import accounts
from gumleaf.identity.account_file import GrantEntry
from gumleaf.identity.people import People
from gumleaf.identity.register import Register
from gumleaf.model import ids
from gumleaf.model.actions import Action
from gumleaf.model.actors import Actor, GrantedRole
from gumleaf.model.curation import term_of
from gumleaf.model.grants import GROUP, Grant
from gumleaf.model.log import GRANT, LogEntry
from gumleaf.model.results import Table
from gumleaf.policy import Principal, Target, targets
from gumleaf.preservation import stored_curation
from gumleaf.repository import Repository

_MAX_GROUP, _MAX_OPENED = 500, 10_000


def add(
    repository: Repository,
    actor: Actor,
    who: str,
    either_id: str,
    role: GrantedRole,
    until: date | None,
    restricted: bool,
    reason: str,
) -> Grant:
    """The actor is staff of it."""
    reason, locations = one_line(reason), repository.locations()
    if restricted and not (until and reason and role == "reader"):
        raise UsageError("A grant that opens what is restricted is a reader's, and needs a last day and a reason.")
    if until and until < now().date():
        raise UsageError(f"{until} has passed, so this would grant nothing.")
    if (external_id := external_id_of(repository, locations, either_id)) is None:
        raise targets.not_there(either_id)
    target = targets.in_storage(repository, locations, asset_id := ids.asset_id(external_id)) or Target()
    giver = Principal.of(actor, repository.settings)
    _require_within_their_own_time(giver, target, until)
    opens = _restricted_within(repository, giver, asset_id, target) if restricted else ()
    with accounts.locked(repository, actor) as known:
        new = GrantEntry(
            grant_id=uuid.uuid4().hex,
            who=_holder(known, who),
            asset_id=asset_id,
            external_id=external_id,
            is_collection=stored_curation.is_a_collection(repository, locations, external_id),
            role=role,
            until=until,
            restricted=restricted,
            reason=reason,
            by=actor.recorded_name,
            at=now(),
            opens=opens,
        )
        own = known.named(actor.person)
        if own and new.who in known.names_of(own) and (restricted or not policy.is_staff(giver)):
            raise UsageError("You cannot give this to yourself, nor to a group of yours. Ask another archivist.")
        if same := next((one for one in known.grants.values() if _is_repeated_by(new, one)), None):
            return _shown(same)
        _save(repository, actor, new, "granted")
    return evolve(_shown(new), warnings=list(_warnings(repository, new, target)))


def _restricted_within(repository: Repository, giver: Principal, asset_id: str, target: Target) -> tuple[str, ...]:
    """Those whose restrictions the giver could lift. A pass names them, so that no move brings it another."""
    with repository.catalogue.reading() as connection:
        found = rights.restricted_within(connection, asset_id, _MAX_OPENED + 1)
    if len(found) > _MAX_OPENED:
        raise UsageError(
            f"One pass opens the restrictions of at most {_MAX_OPENED:,} assets. Give passes on the parts of this."
        )
    above = (ids.asset_id(on) for on, _ in target.restrictions if policy.is_staff_of(giver, target, on))
    return tuple(sorted({*found, *above}))


def _holder(known: People, who: str) -> str:
    if not who.strip().lower().startswith(GROUP):
        return accounts.named(known, who).name
    name = unicodedata.normalize("NFC", who.strip()[len(GROUP) :].strip())
    if not name or len(name) > _MAX_GROUP or printable(name) != name:
        raise UsageError(f"Write a group as group:NAME, in up to {_MAX_GROUP} characters, as the sign-on spells it.")
    return GROUP + name


def _require_within_their_own_time(giver: Principal, target: Target, until: date | None) -> None:
    own = [one.until or date.max for one in giver.grants if one.role == "archivist" and one.asset_id in target.line]
    if not policy.is_staff(giver) and (until or date.max) > (last := max(own, default=date.min)):
        raise UsageError(f"Your own grant ends on {last}, and none that you give can last longer.")


def _is_repeated_by(new: GrantEntry, old: GrantEntry) -> bool:
    """A pass is always given anew, since it opens only what is restricted by then."""
    is_alike = (old.who, old.asset_id, old.role, old.until) == (new.who, new.asset_id, new.role, new.until)
    return is_alike and old.is_in_force and not (old.restricted or new.restricted)


def _warnings(repository: Repository, new: GrantEntry, target: Target) -> Iterator[Problem]:
    if new.who.startswith(GROUP) and not repository.settings.desk.oidc_issuer:
        yield Problem(Code.VALUE_AMBIGUOUS, "", "Groups come from the sign-on, and none is set up here yet.")
    if new.role != "archivist" and (target.in_force(only_hiding=True) or target.hides_a_part):
        yield Problem(Code.RESTRICTED, "", "A restriction hides all or some of it, and no grant shows what is hidden.")
    elif new.role == "reader" and target.in_force() and not new.restricted:
        yield Problem(Code.RESTRICTED, "", "It is restricted, and this grant does not open what is restricted.")
    for on, one in target.restrictions if new.restricted else ():
        if ids.asset_id(on) not in new.opens:
            message = f"A collection above it restricts it {one.term}. Only a pass from an archivist of that opens it."
            yield Problem(Code.RESTRICTED, "", message)


def revoke(repository: Repository, actor: Actor, wanted: str) -> Grant:
    start, who = wanted.strip().lower(), Principal.of(actor, repository.settings)
    with accounts.locked(repository, actor) as known:
        named = (one for one in known.grants.values() if start and one.grant_id.startswith(start))
        found = [one for one in named if targets.manages(repository, who, one.asset_id)]
        if found[1:]:
            raise UsageError(f"{len(found)} grants start with {wanted}. Give more of the id.")
        if not found:
            raise unknown(f"There is no grant {wanted}. See `gumleaf grant list`.")
        return _shown(found[0] if found[0].revoked else _revoked(repository, actor, found[0]))


def revoke_those_on(repository: Repository, actor: Actor, asset_id: str, deleted: datetime) -> None:
    """On an asset that is deleted. Whatever later has its id is not what they were given for."""

    def of(known: People) -> list[GrantEntry]:
        return [
            one for one in known.grants.values() if one.asset_id == asset_id and one.is_in_force and one.at <= deleted
        ]

    if of(Register.of(repository).read()):
        with accounts.locked(repository, None) as known:
            for grant in of(known):
                _revoked(repository, actor, grant)


def _revoked(repository: Repository, actor: Actor, grant: GrantEntry) -> GrantEntry:
    _save(repository, actor, ended := grant.model_copy(update={"revoked": now()}), "revoked")
    return ended


def covering(repository: Repository, asset_id: str) -> set[str]:
    """The ids of the grants on it and above it."""
    with repository.catalogue.reading() as connection:
        line = lookup.line_of(connection, asset_id)
    grants = Register.of(repository).read().grants.values()
    return {one.grant_id for one in grants if one.is_in_force and one.asset_id in line}


def gained_by_a_move(repository: Repository, before: set[str], asset_id: str) -> Iterator[Problem]:
    if gained := covering(repository, asset_id) - before:
        yield Problem(
            Code.AUDIENCE_CHANGED, "", f"It has come under {count(len(gained), 'grant')} of its new collection."
        )


def listed(repository: Repository, who: Principal, either_id: str | None, *, with_ended: bool) -> Table[Grant]:
    """Those on what this person is staff of, the latest first. With an id, those on it and above it."""
    found = [one for one in Register.of(repository).read().grants.values() if with_ended or one.is_in_force]
    with repository.catalogue.reading() as connection:
        scope = policy.visible(who)
        if either_id is not None:
            line = lookup.line_of(connection, lookup.managed(connection, scope, either_id).asset_id)
            found = [one for one in found if one.asset_id in line]
        managed = lookup.among(connection, scope, Action.MANAGE, {one.asset_id for one in found})
    own = (one for one in found if scope.is_whole or one.asset_id in managed)
    return Table(map(_shown, sorted(own, key=lambda one: one.at, reverse=True)))


def _shown(grant: GrantEntry) -> Grant:
    said = grant.model_dump(exclude={"asset_id", "is_collection", "opens", "revoked"})
    return Grant(outcome="revoked" if grant.revoked else "granted" if grant.is_in_force else "ended", **said)


def _save(repository: Repository, actor: Actor, grant: GrantEntry, outcome: str) -> None:
    detail = f"Grant {grant.grant_id}: {grant.who} as {grant.role} {term_of(grant.until)}"
    detail += ", with what is restricted" * grant.restricted + (f": {grant.reason}" if grant.reason else "")
    entry = LogEntry(type=GRANT, outcome=outcome, external_id=grant.external_id, actor=actor.name, detail=detail)
    accounts.logged_and_saved(repository, entry, [], [grant])
