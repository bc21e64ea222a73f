"""Every problem and warning of a run, in a file, where they are more than its result lists."""

import json
from collections.abc import Iterable
from pathlib import Path

from gumleaf.base import scratch
from gumleaf.base.home import Home
from gumleaf.base.problems import Problem

NAME = "problems.jsonl"


def folder_for(home: Home, run_id: str) -> Path:
    """It is purged with the run."""
    folder = home.reports / run_id
    home.reports.mkdir(0o750, exist_ok=True)
    scratch.remove(folder)
    return scratch.make(folder, home, "report")


def write(home: Home, run_id: str, problems: Iterable[Problem], warnings: Iterable[Problem]) -> Path:
    folder = folder_for(home, run_id)
    with (folder / NAME).open("w", encoding="utf-8") as file:
        for severity, found in (("problem", problems), ("warning", warnings)):
            for one in found:
                line = {"severity": severity, "code": one.code, "path": one.path, "message": one.message}
                file.write(f"{json.dumps(line, ensure_ascii=False)}\n")
    return folder / NAME


def purge(home: Home, keep_days: float) -> int:
    """Those of rejected SIPs from the inbox stay in quarantine."""
    return scratch.remove_older(home.reports, home, "report", keep_days * 86_400) if home.reports.exists() else 0
