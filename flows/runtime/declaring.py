"""Makes Prefect flows. The permission is checked within each flow's function, so no way to start it goes round that."""

import inspect
import os
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypeVar, get_args, get_origin

from prefect import Flow, flow
from prefect.runtime import flow_run
from pydantic import WithJsonSchema

from gumleaf.catalogue import sqlite_connections
from gumleaf.flows.runtime import carrying
from gumleaf.flows.runtime.acting import permitted
from gumleaf.flows.runtime.engine import engine
from gumleaf.model.actors import Permission
from gumleaf.model.operation import Operation

P = ParamSpec("P")
R = TypeVar("R")
Declared = TypeVar("Declared", bound=Operation[Any])

_HOME = inspect.Parameter("home", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=str | None)
_ABOUT_HOME = "    home: The archive's folder. Empty for the worker's GUMLEAF_HOME."


def _flow(**options: Any) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """It keeps no result. Without a place for one, each run would ask the server twice for its default."""
    return flow(persist_result=False, result_storage=Path(os.devnull), retries=0, **options)


def _fit_for_a_form(parameter: inspect.Parameter) -> inspect.Parameter:
    """The Prefect UI has no input for an optional dict. For a value of no stated type, it has an editor for JSON."""
    if all(get_origin(one) is not dict for one in get_args(parameter.annotation)):
        return parameter
    return parameter.replace(annotation=Annotated[parameter.annotation, WithJsonSchema({})])


def flow_of(declared: type[Declared]) -> Callable[[Callable[[Declared, str | None], R]], Flow[..., R]]:
    """Its parameters are the operation's fields, and `home`."""
    parameters = [*map(_fit_for_a_form, inspect.signature(declared).parameters.values()), _HOME]
    signature, about = inspect.Signature(parameters), inspect.getdoc(declared) or ""

    def split(*args: object, **kwargs: object) -> tuple[Declared, str | None]:
        arguments = signature.bind(*args, **kwargs).arguments
        home = arguments.pop("home", None)
        return declared(**arguments), home

    def decorate(work: Callable[[Declared, str | None], R]) -> Flow[..., R]:
        def run(*args: object, **kwargs: object) -> R:
            order, home = split(*args, **kwargs)
            with sqlite_connections.reused():
                return engine().govern(partial(carrying.carried, order, home, work))

        run.__module__, run.__name__, run.__qualname__ = work.__module__, work.__name__, work.__qualname__
        run.__doc__ = "\n".join([about, *([] if parameters[1:] else ["", "Args:"]), _ABOUT_HOME])
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        vars(run)["__signature__"] = signature

        def run_name() -> str:
            return split(**flow_run.get_parameters())[0].shown_name()

        return _flow(name=declared.flow_name, flow_run_name=run_name)(run)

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
                return engine().govern_subflow(partial(work, *args, **kwargs))
            home = signature.bind(*args, **kwargs).arguments.get("home")
            with sqlite_connections.reused(), permitted(permission, home):
                return engine().govern(partial(work, *args, **kwargs))

        return _flow(name=permission.name, flow_run_name=run_name, validate_parameters=False)(run)

    return decorate
