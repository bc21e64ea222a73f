"""Who is signed in at the desks."""

import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from attrs import frozen

from gumleaf.base.clock import now
from gumleaf.base.problems import SystemFault
from gumleaf.base.settings import DeskSettings
from gumleaf.catalogue import people
from gumleaf.catalogue.database import Catalogue
from gumleaf.identity.credentials import hash_token
from gumleaf.model import as_json
from gumleaf.model.actors import Actor


@frozen
class Session:
    actor: Actor
    csrf: str


class Sessions:
    """The catalogue has only the digest of each key, so its backups sign nobody in."""

    def __init__(self, catalogue: Callable[[], Catalogue], settings: DeskSettings) -> None:
        self._catalogue, self._noting = catalogue, threading.Lock()
        self._idle, self._longest = timedelta(minutes=settings.idle_minutes), timedelta(hours=settings.session_hours)

    def start(self, actor: Actor) -> str:
        key, at = secrets.token_urlsafe(), now()
        row = people.SessionRow(hash_token(key), as_json.dumps(actor), secrets.token_urlsafe(), at, at)
        with self._catalogue().writing() as connection:
            people.start_session(connection, row, at - self._idle)
        return key

    def resume(self, key: str) -> Session | None:
        if not key:
            return None
        with (catalogue := self._catalogue()).reading() as connection:
            row = people.session(connection, hash_token(key))
        if row is None or now() > min(row.seen + self._idle, row.started + self._longest):
            return None
        if now() > row.seen + self._idle / 60 and self._noting.acquire(blocking=False):
            (noting := threading.Thread(target=self._note_seen, args=(catalogue, row), daemon=True)).start()
            noting.join(0.2)  # A page does not wait for a long write to SQLite to end.
        return Session(as_json.loads(row.actor, Actor), row.csrf)

    def act_as(self, key: str, actor: Actor) -> None:
        with self._catalogue().writing() as connection:
            people.change_actor(connection, hash_token(key), as_json.dumps(actor))

    def end(self, key: str) -> None:
        if key:
            with self._catalogue().writing() as connection:
                people.end_session(connection, hash_token(key))

    def _note_seen(self, catalogue: Catalogue, row: people.SessionRow) -> None:
        try:
            with suppress(SystemFault), catalogue.writing() as connection:
                people.note_seen(connection, row.key_sha256, now())
        finally:
            self._noting.release()
