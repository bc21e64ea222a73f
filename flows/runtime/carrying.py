"""A flow run carries a job: one that it begins, or one that it was made for.

The job's row then says who has asked for what. The run's parameters are only for the Prefect UI to show.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from datetime import datetime
from functools import partial
from typing import Any, TypeVar, cast

from attrs import evolve

from gumleaf.base import settings, stopping
from gumleaf.base.problems import Code, GumleafError, UsageError, classify, fault, outcome_of
from gumleaf.base.stopping import CTRL_C, Stop, Stopped, Watch
from gumleaf.catalogue import jobs, recalls
from gumleaf.catalogue.jobs import JobRow
from gumleaf.flows.runtime import endings
from gumleaf.flows.runtime.acting import permitted, require_staff
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.history import name_for
from gumleaf.flows.runtime.run import open_repository
from gumleaf.jobs import interruptions, records, uploads
from gumleaf.model import actors, as_json
from gumleaf.model.operation import Operation
from gumleaf.operations import operation_named
from gumleaf.preservation.recalling import WAITS
from gumleaf.repository import Repository

R = TypeVar("R")
Declared = TypeVar("Declared", bound=Operation[Any])
_MAX_SUMMARY = 2000
_HOW_TO_GO_ON = "Press Resume there, or Retry if its pause has timed out."
_current: ContextVar[JobRow | None] = ContextVar("gumleaf_job", default=None)


def current() -> JobRow:
    """As it was when this run took it up."""
    job = _current.get()
    assert job, "An operation of many items runs only as a job"
    return job


def job_to_wait_in(repository: Repository, order: Operation[Any]) -> str | None:
    """For a recall: this run's job, or an earlier one if the same person has asked for the same and still waits."""
    if (job := _current.get()) is None:
        return None
    with repository.catalogue.reading() as connection:
        asleep = (one for one in jobs.open_ones(connection) if one.is_asleep and one.person == job.person)
        return next((one.job_id for one in asleep if not job.input and one.input == as_json.dumps(order)), job.job_id)


def has_awaited_recall() -> bool:
    return (job := _current.get()) is not None and job.awaits_recall is not None


def first_run_id() -> str:
    """Of the job. As an ingest id, it lets a later run find what an interrupted one has stored."""
    job = _current.get()
    return (job and job.first_run_id) or engine().start_run()


def waited_since() -> datetime | None:
    """When the job was asked for, unless this run has begun it."""
    return job.waited_since if (job := _current.get()) else None


def carried(order: Declared, home: str | None, work: Callable[[Declared, str | None], R]) -> R:
    with ExitStack() as stack:
        if order.size != "no job" and (found := _taken_up(home, stack)):
            repository, job = found

            def as_it_was_asked_for() -> R:
                asked = cast(Declared, records.order_of(job))
                if not job.stop:
                    _require_the_same_settings(repository, job)
                with permitted(asked.needs(), home, records.actor_of(job)):
                    require_staff(actors.acting(), asked, home)  # First, or a later change would show an asset.
                    if not job.stop:
                        _require_no_later_change(repository, job, asked)
                    return work(asked, home)

            return _to_its_end(repository, job, order, as_it_was_asked_for)

        def as_it_is_given() -> R:
            require_staff(actors.acting(), order, home)
            return work(order, home)

        stack.enter_context(permitted(order.needs(), home))
        if order.size != "no job" and (found := _begun(order, home, stack)):
            return _to_its_end(*found, order, as_it_is_given)
        return as_it_is_given()


def _taken_up(home: str | None, stack: ExitStack) -> tuple[Repository, JobRow] | None:
    """The job that this run was made for, now locked and running.

    None for a new run, and for a Retry of one that has ended its job: nobody can act again in the asker's name.
    """
    run_id, was_made_for = engine().start_run(), engine().job_of_the_run()
    if not (was_made_for or engine().is_deployment()):
        return None
    try:
        with (repository := open_repository(home)).catalogue.reading() as connection:
            job = jobs.of_run(connection, run_id)
    except GumleafError:
        if was_made_for:
            raise
        return None  # The flow's result names the cause.
    if (job.state and job.input is not None) if job else not was_made_for:
        return None
    if job:
        repository.require_own_catalogue()
        stack.enter_context(repository.catalogue.lock(records.lock_of(job.job_id)))
        with repository.catalogue.writing() as connection:
            job = jobs.locked(connection, job.job_id)
            if job and job.flow_run_id == run_id and not job.has_ended:
                stop = job.stop if (asked := records.stop_of(job)) and asked.kind == "cancel" else None
                begun = {"outcome": "running", "needs_a_run": False, "summary": "", "stop": stop}
                if job.awaits_recall is not None and operation_named(job.operation).size == "one item":
                    recalls.remove(connection, job.job_id)
                jobs.change(connection, job.job_id, **begun, first_run_id=job.first_run_id or run_id)
                return repository, evolve(job, stop=stop, first_run_id=job.first_run_id or run_id)
    raise fault(
        Code.BUSY, "This run was made for a job that it no longer has. For new work, start a run without its tag."
    )


def _begun(order: Operation[Any], home: str | None, stack: ExitStack) -> tuple[Repository, JobRow] | None:
    """A new job for this run, locked and running.

    A command's single operation is not repeated behind its caller's back, who has seen it fail. Nor does its row keep
    what was typed or found, since nobody comes back for that.
    """
    run_id, has_many = engine().start_run(), order.size == "many items"
    try:
        (repository := open_repository(home)).require_own_catalogue()
        job = evolve(
            records.waiting(repository.home, order, actors.acting(), records.new_id()),
            outcome="running",
            needs_a_run=False,
            goes_on=has_many or engine().is_deployment(),
            flow_run_id=run_id,
            first_run_id=run_id,
        )
        job = job if job.goes_on else evolve(job, input="")
        if has_many:
            interruptions.supersede(repository.catalogue, job)
        stack.enter_context(repository.catalogue.lock(records.lock_of(job.job_id)))
        with repository.catalogue.writing() as connection:
            jobs.add(connection, job)
    except (GumleafError, OSError) as error:
        if has_many:
            raise classify(error) from None
        return None  # The flow's result names the cause, if that keeps it from its work.
    return repository, job


def _require_the_same_settings(repository: Repository, job: JobRow) -> None:
    if job.settings != settings.fingerprint(repository.home):
        message = "This was asked for with another home, or other GUMLEAF_* variables, than this worker has. Ask again."
        raise fault(Code.SETTINGS_INVALID, message)


def _require_no_later_change(repository: Repository, job: JobRow, order: Operation[Any]) -> None:
    with repository.catalogue.reading() as connection:
        if order.yields_to_a_later_one() and jobs.is_overtaken(connection, job):
            message = "A later change was made while this waited, which it would undo. Look at that, and ask again."
            raise fault(Code.INTERRUPTED, message)


def _to_its_end(repository: Repository, job: JobRow, order: Operation[Any], work: Callable[[], R]) -> R:
    """Does the work, and writes its result or error into the job's row.

    If the process is killed, the job stays `running`, and its free lock then shows that it was interrupted.
    """
    token, end = _current.set(job), partial(_end, repository, job.job_id)
    with Watch(partial(_look, repository, job.job_id, stopping.current())) as watch, endings.noted() as noted:
        try:
            watch.asked = records.stop_of(job)
            if not job.plan:  # What has been begun gets its receipt.
                watch.check()
            value = work()
        except KeyboardInterrupt:
            end(CTRL_C, "Cancelled", CTRL_C.message, records.error_as_text(Stopped(CTRL_C)), has_failed=True)
            raise
        except (Exception, Stopped) as error:
            known = classify(error)
            if not (job.goes_on and known.problems[0].code == Code.CATALOGUE_UNAVAILABLE):
                summary = str(error) if isinstance(error, UsageError) else str(known)
                state = "Refused" if isinstance(error, UsageError) else name_for(outcome_of(known))
                end(watch.obeyed, state, summary, records.error_as_text(error), has_failed=True)
            if watch.obeyed is not CTRL_C:
                raise
        else:
            [(result, ending)] = noted
            end(
                watch.obeyed,
                ending.name,
                ending.summary,
                records.result_as_text(result) if job.input else "",
                has_failed=ending.failed,
                may_wait_with=order if order.size == "many items" or ending.name == name_for("waiting") else None,
            )
        finally:
            _current.reset(token)
    if watch.obeyed is CTRL_C:
        raise KeyboardInterrupt
    return value


def _look(repository: Repository, job_id: str, around: Watch) -> Stop | None:
    """A cancellation in Prefect is noted in the job's row, so that it holds even if the worker kills this process."""
    if (noted := records.asked_to_stop(repository.catalogue, job_id)) or not around.heard:
        return noted
    if around.heard.kind == "cancel":
        with repository.catalogue.writing() as connection:
            if (job := jobs.locked(connection, job_id)) and not job.has_ended:
                jobs.change(connection, job_id, stop=records.stop_as_text(around.heard))
    return around.heard


def _end(
    repository: Repository,
    job_id: str,
    stop: Stop | None,
    state: str,
    summary: str,
    result: str,
    *,
    has_failed: bool,
    may_wait_with: Operation[Any] | None = None,
) -> None:
    """Ends the job, unless it is paused or has asked for cold files. If this fails, it is taken for interrupted."""
    with suppress(GumleafError, OSError):
        with repository.catalogue.writing() as connection:
            if (job := jobs.locked(connection, job_id)) is None:
                return
            if stop and (stop := records.stop_of(job) or stop).kind == "pause":
                jobs.change(connection, job_id, outcome="paused", summary=f"{stop.message} {_HOW_TO_GO_ON}", stop=None)
                return
            if may_wait_with and not (stop or job.stop or job.input is None) and recalls.has_any(connection, job_id):
                total = 1 if may_wait_with.size == "one item" else None
                jobs.await_recall(
                    connection, job_id, WAITS, input=job.input or as_json.dumps(may_wait_with), total=total
                )
                return
            ended: dict[str, object] = {"state": state, "result": result if job.input else None}
            if not job.plan:
                ended |= {"done": 0 if stop else job.total or 0, "workers": job.with_worker(records.worker_name())}
            outcome = "cancelled" if stop else "failed" if has_failed else "done"
            said = f"{stop.message} {summary}" if stop and stop.message not in summary else summary
            jobs.end(
                connection, job_id, outcome, {None: jobs.ERASED, "": ""}.get(job.input, said[:_MAX_SUMMARY]), **ended
            )
        uploads.let_go(repository.home, evolve(job, outcome=outcome))
