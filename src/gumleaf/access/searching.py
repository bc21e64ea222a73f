"""Searches, of assets and of their files. After an upgrade, each first reads some more of the stored rights."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from attrs import frozen

from gumleaf.catalogue import search, upgrades
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.scope import Scope
from gumleaf.model.results import Hits, Table

if TYPE_CHECKING:  # A search imports these only if it needs them.
    from gumleaf.catalogue.file_hits import FileHit
    from gumleaf.repository import Repository

_SECONDS_FOR_AN_UPGRADE = 3


@frozen
class Searcher:
    catalogue: Catalogue
    scope: Scope
    open_repository: Callable[[], "Repository"]

    def assets(self, query: str, filters: search.Filters, limit: int | None, offset: int) -> Hits:
        self._go_on_upgrading()
        with self.catalogue.reading() as connection:
            return search.search(connection, self.scope, query, filters, limit, offset)

    def files(self, query: str, filters: search.Filters, limit: int | None, offset: int) -> "Table[FileHit]":
        """The limit, the offset and the total count assets."""
        from gumleaf.catalogue.file_hits import Finder

        self._go_on_upgrading()
        with self.catalogue.reading() as connection:
            asked = search.prepared(connection, self.scope, query, filters)
            hits, finder = asked.hits(*asked.ranked(limit, offset)), Finder(asked)
            found = (one for hit in hits for one in finder.within(hit.asset_id, hit.external_id))
            return Table(found, hits.total, hits.notes)

    def _go_on_upgrading(self) -> None:
        """No asset's text is found before its rights have been read."""
        if upgrades.RIGHTS.is_under_way(self.catalogue):
            from gumleaf.preservation import upgrading

            upgrading.go_on(self.open_repository(), _SECONDS_FOR_AN_UPGRADE)
