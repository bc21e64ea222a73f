"""How every flow ends: its log entries, callback and last state, what it publishes, and what Prefect shows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from attrs import evolve, frozen

from gumleaf.auditlog import log
from gumleaf.base import full_lists, stopping
from gumleaf.base.problems import MAX_LISTED, Code, GumleafError, Problem, classify, first_of
from gumleaf.base.spill import Spool
from gumleaf.flows.runtime import reports
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.states import Visit, state
from gumleaf.model.outcomes import FILLED, of_an_audit
from gumleaf.model.results import AuditResult, FlowResult, Value
from gumleaf.notices import callbacks
from gumleaf.policy.server_paths import ServerPaths
from gumleaf.reporting import notices

R = TypeVar("R", bound=FlowResult)
T = TypeVar("T")


@frozen
class Ending:
    name: str
    """What Prefect shows, such as Stored."""
    summary: str
    failed: bool = False
    last_state: str | None = None
    """In a flow that is a state machine."""
    callback: str | None = None
    """The id of a callback that waits to be sent."""
    callback_is_a_state: bool = True


_noted: ContextVar[list[tuple[object, Ending]] | None] = ContextVar("gumleaf_ending", default=None)


@contextmanager
def noted() -> Iterator[list[tuple[object, Ending]]]:
    """It has the result and the ending of the flow that has last ended within it."""
    token = _noted.set(last := list[tuple[object, Ending]]())
    try:
        yield last
    finally:
        _noted.reset(token)


def end(run: Run, result: T, ending: Ending, publish: Callable[[T], object] | None = None) -> T:
    """Returns what the flow must return. `publish` gets the result once every step is in it."""
    stopping.current().carry_through()
    if run.is_open:
        with tolerated(run):
            log.write_after_run(run.repository)
    if ending.callback and ending.callback_is_a_state:
        _callback_url(run, ending.callback)
    elif ending.callback:
        run.warnings.extend(send(run, ending.callback))
    if ending.last_state:
        _last_state(ending.last_state)(run, ending.summary)
    if isinstance(result, FlowResult) and result.flow_run_id == run.id:  # That of a subflow is complete already.
        result = with_steps(run, result)
    if publish:
        publish(result)
    if (noted := _noted.get()) is not None:  # A job's result is hidden for each who reads it.
        noted[:] = [(result, ending)]
    if run.is_open:
        paths = ServerPaths(run.repository, run.principal)
        result = paths.hidden_in_result(result) if isinstance(result, FlowResult) else paths.hidden_in_any(result)
    return engine().final_state(result, ending.name, ending.summary, failed=ending.failed)


def with_steps(run: Run, result: R) -> R:
    states = [step.name for step in run.steps]
    warnings = first_of(run.warnings)
    return evolve(
        result,
        steps=list(run.steps),
        states=states,
        warnings=warnings,
        warning_count=_count(run.warnings, warnings),
        actor=run.actor.name,
        flow_run_id=run.id,
    )


def with_problems(run: Run, result: R, problems: Spool[Problem]) -> R:
    """Where there are more problems or warnings than a result lists, all of them go into a file."""
    listed, full_list = first_of(problems), None
    if max(len(problems), len(run.warnings)) > MAX_LISTED:
        with suppress(OSError):  # The counts still say that there is more.
            full_list = full_lists.write(run.repository.home, run.id, problems, run.warnings)
    number = _count(problems, listed)
    return with_steps(run, evolve(result, problems=listed, problem_count=number, full_list=full_list))


def _count(found: Spool[Problem], listed: list[Problem]) -> int:
    """A list that is not cut short has no repeats, and then neither has its count."""
    return len(found) if len(found) > MAX_LISTED else len(listed)


def enqueue(run: Run, event: str, subject: str, result: Value) -> str | None:
    """Returns the id of a callback, if one is configured and the catalogue has taken it."""
    if run.is_open and run.repository.settings.callback_url:
        with suppress(GumleafError), run.repository.catalogue.writing() as connection:
            return callbacks.enqueue(connection, event, subject, result.as_dict())
    return None


def send(run: Run, callback: str) -> list[Problem]:
    """Returns a warning if it is not taken. It then stays in the catalogue, and cannot fail the work it reports."""
    try:
        cause = callbacks.deliver(run.repository, callback)
    except (GumleafError, OSError) as error:
        cause = str(classify(error))
    message = f"The callback was not taken ({cause}). It will be sent again."
    return [Problem(Code.CALLBACK_PENDING, "", message)] if cause else []


def announce(run: Run, result: AuditResult) -> None:
    """Each repair and each loss is an artifact, an event and a callback, whichever flow has found it."""
    outcomes = {result.outcome, *result.copies.values()}
    if any(problem.code == Code.COPY_REPAIRED for problem in result.problems):  # A cold copy is called cold even then.
        outcomes.add("repaired")
    if outcome := next((outcome for outcome in ("damaged", "repaired") if outcome in outcomes), None):
        event = f"gumleaf.audit.{outcome}"
        if "repaired" in outcomes and of_an_audit(result) != FILLED and run.repository.settings.notify.urls:
            with logged_if_possible(run):
                notices.note_event(run.repository, "repaired", result.asset_id)
        reports.audit_report(result)
        reports.event(event, result.asset_id or run.id, result.external_id or "storage", result.as_dict())
        if callback := enqueue(run, event, f"{run.id}/{result.asset_id}", result):
            run.warnings.extend(send(run, callback))


def tell_what_it_found(run: Run) -> None:
    """For a check of many assets, which notices wait for. What is not taken now is sent by housekeeping."""
    with tolerated(run):
        notices.send(run.repository, at_once=True)


@contextmanager
def tolerated(run: Run) -> Iterator[None]:
    """For clearing up, which cannot fail the work."""
    try:
        yield
    except Exception as error:
        message = f"A later run will finish the clean-up: {classify(error)}"
        run.warnings.append(Problem(Code.CLEANUP_FAILED, "", message))


@contextmanager
def logged_if_possible(run: Run) -> Iterator[None]:
    """For the entry of something that has happened, and that a failure to log it would not undo."""
    try:
        yield
    except GumleafError as error:
        run.warnings.append(Problem(Code.CATALOGUE_UNAVAILABLE, "", f"This could not be logged: {error}"))


@state("CallbackUrl")
def _callback_url(run: Run, callback: str) -> Visit[None]:
    warnings = send(run, callback)
    return Visit(None, "Not taken; it will be sent again" if warnings else "Delivered", warnings)


@cache
def _last_state(name: str) -> Callable[[Run, str], None]:
    def last(run: Run, summary: str) -> Visit[None]:
        return Visit(None, summary)

    return state(name)(last)
