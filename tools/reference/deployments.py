"""The page of deployments, from the declarations of the operations."""

import inspect
import re
from collections.abc import Iterator

from gumleaf.operations import every_operation
from tools.reference.markdown import prose, table

_OPENING = """# Deployments

Each is a class in `gumleaf.operations`, which `Archive.run` and `Archive.submit` take, and a deployment in
[Prefect](../operators/prefect.md). Schedules are lines of cron, in UTC. Every deployment also takes `home`."""


def paragraphs() -> Iterator[str]:
    yield _OPENING
    for operation in every_operation():
        summary, _, arguments = (inspect.getdoc(operation) or "").partition("Args:")
        facts = [f"The class is `{operation.__name__}`, the least role `{operation.permission.role}`"]
        facts.append(f", and the queue `{operation.queue}`.")
        facts.append(f" It runs at `{operation.schedule}`." if operation.schedule else "")
        facts.append(" All workers share its items." if operation.size == "many items" else "")
        yield f"## {operation.flow_name}/{operation.permission.name}"
        yield prose(summary)
        yield "".join(facts)
        if rows := re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", arguments, re.MULTILINE):
            yield table(["Parameter", "Meaning"], ((f"`{name}`", prose(text)) for name, text in rows))
