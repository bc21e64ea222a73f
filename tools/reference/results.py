"""The page of results: every class that `Archive` returns, and those within them."""

import inspect
from collections.abc import Iterator
from typing import Literal, get_args, get_origin

import attrs

from gumleaf.model.results import Value
from tools.reference.annotations import methods, results_in, written
from tools.reference.attributes import explanations
from tools.reference.markdown import codes, prose, table

_OPENING = """# Results

These are the keys of `--json` and of the HTTP API, and the attributes of Python's results.
[Commands and Python](../programmers/interface.md) says which command gives which. A `Problem` has a
[`code`](problems.md), a `path` and a `message`."""


def paragraphs() -> Iterator[str]:
    yield _OPENING
    for kind in sorted(_every_result(), key=lambda kind: kind.__name__):
        yield f"## {kind.__name__}"
        if own := vars(kind).get("__doc__"):
            yield prose(inspect.cleandoc(own))
        meanings = explanations(kind)
        rows = ((f"`{key.name}`", linked(key.type), prose(meanings.get(key.name))) for key in attrs.fields(kind))
        yield table(["Key", "Type", "Meaning"], rows)


def linked(annotation: object, page: str = "") -> str:
    if get_origin(annotation) is Literal:
        return codes(get_args(annotation))
    text, within = f"`{written(annotation)}`", next(results_in(annotation), None)
    return f"[{text}]({page}#{within.__name__.lower()})" if within else text


def _every_result() -> set[type[Value]]:
    found: set[type[Value]] = set()
    annotations = [signature.return_annotation for signature in methods().values()]
    while new := {kind for annotation in annotations for kind in results_in(annotation)} - found:
        found |= new
        annotations = [key.type for kind in new for key in attrs.fields(kind)]
    return found
