"""The reading room: all that one person can find and read. It changes no asset. The public site has only this."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import BinaryIO

from attrs import frozen

from gumleaf import policy
from gumleaf.access import books, made, streaming
from gumleaf.auditlog import log_entries
from gumleaf.base.problems import GumleafError, unknown
from gumleaf.catalogue import (
    collections,
    descriptions,
    details,
    facets,
    folders,
    lookup,
    publishing,
    search,
    seen_descriptions,
    shelves,
)
from gumleaf.catalogue.collections import Collection
from gumleaf.catalogue.details import AssetDetail
from gumleaf.catalogue.facets import Choice
from gumleaf.catalogue.file_hits import FileHit, Finder
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.search import Filters
from gumleaf.catalogue.shelves import Described
from gumleaf.model.books import Book, Piece, as_people_count
from gumleaf.model.findings import extension_of
from gumleaf.model.results import Hits
from gumleaf.parsers import pyramids, renditions, transcripts
from gumleaf.policy import Principal
from gumleaf.repository import Repository

_MAX_FILE_HITS = 200
_MAX_COLLECTIONS = 6
_logged: set[tuple[object, ...]] = set()
"""A page has hundreds of tiles, and the log keeps one entry an hour for them."""


@frozen
class Found:
    hits: Hits
    described: dict[str, Described]
    files: dict[str, list[FileHit]]
    facets: dict[str, list[Choice]]
    counted: int
    """How many of the hits the facets are of."""
    collections: Hits
    known: Sequence[Collection]
    """All that this person finds."""


@frozen
class Item:
    """An asset or a collection."""

    about: AssetDetail
    above: list[Collection]
    """From the top down."""
    below: list[Collection]
    offers_masters: bool


@frozen
class ReadingRoom:
    repository: Repository
    who: Principal

    @cached_property
    def _scope(self) -> Scope:
        return policy.visible(self.who)

    def collections(self, *, with_totals: bool = True) -> Sequence[Collection]:
        with self.repository.catalogue.reading() as connection:
            return collections.listed(connection, self._scope, with_totals=with_totals)

    def latest(self, limit: int) -> list[Described]:
        with self.repository.catalogue.reading() as connection:
            asset_ids = publishing.latest(connection, self._scope, limit)
            found = shelves.described(connection, self._scope, asset_ids)
        return [found[one] for one in asset_ids if one in found]

    def find(self, query: str, filters: Filters, limit: int, offset: int) -> Found:
        with self.repository.catalogue.reading() as connection:
            asked = search.prepared(connection, self._scope, query, filters)
            best, total = asked.ranked(facets.MAX_COUNTED, 0)
            is_among_them = offset + limit <= len(best) or len(best) == total
            hits = asked.hits(best[offset : offset + limit] if is_among_them else asked.ranked(limit, offset)[0], total)
            known, finder = (
                collections.listed(connection, self._scope, with_totals=False),
                Finder(asked, _MAX_FILE_HITS),
            )
            of_collections = Filters(collection=filters.collection, of_collections=True)
            wants_collections = asked.terms and known and not offset
            return Found(
                hits,
                shelves.described(connection, self._scope, [hit.asset_id for hit in hits]),
                {hit.asset_id: finder.within(hit.asset_id, hit.external_id) for hit in hits},
                facets.of(connection, self._scope, [row.asset_id for row in best], known, filters.collection),
                len(best),
                search.search(connection, self._scope, query, of_collections, _MAX_COLLECTIONS)
                if wants_collections
                else Hits(),
                known,
            )

    def item(self, either_id: str) -> Item:
        about = details.show(self.repository.catalogue, self._scope, self._named(either_id), None, (), with_files=False)
        known = self.collections(with_totals=about.is_collection)
        with self.repository.catalogue.reading() as connection:
            line = lookup.line_of(connection, about.asset_id)[1:]
            masters = shelves.offers_masters(connection, about.asset_id)
        below = [one for one in known if about.is_collection and one.parent == about.external_id]
        return Item(about, [one for one in known if one.asset_id in line], below, masters)

    def members(self, either_id: str, limit: int, offset: int) -> tuple[list[Described], int]:
        """Some of the assets that lie in a collection itself, and how many there are."""
        collection = self._named(either_id)
        with self.repository.catalogue.reading() as connection:
            asked = search.prepared(connection, self._scope, "", Filters(collection=collection, directly=True))
            rows, total = asked.ranked(limit, offset)
            found = shelves.described(connection, self._scope, [row.asset_id for row in rows])
        return [found[row.asset_id] for row in rows if row.asset_id in found], total

    def book(self, either_id: str) -> Book:
        return books.of(self.repository, self._scope, self._known(either_id))

    def files(self, asset_id: str, limit: int, offset: int) -> tuple[list[Piece], int]:
        """Some of its files, and how many there are. Too many to sort come in the order of their bytes."""
        named = self._named(asset_id)
        with self.repository.catalogue.reading() as connection:
            paths = shelves.paths(connection, self._scope, asset_id, books.MAX_FILES + 1)
            if (total := len(paths)) <= books.MAX_FILES:
                paths = sorted(paths, key=as_people_count)[offset : offset + limit]
            else:
                listed = folders.page(connection, self._scope, named, None, "", limit, offset, 0).files
                paths, total = sorted(one.path for one in listed), listed.total
            found = {
                one.path: one for one in shelves.pieces_at(connection, self._scope, asset_id, books.medium_of, paths)
            }
        return [found[path] for path in paths if path in found], total

    def piece(self, asset_id: str, path: str) -> Piece:
        with self.repository.catalogue.reading() as connection:
            for found in shelves.pieces_at(connection, self._scope, asset_id, books.medium_of, [path]):
                return found
        raise unknown("It has no such file.")

    def descriptions(self, asset_id: str, files: Sequence[Piece]) -> list[descriptions.Described]:
        """Of these files and their folders."""
        paths = [file.path for file in files if policy.may_read(self.who, file.path)]
        with self.repository.catalogue.reading() as connection:
            return seen_descriptions.around(connection, self._scope, asset_id, paths)

    def may_read(self, file: Piece) -> bool:
        return file.is_open and policy.may_read(self.who, file.path)

    def may_keep(self, item: Item, file: Piece) -> bool:
        return policy.may_keep(self.who, file.path, is_a_copy=bool(file.made_from), offers_masters=item.offers_masters)

    def open_file(self, either_id: str, path: str) -> streaming.OpenFile:
        return streaming.logged(self.repository, self.who, self._known(either_id), path, None)

    def transcript(self, asset_id: str, file: Piece, page: int) -> str:
        arguments = f"transcript-{page}", transcripts.write, file.mime, extension_of(file.path), page
        if self.may_read(file):
            with suppress(GumleafError), self._made(asset_id, file, *arguments, page=page) as text:
                return text.read().decode()
        return ""

    def still(self, asset_id: str, sha256: str, page: int, *, is_thumbnail: bool) -> bytes:
        """Of a film there is only a thumbnail."""
        file = self._shown(asset_id, sha256, page, "picture", "pages", "video")
        return self._rendition(asset_id, file, page, is_thumbnail or file.medium == "video")

    def cover(self, asset_id: str) -> tuple[str, int]:
        """Its first picture: the digest of a file, and a page of that."""
        for page in self.book(asset_id).pages:
            if page.shown.is_open and page.shown.medium != "sound":
                return page.shown.sha256, page.number
        raise unknown("It has no picture.")

    def clip(self, asset_id: str, sha256: str) -> bytes:
        return self._rendition(asset_id, self._shown(asset_id, sha256, 1, "sound", "video"), 1, False)

    def sizes(self, asset_id: str, file: Piece) -> list[tuple[int, int]]:
        """Of its pages. The file is read for this."""
        with self._made(asset_id, file, "sizes", pyramids.measure, file.medium) as measured:
            return [(width, height) for width, height in json.load(measured)]

    @contextmanager
    def pyramid(self, asset_id: str, sha256: str, page: int) -> Iterator[BinaryIO]:
        file = self._shown(asset_id, sha256, page, "picture", "pages")
        with self._made(asset_id, file, f"pyramid-{page}", pyramids.write, file.medium, page, page=page) as pyramid:
            yield pyramid

    def _named(self, either_id: str) -> str:
        """An asset id means that asset here, also where another has it as its external id."""
        with self.repository.catalogue.reading() as connection:
            return shelves.external_id(connection, self._scope, either_id) or either_id

    def _known(self, either_id: str) -> str:
        """Storage is not asked about what they may not know of."""
        named = self._named(either_id)
        with self.repository.catalogue.reading() as connection:
            lookup.asset(connection, self._scope, named)
        return named

    def _shown(self, asset_id: str, sha256: str, page: int, *media: str) -> Piece:
        """The policy is asked for every tile, also for one that is in the cache."""
        with self.repository.catalogue.reading() as connection:
            file = shelves.piece(connection, self._scope, asset_id, books.medium_of, sha256)
        if file is None or file.medium not in media or not 1 <= page <= file.pages:
            raise unknown("There is no such picture.")
        return file

    def _rendition(self, asset_id: str, file: Piece, page: int, is_thumbnail: bool) -> bytes:
        name = f"{file.medium}-{'thumbnail' if is_thumbnail else 'large'}-{page}"
        arguments = file.medium, file.mime, extension_of(file.path), is_thumbnail, page
        with self._made(asset_id, file, name, renditions.render, *arguments, page=page) as rendition:
            return rendition.read()

    def _made(
        self, asset_id: str, file: Piece, name: str, job: Callable[..., None], *arguments: object, page: int = 1
    ) -> BinaryIO:
        """What someone with an account is shown is in the log before it is given."""
        if not file.is_open:
            raise unknown("There is no such picture.")
        entry = self.repository.home.path, int(time.time() // 3600), self.who.name, asset_id, file.sha256
        if not self.who.is_a_visitor and entry not in _logged:
            detail = f"Preview, SHA-256 {file.sha256}"
            log_entries.record_preview(self.repository, self.who.name, self._named(asset_id), "delivered", detail)
            if len(_logged) > 10_000:
                _logged.clear()
            _logged.add(entry)
        if kept := made.kept(self.repository, asset_id, f"{file.sha256}-{name}"):
            return kept
        opened = streaming.admitted(self.repository, self.who, self._named(asset_id), file.path, None)
        if opened.sha256 != file.sha256:
            raise unknown("The file has changed meanwhile.")
        return made.from_a_file(self.repository, self.who, opened, name, job, *arguments, page=page)
