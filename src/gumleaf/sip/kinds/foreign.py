"""Other METS packages, such as E-ARK's and DSpace's. They are verified by their METS files and kept whole."""

import copy
from collections.abc import Iterator
from pathlib import Path

from gumleaf.base.problems import Code, ContentError, Problem
from gumleaf.metadata import mets, writing, xml
from gumleaf.metadata.xml import HREF, Element, M
from gumleaf.model import names
from gumleaf.model.claims import Claim, Findings
from gumleaf.sip import verify
from gumleaf.sip.extract import Entry, Tree
from gumleaf.sip.kinds.package import Reading, root_mets, without_litter

MAX_CARRIED_BYTES = 64 << 20


def recognise(tree: Tree, _work: Path) -> "Foreign | None":
    name = root_mets(tree)
    return Foreign(tree, name) if name else None


class Foreign:
    kind = "mets"
    content_prefix = ""
    where_the_id_goes = "Put it in OBJID of the METS"

    def __init__(self, tree: Tree, name: str) -> None:
        self.tree, self._name = tree, name
        self._root = mets.parse_any_version(tree.files[name].blob, name)

    def own_id(self) -> str | None:
        return mets.own_id(self._root)

    def read(self) -> Reading:
        files = self.tree.files
        findings = Findings()
        sections: list[tuple[str, bool]] = []
        matches = verify.Matches([], [])
        waiting, seen = [self._name], {self._name}
        for name in waiting:
            try:
                root = self._root if name == self._name else mets.parse_any_version(files[name].blob, name)
            except ContentError as error:
                findings += Findings(error.problems)
                continue
            claims, noticed = mets.claims(root, name)
            listed, pointed = verify.match(claims, files), verify.match(_pointers(root, name), files)
            findings += noticed
            matches.found.extend(listed.found)
            matches.missing.extend(listed.missing + pointed.missing)
            sections += descriptive_sections(root, name, self.tree)
            nested = sorted((pointed.paths | set(filter(names.is_mets, listed.paths))) - seen)
            nested = [
                path
                for path in nested
                if path.lower().endswith(".xml") and (path in pointed.paths or _is_mets(files[path]))
            ]
            seen.update(nested)
            waiting += nested
        findings += verify.verify_unpacked(matches, files)
        known = matches.paths | seen
        content = without_litter(files, known)
        message = "No METS of the package lists this file. It is kept all the same."
        extra = tuple(Problem(Code.FILE_UNLISTED, path, message) for path in sorted(content.keys() - known))
        formats = {path: claim.format for path, claim in matches.found if claim.format}
        return Reading(
            content,
            self.tree.folders,
            findings + Findings(warnings=extra),
            sections,
            declared_formats=formats,
            verified_documents=seen,
            has_own_mets=True,
        )


def _is_mets(entry: Entry) -> bool:
    """A deposited file may be called mets.xml without being a part of the package's structure."""
    try:
        mets.parse(entry.blob, entry.path)
    except ContentError:
        return False
    return "/data/" not in f"/{entry.path}"


def _local(name: str, locator: Element) -> Claim:
    folder = name.rpartition("/")[0]
    return Claim(tuple(f"{folder}/{form}" if folder else form for form in mets.spellings(locator.get(HREF, ""))), name)


def _pointers(root: Element, name: str) -> list[Claim]:
    """Nested METS files. A pointer to another package, as DSpace writes for a parent or child, is no claim."""
    pointers = [p for p in mets.own_sections(root, "structMap", "mptr") if not mets.is_remote(p)]
    return [_local(name, pointer) for pointer in pointers if pointer.get(HREF, "").lower().endswith(".xml")]


def descriptive_sections(root: Element, name: str, tree: Tree) -> Iterator[tuple[str, bool]]:
    """The descriptive metadata of a METS, wrapped or in files of its own, for the METS that gumleaf generates."""
    for section in root.iterchildren(f"{M}dmdSec"):
        for data in section.iterfind(f"{M}mdWrap/{M}xmlData"):
            yield writing.carried_section(name, [_defused(child) for child in data.iterchildren("{*}*")])
        for data in section.iterfind(f"{M}mdWrap/{M}binData"):
            yield f'<mdWrap MDTYPE="OTHER"><binData>{xml.escape(data.text or "")}</binData></mdWrap>', False
        references = [_local(name, r) for r in section.iterchildren(f"{M}mdRef") if not mets.is_remote(r)]
        for path, _ in verify.match(references, tree.files).found:
            yield from file_section(path, tree.files[path])
    fields = [(key, root.get(key, "")) for key in ("OBJID", "LABEL")]
    fields += [("agent", xml.text_of(agent)) for agent in root.iterfind(f"{M}metsHdr/{M}agent/{M}name")]
    fields = [("Title" if key == "LABEL" else key, value) for key, value in fields if value.strip()]
    if fields:
        yield writing.fields_section(name, fields)


def file_section(path: str, entry: Entry) -> Iterator[tuple[str, bool]]:
    """A metadata file, as XML or else as text. One that is neither stays just a file."""
    if entry.size > MAX_CARRIED_BYTES:
        return
    try:
        yield writing.carried_section(path, [_defused(xml.parse(entry.blob, path))])
    except ContentError:
        text = Path(entry.blob).read_text(encoding="utf-8-sig", errors="replace")
        if "\0" not in text and text.strip():
            yield writing.fields_section(path, [("text", text)])


def _defused(element: Element) -> Element:
    """A copy that cannot be taken for a part of the METS around it, nor make that METS need other schemas."""
    carried = copy.deepcopy(element)
    for part in carried.iter("{*}*"):
        part.attrib.pop("{http://www.w3.org/2001/XMLSchema-instance}type", "")
        part.attrib.pop("{http://www.w3.org/XML/1998/namespace}id", "")
        if str(part.tag).startswith((M, f"{{{xml.LMER_OBJECT}}}")):
            part.tag = f"{{{writing.FIELDS}}}{xml.local_name(part)}"
    return carried
