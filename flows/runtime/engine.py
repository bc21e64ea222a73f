"""All that a flow asks of Prefect. Tests of the archive's rules put a plain engine in its place."""

import logging
import pkgutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from functools import cache, partial, wraps
from typing import Any, ParamSpec, TypeVar, cast
from uuid import UUID

from attrs import define, field
from prefect import Flow, State, get_client, tags, task
from prefect.artifacts import create_markdown_artifact, create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext, SyncClientContext, TagsContext
from prefect.events import emit_event
from prefect.exceptions import Pause
from prefect.runtime import deployment, flow_run
from prefect.settings import get_current_settings
from prefect.states import Cancelled, Completed, Failed
from prefect.utilities.callables import get_call_parameters

from gumleaf.base import problems, progress
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, ContentError, GumleafError, NotAllowed, classify, fault
from gumleaf.base.stopping import CTRL_C, Stop, Stopped
from gumleaf.flows.run import Unsuccessful
from gumleaf.flows.runtime import governing, history, placing, purging
from gumleaf.flows.runtime.parts import Parts, places
from gumleaf.flows.runtime.placing import Place
from gumleaf.flows.runtime.pool import Pool
from gumleaf.model.operation import Operation
from gumleaf.operations import Part
from gumleaf.prefect_insides import outside_any_run, report_less_of, run_at_once, synchronously

P = ParamSpec("P")
T = TypeVar("T")
_PROGRESS_EVERY = 5.0
_MAX_MESSAGE = 2000


@define
class _Attempt:
    """How far a flow has come, whatever Prefect has heard of it."""

    run: FlowRun | None = None
    """None until it has started."""
    results: list[object] = field(factory=list)
    state: State[Any] | None = None


_attempt: ContextVar[_Attempt | None] = ContextVar("gumleaf_attempt", default=None)
_is_in_a_state = ContextVar("gumleaf_is_in_a_state", default=False)


class Engine:
    def invoke(self, function: Flow[P, T], home: Home, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.invoke_at(None, function, home, *args, **kwargs)

    def invoke_at(
        self, place: Place | None, function: Flow[P, T], home: Home, /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs a flow in this process and returns its result, whatever the outcome.

        A run that Prefect fails to start is tried again. One that has finished counts even if Prefect fails to note it.
        """
        pauses = [5.0, 2.0, 0.5]
        while True:
            token = _attempt.set(attempt := _Attempt())
            try:
                client = SyncClientContext.get_or_create()
                with tags(history.TAG, history.tag_of(home)), outside_any_run(), client, _ending(attempt):
                    return cast(T, _run_at(place, function, home, args, kwargs)) if place else function(*args, **kwargs)
            except (Exception, Pause) as error:
                if attempt.results:
                    return cast(T, attempt.results[-1])
                if isinstance(error, Pause):
                    raise classify(Stopped(Stop("pause", "It was paused in Prefect, and goes on there."))) from None
                is_outage = history.is_outage(error)
                if isinstance(error, GumleafError | ValueError) or (attempt.run and not is_outage):
                    raise
                if attempt.run or not pauses or not is_outage or (place and place.claim):
                    raise fault(Code.PREFECT_UNAVAILABLE, f"Prefect failed: {error}") from error
                time.sleep(pauses.pop())
            finally:
                _attempt.reset(token)

    @contextmanager
    def connection(self) -> Iterator[None]:
        """The runs within it share a client, which takes 40 ms to make."""
        try:
            with SyncClientContext.get_or_create():
                yield
        except Exception as error:
            if not history.is_outage(error):
                raise
            raise fault(Code.PREFECT_UNAVAILABLE, f"Prefect failed: {error}") from error

    def admits(self, operation: type[Operation[Any]]) -> bool:
        with get_client(sync_client=True) as client:
            return placing.admits(client, operation)

    def govern(self, work: Callable[[], T]) -> T:
        """Runs the function of a flow so that it obeys Cancel and Pause."""
        is_in_a_workers_process = _attempt.get() is None and self.is_deployment()
        ended = governing.governed(work, is_in_a_workers_process=is_in_a_workers_process)
        if (attempt := _attempt.get()) and isinstance(ended, State):
            attempt.state = ended
        return cast(T, ended)

    def govern_subflow(self, work: Callable[[], T]) -> T:
        return cast(T, _unless_cancelled(work))

    def subflow(self, function: Flow[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Returns the subflow's result, even if it has failed."""
        token = _attempt.set(None)  # Or its result would be taken for that of the flow that has called it.
        try:
            return function(*args, **kwargs)
        except Unsuccessful as failure:
            return cast(T, failure.result)
        finally:
            _attempt.reset(token)

    def task(self, name: str, function: Callable[..., T], *args: object) -> T:
        token = _is_in_a_state.set(True)
        try:
            with TagsContext():  # A task that inherited the run's tags would ask the server about limits on them.
                ended = _as_task(name, function)(*args)
        finally:
            _is_in_a_state.reset(token)
        return cast(T, synchronously(ended.result) if isinstance(ended, State) else ended)  # A cancelled one raises.

    def pool(self, home: Home) -> Pool:
        api = get_current_settings().api  # The flow's own server, which may be a temporary one.
        key = {"PREFECT_API_AUTH_STRING": api.auth_string.get_secret_value()} if api.auth_string else {}
        return Pool(home, {"PREFECT_API_URL": str(api.url)} | key)

    def parts(self, home: Home, job_id: str, run_id: str) -> Parts:
        return Parts(pkgutil.resolve_name(Part.flow), home, job_id, run_id)

    def places_for(self, home: Home, operation: type[Operation[Any]]) -> int:
        with get_client(sync_client=True) as client:
            return places(client, home, operation)

    def start_run(self) -> str:
        """Returns the run's id."""
        if attempt := _attempt.get():
            attempt.run = history.current_run()
        return str(flow_run.get_id())

    def job_of_the_run(self) -> str | None:
        run = history.current_run()
        return history.job_of(run) if run else None

    def rename(self, name: str) -> None:
        with _optional(), get_client(sync_client=True) as client:
            client.set_flow_run_name(UUID(flow_run.get_id()), name)

    def is_deployment(self) -> bool:
        """`deployment.id` would ask the server, through a client of its own, which takes 40 ms."""
        context = FlowRunContext.get()
        return bool(context.flow_run.deployment_id if context and context.flow_run else deployment.id)

    def final_state(self, result: T, name: str, message: str, *, failed: bool = False) -> T:
        """What a flow returns. Prefect shows the name, and hands a caller the result or raises Unsuccessful."""
        if attempt := _attempt.get():
            attempt.results.append(result)
        return cast(T, _state(name, message, Unsuccessful(message, result) if failed else result, failed=failed))

    def rename_subflows(self, run_id: str, name: str, message: str, *, failed: bool) -> None:
        history.rename_subflows(run_id, _state(name, message, None, failed=failed))

    def claim(self, home: Home) -> None:
        history.claim(home)

    def mark_crashed(self, home: Home, run_ids: Iterable[str]) -> None:
        history.mark_crashed(home, run_ids)

    def erase_history(self, home: Home, subjects: Mapping[str, datetime]) -> None:
        purging.erase(home, subjects)

    def artifact(self, key: str | None, text: str, description: str) -> None:
        with _optional():
            synchronously(create_markdown_artifact, text, key, description)

    def event(self, name: str, resource: dict[str, str], payload: dict[str, Any]) -> None:
        with _optional():
            emit_event(name, resource, payload=payload)

    def progress_listener(self) -> progress.Listener:
        return _ProgressArtifacts()


_in_use = [Engine()]


def engine() -> Engine:
    return _in_use[-1]


@contextmanager
def replaced_by(other: Engine) -> Iterator[None]:
    """For the whole process."""
    _in_use.append(other)
    try:
        yield
    finally:
        _in_use.remove(other)


def _run_at(place: Place, function: Flow[..., Any], home: Home, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    parameters = get_call_parameters(function.fn, args, kwargs)
    with get_client(sync_client=True) as client:
        run = placing.run_for_here(client, place, function, home, parameters)
    return run_at_once(function, run, parameters, is_named=bool(place.order))


@contextmanager
def _ending(attempt: _Attempt) -> Iterator[None]:
    """Forces the true last state. Prefect takes Ctrl-C for a crash, and refuses Completed after a late Cancel."""
    try:
        yield
    except KeyboardInterrupt:
        _force(attempt, Cancelled(message=CTRL_C.message))
        raise
    finally:
        if attempt.run and attempt.run.state and attempt.run.state.is_cancelling():
            _force(attempt, attempt.state or Cancelled())


def _force(attempt: _Attempt, state: State[Any]) -> None:
    if attempt.run:
        with _optional(), get_client(sync_client=True) as client:
            client.set_flow_run_state(attempt.run.id, state.model_copy(update={"data": None}), force=True)


@cache
def _as_task(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False, retries=0)
    @wraps(function)
    def run(*args: object) -> Any:
        return _unless_cancelled(partial(function, *args))

    return run


def _unless_cancelled(work: Callable[[], object]) -> object:
    """Prefect shows a task or a subflow that raises as Failed, and one that returns a state as that state."""
    try:
        return work()
    except problems.Cancelled as error:
        return Cancelled(message=str(error), data=error)


def _state(name: str, message: str, data: object, *, failed: bool) -> State[Any]:
    made: State[Any] = (Failed if failed else Completed)(name=name, message=message[:_MAX_MESSAGE], data=data)
    return made


@contextmanager
def _optional() -> Iterator[None]:
    """What is only there to be watched cannot fail the work."""
    try:
        yield
    except Exception as error:
        logging.getLogger(__name__).warning("Prefect did not take what is there to be watched: %s", error)


class _ProgressArtifacts:
    """A progress bar for each step that takes more than a few seconds."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _PROGRESS_EVERY
        self._bars: dict[str, UUID] = {}

    def __call__(self, label: str, done: int, total: int | None) -> None:
        if not total or not (time.monotonic() >= self._due or (done >= total and label in self._bars)):
            return
        percent = min(100.0, 100 * done / total)
        with _optional():
            if label in self._bars:
                synchronously(update_progress_artifact, self._bars[label], percent, label)
            else:
                self._bars[label] = synchronously(create_progress_artifact, percent, None, label)
        if done >= total:
            self._bars.pop(label, None)
        self._due = time.monotonic() + _PROGRESS_EVERY


def _without_traceback(record: logging.LogRecord) -> bool:
    """A rejected package or a refusal is no bug, and its log should not read like one."""
    if record.exc_info and isinstance(record.exc_info[1], ContentError | NotAllowed | problems.Cancelled):
        record.msg, record.args = "%s", (str(record.exc_info[1]),)
        record.exc_info = None
    return True


for logger in ("prefect.task_runs", "prefect.flow_runs"):
    logging.getLogger(logger).addFilter(_without_traceback)
report_less_of(_is_in_a_state.get)
