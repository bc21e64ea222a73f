"""A parent workflow that behaves as Enduro's, and a judge of results that is as strict as Go's decoder."""

import json
import re

from temporalio import workflow
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue


@workflow.defn(sandboxed=False)
class Parent:
    def __init__(self):
        self.request = self.option = self.child = None

    @workflow.run
    async def run(self, name: str, subject: str, queue: str, payload: str) -> str:
        """Sends the payload byte for byte, and returns the child's result byte for byte."""
        argument = RawValue(Payload(metadata={"encoding": b"json/plain"}, data=payload.encode()))
        self.child = await workflow.start_child_workflow(
            name,
            argument,
            id=f"{name}-{subject}",
            task_queue=queue,
            result_type=RawValue,
            parent_close_policy=workflow.ParentClosePolicy.TERMINATE,
        )
        result = await self.child
        assert result.payload.metadata["encoding"] == b"json/plain"
        return result.payload.data.decode()

    @workflow.signal(name="decision-request-signal")
    def asked(self, request: dict):
        self.request = request

    @workflow.query(name="child-decision-query")
    def pending(self) -> dict | None:
        return self.request

    @workflow.update(name="child-decision-update")
    async def answer(self, option: str):
        self.request = None
        await self.child.signal("decision-response-signal", {"Option": option})


_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")
_FIELDS = {"Outcome": int, "CustomMetadata": dict, "RelativePath": str, "Tasks": list}
_TASK = {"Name": str, "Message": str, "Outcome": str, "StartedAt": str, "CompletedAt": str}


def go_decodes(text):
    def typed(value, fields):
        return value is None or (
            type(value) is dict and all(value.get(k) is None or type(value[k]) is t for k, t in fields.items())
        )

    constants = []
    result = json.loads(text, parse_constant=constants.append)
    if constants or not typed(result, _FIELDS):
        return False
    tasks = [task for task in (result or {}).get("Tasks") or () if task is not None]
    times = (task.get(key) for task in tasks for key in ("StartedAt", "CompletedAt"))
    return all(typed(task, _TASK) for task in tasks) and all(time is None or _TIME.fullmatch(time) for time in times)


def decoded(text):
    """Asserts, beyond decoding, what Go would let pass and Enduro would then misread."""
    assert go_decodes(text)
    result = json.loads(text)
    assert result.keys() <= _FIELDS.keys() and result["Outcome"] in (0, 1, 2) and result["Tasks"]
    prefixes = {"success": "", "system failure": "System error: ", "validation failure": "Content error: "}
    for task in result["Tasks"]:
        assert task.keys() == _TASK.keys() and task["Name"] and task["Message"].startswith(prefixes[task["Outcome"]])
    failures = {task["Outcome"] for task in result["Tasks"]} - {"success"}
    assert failures == [set(), {"system failure"}, {"validation failure"}][result["Outcome"]]
    return result
