"""Outcomes as a person reads them. Results, JSON, the log and states keep the names, of which some are koala's."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from gumleaf.base.problems import Code
from gumleaf.base.text import count

if TYPE_CHECKING:
    from gumleaf.model.results import AuditResult

NEW_VERSION, FILLED, TOMBSTONE = "new version", "filled", "tombstone"
_OF_AN_OPERATION = {
    ("duplicate", "edit"): "unchanged",
    ("duplicate", "edit-sheet"): "unchanged",
    ("unchanged", "examine"): "examined",
    ("unchanged", "examination"): "examined",
}


def word(outcome: str, operation: str = "") -> str:
    """`operation` may also be the type of an entry of the log."""
    usual = NEW_VERSION if outcome == "migrated" else outcome.replace("_", " ")
    return _OF_AN_OPERATION.get((outcome, operation), usual)


def of_an_audit(result: "AuditResult") -> str:
    """It is `filled` where a location that never had the asset has got it, and nothing was damaged."""
    if result.is_deleted and result.outcome == "good":  # That would read as if the asset were back.
        return TOMBSTONE
    found = {problem.code for problem in result.problems} - {Code.COPY_COLD}
    return FILLED if result.outcome == "repaired" and found == {Code.COPY_FILLED} else result.outcome


def tally(words: Iterable[str]) -> str:
    """Such as "3 stored, 2 new versions", the commonest first."""
    counts = Counter(words).most_common()
    return ", ".join(
        count(number, word) if word in (NEW_VERSION, TOMBSTONE) else f"{number:,} {word}" for word, number in counts
    )
