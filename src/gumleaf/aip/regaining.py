"""Joins two histories of one asset: that which went on after a loss, and a copy that still has what was lost."""

from attrs import evolve

from gumleaf.aip.history import Commit, History, next_in_place
from gumleaf.storage import ocfl
from gumleaf.storage.ocfl import NextVersion


def regained(ours: History, theirs: History) -> list[Commit]:
    """Their versions and revisions in whose place we have only a note, or the traces of a deletion."""
    pairs = zip(ours.commits, theirs.commits, strict=False)
    return [their for our, their in pairs if their.is_a_change and not our.is_a_change and our.at != their.at]


def joined(ours: History, theirs: History) -> History | None:
    """Theirs as far as it goes, and then ours. None where the two do not fit together.

    Our tombstones are left out, so that each deletion is carried out again on what has come back.
    """
    shared = 0
    for our, their in zip(ours.commits, theirs.commits, strict=False):
        if our.is_a_change and our.at != their.at:
            break
        shared += 1
    following = next((commit for commit in ours.commits[shared:] if commit.is_a_change), None)
    if regained(ours, theirs)[-1].number > shared or (following and not _can_follow(following, ours, theirs, shared)):
        return None
    history = History.of(ocfl.as_of(theirs.inventory, shared))
    for commit, version in zip(ours.commits[shared:], ours.inventory.versions[shared:], strict=True):
        written = {file.path.rpartition("/")[2]: file for file in version.added}
        again = NextVersion(version.at, version.user, version.message, version.files)
        if not commit.is_a_change and commit.kind != "erased":
            kind = commit.kind if commit.kind == "findings" else "note"
            again = evolve(next_in_place(history, kind, version.user), at=version.at)
            written = written if commit.kind == kind else {}
        history = History.of(ocfl.extended(history.inventory, history.asset_id, again, written))
    return history


def _can_follow(commit: Commit, ours: History, theirs: History, shared: int) -> bool:
    """A version from a SIP stands alone. Any other commit points into files that a deletion may have rewritten."""
    pairs = zip(ours.commits[:shared], theirs.commits, strict=False)
    has_the_same_base = all(our.files == their.files for our, their in pairs if our.is_a_change)
    return commit.place > theirs.commits[shared - 1].place and (commit.kind == "content" or has_the_same_base)
