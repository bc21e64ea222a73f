"""The three child workflows. Enduro sets no timeout, so whatever goes wrong here must become a result."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, ClassVar

from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy
from temporalio.exceptions import is_cancelled_exception

from gumleaf.base.settings import EnduroSettings
from gumleaf.enduro import wire
from gumleaf.enduro.wire import Json

PREPROCESS, POSTSTORE, POSTBATCH = "gumleaf-preprocess", "gumleaf-poststore", "gumleaf-write-receipt"
# Activities return their failures, so this is only for a worker that dies or is stopped.
_LOST_WORKER = RetryPolicy(initial_interval=timedelta(seconds=1), maximum_attempts=5)


@workflow.defn(dynamic=True, sandboxed=False)
class Child:
    """Dynamic, because the names are settings and because a payload that cannot be decoded must not hang."""

    settings: ClassVar[EnduroSettings]

    def __init__(self) -> None:
        self._answers: list[Sequence[RawValue]] = []
        self._tasks: list[Json] = []

    @workflow.signal(dynamic=True)
    def signal(self, name: str, arguments: Sequence[RawValue]) -> None:
        if name == wire.DECISION_RESPONSE:
            self._answers.append(arguments)

    @workflow.run
    async def run(self, arguments: Sequence[RawValue]) -> Json:
        name = workflow.info().workflow_type
        try:
            if name == self.settings.preprocessing_workflow:
                result = await self._preprocess(_decoded(arguments))
            elif name == self.settings.poststorage_workflow:
                result = await self._activity(POSTSTORE, _decoded(arguments))
            elif name == self.settings.postbatch_workflow:
                result = await self._activity(POSTBATCH, _decoded(arguments))
            else:
                raise LookupError(f"No workflow is named {name}. Check workflowName in Enduro's configuration.")
        except Exception as error:
            if is_cancelled_exception(error):
                raise
            result = wire.system_error("Fatal", str(error.__cause__ or error), workflow.now(), self._tasks)
        if name == self.settings.postbatch_workflow:
            return wire.without_tasks(result)
        return result if name == self.settings.poststorage_workflow else {"RelativePath": ""} | result

    async def _preprocess(self, params: object) -> Json:
        result, reviews = await self._activity(PREPROCESS, params, None, None), list[Json]()
        while (question := result.get("Question")) is not None:
            self._tasks, asked = [*reviews, *result["Tasks"]], workflow.now()
            if await self._ask(question) == wire.REJECT:
                last = wire.task("Review", wire.CONTENT_ERROR, f"Rejected in review. {question}", asked, workflow.now())
                return wire.result(wire.CONTENT_ERROR, [*self._tasks, last])
            reviews.append(wire.task("Review", wire.SUCCESS, f"Accepted in review. {question}", asked, workflow.now()))
            self._tasks = list(reviews)
            # Nothing was kept while the question was open, so the checks run again. What has changed is asked anew.
            result = await self._activity(PREPROCESS, params, workflow.now().isoformat(), result.get("About"))
        return result | {"Tasks": [*reviews, *result["Tasks"]]}

    async def _ask(self, question: str) -> str:
        if (parent := workflow.info().parent) is None:
            raise LookupError("The package needs a review, but this workflow has no parent to ask.")
        self._answers.clear()
        handle = workflow.get_external_workflow_handle(parent.workflow_id, run_id=parent.run_id)
        await handle.signal(wire.DECISION_REQUEST, {"Message": question, "Options": [wire.CONTINUE, wire.REJECT]})
        await workflow.wait_condition(lambda: bool(self._answers))
        answer = _decoded(self._answers[0])
        option = answer.get("Option") if isinstance(answer, dict) else None
        if option not in (wire.CONTINUE, wire.REJECT):
            raise LookupError(f"The answer {option!r} is none of the options that were offered.")
        return str(option)

    async def _activity(self, name: str, *arguments: object) -> Json:
        result: Json = await workflow.execute_activity(
            name,
            args=arguments,
            start_to_close_timeout=timedelta(days=30),
            heartbeat_timeout=timedelta(seconds=self.settings.heartbeat_seconds),
            retry_policy=_LOST_WORKER,
        )
        return result


def _decoded(arguments: Sequence[RawValue]) -> Any:
    return workflow.payload_converter().from_payload(arguments[0].payload) if arguments else None
