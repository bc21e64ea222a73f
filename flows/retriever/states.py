"""The retriever's states."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from attrs import evolve, frozen

from gumleaf.access import consistency, delivery
from gumleaf.access import source as sources
from gumleaf.access.source import Source
from gumleaf.base.problems import ContentError
from gumleaf.base.spill import Spool
from gumleaf.base.text import count, size
from gumleaf.flows.loader.checking import reported
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.states import Visit, state
from gumleaf.ingest import validation
from gumleaf.model.files import FileRecord
from gumleaf.model.results import DipFormat, RequestType
from gumleaf.sip.extract import require_space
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
    to: Path | None


@frozen
class Delivery:
    path: Path
    url: str | None


Listing = Spool[FileRecord]


@state("Init")
def init(run: Run, order: Order) -> Visit[Source]:
    may_mend = order.type != "checkconsistency"  # That asks about what is stored, not what can be made of it.
    source = sources.pin(run.open(), order.id, order.version, order.revision, may_mend=may_mend)
    return Visit(source, f"Version {source.commit.version}, revision {source.commit.revision}")


@state("PrepareFolder")
def prepare_folder(run: Run, order: Order, source: Source) -> Visit[Path]:
    parent = run.work if order.type == "checkconsistency" else delivery.prepare(run.repository, run.work, order.to)
    suffixes = {"retrieveall": "all", "simple_retrieve": f"v{source.commit.version}r{source.commit.revision}_aip"}
    (folder := parent / delivery.name_of(source, suffixes.get(order.type, ""))).mkdir()
    return Visit(folder)


@state("RetrieveAsset")
def retrieve_asset(run: Run, order: Order, source: Source, folder: Path) -> Visit[Listing]:
    viruses = sources.viruses(run.repository, source, all_versions=order.type == "retrieveall")
    if order.file is not None:
        file = sources.locate(run.repository, source, order.file)
        return Visit(Spool([file]), warnings=[found for found in viruses if found.path == file.path])
    if order.type == "retrieveall":
        sources.copy_object(source, folder)
        return Visit(Spool(), warnings=viruses)
    sources.copy(source, "mets.xml", folder)
    if order.type in ("simple_retrieve", "checkconsistency"):
        sources.copy(source, "aip.tar", folder)
    listing = source.reader.files(source.commit) if order.type in ("asset", "checkconsistency") else Spool()
    return Visit(listing, warnings=[] if order.type == "fullmetadata" else viruses)


@state("Unpack")
def unpack(run: Run, order: Order, source: Source, listing: Listing, folder: Path) -> Visit[Path]:
    files = total = 0
    for file in listing:
        if file.role == "content":
            files, total = files + 1, total + file.size
    require_space(folder, total)
    message = f"Verified {count(files, 'file')} ({size(total)})"
    if order.file is not None:
        return Visit(sources.copy_one(source, next(iter(listing)), folder), message)
    sources.unpack(source, listing, total, folder, as_files=order.format == "unpacked")
    return Visit(folder, message)


@state("EditMetadata")
def edit_metadata(run: Run, source: Source, folder: Path) -> Visit[None]:
    sources.edit_mets(source, folder)
    return Visit(None)


@state("CreateDIP")
def create_dip(run: Run, order: Order, listing: Listing, folder: Path) -> Visit[Path]:
    return Visit(delivery.pack(folder, listing, order.format))


@state("AssembleAliasPath")
def assemble_alias_path(run: Run, order: Order, source: Source, dip: Path) -> Visit[Delivery]:
    path, url = delivery.deliver(run.repository, dip, order.to)
    return Visit(Delivery(path, url), path.name, source.reader.warnings)


@state("Unpack")
def unpack_bag(run: Run, folder: Path) -> Visit[Tree]:
    return Visit(consistency.unpack_bag(folder, run.work))


@state("Convert")
def convert(run: Run, source: Source, bag: Tree, listing: Listing, folder: Path) -> Visit[Sip]:
    sip, problems = consistency.as_sip(source, bag, listing, folder, run.work)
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
