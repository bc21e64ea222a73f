"""The lasting addresses of what is public."""

import csv
import io
from collections.abc import Iterator

from attrs import frozen

from gumleaf import policy
from gumleaf.base.problems import UsageError
from gumleaf.base.spill import batched
from gumleaf.base.text import spreadsheet
from gumleaf.catalogue import lookup, publishing, shelves
from gumleaf.catalogue.details import Published
from gumleaf.catalogue.scope import Scope
from gumleaf.model import ids
from gumleaf.model.actions import Action
from gumleaf.model.results import Value
from gumleaf.policy import Principal
from gumleaf.repository import Repository

PUBLIC = policy.visible(Principal())


@frozen
class Link(Value):
    external_id: str
    title: str
    page: str
    manifest: str
    picture: str
    """Empty if it has none."""


def page_of(site: str, asset_id: str) -> str:
    return f"{site.rstrip('/')}/item/{ids.address(asset_id)}"


def manifest_of(site: str, asset_id: str, *, is_collection: bool = False) -> str:
    return f"{site.rstrip('/')}/iiif/{ids.address(asset_id)}/{'collection' if is_collection else 'manifest'}"


def of_one(repository: Repository, asset_id: str, *, is_collection: bool) -> Published | None:
    if (site := repository.settings.public.url) is None:
        return None
    with repository.catalogue.reading() as connection:
        if not lookup.allows(connection, PUBLIC, Action.FIND, asset_id):
            return None
        masters = shelves.offers_masters(connection, asset_id)
    return Published(page_of(site, asset_id), manifest_of(site, asset_id, is_collection=is_collection), masters)


def of(repository: Repository, asker: Scope, either_id: str | None) -> Iterator[Link]:
    if (site := repository.settings.public.url) is None:
        raise UsageError("Nothing has an address until the public site is on. Set public.url.")
    with repository.catalogue.reading() as connection:
        within = None if either_id is None else lookup.asset(connection, asker, either_id).asset_id

    def each() -> Iterator[Link]:
        for some in batched(publishing.every_asset(repository.catalogue, PUBLIC, within), 500):
            with repository.catalogue.reading() as connection:
                found = shelves.described(connection, PUBLIC, some)
            for id, one in sorted(found.items()):
                picture = f"{page_of(site, id)}/cover.jpg" if one.has_a_picture else ""
                yield Link(one.external_id, one.title, page_of(site, id), manifest_of(site, id), picture)

    return each()


def as_csv(system: str, links: Iterator[Link]) -> Iterator[str]:
    for row in _rows_for(system, links):
        csv.writer(line := io.StringIO()).writerow(map(spreadsheet, row))
        yield line.getvalue()


def _rows_for(system: str, links: Iterator[Link]) -> Iterator[list[str]]:
    """As its CSV import takes them: descriptions for AtoM, and digital objects for ArchivesSpace."""
    if system == "atom":
        yield [
            "legacyId",
            "identifier",
            "title",
            "levelOfDescription",
            "alternativeIdentifiers",
            "alternativeIdentifierLabels",
            "locationOfCopies",
            "digitalObjectURI",
        ]
        for one in links:
            named = one.external_id, one.external_id, one.title or one.external_id, "Item"
            yield [*named, one.manifest, "IIIF manifest", one.page, one.picture]
    else:
        yield ["digital_object_id", "digital_object_title", "file_version_file_uri", "file_version_publish"]
        yield from ([one.external_id, one.title or one.external_id, one.page, "true"] for one in links)
