"""Storage format 1 took Archivematica's transfers and AIPs as mere files. What they say is read from those files."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader, temporary_mets
from gumleaf.base import spill
from gumleaf.base.problems import Damage, SystemFault
from gumleaf.base.spill import Spool
from gumleaf.base.streams import write_afresh
from gumleaf.metadata import writing
from gumleaf.metadata.inheriting import Inheritance
from gumleaf.metadata.mets import Mets
from gumleaf.model import aip_layout
from gumleaf.model.claims import Findings
from gumleaf.model.files import FileRecord
from gumleaf.model.records import Record
from gumleaf.sip.files import PackageFile, Tree
from gumleaf.sip.kinds import archivematica
from gumleaf.sip.kinds.archivematica.transfer import SHEETS
from gumleaf.storage.backend import is_only_cold


def completed(
    reader: Reader, commit: Commit, made: Record, document: Mets, *, must_read: bool = False
) -> tuple[Record, Mets]:
    """The record and the METS of a commit, with what an ingest would add to them today. Storage is not changed.

    Files that are damaged or cold add nothing, unless it `must_read` them.
    """
    first = reader.history.start_of(commit.version)
    try:
        version = made if first == commit else reader.record(first)
        if version.format_version > 1 or version.package_kind == "native":
            return made, document
        files = Spool(file for file in reader.files(first) if file.role == "content")
        if not any(_is_read(file.path) for file in files):
            return made, document
        with spill.temporary_folder() as folder:
            content = Tree.of(_fetched(reader, first, files, Path(folder)))
            sections = archivematica.sections(version.package_kind, content, content, Findings())
            events = archivematica.earlier_events(version.package_kind, content) if first == commit else []
    except Damage:  # The reader has noted it, and the METS still describes the asset.
        if must_read:
            raise
        return made, document
    except SystemFault as error:
        if not must_read and is_only_cold(error):
            return made, document
        raise
    stored = Inheritance(document, content.files, comes_first=True)
    chunks = writing.generate(made.external_id, content.files.pairs(), len(files), sections, stored)
    made = made.model_copy(update={"events": (*events, *made.events)})
    return made, temporary_mets(chunks, "mets.xml") if sections else document


def _is_read(path: str) -> bool:
    *folders, name = path.split("/")
    if aip_layout.may_be_its_mets(path):
        return True
    return name in SHEETS and len(folders) <= 2 and folders[-1:] == ["metadata"]


def _fetched(reader: Reader, commit: Commit, files: Spool[FileRecord], folder: Path) -> Iterator[PackageFile]:
    """Every file, but with the bytes of only those that are read."""
    sources = tuple(file.path.removesuffix("source-metadata.csv") for file in files if _lists_xml(file.path))
    (unread := folder / "unread").touch()
    for number, file in enumerate(files):
        place = unread
        if _is_read(file.path) or file.path.startswith(sources):
            place = folder / str(number)
            reader.fetch_file(commit, file, partial(write_afresh, place))
        yield PackageFile(file.path, file.size, file.mtime_ns, str(place), dict(file.digests))


def _lists_xml(path: str) -> bool:
    return path.endswith("/source-metadata.csv") and _is_read(path)
