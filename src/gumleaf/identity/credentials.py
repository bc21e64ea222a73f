"""Tokens and passwords: how they are made and hashed, and whose they are."""

import hashlib
import os
import secrets
import unicodedata
from contextlib import suppress

import argon2
from attrs import evolve

from gumleaf.base.problems import Code, UsageError, refusal
from gumleaf.identity.account_file import Account, Credential, SignOn
from gumleaf.identity.people import People
from gumleaf.identity.register import Register
from gumleaf.model.actors import Actor, system_user

TOKEN_VARIABLE = "GUMLEAF_TOKEN"
_PASSWORD_LENGTHS = range(8, 1025)
_hasher = argon2.PasswordHasher()


def new_token(secret: str | None = None) -> str:
    """The prefix lets a scanner for leaked secrets know it."""
    return f"gumleaf_{hash_token(secret) if secret else secrets.token_hex(32)}"


def hash_token(token: str) -> str:
    """256 random bits cannot be guessed, so a quick hash is enough."""
    return hashlib.sha256(token.strip().encode(errors="backslashreplace")).hexdigest()


def hash_password(password: str) -> str:
    if len(password) not in _PASSWORD_LENGTHS:
        raise UsageError(f"A password has from {_PASSWORD_LENGTHS[0]} to {_PASSWORD_LENGTHS[-1]:,} characters.")
    return _hasher.hash(_typed(password))


def check_token(register: Register, token: str) -> Actor:
    """The actor whose token this is. Raises NotAllowed."""
    known = register.read()
    if (account := known.by_token.get(hash_token(token))) and account.token:
        return actor_of(known, account, account.token)
    cause = "is not valid for this archive. It is wrong, or was replaced or revoked" if token.strip() else "is empty"
    raise refusal(Code.CREDENTIAL_INVALID, f"The token {cause}. An admin issues one with `gumleaf user token NAME`.")


def check_password(register: Register, name: str, password: str) -> Actor:
    """The actor with this name and password. Raises NotAllowed, which does not tell whether the name exists."""
    known = register.read()
    if (account := known.named(name)) and account.password:
        with suppress(argon2.exceptions.VerificationError, argon2.exceptions.InvalidHashError):
            _hasher.verify(account.password.hash, _typed(password))
            return actor_of(known, account, account.password)
    else:
        _hasher.hash(_typed(password))  # So that the answer takes as long as for a name that exists.
    raise refusal(Code.CREDENTIAL_INVALID, "The name or the password is wrong.")


def signed_in(register: Register, token: str | None = None) -> Actor:
    """The account of this token, or else that of GUMLEAF_TOKEN. Only without either is it the system user.

    An empty token counts as a wrong one: a script that fails to read its token must not go on as an admin.
    """
    token = os.environ.get(TOKEN_VARIABLE) if token is None else token
    return system_user() if token is None else check_token(register, token)


def confirmed(register: Register, actor: Actor) -> Actor:
    """The actor with the role and grants that it has now. Raises NotAllowed if its credential has ended."""
    if actor.viewer:
        return viewed(register, confirmed(register, actor.viewer), actor.name if actor.role else None)
    if actor.credential:
        known = register.read()
        if account := known.by_credential.get(actor.credential):
            return evolve(actor, role=account.role, grants=known.granted_to(account))
        raise refusal(Code.CREDENTIAL_INVALID, "This token or password has been replaced or revoked.")
    if actor.role is None:
        process = signed_in(register)
        return evolve(actor, role=process.role, grants=process.grants, credential=process.credential, is_known=False)
    return actor


def without_a_credential(known: People, name: str | None) -> Actor | None:
    """To ask what an account, or with None the public, may do. None if there is no such account."""
    if name is None:
        return Actor("the public")
    account = known.named(name)
    return Actor(account.name, role=account.role, grants=known.granted_to(account)) if account else None


def viewed(register: Register, viewer: Actor, name: str | None) -> Actor:
    if (actor := without_a_credential(register.read(), name)) is None:
        raise refusal(Code.CREDENTIAL_INVALID, "The account that you were viewing as has been removed.")
    return evolve(actor, viewer=viewer)


def actor_of(known: People, account: Account, credential: Credential | SignOn) -> Actor:
    vouchers = [*account.created.vouched_for_by.items(), *credential.issued.vouched_for_by.items()]
    latest = dict(sorted(vouchers, key=lambda voucher: voucher[1]))
    actor = Actor(account.name, is_known=True, role=account.role, credential=credential.id, vouched_for_by=latest)
    return evolve(actor, grants=known.granted_to(account))


def _typed(password: str) -> bytes:
    """Keyboards differ in how they compose an accented letter."""
    return unicodedata.normalize("NFKC", password).encode(errors="backslashreplace")
