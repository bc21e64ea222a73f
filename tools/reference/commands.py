"""The page of commands, from their help."""

import re
from collections.abc import Iterator

import typer.main
from typer.testing import CliRunner

from gumleaf.cli import app

_OPENING = """# Commands

This is what `gumleaf COMMAND --help` says. [Commands and Python](../programmers/interface.md) has the exit statuses,
and the result that each command prints with `--json`."""


def paragraphs() -> Iterator[str]:
    commands = list(_below(typer.main.get_command(app), []))
    yield _OPENING
    yield ", ".join(f"[{words[0]}](#gumleaf-{words[0]})" for words in sorted(commands) if len(words) == 1)
    for words in commands:
        said = CliRunner().invoke(app, [*words, "--help"], prog_name="gumleaf", terminal_width=110).output
        yield " ".join(["###" if words[1:] else "##", "gumleaf", *words])
        yield "```text\n" + re.sub(r"\n +-h, --help .*| +(?=\n)", "", said).strip() + "\n```"


def _below(command: object, words: list[str]) -> Iterator[list[str]]:
    yield words
    for word, its_own in getattr(command, "commands", {}).items():
        yield from _below(its_own, [*words, word])
