"""The warm processes of the desk and of a large job."""

import os
from contextlib import ExitStack
from functools import partial

import psutil
import pytest

from gumleaf import SystemFault
from gumleaf.flows.runtime.pool import Pool


def test_a_process_serves_call_after_call_and_its_death_is_an_error(site):
    with ExitStack() as stack:
        stack.callback((pool := Pool(site._home, {})).stop)
        first = pool.do(os.getpid)
        pool.stop_idle(600)
        assert pool.do(os.getpid) == first
        with pytest.raises(SystemFault, match="ended"):
            pool.do(partial(os._exit, 1))
        assert not psutil.pid_exists(first)
    with pytest.raises(SystemFault, match="ended"):
        pool.do(os.getpid)
