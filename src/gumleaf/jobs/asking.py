"""What people do with jobs: hand them in, follow them, and cancel them."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from typing import Any, cast

from gumleaf.base.clock import now
from gumleaf.base.problems import Code, UnknownAsset, UsageError, refusal, unknown
from gumleaf.base.stopping import Stop
from gumleaf.catalogue import jobs, log
from gumleaf.catalogue.jobs import JobRow
from gumleaf.ingest import uploading
from gumleaf.jobs import interruptions, records, uploads
from gumleaf.model.actors import Actor
from gumleaf.model.jobs import Job, JobOutcome
from gumleaf.model.log import JOB, LogEntry
from gumleaf.model.operation import Operation
from gumleaf.model.results import Table
from gumleaf.operations import Edit, Retrieve, every_operation
from gumleaf.policy import Principal, is_staff
from gumleaf.policy import jobs as rules
from gumleaf.policy.server_paths import ServerPaths
from gumleaf.repository import Repository

_MAX_OPEN = 20
"""For one person."""
_SURELY_BEGUN = timedelta(seconds=2)
"""The desk looks at a short job many times, and need not try its lock each time."""
_UNKNOWN = "There is no such job. One that has ended is kept for as long as history.keep_days."


class NoResult(UnknownAsset):
    """The job is known, but has no result for this person."""


def _no_result(message: str) -> NoResult:
    return NoResult(unknown(message).problems)


class Jobs:
    """As one person has them."""

    def __init__(self, repository: Repository, actor: Actor) -> None:
        self._repository, self._catalogue, self._actor = repository, repository.catalogue, actor
        self._overseen = rules.overseen_by(actor, (one.permission for one in every_operation()))
        self._is_staff = is_staff(who := Principal.of(actor, repository.settings))
        self._paths = ServerPaths(repository, who)

    def submit(self, order: Operation[Any], job_id: str | None = None) -> Job:
        if order.size == "no job":
            raise UsageError(f"{order.permission.name} is no job, and can only be run.")
        job = records.waiting(self._repository.home, order, self._actor, job_id or records.new_id())
        with self._catalogue.writing() as connection:
            if jobs.count_open_of(connection, self._actor.person) >= _MAX_OPEN:
                raise refusal(Code.TOO_MANY_JOBS, "Too much of your work is waiting. Try again when some has ended.")
            jobs.add(connection, job)
            uploads.hand_to(self._repository.home, job)
        return self._shown(job)

    def submit_file(self, edit: Edit, path: str, chunks: Iterable[bytes], length: int | None) -> Job:
        upload = uploads.receive(self._repository, job_id := records.new_id(), chunks, length)
        try:
            if not path or path.endswith("/"):  # Only now, since a browser hears no answer while it is sending.
                raise UsageError("The path must end in the file's name.")
            return self.submit(replace(edit, add={path: str(upload)}), job_id)
        except Exception:
            uploading.remove(self._repository.home, job_id)
            raise

    def listed(self, limit: int, offset: int) -> Table[Job]:
        if limit < 0 or offset < 0:
            raise UsageError("The limit and the offset cannot be negative.")
        interruptions.note(self._catalogue)
        with self._catalogue.reading() as connection:
            found, total = jobs.page(connection, self._actor.person, self._overseen, limit, offset)
        return Table(map(self._shown, found), total)

    def one(self, job_id: str) -> Job:
        if (job := self._found(job_id)).outcome == "running" and job.changed < now() - _SURELY_BEGUN:
            interruptions.note(self._catalogue, only=job.job_id)
            job = self._found(job.job_id)
        return self._shown(job)

    def result_of(self, job_id: str) -> tuple[Operation[Any], Any]:
        job = self._found(job_id)
        is_overseen, is_a_retrieval = job.operation in self._overseen, job.operation == Retrieve.permission.name
        if not rules.may_read(
            self._actor, records.actor_of(job), is_overseen=is_overseen, is_a_retrieval=is_a_retrieval
        ):
            raise _no_result("The result of this job is only for whoever asked for it, in the role that they had.")
        if not job.has_ended:
            raise _no_result("This job has not ended yet, so it has no result.")
        with self._catalogue.reading() as connection:
            if (text := jobs.result_of(connection, job.job_id)) is None or not job.input:
                raise _no_result(jobs.ERASED if job.input is None else "Its result went to whoever ran it.")
        return records.order_of(job), self._paths.hidden_in_any(records.result_from(job, text))

    def cancel(self, job_id: str) -> tuple[Job, bool]:
        """Its run stops. True if it has none: the next one then only ends it, with a receipt where one is due."""
        job_id = self._found(job_id).job_id
        interruptions.note(self._catalogue, only=job_id)
        with self._catalogue.writing() as connection:
            if (job := jobs.locked(connection, job_id)) is None or job.has_ended:
                raise UsageError("This job has ended, and can no longer be cancelled.")
            stop = records.stop_as_text(Stop("cancel", f"{self._actor.name} has cancelled it."))
            waits = {} if job.outcome == "running" else {"outcome": "waiting", "needs_a_run": True}
            jobs.change(connection, job_id, stop=stop, **waits)
            detail = f"Job {job_id}, {job.operation}, of {records.actor_of(job).name}"
            entry = LogEntry(type=JOB, outcome="cancelled", external_id=None, actor=self._actor.name, detail=detail)
            log.add(connection, entry)
        return self.one(job_id), bool(waits)

    def _found(self, job_id: str) -> JobRow:
        """Another's is as unknown as one that never was."""
        start = job_id.strip().lower()
        with self._catalogue.reading() as connection:
            found = jobs.starting_with(connection, start, self._actor.person, self._overseen) if start else []
        if found[1:]:
            raise UsageError(f"Several jobs start with {start}. Give more of the id.")
        if not found:
            raise unknown(_UNKNOWN)
        return found[0]

    def _shown(self, job: JobRow) -> Job:
        asker, stop = records.actor_of(job), records.stop_of(job)
        is_cancelling = stop is not None and stop.kind == "cancel"
        may_read = self._is_staff or self._actor.has_all_rights_of(asker)
        return Job(
            job_id=job.job_id,
            operation=job.operation,
            name=records.order_of(job).shown_name() if may_read and job.input else job.operation,
            actor=asker.name,
            outcome="cancelling" if is_cancelling else cast(JobOutcome, job.outcome),
            done=job.done,
            total=job.total,
            workers=job.workers.splitlines() if self._is_staff else [],
            summary=self._paths.hidden_in(job.summary) if may_read else "",
            created=job.created,
            ended=job.changed if job.has_ended else None,
            flow_run_id=job.flow_run_id,
            awaits_recall=job.is_asleep,
            has_awaited_recall=job.awaits_recall is not None,
            may_cancel=not (job.has_ended or is_cancelling),
        )
