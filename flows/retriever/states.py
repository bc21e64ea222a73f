"""The retriever's states."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from attrs import evolve, frozen

from gumleaf.access import consistency, delivery, history, restrictions, unpacking
from gumleaf.access import source as sources
from gumleaf.access.source import Source
from gumleaf.access.unpacking import Contents
from gumleaf.access.withdrawals import Withdrawals
from gumleaf.auditlog import log_entries
from gumleaf.base.problems import ContentError, Problem, first_of, unknown
from gumleaf.base.space import require_space
from gumleaf.base.spill import Spool
from gumleaf.base.text import count, size
from gumleaf.flows.loader.checking import reported
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.states import Visit, state
from gumleaf.ingest import validation
from gumleaf.model import names
from gumleaf.model.curation import Curation
from gumleaf.model.files import ByteRange, FileRecord
from gumleaf.model.results import DipFormat, RequestType, RetrieveResult
from gumleaf.preservation import downloads
from gumleaf.sip.files import Tree
from gumleaf.sip.model import Sip


@frozen
class Order:
    id: str
    type: RequestType
    format: DipFormat
    version: int | None
    revision: int | None
    file: str | None
    range: ByteRange | None
    to: Path | None
    premis: bool = False
    override: str | None = None


@frozen
class Delivery:
    path: Path
    url: str | None


Listing = Spool[FileRecord]


@state("Init")
def init(run: Run, order: Order) -> Visit[Source]:
    may_mend = order.type != "checkconsistency"  # That asks about what is stored, not what can be made of it.
    source = sources.pin(run.open(), order.id, order.version, order.revision, may_mend=may_mend)
    run.keep(source)  # The result names the asset even if it is refused.
    require_available(run, order, source)
    run.keep(admission := _admit(run, order, source))
    run.keep(admission.own)
    warnings = [source.loss.problem("This is from before that.")] if source.loss else []
    return Visit(source, f"Version {source.commit.version}, revision {source.commit.revision}", warnings)


def _admit(run: Run, order: Order, source: Source) -> restrictions.Admission:
    """At the start, and again at the end: it may have been restricted meanwhile."""
    earlier = run.latest(restrictions.Admission)
    return restrictions.admit(run.repository, source, order.type, order.file, order.override, run.actor.name, earlier)


def require_available(run: Run, order: Order, source: Source) -> None:
    """At the start, and again at the end: a deletion may have been asked for or carried out meanwhile."""
    withdrawals = Withdrawals(run.repository, source.locations, source.asset_id)
    withdrawals.require_the_asset()
    withdrawals.require_none_since(source.reader.history)
    if withdrawals.requested and order.type != "checkconsistency":
        withdrawals.require_files(_files_asked_for(order, source))


def _files_asked_for(order: Order, source: Source) -> Iterable[FileRecord] | None:
    """None where it is about more than the files of one version."""
    if order.type in ("retrieveall", "simple_retrieve"):
        return None
    listing = Spool(source.reader.files(source.commit))
    if order.file is None:
        return listing
    wanted = names.meant_by(names.nfc(order.file))
    return Spool(f for f in listing if any(f"{names.nfc(f.path)}/".startswith(f"{one}/".lstrip("/")) for one in wanted))


@state("PrepareFolder")
def prepare_folder(run: Run, order: Order, source: Source) -> Visit[Path]:
    parent = run.work if order.type == "checkconsistency" else delivery.prepare(run.repository, run.work, order.to)
    suffixes = {"retrieveall": "all", "simple_retrieve": f"v{source.commit.version}r{source.commit.revision}_aip"}
    (folder := parent / delivery.name_of(source, suffixes.get(order.type, ""))).mkdir()
    return Visit(folder)


@state("RetrieveAsset")
def retrieve_asset(run: Run, order: Order, source: Source, folder: Path) -> Visit[Contents]:
    viruses = sources.viruses(run.repository, source, all_versions=order.type == "retrieveall")
    if order.file is not None:
        part = _part(order, sources.locate(run.repository, source, order.file), folder)
        return Visit(part, warnings=[one for one in viruses if any(one.path == file.path for file in part.listing)])
    if order.type == "asset":
        return Visit(unpacking.list_asset(run.repository, source, folder), warnings=viruses)
    if order.type == "retrieveall":
        sources.copy_object(source, folder)
        return Visit(Contents(folder), warnings=viruses)
    sources.copy_mets(source, folder)
    if order.type == "fullmetadata":
        return Visit(Contents(folder))
    sources.copy_aip(source, folder)
    listing = source.reader.files(source.commit) if order.type == "checkconsistency" else Spool()
    return Visit(Contents(folder, listing), warnings=viruses)


def _part(order: Order, found: FileRecord | Listing, folder: Path) -> Contents:
    if isinstance(found, FileRecord):
        return Contents(folder, Spool([found]), extent="file")
    if order.range:
        raise unknown("This is a folder, and a range is of one file.", order.file or "")
    return Contents(folder.rename(f"{folder}_part"), found, has_mets=False, extent="folder")


@state("Unpack")
def unpack(run: Run, order: Order, source: Source, contents: Contents) -> Visit[Contents]:
    _, total = _measure(contents.listing)
    require_space(contents.folder, total)
    unpacked = unpacking.unpack(source, contents, total, as_files=order.format == "unpacked")
    files, total = _measure(unpacked.listing)
    warnings = history.write(run.repository, source, unpacked) if order.premis else []
    return Visit(unpacked, f"Verified {count(files, 'file')} ({size(total)})", warnings)


def _measure(listing: Listing) -> tuple[int, int]:
    files = total = 0
    for file in listing:
        if file.role == "content":
            files, total = files + 1, total + file.size
    return files, total


@state("Unpack")
def unpack_one(run: Run, order: Order, source: Source, contents: Contents) -> Visit[Path]:
    [file] = contents.listing
    if order.range:
        path = sources.copy_part(source, file, contents.folder, order.range)
    else:
        require_space(contents.folder, file.size)
        path = sources.copy_one(source, file, contents.folder)
    return Visit(path, f"Verified {'a part of ' if order.range else ''}1 file ({size(path.stat().st_size)})")


@state("EditMetadata")
def edit_metadata(run: Run, source: Source, contents: Contents) -> Visit[None]:
    sources.edit_mets(source, contents.folder)
    own = run.latest(Curation) or Curation()
    restrictions.put_into_mets(run.repository, source, own, contents.listing, contents.folder)
    return Visit(None)


@state("CreateDIP")
def create_dip(run: Run, order: Order, contents: Contents) -> Visit[Path]:
    return Visit(delivery.pack(contents, order.format))


@state("AssembleAliasPath")
def assemble_alias_path(run: Run, order: Order, source: Source, dip: Path, lacking: Spool[Problem]) -> Visit[Delivery]:
    """The DIP appears only once the log has its entry."""
    result = RetrieveResult(
        outcome="damaged" if lacking else "delivered",
        type=order.type,
        external_id=source.external_id,
        version=source.commit.version,
        revision=source.commit.revision,
        actor=run.actor.name,
        problems=first_of(lacking),
    )
    with downloads.turn(run.repository, source.asset_id):
        require_available(run, order, source)
        closes = _admit(run, order, source).closes
        log_entries.record_retrieval(run.repository, result, order.id, is_part=order.file is not None)
        path, url = delivery.deliver(run.repository, source.asset_id, dip, order.to, closes)
    return Visit(Delivery(path, url), path.name, source.reader.warnings)


@state("Unpack")
def unpack_bags(run: Run, source: Source, folder: Path) -> Visit[Tree]:
    return Visit(consistency.unpack_bags(source, folder, run.work))


@state("Convert")
def convert(run: Run, source: Source, bags: Tree, listing: Listing, folder: Path) -> Visit[Sip]:
    sip, problems = consistency.as_sip(source, bags, listing, folder, run.work)
    return Visit(sip, "The bag is valid", problems=problems)


@state("ValidateMetadata")
def validate_metadata(run: Run, source: Source, sip: Sip, listing: Listing) -> Visit[None]:
    findings = evolve(validation.of_stored(sip), warnings=Spool(source.reader.warnings))
    return reported(findings, consistency.against_catalogue(run.repository, source, listing))


@state("Cleanup")
def cleanup(run: Run) -> Visit[None]:
    run.clear()
    return Visit(None)


@contextmanager
def verdict_recorded(run: Run, source: Source) -> Iterator[None]:
    try:
        yield
    except ContentError as error:
        consistency.record_verdict(run.repository, source, "damaged", list(error.problems))
        raise
    consistency.record_verdict(run.repository, source, "consistent", [])
