"""Enduro's payloads. Go reads a missing outcome as success, and loses a whole result over one bad time."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gumleaf.base.problems import Problem
from gumleaf.base.text import count
from gumleaf.model.results import BatchResult, IngestResult, Step

SUCCESS, SYSTEM_ERROR, CONTENT_ERROR = 0, 1, 2
DECISION_REQUEST, DECISION_RESPONSE = "decision-request-signal", "decision-response-signal"
CONTINUE, REJECT = "Continue", "Reject"
PREPROCESSING_KEY, POSTSTORAGE_KEY = "gumleaf_preprocessing", "gumleaf_poststorage"

Json = dict[str, Any]
_MAX_LISTED, _MAX_PATH, _MAX_LINE = 50, 300, 600
_TASK_OUTCOMES = {SUCCESS: "success", SYSTEM_ERROR: "system failure", CONTENT_ERROR: "validation failure"}
_PREFIXES = {SUCCESS: "", SYSTEM_ERROR: "System error: ", CONTENT_ERROR: "Content error: "}
_STEP_OUTCOMES = {"success": SUCCESS, "system_error": SYSTEM_ERROR, "content_error": CONTENT_ERROR}
_OUTCOMES = {"valid": SUCCESS, "stored": SUCCESS, "migrated": SUCCESS, "duplicate": SUCCESS, "rejected": CONTENT_ERROR}


class _Params(BaseModel):
    model_config = ConfigDict(frozen=True)

    user: Json | None = Field(None, alias="User")

    @property
    def submitted_by(self) -> str:
        email = (self.user or {}).get("Email")
        return f"{email} through Enduro" if email else "Enduro"


class PreprocessingParams(_Params):
    relative_path: str | None = Field(None, alias="RelativePath")
    sip_id: UUID | None = Field(None, alias="SIPID")
    sip_name: str | None = Field(None, alias="SIPName")


class PoststorageParams(_Params):
    aip_uuid: UUID = Field(alias="AIPUUID")
    custom_metadata: Json | None = Field(None, alias="CustomMetadata")


class _Batch(BaseModel):
    uuid: UUID = Field(alias="UUID")
    identifier: str | None = Field(None, alias="Identifier")


class _BatchSip(BaseModel):
    uuid: UUID = Field(alias="UUID")
    name: str | None = Field(None, alias="Name")
    aip_uuid: UUID | None = Field(None, alias="AIPID")


class PostbatchParams(_Params):
    batch: _Batch = Field(alias="Batch")
    sips: list[_BatchSip] | None = Field(None, alias="SIPs")


def invalid(error: ValidationError) -> str:
    causes = (f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}" for detail in error.errors())
    return f"Enduro's parameters cannot be read. {'; '.join(causes)}"


def task(name: str, outcome: int, message: str, started: datetime, ended: datetime) -> Json:
    return {
        "Name": name,
        "Message": _PREFIXES[outcome] + message,
        "Outcome": _TASK_OUTCOMES[outcome],
        "StartedAt": started.astimezone(UTC).isoformat(),
        "CompletedAt": ended.astimezone(UTC).isoformat(),
    }


def result(outcome: int, tasks: Iterable[Json], metadata: Mapping[str, Any] | None = None) -> Json:
    return {"Outcome": outcome, "CustomMetadata": metadata if outcome == SUCCESS else None, "Tasks": list(tasks)}


def system_error(name: str, message: str, at: datetime, earlier: Iterable[Json] = ()) -> Json:
    return result(SYSTEM_ERROR, [*earlier, task(name, SYSTEM_ERROR, message[:2000], at, at)])


def listing(headline: str, problems: Sequence[Problem], total: int) -> str:
    """The dashboard shows the first line and folds the rest. The cap keeps a result far below Temporal's 2 MiB."""
    shown = (Problem(p.code, p.path[-_MAX_PATH:], p.message) for p in problems[:_MAX_LISTED])
    lines = [f"- {str(problem)[:_MAX_LINE]} [{problem.code}]" for problem in shown]
    more = [f"- and {total - _MAX_LISTED:,} more"] if problems[_MAX_LISTED:] else []
    return "\n".join([headline[:_MAX_LINE], *([""] if lines else []), *lines, *more])


def from_flow(ran: IngestResult, metadata: Mapping[str, Any]) -> Json:
    """One task per state. Only the outcomes that are known to be good are a success."""
    outcome = _OUTCOMES.get(ran.outcome, SYSTEM_ERROR)
    return result(outcome, (_as_task(step, ran, outcome) for step in ran.steps), metadata)


def of_a_batch(results: BatchResult) -> Json:
    """Enduro only logs it."""
    lacking = [Problem(problem.code, one.sip, problem.message) for one in results for problem in one.problems]
    outcome = SYSTEM_ERROR if any(one.outcome == "error" for one in results) else CONTENT_ERROR if lacking else SUCCESS
    held = f"The archive holds {len(results) - len(lacking):,} of {count(len(results), 'SIP')}."
    return {"Outcome": outcome, "Message": listing(f"{held} Receipt: {results.receipt}", lacking, len(lacking))}


def without_tasks(made: Json) -> Json:
    """Postbatch has a message in their place."""
    return {"Outcome": made["Outcome"], "Message": made["Tasks"][-1]["Message"]} if "Tasks" in made else made


def _as_task(step: Step, ran: IngestResult, outcome: int) -> Json:
    own, message = _STEP_OUTCOMES[step.outcome], step.message[:_MAX_LINE]
    if own != SUCCESS and ran.problems[1:]:
        message = listing(f"{count(ran.problem_count, 'problem')} found.", ran.problems, ran.problem_count)
    elif step.name in ("LoaderError", "Fatal"):
        own = outcome
    elif step.name == "Done" and ran.warnings:
        message = listing(f"{message}; {count(ran.warning_count, 'warning')}.", ran.warnings, ran.warning_count)
    return task(step.name, own, message, step.started, step.ended)
