"""Works the inbox within the test's own process."""

import threading

import pytest

from gumleaf.flows.runtime.run import Run
from gumleaf.service.inbox_worker import drain
from gumleaf.storage import commits


class Killed(BaseException):
    pass


def sweep(site):
    return drain(site._home, threading.Event())


def killed_after_the_commit_point(site):
    def die(*_):
        raise Killed

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(commits, "_publish", die)
        patch.setattr(Run, "clear", lambda run: None)  # A killed process clears nothing away.
        sweep(site)
