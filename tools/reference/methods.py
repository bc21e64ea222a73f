"""The page of `Archive`'s methods."""

import inspect
from collections.abc import Iterator

from gumleaf import Archive
from tools.reference.annotations import methods
from tools.reference.markdown import prose
from tools.reference.results import linked

_OPENING = """# Methods of `gumleaf.Archive`

[Commands and Python](../programmers/interface.md) shows how to use them. `help(Archive)` has the parameters' types."""


def paragraphs() -> Iterator[str]:
    yield _OPENING
    for name, signature in methods().items():
        _, *parameters = (one.replace(annotation=one.empty) for one in signature.parameters.values())
        yield f"## {name}"
        yield f"`{name}{inspect.Signature(parameters)}` gives {linked(signature.return_annotation, 'results.md')}."
        if said := inspect.getdoc(getattr(Archive, name)):
            yield prose(said)
