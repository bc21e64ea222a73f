"""For programs that call a flow directly."""

from gumleaf.flows.runtime.engine import Unsuccessful

__all__ = ["Unsuccessful"]
