"""`accounts.json`, the backup of the accounts and grants. It is replaced whole, so reading takes no lock."""

import os
import stat
import uuid
from contextlib import suppress
from datetime import date
from functools import lru_cache
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from gumleaf.base import durable
from gumleaf.base.clock import EPOCH, now
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, fault
from gumleaf.model.actors import GrantedRole, Role

_FORMAT = 2


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, defer_build=True)


class Issue(_Frozen):
    """Who made an account or a credential."""

    by: str
    at: AwareDatetime
    vouched_for_by: dict[str, AwareDatetime]


class Credential(_Frozen):
    id: str
    hash: str = Field(repr=False)
    issued: Issue


class SignOn(_Frozen):
    """Whom an account is at an OpenID provider."""

    id: str
    issuer: str
    subject: str
    issued: Issue
    groups: tuple[str, ...] = ()
    groups_changed: AwareDatetime = EPOCH
    groups_until: AwareDatetime = EPOCH
    """Each sign-on moves this on, so a token does not keep the groups of someone who has left."""

    @property
    def current_groups(self) -> tuple[str, ...]:
        return self.groups if now() < self.groups_until else ()


class Account(_Frozen):
    name: str
    role: Role
    created: Issue
    token: Credential | None = None
    token_changed: AwareDatetime = EPOCH
    password: Credential | None = None
    sign_on: SignOn | None = None
    inbox_collection: str | None = None
    removed: AwareDatetime | None = None
    """A removed account stays in the file, to keep its name from being given to another unawares."""
    changed: AwareDatetime = EPOCH


class GrantEntry(_Frozen):
    grant_id: str
    who: str
    asset_id: str
    external_id: str
    is_collection: bool
    role: GrantedRole
    until: date | None
    restricted: bool
    reason: str
    by: str
    at: AwareDatetime
    opens: tuple[str, ...] = ()
    revoked: AwareDatetime | None = None

    @property
    def is_in_force(self) -> bool:
        return not self.revoked and (self.until is None or now().date() <= self.until)


class _Header(_Frozen):
    format: int


class Entries(_Header):
    format: int = _FORMAT
    accounts: tuple[Account, ...] = ()
    grants: tuple[GrantEntry, ...] = ()


def read(home: Home) -> bytes:
    try:
        return home.accounts_file.read_bytes()
    except FileNotFoundError:
        return Entries().model_dump_json().encode()
    except OSError as error:
        message = f"The accounts cannot be read: {error.strerror}."
        raise fault(Code.ACCOUNTS_UNREADABLE, message, str(home.accounts_file)) from None


@lru_cache(maxsize=1)
def parsed(home: Home, data: bytes) -> Entries:
    path = str(home.accounts_file)
    try:
        if _Header.model_validate_json(data).format > _FORMAT:
            raise fault(Code.FORMAT_TOO_NEW, "A newer gumleaf wrote these accounts. Upgrade.", path)
        return Entries.model_validate_json(data)
    except ValidationError:
        message = "The backup of the accounts is damaged. Move it away, and it is written again from the catalogue."
        raise fault(Code.ACCOUNTS_UNREADABLE, message, path) from None


def write(home: Home, entries: Entries) -> None:
    """The caller holds the lock on the accounts."""
    path = home.accounts_file
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
            _share_like(path if path.exists() else home.settings_file, file.fileno())
            file.write(f"{entries.model_dump_json(indent=2)}\n")
        durable.sync(temporary)
        durable.move(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def _share_like(model: Path, descriptor: int) -> None:
    """An account that root adds must not lock out the user that the archive runs as. Strangers never read it."""
    status = model.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(PermissionError):
            os.fchown(descriptor, owner, group)
    os.fchmod(descriptor, stat.S_IMODE(status.st_mode) & ~stat.S_IRWXO)
