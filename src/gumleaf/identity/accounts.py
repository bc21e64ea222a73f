"""Adding, changing and removing accounts. Each change is in the log before it takes effect."""

import re
import unicodedata
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime

from attrs import evolve

from gumleaf.auditlog import log
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, GumleafError, UnknownAsset, UsageError, classify, refusal, unknown
from gumleaf.identity import credentials
from gumleaf.identity.account_file import Account, Credential, GrantEntry, Issue, SignOn
from gumleaf.identity.people import People
from gumleaf.identity.register import LOCK, Register
from gumleaf.model.actors import ROLES, Actor, Role, person_named
from gumleaf.model.log import ACCOUNT, LogEntry
from gumleaf.model.results import Table
from gumleaf.model.users import Me, OwnGrant, User, UserChange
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
            issuer=account.sign_on.issuer if account.sign_on else None,
            subject=account.sign_on.subject if account.sign_on else None,
            groups=[*account.sign_on.current_groups] if account.sign_on else [],
            has_inbox=(register.home.inboxes / account.name).is_dir(),
        )
        for _, account in sorted(register.read().accounts.items())
        if with_removed or not account.removed
    )


def own(register: Register, actor: Actor) -> Me:
    account = register.read().by_credential.get(actor.credential or "")
    sign_on = account.sign_on if account else None
    return Me(
        name=actor.name,
        role=actor.role,
        signs_on=sign_on is not None,
        has_password=bool(account and account.password),
        groups=[*sign_on.current_groups] if sign_on else [],
        grants=[
            OwnGrant(external_id=one.external_id, role=one.role, until=one.until, restricted=one.opens_restricted)
            for one in actor.grants
        ],
    )


def as_an_actor(register: Register, name: str | None) -> Actor:
    """To ask what they may do. It has no credential, and so can do nothing."""
    if (actor := credentials.without_a_credential(register.read(), name)) is None:
        raise _unknown(name or "")
    return actor


def add(
    repository: Repository,
    actor: Actor,
    name: str,
    role: str,
    *,
    reuse_name: bool,
    password: str | None = None,
    token: str | None = None,
) -> UserChange:
    name = _valid_name(name)
    first = None if token is None else _credential(actor, credentials.hash_token(token))
    typed = None if password is None else _credential(actor, credentials.hash_password(password))
    account = Account(name=name, role=valid_role(role), created=issued_by(actor), token=first, password=typed)
    with locked(repository, actor) as known:
        earlier = known.accounts.get(person_named(name))
        if earlier and not earlier.removed:
            raise UsageError(f"The account {earlier.name} exists already.")
        if earlier and not reuse_name:
            raise UsageError(
                f"The account {earlier.name} was removed on {earlier.removed:%Y-%m-%d}, and the archive's records "
                "still name it. Choose another name. If this is the same person, give `--reuse-name`."
            )
        remark = ", under the name of a removed account" if earlier else ""
        account = account.model_copy(update={"sign_on": earlier and _handed_on(known, earlier, actor)})
        return save(repository, actor, account, "added", f" as {account.role}{remark}", token)


def _handed_on(known: People, removed: Account, actor: Actor) -> SignOn | None:
    """The same person signs on as before, but no session from before comes back."""
    if (had := removed.sign_on) is None or known.signing_on_as(had.issuer, had.subject) != removed:
        return None
    return SignOn(id=uuid.uuid4().hex, issuer=had.issuer, subject=had.subject, issued=issued_by(actor))


def remove(repository: Repository, actor: Actor, name: str) -> UserChange:
    """It keeps its sign-on, so that this neither gets a new account nor passes for a second person."""
    with locked(repository, actor) as known:
        _require_another_admin(known, actor, before := named(known, name))
        account = before.model_copy(update={"removed": now(), "token": None, "password": None})
        own = (one for one in known.grants.values() if one.who == account.name and not one.revoked)
        return save(
            repository, actor, account, "removed", grants=[one.model_copy(update={"revoked": now()}) for one in own]
        )


def set_role(repository: Repository, actor: Actor, name: str, role: str) -> UserChange:
    new = valid_role(role)
    with locked(repository, actor) as known:
        before = named(known, name)
        if before.role == new:
            return UserChange(outcome="unchanged", name=before.name, role=new, actor=actor.name)
        _require_another_admin(known, actor, before)
        account = before.model_copy(update={"role": new})
        return save(repository, actor, account, "role_changed", f" from {before.role} to {new}")


def _require_another_admin(known: People, actor: Actor, leaving: Account) -> None:
    """The system user needs no account to get back in."""
    others = (one for one in known.accounts.values() if one is not leaving and not one.removed)
    if actor.credential and leaving.role == "admin" and not any(one.role == "admin" for one in others):
        raise UsageError(f"{leaving.name} is the only admin. Make someone else an admin first.")


def issue_token(repository: Repository, actor: Actor, name: str, token: str, seen: datetime | None) -> UserChange:
    """It may be asked for again with the same token, unless the account has changed in another way since `seen`."""
    with locked(repository, actor) as known:
        if (before := named(known, name)).token and before.token.hash == credentials.hash_token(token):
            return UserChange(outcome="token_issued", name=before.name, role=before.role, actor=actor.name, token=token)
        if seen and before.token_changed > seen:
            raise UsageError("This token has been changed since you opened the page, so none was issued. Look again.")
        new = {"token": _credential(actor, credentials.hash_token(token)), "token_changed": now()}
        return save(repository, actor, before.model_copy(update=new), "token_issued", token=token)


def revoke_token(repository: Repository, actor: Actor, name: str) -> UserChange:
    with locked(repository, actor) as known:
        return save(
            repository,
            actor,
            named(known, name).model_copy(update={"token": None, "token_changed": now()}),
            "token_revoked",
        )


def set_password(repository: Repository, actor: Actor, name: str, password: str) -> UserChange:
    hashed = credentials.hash_password(password)
    with locked(repository, actor) as known:
        account = named(known, name).model_copy(update={"password": _credential(actor, hashed)})
        return save(repository, actor, account, "password_set")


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


def named(known: People, name: str) -> Account:
    if (account := known.named(name)) is None:
        raise _unknown(name)
    return account


def _unknown(name: str) -> UnknownAsset:
    return unknown(f"There is no account {name}. See `gumleaf user list`.")


def issued_by(actor: Actor) -> Issue:
    """It inherits the vouchers of its issuer, so that a detour through another account hides nobody."""
    at = now()
    return Issue(by=actor.recorded_name, at=at, vouched_for_by={**actor.vouched_for_by, actor.person: at})


def _credential(actor: Actor, hashed: str) -> Credential:
    return Credential(id=uuid.uuid4().hex, hash=hashed, issued=issued_by(actor))


@contextmanager
def locked(repository: Repository, actor: Actor | None) -> Iterator[People]:
    if actor and actor.viewer:
        raise refusal(Code.NOT_ALLOWED, "No account or grant can be changed while you are viewing as someone.")
    repository.require_own_catalogue()
    with repository.catalogue.lock(LOCK):
        register = Register.of(repository)
        if actor:
            credentials.confirmed(register, actor)  # It may have been revoked while it waited.
        yield register.read()
    if actor:  # Should the home be lost, only the log in storage will know of the change.
        log.write_after_run(repository)


def save(
    repository: Repository,
    actor: Actor,
    account: Account,
    outcome: str,
    remark: str = "",
    token: str | None = None,
    grants: Sequence[GrantEntry] = (),
) -> UserChange:
    entry = LogEntry(type=ACCOUNT, outcome=outcome, external_id=None, actor=actor.name, detail=account.name + remark)
    logged_and_saved(repository, entry, [account], grants)
    return UserChange(outcome=outcome, name=account.name, role=account.role, actor=actor.name, token=token)


def logged_and_saved(
    repository: Repository, entry: LogEntry, accounts: Sequence[Account], grants: Sequence[GrantEntry]
) -> None:
    log.record(repository, entry)
    try:
        Register.of(repository).save(accounts, grants)
    except OSError as error:
        detail = f"{entry.detail}: the change could not be saved"
        with suppress(GumleafError):
            log.record(repository, evolve(entry, outcome="error", detail=detail, entry_id=uuid.uuid4().hex))
        raise classify(error) from error
