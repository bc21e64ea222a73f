"""Reads the checksums in XML that is not a package's own METS: any other METS, PREMIS, eCH-0160, MHL and DFXML."""

from collections.abc import Iterator

from gumleaf.base import digests
from gumleaf.base.problems import ContentError
from gumleaf.base.spill import Spool
from gumleaf.metadata import fixity, hrefs, marks, mets, xml
from gumleaf.metadata.document import Document
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.xml import HREF, Element, M
from gumleaf.model.claims import Claim
from gumleaf.sip.checksums.statement import Statement
from gumleaf.sip.files import PackageFile

ECH = "{http://bar.admin.ch/arelda/"
_PREMIS_PATHS = (
    "{*}storage/{*}contentLocation/{*}contentLocationValue",
    "{*}objectIdentifier/{*}objectIdentifierValue",
    "{*}originalName",
)


def read(path: str, file: PackageFile, *, lists_a_package: bool) -> Statement:
    document = Mets(file.on_its_own(), path)
    try:
        if document.summary.is_mets:
            claims = Spool(_of_mets(document, of_every_file=lists_a_package))
            bases = ("streams", "..", "objects") if lists_a_package else ("streams",)
            return Statement(path, claims, bases, "manifest", lists_a_package=lists_a_package)
    except ContentError:
        return Statement(path, unread="It is not well-formed XML, or defines entities.")
    root = next(document.parts()).root
    if str(root.tag).startswith(ECH):
        return Statement(path, Spool(_of_ech(document)), ("..",), "manifest")
    if xml.local_name(root) in ("premis", "object"):
        return Statement(path, Spool(_of_premis(document)))
    if xml.local_name(root) in ("hashlist", "dfxml"):
        return Statement(path, Spool(_of_hash_list(document)))
    return Statement(path)


def _of_mets(document: Mets, *, of_every_file: bool) -> Iterator[Claim]:
    recorded, generated = mets.recorded_checksums(document), document.summary.is_written_by_gumleaf
    for described in document.elements("file", "mdRef"):
        if mets.is_deleted(described):
            continue
        is_file = described.tag == f"{M}file"
        declared, further = mets.declared_checksums(described), recorded.of(described) if is_file else ()
        for locator in described.iterchildren(f"{M}FLocat") if is_file else [described]:
            is_claimed = declared or further or (of_every_file and is_file)
            if is_claimed and locator.get(HREF) and not hrefs.is_remote(locator):
                spellings = hrefs.spellings(locator.get(HREF, ""))
                yield Claim(spellings, document.name, checksums=declared, recorded=further, is_generated=generated)


def _of_premis(document: Document) -> Iterator[Claim]:
    agents = (xml.text_of(name) for part in document.parts() for name in part.iter("{*}agentName"))
    generated = any(name.partition(" ")[0] == marks.AGENT for name in agents)
    objects = (described for part in document.parts() for described in part.iter(*fixity.OBJECTS))
    for described, checksums in fixity.premis_objects(objects):
        written = [xml.text_of(element) for place in _PREMIS_PATHS for element in described.iterfind(place)]
        if spellings := tuple(spelling for text in written[:8] for spelling in hrefs.spellings(text)):
            yield Claim(spellings, document.name, checksums=checksums, is_generated=generated)


def _of_hash_list(document: Document) -> Iterator[Claim]:
    """A Media Hash List, or Digital Forensics XML."""
    for entry in (entry for part in document.parts() for entry in part.iter("{*}hash", "{*}fileobject")):
        written = next(map(xml.text_of, entry.iterchildren("{*}file", "{*}path", "{*}filename")), "")
        labelled = ((child.get("type") or xml.local_name(child), xml.text_of(child)) for child in entry.iter("{*}*"))
        checksums = [(label, value[:200]) for label, value in labelled if digests.algorithm(label) or "xx" in label]
        if written and checksums:
            yield Claim((written[:10_000].replace("\\", "/"),), document.name, checksums=tuple(checksums[:8]))


def _of_ech(document: Document) -> Iterator[Claim]:
    names: dict[Element, str] = {}
    for part in document.parts():
        # A large folder loses its name element when a part is cut off, so the name is remembered.
        names = {folder: name for folder, name in names.items() if folder in part.continued}
        names |= {folder: folder.findtext("{*}name", "").strip() for folder in part.iter("{*}ordner")}
        for file in part.iter("{*}datei"):
            is_listed = next(file.iterancestors("{*}inhaltsverzeichnis"), None) is not None
            if is_listed and (value := file.findtext("{*}pruefsumme", "").strip()):
                folders = [names[folder] for folder in file.iterancestors("{*}ordner")]
                path = "/".join([*reversed(folders), file.findtext("{*}name", "").strip()])
                label = file.findtext("{*}pruefalgorithmus", "").strip()
                yield Claim((path[:10_000],), document.name, checksums=((label[:200], value[:200]),))
