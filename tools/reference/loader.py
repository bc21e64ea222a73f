"""The page of the loader's states, from the first paragraph of each one's docstring."""

import ast
from collections.abc import Iterator
from pathlib import Path

from tools.reference.markdown import prose, table

_FOLDER = Path(__file__).parents[2] / "flows/loader"


def paragraphs() -> Iterator[str]:
    yield "# The loader's states"
    yield "[The diagram](../programmers/states.md#loader) gives their order."
    yield table(["State", "What it does", "File"], sorted(_states()))


def _states() -> Iterator[tuple[str, str, str]]:
    for file in _FOLDER.glob("*.py"):
        for node in ast.parse(file.read_text("utf-8")).body:
            match node:
                case ast.FunctionDef(decorator_list=[ast.Call(ast.Name("state"), [ast.Constant(str(name))])]):
                    yield name, prose((ast.get_docstring(node) or "").partition("\n\n")[0]), f"`{file.name}`"
