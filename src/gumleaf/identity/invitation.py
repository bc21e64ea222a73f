"""The link that makes the first admin. Each start of a desk makes a new one, which every desk honours."""

import hmac
import os
import secrets
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from gumleaf.base.home import Home
from gumleaf.identity.credentials import hash_token

_SECONDS = 24 * 3600


def issue(home: Home) -> str:
    with open(_place(home), "w", opener=partial(os.open, mode=0o640)) as file:
        file.write(hash_token(key := secrets.token_urlsafe(24)))
    return key


def is_valid(home: Home, key: str) -> bool:
    with suppress(FileNotFoundError):
        is_fresh = time.time() < (place := _place(home)).stat().st_mtime + _SECONDS
        return is_fresh and hmac.compare_digest(place.read_bytes(), hash_token(key).encode())
    return False


def use_up(home: Home) -> None:
    _place(home).unlink(missing_ok=True)


def _place(home: Home) -> Path:
    return home.path / ".invitation"
