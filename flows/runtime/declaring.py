"""Makes Prefect flows. The permission is checked within each flow's function, so no way to start it goes round that."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

from attrs import evolve
from prefect import Flow, flow
from prefect.runtime import flow_run

from gumleaf.base.home import Home
from gumleaf.base.text import printable
from gumleaf.catalogue import sqlite_connections
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.run import open_repository
from gumleaf.identity import credentials
from gumleaf.model import actors
from gumleaf.model.actors import Actor, Permission
from gumleaf.model.operation import Operation
from gumleaf.policy import permissions

P = ParamSpec("P")
R = TypeVar("R")
Declared = TypeVar("Declared", bound=Operation[Any])

_MAX_NAME = 200
_HOME = inspect.Parameter("home", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=str | None)
_ABOUT_HOME = "    home: The archive's folder. Empty for the worker's GUMLEAF_HOME."


def flow_of(declared: type[Declared]) -> Callable[[Callable[[Declared, str | None], R]], Flow[..., R]]:
    """Its parameters are the operation's fields, and `home`."""
    parameters = [*inspect.signature(declared).parameters.values(), _HOME]
    signature, about = inspect.Signature(parameters), inspect.getdoc(declared) or ""

    def split(*args: object, **kwargs: object) -> tuple[Declared, str | None]:
        arguments = signature.bind(*args, **kwargs).arguments
        home = arguments.pop("home", None)
        return declared(**arguments), home

    def decorate(work: Callable[[Declared, str | None], R]) -> Flow[..., R]:
        def run(*args: object, **kwargs: object) -> R:
            order, home = split(*args, **kwargs)
            with _permitted(order.needs(), home):
                return work(order, home)

        run.__module__, run.__name__, run.__qualname__ = work.__module__, work.__name__, work.__qualname__
        run.__doc__ = "\n".join([about, *([] if parameters[1:] else ["", "Args:"]), _ABOUT_HOME])
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        vars(run)["__signature__"] = signature

        def run_name() -> str:
            return printable(split(**flow_run.get_parameters())[0].run_name())[:_MAX_NAME]

        return flow(name=declared.permission.name, persist_result=False, retries=0, flow_run_name=run_name)(run)

    return decorate


def inner_flow(permission: Permission, run_name: str) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """For a flow that has no deployment. It takes objects of this process, so nobody elsewhere can make them up.

    Without a parameter `home`, it is a subflow that works on the archive of the run around it, as that run's actor.
    """

    def decorate(work: Callable[P, R]) -> Flow[P, R]:
        signature = inspect.signature(work)

        @wraps(work)
        def run(*args: P.args, **kwargs: P.kwargs) -> R:
            if "home" not in signature.parameters:
                return work(*args, **kwargs)
            with _permitted(permission, signature.bind(*args, **kwargs).arguments.get("home")):
                return work(*args, **kwargs)

        return flow(
            name=permission.name, persist_result=False, retries=0, flow_run_name=run_name, validate_parameters=False
        )(run)

    return decorate


@contextmanager
def _permitted(permission: Permission, home: str | None) -> Iterator[None]:
    where = Home.at(home)
    actor = actors.current() or _actor_of_the_process(where)
    actor = permissions.authorised(where, actor, permission, partial(open_repository, home))
    with actors.acting_as(actor), sqlite_connections.reused():
        yield


def _actor_of_the_process(home: Home) -> Actor:
    actor = credentials.signed_in(home)
    if not engine().is_deployment():
        return actor
    # Prefect's server does not know who has pressed the button.
    return evolve(actor, name=actor.name if actor.credential else f"a deployment run as {actor.name}", is_known=False)
