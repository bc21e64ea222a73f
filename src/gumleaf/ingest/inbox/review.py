"""SIPs that wait for a person."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from attrs import frozen

from gumleaf.base.home import Home
from gumleaf.base.problems import UsageError, unknown
from gumleaf.base.streams import sha256
from gumleaf.ingest.inbox import tickets
from gumleaf.ingest.inbox.tickets import Decision, Ticket
from gumleaf.model.results import Table, Value
from gumleaf.repository import Repository


@frozen
class Held(Value):
    ingest_id: str
    sip: str
    external_id: str | None
    since: datetime
    reasons: list[str]
    path: Path | None
    full_list: Path | None
    seen: str
    """Stands for these reasons. A decision that names it is refused once the SIP is held for others."""


def waiting(home: Home) -> Table[Held]:
    return Table(
        Held(
            t.ingest_id,
            t.name,
            t.external_id,
            datetime.fromtimestamp(t.arrival_ns // 10**9, UTC),
            list(t.reasons),
            tickets.sip_in(folder),
            tickets.full_list_in(folder),
            _seen(t),
        )
        for folder, t in undecided(home)
    )


def _seen(ticket: Ticket) -> str:
    return sha256(f"{reason}\n".encode() for reason in ticket.reasons)[:12]


def undecided(home: Home) -> list[tuple[Path, Ticket]]:
    found = (tickets.find(home, key) for key in tickets.keys(home.claimed, home.held))
    return [entry for entry in found if entry and entry[1].awaits_review]


@contextmanager
def decided(repository: Repository, ingest: str, decision: Decision, seen: str | None = None) -> Iterator[Ticket]:
    """Writes the decision down and locks the SIP for loading. After a crash the inbox's next sweep carries it out."""
    home, wanted = repository.home, ingest.strip().lower()
    keys = [ticket.key for _, ticket in undecided(home) if wanted and ticket.ingest_id.startswith(wanted)]
    if len({key.partition("_")[2] for key in keys}) > 1:
        raise UsageError(f"{len(keys)} held ingests start with {ingest}. Give more of the id.")
    if keys:
        with repository.catalogue.lock(tickets.lock_name(keys[0])):
            if (found := tickets.find(home, keys[0])) and found[1].awaits_review:
                if seen and seen.strip() != _seen(found[1]):
                    raise UsageError("This is now held for other reasons than you saw. Read them, and decide again.")
                decided = {"decision": decision, "reasons_shown": found[1].reasons}
                ticket = found[1].model_copy(update=decided | {"awaits_review": False, "attempts": 1})
                tickets.save(found[0], ticket)
                yield ticket
                return
    raise unknown(f"No ingest {ingest} is waiting for review. See `gumleaf review list`.")


def key_of(home: Home, ingest_id: str) -> str | None:
    """The ticket of this ingest, if its SIP is in the archive's care."""
    return next((key for key in tickets.keys(home.claimed, home.held) if key.endswith(f"_{ingest_id}")), None)


@contextmanager
def reopened(repository: Repository, key: str) -> Iterator[bool]:
    """Locks a held SIP to be checked again, without a decision. False if it has been dealt with meanwhile."""
    with repository.catalogue.lock(tickets.lock_name(key)):
        if found := tickets.find(repository.home, key):
            tickets.save(found[0], found[1].model_copy(update={"awaits_review": False, "attempts": 1}))
        yield found is not None


def note_holder(home: Home, key: str, run_id: str) -> None:
    if found := tickets.find(home, key):
        tickets.save(found[0], found[1].model_copy(update={"held_by": run_id}))
