"""The accounts of people who sign on with an OpenID provider. Each is known by its issuer and subject alone."""

import hashlib
import re
import unicodedata
import uuid
from datetime import timedelta

from attrs import frozen

from gumleaf.base.clock import now
from gumleaf.base.problems import Code, UsageError, refusal
from gumleaf.identity import accounts, credentials
from gumleaf.identity.account_file import Account, Issue, SignOn
from gumleaf.identity.people import People
from gumleaf.identity.register import Register
from gumleaf.model.actors import Actor, Role, person_named
from gumleaf.model.grants import GROUP
from gumleaf.model.users import UserChange
from gumleaf.repository import Repository

_PROVIDER = Actor("the sign-on")
_MAX_NAME = 40


@frozen
class Identity:
    """What the provider has vouched for."""

    issuer: str
    subject: str
    name: str
    groups: tuple[str, ...]


def signed_on(repository: Repository, identity: Identity, as_a_new: Role | None = None) -> Actor:
    """Their groups are noted first, so that their token loses those that they have left."""
    with accounts.locked(repository, None) as known:
        account = known.signing_on_as(identity.issuer, identity.subject)
        if account and account.removed:
            raise refusal(Code.NOT_ALLOWED, "Your account in this archive has been removed.")
        if account and as_a_new:
            accounts.save(
                repository,
                _PROVIDER,
                account := account.model_copy(update={"role": as_a_new}),
                "role_changed",
                f" to {as_a_new}",
            )
        _note_groups(repository, account or _added(repository, known, identity, as_a_new), identity)
    account = (known := Register.of(repository).read()).signing_on_as(identity.issuer, identity.subject)
    assert account and account.sign_on, "It has just been saved"
    return credentials.actor_of(known, account, account.sign_on)


def _added(repository: Repository, known: People, identity: Identity, role: Role | None) -> Account:
    is_named = bool(known.granted(*(GROUP + name for name in identity.groups)))
    if not (
        role := role or ("reader" if repository.settings.desk.oidc_all_as_readers else "guest" if is_named else None)
    ):
        message = (
            "You are signed on, but this archive has no grant for you or for a group of yours. "
            f"To get an account, give an admin your subject: {identity.subject}"
        )
        raise refusal(Code.NOT_ALLOWED, message)
    made = Issue(by=_PROVIDER.name, at=now(), vouched_for_by={})
    sign_on = SignOn(id=uuid.uuid4().hex, issuer=identity.issuer, subject=identity.subject, issued=made)
    account = Account(name=_free_name(known, identity), role=role, created=made, sign_on=sign_on)
    accounts.save(repository, _PROVIDER, account, "added", f" as {role}")
    return account


def _free_name(known: People, identity: Identity) -> str:
    """People can often choose their name at the provider. With the digest, it passes for no account or system user."""
    words = re.findall(r"\w+", unicodedata.normalize("NFKC", identity.name.partition("@")[0]))
    stem, digest = (
        ".".join(words)[:_MAX_NAME] or "person",
        hashlib.sha256(f"{identity.issuer} {identity.subject}".encode()).hexdigest(),
    )
    return next(
        name for length in range(6, 65) if person_named(name := f"{stem}-{digest[:length]}") not in known.accounts
    )


def _note_groups(repository: Repository, account: Account, identity: Identity) -> None:
    assert account.sign_on
    had, until = account.sign_on, now() + timedelta(days=repository.settings.desk.oidc_groups_days)
    changed = had.groups_changed if had.groups == identity.groups else now()
    of_groups = {"groups": identity.groups, "groups_changed": changed, "groups_until": until}
    noted = account.model_copy(update={"sign_on": had.model_copy(update=of_groups)})
    if had.groups != identity.groups:
        gained, left = set(identity.groups) - set(had.groups), set(had.groups) - set(identity.groups)
        granted = {one.who.removeprefix(GROUP) for one in Register.of(repository).read().grants.values()}
        said = (
            f"{verb} {', '.join(sorted(some))}"
            for verb, some in (("is in", gained & granted), ("has left", left & granted))
            if some
        )
        accounts.save(repository, _PROVIDER, noted, "groups_changed", f" {'; '.join(said)}".rstrip())
    elif abs(until - had.groups_until) > timedelta(hours=12):  # Each change writes the whole backup.
        Register.of(repository).save([noted])


def connect(repository: Repository, actor: Actor, name: str, subject: str) -> UserChange:
    """From now on the account is that person's, for good: a second person is told by it."""
    if not (issuer := repository.settings.desk.oidc_issuer):
        raise UsageError("No sign-on is set up. Set desk.oidc_issuer first.")
    if not subject.strip():
        raise UsageError("Give the subject by which the provider knows this person.")
    with accounts.locked(repository, actor) as known:
        account, holder = accounts.named(known, name), known.signing_on_as(issuer, subject := subject.strip())
        if holder == account:
            return UserChange(outcome="unchanged", name=account.name, role=account.role, actor=actor.name)
        if holder and not holder.removed:
            raise UsageError(f"This sign-on belongs to the account {holder.name}. An admin can remove that first.")
        if account.sign_on and account.sign_on.issuer == issuer:
            raise UsageError(f"{account.name} signs on as another person already.")
        sign_on = SignOn(id=uuid.uuid4().hex, issuer=issuer, subject=subject, issued=accounts.issued_by(actor))
        return accounts.save(repository, actor, account.model_copy(update={"sign_on": sign_on}), "connected")
