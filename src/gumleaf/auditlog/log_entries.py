"""What the log says of audits, examinations and retrievals. Problems give only their codes: their texts name files."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from gumleaf.auditlog.log import record
from gumleaf.base.clock import now
from gumleaf.base.problems import Problem
from gumleaf.base.text import count
from gumleaf.catalogue import holdings, log
from gumleaf.model import ids
from gumleaf.model.findings import ExamineResult
from gumleaf.model.log import AUDIT, EXAMINATION, RETRIEVAL, LogEntry
from gumleaf.model.results import AuditResult, RetrieveResult
from gumleaf.repository import Repository


def record_audit(repository: Repository, result: AuditResult, actor: str, started: datetime) -> None:
    """The entry has the very time that `show` gives as the last audit."""
    with repository.catalogue.reading() as connection:
        audited = log.last_audit(connection, result.asset_id)
        external_id = result.external_id or holdings.external_id(connection, result.asset_id)
    parts = [] if external_id else [result.asset_id or "The storage root or the log"]
    parts += [
        f"{count(number, 'copy', 'copies')} {outcome}" for outcome, number in Counter(result.copies.values()).items()
    ]
    parts += [f"{count(result.bytes, 'byte')} read"] if result.bytes else []
    entry = LogEntry(
        at=audited if audited and audited >= started else now(),
        type=AUDIT,
        outcome=result.outcome,
        external_id=external_id,
        actor=actor,
        detail=", ".join(parts + _codes(result.problems)),
    )
    record(repository, entry)


def record_examination(repository: Repository, result: ExamineResult, actor: str) -> None:
    parts = [count(result.files, "file"), "scanned" if result.scanned else "not scanned"]
    detail = ", ".join([*parts, count(result.change_count, "change"), *_codes(result.problems)])
    entry = LogEntry(
        type=EXAMINATION, outcome=result.outcome, external_id=result.external_id, actor=actor, detail=detail
    )
    record(repository, entry)


def record_retrieval(repository: Repository, result: RetrieveResult, asked_id: str, *, is_part: bool) -> None:
    """A refusal may come before the asset is known, and is then logged under the id that was asked for."""
    with repository.catalogue.reading() as connection:
        known = [holdings.external_id(connection, asset_id) for asset_id in ids.candidates(asked_id)]
    parts = [f"Type {result.type}"]
    parts += [f"version {result.version}, revision {result.revision}"] if result.version else []
    parts += ["a part"] if is_part else []
    entry = LogEntry(
        type=RETRIEVAL,
        outcome=result.outcome,
        external_id=result.external_id or next(filter(None, known), ids.normalised(asked_id)[: ids.MAX_LENGTH]),
        actor=result.actor,
        detail=", ".join(parts + _codes(result.problems)),
    )
    record(repository, entry)


def _codes(problems: Iterable[Problem]) -> list[str]:
    return sorted({problem.code.value for problem in problems})
