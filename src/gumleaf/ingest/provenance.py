"""Turns the record of visited states into the events and the record of a commit."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from attrs import frozen

from gumleaf.aip import salvage
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Problem
from gumleaf.base.spill import DiskDict
from gumleaf.base.text import count
from gumleaf.base.version import SOFTWARE
from gumleaf.checks.formats import Identification
from gumleaf.checks.viruses import Scan
from gumleaf.ingest.inbox.tickets import Decision
from gumleaf.ingest.plan.model import Plan
from gumleaf.ingest.request import Request
from gumleaf.model import ids
from gumleaf.model.claims import Findings
from gumleaf.model.corrections import NEW_VERSION
from gumleaf.model.records import FORMAT_VERSION, Event, Record
from gumleaf.model.results import Step
from gumleaf.preservation import losses
from gumleaf.sip import special_files
from gumleaf.sip.files import Tree
from gumleaf.sip.kinds import archivematica

NOTHING_TO_SCAN = Scan(skipped="the edit adds no file")
_OF_SHEETS = (Code.SHEET_INVALID, Code.VALUE_AMBIGUOUS, Code.TEXT_NOT_UTF8)
_EVENT_TYPES = {
    "VirusScan": "virus check",
    "Extract": "message digest calculation",
    "HandleMigration": NEW_VERSION,
    "ValidateUpdateMetadata": "validation",
    "ValidateFileTypes": "format identification",
}


@frozen
class Target:
    """The version that a SIP with content becomes."""

    version: int
    derived_from: str = ""


def target_of(plan: Plan) -> Target:
    version = plan.latest_place[0] + 1
    if not plan.stored:
        return Target(version)
    head = plan.stored.head
    return Target(version, f"{plan.stored.asset_id}#version={head.version}&revision={head.revision}")


def events(
    steps: Sequence[Step], scan: Scan, findings: Findings, identified: Identification | None, decision: Decision | None
) -> Iterator[Event]:
    agents = {"VirusScan": scan.engine, "ValidateFileTypes": identified.tool if identified else ""}
    if scan is not NOTHING_TO_SCAN and not any(step.name == "VirusScan" for step in steps):
        yield Event(type="virus check", at=steps[0].ended, outcome="not_scanned", detail=scan.summary, agent=SOFTWARE)
    for step in steps:
        if step.name == "ValidateMetadata":
            yield from _fixity_check(step, findings)
        elif type_ := _EVENT_TYPES.get(step.name):
            outcome = scan.verdict if step.name == "VirusScan" else "success"
            yield Event(
                type=type_, at=step.ended, outcome=outcome, detail=step.message, agent=agents.get(step.name) or SOFTWARE
            )
    if identified and identified.validation:
        yield identified.validation
    yield from special_files.events(steps, findings)
    if decision:
        detail = decision.reason or "No reason was given."
        detail += f" (entered by {decision.entered_by})" if decision.entered_by else ""
        yield Event(
            type="appraisal", at=decision.at, outcome="accepted", detail=detail, agent=decision.by, agent_type="person"
        )


def mismatches(findings: Findings) -> Iterator[Problem]:
    """The doubts that are about the bytes of files, and not about how to read a sheet."""
    return (problem for problem in findings.review if problem.code not in (*_OF_SHEETS, *special_files.CODES))


def _fixity_check(step: Step, findings: Findings) -> Iterator[Event]:
    """Only a comparison with a depositor's checksum is one. A mismatch that a person accepted is still a mismatch."""
    if paths := DiskDict((problem.path, None) for problem in mismatches(findings)):
        named = ", ".join(islice(paths, 20))
        detail = f"{step.message}. {count(len(paths), 'file')} did not match a checksum list: {named}"
        yield Event(type="fixity check", at=step.ended, outcome="fail", detail=detail, agent=SOFTWARE)
    elif findings.checksums:
        yield Event(type="fixity check", at=step.ended, outcome="success", detail=step.message, agent=SOFTWARE)


def for_version(request: Request, plan: Plan, target: Target, scan: Scan, happened: Iterator[Event]) -> Record:
    sip = plan.sip
    earlier = [] if plan.edit else archivematica.earlier_events(sip.kind, Tree(sip.content))
    transfer = request.origin.events() if request.origin else ()
    submission = _submission("modification" if plan.edit else "ingestion", request, plan)
    return Record(
        kind="edit" if plan.edit else "content",
        asset_id=ids.asset_id(sip.external_id),
        external_id=sip.external_id,
        version=target.version,
        revision=1,
        change="migrated" if target.derived_from else "stored",
        derived_from=target.derived_from,
        ingest_id=request.ingest_id,
        sip=request.name,
        package_kind=sip.kind,
        submitted_by=request.submitted_by,
        at=now(),
        files=sip.files,
        bytes=sip.bytes,
        virus_scan=plan.edit.virus_scan if plan.edit else scan.verdict,
        content_fingerprint=sip.content_fingerprint,
        events=(*earlier, *_losses(plan), *_conversions(request), *_moves(plan), *transfer, *happened, submission),
        given=plan.given,
        checksums_verified=sip.findings.checksums,
        arrived=request.arrived if request.order == "known" else None,
    )


def for_revision(request: Request, plan: Plan, happened: Iterator[Event]) -> Record:
    """What is said of the content stays as it was: a clean METS says nothing about files that were never scanned."""
    sip, previous = plan.sip, salvage.record_of_version(plan.reader)
    return previous.model_copy(
        update={
            "format_version": FORMAT_VERSION,
            "kind": "metadata",
            "revision": plan.latest_place[1] + 1,
            "change": "metadata_updated",
            "derived_from": "",
            "ingest_id": request.ingest_id,
            "sip": request.name,
            "package_kind": sip.kind,
            "submitted_by": request.submitted_by,
            "at": now(),
            "events": (*_losses(plan), *happened, _submission("metadata modification", request, plan)),
            "checksums_verified": 0,
            "given": plan.given,
            "arrived": request.arrived if request.order == "known" else None,
            "attachments": tuple(file.sha256 for _, file in sip.attachments.pairs()),
        }
    )


def _conversions(request: Request) -> Iterator[Event]:
    derivations = request.edit.derivations.values() if request.edit else ()
    for (tool, is_lossless), number in Counter((one.tool, one.is_lossless) for one in derivations).items():
        copies = count(number, "preservation copy", "preservation copies")
        detail = f"{copies}, {'shown' if is_lossless else 'not claimed'} to be lossless"
        yield Event(type="normalization", at=request.arrived, outcome="success", detail=detail, agent=tool)


def _moves(plan: Plan) -> Iterator[Event]:
    """The file list has the names, and a deletion takes them out of that."""
    if plan.edit and plan.edit.moved:
        detail = f"{count(len(plan.edit.moved), 'file')} moved. The file list has the original paths."
        yield Event(type="filename change", at=now(), outcome="success", detail=detail, agent=SOFTWARE)


def _losses(plan: Plan) -> list[Event]:
    return [losses.event_for(plan.loss)] if plan.loss else []


def _submission(type_: str, request: Request, plan: Plan) -> Event:
    detail = f"From {request.name}, submitted by {request.submitted_by}"
    if plan.edit:
        detail = f"Edited by {request.submitted_by}."
        detail += f" Files: {plan.changes}." if plan.sip.files else ""
        detail += f" Fields: {', '.join(request.given.fields)}." if request.given.fields else ""
        detail += f" Described: {count(len(plan.edit.described), 'file or folder', 'files or folders')}." * bool(
            plan.edit.described
        )
    return Event(type=type_, at=now(), outcome="success", detail=detail, agent=SOFTWARE)
