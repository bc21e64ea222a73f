"""What a reader of one kind of package provides."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Protocol

from attrs import field, frozen

from gumleaf.metadata.mets import Mets
from gumleaf.metadata.writing import Section
from gumleaf.model.exports import Rights
from gumleaf.sip.files import PackageFile, Tree
from gumleaf.sip.verify import Verification


@frozen
class Reading:
    content: Tree
    """Its litter is not content."""
    sections: Callable[[], Iterable[Section]] = tuple
    """Descriptive metadata for the METS that gumleaf generates."""
    mets: tuple[PackageFile, Mets] | None = None
    """The package's own METS, where that is to be the asset's."""
    is_verified_document: Callable[[str], bool] | None = None
    """Tells the METS files or manifests whose checksums the reader has verified, so that none is read twice."""
    has_own_mets: bool = False
    tag_encoding: str = "UTF-8"
    """Of the text files beside a bag's payload."""
    kept_as: Callable[[str], str | None] = str
    """The name under which a file that is no content is kept. None for one of gumleaf's that only repeats others."""
    rights: Rights | None = None
    """Those that it had in the archive that exported it."""
    original_paths: Mapping[str, str] = field(factory=dict)
    """Of the files that were moved there, by their present paths."""


class Package(Protocol):
    kind: str
    content_prefix: str
    where_the_id_goes: str
    tree: Tree

    def own_id(self) -> str | None: ...

    def read(self, verification: Verification) -> Reading:
        """Applies the kind's own rules. What they find goes to `verification`, which is of the files of `tree`."""


def top_files(tree: Tree) -> Iterator[str]:
    """The files at the root that may describe the package."""
    return (path for path in tree.files.describing_the_package() if "/" not in path)


def root_mets(tree: Tree) -> str | None:
    found = (path for path in top_files(tree) if path.lower() == "mets.xml")
    return min(found, key=lambda path: path != "mets.xml", default=None)
