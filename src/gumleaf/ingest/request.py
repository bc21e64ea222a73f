"""What the loader is asked to do."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path

from attrs import evolve, field, frozen

from gumleaf.base.clock import now
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, Problem, fault
from gumleaf.base.text import printable
from gumleaf.ingest.inbox import naming, tickets, uploads
from gumleaf.ingest.inbox.tickets import Decision, Order
from gumleaf.model.actors import Actor
from gumleaf.model.claims import Claim
from gumleaf.model.edits import Edit
from gumleaf.model.files import Derivation
from gumleaf.policy.permissions import may_change_any_asset
from gumleaf.sip.model import Given, Sip

_EDIT = "edit"
"""What an edit has in place of a SIP's name."""


@frozen
class Handover:
    """What the inbox, a review or Enduro tells a flow about a SIP.

    It stays within the process and is no parameter, so that whoever may start a flow cannot make one up.
    """

    ticket: str | None = None
    """The SIP's folder in `claimed/` or `held/`. A decision on such a SIP is read from its ticket."""
    decision: Decision | None = None
    """Enduro's answer to a review."""
    reviewed: str | None = None
    """The fingerprint of the files and doubts that Enduro was asked about. None where the answer is about any."""
    may_hold: bool = True
    """False where nobody can be asked: a review is then a rejection."""
    proposed_id: str | None = None
    claims: tuple[Claim, ...] = ()
    only_if_missing: bool = False
    """A batch may be run again after a later version has come, and must not undo that."""
    empty_columns: tuple[str, ...] | None = None
    """None unless the SIP is an item of a batch."""
    derivations: Mapping[str, Derivation] = field(factory=dict)
    """From a conversion, for its edit."""


_handover: ContextVar[Handover | None] = ContextVar("gumleaf_handover", default=None)


@contextmanager
def handing_over(given: Handover) -> Iterator[None]:
    token = _handover.set(given)
    try:
        yield
    finally:
        _handover.reset(token)


def handed_over() -> Handover:
    return _handover.get() or Handover()


@frozen
class Request:
    path: Path
    name: str
    ingest_id: str
    submitted_by: str
    arrived: datetime
    """Unless its `order` is known, it may have arrived at any time before this."""
    stamp: int | None
    """Of the SIP before it was read. None for a folder that is given by path, whose reader notices changes itself."""
    given: Given = field(factory=Given)
    dry_run: bool = False
    replace: bool = False
    ticket: str | None = None
    decision: Decision | None = None
    reasons_shown: tuple[str, ...] | None = None
    """What the person who decided was told. None where the decision answers everything."""
    may_hold: bool = True
    order: Order = "known"
    only_if_missing: bool = False
    edit: Edit | None = None
    empty_columns: tuple[str, ...] | None = None
    only_own_assets: bool = False
    """Whether it comes from a mere depositor."""
    is_deposit: bool = False

    @property
    def is_of_a_batch(self) -> bool:
        return self.empty_columns is not None

    def has_changed(self) -> bool:
        return self.stamp is not None and self.stamp != _stamp(self.path, self.ticket)

    def doubts_about_name(self, sip: Sip) -> Iterator[Problem]:
        if self.submitted_by == "inbox" and not sip.id_is_confirmed and sip.external_id == self.given.proposed_id:
            yield from naming.doubts(self.path, sip)

    def needs_review(self, doubts: Iterable[Problem]) -> bool:
        """A decision does not answer what has come up since, such as a later version, nor a request for deletion."""
        if self.decision is None:
            return any(True for _ in doubts)
        if any(one.code == Code.WITHDRAWN for one in doubts):
            return True
        if self.reasons_shown is None:
            return not all(map(self.decision.answers, doubts))
        return not all(tickets.is_among(one, self.reasons_shown) for one in doubts)


def requested(home: Home, path: str, given: Given, dry_run: bool, replace: bool, actor: Actor, run_id: str) -> Request:
    """A SIP from the inbox keeps its ticket's ingest id through every retry. Any other takes its run's."""
    handover = handed_over()
    if handover.ticket is None:
        sip = Path(os.path.abspath(os.path.expanduser(path)))
        return Request(
            sip,
            printable(sip.name),
            run_id,
            actor.name,
            arrived=now(),
            stamp=None if os.path.isdir(sip) else _stamp(sip, None),
            given=evolve(given, proposed_id=handover.proposed_id, claims=handover.claims),
            dry_run=dry_run,
            replace=replace,
            decision=handover.decision,
            may_hold=handover.may_hold,
            only_if_missing=handover.only_if_missing,
            empty_columns=handover.empty_columns,
            only_own_assets=not may_change_any_asset(actor),
        )
    found = tickets.find(home, handover.ticket)
    if found is None or (kept := tickets.sip_in(found[0])) is None:
        raise fault(Code.BUSY, "This SIP has been dealt with by another worker.", path)
    ticket = found[1]
    return Request(
        kept,
        ticket.name,
        ticket.ingest_id,
        ticket.submitted_by,
        arrived=ticket.arrived,
        order=ticket.order,
        stamp=_stamp(kept, ticket.key),
        given=Given(ticket.given_id, ticket.proposed_id, ticket.fields, ticket.claims, ticket.collection),
        dry_run=dry_run,
        replace=ticket.replace,
        ticket=ticket.key,
        decision=ticket.decision,
        reasons_shown=ticket.reasons_shown,
        edit=ticket.edit,
        is_deposit=ticket.is_deposit,
        only_own_assets=ticket.only_own_assets or not may_change_any_asset(actor),
    )


def requested_edit(home: Home, given: Given, edit: Edit, dry_run: bool, actor: Actor, run_id: str) -> Request:
    """A run that is retried takes up the copy that it has held."""
    if handed_over().ticket:
        return requested(home, _EDIT, given, dry_run, False, actor, run_id)
    edit = edit.model_copy(update={"derivations": dict(handed_over().derivations)})
    return Request(Path(_EDIT), _EDIT, run_id, actor.name, now(), None, given, dry_run, edit=edit)


def _stamp(path: Path, ticket: str | None) -> int:
    """A link is followed for a SIP given by path, and never for one from the inbox."""
    return uploads.stamp(path if ticket else Path(os.path.realpath(path)))
