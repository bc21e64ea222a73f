"""One flow run: its archive, its work folder, and the record of the states that it visits."""

import functools
import gc
import logging
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

from prefect import Flow, State, tags, task
from prefect.cache_policies import NO_CACHE
from prefect.context import TagsContext
from prefect.runtime import deployment, flow_run
from prefect.states import Completed, Failed

from gumleaf import blocks
from gumleaf.base import progress, scratch, settings
from gumleaf.base.clock import now
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, ContentError, Damage, GumleafError, Problem, SystemFault, classify, fault
from gumleaf.flows import history
from gumleaf.flows.reports import ProgressArtifacts
from gumleaf.model.results import Step
from gumleaf.preservation import recovery
from gumleaf.repository import Repository, run_lock

P = ParamSpec("P")
T = TypeVar("T")
_watched: ContextVar[list[object] | None] = ContextVar("gumleaf_watched", default=None)
_STARTED = object()


class Unsuccessful(Exception):
    """A flow that ends as Failed raises this when it is called directly. `result` says why."""

    def __init__(self, message: str, result: object = None) -> None:
        super().__init__(message)
        self.result = result


def open_repository(home: str | Path | None) -> Repository:
    where = Home.at(home)
    if deployment.id and not where.settings_file.exists():  # A slip in a form must not start a second archive.
        message = "There is no archive in this folder. Correct `home`, or the worker's GUMLEAF_HOME."
        raise fault(
            Code.SETTINGS_INVALID, f"{message} To start one there, run `gumleaf doctor` on it.", str(where.path)
        )
    return Repository(where, blocks.resolve(settings.load(where)))


class Run:
    """A handle with slots and no fields that Prefect knows how to walk, so passing it to a task costs nothing."""

    __slots__ = ("_home", "_message", "_repository", "damage_is_content", "facts", "id", "stack", "steps", "warnings")

    def __init__(self, home: str | None, *, damage_is_content: bool = False) -> None:
        self._home, self._message = home, ""
        self._repository: Repository | None = None
        self.damage_is_content = damage_is_content
        """Damage in storage is the answer to a retrieval, but never the fault of a SIP."""
        self.id = str(flow_run.get_id())
        self.stack = ExitStack()
        self.steps: list[Step] = []
        self.warnings: list[Problem] = []
        self.facts: dict[str, Any] = {}
        """The fields of the result, as they become known."""

    def __enter__(self) -> Self:
        if (watched := _watched.get()) is not None:
            watched.append(_STARTED)
        # A run makes a few objects per file and no cycles. At Python's default, collecting takes a tenth of its time.
        gc.set_threshold(max(gc.get_threshold()[0], 20_000))
        self.stack.enter_context(progress.listen(ProgressArtifacts()))
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # Recovery removes it later.
            self.clear()
        self.stack.close()

    def open(self) -> Repository:
        """Opens the archive, shows this run to be alive, and looks after what dead ones have left."""
        repository = open_repository(self._home)
        repository.require_own_catalogue()
        self.stack.enter_context(repository.catalogue.lock(run_lock(self.id)))
        self._repository = repository
        history.claim(repository.home)
        recovery.clear(self.work)  # A run that is retried from the UI keeps its id.
        scratch.make(self.work, repository.home, "run", 0o700)
        history.mark_crashed(repository.home, recovery.recover(repository))
        return repository

    @property
    def is_open(self) -> bool:
        return self._repository is not None

    @property
    def repository(self) -> Repository:
        assert self._repository, "Init opens the archive"
        return self._repository

    @property
    def work(self) -> Path:
        return self.repository.home.work / self.id

    def clear(self) -> None:
        if self.is_open:
            recovery.clear(self.work)

    def note(self, message: str, warnings: Iterable[Problem] = (), **facts: object) -> None:
        """Says what the current state did."""
        self._message = message
        self.warnings += warnings
        self.facts |= facts

    def record(self) -> dict[str, Any]:
        """What every flow's result has."""
        states, warnings = [step.name for step in self.steps], list(dict.fromkeys(self.warnings))
        return self.facts | {"steps": list(self.steps), "states": states, "warnings": warnings, "flow_run_id": self.id}

    def translated(self, error: Exception) -> GumleafError:
        known = classify(error)
        return SystemFault(known.problems) if isinstance(known, Damage) and not self.damage_is_content else known

    def visit(self, name: str, work: Callable[[], T]) -> T:
        started, self._message = now(), ""
        try:
            value = work()
        except Exception as error:
            known = self.translated(error)
            self.steps.append(
                Step(
                    name,
                    "content_error" if isinstance(known, ContentError) else "system_error",
                    str(known),
                    started,
                    now(),
                )
            )
            raise known from (None if known is error else error)
        self.steps.append(Step(name, "success", self._message, started, now()))
        return value


def state(name: str) -> Callable[[Callable[Concatenate[Run, P], T]], Callable[Concatenate[Run, P], T]]:
    """Makes a function one state: a Prefect task of that name, and a step in the run's record."""

    def decorate(function: Callable[Concatenate[Run, P], T]) -> Callable[Concatenate[Run, P], T]:
        @functools.wraps(function)
        def visit(run: Run, *args: P.args, **kwargs: P.kwargs) -> T:
            return run.visit(name, lambda: function(run, *args, **kwargs))

        made = task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False, retries=0)(visit)

        def call(run: Run, /, *args: P.args, **kwargs: P.kwargs) -> T:
            with TagsContext():  # A task that inherited the run's tags would ask the server about limits on them.
                return cast(Callable[Concatenate[Run, P], T], made)(run, *args, **kwargs)

        return call

    return decorate


def ending(result: T, name: str, message: str, *, failed: bool = False) -> T:
    """The flow's final state, named for the outcome. Prefect hands a caller the result, or raises Unsuccessful."""
    if (watched := _watched.get()) is not None:
        watched.append(result)
    made: State[Any]
    if failed:
        made = Failed(name=name, message=message[:2000], data=Unsuccessful(message, result))
    else:
        made = Completed(name=name, message=message[:2000], data=result)
    return cast(T, made)


def invoke(flow: Flow[P, T], home: Home, /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs a flow and returns its result, whatever the outcome.

    A run that Prefect fails to start is tried again. One that has finished counts even if Prefect fails to note it.
    """
    for pause in (0.5, 2.0, 5.0, None):
        watched: list[object] = []
        token = _watched.set(watched)
        try:
            with tags(history.TAG, history.tag_of(home)):
                return flow(*args, **kwargs)
        except Exception as error:
            if watched and watched[-1] is not _STARTED:
                return cast(T, watched[-1])
            if isinstance(error, GumleafError | ValueError) or (watched and not history.is_outage(error)):
                raise
            if watched or pause is None or not history.is_outage(error):
                raise fault(Code.PREFECT_UNAVAILABLE, f"Prefect failed: {error}") from error
            time.sleep(pause)
        finally:
            _watched.reset(token)
    raise AssertionError


def _without_traceback(record: logging.LogRecord) -> bool:
    """A rejected package is no bug, and its log should not read like one."""
    if record.exc_info and isinstance(record.exc_info[1], ContentError):
        record.msg, record.args = "%s", (str(record.exc_info[1]),)
        record.exc_info = None
    return True


for logger in ("prefect.task_runs", "prefect.flow_runs"):
    logging.getLogger(logger).addFilter(_without_traceback)
