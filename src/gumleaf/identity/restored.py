"""A restored backup has the accounts and grants as they once were. What the log says was taken away since, goes again.

Nothing is given on the log's word, since whoever can write to storage could forge an entry.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial

from gumleaf.base.clock import EPOCH, now
from gumleaf.base.problems import Code, Problem
from gumleaf.base.version import SOFTWARE
from gumleaf.catalogue import log
from gumleaf.identity import accounts
from gumleaf.identity.account_file import Account
from gumleaf.identity.people import People
from gumleaf.model.actors import ROLES, person_named
from gumleaf.model.log import ACCOUNT, GRANT, LogEntry
from gumleaf.repository import Repository

_repeated = partial(LogEntry, outcome="repeated", actor=SOFTWARE)


def take_away_again(repository: Repository) -> list[Problem]:
    """The catalogue must have the whole log. Returns a warning for each change."""
    made, removed = [], set()
    with accounts.locked(repository, None) as known:
        with repository.catalogue.reading() as connection:
            of_accounts = _by_subject(log.of_type(connection, ACCOUNT), 0)
            of_grants = _by_subject(log.of_type(connection, GRANT), 1)
        for name, account in known.accounts.items():
            if taken := dict(_taken_from(account, of_accounts[name])):
                account = account.model_copy(
                    update={key: one for change in taken.values() for key, one in change.items()}
                )
                made.append(_repeated(type=ACCOUNT, external_id=None, detail=f"{account.name} {', '.join(taken)}"))
                accounts.logged_and_saved(repository, made[-1], [account], [])
            if account.removed:
                removed.add(account.name)
        for grant in known.grants.values():
            is_ended = grant.who in removed or any(one.outcome == "revoked" for one in of_grants[grant.grant_id])
            if is_ended and not grant.revoked:
                detail = f"Grant {grant.grant_id}: {grant.who} has it no longer"
                made.append(_repeated(type=GRANT, external_id=grant.external_id, detail=detail))
                accounts.logged_and_saved(repository, made[-1], [], [grant.model_copy(update={"revoked": now()})])
    said = (Problem(Code.ACCESS_ENDED, one.external_id or "", f"{one.detail}, since the log is newer.") for one in made)
    return [*said, *_lost(known, of_accounts)]


def _by_subject(entries: Iterable[LogEntry], word: int) -> Mapping[str, list[LogEntry]]:
    """By that word of their details. An `error` takes back the entry before it, whose change could not be saved."""
    found = defaultdict[str, list[LogEntry]](list)
    for entry in sorted(entries, key=lambda one: (one.at, one.outcome == "error")):
        own = found[person_named(entry.detail.split(" ")[word].removesuffix(":"))]
        if entry.outcome != "error":
            own.append(entry)
        elif own and entry.detail.startswith(own[-1].detail):
            own.pop()
    return found


def _taken_from(account: Account, entries: Sequence[LogEntry]) -> Iterator[tuple[str, dict[str, object]]]:
    """Each part is compared with its own entries, since the account may have changed again after the restore."""
    latest = {one.outcome: one for one in entries if one.at >= account.created.at}

    def is_outdated(made: datetime, *changed_by: str) -> bool:
        """Its own entry is written just after it is made, so it takes a second to replace it."""
        since = [one.outcome for one in entries if one.at >= made and one.outcome in changed_by]
        return len(since) > 1 or "token_revoked" in since

    if account.removed:
        return
    if "removed" in latest:
        yield "is removed", {"removed": latest["removed"].at, "token": None, "password": None}
        return
    role = latest["role_changed"].detail.rpartition(" ")[2] if "role_changed" in latest else account.role
    if role in ROLES[: ROLES.index(account.role)]:
        yield f"has the role {role}", {"role": role}
    if account.token and is_outdated(account.token.issued.at, "added", "token_issued", "token_revoked"):
        yield "needs a new token", {"token": None, "token_changed": now()}
    if account.password and is_outdated(account.password.issued.at, "added", "password_set"):
        yield "needs a new password", {"password": None}
    if (sign_on := account.sign_on) and sign_on.groups and is_outdated(sign_on.groups_changed, "groups_changed"):
        yield "has no groups until the next sign-on", {"sign_on": sign_on.model_copy(update={"groups": ()})}


def _lost(known: People, of_accounts: Mapping[str, Sequence[LogEntry]]) -> Iterator[Problem]:
    """It is said until any account changes, since nobody need add them all again."""
    since = max((max(one.changed, one.created.at) for one in known.accounts.values()), default=EPOCH)
    for name in sorted(of_accounts.keys() - known.accounts.keys()):
        life = [one for one in of_accounts[name] if one.outcome in ("added", "removed")]
        if life and life[-1].outcome == "added" and life[-1].at > since:
            message = f"The account {life[-1].detail} is lost. Restore a newer accounts.json, or add it again."
            yield Problem(Code.ACCESS_ENDED, "", message)
