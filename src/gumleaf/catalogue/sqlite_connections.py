"""A new connection to SQLite costs more than most queries, since it parses the schema. So an operation reuses its own.

None outlasts the operation, so that no idle process holds on to a catalogue file that is then deleted or restored.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any
from weakref import WeakSet

_MAX_CHANGES = 10_000
"""A connection that has written more has a large cache, which only closing frees."""


class _Idle:
    def __init__(self) -> None:
        self.connections, self.is_over, self.lock = list[_Connection](), False, threading.Lock()


_idle: ContextVar[_Idle | None] = ContextVar("gumleaf_idle_connections", default=None)
_flushes = ContextVar("gumleaf_flushes", default=True)


class _Connection(sqlite3.Connection):
    file: tuple[str, int] | None = None
    has_written, flushes = False, True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._cursors = WeakSet[sqlite3.Cursor]()

    def cursor(self, *args: Any, **kwargs: Any) -> Any:
        self._cursors.add(cursor := super().cursor(*args, **kwargs))
        return cursor

    def close(self) -> None:
        idle = _idle.get()
        if idle and self.file and not self.in_transaction and self.total_changes < _MAX_CHANGES:
            for cursor in list(self._cursors):  # One that was not read to its end would keep its snapshot.
                cursor.close()
            with idle.lock:
                if not idle.is_over:
                    return idle.connections.append(self)
        return super().close()


def connect(path: str) -> sqlite3.Connection:
    connection = _idle_or_new(path)
    if connection.flushes != _flushes.get():
        connection.execute(f"PRAGMA synchronous = {'FULL' if _flushes.get() else 'NORMAL'}")
        connection.flushes = _flushes.get()
    return connection


def _idle_or_new(path: str) -> _Connection:
    file = None
    with suppress(OSError):
        file = path, os.stat(path).st_ino
    if idle := _idle.get():
        with idle.lock:
            others = [one for one in idle.connections if one.file != file]
            idle.connections = [one for one in idle.connections if one.file == file]
            for one in others:
                sqlite3.Connection.close(one)
            if idle.connections:
                return idle.connections.pop()
    made = sqlite3.connect(path, timeout=300, isolation_level=None, check_same_thread=False, factory=_Connection)
    made.file = file
    return made


@contextmanager
def reused() -> Iterator[None]:
    if (outer := _idle.get()) and not outer.is_over:
        yield
        return
    token = _idle.set(idle := _Idle())
    try:
        yield
    finally:
        _idle.reset(token)
        with idle.lock:
            idle.is_over = True
            while idle.connections:
                sqlite3.Connection.close(idle.connections.pop())


@contextmanager
def unflushed() -> Iterator[None]:
    token = _flushes.set(False)
    try:
        yield
    finally:
        _flushes.reset(token)
