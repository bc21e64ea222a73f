"""The retriever's states."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from attrs import evolve

from gumleaf.access import consistency, delivery, dip_mets, history, unpacking
from gumleaf.access import source as sources
from gumleaf.access.gate import Admission, Gate
from gumleaf.access.source import Source
from gumleaf.access.unpacking import Contents
from gumleaf.auditlog import log_entries
from gumleaf.base import stopping
from gumleaf.base.problems import ContentError, first_of, unknown
from gumleaf.base.space import require_space
from gumleaf.base.spill import Spool
from gumleaf.base.text import count, printable, size
from gumleaf.flows.loader.checking import reported
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.states import Visit, state
from gumleaf.ingest import validation
from gumleaf.model import paths
from gumleaf.model.files import ByteRange, FileRecord
from gumleaf.model.results import RetrieveOutcome, RetrieveResult
from gumleaf.operations import Retrieve
from gumleaf.preservation import downloads
from gumleaf.sip.files import Tree
from gumleaf.sip.model import Sip

Listing = Spool[FileRecord]


class Retrieval(Run):
    """With what its result tells, however far it has come."""

    def __init__(self, home: str | None) -> None:
        super().__init__(home, damage_is_content=True)
        self.source: Source | None = None
        self.contents: Contents | None = None
        self.path: Path | None = None
        self.url: str | None = None
        self.job_id: str | None = None

    @property
    def is_logged(self) -> bool:
        return bool(self.path or self.url)

    def result(self, order: Retrieve, outcome: RetrieveOutcome) -> RetrieveResult:
        result = RetrieveResult(
            outcome=outcome, type=order.type, path=self.path, url=self.url, job_id=self.job_id, actor=self.actor.name
        )
        if source := self.source:
            result = evolve(result, external_id=source.external_id, asset_id=source.asset_id)
            result = evolve(result, version=source.commit.version, revision=source.commit.revision)
        return result


@state("Init")
def init(run: Retrieval, order: Retrieve) -> Visit[tuple[Gate, Admission]]:
    gate = Gate(run.open(), run.principal, order)
    source = gate.source
    run.source = source if gate.is_for_them else None  # The result names the asset even if it is refused.
    admission = gate.admit()
    warnings = [source.loss.problem("This is from before that.")] if source.loss else []
    pinned = f"Version {source.commit.version}, revision {source.commit.revision}"
    return Visit((gate, admission), pinned, chain(warnings, admission.warnings))


@state("PrepareFolder")
def prepare_folder(run: Run, order: Retrieve, source: Source) -> Visit[Path]:
    parent = run.work if order.type == "checkconsistency" else delivery.prepare(run.repository, run.work, order.to)
    suffixes = {"retrieveall": "all", "simple_retrieve": f"v{source.commit.version}r{source.commit.revision}_aip"}
    (folder := parent / delivery.name_of(source, suffixes.get(order.type, ""))).mkdir()
    return Visit(folder)


@state("RetrieveAsset")
def retrieve_asset(run: Retrieval, order: Retrieve, gate: Gate, admission: Admission, folder: Path) -> Visit[Contents]:
    source = gate.source
    run.contents = contents = _contents(run, order, gate, admission, folder)
    if order.type == "fullmetadata":
        return Visit(contents)
    viruses = sources.viruses(run.repository, source, all_versions=order.type == "retrieveall")
    if contents.extent != "asset":
        viruses = [one for one in viruses if any(one.path == file.path for file in contents.listing)]
    return Visit(contents, warnings=viruses)


def _contents(run: Run, order: Retrieve, gate: Gate, admission: Admission, folder: Path) -> Contents:
    source = gate.source
    if order.file is not None:
        if isinstance(found := gate.located(), FileRecord):
            return Contents(folder, Spool([found]), extent="file")
        if order.range:
            raise unknown("This is a folder, and a range is of one file.", order.file)
        return Contents(folder.rename(f"{folder}_part"), admission.files or found, has_mets=False, extent="part")
    if order.type == "asset":
        # The name travels with the DIP, where the warnings do not.
        folder = folder.rename(f"{folder}_part") if admission.warnings else folder
        contents = unpacking.list_asset(run.repository, source, folder)
        return evolve(contents, listing=admission.files, extent="part") if admission.files else contents
    if order.type == "retrieveall":
        sources.copy_object(source, folder)
        return Contents(folder)
    sources.copy_mets(source, folder)
    if order.type == "fullmetadata":
        return Contents(folder)
    sources.copy_aip(source, folder)
    return Contents(folder, source.reader.files(source.commit) if order.type == "checkconsistency" else Spool())


@state("Unpack")
def unpack(run: Run, order: Retrieve, source: Source, contents: Contents) -> Visit[Contents]:
    _, total = _measure(contents.listing)
    require_space(contents.folder, total)
    unpacked = unpacking.unpack(source, contents, total, as_files=order.format == "unpacked")
    files, total = _measure(unpacked.listing)
    warnings = history.write(run.repository, source, unpacked) if order.premis else []
    return Visit(unpacked, f"Verified {count(files, 'file')} ({size(total)})", chain(warnings, unpacked.warnings()))


def _measure(listing: Listing) -> tuple[int, int]:
    files = total = 0
    for file in listing:
        if file.role == "content":
            files, total = files + 1, total + file.size
    return files, total


@state("Unpack")
def unpack_one(run: Run, order: Retrieve, source: Source, contents: Contents) -> Visit[Path]:
    [file] = contents.listing
    if order.range:
        path = sources.copy_part(source, file, contents.folder, ByteRange.parse(order.range))
    else:
        require_space(contents.folder, file.size)
        is_for_a_disk = bool(order.to) and not paths.is_in_s3(order.to or "")
        path = sources.copy_one(source, file, contents.folder, is_for_a_disk=is_for_a_disk)
    return Visit(path, f"Verified {'a part of ' if order.range else ''}1 file ({size(path.stat().st_size)})")


@state("EditMetadata")
def edit_metadata(run: Run, source: Source, admission: Admission, contents: Contents) -> Visit[None]:
    dip_mets.rewrite(source, admission, contents.listing, contents.folder)
    return Visit(None)


@state("CreateDIP")
def create_dip(run: Run, order: Retrieve, contents: Contents) -> Visit[Path]:
    return Visit(delivery.pack(contents, order.format))


@state("AssembleAliasPath")
def assemble_alias_path(
    run: Retrieval, order: Retrieve, gate: Gate, admission: Admission, dip: Path, contents: Contents
) -> Visit[None]:
    """The DIP appears only once the log has its entry."""
    source, lacking = gate.source, contents.lacking
    result = evolve(run.result(order, "damaged" if lacking else "delivered"), problems=first_of(lacking))
    is_all = contents.extent == "asset" and order.type != "fullmetadata" and not lacking
    digests = None if is_all else (file.sha256 for file in contents.listing if file.role == "content")

    def confirm() -> None:
        gate.admit_again(admission)
        stopping.point_of_no_return()

    if order.to and paths.is_in_s3(order.to):  # That may take hours, for which no restriction or deletion is to wait.
        admission = gate.admit_again(admission)
        log_entries.record_retrieval(run.repository, result, order.id, digests)
        run.url = delivery.upload(run.repository, dip, order.to, confirm)
    else:
        with downloads.turn(run.repository, source.asset_id):
            admission = gate.admit_again(admission)
            stopping.point_of_no_return()
            log_entries.record_retrieval(run.repository, result, order.id, digests)
            run.path, run.url = delivery.deliver(run.repository, source.asset_id, dip, order.to, admission)
    return Visit(None, printable(run.path.name) if run.path else str(run.url), source.reader.warnings)


@state("Unpack")
def unpack_bags(run: Run, source: Source, folder: Path) -> Visit[Tree]:
    run.unpacked = consistency.unpack_bags(source, folder, run.work)
    return Visit(run.unpacked)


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
