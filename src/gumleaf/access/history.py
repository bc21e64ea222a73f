"""The PREMIS history that a DIP can carry: its files, and all that has happened to the asset up to its revision."""

from gumleaf.access.source import Source
from gumleaf.access.unpacking import Contents
from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Code, Damage, Problem
from gumleaf.base.streams import write_file
from gumleaf.catalogue import deletions, events
from gumleaf.metadata import sealed_history
from gumleaf.metadata.premis import premis
from gumleaf.model import corrections
from gumleaf.model.records import Event
from gumleaf.repository import Repository


def write(repository: Repository, source: Source, contents: Contents) -> list[Problem]:
    """Returns warnings."""
    happened = events_of(repository, source, warnings := list[Problem]())
    files = (file._replace(stored_as=f"content/{file.path}") for file in contents.listing if file.role == "content")
    document = premis(source.asset_id, source.external_id, files, happened)
    write_file(contents.folder / sealed_history.NAME, sealed_history.sealed(document))
    return warnings


def events_of(repository: Repository, source: Source, warnings: list[Problem]) -> list[Event]:
    """Audits and scans are included whenever they were, since they are about these bytes too."""
    with repository.catalogue.reading() as connection:
        happened = events.outside_commits(connection, source.asset_id)
        happened += deletions.events(connection, source.asset_id, with_reasons=False)
    pinned = source.commit.place
    for commit in (one for one in source.reader.history.commits if one.is_a_change and one.place <= pinned):
        try:
            happened += _events_of(source.reader, commit)
        except Damage:
            message = f"It lacks version {commit.version}, revision {commit.revision}, whose record is damaged."
            warnings.append(Problem(Code.FILE_DAMAGED, sealed_history.NAME, message))
    return sorted(happened, key=lambda event: event.at)


def _events_of(reader: Reader, commit: Commit) -> tuple[Event, ...]:
    made = reader.record(commit)
    is_gumleafs = reader.mets(commit).summary.is_written_by_gumleaf if made.checksums_verified is None else None
    return corrections.corrected(made, mets_is_gumleafs=is_gumleafs).events
