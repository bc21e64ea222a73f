"""How the files of a SIP differ from those of a stored version."""

from collections import Counter
from collections.abc import Iterable, Iterator

from attrs import field, frozen

from gumleaf.base.spill import DiskDict
from gumleaf.model.files import FileRecord, side_by_side
from gumleaf.model.results import Changes
from gumleaf.sip.files import Files


@frozen
class Difference:
    changes: Changes = field(factory=Changes)
    before: int = 0
    """How many files the stored version has."""
    lost: int = 0
    """How many of the removed files do not come under another name."""


def paired(stored: Iterable[FileRecord], content: Files) -> Iterator[tuple[FileRecord | None, FileRecord | None]]:
    """By path. `stored` is in the order of its paths."""
    sent = (FileRecord("content", path, "", 0, digests=file.digests) for path, file in content.pairs())
    return side_by_side(stored, sent)


def between(stored: Iterable[FileRecord], content: Files) -> Difference:
    counts: Counter[str] = Counter()
    balance: DiskDict[int] = DiskDict()
    for was, now_is in paired(stored, content):
        if was and now_is:
            counts["kept" if was.sha256 == now_is.sha256 else "changed"] += 1
        elif file := was or now_is:
            counts["removed" if was else "added"] += 1
            balance[file.sha256] = balance.get(file.sha256, 0) + (1 if was else -1)
    changes = Changes(counts["added"], counts["changed"], counts["removed"])
    return Difference(changes, counts.total() - counts["added"], sum(max(n, 0) for _, n in balance.pairs()))
