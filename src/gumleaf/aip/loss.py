"""Commits that an asset once had, and that no copy has any more."""

from attrs import frozen

from gumleaf.aip.history import History
from gumleaf.base.problems import Code, Damage, Problem


@frozen
class Loss:
    intact: History | None
    """What is left."""
    version: int
    revision: int
    """The latest that the asset had. No number is given twice, so that one that was cited never means other bytes."""
    what: str
    has_traces: bool = False
    """Whether storage still has an inventory of them, though none that is sound."""

    @property
    def place(self) -> tuple[int, int]:
        return self.version, self.revision

    @property
    def has_cost_files(self) -> bool:
        return self.intact is None or self.version > self.intact.head.version

    @property
    def sentence(self) -> str:
        return f"Lost from every copy: {self.what}."

    def problem(self, advice: str) -> Problem:
        return Problem(Code.COPY_DAMAGED, "", f"{self.sentence} {advice}")


class Lost(Damage):
    def __init__(self, loss: Loss, collection: str | None = None) -> None:
        """`collection` is its id, if what has lost commits is a collection."""
        advice = "Restore a backup, or send the SIP again."
        if collection:
            advice = f"Restore a backup of the collection {collection}, or go on without: any change to it follows on."
        elif loss.intact:
            if not loss.has_cost_files:
                advice = "Restore a backup, or go on without: any change to it follows on."
            advice += f" What is intact can be retrieved as version {loss.intact.head.version}."
        super().__init__([loss.problem(advice)])
        self.loss = loss
