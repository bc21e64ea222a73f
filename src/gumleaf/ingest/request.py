"""What the loader is asked to do."""

import getpass
import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from attrs import frozen
from pydantic import BaseModel, ConfigDict, Field

from gumleaf.base.clock import now
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, Problem, fault
from gumleaf.base.text import printable
from gumleaf.ingest import tickets, uploads
from gumleaf.ingest.tickets import Decision, Order


class Handover(BaseModel):
    """What the inbox, a review or Enduro tells the loader about a SIP."""

    model_config = ConfigDict(frozen=True)

    ticket: str | None = Field(None, description="The SIP's folder in claimed/ or held/.")
    submitted_by: str | None = Field(None, description="Who sent the SIP, for the record.")
    decision: Decision | None = Field(None, description="A review that has been answered already.")
    may_hold: bool = Field(True, description="False where nobody can be asked: a review is then a rejection.")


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
    given_id: str | None = None
    dry_run: bool = False
    replace: bool = False
    ticket: str | None = None
    decision: Decision | None = None
    reasons_shown: tuple[str, ...] | None = None
    """What the person who decided was told. None where the decision answers everything."""
    may_hold: bool = True
    order: Order = "known"

    def has_changed(self) -> bool:
        return self.stamp is not None and self.stamp != _stamp(self.path, self.ticket)

    def needs_review(self, doubts: Iterable[Problem]) -> bool:
        """A decision does not answer what has come up since, such as a later version."""
        if self.decision is None:
            return any(True for _ in doubts)
        return self.reasons_shown is not None and not all(tickets.is_among(one, self.reasons_shown) for one in doubts)


def requested(
    home: Home, path: str, given_id: str | None, dry_run: bool, replace: bool, handover: Handover, run_id: str
) -> Request:
    """A SIP from the inbox keeps its ticket's ingest id through every retry. Any other takes its run's."""
    if handover.ticket is None:
        sip = Path(os.path.abspath(os.path.expanduser(path)))
        return Request(
            sip,
            printable(sip.name),
            run_id,
            handover.submitted_by or current_user(),
            arrived=now(),
            stamp=None if os.path.isdir(sip) else _stamp(sip, None),
            given_id=given_id,
            dry_run=dry_run,
            replace=replace,
            decision=handover.decision,
            may_hold=handover.may_hold,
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
        given_id=ticket.given_id,
        dry_run=dry_run,
        replace=ticket.replace,
        ticket=ticket.key,
        decision=ticket.decision,
        reasons_shown=ticket.reasons_shown,
    )


def _stamp(path: Path, ticket: str | None) -> int:
    """A link is followed for a SIP given by path, and never for one from the inbox."""
    return uploads.stamp(path if ticket else Path(os.path.realpath(path)))


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's uid need not have a name.
        return f"uid {os.getuid()}"
