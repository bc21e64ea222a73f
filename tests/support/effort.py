"""`make test` samples the slowest sweeps, and `make soak` takes them whole."""

import os

IS_THOROUGH = bool(os.environ.get("GUMLEAF_TEST_THOROUGH"))


def effort(quick, thorough):
    return thorough if IS_THOROUGH else quick
