"""The flows behind Enduro's child workflows. They reuse the loader's states."""

import re
from itertools import chain
from pathlib import Path

import attrs
from attrs import evolve, frozen

from gumleaf import policy
from gumleaf.base import stopping
from gumleaf.base.problems import Code, fault
from gumleaf.base.spill import Spool
from gumleaf.base.streams import sha256
from gumleaf.base.text import count, size
from gumleaf.checks.formats import Identification
from gumleaf.checks.viruses import Scan
from gumleaf.containers import Container, open_container
from gumleaf.flows.batch import end_with_a_receipt
from gumleaf.flows.loader import checking, finishing, load_request
from gumleaf.flows.loader.finishing import Outcome
from gumleaf.flows.loader.loading import Loading
from gumleaf.flows.runtime import reports
from gumleaf.flows.runtime.declaring import inner_flow
from gumleaf.flows.runtime.endings import end, tolerated
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.states import Visit, state
from gumleaf.ingest import provenance
from gumleaf.ingest.archivematica.service import file_name
from gumleaf.ingest.enduro import bagging, batches
from gumleaf.ingest.enduro.download import download
from gumleaf.ingest.inbox.tickets import Decision
from gumleaf.ingest.request import by_path
from gumleaf.model.actors import Permission
from gumleaf.model.results import BatchResult, IngestResult
from gumleaf.reporting import receipts
from gumleaf.sip import kinds
from gumleaf.sip.files import Tree
from gumleaf.sip.model import Given, Sip


@frozen
class Answer:
    """Enduro's answer to a review, if it has given one."""

    decision: Decision | None = None
    reviewed: str | None = None
    """The fingerprint of the files and doubts that Enduro was asked about. None where the answer is about any."""


@frozen(kw_only=True)
class Preprocessed(IngestResult):
    bag: str | None = None
    """From the shared root."""
    doubts: tuple[str, ...] = ()
    """The codes of all that needed a review."""
    to_review: str = ""
    """A fingerprint of the files and of all doubts about them, which the answer must name."""


@frozen
class _Checked:
    outcome: Outcome
    bag: str | None = None
    to_review: str = ""


@inner_flow(Permission("enduro-preprocessing", "depositor"), "preprocess {name}")
def preprocessing(relative_path: str, sip_id: str, name: str, answer: Answer, home: str | None) -> Preprocessed:
    """Checks a SIP in Enduro's shared folder and leaves a bag beside it. It stores nothing in the archive."""
    with Loading(home) as run:
        try:
            found = _preprocess(run, relative_path, sip_id, answer)
        except Exception as error:
            found = _Checked(finishing.failure(run, error))
        stopping.current().carry_through()
        cleanup(run)
        outcome, bag = found.outcome, found.bag
        doubts = tuple(sorted({str(one.code) for one in outcome.problems})) if bag else ()
        checked = finishing.result_of(run, Outcome("valid") if bag else outcome, name, run.id)
        common = attrs.asdict(evolve(checked, asset_id=None), recurse=False)
        result = Preprocessed(**common, bag=bag, doubts=doubts, to_review=found.to_review)
        ending = finishing.ending_for(result)

        def publish(final: Preprocessed) -> None:
            reports.ingest_report(final)
            reports.event(f"gumleaf.preprocessing.{final.outcome}", sip_id or run.id, name, final.as_dict())

        return end(run, result, evolve(ending, summary="The bag is ready for Enduro") if bag else ending, publish)


def _preprocess(run: Loading, relative_path: str, sip_id: str, given: Answer) -> _Checked:
    path, container = init(run, relative_path, sip_id)
    unpacking = checking.Unpacking(run, container)
    scan = checking.scan_unless_skipped(run, run.principal, unpacking)
    sip = determine_sip_type(run, checking.extract(run, unpacking), path, sip_id)
    checking.validate_metadata(run, sip)
    identified = checking.validate_file_types(run, sip, unpacking)
    if review := Spool(chain(sip.findings.review, identified.ruling.review)):
        to_review = sha256(f"{one}\0".encode(errors="replace") for one in chain([sip.content_fingerprint], review))
        if not given.decision or given.reviewed not in (None, to_review):
            return _Checked(Outcome("held", review), to_review=to_review)
    return _Checked(Outcome("valid", review), create_bag(run, path, sip_id, sip, scan, identified, given.decision))


@state("Init")
def init(run: Loading, relative_path: str, sip_id: str) -> Visit[tuple[Path, Container]]:
    repository = run.open_and_recover()
    path = bagging.locate(bagging.shared_root(repository), relative_path)
    if not re.fullmatch("[0-9a-f-]{36}", sip_id):
        raise fault(Code.SYSTEM_ERROR, "Enduro sent no SIPID.")
    run.stack.enter_context(repository.catalogue.lock(f"enduro {sip_id}"))  # An earlier try may still be winding down.
    return Visit((path, open_container(path, repository.settings)), f"SIP {sip_id}")


@state("DetermineSIPType")
def determine_sip_type(run: Loading, tree: Tree, path: Path, sip_id: str) -> Visit[Sip]:
    run.sip = sip = kinds.read(tree, run.work, Given(proposed_id=sip_id), path.name if path.is_file() else "")
    return Visit(sip, f"A {sip.kind} package")


@state("CreateBag")
def create_bag(
    run: Loading, path: Path, sip_id: str, sip: Sip, scan: Scan, identified: Identification, decision: Decision | None
) -> Visit[str]:
    root = bagging.shared_root(run.repository)
    target = bagging.place_for_bag(root, path, sip_id)
    events = list(provenance.events(run.steps, scan, sip.findings, identified, decision))
    bagging.make_bag(sip, scan, events, target, run.work)
    return Visit(str(target.relative_to(root)), f"Bagged {count(sip.files, 'file')}")


@state("Cleanup")
def cleanup(run: Loading) -> Visit[None]:
    with tolerated(run):
        run.clear()
    return Visit(None)


@inner_flow(Permission("enduro-poststorage", "depositor"), "copy AIP {aip_uuid}")
def poststorage(aip_uuid: str, name: str, answer: Answer, home: str | None) -> IngestResult:
    """Downloads an AIP that Enduro has stored, and runs the loader on it."""
    with Loading(home) as run:
        try:
            path = download_aip(run, aip_uuid, name)
            request = evolve(
                by_path(str(path), Given(aip_uuid)), replace=True, decision=answer.decision, may_hold=False
            )
            loaded = engine().subflow(load_request, request, request.name, aip_uuid, home)
        except Exception as error:
            result = finishing.result_of(run, Outcome("error", run.translated(error).all_problems), aip_uuid, run.id)
            return end(run, result, finishing.ending_for(result))
        result = evolve(loaded, steps=run.steps + loaded.steps, states=["DownloadAIP", *loaded.states])
        return end(run, result, evolve(finishing.ending_for(result), last_state=None))


@state("DownloadAIP")
def download_aip(run: Loading, aip_uuid: str, name: str) -> Visit[Path]:
    settings = run.open().settings
    target = run.work / file_name(name, aip_uuid)
    return Visit(target, f"Downloaded {size(download(settings, aip_uuid, target))}")


@inner_flow(Permission("enduro-postbatch", "archivist"), "receipt for batch {uuid}")
def postbatch(uuid: str, batch: batches.EndedBatch, home: str | None) -> BatchResult:
    """Writes the receipt of a batch that Enduro has ended. It changes nothing in the archive."""
    with Run(home) as run:
        repository = run.open_and_recover()
        folder = repository.settings.enduro.receipts_path
        wanted = folder and repository.home.resolve(folder) / f"{file_name(batch.identifier, uuid)}.html"
        target, scope = receipts.place_for(repository.home, run.id, wanted), policy.visible(run.principal)
        with repository.catalogue.reading() as connection:
            result = BatchResult(batches.result_of(connection, scope, sip) for sip in batch.sips)
        name = f"{batch.identifier} (batch {uuid})" if batch.identifier else f"batch {uuid}"
        receipts.write(repository.catalogue, scope, name, result, target.with_suffix(".csv"), is_dry_run=False)
        return end_with_a_receipt(run, result, name, target, is_dry_run=False)
