"""Notices by mail or chat. They follow from the archive's state, so none is lost with a process or in an outage.

A notice has numbers and links, and no name: nobody knows who reads it.
"""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal

from attrs import evolve, frozen
from pydantic import SecretStr

from gumleaf import policy
from gumleaf.base.clock import EPOCH, now
from gumleaf.base.text import count, size
from gumleaf.catalogue import damage, deletions, jobs, keeping, notices, scans, totals
from gumleaf.catalogue.notices import Unsent
from gumleaf.ingest.inbox import review
from gumleaf.model import ids
from gumleaf.model.results import Lag, Value
from gumleaf.policy import Principal
from gumleaf.reporting.safety import lags
from gumleaf.repository import Repository

_KINDS = {
    "damaged": ("damaged asset", "", "/report#damaged"),
    "infected": ("stored asset", " with a virus", "/report#infected"),
    "virus": ("SIP", " rejected for a virus", "/deposits?outcome=rejected"),
    "repaired": ("damaged asset", " repaired", "/log"),
    "late": ("late location", " far behind", "/"),
    "recalled": ("retrieval", " ended after a recall from cold storage", "/jobs"),
    "recall refused": ("recall", " refused by the server: see that gumleaf has s3:RestoreObject", "/log"),
    "held": ("SIP", " held for review", "/reviews"),
    "deletion": ("deletion", " to approve", "/deletions"),
    "restriction": ("restriction", " about to end", "/due"),
    "retention": ("retention date", " due", "/due"),
}
"""What is counted, what is said of it, and its page at the desk."""
_NO_AUDIT, _SUMMARY = "no audit", "summary"
_EVENTS = ("virus", "repaired", "recalled", "recall refused")
"""The others last, and are told again only if they have been over in between."""
_WEEK, _QUIET, _LONGEST_WAIT = timedelta(days=7), timedelta(seconds=20), timedelta(hours=6)
_FIRST_RETRY, _LAST_RETRY = 10, 600
_FINDERS = ("audit", "examine")


@frozen
class Sent(Value):
    recipient: str
    """Its kind, and its place in notify.urls. A URL may hold a password."""
    outcome: Literal["sent", "nothing", "waiting", "failed"]
    notices: int


def note_event(repository: Repository, kind: str, key: str) -> None:
    with repository.catalogue.writing() as connection:
        for url in repository.settings.notify.urls:
            notices.add(connection, _key_of(url), kind, [f"{key} {now():%Y-%m-%d}"])


def send(repository: Repository, *, at_once: bool = False) -> list[Sent]:
    """One message to each recipient who has news. Unless `at_once`, that waits while more is coming."""
    if not (urls := repository.settings.notify.urls):
        return []
    catalogue = repository.catalogue
    with catalogue.lock("notices"):
        state = _state(repository)
        return [_send_to(repository, url, number, state, at_once) for number, url in enumerate(urls, 1)]


def send_a_test(repository: Repository) -> list[Sent]:
    def tried(number: int, url: SecretStr) -> Sent:
        is_taken = _deliver(url, "gumleaf: a test", "Notices from this archive reach you.")
        return Sent(_name_of(url, number), "sent" if is_taken else "failed", 0)

    return [tried(*one) for one in enumerate(repository.settings.notify.urls, 1)]


def misspelt(repository: Repository) -> Iterator[str]:
    for number, url in enumerate(repository.settings.notify.urls, 1):
        from apprise import Apprise

        if not Apprise.instantiate(url.get_secret_value()):
            yield _name_of(url, number)


def unsent(repository: Repository) -> int:
    """How many wait for a recipient whose last message was not taken."""
    failing = (key for key in map(_key_of, repository.settings.notify.urls) if _tries_of(repository, key)[1])
    with repository.catalogue.reading() as connection:
        return sum(len(notices.unsent(connection, key)) for key in failing)


def _state(repository: Repository) -> dict[str, set[str]]:
    own, everything = repository.settings.notify, policy.visible(Principal(role="admin"))
    with repository.catalogue.reading() as connection:
        due = list(keeping.due(connection, everything, now().date() + timedelta(days=own.due_days)))
        audited = notices.last_audit(connection)
        is_overdue = audited is not None and audited < now() - timedelta(days=own.audit_days)
        state = {
            "damaged": {ids.asset_id(name) for name, *_ in damage.damaged_assets(connection)},
            "infected": {ids.asset_id(name) for name, *_ in scans.infected_assets(connection)},
            "virus": notices.rejected_for_a_virus(connection, now() - _WEEK),
            "deletion": {one.request for one, _ in deletions.listed(connection) if one.state == "requested"},
            _NO_AUDIT: {f"{audited:%Y-%m-%d}"} if is_overdue else set(),
        }
    for what in ("restriction", "retention"):
        state[what] = {f"{ids.asset_id(one.external_id)} {one.on}" for one in due if one.what == what}
    held = {ticket.ingest_id for _, ticket in review.undecided(repository.home)}
    late = {str(number) for number, _ in _far_behind(repository)}
    return state | {"late": late, "held": held, _SUMMARY: {f"{now() - timedelta(hours=7):%G-%V}"}}


def _far_behind(repository: Repository) -> list[tuple[int, Lag]]:
    """Each with its place in storage.locations."""
    before = now() - timedelta(hours=repository.settings.notify.late_hours)
    return [(repository.location_names.index(one.location) + 1, one) for one in lags(repository) if one.since < before]


def _send_to(repository: Repository, url: SecretStr, number: int, state: dict[str, set[str]], at_once: bool) -> Sent:
    recipient, name = _key_of(url), _name_of(url, number)
    news = _news(repository, recipient, state)
    last, failures = _tries_of(repository, recipient)
    if not news or not (at_once or _is_time(repository, news, last, failures)):
        return Sent(name, "waiting" if news else "nothing", len(news))
    if is_taken := _deliver(url, *_message(repository, news, state)):
        with repository.catalogue.writing() as connection:
            notices.note_sent(connection, recipient, news)
            notices.forget(connection, _EVENTS, now() - 2 * _WEEK)
    else:
        logging.getLogger(__name__).warning("The notices for %s were not taken. They will be sent again.", name)
    repository.catalogue.set_fact(
        f"notices {recipient}", json.dumps([now().isoformat(), 0 if is_taken else failures + 1])
    )
    return Sent(name, "sent" if is_taken else "failed", len(news))


def _news(repository: Repository, recipient: str, state: dict[str, set[str]]) -> list[Unsent]:
    with repository.catalogue.reading() as connection:
        known = {kind: notices.keys(connection, recipient, kind) for kind in state}
    for kind, keys in state.items():
        new, gone = keys - known[kind], set() if kind in _EVENTS else known[kind] - keys
        if new or gone:
            is_the_first_week = kind == _SUMMARY and not known[kind]
            with repository.catalogue.writing() as connection:
                notices.add(connection, recipient, kind, new, now() if is_the_first_week else None)
                notices.remove(connection, recipient, kind, gone)
    with repository.catalogue.reading() as connection:
        return notices.unsent(connection, recipient)


def _tries_of(repository: Repository, recipient: str) -> tuple[datetime, int]:
    """When the last was, and how many in a row have failed."""
    at, failures = json.loads(repository.catalogue.fact(f"notices {recipient}") or f'["{EPOCH.isoformat()}", 0]')
    return datetime.fromisoformat(at), failures


def _is_time(repository: Repository, news: list[Unsent], last: datetime, failures: int) -> bool:
    gathering = timedelta(minutes=repository.settings.notify.gather_minutes)
    first, latest = min(one.noted for one in news), max(one.noted for one in news)
    pause = timedelta(seconds=min(_FIRST_RETRY << min(failures - 1, 10), _LAST_RETRY)) if failures else gathering
    with repository.catalogue.reading() as connection:
        is_looking = any(job.operation in _FINDERS and job.outcome == "running" for job in jobs.open_ones(connection))
    if (
        is_looking
        and any(one.kind in ("damaged", "infected", "repaired") for one in news)
        and now() < first + _LONGEST_WAIT
    ):
        return False
    return now() >= last + pause and (now() >= latest + _QUIET or now() >= first + gathering)


def _message(repository: Repository, news: list[Unsent], state: dict[str, set[str]]) -> tuple[str, str]:
    desk, numbers = (repository.settings.desk.url or "").rstrip("/"), Counter(one.kind for one in news)

    def said(kind: str, number: int) -> str:
        return count(number, _KINDS[kind][0]) + _KINDS[kind][1]

    def line(kind: str, number: int) -> str:
        return f"- {said(kind, number)}" + (f": {desk}{_KINDS[kind][2]}" if desk else "")

    overdue = [f"- No audit has run since {day}. See whether the service is running." for day in state[_NO_AUDIT]]
    headings = [said(kind, numbers[kind]) for kind in _KINDS if numbers[kind]]
    headings += ["no audit has run"] * numbers[_NO_AUDIT] + ["the week's summary"] * numbers[_SUMMARY]
    lines = [line(kind, numbers[kind]) for kind in _KINDS if numbers[kind]] + overdue * numbers[_NO_AUDIT]
    behind = _far_behind(repository) if numbers["late"] else []
    lines += [f"- {evolve(one, location=f'Location {number}')}" for number, one in behind]
    parts = ["\n".join(["New in the archive:", *lines])] if lines else []
    if numbers[_SUMMARY]:
        still = [line(kind, len(state[kind])) for kind in _KINDS if kind not in _EVENTS and state[kind]] + overdue
        parts.append("\n".join([_the_week(repository), "Still open:" if still else "Nothing needs you.", *still]))
    return f"gumleaf: {', '.join(headings)}", "\n\n".join([*parts, "The desk says which they are."])


def _the_week(repository: Repository) -> str:
    with repository.catalogue.reading() as connection:
        (assets, files, total), came = totals.holdings(connection), notices.ingests_since(connection, now() - _WEEK)
    changed = came["migrated"] + came["metadata_updated"]
    return (
        f"The archive has {count(assets, 'asset')} with {count(files, 'file')} and {size(total)}. In seven days: "
        f"{came['stored']:,} new, {changed:,} changed, {came['rejected']:,} rejected."
    )


def _deliver(url: SecretStr, title: str, body: str) -> bool:
    from apprise import Apprise  # It is slow to import.

    sender = Apprise()
    return bool(sender.add(url.get_secret_value()) and sender.notify(body, title, body_format="text"))


def _key_of(url: SecretStr) -> str:
    return hashlib.sha256(url.get_secret_value().encode()).hexdigest()[:8]


def _name_of(url: SecretStr, number: int) -> str:
    scheme, is_a_url, _ = url.get_secret_value().partition("://")
    return f"{scheme if is_a_url else 'no URL'} (number {number})"
