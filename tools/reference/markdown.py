"""Docstrings and rows as Markdown."""

import re
from collections.abc import Iterable, Sequence


def prose(text: str | None) -> str:
    """On one line. A page of the manual, named by its path, becomes a link, and `<` and `*` stay as they are."""
    parts = " ".join((text or "").split()).split("`")
    parts[::2] = [re.sub(r"[<*]", r"\\\g<0>", part) for part in parts[::2]]
    return re.sub(r"docs/(\w+/([\w-]+)\.md(?:#[\w-]+)?)", r"[\2](../\1)", "`".join(parts))


def codes(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
