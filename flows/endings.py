"""The states in which flows end, and the callback before them."""

from collections.abc import Callable

from gumleaf.administration import callbacks
from gumleaf.base.problems import Code, GumleafError, Problem
from gumleaf.flows.run import Run, state


def _end_state(name: str) -> Callable[[Run, str], None]:
    def end(run: Run, summary: str) -> None:
        run.note(summary)

    end.__name__ = end.__qualname__ = name
    return state(name)(end)


END = {name: _end_state(name) for name in ("Done", "Held", "LoaderError", "Ready", "OK", "RetrieverError", "Fatal")}


@state("CallbackUrl")
def callback_url(run: Run, callback: str) -> None:
    run.note("Delivered" if send(run, callback) else "Not taken; it will be sent again")


def send(run: Run, callback: str) -> bool:
    """A callback that is not taken stays in the catalogue, and cannot fail the work that it reports."""
    try:
        cause = callbacks.deliver(run.repository, callback)
    except GumleafError as error:
        cause = str(error)
    if cause:
        run.warnings.append(
            Problem(Code.CALLBACK_PENDING, "", f"The callback was not taken ({cause}). It will be sent again.")
        )
    return not cause
