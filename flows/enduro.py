"""The flows behind Enduro's child workflows. They reuse the loader's states."""

import re
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, frozen
from prefect import flow

from gumleaf.base.problems import Code, Problem, fault
from gumleaf.base.text import count, size
from gumleaf.checks.formats import Identification
from gumleaf.checks.viruses import Scan
from gumleaf.containers import Container, open_container_or_file
from gumleaf.flows import checking, reports
from gumleaf.flows.endings import END
from gumleaf.flows.loader import load_within_a_flow
from gumleaf.flows.loader_end import END_STATES, ended, failure, summary, tolerated
from gumleaf.flows.run import Run, state
from gumleaf.ingest import enduro_bag, provenance
from gumleaf.ingest.enduro_download import download
from gumleaf.ingest.request import Handover
from gumleaf.ingest.tickets import Decision
from gumleaf.model.results import IngestOutcome, IngestResult
from gumleaf.sip import kinds
from gumleaf.sip.extract import Tree
from gumleaf.sip.model import Sip


@frozen(kw_only=True)
class Preprocessed(IngestResult):
    bag: str | None = None
    """From the shared root."""


@flow(name="enduro-preprocessing", flow_run_name="preprocess {name}", persist_result=False, retries=0)
def preprocessing(
    relative_path: str, sip_id: str, name: str, decision: Decision | None = None, home: str | None = None
) -> Preprocessed:
    """Checks a SIP in Enduro's shared folder and leaves a bag beside it. It stores nothing in the archive."""
    with Run(home) as run:
        try:
            outcome, problems = _preprocess(run, relative_path, sip_id, decision)
        except Exception as error:
            outcome, problems = failure(run, error)
        cleanup(run)
        result = Preprocessed(outcome=outcome, sip=name, ingest_id=run.id, problems=list(problems), **run.record())
        END[END_STATES.get(outcome, "Done")](run, summary(result) if problems else "The bag is ready for Enduro")
        result = evolve(result, **run.record())
        reports.ingest_report(result)
        reports.event(f"gumleaf.preprocessing.{outcome}", sip_id or run.id, name, result.as_dict())
        return ended(result)


def _preprocess(
    run: Run, relative_path: str, sip_id: str, decision: Decision | None
) -> tuple[IngestOutcome, Sequence[Problem]]:
    path, container = init(run, relative_path, sip_id)
    scan = checking.scan_unless_skipped(run, container)
    sip = determine_sip_type(run, checking.extract(run, container, scan, path.name), path, sip_id)
    checking.validate_metadata(run, sip)
    identified, ruling = checking.validate_file_types(run, sip)
    if (review := sip.findings.review + ruling.review) and not decision:
        return "held", review
    create_bag(run, path, sip_id, sip, scan, identified, decision)
    return "valid", ()


@state("Init")
def init(run: Run, relative_path: str, sip_id: str) -> tuple[Path, Container]:
    repository = run.open()
    path = enduro_bag.locate(enduro_bag.shared_root(repository), relative_path)
    if not re.fullmatch("[0-9a-f-]{36}", sip_id):
        raise fault(Code.SYSTEM_ERROR, "Enduro sent no SIPID.")
    run.stack.enter_context(repository.catalogue.lock(f"enduro {sip_id}"))  # An earlier try may still be winding down.
    run.note(f"SIP {sip_id}")
    return path, open_container_or_file(path, repository.settings)


@state("DetermineSIPType")
def determine_sip_type(run: Run, tree: Tree, path: Path, sip_id: str) -> Sip:
    sip = kinds.read(tree, run.work, path.name if path.is_file() else "", fallback_id=sip_id)
    run.note(f"A {sip.kind} package", external_id=sip.external_id, files=len(sip.content), bytes=sip.bytes)
    run.facts["checksums_verified"] = sip.findings.checksums
    return sip


@state("CreateBag")
def create_bag(
    run: Run, path: Path, sip_id: str, sip: Sip, scan: Scan, identified: Identification, decision: Decision | None
) -> None:
    root = enduro_bag.shared_root(run.repository)
    target = enduro_bag.place_for_bag(root, path, sip_id)
    events = list(provenance.events(run.steps, scan, sip.findings, {"ValidateFileTypes": identified.tool}, decision))
    enduro_bag.make_bag(sip, identified.formats, events, target, run.work)
    run.note(f"Bagged {count(len(sip.content), 'file')}", bag=str(target.relative_to(root)))


@state("Cleanup")
def cleanup(run: Run) -> None:
    with tolerated(run):
        run.clear()


@flow(name="enduro-poststorage", flow_run_name="copy AIP {aip_uuid}", persist_result=False, retries=0)
def poststorage(
    aip_uuid: str,
    name: str = "",
    submitted_by: str = "Enduro",
    decision: Decision | None = None,
    home: str | None = None,
) -> IngestResult:
    """Downloads an AIP that Enduro has stored, and runs the loader on it."""
    with Run(home) as run:
        try:
            path = download_aip(run, aip_uuid, name)
            handover = Handover(submitted_by=submitted_by, decision=decision, may_hold=False)
            loaded = load_within_a_flow(str(path), aip_uuid, home, handover, replace=True)
            return ended(evolve(loaded, steps=run.steps + loaded.steps, states=["DownloadAIP", *loaded.states]))
        except Exception as error:
            problems = list(run.translated(error).problems)
        END["Fatal"](run, str(problems[0]))
        return ended(IngestResult(outcome="error", sip=aip_uuid, ingest_id=run.id, problems=problems, **run.record()))


@state("DownloadAIP")
def download_aip(run: Run, aip_uuid: str, name: str) -> Path:
    settings = run.open().settings.enduro
    stem = re.sub(r"[^\w.-]+", "_", name)[:50]
    target = run.work / (f"{stem}-{aip_uuid}" if stem else aip_uuid)
    run.note(f"Downloaded {size(download(settings, aip_uuid, target))}")
    return target
