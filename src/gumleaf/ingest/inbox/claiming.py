"""The inbox: claims each finished upload exactly once, and hands SIPs out in their order of arrival."""

import logging
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from gumleaf.base import durable
from gumleaf.base.home import Home
from gumleaf.base.problems import Problem, SystemFault, isolated
from gumleaf.base.text import printable
from gumleaf.containers import open_container
from gumleaf.ingest.inbox import arrivals, naming, obstacles, producers, sidecars, tickets, uploads
from gumleaf.ingest.inbox.arrivals import Arrival
from gumleaf.ingest.inbox.producers import Producer
from gumleaf.ingest.inbox.tickets import Ticket
from gumleaf.model import ids, names
from gumleaf.repository import Repository
from gumleaf.sip import kinds
from gumleaf.sip.extract import extract

_BATCH = 200
_FREE_CRASHES = 5
_WAIT_FOR_THE_REST_NS = 5 * 10**9
_log = logging.getLogger(__name__)


def listed(home: Home) -> list[Path]:
    """All that producers have put into any inbox on purpose."""
    found = (inbox / name for inbox in producers.inboxes(home) for name in producers.names_in(inbox))
    return [path for path in found if not names.is_litter(path.name) and path.name != "lost+found"]


def waiting(home: Home) -> list[Path]:
    return [path for path in listed(home) if not uploads.is_unfinished(path.name)]


def has_work(home: Home) -> bool:
    """A quick look that needs no catalogue."""
    found = (tickets.find(home, key) for key in tickets.keys(home.claimed, home.held))
    return bool(waiting(home)) or any(entry and entry[1].is_due for entry in found)


@contextmanager
def next_sip(repository: Repository) -> Iterator[Ticket | None]:
    """The next SIP that may be loaded now, locked for the caller. None if there is none."""
    while True:
        with _first_free(repository) as ticket:
            if ticket:
                yield ticket
                return
        if not claim(repository):
            yield None
            return


def claim(repository: Repository) -> int:
    home = repository.home
    with repository.catalogue.lock("inbox"):
        settled = time.time_ns() - int(repository.settings.inbox.settle_seconds * 10**9)
        found = sorted(Arrival(*times, str(path)) for path in waiting(home) if (times := uploads.last_change(path)))
        claimed, packages = 0, cache(sidecars.names_in_the_inbox)
        producer_of = cache(partial(producers.of, repository))
        for group, in_doubt in arrivals.groups(found, home.restored_until()):
            # SIPs whose order is in doubt are claimed together, so that those of one asset can be found among them.
            if in_doubt and group[-1].at_ns > settled and group[0].at_ns > settled - _WAIT_FOR_THE_REST_NS:
                break
            if claimed >= _BATCH:
                break
            for arrival in group:
                is_due = arrival.at_ns <= settled and (in_doubt or claimed < _BATCH)
                inbox = (path := Path(arrival.name)).parent
                if is_due and sidecars.is_sidecar(path):
                    is_due = not sidecars.is_about(path, packages(inbox))
                producer = producer_of(inbox) if is_due and inbox != home.inbox else None
                if is_due and (producer or inbox == home.inbox) and not obstacles.to_claiming(path):
                    claimed += _claim(home, arrival, producer, in_doubt=in_doubt)
        return claimed


def _claim(home: Home, arrival: Arrival, producer: Producer | None, *, in_doubt: bool) -> bool:
    path = Path(arrival.name)
    ticket = Ticket(
        ingest_id=str(uuid.uuid4()),
        name=printable(path.name),
        arrival_ns=arrival.at_ns,
        dated_ns=arrival.dated_ns,
        order="unsure" if in_doubt else "known",
        upload=uploads.ending_of(path, arrival.at_ns),
        submitted_by=tickets.INBOX,
        proposed_id=naming.proposed_id(path),
    )
    if producer:
        actor = producer.actor
        sender = {"submitted_by": actor.name, "role": actor.role, "grants": actor.grants, "is_from_a_producer": True}
        ticket = ticket.model_copy(update=sender | {"collection": producer.collection})
    folder = home.claimed / ticket.key
    (folder / "sip").mkdir(parents=True)
    tickets.save(folder, ticket)
    durable.sync(home.claimed)
    try:
        durable.open_to_owner(path)
        durable.move(path, folder / "sip" / path.name)
    except OSError as error:
        if not tickets.sip_in(folder):
            _log.warning("%s cannot be taken from the inbox: %s", ticket.name, error)
            tickets.remove_if_empty(folder)
            return False
    return True


@contextmanager
def _first_free(repository: Repository) -> Iterator[Ticket | None]:
    """The earliest SIP that is due and has no earlier one for the same asset before it."""
    home, catalogue = repository.home, repository.catalogue
    with catalogue.lock("inbox"):  # A listing taken during a claim could show a later SIP without an earlier one.
        keys = tickets.keys(home.claimed, home.held)
    taken: set[str | None] = set()
    packages = cache(partial(sidecars.names_in_care, home))

    def may_run(ticket: Ticket) -> bool:
        """SIPs of unknown order do not wait for each other. All are held, for a person to put in order."""
        is_first = ticket.external_id is None or ticket.external_id not in taken
        return ticket.is_due and (is_first or ticket.order == "unknown")

    for key in keys:
        if (found := tickets.find(home, key)) and found[1].order == "unsure":
            _settle_order(repository)
        if (
            found
            and (sidecar := _undecided_sidecar(*found))
            and sidecars.is_about(sidecar, packages(found[1].submitted_by))
        ):
            if found[1].awaits_review:
                _reopen(repository, key)
            continue
        while (found := tickets.find(home, key)) and (_needs_identifying(found[1]) or may_run(found[1])):
            with catalogue.try_lock(tickets.lock_name(key)) as mine:
                if mine and (found := _identified(repository, key)) and may_run(found[1]):
                    yield _counted(repository, *found)
                    return
            if mine or not found or found[1].identified:
                break
            time.sleep(0.02)  # Another worker is reading its id, on which the order of all later SIPs depends.
        if found:
            taken.add(found[1].external_id)
        else:
            tickets.remove_if_empty(home.claimed / key)
    yield None


def _undecided_sidecar(folder: Path, ticket: Ticket) -> Path | None:
    path = folder / "sip" / ticket.name
    return path if ticket.is_from_an_inbox and not ticket.decision and sidecars.is_sidecar(path) else None


def _reopen(repository: Repository, key: str) -> None:
    """A held sidecar whose package has come needs no person. It gets its turn again after that."""
    with repository.catalogue.try_lock(tickets.lock_name(key)) as mine:
        if mine and (found := tickets.find(repository.home, key)):
            tickets.save(found[0], found[1].model_copy(update={"awaits_review": False}))


def _needs_identifying(ticket: Ticket) -> bool:
    return not ticket.identified and ticket.is_due


def _settle_order(repository: Repository) -> None:
    """Reads the ids of all SIPs that came in a doubtful order. It matters only among those of one asset."""
    home, catalogue = repository.home, repository.catalogue
    with catalogue.lock("inbox"):
        by_asset: dict[str | None, list[tuple[Path, Ticket]]] = defaultdict(list)
        for key in tickets.keys(home.claimed):
            # No worker loads an `unsure` SIP, so the inbox's lock is enough.
            is_unsure = (found := tickets.find(home, key)) and found[1].order == "unsure"
            if is_unsure and (found := _identified(repository, key)):
                by_asset[found[1].external_id].append(found)
        restored_until = home.restored_until()
        for external_id, together in by_asset.items():
            came = [Arrival(ticket.arrival_ns, ticket.dated_ns, ticket.name) for _, ticket in together]
            in_doubt = external_id is not None and arrivals.is_in_doubt(came, restored_until)
            for folder, ticket in together:
                alone = "restored" if ticket.arrival_ns <= restored_until else "known"
                tickets.save(folder, ticket.model_copy(update={"order": "unknown" if in_doubt else alone}))


def _identified(repository: Repository, key: str) -> tuple[Path, Ticket] | None:
    """A SIP whose id cannot be read now is backed off. If a later one overtakes it, the loader holds it."""
    if (found := tickets.find(repository.home, key)) is None or (sip := tickets.sip_in(found[0])) is None:
        return None
    folder, ticket = found
    if _needs_identifying(ticket):
        # Counted first, so that a SIP that kills its reader is in the end backed off instead of stopping the inbox.
        tickets.save(folder, counted := ticket.model_copy(update={"attempts": ticket.attempts + 1}))
        problems: list[Problem] = []
        with isolated(problems):
            external_id = _peek(repository, sip, ticket.proposed_id) if ticket.attempts < _FREE_CRASHES else None
            ticket = ticket.model_copy(update={"external_id": external_id, "identified": True})
        if problems:
            later = counted.backed_off(max(repository.settings.inbox.retry_seconds, 1))
            ticket = later.model_copy(update={"reasons": tickets.reasons(problems)})
        tickets.save(folder, ticket)
    return folder, ticket


def _peek(repository: Repository, sip: Path, proposed_id: str | None) -> str | None:
    """Reads only the package's metadata. One that cannot be read will be rejected, so its order is of no matter."""
    settings = repository.settings
    with repository.scratch_folder() as work:
        try:
            if sip.is_symlink():
                return None
            container = open_container(sip, settings)
            tree = extract(container, work / "files", settings.limits, only=names.describes_package)
            own_id = kinds.id_of(kinds.recognise(tree, work, sip.name))
            if not own_id and any(names.may_describe_package(p) and not file.place for p, file in tree.files.pairs()):
                tree = extract(container, work / "xml", settings.limits, only=names.may_describe_package)
                own_id = kinds.id_of(kinds.recognise(tree, work, sip.name))
            return ids.checked(own_id) if own_id else proposed_id
        except Exception as error:
            if isinstance(error, SystemFault | OSError):  # It will be readable later.
                raise
            return None


def _counted(repository: Repository, folder: Path, ticket: Ticket) -> Ticket:
    """Counted before the attempt, so that a SIP that keeps killing its worker is backed off too."""
    ticket = ticket.model_copy(update={"attempts": ticket.attempts + 1})
    tickets.save(
        folder,
        ticket.backed_off(repository.settings.inbox.retry_seconds) if ticket.attempts > _FREE_CRASHES else ticket,
    )
    return ticket
