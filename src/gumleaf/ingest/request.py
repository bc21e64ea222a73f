"""What the loader is asked to do."""

import getpass
import os
from pathlib import Path

from attrs import frozen
from pydantic import BaseModel, ConfigDict, Field

from gumleaf.home import Home
from gumleaf.ingest import tickets
from gumleaf.ingest.tickets import Decision
from gumleaf.problems import Code, fault
from gumleaf.text import printable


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
    given_id: str | None = None
    dry_run: bool = False
    ticket: str | None = None
    decision: Decision | None = None
    may_hold: bool = True


def requested(home: Home, path: str, given_id: str | None, dry_run: bool, handover: Handover, run_id: str) -> Request:
    """A SIP from the inbox keeps its ticket's ingest id through every retry. Any other takes its run's."""
    if handover.ticket is None:
        sip, user = Path(os.path.abspath(os.path.expanduser(path))), handover.submitted_by or current_user()
        return Request(
            sip, printable(sip.name), run_id, user, given_id, dry_run, None, handover.decision, handover.may_hold
        )
    found = tickets.find(home, handover.ticket)
    if found is None or (kept := tickets.sip_in(found[0])) is None:
        raise fault(Code.BUSY, "This SIP has been dealt with by another worker.", path)
    ticket = found[1]
    return Request(
        kept, ticket.name, ticket.ingest_id, ticket.submitted_by, ticket.given_id, dry_run, ticket.key, ticket.decision
    )


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's uid need not have a name.
        return f"uid {os.getuid()}"
