"""What a reader of one kind of package provides."""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

from attrs import field, frozen

from gumleaf.metadata.xml import Element
from gumleaf.model import names
from gumleaf.model.claims import Claim, Findings
from gumleaf.sip.extract import Entry, Tree


@frozen
class Reading:
    content: Mapping[str, Entry]
    folders: Mapping[str, int]
    findings: Findings = field(factory=Findings)
    sections: Sequence[tuple[str, bool]] = ()
    """Descriptive metadata for the METS that gumleaf generates."""
    mets: tuple[Entry, Element] | None = None
    """The package's own METS, where that is to be the asset's."""
    declared_formats: Mapping[str, str] = field(factory=dict)
    claims: tuple[Claim, ...] = ()
    verified_documents: Collection[str] = ()
    """The METS files or manifests whose checksums `findings` answers for."""
    has_own_mets: bool = False


class Package(Protocol):
    kind: str
    content_prefix: str
    where_the_id_goes: str
    tree: Tree

    def own_id(self) -> str | None: ...

    def read(self) -> Reading: ...


def without_litter(files: Mapping[str, Entry], listed: Collection[str] = ()) -> dict[str, Entry]:
    """A listed file is always content."""
    return {path: entry for path, entry in files.items() if path in listed or not names.is_litter(path)}


def root_mets(tree: Tree) -> str | None:
    return min((path for path in tree.files if path.lower() == "mets.xml"), key=lambda p: p != "mets.xml", default=None)
