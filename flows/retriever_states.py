"""The retriever's states."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from attrs import frozen

from gumleaf.access import consistency, delivery
from gumleaf.access import source as sources
from gumleaf.access.source import Source
from gumleaf.base.problems import ContentError, Damage
from gumleaf.base.text import count, size
from gumleaf.flows.checking import report_findings
from gumleaf.flows.run import Run, state
from gumleaf.ingest import validation
from gumleaf.metadata.writing import edit_for_dip
from gumleaf.model.claims import Findings
from gumleaf.model.files import FileRecord
from gumleaf.model.results import DipFormat, RequestType
from gumleaf.sip.extract import Tree, require_space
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


@frozen(repr=False)
class Listing:
    """A version's files, wrapped so that Prefect does not walk them."""

    files: list[FileRecord]


@state("Init")
def init(run: Run, order: Order) -> Source:
    source = sources.pin(run.open(), order.id, order.version, order.revision)
    pinned = {"version": source.commit.version, "revision": source.commit.revision}
    run.note(
        "Version {version}, revision {revision}".format(**pinned),
        external_id=source.external_id,
        asset_id=source.asset_id,
    )
    run.facts |= pinned
    return source


@state("PrepareFolder")
def prepare_folder(run: Run, order: Order, source: Source) -> Path:
    parent = run.work if order.type == "checkconsistency" else delivery.prepare(run.repository, run.work, order.to)
    suffix = {"retrieveall": "all", "simple_retrieve": f"v{source.commit.version}r{source.commit.revision}_aip"}.get(
        order.type, ""
    )
    (folder := parent / delivery.name_of(source, suffix)).mkdir()
    return folder


@state("RetrieveAsset")
def retrieve_asset(run: Run, order: Order, source: Source, folder: Path) -> Listing:
    if order.file is not None:
        file = sources.locate(run.repository, source, order.file)
        run.warnings += [found for found in sources.viruses(run.repository, source) if found.path == file.path]
        return Listing([file])
    if order.type != "fullmetadata":
        run.warnings += sources.viruses(run.repository, source, all_versions=order.type == "retrieveall")
    if order.type == "retrieveall":
        sources.copy_object(source, folder)
        return Listing([])
    sources.copy(source, "mets.xml", folder)
    if order.type in ("simple_retrieve", "checkconsistency"):
        sources.copy(source, "aip.tar", folder)
    return Listing(source.reader.files(source.commit) if order.type in ("asset", "checkconsistency") else [])


@state("Unpack")
def unpack(run: Run, order: Order, source: Source, listing: Listing, folder: Path) -> Path:
    content = [file for file in listing.files if file.role == "content"]
    require_space(folder, total := sum(file.size for file in content))
    run.note(f"Verified {count(len(content), 'file')} ({size(total)})")
    if order.file is not None:
        return sources.copy_one(source, content[0], folder)
    sources.unpack(source, listing.files, folder)
    return folder


@state("EditMetadata")
def edit_metadata(run: Run, source: Source, folder: Path) -> None:
    commit = source.commit
    edit_for_dip(folder / "mets.xml", source.external_id, source.asset_id, commit.version, commit.revision)


@state("CreateDIP")
def create_dip(run: Run, order: Order, listing: Listing, folder: Path) -> Path:
    return delivery.pack(folder, listing.files, order.format)


@state("AssembleAliasPath")
def assemble_alias_path(run: Run, order: Order, source: Source, dip: Path) -> None:
    path, url = delivery.deliver(run.repository, dip, order.to)
    run.note(path.name, source.reader.warnings, path=path, url=url)


@state("Unpack")
def unpack_bag(run: Run, folder: Path) -> Tree:
    return consistency.unpack_bag(folder, run.work)


@state("Convert")
def convert(run: Run, source: Source, bag: Tree, listing: Listing, folder: Path) -> Sip:
    sip, problems = consistency.as_sip(source, bag, listing.files, folder, run.work)
    if problems:
        raise Damage(problems)
    run.note("The bag is valid")
    return sip


@state("ValidateMetadata")
def validate_metadata(run: Run, source: Source, sip: Sip, listing: Listing) -> None:
    mismatches = tuple(consistency.against_catalogue(run.repository, source, listing.files))
    found = validation.of_stored(sip)
    report_findings(run, Findings(found.problems + mismatches, tuple(source.reader.warnings), found.checksums))


@state("Cleanup")
def cleanup(run: Run) -> None:
    run.clear()


@contextmanager
def verdict_recorded(run: Run, source: Source) -> Iterator[None]:
    try:
        yield
    except ContentError as error:
        consistency.record_verdict(run.repository, source, "damaged", list(error.problems))
        raise
    consistency.record_verdict(run.repository, source, "consistent", [])
