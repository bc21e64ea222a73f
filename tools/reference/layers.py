"""The page of the source's packages, from the import rules and each package's docstring."""

import ast
import tomllib
from collections.abc import Iterator
from pathlib import Path

from tools.reference.markdown import prose, table

_ROOT = Path(__file__).parents[2]


def paragraphs() -> Iterator[str]:
    contracts = tomllib.loads((_ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]["contracts"]
    [layers] = (contract["layers"] for contract in contracts if "gumleaf" in contract.get("containers", ()))
    yield "# Layers"
    yield "Each part of [the source](../programmers/development.md) may import only from layers of a higher number."
    rows = ((str(number), *_part(name)) for number, layer in enumerate(layers, 1) for name in layer.split(" | "))
    yield table(["Layer", "Part", "What it holds"], rows)


def _part(name: str) -> tuple[str, str]:
    folder = _ROOT / "src/gumleaf" / name
    shown, source = (
        (f"{name}/", folder / "__init__.py") if folder.is_dir() else (f"{name}.py", folder.with_suffix(".py"))
    )
    return f"`{shown}`", prose(ast.get_docstring(ast.parse(source.read_text("utf-8"))))
