"""Every use of what Prefect does not document. `tests/test_library_insides.py` fails when one of them changes."""

import re
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
_WRITES = re.compile(
    r"/api/(flow|task_runs|artifacts|deployments|work_|block_)(?!.*(filter|count|history|paginate|lateness))"
)
_is_write: ContextVar[bool] = ContextVar("gumleaf_is_write", default=False)


def synchronously(function: Callable[..., Any], *arguments: object, **options: object) -> Any:
    """Prefect's functions return a coroutine wherever an event loop runs, as in a notebook, unless told not to."""
    return function(*arguments, **options, _sync=True)


@contextmanager
def outside_any_run() -> Iterator[None]:
    """A flow that is started here is no subflow of this process's run, and is not suspended with that."""
    from prefect.context import FlowRunContext

    token = FlowRunContext.__var__.set(None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        FlowRunContext.__var__.reset(token)


def run_at_once(flow: Any, run: Any, parameters: dict[str, Any]) -> Any:
    """In this process. For a deployment's run, the engine would first open a WebSocket to hear of a suspension."""
    from prefect.flow_engine import run_flow

    return run_flow(flow, flow_run=run.model_copy(update={"deployment_id": None}), parameters=parameters)


def ignore_suspension(context: Any) -> None:
    """The engine would stop a suspended run before its next task, even between a commit and its cataloguing."""
    context.flow_run_suspension_request.raise_if_requested = lambda: None


def delete_flow_runs(client: Any, ids: list[str]) -> int:
    """Deletes one batch of them. The client has no method for it."""
    return len(
        client.request("POST", "/flow_runs/bulk_delete", json={"flow_runs": {"id": {"any_": ids}}}).json()["deleted"]
    )


def flush_queues() -> None:
    """Sends the events and logs that Prefect still has queued. Task runs travel as events."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    def drain() -> None:
        for worker in (EventsWorker, APILogWorker):
            with suppress(Exception):
                worker.drain_all(timeout=20)

    # In a thread of its own, because where an event loop runs, as in a notebook, draining returns a coroutine.
    thread = threading.Thread(target=drain)
    try:
        thread.start()
        thread.join()
    except RuntimeError:  # No thread can start while Python exits.
        drain()


def with_writers_waiting_their_turn(app: Any) -> Any:
    """A transaction that reads and then writes fails at once with "database is locked" unless it began as a writer."""
    from prefect.server.database.configurations import SQLITE_BEGIN_MODE, AioSqliteConfiguration

    begin = AioSqliteConfiguration.begin_transaction

    @asynccontextmanager
    async def begin_as_needed(self: Any, session: Any, with_for_update: bool = False) -> AsyncIterator[Any]:
        async with begin(self, session, with_for_update or _is_write.get()) as transaction:
            await session.connection()
            SQLITE_BEGIN_MODE.set("DEFERRED")  # A second session within it, as for a paused queue, would wait for it.
            yield transaction

    async def marking_writes(scope: dict[str, Any], receive: Any, send: Any) -> None:
        _is_write.set(scope.get("method", "GET") != "GET" and bool(_WRITES.match(scope["path"])))
        await app(scope, receive, send)

    AioSqliteConfiguration.begin_transaction = begin_as_needed  # type: ignore[method-assign]
    return marking_writes


def write_events_with_one_statement() -> None:
    """On SQLite, Prefect compiles a new statement with every value of every event. That was a quarter of its work."""
    from prefect.server.database import provide_database_interface
    from prefect.server.events.storage import database

    async def write(session: Any, events: list[Any]) -> None:
        db: Any = provide_database_interface()
        table, resources = db.Event.__table__, db.EventResource.__table__
        for batch in database._in_safe_batches(events):
            by_id = {event.id: event for event in batch}
            for known in await session.scalars(
                table.select().with_only_columns(table.c.id).where(table.c.id.in_(by_id))
            ):
                del by_id[known]
            if rows := [event.as_database_row() for event in by_id.values()]:
                await session.execute(table.insert(), rows)
            if rows := [row for event in by_id.values() for row in event.as_database_resource_rows()]:
                await session.execute(resources.insert(), rows)

    database._write_sqlite_events = write


def await_queued_events() -> None:
    """Task runs arrive as events. At its end the server writes those that it has taken up, and drops the rest."""
    from prefect.server.utilities.messaging.memory import Topic

    deadline, quiet = time.monotonic() + 10, 0
    while quiet < 3 and time.monotonic() < deadline:
        is_empty = all(subscription._queue.empty() for subscription in Topic.by_name("events")._subscriptions)
        quiet = quiet + 1 if is_empty else 0
        time.sleep(0.03)
