"""Other METS packages, such as E-ARK's and DSpace's. They are verified by their METS files and kept whole."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from gumleaf.base.problems import Code, ContentError, Problem
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.metadata import hrefs
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.writing import Section
from gumleaf.metadata.xml import HREF
from gumleaf.model import names
from gumleaf.model.claims import Claim
from gumleaf.sip.files import PackageFile, Tree
from gumleaf.sip.kinds import carrying
from gumleaf.sip.kinds.package import Reading, root_mets
from gumleaf.sip.verify import Match, Verification


def recognise(tree: Tree, _work: Path) -> "Foreign | None":
    name = root_mets(tree)
    return Foreign(tree, name) if name else None


class Foreign:
    kind = "mets"
    content_prefix = ""
    where_the_id_goes = "Put it in OBJID of the METS"

    def __init__(self, tree: Tree, name: str) -> None:
        self.tree = tree
        self._document = Mets(tree.files[name].on_its_own(), name).checked()
        self._sound: Spool[str] = Spool()

    def own_id(self) -> str | None:
        return self._document.summary.own_id

    def read(self, verification: Verification) -> Reading:
        files, findings = self.tree.files, verification.findings
        seen: DiskDict[None] = DiskDict([(self._document.name, None)])
        waiting = deque(seen)
        while waiting:
            name = waiting.popleft()
            verification.note_listed([Match(Claim((name,), name), name, files[name])])
            try:
                document = self._opened(name).checked()
            except ContentError as error:
                findings.problems.extend(error.problems)
                continue
            self._sound.append(name)
            nested: set[str] = set()
            verification.verify(_noting_mets_files(verification.located(document.claims(findings)), nested))
            nested.update(match.path for match in verification.located(_pointers(document)))
            waiting.extend(path for path in sorted(nested) if seen.add(path, None))
        message = "No METS of the package lists this file. It is kept all the same."
        unlisted = files.without_litter().paths_not_in(verification.listed)
        findings.warnings.extend(Problem(Code.FILE_UNLISTED, path, message) for path in unlisted)
        return Reading(self.tree, self._sections, is_verified_document=seen.__contains__, has_own_mets=True)

    def _opened(self, name: str) -> Mets:
        return self._document if name == self._document.name else Mets(self.tree.files[name].on_its_own(), name)

    def _sections(self) -> Iterator[Section]:
        for name in self._sound:
            yield from carrying.sections_of_mets(self._opened(name), self.tree.files)


def _noting_mets_files(matches: Iterable[Match], found: set[str]) -> Iterator[Match]:
    for match in matches:
        if names.is_mets(match.path) and _is_mets(match.file):
            found.add(match.path)
        yield match


def _is_mets(file: PackageFile) -> bool:
    """A deposited file may be called mets.xml without being a part of the package's structure."""
    try:
        return "/data/" not in f"/{file.path}" and Mets(file.on_its_own(), file.path).summary.is_mets
    except ContentError:
        return False


def _pointers(document: Mets) -> Iterator[Claim]:
    """Nested METS files. A pointer to another package, as DSpace writes for a parent or child, is no claim."""
    for pointer in document.elements("mptr"):
        if not hrefs.is_remote(pointer) and pointer.get(HREF, "").lower().endswith(".xml"):
            yield Claim(carrying.paths_meant(document, pointer), document.name)
