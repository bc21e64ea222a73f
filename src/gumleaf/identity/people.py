"""All accounts and grants, as they are at one moment."""

from collections import defaultdict
from functools import cached_property
from itertools import chain

from gumleaf.identity.account_file import Account, Entries, GrantEntry
from gumleaf.model.actors import Granted, person_named
from gumleaf.model.grants import GROUP


class People:
    def __init__(self, *sources: Entries) -> None:
        """Of each account the latest state counts, and a grant that any source has as revoked is so."""
        accounts = sorted(chain.from_iterable(one.accounts for one in sources), key=lambda one: one.changed)
        grants = sorted(chain.from_iterable(one.grants for one in sources), key=lambda one: (bool(one.revoked), one.at))
        self.accounts = {person_named(one.name): one for one in accounts}
        self.grants = {one.grant_id: one for one in grants}

    @property
    def entries(self) -> Entries:
        return Entries(accounts=tuple(self.accounts.values()), grants=tuple(self.grants.values()))

    def named(self, name: str) -> Account | None:
        account = self.accounts.get(person_named(name))
        return None if account is None or account.removed else account

    @cached_property
    def by_credential(self) -> dict[str, Account]:
        present = (one for one in self.accounts.values() if not one.removed)
        return {way.id: one for one in present for way in (one.token, one.password, one.sign_on) if way}

    @cached_property
    def by_token(self) -> dict[str, Account]:
        return {one.token.hash: one for one in self.accounts.values() if one.token and not one.removed}

    def signing_on_as(self, issuer: str, subject: str) -> Account | None:
        """A removed one, if there is no other."""
        own = (one for one in self.accounts.values() if one.sign_on)
        found = (one for one in own if one.sign_on and (one.sign_on.issuer, one.sign_on.subject) == (issuer, subject))
        return min(found, key=lambda one: bool(one.removed), default=None)

    @staticmethod
    def names_of(account: Account) -> list[str]:
        """By which a grant can reach it."""
        groups = account.sign_on.current_groups if account.sign_on else ()
        return [account.name, *(GROUP + name for name in groups)]

    def granted_to(self, account: Account) -> tuple[Granted, ...]:
        return self.granted(*self.names_of(account))

    def granted(self, *who: str) -> tuple[Granted, ...]:
        """Those in force."""
        return tuple(
            Granted(
                one.grant_id,
                one.asset_id,
                one.external_id,
                one.is_collection,
                one.role,
                one.restricted,
                one.at,
                one.until,
                one.opens,
            )
            for name in who
            for one in self._by_holder.get(name, ())
            if one.is_in_force
        )

    @cached_property
    def _by_holder(self) -> dict[str, list[GrantEntry]]:
        found = defaultdict(list)
        for one in self.grants.values():
            found[one.who].append(one)
        return found
