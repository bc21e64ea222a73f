"""Who is signed in, how often a password may be guessed, and the link that makes the first admin."""

import hashlib
import hmac
import math
import secrets
import threading
import time

from attrs import define, field
from starlette.exceptions import HTTPException

from gumleaf.api import Archive
from gumleaf.base.home import Home
from gumleaf.base.text import count
from gumleaf.identity import accounts, credentials
from gumleaf.model.actors import Actor, person_named, system_user

_FREE_GUESSES = {"name": 5, "address": 50}
_FIRST_PAUSE, _LONGEST_PAUSE, _FORGOTTEN_AFTER = 5, 300, 3600


@define
class Session:
    actor: Actor
    csrf: str = field(factory=secrets.token_urlsafe)
    started: float = field(factory=time.time)
    seen: float = field(factory=time.time)


class Sessions:
    def __init__(self, idle_seconds: float, max_seconds: float) -> None:
        self._idle_seconds, self._max_seconds = idle_seconds, max_seconds
        self._by_key: dict[str, Session] = {}

    def start(self, actor: Actor) -> str:
        for key, session in list(self._by_key.items()):
            if self._is_over(session):
                self.end(key)
        self._by_key[key := secrets.token_urlsafe()] = Session(actor)
        return key

    def resume(self, key: str) -> Session | None:
        if (session := self._by_key.get(key)) is None or self._is_over(session):
            return None
        session.seen = time.time()
        return session

    def end(self, key: str) -> None:
        self._by_key.pop(key, None)

    def _is_over(self, session: Session) -> bool:
        return time.time() > min(session.seen + self._idle_seconds, session.started + self._max_seconds)


class SignIns:
    """After a few wrong passwords, each further try must wait twice as long. Unknown names are treated alike."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._failures: dict[tuple[str, str], tuple[int, float]] = {}
        self._counting = threading.Lock()
        self._hashing = threading.Lock()  # Each hash takes 64 MB.

    def check(self, name: str, password: str, address: str) -> Actor:
        by_name, by_address = ("name", hashlib.sha256(person_named(name).encode()).hexdigest()), ("address", address)
        with self._counting:  # A try counts before it is judged, so that many at once gain nothing.
            self._failures = {k: v for k, v in self._failures.items() if time.time() - v[1] < _FORGOTTEN_AFTER}
            if (seconds := math.ceil(max(map(self._wait, (by_name, by_address))))) > 0:
                message = f"There were too many wrong passwords. Try again in {count(seconds, 'second')}."
                raise HTTPException(429, message, {"Retry-After": str(seconds)})
            before = self._failures.get(by_address, (0, 0.0))
            for key in (by_name, by_address):
                self._failures[key] = self._failures.get(key, (0, 0.0))[0] + 1, time.time()
        with self._hashing:
            actor = credentials.check_password(self._home, name, password)
        with self._counting:
            self._failures.pop(by_name, None)
            self._failures[by_address] = self._failures.get(by_address, (1, 0.0))[0] - 1, before[1]
        return actor

    def _wait(self, key: tuple[str, str]) -> float:
        number, last = self._failures.get(key, (0, 0.0))
        over = number - _FREE_GUESSES[key[0]]
        return last + min(_FIRST_PAUSE << min(over, 10), _LONGEST_PAUSE) - time.time() if over >= 0 else 0


class Invitation:
    def __init__(self, key: str, expires: float) -> None:
        self._key, self._expires, self._lock = key, expires, threading.Lock()

    def require(self, home: Home, key: str) -> None:
        is_right = bool(self._key) and hmac.compare_digest(key.encode(), self._key.encode())
        has_admin = any(user.role == "admin" for user in accounts.listed(home, with_removed=False))
        if not is_right or has_admin or time.time() > self._expires:
            message = (
                "This link is used, wrong or over a day old. While there is no admin, each start prints a new one."
            )
            raise HTTPException(403, message)

    def accept(self, home: Home, key: str, name: str, password: str) -> None:
        """The link comes from whoever runs the archive, so it acts as them."""
        with self._lock:
            self.require(home, key)
            Archive.for_actor(home.path, system_user()).add_user(name, "admin", password=password)
            self._key = ""
