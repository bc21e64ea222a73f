"""An asset's pages, as one person may read them."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

import attrs
import cattrs

from gumleaf.access import made, source
from gumleaf.base.problems import Code, ContentError, GumleafError, Problem, SystemFault, unknown
from gumleaf.base.text import count
from gumleaf.catalogue import lookup, rights, shelves
from gumleaf.catalogue.scope import Scope
from gumleaf.metadata import structure
from gumleaf.metadata.content import PlacedMets
from gumleaf.model import books, ids, names
from gumleaf.model.actions import Action
from gumleaf.model.books import Book, Medium, Piece, Structure
from gumleaf.model.findings import extension_of
from gumleaf.model.names import with_folders
from gumleaf.parsers import renditions
from gumleaf.preservation.stored_curation import content_of
from gumleaf.repository import Repository

MAX_FILES = 20_000
_WITHOUT_ITS_METS = "The order of the pages could not be read just now, so they are in the order of their names."
_MAX_FILES_REMEMBERED = 20_000
_last: dict[str, tuple[list[Piece], Structure, Book]] = {}
"""By asset. Turning a page, and the thumbnail of each cover, ask for the same book again."""


def medium_of(mime: str, path: str) -> Medium | None:
    return renditions.kind_of(mime, extension_of(path))


def of(repository: Repository, scope: Scope, external_id: str) -> Book:
    asset_id = ids.asset_id(external_id)
    with repository.catalogue.reading() as connection:
        files = shelves.pieces(connection, scope, asset_id, medium_of, MAX_FILES + 1)
    if len(files) > MAX_FILES:
        return Book(note=f"More than {MAX_FILES:,} files are not shown as pages.")
    if not (any(one.is_open for one in files) and any(one.medium not in (None, "text") for one in files)):
        return Book()
    try:
        return _arranged(asset_id, files, _stated(repository, scope, external_id))
    except (ContentError, SystemFault):
        return attrs.evolve(books.arranged(files, Structure()), note=_WITHOUT_ITS_METS)


def _arranged(asset_id: str, files: list[Piece], stated: Structure) -> Book:
    """Only the arranging is spared, and only where the policy has just given the very same files."""
    if (last := _last.get(asset_id)) and last[:2] == (files, stated):
        return last[2]
    if sum(len(one[0]) + len(one[1].listed) for one in _last.copy().values()) + len(files) > _MAX_FILES_REMEMBERED:
        _last.clear()
    _last[asset_id] = files, stated, (book := books.arranged(files, stated))
    return book


def _stated(repository: Repository, scope: Scope, external_id: str) -> Structure:
    asset_id = ids.asset_id(external_id)
    with repository.catalogue.reading() as connection:
        record = rights.latest_record(connection, asset_id)
    if kept := made.kept(repository, asset_id, name := f"structure-{record}"):
        with kept:
            return cattrs.structure(json.load(kept), Structure)
    pinned = source.pin(repository, external_id, None, None, may_mend=True)
    found = structure.stated(PlacedMets(pinned.reader.mets(pinned.commit), content_of(pinned.reader, pinned.commit)))

    def require_no_change() -> None:
        with repository.catalogue.reading() as connection:
            is_there = lookup.allows(connection, scope, Action.FIND, asset_id)
            if not is_there or rights.latest_record(connection, asset_id) != record:
                raise unknown("It has changed meanwhile.")

    with suppress(GumleafError, OSError), repository.scratch_folder() as work:
        (file := work / "structure").write_text(json.dumps(attrs.asdict(found)))
        made.keep(repository, asset_id, name, file, require_no_change).close()
    return found


def left_open(repository: Repository, scope: Scope, external_id: str, paths: Sequence[str]) -> Iterator[Problem]:
    """A warning for someone who has closed a scan, and may think that its page is closed."""
    closed = set(map(names.tidy, paths))
    if others := of(repository, scope, external_id).beside(lambda one: not closed.isdisjoint(with_folders(one))):
        message = f"{count(len(others), 'other file')} of the same page will stay open: {', '.join(others[:10])}."
        yield Problem(Code.PAGE_PARTLY_OPEN, min(closed) if len(closed) == 1 else "", message)
