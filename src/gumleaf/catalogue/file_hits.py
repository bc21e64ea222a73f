"""The files of a search's assets that have its words, in their text, description or name, and such folders."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from attrs import frozen
from sqlalchemy import ColumnElement, func, select

from gumleaf.catalogue import seen_descriptions, snippets
from gumleaf.catalogue.index import EARLIER, TEXT
from gumleaf.catalogue.paging import Query
from gumleaf.catalogue.query import Term
from gumleaf.catalogue.search import Search
from gumleaf.catalogue.statements import ASSET
from gumleaf.catalogue.tables import assets, entries, files, members
from gumleaf.model import names
from gumleaf.model.actions import Action
from gumleaf.model.books import as_people_count
from gumleaf.model.results import Value

_OWN = entries.c.asset_id == ASSET, assets.c.asset_id == ASSET
_EARLIER = func.nullif(files.c.version, assets.c.version).label("earlier")


@frozen(kw_only=True)
class FileHit(Value):
    external_id: str
    path: str
    """That of a folder, whose description has the words, ends in a slash."""
    member: str | None = None
    """Of that file, if the words are in one."""
    version: int | None = None
    """The last that has the file, if the latest does not."""
    page: int | None = None
    """In a PDF of several, the first that has the words."""
    snippet: str = ""
    """Empty where only the name has them."""


class _Wanted(NamedTuple):
    """A word, with the statements for it. Building them takes longer than running them, so all assets share them."""

    term: Term
    texts: Query
    present_names: Query
    earlier_names: Query


class Finder:
    def __init__(self, search: Search, max_rows: int | None = None) -> None:
        """`max_rows` of the index are read for each word and asset."""
        self._connection, self._scope = search.asker.connection, search.asker.scope
        self._all_versions, self._max_rows = search.asker.all_versions, max_rows
        self._in_descriptions = [term for term in search.terms if term.key or term.field in (None, "metadata")]
        self._wanted = [
            self._asking_for(term, search.has(term)) for term in search.terms if term.field in (None, TEXT, "path")
        ]

    def _asking_for(self, term: Term, has_it: list[ColumnElement[bool]]) -> _Wanted:
        its_file = [files.c.asset_id == ASSET, files.c.sha256 == entries.c.sha256]
        its_file += [] if self._all_versions else [files.c.version == assets.c.version, ~files.c.is_by_product]
        of_its_file = members.c.asset_id == ASSET, members.c.sha256 == entries.c.sha256
        member = select(members.c.member).where(*of_its_file, members.c.position == entries.c.member).label("name")
        columns = files.c.path, entries.c.sha256, entries.c.member, member, _EARLIER, entries.c.page, entries.c.text
        texts = select(*columns).where(*_OWN, *its_file, *has_it).order_by(entries.c.id, files.c.version.desc())
        texts = texts.where(entries.c.number == 0, entries.c.field == TEXT, self._scope.where(Action.SEARCH_TEXT))
        named = select(entries.c.text).where(*_OWN, entries.c.number > 0, *has_it)
        queries = texts, named.where(entries.c.field == "path"), named.where(entries.c.field == EARLIER["path"])
        return _Wanted(term, *(query.limit(self._max_rows) for query in queries))

    def within(self, asset_id: str, external_id: str) -> list[FileHit]:
        """Each file once, as people count, and a METS last."""
        found: dict[tuple[str, str, int], FileHit] = {}
        own = {"asset": asset_id}
        for term, texts, _, _ in self._wanted:
            for row in self._connection.execute(texts, own):
                if (key := (row.path, row.sha256, row.member or 0)) not in found:
                    page, snippet = _place(term, row.page, row.text)
                    found[key] = FileHit(
                        external_id=external_id,
                        path=row.path,
                        member=row.name,
                        version=row.earlier,
                        page=page,
                        snippet=snippet,
                    )
        paths = {one.path for one in found.values() if not (one.member or one.version)}
        for term in self._in_descriptions:
            described = seen_descriptions.having(self._connection, self._scope, asset_id, term)
            for path, snippet in islice(described, self._max_rows):
                if path not in paths:
                    found.setdefault((path, "", 0), FileHit(external_id=external_id, path=path, snippet=snippet))
        paths = {one.path for one in found.values()}
        for term, _, present_names, earlier_names in self._wanted:
            for path in _lines_with(term, self._connection.scalars(present_names, own)):
                if path not in paths:
                    paths.add(path)
                    found[path, "", 0] = FileHit(external_id=external_id, path=path)
            formerly = self._connection.scalars(earlier_names, own) if self._all_versions else ()
            if former := set(_lines_with(term, formerly)) - paths:
                last = select(files.c.path, func.max(_EARLIER)).where(_OWN[1], files.c.asset_id == assets.c.asset_id)
                last = last.where(self._scope.where(Action.FIND_FILE)).group_by(files.c.path)
                for path, version in (row for row in self._connection.execute(last, own) if row.path in former):
                    found[path, "", 0] = FileHit(external_id=external_id, path=path, version=version)
        in_order = sorted(found, key=lambda key: (names.mentions_mets(key[0]), as_people_count(key[0]), key[2]))
        return [found[key] for key in in_order]


def _place(term: Term, first: int | None, text: str) -> tuple[int | None, str]:
    """A phrase may run from one page into the next."""
    pages = text.split("\f")
    for number, page in enumerate(pages if first else ()):
        if snippets.has(both := " ".join(pages[number : number + 2]), term) and (
            snippets.has(page, term) or not snippets.has(both[len(page) :], term)
        ):
            return (first or 1) + number, snippets.around(term, page if snippets.has(page, term) else both)
    return first, snippets.around(term, text)


def _lines_with(term: Term, texts: Iterable[str]) -> Iterator[str]:
    return (line for text in texts for line in text.split("\n") if snippets.has(line, term))
