"""Runs flows and states as the functions that they are, and notes what they would have told Prefect."""

import uuid
from contextlib import nullcontext
from contextvars import ContextVar
from types import SimpleNamespace

from gumleaf.base.problems import classify
from gumleaf.base.stopping import Stopped, Watch
from gumleaf.flows.runtime.engine import Engine
from gumleaf.flows.runtime.placing import HeldBack

_run = ContextVar("run", default=(None, None))


class PlainEngine(Engine):
    def __init__(self):
        self.events, self.artifacts = [], []

    def invoke_at(self, place, function, home, /, *args, **kwargs):
        run_id = str(uuid.uuid4())
        if place and place.claim and not place.claim(run_id):
            raise HeldBack
        token = _run.set((run_id, place and place.job_id))
        try:
            return function.fn(*args, **kwargs)
        finally:
            _run.reset(token)

    def subflow(self, function, /, *args, **kwargs):
        return self.invoke_at(None, function, None, *args, **kwargs)

    def govern(self, work):
        with Watch():
            try:
                return work()
            except Stopped as stopped:
                raise classify(stopped) from None

    def govern_subflow(self, work):
        return work()

    def task(self, name, function, *args):
        return function(*args)

    def connection(self):
        return nullcontext()

    def admits(self, operation):
        return True

    def pool(self, home):
        return SimpleNamespace(do=lambda call: call(), stop=lambda: None)

    def parts(self, home, job_id, run_id):
        return SimpleNamespace(keep_up=lambda *_: None, close=lambda: None)

    def start_run(self):
        return _run.get()[0] or str(uuid.uuid4())

    def job_of_the_run(self):
        return _run.get()[1]

    def rename(self, name):
        pass

    def is_deployment(self):
        return False

    def final_state(self, result, name, message, *, failed=False):
        return result

    def artifact(self, key, text, description):
        self.artifacts.append((key, text))

    def event(self, name, resource, payload):
        self.events.append(name)

    def progress_listener(self):
        return lambda *_: None

    def rename_subflows(self, run_id, name, message, *, failed):
        pass

    def claim(self, home):
        pass

    def mark_crashed(self, home, run_ids):
        pass

    def erase_history(self, home, subjects):
        pass
