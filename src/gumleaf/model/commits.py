"""What a commit is to its asset."""

from typing import Literal

from attrs import frozen

CommitKind = Literal["content", "edit", "metadata", "parity", "findings", "note", "tombstone", "erased"]
"""A `content` commit is a version that stands alone. A `metadata` commit is a revision of the version before it.

An `edit` commit is a version whose tar has only the new bytes. Its other files lie in earlier tars.
A `parity` commit adds parity for earlier ones. It has the files and the record of the commit before it.
So have `findings`, which are what an examination has found to be different; a `note`, which uses up the number of a
lost commit or says that lost ones are back; and a `tombstone`, which records a deletion.
A commit of which a deletion has left nothing is `erased`.
"""


@frozen
class Position:
    """Where a commit stands in its asset's history."""

    kind: CommitKind
    version: int
    revision: int

    @property
    def is_a_change(self) -> bool:
        """Whether it made a version or a revision that can be retrieved."""
        return self.kind in ("content", "edit", "metadata")

    @property
    def is_a_version(self) -> bool:
        """Whether it wrote a tar and a file list."""
        return self.kind in ("content", "edit")

    @property
    def place(self) -> tuple[int, int]:
        """It only ever grows, even where commits are lost."""
        return self.version, self.revision


def kind_in_format_1(revision: int) -> CommitKind:
    """That format has only these two kinds, and does not name them."""
    return "content" if revision == 1 else "metadata"
