"""Reads a METS document: what it says of itself, and what it says about files."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from typing import Self

from attrs import frozen

from gumleaf.base.problems import Code, Problem, rejection
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.text import count
from gumleaf.metadata import fixity, hrefs, marks, mets2, xml
from gumleaf.metadata.document import Document, Part
from gumleaf.metadata.xml import HREF, LMER_FILE, LMER_OBJECT, PERSISTENT_IDENTIFIER, Element, M
from gumleaf.model import aip_layout, names
from gumleaf.model.claims import Claim, Findings

_MAX_FORMAT = 1000
_PICTURE = re.compile(r"\.(tiff?|jpe?g|jp2|png)$", re.IGNORECASE)


@frozen
class Summary:
    is_mets: bool
    is_mets_2: bool
    objid: str
    label: str
    identifier: str | None
    """The first persistentIdentifier with any text. Empty if there are only blank ones."""
    has_lmer: bool
    has_header: bool
    is_written_by_gumleaf: bool
    """By `pack`, or for a package without a native METS."""
    is_from_a_dip: bool
    origin: marks.Origin | None

    @property
    def own_id(self) -> str | None:
        return self.identifier or self.objid or None


class Mets(Document):
    """A METS 2 document is read under the element names of METS 1."""

    _is_mets_2 = False

    def prepared(self, part: Part) -> Part:
        if part.root.tag == mets2.ROOT:
            self._is_mets_2 = True
        if self._is_mets_2:
            mets2.rename(part.root)
        return part

    @cached_property
    def summary(self) -> Summary:
        """Reading it also shows the whole document to be well-formed."""
        identifier, has_lmer, has_header, roles, origin = None, False, False, set(), None
        for part in self.parts():
            root = part.root
            for element in part.iter(PERSISTENT_IDENTIFIER):
                identifier = identifier or "".join(element.itertext()).strip()
            has_lmer = has_lmer or any(True for _ in part.iter(f"{{{LMER_OBJECT}}}*", f"{{{LMER_FILE}}}*"))
            has_header = has_header or root.find(f"{M}metsHdr") is not None
            for agent in own(part, "agent"):
                if agent.findtext(f"{M}name") == marks.AGENT:
                    roles.add(agent.get("ROLE"))
            for element in own(part, "altRecordID"):
                origin = origin or marks.origin_in(element)
        return Summary(
            is_mets=root.tag == f"{M}mets",
            is_mets_2=self._is_mets_2,
            objid=root.get("OBJID", "").strip(),
            label=root.get("LABEL", ""),
            identifier=identifier,
            has_lmer=has_lmer,
            has_header=has_header,
            is_written_by_gumleaf="CREATOR" in roles,
            is_from_a_dip="ARCHIVIST" in roles,
            origin=origin,
        )

    def checked(self) -> Self:
        if not self.summary.is_mets:
            message = f"The root element must be mets in the namespace {xml.METS}."
            raise rejection(Code.METS_INVALID, message, self.name)
        return self

    def elements(self, *tags: str) -> Iterator[Element]:
        """Each is valid until the next is asked for."""
        for part in self.parts():
            yield from own(part, *tags)

    def leading_sections(self) -> Iterator[Element]:
        """The dmdSecs before the file list, which is not read. In a METS that gumleaf wrote, that is all of them."""
        return takewhile(lambda element: element.tag == f"{M}dmdSec", self.elements("dmdSec", "fileSec"))

    def claims(self, findings: Findings | None = None) -> Iterator[Claim]:
        """What it says about local files, with paths from the package's root. What is amiss goes to `findings`."""
        return _Claims(self, findings or Findings()).read()


def own(part: Part, *tags: str) -> Iterator[Element]:
    """Elements of the document itself, and not of a METS that it carries as metadata."""
    qualified = [f"{M}{tag}" for tag in tags]
    carried = {element for data in part.root.iter(f"{M}xmlData") for element in data.iterdescendants(*qualified)}
    return (element for element in part.iter(*qualified) if element not in carried)


def own_sections(part: Part, *tags: str) -> Iterator[Element]:
    """The same for qualified tags, and with the large ones that go on in this part."""
    found = part.with_continued(*tags)
    return (section for section in found if next(section.iterancestors(f"{M}xmlData"), None) is None)


def descriptive_links(element: Element) -> list[str]:
    """METS 2 has one attribute for all links."""
    return (element.get("DMDID") or element.get("MDID", "")).split()


def declared_checksums(described: Element) -> fixity.Checksums:
    """Of a `file` or an `mdRef`, from its attributes."""
    checksum = described.get("CHECKSUM", "").strip()[: fixity.MAX_CHARACTERS]
    label = described.get("CHECKSUMTYPE", "")[: fixity.MAX_CHARACTERS]
    return ((label or "an unnamed algorithm", checksum),) if checksum else ()


def is_deleted(described: Element) -> bool:
    """Archivematica goes on listing the files that it has deleted."""
    return any(group.get("USE") == "deleted" for group in described.iterancestors(f"{M}fileGrp"))


def recorded_checksums(document: Mets) -> fixity.Recorded:
    tags = f"{M}techMD", f"{M}digiprovMD"
    sections = ((part, section) for part in document.parts() for section in own_sections(part, *tags))
    return fixity.Recorded(sections, lambda: document.elements("file"))


def invalid(name: str, line: int | None, cause: str) -> Problem:
    return Problem(Code.METS_INVALID, name, f"Line {line}: {cause}. Correct the METS.")


class _Claims:
    def __init__(self, document: Mets, findings: Findings) -> None:
        self._document, self._findings, self._name = document, findings, document.name
        self._folder = document.name.rpartition("/")[0]
        self._is_generated = document.summary.is_written_by_gumleaf
        self._recorded = recorded_checksums(document)
        self._noted: Spool[str] = Spool()
        self._formats: DiskDict[str] = DiskDict()
        for part in document.parts():
            for element in part.iter(f"{{{LMER_FILE}}}format"):
                for section in element.iterancestors(f"{M}techMD"):
                    self._formats.add(section.get("ID", ""), xml.text_of(element)[:_MAX_FORMAT])

    def read(self) -> Iterator[Claim]:
        is_of_an_aip = aip_layout.may_be_its_mets(self._name)
        for element in self._document.elements("file", "mdRef"):
            if is_of_an_aip and is_deleted(element):
                continue
            if element.tag == f"{M}file":
                locators = list(element.iterchildren(f"{M}FLocat"))
                local = [locator for locator in locators if not hrefs.is_remote(locator)]
                if not local:
                    self._note_absence(element, locators)
            else:
                local = [element] if element.get(HREF) and not hrefs.is_remote(element) else []
            for locator in local:
                if claim := self._claim(element, locator):
                    yield claim
        if self._noted:
            message = (
                f"{count(len(self._noted), 'file')} of pages that the package has, such as this, lie elsewhere. "
                "The references are kept, and nothing is downloaded."
            )
            self._findings.warnings.append(Problem(Code.FILE_REMOTE, next(iter(self._noted)), message))

    @cached_property
    def _copies_for_a_viewer(self) -> DiskDict[bool]:
        """By ID, true of a file that is no master, if the package has the scan of every page that points to it."""
        scans: DiskDict[None] = DiskDict()
        found: DiskDict[bool] = DiskDict()
        for locator in self._document.elements("FLocat"):
            file, *_ = holders = list(locator.iterancestors(f"{M}file", f"{M}fileGrp")) or [locator]
            id, use = file.get("ID", ""), " ".join(one.get("USE", "") for one in holders).lower()
            if hrefs.is_remote(locator):
                if re.search("master|original|archiv|preserv", use):
                    found[id] = False
            elif _PICTURE.search(locator.get(HREF, "")) and not re.search(r"thumb|preview|\bmin\b", use):
                scans.add(id, None)
        of_the_whole, pages = list[str](), set[bool]()
        for division in self._document.elements("div"):
            ids = [one.get("FILEID", "") for one in division.iterchildren(f"{M}fptr")]
            if (kind := division.get("TYPE", "").lower()) == "page":
                pages.add(has_a_scan := any(id in scans for id in ids))
                for id in ids:
                    found[id] = has_a_scan and found.get(id, True)
            of_the_whole += ids if kind == "physsequence" else []
        for id in of_the_whole:
            found.add(id, pages == {True})
        return found

    def _note_absence(self, file: Element, locators: list[Element]) -> None:
        if file.find(f"{M}FContent") is not None:
            message = f"The file {file.get('ID')} is embedded in the METS. It is kept there, and was not verified."
            self._findings.warnings.append(Problem(Code.CHECKSUM_UNVERIFIED, self._name, message))
        elif locators and self._copies_for_a_viewer.get(file.get("ID", "")):
            self._noted.append(locators[0].get(HREF, ""))
        elif locators:
            message = "The package is incomplete: this file lies elsewhere, and nothing is downloaded. Include it."
            self._findings.problems.append(Problem(Code.FILE_REMOTE, locators[0].get(HREF, ""), message))
        elif next(file.iterancestors(f"{M}file"), None) is None:
            self._findings.problems.append(invalid(self._name, file.sourceline, "file needs an FLocat"))

    def _claim(self, described: Element, locator: Element) -> Claim | None:
        name, href, problems = self._name, locator.get(HREF, ""), self._findings.problems
        forms, size = hrefs.spellings(href, self._folder), described.get("SIZE", "").strip()
        if names.escapes(forms[0]):
            message = f"{name} points outside the package. Use a path relative to {name}."
            problems.append(Problem(Code.UNSAFE_PATH, href, message))
        elif not forms[0]:
            problems.append(invalid(name, locator.sourceline, f"{xml.local_name(locator)} needs an xlink:href"))
        elif size and not re.fullmatch(r"\+?[0-9]{1,19}", size):
            cause = f"SIZE must be a number of bytes, not {size[:50]!r}"
            problems.append(invalid(name, described.sourceline, cause))
        else:
            keys = described.get("ADMID", "").split()
            declared = next((self._formats[key] for key in keys if key in self._formats), "")
            return Claim(
                forms,
                name,
                int(size) if size else None,
                declared_checksums(described),
                declared or described.get("MIMETYPE", "")[:_MAX_FORMAT],
                self._recorded.of(described) if described.tag == f"{M}file" else (),
                self._is_generated,
            )
        return None
