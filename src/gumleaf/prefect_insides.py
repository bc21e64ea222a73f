"""Every use of what Prefect does not document. `tests/test_library_insides.py` fails when one of them changes."""

import asyncio
import copy
import importlib
import json
import logging
import os
import re
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import lru_cache
from typing import Any, TypeVar

T = TypeVar("T")
_WRITES = re.compile(
    r"/api/(flow|task_runs|artifacts|deployments|work_|block_)(?!.*(filter|count|history|paginate|lateness))"
)
_EVENTS_KEPT = 200
RUNNING_AFTER = 0.5
_PAUSES_BEFORE_LOOKS = 0, 1, 5, 30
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


def run_at_once(flow: Any, run: Any, parameters: dict[str, Any], *, is_named: bool) -> Any:
    """Carries out an existing run in this process, as if it had no deployment.

    For a deployment's run, the engine would first open a WebSocket to hear of a suspension.
    """
    from prefect.flow_engine import run_flow

    if is_named:  # That spares a request.
        flow = copy.copy(flow)
        flow.flow_run_name = None
    return run_flow(flow, flow_run=run.model_copy(update={"deployment_id": None}), parameters=parameters)


def read_settings_again() -> None:
    """Prefect reads them once, when it is imported. A fork has other variables."""
    from prefect.context import refresh_global_settings_context

    refresh_global_settings_context()


def report_less_of(are_states: Callable[[], bool]) -> None:
    """Sends fewer events for the tasks that run while `are_states` says so.

    Such a task starts the moment it is made, so Pending is never sent. Running is sent only if it still is after a
    moment. The event for its end has its start and its times.
    """
    engine: Any = importlib.import_module("prefect.task_engine")
    emit, not_yet_told = engine.emit_task_run_state_change_event, dict[object, threading.Timer]()

    def emit_if_worth_it(*, task_run: Any, validated_state: Any, **others: Any) -> Any:
        if timer := not_yet_told.pop(task_run.id, None):
            timer.cancel()
        if not are_states() or not (validated_state.is_pending() or validated_state.is_running()):
            return emit(task_run=task_run, validated_state=validated_state, **others)
        if validated_state.is_running():
            as_it_is = {"task_run": task_run.model_copy(), "validated_state": validated_state, **others}
            not_yet_told[task_run.id] = timer = threading.Timer(RUNNING_AFTER, copy_context().run, [emit], as_it_is)
            timer.daemon = True
            timer.start()
        return None

    def is_news(record: logging.LogRecord) -> bool:
        return not (record.msg == "Finished in state Completed()" and are_states())

    engine.emit_task_run_state_change_event = emit_if_worth_it
    logging.getLogger("prefect.task_runs").addFilter(is_news)


def ignore_suspension(context: Any) -> None:
    """The engine would stop a suspended run before its next task, even between a commit and its cataloguing."""
    context.flow_run_suspension_request.raise_if_requested = lambda: None


def cancel_only_what_is_being_cancelled() -> None:
    """A worker is sent the last minute's events again for each run that it starts, and kills the run at an old Cancel.

    So a Retry soon after a Cancel would end as cancelled. Here an event only has the worker look at the runs' states.
    """
    from prefect._internal.observers import FlowRunCancellingObserver

    looks: set[asyncio.Task[None]] = set()

    async def look(observer: Any) -> None:
        for pause in _PAUSES_BEFORE_LOOKS:  # A look may fail, or come before the state that the event tells of.
            await asyncio.sleep(pause)
            with suppress(Exception):
                await observer._check_for_cancelled_flow_runs()

    def hear(observer: Any, event: object) -> None:
        looks.add(task := asyncio.create_task(look(observer)))
        task.add_done_callback(looks.discard)

    FlowRunCancellingObserver._handle_event = hear  # type: ignore[assignment,method-assign]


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


def migrate_in_a_fork() -> None:
    """Call it before there are threads. A server that migrates its own database keeps 40 MB that this has needed.

    If it fails, the server tries for itself, and so says why.
    """
    from prefect.server.database import provide_database_interface
    from prefect.settings import get_current_settings

    if get_current_settings().server.database.migrate_on_start:
        if not (child := os.fork()):
            try:
                asyncio.run(provide_database_interface().create_db())
                os._exit(0)
            finally:
                os._exit(1)
        if not os.waitpid(child, 0)[1]:
            os.environ["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = "false"
            read_settings_again()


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
    """On SQLite, Prefect compiles a new statement with every value of every event. That was a quarter of its work.

    That a task has started is not kept as an event. Automations hear of it, and the task run's own states show it.
    """
    from prefect.server.database import provide_database_interface
    from prefect.server.events.storage import database

    async def write(session: Any, events: list[Any]) -> None:
        db: Any = provide_database_interface()
        table, resources = db.Event.__table__, db.EventResource.__table__
        for batch in database._in_safe_batches(events):
            by_id = {event.id: event for event in batch if event.event != "prefect.task-run.Running"}
            for known in await session.scalars(
                table.select().with_only_columns(table.c.id).where(table.c.id.in_(by_id))
            ):
                del by_id[known]
            if rows := [event.as_database_row() for event in by_id.values()]:
                await session.execute(table.insert(), rows)
            if rows := [row for event in by_id.values() for row in event.as_database_resource_rows()]:
                await session.execute(resources.insert(), rows)

    database._write_sqlite_events = write


def parse_each_event_once() -> None:
    """Prefect checks an event twice as it arrives, and then parses it again for each of its services."""
    from prefect.server.events.messaging import EventPublisher
    from prefect.server.events.schemas.events import Event, ReceivedEvent
    from prefect.settings import get_current_settings

    recent: dict[bytes, ReceivedEvent] = {}
    largest = get_current_settings().server.events.maximum_size_bytes
    publish, parse = EventPublisher.publish_event, ReceivedEvent.model_validate_json

    def receive(event: Event, received: Any = None) -> ReceivedEvent:
        return ReceivedEvent.model_construct(**vars(event) | ({"received": received} if received else {}))

    async def publish_and_keep(publisher: EventPublisher, event: ReceivedEvent) -> None:
        if event.event.startswith("prefect.task-run.") and len(data := event.model_dump_json().encode()) <= largest:
            recent[data] = event
            if len(recent) > _EVENTS_KEPT:
                del recent[next(iter(recent))]
            await publisher.publish_data(data, {"id": str(event.id), "event": event.event})
        else:
            await publish(publisher, event)

    def kept_or_parsed(data: Any, **options: Any) -> ReceivedEvent:
        return recent.get(data) or parse(data, **options)

    for owner, name, function in (
        (Event, "receive", receive),
        (EventPublisher, "publish_event", publish_and_keep),
        (ReceivedEvent, "model_validate_json", staticmethod(kept_or_parsed)),
    ):
        setattr(owner, name, function)


def check_each_job_template_once() -> None:
    """For every run of a deployment, Prefect checks the same variables and their schema again."""
    validation: Any = importlib.import_module("prefect.server.api.validation")
    validate = validation.validate

    @lru_cache(maxsize=64)
    def checked(given: str) -> Any:
        arguments, options = json.loads(given)
        return validate(*arguments, **options)

    validation.validate = lambda *arguments, **options: checked(json.dumps([arguments, options], default=str))


def await_queued_events() -> None:
    """Task runs arrive as events. At its end the server writes those that it has taken up, and drops the rest."""
    from prefect.server.utilities.messaging.memory import Topic

    deadline, quiet = time.monotonic() + 10, 0
    while quiet < 3 and time.monotonic() < deadline:
        is_empty = all(subscription._queue.empty() for subscription in Topic.by_name("events")._subscriptions)
        quiet = quiet + 1 if is_empty else 0
        time.sleep(0.03)
