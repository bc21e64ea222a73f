"""Shares jobs out among warm processes, so that many small flow runs do not each pay for starting one."""

import queue
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

from gumleaf.base.home import Home
from gumleaf.base.problems import GumleafError, classify
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.worker import Worker

T = TypeVar("T")


def shared_out(home: Home, number: int, jobs: Iterable[Callable[[], T]]) -> Iterator[T | GumleafError]:
    """Each job's result or error, in order. A job must be fit to be pickled, and one that fails stops no other."""
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()

    def do(worker: Worker, job: Callable[[], T]) -> T | GumleafError:
        try:
            return worker.do(job)
        except Exception as error:
            return classify(error)
        finally:
            idle.put(worker)

    # The workers are stopped first, which ends the threads that wait for them.
    with ThreadPoolExecutor(max(number, 1)) as threads, ExitStack() as stack:
        for _ in range(number):
            idle.put(worker := engine().worker(home))
            stack.callback(worker.stop)
        running: deque[Future[T | GumleafError]] = deque()
        for job in jobs:
            running.append(threads.submit(do, idle.get(), job))
            while running and running[0].done():
                yield running.popleft().result()
        yield from (future.result() for future in running)
