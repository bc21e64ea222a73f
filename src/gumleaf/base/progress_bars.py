"""Shows progress to a person: a bar in a terminal, or one in a notebook's cell."""

import html
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gumleaf.base import progress

_EVERY = 0.1


@contextmanager
def shown() -> Iterator[None]:
    """Does nothing where nobody is watching."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if getattr(shell, "kernel", None):
        display: _Terminal | _Notebook = _Notebook()
    elif sys.stderr and sys.stderr.isatty():
        display = _Terminal()
    else:
        yield
        return
    last = ("", 0.0)
    turn = threading.Lock()

    def update(label: str, done: int, total: int | None) -> None:
        nonlocal last
        with turn:
            if time.monotonic() - last[1] >= _EVERY or (label != last[0] and total is None):
                last = label, time.monotonic()
                display.update(label, done, total)

    try:
        with progress.listen(update):
            yield
    finally:
        display.close()


class _Terminal:
    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

        columns = (
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(20),
            TaskProgressColumn(),
            TimeElapsedColumn(),
        )
        self._progress = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._task = self._progress.add_task("Starting", total=None)
        self._progress.start()

    def update(self, label: str, done: int, total: int | None) -> None:
        self._progress.tasks[0].total = total or None
        self._progress.update(self._task, description=label, completed=done)

    def close(self) -> None:
        self._progress.stop()


class _Notebook:
    """Plain HTML, so that it needs no widget extension."""

    def __init__(self) -> None:
        self._handle: Any = None

    def update(self, label: str, done: int, total: int | None) -> None:
        amounts = f'value="{done}" max="{total}"' if total else ""
        self._show(f"<progress {amounts}></progress> {html.escape(label)}")

    def close(self) -> None:
        if self._handle:
            self._show("")

    def _show(self, markup: str) -> None:
        if self._handle:
            self._handle.update({"text/html": markup}, raw=True)
        else:
            self._handle = sys.modules["IPython.display"].display({"text/html": markup}, raw=True, display_id=True)
