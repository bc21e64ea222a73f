"""A restored backup has the accounts and grants as they once were. What the log says was taken away since, goes again.

Nothing is given on the log's word, since whoever can write to storage could forge an entry.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from gumleaf.base.clock import EPOCH, now
from gumleaf.base.problems import Code, Problem
from gumleaf.base.version import SOFTWARE
from gumleaf.catalogue import log
from gumleaf.identity import accounts
from gumleaf.identity.account_file import Account, Credential, GrantEntry
from gumleaf.identity.people import People
from gumleaf.model.actors import ROLES, person_named
from gumleaf.model.log import ACCOUNT, GRANT, LogEntry
from gumleaf.repository import Repository


def take_away_again(repository: Repository) -> list[Problem]:
    """The catalogue must have the whole log. Returns a warning for each change."""
    warnings = []

    def save(detail: str, *, account: Account | None = None, grant: GrantEntry | None = None) -> None:
        type_, external_id = (GRANT, grant.external_id) if grant else (ACCOUNT, None)
        entry = LogEntry(type=type_, outcome="repeated", external_id=external_id, actor=SOFTWARE, detail=detail)
        accounts.logged_and_saved(repository, entry, [account] if account else [], [grant] if grant else [])
        warnings.append(Problem(Code.ACCESS_ENDED, external_id or "", f"{detail}, since the log is newer."))

    with accounts.locked(repository, None) as known:
        of_accounts, removed = defaultdict(list), set()
        with repository.catalogue.reading() as connection:
            for entry in log.of_type(connection, ACCOUNT):
                of_accounts[person_named(entry.detail.partition(" ")[0])].append(entry)
            ended = (one for one in log.of_type(connection, GRANT) if one.outcome == "revoked")
            revoked = {one.detail.partition(":")[0] for one in ended}
        for name, account in known.accounts.items():
            for said, change in _taken_from(account, of_accounts[name]):
                save(f"{account.name} {said}", account=(account := account.model_copy(update=change)))
            if account.removed:
                removed.add(account.name)
        for grant in known.grants.values():
            named = f"Grant {grant.grant_id}"
            if not grant.revoked and (named in revoked or grant.who in removed):
                save(f"{named}: {grant.who} has it no longer", grant=grant.model_copy(update={"revoked": now()}))
    return [*warnings, *_lost(known, of_accounts)]


def _lost(known: People, of_accounts: Mapping[str, Sequence[LogEntry]]) -> Iterator[Problem]:
    """It is said until any account changes, since nobody need add them all again."""
    since = max((max(one.changed, one.created.at) for one in known.accounts.values()), default=EPOCH)
    for name in sorted(of_accounts.keys() - known.accounts.keys()):
        life = [one for one in of_accounts[name] if one.outcome in ("added", "removed")]
        if life and life[-1].outcome == "added" and life[-1].at > since:
            message = f"The account {life[-1].detail} is lost. Restore a newer accounts.json, or add it again."
            yield Problem(Code.ACCESS_ENDED, "", message)


def _taken_from(account: Account, entries: Sequence[LogEntry]) -> Iterator[tuple[str, dict[str, object]]]:
    """Each change is logged just before the account has it, so a later entry is one that the account has missed."""
    missed = {one.outcome: one for one in entries if one.at > max(account.changed, account.created.at)}

    def is_outdated(credential: Credential | None, *changed_by: str) -> bool:
        """An account of 0.2.0 does not say when it last changed. The first entry is then the credential's own."""
        since = [one.outcome for one in entries if credential and one.at >= credential.issued.at]
        return any(one in missed for one in [one for one in since if one in ("added", *changed_by)][1:])

    if account.removed:
        return
    if "removed" in missed:
        yield "is removed", {"removed": missed["removed"].at, "token": None, "password": None}
        return
    role = missed["role_changed"].detail.rpartition(" ")[2] if "role_changed" in missed else account.role
    if role in ROLES[: ROLES.index(account.role)]:
        yield f"has the role {role}", {"role": role}
    if is_outdated(account.token, "token_issued", "token_revoked"):
        yield "needs a new token", {"token": None, "token_changed": now()}
    if is_outdated(account.password, "password_set"):
        yield "needs a new password", {"password": None}
    if account.sign_on and "groups_changed" in missed:
        without_groups = account.sign_on.model_copy(update={"groups_until": EPOCH})
        yield "has no groups until the next sign-on", {"sign_on": without_groups}
