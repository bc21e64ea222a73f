"""Types as a reader would write them, and the classes of results that they name."""

import ast
import importlib
import inspect
import re
from collections.abc import Iterator
from functools import cache
from typing import get_args

from gumleaf import Archive, api
from gumleaf.model.results import Value


def written(annotation: object) -> str:
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    text = re.sub(r"ForwardRef\('(.*?)'\)", r"\1", re.sub(r"\b(?:[a-z_]+\.)+(?=[A-Za-z_]+\b(?!'\s*[,\]]))", "", text))
    return re.sub(r"^Optional\[(.*)\]$", r"\1 | None", text)


def methods() -> dict[str, inspect.Signature]:
    found = inspect.getmembers(Archive, inspect.isfunction)
    return {name: inspect.signature(method) for name, method in found if not name.startswith("_")}


def results_in(annotation: object) -> Iterator[type[Value]]:
    """A name in quotes is one that `Archive` imports only for the type checker."""
    if isinstance(annotation, str):
        for name in re.findall(r"\w+", annotation):
            yield from results_in(_names_of_the_archive().get(name))
    elif isinstance(annotation, type) and issubclass(annotation, Value):
        yield annotation
    for part in (*get_args(annotation), *getattr(annotation, "__orig_bases__", ())):
        if not isinstance(part, str):
            yield from results_in(part)


@cache
def _names_of_the_archive() -> dict[str, object]:
    imports = (node for node in ast.walk(ast.parse(inspect.getsource(api))) if isinstance(node, ast.ImportFrom))
    return {
        alias.name: getattr(importlib.import_module(node.module or ""), alias.name, None)
        for node in imports
        for alias in node.names
    }
