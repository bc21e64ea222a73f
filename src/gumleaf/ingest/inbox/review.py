"""SIPs that wait for a person."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from attrs import evolve, frozen

from gumleaf import policy
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, Problem, UsageError, isolated, unknown
from gumleaf.base.streams import sha256
from gumleaf.catalogue import deletions, holdings
from gumleaf.catalogue.database import Connection
from gumleaf.ingest.inbox import tickets
from gumleaf.ingest.inbox.tickets import Decision, Ticket
from gumleaf.ingest.plan.review_reasons import DELETED_BYTES, UNDISCLOSED
from gumleaf.model import ids
from gumleaf.model.actors import person_named
from gumleaf.model.results import FieldChange, IngestResult, Table, Value, without_a_run
from gumleaf.policy import Principal, targets
from gumleaf.policy.server_paths import ServerPaths
from gumleaf.repository import Repository


@frozen
class HeldFile(Value):
    change: str
    path: str


@frozen
class Held(Value):
    ingest_id: str
    sip: str
    external_id: str | None
    since: datetime
    reasons: list[str]
    path: Path | None
    full_list: Path | None
    """Both are only for the staff of the whole archive."""
    seen: str
    """Stands for these reasons. A decision that names it is refused once the SIP is held for others."""
    submitted_by: str
    depositor: str | None
    """Of the asset, if that exists."""
    collection: str | None
    files: list[HeldFile]
    """The first that it adds, changes or removes, of `file_count`."""
    file_count: int
    fields: list[FieldChange]


def waiting(repository: Repository, who: Principal) -> Table[Held]:
    """Those that this person decides on."""
    found, scope = undecided(repository.home), policy.visible(who)
    if not found:
        return Table()
    with repository.catalogue.reading() as connection:
        managed = deletions.managed_among(connection, scope, {t.place for _, t in found if t.place})
        found = [(folder, t) for folder, t in found if scope.is_whole or t.place in managed]
        found = [(folder, t.without_effects() if _may_name_the_deleted(connection, t) else t) for folder, t in found]
        owners = {
            t.key: holdings.depositor(connection, asset_id)
            for _, t in found
            if t.place in (asset_id := ids.asset_id(t.external_id or ""), None)
        }
    paths = ServerPaths(repository, who)
    return Table(
        Held(
            t.ingest_id,
            t.name,
            t.external_id,
            datetime.fromtimestamp(t.arrival_ns // 10**9, UTC),
            [paths.hidden_in(one).replace(UNDISCLOSED, DELETED_BYTES) for one in t.reasons],
            tickets.sip_in(folder) if scope.is_whole else None,
            tickets.full_list_in(folder) if scope.is_whole else None,
            _seen(t),
            t.submitted_by,
            owners.get(t.key) or None,
            t.collection,
            [HeldFile(*one) for one in t.effects.files],
            t.effects.file_count,
            [FieldChange(name, *values) for name, values in t.effects.fields.items()],
        )
        for folder, t in found
    )


def _may_name_the_deleted(connection: Connection, ticket: Ticket) -> bool:
    at, asset_id = ticket.effects.at, ids.asset_id(ticket.external_id or "")
    return at is not None and deletions.has_overlapped(connection, asset_id, at)


def forget_what_is_deleted(repository: Repository) -> None:
    """A held SIP's effects quote the stored asset. A ticket that is being loaded is left for the next time."""
    home, catalogue = repository.home, repository.catalogue

    def outdated(key: str) -> tuple[Path, Ticket] | None:
        with catalogue.reading() as connection:
            return found if (found := tickets.find(home, key)) and _may_name_the_deleted(connection, found[1]) else None

    for key in filter(outdated, tickets.keys(home.claimed, home.held)):
        with isolated([]), catalogue.try_lock(tickets.lock_name(key)) as is_ours:
            if is_ours and (found := outdated(key)):
                tickets.save(found[0], found[1].without_effects())


def _seen(ticket: Ticket) -> str:
    return sha256(f"{reason}\n".encode() for reason in ticket.reasons)[:12]


def undecided(home: Home) -> list[tuple[Path, Ticket]]:
    found = (tickets.find(home, key) for key in tickets.keys(home.claimed, home.held))
    return [entry for entry in found if entry and entry[1].awaits_review]


def still_held(ticket: Ticket, name: str) -> IngestResult:
    """For an item that is sent again just as it waits for review. It is not held a second time."""
    reasons = (Problem(Code.STILL_HELD, "", reason) for reason in ticket.reasons)
    return evolve(without_a_run("held", name, ticket.external_id, reasons), ingest_id=ticket.ingest_id)


def is_managed_by(repository: Repository, who: Principal, ticket: Ticket) -> bool:
    return targets.manages(repository, who, ticket.place)


def is_sent_by(who: Principal, ticket: Ticket) -> bool:
    return person_named(ticket.submitted_by) == who.person


@contextmanager
def decided(
    repository: Repository, ingest: str, is_theirs: Callable[[Ticket], bool], decision: Decision, seen: str | None
) -> Iterator[Ticket]:
    """Writes the decision down and locks the SIP for loading. After a crash the inbox's next sweep carries it out."""
    home, wanted = repository.home, ingest.strip().lower()
    keys = [
        ticket.key
        for _, ticket in undecided(home)
        if wanted and ticket.ingest_id.startswith(wanted) and is_theirs(ticket)
    ]
    if len({key.partition("_")[2] for key in keys}) > 1:
        raise UsageError(f"{len(keys)} held ingests start with {ingest}. Give more of the id.")
    if keys:
        with repository.catalogue.lock(tickets.lock_name(keys[0])):
            if (found := tickets.find(home, keys[0])) and found[1].awaits_review and is_theirs(found[1]):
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
