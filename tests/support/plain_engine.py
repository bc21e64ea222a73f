"""Runs flows and states as the functions that they are, and notes what they would have told Prefect."""

import uuid
from types import SimpleNamespace

from gumleaf.flows.runtime.engine import Engine


class PlainEngine(Engine):
    def __init__(self):
        self.events, self.artifacts = [], []

    def invoke(self, function, home, /, *args, **kwargs):
        return function.fn(*args, **kwargs)

    def subflow(self, function, /, *args, **kwargs):
        return function.fn(*args, **kwargs)

    def task(self, name, function, *args):
        return function(*args)

    def worker(self, home):
        return SimpleNamespace(do=lambda job: job(), stop=lambda: None)

    def start_run(self):
        return str(uuid.uuid4())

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
