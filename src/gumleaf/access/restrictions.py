"""Keeps a retrieval from handing out what is restricted or infected, unless an archivist overrides that."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from attrs import evolve, frozen

from gumleaf.access import withholding
from gumleaf.access.source import Source, locate
from gumleaf.administration import log
from gumleaf.aip import salvage
from gumleaf.aip.loss import Lost
from gumleaf.aip.reader import Reader
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Damage, Problem, Restricted, unknown
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.streams import write_file
from gumleaf.metadata.curation import with_restrictions
from gumleaf.metadata.mets import Mets
from gumleaf.model import names
from gumleaf.model.curation import BY_COMMAND, Curation, Restriction
from gumleaf.model.files import FileRecord
from gumleaf.model.log import LogEntry
from gumleaf.model.results import RequestType
from gumleaf.preservation import curation
from gumleaf.repository import Repository

_UNKNOWN = Problem(
    Code.RESTRICTED,
    "",
    "Its restrictions cannot be read, so nothing is delivered. Run `gumleaf audit`, or use --override.",
)


@frozen
class Admission:
    own: Curation
    is_overridden: bool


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
    own = Curation()
    try:
        own = _own_by_now(repository, source, earlier.own) if earlier else _own(repository, source)
        if own.is_collection and type_ == "asset" and not source.reader.record(source.commit).files:
            raise unknown(f"{source.external_id} is a collection. `gumleaf search --collection` lists its assets.")
        if obstacles := Spool(_obstacles(repository, source, own, type_, path)):
            raise Restricted(obstacles)
    except (Restricted, Damage) as error:
        if override is None:
            raise Damage([*error.problems, _UNKNOWN]) if isinstance(error, Damage) else error from None
        detail = f"Version {source.commit.version}, revision {source.commit.revision}, {type_}: {override}"
        entry = LogEntry(type="override", outcome="granted", external_id=source.external_id, actor=actor, detail=detail)
        log.record(repository, entry)
        return Admission(own, is_overridden=True)
    return Admission(own, is_overridden=False)


def _own_by_now(repository: Repository, source: Source, before: Curation) -> Curation:
    try:
        history = repository.find(source.locations, source.asset_id)
    except Lost as lost:
        return _own(repository, evolve(source, loss=lost.loss))
    if history is None:
        raise Damage([Problem(Code.COPY_MISSING, "", "No location holds this asset any more.")])
    if history.head == source.reader.history.head:
        return before
    return curation.current(repository, Reader(source.locations, history))


def _own(repository: Repository, source: Source) -> Curation:
    if source.loss is None:
        curation.catalogue_if_unread(repository, source.asset_id)  # The next retrieval is then spared the METS.
        return curation.current(repository, source.reader)
    if known := curation.before_a_loss(repository, source.asset_id, source.loss):
        return known
    raise Damage([source.loss.problem("That may have restricted the asset.")])


def _obstacles(
    repository: Repository, source: Source, own: Curation, type_: RequestType, path: str | None
) -> Iterator[Problem]:
    today = now().date()
    in_force = Spool(one for one in own.restrictions if one.is_in_force(today))
    yield from (_problem(source.external_id, one) for one in in_force if not one.path)
    for name, collection in curation.above(repository, source.locations, own.collection):
        on_the_whole = (one for one in collection.restrictions if one.is_in_force(today) and not one.path)
        yield from (_problem(f"The collection {name}", one) for one in on_the_whole)
    if type_ in ("fullmetadata", "checkconsistency"):
        return
    of_files = Spool(one for one in in_force if one.path)
    infected = withholding.infected_digests(repository, source)
    # An earlier tar may hold files that this version no longer lists.
    if type_ == "retrieveall" or (type_ == "simple_retrieve" and len(source.reader.tars(source.commit)) > 1):
        yield from (_problem("This file", one, one.path) for one in of_files)
        if infected:
            yield from withholding.among(withholding.in_tars(source, of_all_versions=type_ == "retrieveall"), infected)
    elif of_files or infected:
        asked_for = _files_asked_for(repository, source, path)
        yield from _among(asked_for, of_files)
        yield from withholding.among(asked_for, infected)


def _files_asked_for(repository: Repository, source: Source, path: str | None) -> Iterable[FileRecord]:
    """Found as the delivery finds them, so that the two cannot differ."""
    found = salvage.files(source.reader, source.commit) if path is None else locate(repository, source, path)
    return [found] if isinstance(found, FileRecord) else found


def _among(files: Iterable[FileRecord], restrictions: Spool[Restriction]) -> Iterator[Problem]:
    by_path = DiskDict((names.nfc(one.path), one) for one in restrictions)
    by_digest = DiskDict((one.sha256, one) for one in restrictions if one.sha256)
    for file in (file for file in files if file.role == "content"):
        # A restriction that came after a preservation copy had left the latest version names only the original.
        for one in (file, file.derived_from or file):
            if restriction := by_path.get(names.nfc(one.path)) or by_digest.get(one.sha256):
                yield _problem("This file", restriction, file.path)
                break


def _problem(what: str, restriction: Restriction, path: str = "") -> Problem:
    message = f"{what} is restricted {restriction.term} ({restriction.reason}). An archivist can override that."
    return Problem(Code.RESTRICTED, path, message)


def put_into_mets(own: Curation, folder: Path) -> None:
    """Into a DIP's METS, those that commands have set. What a SIP has stated is in its METS already."""
    commanded = [one for one in own.restrictions if one.key.startswith(BY_COMMAND)]
    if commanded:
        before = (folder / "mets.xml").rename(folder / "stored-mets.xml")
        standing = (one for one in commanded if not one.is_lifted)
        write_file(folder / "mets.xml", with_restrictions(Mets(before, "mets.xml", is_stored=True), standing))
        before.unlink()
