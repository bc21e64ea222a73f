"""What the loader is asked to do."""

import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from attrs import evolve, field, frozen

from gumleaf.base.clock import now
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, Problem, fault
from gumleaf.base.settings import Settings
from gumleaf.base.text import printable
from gumleaf.ingest.inbox import naming, tickets, uploads
from gumleaf.ingest.inbox.tickets import Decision, Effects, Order
from gumleaf.model import paths
from gumleaf.model.actors import Actor, Granted, Role
from gumleaf.model.edits import Edit
from gumleaf.model.origins import Origin
from gumleaf.policy import Principal
from gumleaf.sip.model import Given, Sip

_EDIT = "edit"
"""What an edit has in place of a SIP's name."""


@frozen
class Request:
    path: Path
    name: str
    arrived: datetime
    """Unless its `order` is known, it may have arrived at any time before this."""
    stamp: int | None
    """Of the SIP before it was read. None for a folder that is given by path, whose reader notices changes itself."""
    given: Given = field(factory=Given)
    ingest_id: str = ""
    submitted_by: str = ""
    """Without a ticket, the run fills in these two."""
    dry_run: bool = False
    replace: bool = False
    ticket: str | None = None
    decision: Decision | None = None
    reasons_shown: tuple[str, ...] | None = None
    """What the person who decided was told. None where the decision answers everything."""
    may_hold: bool = True
    """False where nobody can be asked: a review is then a rejection."""
    order: Order = "known"
    only_if_missing: bool = False
    """A batch may be run again after a later version has come, and must not undo that."""
    edit: Edit | None = None
    empty_columns: tuple[str, ...] | None = None
    """None unless the SIP is an item of a batch."""
    role: Role | None = None
    grants: tuple[Granted, ...] = ()
    """Both are the sender's."""
    place: str | None = None
    """The asset id of the asset or collection whose staff look after it."""
    effects: Effects = field(factory=Effects)
    is_from_an_inbox: bool = False
    is_deposit: bool = False
    has_waited: bool = False
    """In the inbox, in review, or as a job."""
    source: str | None = None
    """In S3. The run downloads it to `path`."""
    origin: Origin | None = None
    """Of an AIP that an import has downloaded."""

    def in_run(self, run_id: str, actor: Actor, home: Home) -> "Request":
        """The common inbox has no role of its own, and so has that of its worker."""
        request = self if self.role else evolve(self, role=actor.role, grants=actor.grants)
        if self.ticket is not None:
            return request
        path = home.work / run_id / "source" / self.path if self.source else self.path
        return evolve(request, ingest_id=self.ingest_id or run_id, submitted_by=actor.name, path=path)

    def waiting_since(self, asked: datetime | None) -> "Request":
        return evolve(self, arrived=asked, has_waited=True) if asked else self

    def sender(self, settings: Settings) -> Principal:
        """As they were when they sent it, whoever loads or accepts it."""
        return Principal.of(Actor(self.submitted_by, role=self.role, grants=self.grants), settings)

    @property
    def is_of_a_batch(self) -> bool:
        return self.empty_columns is not None

    def has_changed(self) -> bool:
        return self.stamp is not None and self.stamp != _stamp(self.path, self.ticket)

    def doubts_about_name(self, sip: Sip) -> Iterator[Problem]:
        if self.is_from_an_inbox and not sip.id_is_confirmed and sip.external_id == self.given.proposed_id:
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


def by_path(path: str, given: Given) -> Request:
    if paths.is_in_s3(place := paths.absolute(path)):
        name = paths.file_name_for(place)
        return Request(Path(name), printable(name), now(), None, given, source=place)
    sip = Path(place)
    return Request(sip, printable(sip.name), now(), None if os.path.isdir(sip) else _stamp(sip, None), given)


def for_an_edit(given: Given, edit: Edit) -> Request:
    return Request(Path(_EDIT), _EDIT, now(), None, given, edit=edit)


def by_ticket(home: Home, key: str) -> Request:
    """A SIP in the archive's care keeps its ticket's ingest id through every retry. A decision is read from there."""
    found = tickets.find(home, key)
    if found is None or (kept := tickets.sip_in(found[0])) is None:
        raise fault(Code.BUSY, "This SIP has been dealt with by another worker.")
    ticket = found[1]
    return Request(
        kept,
        ticket.name,
        ticket.arrived,
        _stamp(kept, ticket.key),
        Given(ticket.given_id, ticket.proposed_id, ticket.fields, ticket.claims, ticket.collection, ticket.audience),
        ingest_id=ticket.ingest_id,
        submitted_by=ticket.submitted_by,
        order=ticket.order,
        replace=ticket.replace,
        ticket=ticket.key,
        decision=ticket.decision,
        reasons_shown=ticket.reasons_shown,
        edit=ticket.edit,
        origin=ticket.origin,
        is_deposit=ticket.is_deposit,
        has_waited=True,
        role=ticket.role,
        grants=ticket.grants,
        place=ticket.place,
        is_from_an_inbox=ticket.is_from_an_inbox,
    )


def _stamp(path: Path, ticket: str | None) -> int:
    """A link is followed for a SIP given by path, and never for one from the inbox."""
    return uploads.stamp(path if ticket else Path(os.path.realpath(path)))
