"""Other METS packages, such as E-ARK's and DSpace's. They are verified by their METS files and kept whole."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from gumleaf.base.problems import Code, ContentError, Problem
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.metadata import hrefs
from gumleaf.metadata.mets import Mets, declared_checksums, is_deleted
from gumleaf.metadata.writing import Section
from gumleaf.metadata.xml import HREF, M
from gumleaf.model import aip_layout
from gumleaf.model.claims import Claim, Findings
from gumleaf.sip.checksums import stale
from gumleaf.sip.files import Files, PackageFile, Tree
from gumleaf.sip.kinds import carrying, renamed_mets, text_files
from gumleaf.sip.kinds.package import Reading, root_mets
from gumleaf.sip.verify import Match, Verification

_OF_A_REPRESENTATION = re.compile(r"(^|/)(representations/[^/]+|submission)/mets\.xml\Z", re.IGNORECASE)


def recognise(tree: Tree, _work: Path) -> "Foreign | None":
    name = root_mets(tree)
    return Foreign(tree, Mets(tree.files[name].on_its_own(), name).checked()) if name else None


def recognise_by_content(tree: Tree, top: str) -> "Foreign | None":
    """For a METS under another name in the folder `top`, or in Rosetta's `content/` there."""
    document = renamed_mets.find(tree.files, top)
    if document is None and tree.files.has_any_below(f"{top}content/streams/"):
        document = renamed_mets.find(tree.files, f"{top}content/")
    return Foreign(tree, document, could_be_plain=True) if document else None


class Foreign:
    kind = "mets"
    content_prefix = ""
    where_the_id_goes = "Put it in OBJID of the METS"

    def __init__(self, tree: Tree, document: Mets, *, could_be_plain: bool = False) -> None:
        self.tree, self._document, self._could_be_plain = tree, document, could_be_plain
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
            claims = (_from_its_folder(claim, files) for claim in document.claims(findings))
            verification.verify(_noting_mets_files(verification.located(claims), nested))
            _warn_of_unreadable_text(document, files, findings)
            nested.update(match.path for match in verification.located(_pointers(document)))
            waiting.extend(path for path in sorted(nested) if seen.add(path, None))
        if aip_layout.may_be_its_mets(self._document.name):
            verification.verify(verification.located(_of_the_deleted_that_are_there(self._document, verification)))
            _judge_as_an_aip(self._document.name, findings)
        if self._could_be_plain:
            # An earlier release may have stored it as a plain package, faults and all. Sent again, it is a duplicate.
            findings.damage.extend(findings.problems)
            findings.problems = Spool()
        message = "No METS of the package lists this file. It is kept all the same."
        unlisted = files.without_litter().paths_not_in(verification.listed)
        findings.warnings.extend(Problem(Code.FILE_UNLISTED, path, message) for path in unlisted)
        return Reading(self.tree, self._sections, is_verified_document=seen.__contains__, has_own_mets=True)

    def _opened(self, name: str) -> Mets:
        return self._document if name == self._document.name else Mets(self.tree.files[name].on_its_own(), name)

    def _sections(self) -> Iterator[Section]:
        for name in self._sound:
            yield from carrying.sections_of_mets(
                self._opened(name), self.tree.files, is_top=name == self._document.name
            )


def _of_the_deleted_that_are_there(document: Mets, verification: Verification) -> Spool[Claim]:
    """An AIP need not have what Archivematica has deleted, and another file may have taken its path."""
    claims = Spool[Claim]()
    unlisted = DiskDict[None]((one, None) for one in verification.files.paths_not_in(verification.listed))
    for file in filter(is_deleted, document.elements("file")):
        meant = (path for at in file.iterchildren(f"{M}FLocat") for path in carrying.paths_meant(document, at))
        if path := next(filter(unlisted.__contains__, meant), None):
            claims.append(Claim((path,), document.name, checksums=declared_checksums(file)))
    return claims


def _judge_as_an_aip(source: str, findings: Findings) -> None:
    """As if it had come in its bag. Nobody can send what Archivematica has lost, so a person decides on that."""
    found, findings.problems = findings.problems, Spool()
    for one in found:
        if one.code == Code.FILE_MISSING:
            findings.review.append(one)
        elif one.code in (Code.CHECKSUM_MISMATCH, Code.SIZE_MISMATCH):
            findings.problems.extend(stale.set_aside([one], source, findings))
        else:
            findings.problems.append(one)
    findings.damage = Spool(stale.set_aside(findings.damage, source, findings))


def _from_its_folder(claim: Claim, files: Files) -> Claim:
    """Other folders count only if the METS's own lacks the file, so that no namesake covers for a damaged one."""
    if any(map(files.find, claim.spellings)):
        return claim
    others = list(hrefs.from_other_folders(claim.spellings, claim.source.rpartition("/")[0]))
    found = next((paths for paths in others if any(map(files.find, paths))), None)
    return claim._replace(spellings=found or sum(others, claim.spellings))


def _warn_of_unreadable_text(document: Mets, files: Files, findings: Findings) -> None:
    for reference in document.elements("mdRef"):
        found = next(filter(None, map(files.find, carrying.paths_meant(document, reference))), None)
        if found and not hrefs.is_remote(reference):
            findings.warnings.extend(text_files.unreadable(*found))


def _noting_mets_files(matches: Iterable[Match], found: set[str]) -> Iterator[Match]:
    """A METS that no `mptr` points to is a part of the structure only where E-ARK has one. Any other is deposited."""
    for match in matches:
        if _OF_A_REPRESENTATION.search(match.path) and _is_mets(match.file):
            found.add(match.path)
        yield match


def _is_mets(file: PackageFile) -> bool:
    try:
        return "/data/" not in f"/{file.path}" and Mets(file.on_its_own(), file.path).summary.is_mets
    except ContentError:
        return False


def _pointers(document: Mets) -> Iterator[Claim]:
    """Nested METS files. A pointer to another package, as DSpace writes for a parent or child, is no claim."""
    for pointer in document.elements("mptr"):
        if not hrefs.is_remote(pointer) and pointer.get(HREF, "").lower().endswith(".xml"):
            yield Claim(carrying.paths_meant(document, pointer), document.name)
