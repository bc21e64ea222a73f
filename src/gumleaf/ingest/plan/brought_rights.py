"""What an exported package brings: its collection, audience, restrictions, legal holds and retention.

Only an archivist can send one, since it sets all these. It never becomes more open than it was, nor more open than the
sender has asked for or its place here makes it.
"""

from collections.abc import Iterator
from itertools import chain

from attrs import evolve

from gumleaf import policy
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, ContentError, Damage, Problem, rejection
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.curation import collections
from gumleaf.ingest.plan import collection_and_audience, deleted_content, review_reasons
from gumleaf.ingest.plan.model import Plan
from gumleaf.ingest.request import Request
from gumleaf.model import ids
from gumleaf.model.actions import Action
from gumleaf.model.curation import AUDIENCES, Audience, Curation, Restriction, is_wider
from gumleaf.model.exports import Rights
from gumleaf.model.log import RETENTION
from gumleaf.policy import Target, targets
from gumleaf.preservation import stored_curation
from gumleaf.repository import Repository


def placed(repository: Repository, request: Request, plan: Plan) -> Plan:
    """As `collection_and_audience.placed`, which is all that any other SIP needs."""
    if plan.sip.rights is None:
        return collection_and_audience.placed(repository, request, plan)
    return _Arrival(repository, request, plan, plan.sip.rights).placed()


class _Arrival:
    def __init__(self, repository: Repository, request: Request, plan: Plan, rights: Rights) -> None:
        self._repository, self._request, self._plan, self._rights = repository, request, plan, rights
        self._who, self._asset_id = request.sender(repository.settings), ids.asset_id(plan.sip.external_id)
        known = stored_curation.inherited(repository, self._asset_id, plan.reader if plan.stored else None, plan.loss)
        self._known = deleted_content.with_former_rights(repository, plan, known)
        self._warnings: list[Problem] = []

    def placed(self) -> Plan:
        request, plan, known, own = self._request, self._plan, self._known, self._rights.own
        if plan.stored and known.is_collection != own.is_collection:
            kind = "a collection" if known.is_collection else "an asset"
            raise rejection(
                Code.ID_TAKEN, f"{plan.sip.external_id} is the id of {kind} here. Give the package another."
            )
        given = evolve(request.given, collection=request.given.collection or self._stated_collection(), audience=None)
        plan = collection_and_audience.placed(self._repository, evolve(request, given=given), evolve(plan, brought=own))
        collection = known.collection or plan.joins
        if not policy.allows(self._who, Action.MANAGE, self._in(known.collection if plan.before else collection)):
            message = f"An exported package brings its rights, so it takes an archivist, and {self._who.name} is none."
            raise rejection(Code.NOT_ALLOWED, f"{message} Ask one to take it in.")
        above = list(self._above(collection))
        audience = plan.audience or self._audience(collection, is_joining=bool(plan.joins))
        brought = evolve(
            self._keeping(above),
            is_collection=own.is_collection,
            masters=audience == request.given.audience == "public" and self._rights.inherited.masters,
            restrictions=self._restrictions(above),
        )
        is_in_use = plan.type == "metadata_update" and not (plan.sip.id_is_confirmed or plan.sip.files)
        review = (*plan.review, *[review_reasons.ID_IN_USE] * is_in_use)
        warnings = (*(one for one in plan.warnings if one.code != Code.AUDIENCE_CHANGED), *self._warnings)
        return evolve(plan, audience=audience, brought=brought, review=review, warnings=warnings)

    def _stated_collection(self) -> str | None:
        """No empty collection stands in for one that is not here, since it would lack the rights of the real one."""
        if (stated := self._rights.own.collection) is None or self._known.collection:
            return None
        try:
            found = collections.to_add_to(self._repository, self._plan.locations, self._who, stated)
            if found == stated:
                return found
        except Damage:
            raise
        except ContentError:
            pass
        message = f"It lay in the collection {stated}, and cannot go into one of that id here. It keeps all its rights."
        self._warnings.append(Problem(Code.COLLECTION_KEPT, "", message))
        return None

    def _in(self, collection: str | None) -> Target:
        own = evolve(self._known, collection=collection)
        return targets.within(self._repository, self._plan.locations, self._asset_id, self._plan.stored, own)

    def _above(self, collection: str | None) -> Iterator[Curation]:
        """What cannot be read covers nothing, so the asset gets as its own what it would have had from there."""
        try:
            yield from (one for _, one in stored_curation.above(self._repository, self._plan.locations, collection))
        except Damage:
            return

    def _audience(self, collection: str | None, *, is_joining: bool) -> Audience | None:
        """The one to set, if any. It is left to its collection wherever that comes to the same."""
        own, asked, had = self._rights.own.audience, self._request.given.audience, self._known.audience
        was: Audience = "staff" if (said := self._rights.inherited.audience) in (None, "inherit") else said
        here = policy.audience_of(self._who, target := self._in(collection))
        follows = own not in AUDIENCES and collection is not None and collection == self._rights.own.collection
        wanted = min(was, asked or here, here if follows else "public", key=AUDIENCES.index)
        gains_masters = wanted == here == "public" and target.offers_masters and not self._rights.inherited.masters
        is_repeated = self._plan.type in ("duplicate", "committed") and not (asked or is_joining)
        if is_repeated or (had and not is_wider(here, wanted)):  # Someone may have chosen since.
            chosen = None
        else:  # An audience of its own also keeps it from opening with its collection later.
            chosen = wanted if wanted != here or gains_masters or own in (wanted, "readers") else None
        if (now_for := chosen or here) != was and not (follows or is_repeated):
            message = f"It was for {was}, and is for {now_for} here. An archivist can change its audience."
            self._warnings.append(Problem(Code.AUDIENCE_CHANGED, "", message))
        return chosen

    def _restrictions(self, above: list[Curation]) -> Spool[Restriction]:
        """Those of its former collections become its own, unless a collection above it has the very same here."""
        there = DiskDict((_terms(one), None) for curation in above for one in curation.restrictions if not one.path)
        known = DiskDict((one.key, None) for one in self._known.restrictions)
        # A lift never ends what the asset has here already.
        own = (one for one in self._rights.own.restrictions if not (one.is_lifted and one.key in known))
        lacking = (one for one in self._rights.inherited.restrictions if not (one.is_lifted or _terms(one) in there))
        return Spool(chain(own, lacking))

    def _keeping(self, above: list[Curation]) -> Curation:
        """The legal holds and the retention that it lacks here, as decisions of the sender's."""
        own, inherited, known, at = self._rights.own, self._rights.inherited, self._known, now()
        by = self._request.submitted_by
        there = {one.id for curation in (known, *above) for one in curation.legal_holds}
        holds = {one.id: one for one in (*own.legal_holds, *inherited.legal_holds) if not one.ended_at}
        by_grant = not policy.is_staff(self._who)
        new = tuple(evolve(one, by_grant=by_grant, by=by, at=at) for id, one in holds.items() if id not in there)
        kept = own.retention
        if (theirs := inherited.retention) and not (kept and kept.until >= theirs.until):
            is_covered = any(one.retention and one.retention.until >= theirs.until for one in above)
            kept = kept if is_covered else theirs
        if kept and known.retention and known.retention.until >= kept.until:
            kept = None
        if self._plan.type in ("duplicate", "committed") and self._has_had_a_retention_set():
            kept = None
        return Curation(legal_holds=new, retention=kept and evolve(kept, by=by, at=at))

    def _has_had_a_retention_set(self) -> bool:
        """By a command. A package that is sent again must not undo that decision."""
        stored = self._plan.stored
        assert stored
        since = (one for one in stored.commits if one.is_a_change and one.revision > 1)
        return any(event.type == RETENTION for one in since for event in self._plan.reader.record(one).events)


def _terms(restriction: Restriction) -> str:
    return f"{restriction.key} {restriction.since} {restriction.until} {restriction.hides}"
