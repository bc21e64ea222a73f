import gc
from contextlib import ExitStack

import pytest

from gumleaf.base.garbage import seldom_collected


@pytest.mark.parametrize(("usual", "meanwhile"), [(700, 20_000), (50_000, 50_000), (0, 0)])
def test_a_program_has_its_threshold_back_after_runs_that_overlap(usual, meanwhile):
    with ExitStack() as restoring, ExitStack() as first:
        restoring.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(usual)
        first.enter_context(seldom_collected())
        with seldom_collected():
            first.close()
            assert gc.get_threshold()[0] == meanwhile
        assert gc.get_threshold()[0] == usual
