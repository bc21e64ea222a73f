"""Tokens and passwords: how they are made and hashed, and whose they are."""

import hashlib
import hmac
import os
import secrets
import unicodedata
from contextlib import suppress

import argon2
from attrs import evolve

from gumleaf.base.problems import Code, UsageError, refusal
from gumleaf.identity.account_file import Account, Credential
from gumleaf.identity.register import Register
from gumleaf.model.actors import Actor, person_named, system_user

TOKEN_VARIABLE = "GUMLEAF_TOKEN"
_PASSWORD_LENGTHS = range(8, 1025)
_hasher = argon2.PasswordHasher()


def new_token() -> str:
    """The prefix lets a scanner for leaked secrets know it."""
    return f"gumleaf_{secrets.token_hex(32)}"


def hash_token(token: str) -> str:
    """256 random bits cannot be guessed, so a quick hash is enough."""
    return hashlib.sha256(token.strip().encode(errors="backslashreplace")).hexdigest()


def hash_password(password: str) -> str:
    if len(password) not in _PASSWORD_LENGTHS:
        raise UsageError(f"A password has from {_PASSWORD_LENGTHS[0]} to {_PASSWORD_LENGTHS[-1]:,} characters.")
    return _hasher.hash(_typed(password))


def check_token(register: Register, token: str) -> Actor:
    """The actor whose token this is. Raises NotAllowed."""
    hashed = hash_token(token).encode()
    for account in register.read().values():
        if account.token and not account.removed and hmac.compare_digest(account.token.hash.encode(), hashed):
            return _actor(account, account.token)
    cause = "is not valid for this archive. It is wrong, or was replaced or revoked" if token.strip() else "is empty"
    raise refusal(Code.CREDENTIAL_INVALID, f"The token {cause}. An admin issues one with `gumleaf user token NAME`.")


def check_password(register: Register, name: str, password: str) -> Actor:
    """The actor with this name and password. Raises NotAllowed, which does not tell whether the name exists."""
    account = register.read().get(person_named(name))
    if account and account.password and not account.removed:
        with suppress(argon2.exceptions.VerificationError, argon2.exceptions.InvalidHashError):
            _hasher.verify(account.password.hash, _typed(password))
            return _actor(account, account.password)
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
    """The actor with the role that it has now. Raises NotAllowed if its credential has ended since it was shown."""
    if actor.credential:
        for account in register.read().values():
            valid = (credential.id for credential in (account.token, account.password) if credential)
            if not account.removed and actor.credential in valid:
                return evolve(actor, role=account.role)
        raise refusal(Code.CREDENTIAL_INVALID, "This token or password has been replaced or revoked.")
    if actor.role is None:
        process = signed_in(register)
        return evolve(actor, role=process.role, credential=process.credential, is_known=False)
    return actor


def _actor(account: Account, credential: Credential) -> Actor:
    vouchers = [*account.created.vouched_for_by.items(), *credential.issued.vouched_for_by.items()]
    latest = dict(sorted(vouchers, key=lambda voucher: voucher[1]))
    return Actor(account.name, is_known=True, role=account.role, credential=credential.id, vouched_for_by=latest)


def _typed(password: str) -> bytes:
    """Keyboards differ in how they compose an accented letter."""
    return unicodedata.normalize("NFKC", password).encode(errors="backslashreplace")
