"""Keeps a retrieval from handing out what is restricted or infected, unless an archivist overrides that."""

from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path

from attrs import evolve, frozen

from gumleaf.access import withholding
from gumleaf.access.source import Source, has_catalogued_links, locate
from gumleaf.aip import salvage
from gumleaf.aip.lineage import Lineage
from gumleaf.aip.loss import Lost
from gumleaf.aip.reader import Reader
from gumleaf.auditlog import log
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Damage, Problem, Restricted, unknown
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.streams import write_file
from gumleaf.metadata import marks
from gumleaf.metadata.content import mentions
from gumleaf.metadata.dip_sections import with_sections
from gumleaf.metadata.mets import Mets
from gumleaf.model import names
from gumleaf.model.curation import BY_COMMAND, Curation, Restriction
from gumleaf.model.files import FileRecord
from gumleaf.model.log import LogEntry
from gumleaf.model.results import RequestType
from gumleaf.preservation import stored_curation
from gumleaf.repository import Repository

_WITHOUT_FILES = ("fullmetadata", "checkconsistency")
_IN_PLACE_OF_THE_UNREADABLE = Restriction(key=f"{BY_COMMAND}unreadable", reason=stored_curation.UNREADABLE)
"""What a DIP takes along when an override has got past damage."""
_UNKNOWN = Problem(
    Code.RESTRICTED,
    "",
    "Its restrictions cannot be read, so nothing is delivered. Run `gumleaf audit`, or use --override.",
)


@frozen
class Admission:
    own: Curation
    is_overridden: bool
    closes: date | None = None
    """The day on which a restriction starts that covers what was asked for."""


def admit(
    repository: Repository,
    source: Source,
    type_: RequestType,
    path: str | None,
    override: str | None,
    actor: str,
    earlier: Admission | None = None,
) -> Admission:
    """Raises unless the retrieval may go on. An override is in the log before this returns, and only once.

    With the `earlier` admission of the same retrieval, it looks for what has been restricted since.
    """
    if earlier and earlier.is_overridden:
        return earlier
    own = Curation(restrictions=Spool([_IN_PLACE_OF_THE_UNREADABLE]))
    try:
        own = _own_by_now(repository, source, earlier.own) if earlier else _own(repository, source)
        if own.is_collection and type_ == "asset" and not source.reader.record(source.commit).files:
            raise unknown(f"{source.external_id} is a collection. `gumleaf search --collection` lists its assets.")
        covering = Spool(_covering(repository, source, own, type_, path))
        obstacles = Spool(refusal for one, refusal in covering if one.is_in_force(now().date()))
        obstacles.extend(_viruses(repository, source, type_, path))
        if obstacles:
            raise Restricted(obstacles)
    except (Restricted, Damage) as error:
        if override is None:
            raise Damage([*error.problems, _UNKNOWN]) if isinstance(error, Damage) else error from None
        detail = f"Version {source.commit.version}, revision {source.commit.revision}, {type_}: {override}"
        entry = LogEntry(type="override", outcome="granted", external_id=source.external_id, actor=actor, detail=detail)
        log.record(repository, entry)
        return Admission(own, is_overridden=True)
    return Admission(
        own, is_overridden=False, closes=min((one.since for one, _ in covering if one.since), default=None)
    )


def _own_by_now(repository: Repository, source: Source, before: Curation) -> Curation:
    try:
        history = repository.find(source.locations, source.asset_id)
    except Lost as lost:
        return _own(repository, evolve(source, loss=lost.loss))
    if history is None:
        raise Damage([Problem(Code.COPY_MISSING, "", "No location holds this asset any more.")])
    if history.head == source.reader.history.head:
        return before
    return stored_curation.current(repository, Reader(source.locations, history))


def _own(repository: Repository, source: Source) -> Curation:
    if source.loss is None:
        return stored_curation.current(repository, source.reader)
    if known := stored_curation.before_a_loss(repository, source.asset_id, source.loss):
        return known
    raise Damage([source.loss.problem("That may have restricted the asset.")])


def _of_collections(repository: Repository, source: Source, own: Curation) -> Iterator[tuple[str, Restriction]]:
    for name, collection in stored_curation.above(repository, source.locations, own.collection):
        yield from ((name, one) for one in collection.on_the_whole(now().date()))


def _covering(
    repository: Repository, source: Source, own: Curation, type_: RequestType, path: str | None
) -> Iterator[tuple[Restriction, Problem]]:
    """Each restriction on what is asked for that is in force or still to come, with the refusal that it makes."""
    today = now().date()
    yield from ((one, _problem(source.external_id, one)) for one in own.on_the_whole(today))
    above = _of_collections(repository, source, own)
    yield from ((one, _problem(f"The collection {name}", one)) for name, one in above)
    of_files = Spool(one for one in own.restrictions if one.path and not one.is_over(today))
    if not of_files or type_ in _WITHOUT_FILES:
        return
    if _has_other_files(source, type_):
        yield from ((one, _problem("This file", one, one.path)) for one in of_files)
    else:
        yield from _among(_with_all_links(repository, source, _files_asked_for(repository, source, path)), of_files)


def _viruses(repository: Repository, source: Source, type_: RequestType, path: str | None) -> list[Problem]:
    if type_ in _WITHOUT_FILES or not (infected := withholding.infected_digests(repository, source)):
        return []
    if _has_other_files(source, type_):
        return withholding.among(withholding.in_tars(source, of_all_versions=type_ == "retrieveall"), infected)
    return withholding.among(_files_asked_for(repository, source, path), infected)


def _has_other_files(source: Source, type_: RequestType) -> bool:
    """An earlier tar may hold files that this version no longer lists."""
    return type_ == "retrieveall" or (type_ == "simple_retrieve" and len(source.reader.tars(source.commit)) > 1)


def _files_asked_for(repository: Repository, source: Source, path: str | None) -> Spool[FileRecord]:
    """Found as the delivery finds them, so that the two cannot differ."""
    found = salvage.files(source.reader, source.commit) if path is None else locate(repository, source, path)
    return Spool([found]) if isinstance(found, FileRecord) else found


def _with_all_links(repository: Repository, source: Source, files: Spool[FileRecord]) -> Spool[FileRecord]:
    """Only a later version may have said what a file was made from. Raises where the links cannot be read."""
    reader = source.reader
    is_latest = source.commit.version == reader.history.head.version
    if is_latest and len(files) == 1 and has_catalogued_links(repository, source):
        return files
    lineage = Lineage(reader.copies(source.commit))
    if not is_latest:
        lineage.learn(reader.copies(reader.history.head))
    return lineage.applied(files)


def _among(files: Iterable[FileRecord], restrictions: Iterable[Restriction]) -> Iterator[tuple[Restriction, Problem]]:
    """A file is known by its path and by its bytes, and shares the restrictions of all that it was made from."""
    by_file: DiskDict[tuple[Restriction, ...]] = DiskDict()
    for one in restrictions:
        for key in filter(None, (f"/{names.nfc(one.path)}", one.sha256)):
            by_file[key] = (*by_file.get(key, ()), one)
    for file in (file for file in files if file.role == "content"):
        keys = (key for one in (file.identity, *file.made_from) for key in (f"/{names.nfc(one.path)}", one.sha256))
        for one in {one.key: one for key in keys for one in by_file.get(key, ())}.values():
            is_inherited = any(original.path == one.path for original in file.made_from)
            yield one, _problem(f"Its original, {one.path}," if is_inherited else "This file", one, file.path)


def _problem(what: str, restriction: Restriction, path: str = "") -> Problem:
    message = f"{what} is restricted {restriction.term} ({restriction.reason}). An archivist can override that."
    return Problem(Code.RESTRICTED, path, message)


def put_into_mets(
    repository: Repository, source: Source, own: Curation, files: Iterable[FileRecord], folder: Path
) -> None:
    """A DIP takes along all that restricts the asset, here or above it, and what its files were made from."""
    standing = Spool(one for one in own.restrictions if not one.is_over(now().date()))
    try:
        standing.extend(one for _, one in _of_collections(repository, source, own))
    except Damage:
        standing.append(_IN_PLACE_OF_THE_UNREADABLE)
    copies, target = Spool(file for file in files if file.made_from), folder / "mets.xml"
    if standing or copies or mentions(Mets(target, "mets.xml", is_stored=True), *marks.OF_A_DIP):
        before = target.rename(folder / "stored-mets.xml")
        write_file(target, with_sections(Mets(before, "mets.xml", is_stored=True), standing, copies))
        before.unlink()
