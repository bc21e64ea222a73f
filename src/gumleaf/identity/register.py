"""The accounts and grants. They live in the catalogue, and each change is first written to a backup in the home.

Either may be lost, or restored as it once was. So both are read, and of each account the later state counts.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Generic, Self, TypeVar

from attrs import frozen
from pydantic import BaseModel

from gumleaf.base.clock import now
from gumleaf.base.home import Home
from gumleaf.base.problems import SystemFault
from gumleaf.catalogue import people
from gumleaf.catalogue.database import Catalogue
from gumleaf.identity import account_file
from gumleaf.identity.account_file import Account, Entries, GrantEntry
from gumleaf.identity.people import People
from gumleaf.model.actors import person_named

if TYPE_CHECKING:
    from gumleaf.repository import Repository

Entry = TypeVar("Entry", bound=BaseModel)
LOCK = "accounts"
_LAST_READ: dict[Home, tuple[tuple[bytes, str | None], People]] = {}
"""Every request asks several times, and an institution has thousands of accounts."""


class _Rows(Generic[Entry]):
    """A change to one row does not have all the others parsed again."""

    def __init__(self, kind: type[Entry]) -> None:
        self._kind, self._last = kind, dict[str, Entry]()

    def parsed(self, rows: Iterable[str]) -> tuple[Entry, ...]:
        last = self._last
        found = self._last = {row: last.get(row) or self._kind.model_validate_json(row) for row in rows}
        return tuple(found.values())


_ACCOUNTS, _GRANTS = _Rows(Account), _Rows(GrantEntry)


@frozen
class Register:
    home: Home
    _catalogue: Callable[[], Catalogue]

    @classmethod
    def of(cls, repository: "Repository") -> Self:
        return cls(repository.home, lambda: repository.catalogue)

    def read(self) -> People:
        """While the catalogue is away, the backup answers alone."""
        data = account_file.read(self.home)
        with suppress(SystemFault):
            state = data, self._catalogue().fact(people.STATE)
            if (last := _LAST_READ.get(self.home)) is None or last[0] != state:
                last = _LAST_READ[self.home] = state, People(self._catalogued(), account_file.parsed(self.home, data))
            return last[1]
        return People(account_file.parsed(self.home, data))

    def save(self, accounts: Iterable[Account] = (), grants: Iterable[GrantEntry] = ()) -> None:
        """All or none. The caller holds the lock."""
        before = People(self._catalogued(), self._in_the_file())

        def dated(account: Account) -> Account:
            last = before.accounts.get(person_named(account.name), account).changed
            changed = max(now(), last + timedelta(microseconds=1))  # Another machine's clock may be ahead.
            return account.model_copy(update={"changed": changed})

        new = Entries(accounts=tuple(map(dated, accounts)), grants=tuple(grants))
        account_file.write(self.home, People(before.entries, new).entries)
        with suppress(SystemFault):  # The change holds already, and housekeeping makes up for this.
            self._write_what_differs()

    def bring_into_step(self) -> None:
        if _rows(self._catalogued()) != _rows(self._in_the_file()):
            with self._catalogue().lock(LOCK):
                self._write_what_differs()

    def _write_what_differs(self) -> None:
        catalogued, in_the_file = self._catalogued(), self._in_the_file()
        wanted, had = _rows(merged := People(catalogued, in_the_file).entries), _rows(catalogued)
        if wanted != _rows(in_the_file):
            account_file.write(self.home, merged)
        accounts, grants = (
            {key: one.model_dump_json() for key, one in new.items() if old.get(key) != one}
            for new, old in zip(wanted, had, strict=True)
        )
        with self._catalogue().writing() as connection:
            people.record(connection, accounts, grants)

    def _in_the_file(self) -> Entries:
        return account_file.parsed(self.home, account_file.read(self.home))

    def _catalogued(self) -> Entries:
        with self._catalogue().reading() as connection:
            accounts, grants = people.everything(connection)
        return Entries(accounts=_ACCOUNTS.parsed(accounts), grants=_GRANTS.parsed(grants))


def _rows(entries: Entries) -> tuple[Mapping[str, BaseModel], Mapping[str, BaseModel]]:
    return (known := People(entries)).accounts, known.grants
