"""Puts the fields of lost revisions, which only the catalogue still has, into the last METS that is left."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from gumleaf.aip import salvage
from gumleaf.aip.reader import Reader, temporary_mets
from gumleaf.aip.relinking import relinked
from gumleaf.base.problems import Code, ContentError, Damage, Problem
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.catalogue import descriptions
from gumleaf.metadata import describing, editing
from gumleaf.metadata.description import MAX_VALUE, describe, of_files
from gumleaf.metadata.file_descriptions import Subjects, described
from gumleaf.metadata.mets import Mets
from gumleaf.model.fields import Fields
from gumleaf.preservation import archivematica, stored_curation
from gumleaf.repository import Repository
from gumleaf.storage.commits import Payload, Written


def mets_with(repository: Repository, reader: Reader, wanted: Fields, warnings: Spool[Problem]) -> Payload | None:
    """A lost edit may have corrected or removed a value, which must not come back. None to keep the METS."""
    head = reader.history.head
    with suppress(Damage, ContentError):
        document = relinked(reader.mets(head), reader, head)
        _, shown = archivematica.completed(reader, head, salvage.record_of_version(reader), document)
        had = describe(shown).fields
        changes = _changes(had, wanted)
        warnings.extend(cut_short(changes))
        edited = temporary_mets(editing.with_fields(document, changes), "mets.xml") if changes else document
        chunks = _with_files_described(repository, reader, edited, shown, warnings)
        chunks = chunks or (edited.chunks() if changes else None)
        return Written(Spool(chunks)) if chunks else None
    message = f"The fields of the lost revisions could not be kept. Those of revision {head.revision} apply again."
    warnings.append(Problem(Code.COPY_DAMAGED, "", message))
    return None


def _with_files_described(
    repository: Repository, reader: Reader, document: Mets, shown: Mets, warnings: Spool[Problem]
) -> Iterator[bytes] | None:
    """The same for the fields of files and folders. None if they are as the catalogue has them."""
    with repository.catalogue.reading() as connection:
        found = descriptions.of_all(connection, reader.history.asset_id)
        wanted = DiskDict((one.path, one.fields) for one in found)
    if not (wanted or of_files(shown)):
        return None
    listing = describing.Listing.of(file.path for file in stored_curation.content_of(reader, reader.history.head))
    had = DiskDict(described(shown, Subjects(shown, listing.path_at)))
    each = ((path, _changes(had.get(path, {}), wanted.get(path, {}))) for path in chain(had, wanted))
    changes = {path: changed for path, changed in each if changed}
    for changed in changes.values():
        warnings.extend(cut_short(changed))
    return describing.with_descriptions(document, listing, changes) if changes else None


def cut_short(catalogued: Fields) -> Iterator[Problem]:
    for name in (name for name, values in catalogued.items() if any(len(one) >= MAX_VALUE for one in values)):
        message = f"The catalogue had only the first {MAX_VALUE:,} characters of the field {name}. Set it again."
        yield Problem(Code.COPY_DAMAGED, "", message)


def _changes(had: Fields, wanted: Fields) -> Fields:
    return {name: wanted.get(name, []) for name in had | wanted if had.get(name) != wanted.get(name)}
