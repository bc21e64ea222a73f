"""The page of metrics, from the calls that set them. Setting them takes an archive, so the source is read instead."""

import ast
import inspect
from collections.abc import Iterator

from gumleaf.reporting import metrics
from tools.reference.markdown import table


def paragraphs() -> Iterator[str]:
    yield "# Metrics"
    yield "These are the gauges for [monitoring](../operators/monitoring.md#metrics)."
    yield table(["Gauge", "Meaning"], sorted(_gauges()))


def _gauges() -> Iterator[tuple[str, str]]:
    for node in ast.walk(ast.parse(inspect.getsource(metrics))):
        match node:
            case ast.Call(ast.Name("one"), [ast.Constant(str(name)), ast.Constant(str(meaning)), _]):
                yield f"`gumleaf_{name}`", meaning
            case ast.Call(
                ast.Name("several"), [ast.Constant(str(name)), ast.Constant(str(meaning)), ast.Constant(str(label)), _]
            ):
                yield f"`gumleaf_{name}{{{label}}}`", meaning
