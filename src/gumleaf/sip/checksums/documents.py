"""Reads the checksums in XML that is not a package's own METS: any other METS, PREMIS, and eCH-0160."""

from collections.abc import Iterator

from gumleaf.base.problems import ContentError
from gumleaf.metadata import fixity, mets, mets2, xml
from gumleaf.metadata.xml import HREF, Element, M
from gumleaf.model.claims import Claim
from gumleaf.sip.checksums.statement import Statement
from gumleaf.sip.extract import Entry

_ECH = "{http://bar.admin.ch/arelda/"
_PREMIS_PATHS = (
    "{*}storage/{*}contentLocation/{*}contentLocationValue",
    "{*}objectIdentifier/{*}objectIdentifierValue",
    "{*}originalName",
)


def read(path: str, entry: Entry) -> Statement:
    try:
        root = xml.parse(entry.blob, path)
    except ContentError:
        return Statement(path, [], unread="It is not well-formed XML, or defines entities.")
    if root.tag in (f"{M}mets", mets2.ROOT):
        root = mets2.as_mets_1(root) if root.tag == mets2.ROOT else root
        return Statement(path, list(_of_mets(root, path)), bases=("streams",))
    if str(root.tag).startswith(_ECH):
        return Statement(path, list(_of_ech(root, path)), bases=("..",))
    if xml.local_name(root) in ("premis", "object"):
        # PREMIS has no field that must hold a file's present path, so an object may describe an earlier state.
        return Statement(path, list(_of_premis(root, path)), may_be_stale=True)
    return Statement(path, [])


def _of_mets(root: Element, path: str) -> Iterator[Claim]:
    files = list(mets.own_sections(root, "fileSec", "file"))
    recorded, generated = fixity.by_file(root, files), mets.is_written_by_gumleaf(root)
    located = [(reference, reference) for reference in mets.references(root)]
    for file in files:
        # Archivematica goes on listing the files that it has deleted.
        if not any(group.get("USE") == "deleted" for group in file.iterancestors(f"{M}fileGrp")):
            located += [(file, locator) for locator in file.iterchildren(f"{M}FLocat")]
    for described, locator in located:
        declared, further = mets.declared_checksums(described), recorded.get(described, ())
        if (declared or further) and locator.get(HREF) and not mets.is_remote(locator):
            spellings = mets.spellings(locator.get(HREF, ""))
            yield Claim(spellings, path, checksums=declared, recorded=further, is_generated=generated)


def _of_premis(root: Element, path: str) -> Iterator[Claim]:
    agents = (xml.text_of(name) for name in root.iterfind("{*}agent/{*}agentName"))
    generated = any(name.partition(" ")[0] == mets.AGENT for name in agents)
    for described, checksums in fixity.premis_objects(root):
        written = [xml.text_of(element) for place in _PREMIS_PATHS for element in described.iterfind(place)]
        if spellings := tuple(spelling for text in written for spelling in mets.spellings(text)):
            yield Claim(spellings, path, checksums=checksums, is_generated=generated)


def _of_ech(root: Element, path: str) -> Iterator[Claim]:
    for file in root.iterfind("{*}inhaltsverzeichnis//{*}datei"):
        parts = [part.findtext("{*}name", "").strip() for part in (file, *file.iterancestors("{*}ordner"))]
        label = file.findtext("{*}pruefalgorithmus", "").strip()
        if value := file.findtext("{*}pruefsumme", "").strip():
            yield Claim(("/".join(reversed(parts)),), path, checksums=((label, value),))
