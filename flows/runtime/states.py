"""A state of koala's machines: one Prefect task, and one step in the run's record."""

import functools
from collections.abc import Callable, Iterable
from typing import Concatenate, Generic, ParamSpec, TypeVar

from attrs import frozen

from gumleaf.base.clock import now
from gumleaf.base.problems import ContentError, Problem
from gumleaf.base.spill import Spool
from gumleaf.base.stopping import Stopped
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.run import Run
from gumleaf.model.results import Step, StepOutcome

P = ParamSpec("P")
AnyRun = TypeVar("AnyRun", bound=Run)
T = TypeVar("T", covariant=True)


@frozen
class Visit(Generic[T]):
    """What a state has found and done."""

    value: T
    message: str = ""
    warnings: Iterable[Problem] = ()
    problems: Spool[Problem] | None = None
    """If there are any, the state fails with them."""


def state(name: str) -> Callable[[Callable[Concatenate[AnyRun, P], Visit[T]]], Callable[Concatenate[AnyRun, P], T]]:
    def decorate(function: Callable[Concatenate[AnyRun, P], Visit[T]]) -> Callable[Concatenate[AnyRun, P], T]:
        def visit(run: AnyRun, /, *args: P.args, **kwargs: P.kwargs) -> T:
            started = now()
            run.enter_state(name)
            try:
                visited = function(run, *args, **kwargs)
                run.warnings.extend(visited.warnings)
                if visited.problems:
                    raise ContentError(visited.problems)
            except (Exception, Stopped) as error:
                known = run.diagnosed(error)
                outcome: StepOutcome = "content_error" if isinstance(known, ContentError) else "system_error"
                run.steps.append(Step(name, outcome, str(known), started, now()))
                raise known from (None if known is error else error)
            run.steps.append(Step(name, "success", visited.message, started, now()))
            return visited.value

        visit.__name__ = visit.__qualname__ = f"{name}-{function.__name__}"  # Prefect tells tasks apart by this.

        @functools.wraps(function)
        def call(run: AnyRun, /, *args: P.args, **kwargs: P.kwargs) -> T:
            assert not kwargs, "A state takes its arguments by position"
            return engine().task(name, visit, run, *args)

        return call

    return decorate
