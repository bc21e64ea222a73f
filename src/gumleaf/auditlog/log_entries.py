"""What the log says of checks, retrievals and refusals. Problems give only their codes: their texts name files."""

import uuid
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from itertools import chain

from attrs import evolve

from gumleaf.auditlog.log import record
from gumleaf.base.clock import now
from gumleaf.base.problems import Problem
from gumleaf.base.spill import batched
from gumleaf.base.text import count
from gumleaf.catalogue import holdings, log
from gumleaf.model import ids
from gumleaf.model.actors import Actor, Permission
from gumleaf.model.exports import ExportResult
from gumleaf.model.findings import ExamineResult
from gumleaf.model.log import ACCOUNT, AUDIT, EXAMINATION, INGEST, PREVIEW, REFUSAL, RETRIEVAL, WHOLE_VERSION, LogEntry
from gumleaf.model.results import AuditResult, IngestResult, RetrieveResult
from gumleaf.repository import Repository

_DIGESTS_AN_ENTRY = 100


def record_audit(repository: Repository, result: AuditResult, actor: str, started: datetime) -> None:
    """The entry has the very time that `show` gives as the last audit."""
    with repository.catalogue.reading() as connection:
        audited = log.last_audit(connection, result.asset_id)
        external_id = result.external_id or holdings.external_id(connection, result.asset_id)
    at = audited if audited and audited >= started else now()
    record(repository, of_an_audit(actor, evolve(result, external_id=external_id), at))


def of_an_audit(actor: str, result: AuditResult, at: datetime) -> LogEntry:
    external_id = result.external_id
    parts = [] if external_id else [result.asset_id or "The storage root or the log"]
    parts += [
        f"{count(number, 'copy', 'copies')} {outcome}" for outcome, number in Counter(result.copies.values()).items()
    ]
    parts += [f"{count(result.bytes, 'byte')} read"] if result.bytes else []
    detail = ", ".join(parts + _codes(result.problems))
    return LogEntry(at=at, type=AUDIT, outcome=result.outcome, external_id=external_id, actor=actor, detail=detail)


def record_examination(repository: Repository, result: ExamineResult, actor: str) -> None:
    parts = [count(result.files, "file"), "scanned" if result.scanned else "not scanned"]
    detail = ", ".join([*parts, count(result.change_count, "change"), *_codes(result.problems)])
    entry = LogEntry(
        type=EXAMINATION, outcome=result.outcome, external_id=result.external_id, actor=actor, detail=detail
    )
    record(repository, entry)


def record_retrieval(
    repository: Repository, result: RetrieveResult, asked_id: str, digests: Iterable[str] | None = ()
) -> None:
    """`digests` are those of the files that were handed out. None stands for all that the version has."""
    external_id = result.external_id or _id_of(repository, asked_id)
    entry = LogEntry(type=RETRIEVAL, outcome=result.outcome, external_id=external_id, actor=result.actor)
    parts = [f"Type {result.type}"]
    if result.version:
        version = WHOLE_VERSION if digests is None else "version {},"
        parts.append(f"{version.format(result.version)} revision {result.revision}")
    detail, batches = ", ".join(parts + _codes(result.problems)), batched(digests or (), _DIGESTS_AN_ENTRY)
    with repository.catalogue.writing() as connection:
        for batch in chain([next(batches, [])], batches):
            said = f"{detail}, SHA-256 {' '.join(batch)}" if batch else detail
            log.add(connection, evolve(entry, detail=said, entry_id=uuid.uuid4().hex))


def record_export(repository: Repository, result: ExportResult, actor: str) -> None:
    """As a retrieval, so that whoever asks who has had a file finds it."""
    parts = ["Type export"]
    if result.package:
        parts.append(f"{WHOLE_VERSION.format(result.version)} revision {result.revision}")
    entry = LogEntry(
        type=RETRIEVAL,
        outcome="delivered" if result.package else result.outcome,
        external_id=result.external_id,
        actor=actor,
        detail=", ".join(parts + _codes(result.problems)),
    )
    record(repository, entry)


def record_preview(repository: Repository, actor: str, asked_id: str, outcome: str, detail: str) -> None:
    _record_hourly(repository, PREVIEW, outcome, _id_of(repository, asked_id), actor, detail)


def record_a_visitors_download(repository: Repository, actor: str, asked_id: str, sha256: str) -> None:
    detail = f"From the public site, SHA-256 {sha256}"
    _record_hourly(repository, RETRIEVAL, "delivered", _id_of(repository, asked_id), actor, detail)


def record_refusal(repository: Repository, actor: str, permission: Permission) -> None:
    _record_hourly(repository, REFUSAL, "refused", None, actor, f"{permission.name} needs the role {permission.role}")


def record_a_view(repository: Repository, actor: Actor) -> None:
    _record_hourly(repository, ACCOUNT, "viewed_as", None, actor.recorded_name, actor.name)


def _record_hourly(repository: Repository, type_: str, outcome: str, id: str | None, actor: str, detail: str) -> None:
    """What is repeated within the hour is kept once, so that neither a long book nor a loop fills the log."""
    entry_id = uuid.uuid5(uuid.NAMESPACE_URL, ascii((f"{now():%Y-%m-%d %H}", type_, outcome, id, actor, detail))).hex
    record(
        repository, LogEntry(type=type_, outcome=outcome, external_id=id, actor=actor, detail=detail, entry_id=entry_id)
    )


def of_a_rejection(result: IngestResult, sender: str) -> LogEntry:
    detail = ", ".join([*_codes(result.problems), f"by ingest {result.ingest_id}"])
    return LogEntry(type=INGEST, outcome=result.outcome, external_id=result.external_id, actor=sender, detail=detail)


def _id_of(repository: Repository, asked_id: str) -> str:
    """A refusal may come before the asset is known, and is then logged under the id that was asked for."""
    with repository.catalogue.reading() as connection:
        known = [holdings.external_id(connection, asset_id) for asset_id in ids.candidates(asked_id)]
    return next(filter(None, known), ids.normalised(asked_id)[: ids.MAX_LENGTH])


def _codes(problems: Iterable[Problem]) -> list[str]:
    return sorted({problem.code.value for problem in problems})
