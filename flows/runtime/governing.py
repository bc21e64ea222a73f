"""Has a run obey Cancel and Pause in the Prefect UI, and end in a state that is true.

Prefect would stop a run wherever it stands, or not at all. So the run asks for its own state now and then, and stops
only where nothing is lost by that.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from types import FrameType
from typing import Any

import httpx
from prefect import State
from prefect.context import FlowRunContext
from prefect.exceptions import Pause, PrefectException
from prefect.states import Cancelled, Failed

from gumleaf.base.problems import classify
from gumleaf.base.stopping import Stop, Stopped, Watch
from gumleaf.prefect_insides import ignore_suspension

CANCEL, _PAUSE = Stop("cancel", "It was cancelled in Prefect."), Stop("pause", "It was paused in Prefect.")
_TIME_TO_ASK = 5


class _Orders:
    """What the server says that this run is to do."""

    def __init__(self, context: FlowRunContext) -> None:
        assert context.flow_run
        self._client: Any = context.client
        self._run_id = context.flow_run.id
        self.paused_as: State[Any] | None = None

    def look(self) -> Stop | None:
        state = self._client.read_flow_run(self._run_id).state
        if state.is_paused() or state.is_scheduled():  # It is scheduled if it has been resumed already.
            self.paused_as = state
            return _PAUSE
        return CANCEL if state.is_cancelling() or state.is_cancelled() else None

    def overrule(self, state: State[Any]) -> None:
        """Forces the state in which the work has ended, if it was told to stop too late to obey."""
        with suppress(httpx.HTTPError, PrefectException):
            if self.look():
                self._client.set_flow_run_state(self._run_id, state.model_copy(update={"data": None}), force=True)


def governed(work: Callable[[], Any], *, is_in_a_workers_process: bool) -> Any:
    """Returns what the flow must return."""
    if (context := FlowRunContext.get()) is None:
        return work()
    ignore_suspension(context)
    orders = _Orders(context)
    with Watch(orders.look) as watch, _hearing_the_worker(watch) if is_in_a_workers_process else nullcontext():
        try:
            ended = work()
        except Stopped as stopped:
            ended = Failed(data=classify(stopped))
    if stop := watch.obeyed:
        if orders.paused_as:
            raise Pause(state=orders.paused_as)
        data = ended.data if isinstance(ended, State) and ended.is_failed() else classify(Stopped(stop))
        return Cancelled(message=stop.message, data=data)
    if is_in_a_workers_process and isinstance(ended, State):
        orders.overrule(ended)
    return ended


@contextmanager
def _hearing_the_worker(watch: Watch) -> Iterator[None]:
    """A worker cancels a run with SIGTERM, and kills it half a minute later."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def hear(number: int, frame: FrameType | None) -> None:
        (asking := threading.Thread(target=watch.look, daemon=True)).start()  # This thread may be in a request.
        asking.join(_TIME_TO_ASK)
        if watch.asked is not CANCEL and callable(before):
            before(number, frame)

    before = signal.signal(signal.SIGTERM, hear)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
