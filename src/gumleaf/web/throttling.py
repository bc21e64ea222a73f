"""How often a password may be guessed, at all desks together."""

import hashlib
import math
import threading
from collections.abc import Callable
from datetime import datetime, timedelta

from starlette.exceptions import HTTPException

from gumleaf.base.clock import now
from gumleaf.base.text import count
from gumleaf.catalogue import people
from gumleaf.catalogue.database import Catalogue
from gumleaf.identity import credentials
from gumleaf.identity.register import Register
from gumleaf.model.actors import Actor, person_named

_TRIES_FOR_A_NAME, _TRIES_FOR_AN_ADDRESS = 5, 50
_FIRST_PAUSE, _LONGEST_PAUSE = 5, 300
_FORGOTTEN_AFTER = timedelta(hours=1)
_LOCK = "wrong passwords"


class Throttle:
    """After a few wrong passwords, each further try must wait twice as long. Unknown names are treated alike."""

    def __init__(self, register: Register, catalogue: Callable[[], Catalogue]) -> None:
        self._register, self._catalogue = register, catalogue
        self._hashing = threading.Lock()  # Each hash takes 64 MB.

    def check_password(self, name: str, password: str, address: str) -> Actor:
        by_name, by_address = _key("name", person_named(name)), _key("address", address)
        catalogue, since = self._catalogue(), now() - _FORGOTTEN_AFTER
        # A try counts before it is judged, so that many at once gain nothing.
        with catalogue.lock(_LOCK), catalogue.writing() as connection:
            people.forget_wrong_passwords(connection, since)
            before = {key: people.wrong_passwords_of(connection, key, since) for key in (by_name, by_address)}
            _require_patience(
                _wait(*before[by_name], _TRIES_FOR_A_NAME), _wait(*before[by_address], _TRIES_FOR_AN_ADDRESS)
            )
            for key, (number, _) in before.items():
                people.record_wrong_passwords(connection, key, number + 1, now())
        with self._hashing:
            actor = credentials.check_password(self._register, name, password)
        with catalogue.lock(_LOCK), catalogue.writing() as connection:
            number, _ = people.wrong_passwords_of(connection, by_address, since)
            people.record_wrong_passwords(connection, by_address, max(number - 1, 0), before[by_address][1])
            people.record_wrong_passwords(connection, by_name, 0, since)
        return actor


def _key(kind: str, value: str) -> str:
    """Only five digits of a digest are kept, since people type their password where the name belongs."""
    return hashlib.sha256(f"{kind} {value}".encode()).hexdigest()[:5]


def _wait(number: int, last: datetime, free: int) -> float:
    if number < free:
        return 0
    return min(_FIRST_PAUSE << min(number - free, 10), _LONGEST_PAUSE) - (now() - last).total_seconds()


def _require_patience(*waits: float) -> None:
    if (seconds := math.ceil(max(waits))) > 0:
        message = f"There were too many wrong passwords. Try again in {count(seconds, 'second')}."
        raise HTTPException(429, message, {"Retry-After": str(seconds)})
