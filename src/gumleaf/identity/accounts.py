"""Adding, changing and removing accounts. Each change is in the log before it takes effect."""

import re
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gumleaf.auditlog import log
from gumleaf.base.clock import now
from gumleaf.base.problems import GumleafError, UsageError, classify, unknown
from gumleaf.identity import credentials
from gumleaf.identity.account_file import Account, Credential, Grant
from gumleaf.identity.register import LOCK, Register
from gumleaf.model.actors import ROLES, Actor, Role, person_named
from gumleaf.model.log import LogEntry
from gumleaf.model.results import Table
from gumleaf.model.users import User, UserChange
from gumleaf.repository import Repository

_MAX_NAME = 64
_RESERVED = {"inbox", "enduro", "gumleaf", "unknown"}


def listed(register: Register, *, with_removed: bool) -> Table[User]:
    return Table(
        User(
            name=account.name,
            role=account.role,
            created=account.created.at,
            created_by=account.created.by,
            token_issued=account.token.issued.at if account.token else None,
            token_issued_by=account.token.issued.by if account.token else None,
            has_password=account.password is not None,
            removed=account.removed,
        )
        for _, account in sorted(register.read().items())
        if with_removed or not account.removed
    )


def as_an_actor(register: Register, name: str) -> Actor:
    """To ask what they may do. It has no credential, and so can do nothing."""
    account = _named(register.read(), name)
    return Actor(account.name, role=account.role)


def add(
    repository: Repository, actor: Actor, name: str, role: str, *, reuse_name: bool, password: str | None = None
) -> UserChange:
    name, token = _valid_name(name), credentials.new_token()
    first = _credential(actor, credentials.hash_token(token))
    typed = None if password is None else _credential(actor, credentials.hash_password(password))
    account = Account(name=name, role=valid_role(role), created=first.issued, token=first, password=typed)
    with _locked(repository, actor) as accounts:
        earlier = accounts.get(person_named(name))
        if earlier and not earlier.removed:
            raise UsageError(f"The account {earlier.name} exists already.")
        if earlier and not reuse_name:
            raise UsageError(
                f"The account {earlier.name} was removed on {earlier.removed:%Y-%m-%d}, and the archive's records "
                "still name it. Choose another name, or give --reuse-name if this is the same person."
            )
        remark = ", under the name of a removed account" if earlier else ""
        return _save(repository, actor, account, "added", f" as {account.role}{remark}", token)


def remove(repository: Repository, actor: Actor, name: str) -> UserChange:
    with _locked(repository, actor) as accounts:
        account = _named(accounts, name).model_copy(update={"removed": now(), "token": None, "password": None})
        return _save(repository, actor, account, "removed")


def set_role(repository: Repository, actor: Actor, name: str, role: str) -> UserChange:
    new = valid_role(role)
    with _locked(repository, actor) as accounts:
        before = _named(accounts, name)
        if before.role == new:
            return UserChange(outcome="unchanged", name=before.name, role=new, actor=actor.name)
        account = before.model_copy(update={"role": new})
        return _save(repository, actor, account, "role_changed", f" from {before.role} to {new}")


def issue_token(repository: Repository, actor: Actor, name: str) -> UserChange:
    token = credentials.new_token()
    with _locked(repository, actor) as accounts:
        account = _named(accounts, name).model_copy(update={"token": _credential(actor, credentials.hash_token(token))})
        return _save(repository, actor, account, "token_issued", token=token)


def revoke_token(repository: Repository, actor: Actor, name: str) -> UserChange:
    with _locked(repository, actor) as accounts:
        return _save(repository, actor, _named(accounts, name).model_copy(update={"token": None}), "token_revoked")


def set_password(repository: Repository, actor: Actor, name: str, password: str) -> UserChange:
    hashed = credentials.hash_password(password)
    with _locked(repository, actor) as accounts:
        account = _named(accounts, name).model_copy(update={"password": _credential(actor, hashed)})
        return _save(repository, actor, account, "password_set")


def valid_role(role: str) -> Role:
    for known in ROLES:
        if known == role:
            return known
    raise UsageError(f"{role!r} is none of the roles {', '.join(ROLES)}.")


def _valid_name(given: str) -> str:
    """Without spaces, a name cannot pass for a phrase such as "a deployment run as ada"."""
    name = unicodedata.normalize("NFC", given.strip())
    without_marks = "".join(letter for letter in name if unicodedata.category(letter) not in ("Mn", "Mc"))
    if len(name) > _MAX_NAME or not re.fullmatch(r"\w[\w.@+-]*", without_marks) or " " in person_named(name):
        raise UsageError(
            f"{given!r} is no name for an account. It has up to {_MAX_NAME} letters, digits and . _ @ + -, "
            "and starts with a letter or a digit."
        )
    if person_named(name) in _RESERVED:
        raise UsageError(f"The name {name} is kept for what gumleaf does by itself. Choose another.")
    return name


def _named(accounts: dict[str, Account], name: str) -> Account:
    account = accounts.get(person_named(name))
    if account is None or account.removed:
        raise unknown(f"There is no account {name}. See `gumleaf user list`.")
    return account


def _credential(actor: Actor, hashed: str) -> Credential:
    """It inherits the vouchers of its issuer, so that a detour through another account hides nobody."""
    at = now()
    issued = Grant(by=actor.entered_by or actor.name, at=at, vouched_for_by={**actor.vouched_for_by, actor.person: at})
    return Credential(id=uuid.uuid4().hex, hash=hashed, issued=issued)


@contextmanager
def _locked(repository: Repository, actor: Actor) -> Iterator[dict[str, Account]]:
    repository.require_own_catalogue()
    with repository.catalogue.lock(LOCK):
        credentials.confirmed(register := Register.of(repository), actor)  # It may have been revoked while it waited.
        yield register.read()


def _save(
    repository: Repository,
    actor: Actor,
    account: Account,
    outcome: str,
    remark: str = "",
    token: str | None = None,
) -> UserChange:
    def record(outcome: str, detail: str) -> None:
        entry = LogEntry(type="account", outcome=outcome, external_id=None, actor=actor.name, detail=detail)
        log.record(repository, entry)

    record(outcome, f"{account.name}{remark}")
    try:
        Register.of(repository).save(account)
    except OSError as error:
        with suppress(GumleafError):
            record("error", f"{account.name}: the change could not be saved")
        raise classify(error) from error
    return UserChange(outcome=outcome, name=account.name, role=account.role, actor=actor.name, token=token)
