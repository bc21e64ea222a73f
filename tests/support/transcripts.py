"""Follows the console blocks of a page of the manual.

`$` starts a command, and the lines below it are its output. There, `...` stands for anything, and `<name>` for one
word, such as an id or a token, which later commands then use under that name.
"""

import os
import re
import shlex
import subprocess
from contextlib import redirect_stderr, redirect_stdout
from io import BytesIO, TextIOWrapper
from pathlib import Path
from unittest.mock import patch

from gumleaf import cli
from tests.support.servers import ROOT

_REFUSALS = ("rejected", "restricted  ", "withdrawn", "refused", "damaged", "Error")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def in_a_shell(command):
    ran = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return ran.returncode, ran.stdout


def in_this_process(command):
    """Spares gumleaf's commands their imports, and lets them use the plain engine. Any other goes to the shell."""
    parts = re.fullmatch(r"(?:(\w+)=(\S+) )?(gumleaf .*?)(?: > (\S+))?", command)
    if not parts:
        return in_a_shell(command)
    variable, value, words, file = parts.groups()
    output = TextIOWrapper(BytesIO(), "utf-8", write_through=True)
    with (
        patch.dict(os.environ, {variable: value} if variable else {}),
        patch("sys.argv", shlex.split(words.replace("$PWD", os.getcwd()))),
        patch("gc.freeze"),
        redirect_stdout(output),
        redirect_stderr(output),
    ):
        try:
            cli.main()
        except SystemExit as ended:
            status = ended.code
    printed = output.buffer.getvalue().decode()
    if file:
        Path(file).write_text(printed)
    return status, "" if file else printed


def follow(page, run, **known):
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")), re.MULTILINE)
    assert len(steps) >= 3
    for command, shown in steps:
        status, printed = run(re.sub(r"<(\w+)>", lambda name: known[name[1]], command))
        parts = (re.escape(" ".join(part.split())) for part in shown.split("..."))
        found = re.fullmatch(_capturing(".*".join(parts)), " ".join(printed.split()))
        assert found, f"$ {command}\n{printed}"
        is_refused = any(line.startswith(_REFUSALS) for line in shown.splitlines())
        assert status == 0 or (status == 3 and is_refused), f"$ {command}\n{printed}"
        known.update(found.groupdict())


def _capturing(pattern):
    return re.sub(r"<(\w+)>", r"\\b(?P<\1>\\S+)", pattern)
