"""Gives parity to the commits of an asset that have none, in a commit that is neither a version nor a revision."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from gumleaf.aip import history as histories
from gumleaf.aip.history import History
from gumleaf.base.progress import Meter
from gumleaf.base.streams import ahead
from gumleaf.catalogue import holdings
from gumleaf.model.names import basename
from gumleaf.preservation import cataloguing
from gumleaf.repository import Repository
from gumleaf.storage import commits, parity
from gumleaf.storage.attempts import Attempt
from gumleaf.storage.backend import Backend, Source
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import StoredFile, Version
from gumleaf.storage.reading import verified

_MAX_AT_ONCE = 100  # Each holds a file open. The next audit goes on with the rest.


def add_parity(repository: Repository, locations: Locations, asset_id: str, user: str) -> int:
    """Returns the bytes that it has read. The caller holds the asset's lock, and has just found every copy good."""
    with repository.catalogue.reading() as connection:
        if holdings.has_parity(connection, asset_id):
            return 0
    history = repository.find(locations, asset_id)
    if history is None or not (lacking := list(islice(parity.lacking(history.inventory), _MAX_AT_ONCE))):
        return 0
    primary, root = locations.require_all().primary, history.inventory.root
    sizes = primary.walk(root)
    payloads = {parity.name_for(version.number): _parity_of(primary, root, version, sizes) for version in lacking}
    attempt = Attempt.new(asset_id, history.head.number + 1, "parity")
    version = histories.next_in_place(history, "parity", user)
    inventory = commits.commit(locations, history.inventory, attempt, payloads, version, with_parity=False)
    cataloguing.catch_up(repository, locations, History.of(inventory))
    commits.close(locations, attempt)
    return sum(sizes[file.path] for version in lacking for file in version.added)


def _parity_of(backend: Backend, root: str, version: Version, sizes: dict[str, int]) -> parity.Writer:
    """Each file is verified as it is read, so that no parity is made of wrong bytes."""

    def read(file: StoredFile) -> Iterator[bytes]:
        chunks = verified(backend.read(f"{root}/{file.path}"), file.sha256)
        return Meter("Adding parity", sizes[file.path]).counting(ahead(chunks, sizes[file.path]))

    return parity.of({basename(file.path): Source(sizes[file.path], partial(read, file)) for file in version.added})
