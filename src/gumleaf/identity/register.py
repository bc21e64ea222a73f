"""The accounts. They live in the catalogue, and each change is first written to a backup in the home.

Either may be lost, or restored as it once was. So both are read, and of each account the later state counts.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Self

from attrs import frozen

from gumleaf.base.clock import now
from gumleaf.base.home import Home
from gumleaf.base.problems import SystemFault
from gumleaf.catalogue import people
from gumleaf.catalogue.database import Catalogue
from gumleaf.identity import account_file
from gumleaf.identity.account_file import Account
from gumleaf.model.actors import person_named

if TYPE_CHECKING:
    from gumleaf.repository import Repository

LOCK = "accounts"
Accounts = dict[str, Account]
"""By their persons."""


@frozen
class Register:
    home: Home
    _catalogue: Callable[[], Catalogue]

    @classmethod
    def of(cls, repository: "Repository") -> Self:
        return cls(repository.home, lambda: repository.catalogue)

    def read(self) -> Accounts:
        """While the catalogue is away, the backup answers alone."""
        in_the_file = account_file.read(self.home)
        with suppress(SystemFault):
            return _latest(self._catalogued(), in_the_file)
        return in_the_file

    def save(self, account: Account) -> None:
        """The caller holds the lock."""
        accounts = _latest(self._catalogued(), account_file.read(self.home))
        before = accounts.get(person := person_named(account.name), account).changed
        changed = max(now(), before + timedelta(microseconds=1))  # Another machine's clock may be ahead.
        account_file.write(self.home, accounts | {person: account.model_copy(update={"changed": changed})})
        with suppress(SystemFault):  # The change holds already, and housekeeping makes up for this.
            self._write_what_differs()

    def bring_into_step(self) -> None:
        if self._catalogued() != account_file.read(self.home):
            with self._catalogue().lock(LOCK):
                self._write_what_differs()

    def _write_what_differs(self) -> None:
        catalogued, in_the_file = self._catalogued(), account_file.read(self.home)
        if (accounts := _latest(catalogued, in_the_file)) != in_the_file:
            account_file.write(self.home, accounts)
        new = {person: one.model_dump_json() for person, one in accounts.items() if catalogued.get(person) != one}
        with self._catalogue().writing() as connection:
            people.record_accounts(connection, new)

    def _catalogued(self) -> Accounts:
        with self._catalogue().reading() as connection:
            accounts = map(Account.model_validate_json, people.every_account(connection))
        return {person_named(account.name): account for account in accounts}


def _latest(catalogued: Accounts, in_the_file: Accounts) -> Accounts:
    ordered = sorted([*catalogued.items(), *in_the_file.items()], key=lambda pair: pair[1].changed)
    return dict(ordered)
