"""What has waited long in the inbox or in `claimed/`, and why."""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from attrs import frozen

from gumleaf.base.home import Home
from gumleaf.base.text import printable
from gumleaf.ingest.inbox import claiming, obstacles, producers, sidecars, uploads
from gumleaf.ingest.inbox.tickets import Ticket
from gumleaf.model.results import Table, Value
from gumleaf.repository import Repository
from gumleaf.sip.checksums.lists import is_named_like_a_list

LONG_SECONDS = 300
"""On top of the time that a SIP must lie unchanged."""
_MAX_LISTED = 20
_ITS_PACKAGE = "This checksum file has its turn after the package that it is about."
_ITS_TURN = (
    "No worker has come to it yet. If none is running, start `gumleaf serve`; if one is, see its log, "
    "and whether Prefect has its work pool paused."
)


@frozen
class Delay(Value):
    sip: str
    since: datetime
    reason: str


def delays(repository: Repository, in_care: Sequence[Ticket], running: Collection[str]) -> Table[Delay]:
    """The first few, with all of them counted in `total`. `in_care` is every ticket, in order of arrival."""
    home, now_ns = repository.home, time.time_ns()
    long_ns = int((LONG_SECONDS + repository.settings.inbox.settle_seconds) * 10**9)
    claimed = [
        Delay(ticket.name, _date(ticket.arrival_ns), reason)
        for ticket, reason in _queued(in_care, running)
        if now_ns - ticket.arrival_ns >= long_ns
    ]
    # Abandoned uploads come last, so that they cannot hide the SIPs.
    unclaimed = sorted(
        (uploads.is_unfinished(path.name), changed_ns, path)
        for path, changed_ns in _last_changes(home)
        if abs(now_ns - changed_ns) >= long_ns
    )
    # Each folder gets half of the list, unless the other has no use for it.
    room = _MAX_LISTED - min(len(claimed), _MAX_LISTED // 2)
    first = [
        Delay(_name_of(home, path), _date(changed_ns), _why_unclaimed(repository, path, is_ahead=changed_ns > now_ns))
        for _, changed_ns, path in unclaimed[:room]
    ]
    return Table(claimed[: _MAX_LISTED - len(first)] + first, len(claimed) + len(unclaimed))


def _queued(in_care: Sequence[Ticket], running: Collection[str]) -> Iterator[tuple[Ticket, str]]:
    first_of_asset: dict[str, Ticket] = {}
    for ticket in in_care:
        first = first_of_asset.setdefault(ticket.external_id, ticket) if ticket.external_id else ticket
        if ticket.awaits_review or ticket.ingest_id in running:
            continue
        if first is not ticket:
            held = ", which is held for review" if first.awaits_review else ""
            yield ticket, f"It waits behind {first.name}, an earlier SIP for the same asset{held}."
        elif not ticket.is_due:
            cause = printable(ticket.reasons[0]) if ticket.reasons else "Its process ended before it had finished."
            yield ticket, f"It will be tried again at {ticket.not_before:%H:%M} UTC. {cause}"
        else:
            yield ticket, _ITS_PACKAGE if is_named_like_a_list(ticket.name) else _ITS_TURN


def _last_changes(home: Home) -> Iterator[tuple[Path, int]]:
    for path in claiming.listed(home):
        with suppress(OSError):  # It has just been claimed.
            if times := uploads.last_change(path):
                yield path, times[0]


def _name_of(home: Home, path: Path) -> str:
    return printable(path.name if path.parent == home.inbox else f"{path.parent.name}/{path.name}")


def _why_unclaimed(repository: Repository, path: Path, *, is_ahead: bool) -> str:
    if path.parent != repository.home.inbox and not producers.of(repository, path.parent):
        return producers.NO_DEPOSITOR
    if uploads.is_unfinished(path.name):
        return "Its name marks an unfinished upload. Rename it if it is complete, or else delete it."
    if is_ahead:
        return "It was changed at a time that has not come yet. Set this machine's clock, or the file server's."
    if sidecars.is_sidecar(path) and sidecars.is_about(path, sidecars.names_in_the_inbox(path.parent)):
        return _ITS_PACKAGE
    return obstacles.to_claiming(path) or _ITS_TURN


def _date(nanoseconds: int) -> datetime:
    return datetime.fromtimestamp(nanoseconds // 10**9, UTC)
