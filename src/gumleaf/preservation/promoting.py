"""Makes a location the primary, and takes a replaced one back as a copy."""

from attrs import evolve

from gumleaf.base.problems import Code, Damage, SystemFault, fault
from gumleaf.base.spill import Spool
from gumleaf.base.text import count
from gumleaf.catalogue import cold_files, damage, holdings
from gumleaf.model.files import NO_BYTES
from gumleaf.preservation import erasing, late_notes, recovery
from gumleaf.repository import Repository
from gumleaf.storage import copies, locations
from gumleaf.storage.backend import Backend
from gumleaf.storage.locations import Locations


def promote(repository: Repository, backend: Backend, *, force: bool = False) -> None:
    """Makes a location the primary, unless it lacks something that the catalogue knows, or nothing can tell."""
    if backend.name in repository.late_names:
        message = "The primary cannot be late. Run `gumleaf replicate` if you can, and take it off storage.later."
        raise fault(Code.COPY_LATE, message, backend.name)
    (where := repository.locations()).require_own()
    has_a_witness = where.has_primary or locations.has_known_a_primary(repository.catalogue)
    if not (force or has_a_witness) and (gaps := late_notes.if_nothing_newer_is_left(repository, where.with_late)):
        advice = "Nothing is left that can tell. Use `--force`."
        raise SystemFault(evolve(one, message=f"{one.message} {advice}") for one in gaps)
    make_primary(repository, backend, force=force)


def make_primary(repository: Repository, backend: Backend, *, force: bool = False) -> None:
    """As `promote`, for a caller who has settled what a late location may lack."""
    where = repository.locations()
    recovery.recover(repository)
    if backend in where.up and not force:
        with repository.catalogue.reading() as connection:
            damaged = [damage.damaged_in(connection, other.name) for other in repository.backends]
        everywhere, here = set.intersection(*damaged), damaged[repository.backends.index(backend)]
        known = (one for one in holdings.asset_ids(repository.catalogue) if one not in everywhere)
        if lacking := Spool(one for one in known if one in here or not _is_complete(repository, where, backend, one)):
            with repository.catalogue.reading() as connection:
                example = holdings.external_id(connection, next(iter(lacking)))
            which = f"{count(len(lacking), 'asset')}, such as {example}"
            message = f"It lacks a sound copy of {which}. Audit first, or use `--force`."
            raise fault(Code.COPY_MISSING, message, backend.name)
    locations.promote(backend, repository.backends, repository.catalogue)
    erasing.hand_over(repository)


def _is_complete(repository: Repository, where: Locations, backend: Backend, asset_id: str) -> bool:
    """Whether every file is there, and no tar is cut short. Reading them all is for the audit."""
    try:
        history = repository.find(where.answering, asset_id)
    except Damage:
        return False
    assert history, "The catalogue knows the asset, so its absence is damage"
    with repository.catalogue.reading() as connection:
        ends = holdings.least_tar_sizes(connection, asset_id)
    least = {
        commit.files["aip.tar"].path: ends.get(commit.version, 1) for commit in history.commits if commit.is_a_version
    }
    sizes = backend.walk(history.inventory.root)
    return all(
        sizes.get(file.path, -1) >= least.get(file.path, int(file.sha256 != NO_BYTES))
        for file in copies.expected_files(where, history.inventory)
    )


def adopt(repository: Repository, backend: Backend) -> None:
    locations.adopt(backend, repository.backends, repository.catalogue)
    with repository.catalogue.writing() as connection:
        damage.forget_location(connection, backend.name)
        cold_files.forget_location(connection, backend.name)
