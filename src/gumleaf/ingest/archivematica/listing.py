"""Lists all packages of a Storage Service, which pages by offset and in no stated order."""

from typing import NamedTuple

from gumleaf.base.progress import Meter
from gumleaf.ingest import downloading
from gumleaf.ingest.archivematica.service import Package, Page, StorageService
from gumleaf.ingest.downloading import NotNow

TRIES = 3
_MAX_PASSES = 5


class Listing(NamedTuple):
    packages: list[Package]
    is_complete: bool
    """False if the list changed each time that it was read."""


def of(service: StorageService, retry_seconds: float) -> Listing:
    """A package that goes between two pages makes another slip past, and one that comes can hide that in the total.

    So a list of several pages is read again, until a reading has as many as its total and none that is new.
    """
    found: dict[str, Package] = {}
    for _ in range(_MAX_PASSES):
        read, total, pages = _one_pass(service, retry_seconds)
        if len(read) == total and (pages == 1 or found.keys() >= read.keys()):
            return Listing(list(read.values()), True)
        found |= read
    return Listing(list(found.values()), False)


def _one_pass(service: StorageService, retry_seconds: float) -> tuple[dict[str, Package], int, int]:
    """With the total that the last page gave, and the number of pages."""
    read, offset, pages, meter = dict[str, Package](), 0, 0, Meter("Listing packages")
    while True:
        page, pages = _page(service, offset, retry_seconds), pages + 1
        read |= {one.uuid: one for one in page.packages}
        meter.add(len(page.packages))
        offset += len(page.packages)
        if page.is_last or not page.packages or offset >= page.total:
            return read, page.total, pages


def _page(service: StorageService, offset: int, retry_seconds: float) -> Page:
    for attempt in range(1, TRIES):
        try:
            return service.page(offset)
        except NotNow:
            downloading.wait(downloading.pause_before(attempt, retry_seconds))
    return service.page(offset)
