"""`accounts.json` in the home, the backup of the accounts. It is replaced whole, so reading it takes no lock."""

import os
import stat
import uuid
from contextlib import suppress
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from gumleaf.base import durable
from gumleaf.base.clock import EPOCH
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, fault
from gumleaf.model.actors import Role, person_named

_FORMAT = 1


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, defer_build=True)


class Grant(_Frozen):
    """Who made an account or a credential."""

    by: str
    at: AwareDatetime
    vouched_for_by: dict[str, AwareDatetime]


class Credential(_Frozen):
    id: str
    hash: str = Field(repr=False)
    issued: Grant


class Account(_Frozen):
    name: str
    role: Role
    created: Grant
    token: Credential | None = None
    password: Credential | None = None
    removed: AwareDatetime | None = None
    """A removed account stays in the file, to keep its name from being given to another unawares."""
    changed: AwareDatetime = EPOCH


class _Header(_Frozen):
    format: int


class _File(_Header):
    accounts: list[Account]


def read(home: Home) -> dict[str, Account]:
    """Every account, by its person."""
    path = home.accounts_file
    try:
        data = path.read_bytes()
        if _Header.model_validate_json(data).format > _FORMAT:
            raise fault(Code.FORMAT_TOO_NEW, "A newer gumleaf wrote these accounts. Upgrade.", str(path))
        return {person_named(account.name): account for account in _File.model_validate_json(data).accounts}
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise fault(Code.ACCOUNTS_UNREADABLE, f"The accounts cannot be read: {error.strerror}.", str(path)) from None
    except ValidationError:
        message = "The backup of the accounts is damaged. Move it away, and it is written again from the catalogue."
        raise fault(Code.ACCOUNTS_UNREADABLE, message, str(path)) from None


def write(home: Home, accounts: dict[str, Account]) -> None:
    """The caller holds the lock on the accounts."""
    path = home.accounts_file
    text = _File(format=_FORMAT, accounts=list(accounts.values())).model_dump_json(indent=2)
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
            _share_like(path if path.exists() else home.settings_file, file.fileno())
            file.write(f"{text}\n")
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
