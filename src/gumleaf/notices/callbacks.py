"""HTTP callbacks. Each is kept in the catalogue until the receiver has taken it.

An ingest may have several results, and the last that arrives must be the one that holds. So a callback of an ingest is
kept under the key `<ingest id>/<callback id>`, by which the others are found. Any other is kept under its id.
"""

import hashlib
import hmac
import json
import time
import uuid
from collections.abc import Mapping
from datetime import timedelta
from functools import cache
from typing import Any

import httpx

from gumleaf.base import proxies
from gumleaf.base.clock import now
from gumleaf.base.settings import Settings
from gumleaf.base.version import VERSION
from gumleaf.catalogue import outbox
from gumleaf.catalogue.database import Connection
from gumleaf.repository import Repository

MAX_PROBLEMS = 1000
_PAUSES = (0.2, 1.0)
_LEASE = timedelta(minutes=2)


def enqueue(connection: Connection, event: str, subject: str, result: Mapping[str, Any]) -> str | None:
    """Returns its key. There is none for the error of a try that another has overtaken."""
    key = id = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{event}/{subject}"))  # So a receiver can tell a repeat.
    if ingest_id := result.get("ingest_id"):
        if result["outcome"] in ("error", "cancelled") and outbox.is_overtaken(
            connection, ingest_id, result["flow_run_id"]
        ):
            return None
        key = f"{ingest_id}/{id}"
    capped = {
        name: value[:MAX_PROBLEMS] if name in ("problems", "warnings") else value for name, value in result.items()
    }
    body = json.dumps({"id": id, "event": event, **capped})
    outbox.add(connection, key, body, now() + _LEASE)
    return key


def deliver(repository: Repository, key: str) -> str | None:
    """Sends a new callback. Returns why it is still pending, if it is."""
    with repository.catalogue.reading() as connection:
        is_outage = bool(outbox.failed_before(connection, 1))
    error = _send(repository, key, () if is_outage else _PAUSES)  # In an outage each ingest should not wait anew.
    if is_outage and not error:
        deliver_due(repository, limit=20, early=True)
    return error


def deliver_due(repository: Repository, limit: int = 1000, *, early: bool = False) -> int:
    """Sends again what is due, oldest first, until one fails. `early` takes all that have failed before."""
    sent = 0
    with repository.catalogue.try_lock("callbacks") as mine:
        if mine and repository.settings.callback_url:
            with repository.catalogue.reading() as connection:
                keys = outbox.failed_before(connection, limit) if early else outbox.due(connection, limit)
            for key in keys:
                if _send(repository, key, ()):
                    break
                sent += 1
    return sent


def give_up(repository: Repository) -> int:
    oldest = now() - timedelta(days=repository.settings.callback.give_up_days)
    with repository.catalogue.writing() as connection:
        return outbox.remove_failed(connection, oldest)


def _send(repository: Repository, key: str, pauses: tuple[float, ...]) -> str | None:
    """Earlier results of the same ingest go first. One that is refused is dropped once this one is taken."""
    ingest_id, _, _ = key.rpartition("/")
    if not ingest_id:
        return _send_one(repository, key, pauses, [])
    with repository.catalogue.lock(f"callbacks of {ingest_id}"):
        with repository.catalogue.reading() as connection:
            earlier = outbox.made_before(connection, key, f"{ingest_id}/")
        for older in earlier:
            if _send_one(repository, older, (), []):
                break
        return _send_one(repository, key, pauses, earlier)


def _send_one(repository: Repository, key: str, pauses: tuple[float, ...], outdated: list[str]) -> str | None:
    with repository.catalogue.reading() as connection:
        row = outbox.get(connection, key)
    if row is None:
        return None
    error = _post(repository.settings, key, row.body.encode())
    for pause in pauses:
        if error:
            time.sleep(pause)
            error = _post(repository.settings, key, row.body.encode())
    with repository.catalogue.writing() as connection:
        if error:
            due = now() + timedelta(seconds=min(15 * 2 ** min(row.attempts, 10), 3600))
            outbox.postpone(connection, key, due, error)
        else:
            outbox.remove(connection, key, *outdated)
    return error


@cache
def _client(url: str) -> httpx.Client:
    """One for each URL, because a client reads the proxy settings only when it is made."""
    proxies.bypass_for_loopback(url)
    return httpx.Client(headers={"User-Agent": f"gumleaf/{VERSION}", "Content-Type": "application/json"})


def _post(settings: Settings, key: str, body: bytes) -> str | None:
    """The URL may hold a token, so no error repeats it."""
    assert settings.callback_url
    headers = {"Gumleaf-Id": key.rpartition("/")[2]}
    if secret := settings.callback.secret:
        headers["Gumleaf-Signature"] = (
            "sha256=" + hmac.new(secret.get_secret_value().encode(), body, hashlib.sha256).hexdigest()
        )
    url = settings.callback_url.get_secret_value()
    try:
        with _client(url).stream(
            "POST", url, content=body, headers=headers, timeout=settings.callback.timeout
        ) as response:
            return None if response.is_success else f"HTTP {response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return type(error).__name__
