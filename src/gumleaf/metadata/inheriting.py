"""Carries an asset's description on, where a SIP's METS was written by gumleaf and says only what it was given."""

import copy
from collections.abc import Collection, Iterator
from itertools import count

from lxml import etree

from gumleaf.metadata import description, mets, writing, xml
from gumleaf.metadata.xml import DC, HREF, Element, M

_ADMINISTRATIVE = ("rightsMD", "sourceMD", "digiprovMD")


def set_title(root: Element, title: str) -> None:
    """Changes the title where it stands, or else adds one."""
    former = description.describe(root).title
    if title == former:
        return
    if former and root.get("LABEL", "").strip() == former:
        root.set("LABEL", title)
    element = description.title_element(root)
    if element is None:
        section = root.makeelement(f"{M}dmdSec", {"ID": next(_free_ids(root, "DMD"))})
        data = etree.SubElement(etree.SubElement(section, f"{M}mdWrap", MDTYPE="DC"), f"{M}xmlData")
        element = etree.SubElement(data, f"{{{DC}}}title", nsmap={"dc": DC})
        writing.insert_after(root, section, "metsHdr")
        _link(root, "DMDID", section)
    del element[:]
    element.text = title


def inherit(new: Element, old: Element, paths: Collection[str]) -> None:
    """Adds the description, rights and provenance of `old`, but for sections that `new` has from the same source."""
    sources = {_source(section) for section in new.iterchildren(f"{M}dmdSec")} - {None}
    taken = {element.get("ID") for element in new.iterfind(".//*[@ID]")}
    free = _free_ids(new, "KEPT", old)

    def kept(section: Element) -> Element:
        made = copy.deepcopy(section)
        made.attrib.pop("ADMID", "")
        if made.get("ID") in taken:
            made.set("ID", next(free))
        for reference in made.iterchildren(f"{M}mdRef"):  # The file may have changed. The new file list vouches for it.
            for name in ("SIZE", "CHECKSUM", "CHECKSUMTYPE"):
                reference.attrib.pop(name, "")
        return made

    for section in old.iterchildren(f"{M}dmdSec"):
        is_replaced = _source(section) in sources or writing.is_packing_section(section)
        if not is_replaced and _leads_somewhere(section, paths):
            writing.insert_after(new, made := kept(section), "metsHdr", "dmdSec")
            _link(new, "DMDID", made)
    administrative = new.makeelement(f"{M}amdSec")
    for name in _ADMINISTRATIVE:
        administrative.extend(kept(s) for s in old.iterfind(f"{M}amdSec/{M}{name}") if _leads_somewhere(s, paths))
    if len(administrative):
        writing.insert_after(new, administrative, "metsHdr", "dmdSec", "amdSec")
        for section in administrative:
            _link(new, "ADMID", section)
    for name in ("OBJID", "LABEL", "TYPE"):
        if name in old.attrib:
            new.set(name, old.attrib[name])
    header = next(new.iterchildren(f"{M}metsHdr"))
    for name, after in (("agent", ["agent"]), ("altRecordID", ["agent", "altRecordID"])):
        for entry in old.iterfind(f"{M}metsHdr/{M}{name}"):
            if not (writing.is_our_agent(entry) or writing.is_origin(entry)):
                writing.insert_after(header, kept(entry), *after)


def _source(section: Element) -> str | None:
    """The file of a package that gumleaf made the section from."""
    wrap = section.find(f"{M}mdWrap")
    is_carried = wrap is not None and wrap.find(f"{M}xmlData/{{{writing.FIELDS}}}*") is not None
    return wrap.get("OTHERMDTYPE") if wrap is not None and is_carried else None


def _leads_somewhere(section: Element, paths: Collection[str]) -> bool:
    """False for a section that points at a file which the new version lacks."""
    local = [one.get(HREF, "") for one in section.iterchildren(f"{M}mdRef") if not mets.is_remote(one)]
    return all(any(form.removeprefix("content/") in paths for form in mets.spellings(href)) for href in local if href)


def _link(root: Element, attribute: str, section: Element) -> None:
    if (whole := root.find(f"{M}structMap/{M}div")) is not None and section.get("ID"):
        whole.set(attribute, " ".join([*whole.get(attribute, "").split(), section.attrib["ID"]]))


def _free_ids(root: Element, stem: str, *others: Element) -> Iterator[str]:
    taken = {element.get("ID") for document in (root, *others) for element in document.iterfind(".//*[@ID]")}
    return (key for number in count(1) if (key := f"{stem}-{number}") not in taken)


def serialised(root: Element) -> bytes:
    return etree.tostring(root.getroottree(), encoding="UTF-8", xml_declaration=True)


def parsed(data: bytes) -> Element:
    return etree.fromstring(data, xml.parser())
