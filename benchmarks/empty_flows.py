"""The ceiling that Prefect sets: a worker that runs flows of 12 empty tasks, started as an inbox worker is."""

import gc
import sys

from gumleaf.base.home import Home
from gumleaf.service.connection import connected

import gumleaf.base.telemetry  # noqa: F401  # isort: skip
from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from gumleaf.prefect_insides import flush_queues


@task(cache_policy=NO_CACHE, persist_result=False)
def nothing():
    pass


@flow(persist_result=False)
def twelve_empty_tasks():
    for _ in range(12):
        nothing()


if __name__ == "__main__":
    gc.freeze()
    with connected(Home.at(sys.argv[1])):
        for _ in range(int(sys.argv[2])):
            twelve_empty_tasks()
    flush_queues()
    print(sys.argv[2])
