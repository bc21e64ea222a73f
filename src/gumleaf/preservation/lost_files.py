"""Makes known which files are beyond mending, whether an audit or a reader has found that out."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from gumleaf.aip.loss import Lost
from gumleaf.base.problems import SystemFault
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.catalogue import damage, holdings
from gumleaf.model.files import FileRecord
from gumleaf.repository import Repository


def note_audited(
    repository: Repository, asset_id: str, lost: Iterable[tuple[int, FileRecord]], of_copies: Collection[str]
) -> None:
    """`of_copies` are the outcomes of an audit of the whole asset. One that could not read all clears nothing."""
    is_conclusive = {"good", "repaired"} & {*of_copies} or {*of_copies} == {"damaged"}
    with repository.catalogue.writing() as connection:
        if is_conclusive:
            damage.forget_lost_files(connection, asset_id)
        damage.record_lost_files(connection, asset_id, lost)


def note_lost_versions(repository: Repository, asset_id: str, lost: Lost) -> None:
    with repository.catalogue.writing() as connection:
        damage.record_lost_versions(connection, asset_id, lost.loss.intact.head.version if lost.loss.intact else 0)


def note_unreadable(repository: Repository, asset_id: str, version: int, paths: Iterable[str]) -> None:
    """If the catalogue is down, the reader's result still says so."""
    wanted = DiskDict((path, None) for path in paths)
    with suppress(SystemFault):
        known = holdings.files_of(repository.catalogue, asset_id, version) if wanted else ()
        lost = Spool((version, file) for file in known if file.path in wanted)
        with repository.catalogue.writing() as connection:
            damage.record_lost_files(connection, asset_id, lost)


def is_lost(repository: Repository, asset_id: str, version: int, file: FileRecord) -> bool:
    with repository.catalogue.reading() as connection:
        return damage.is_lost(connection, asset_id, version, file)


def note_sound(repository: Repository, asset_id: str, file: FileRecord) -> None:
    with suppress(SystemFault), repository.catalogue.writing() as connection:
        damage.forget_lost_files(connection, asset_id, file)
