"""The archive as commands use it."""

from typing import TypeVar

from gumleaf.api import Archive
from gumleaf.base.home import Home
from gumleaf.cli import standby
from gumleaf.model.operation import Operation

T = TypeVar("T")


class CommandedArchive(Archive):
    def run(self, operation: Operation[T]) -> T:
        with standby.reached(Home(self.home), operation) as warm:
            return warm.run(self.actor, operation.from_here()) if warm else super().run(operation)
