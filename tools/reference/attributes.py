"""Reads the strings below a class's attributes. Python does not keep them, so they cost nothing at import."""

import ast
import inspect
from itertools import pairwise


def explanations(kind: type) -> dict[str, str]:
    """By the attribute's name, also for those that it inherits from gumleaf's other classes."""
    found = {}
    for owner in reversed(kind.__mro__):
        if not owner.__module__.startswith("gumleaf."):
            continue
        [definition] = ast.parse(inspect.getsource(owner)).body
        assert isinstance(definition, ast.ClassDef)
        for pair in pairwise(definition.body):
            match pair:
                case (
                    ast.AnnAssign(target=ast.Name(name)) | ast.Assign(targets=[ast.Name(name)]),
                    ast.Expr(ast.Constant(str(text))),
                ):
                    found[name] = text
    return found
