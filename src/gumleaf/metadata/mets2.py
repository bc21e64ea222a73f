"""Renames the parts of a METS 2 document, in memory, so that the readers of METS 1 can read it."""

from lxml import etree

from gumleaf.metadata.xml import HREF, Element, M

M2 = "{http://www.loc.gov/METS/v2}"
ROOT = f"{M2}mets"


def as_mets_1(root: Element) -> Element:
    for element in list(root.iter(f"{M2}*")):
        element.tag = str(element.tag).replace(M2, M)
        for new, old in (("LOCREF", HREF), ("MDID", "ADMID")):
            if (value := element.get(new)) is not None:
                element.set(old, value)
    administrative = etree.SubElement(root, f"{M}amdSec")
    for section in root.findall(f"{M}mdSec//{M}md"):
        uses = (holder.get("USE", "").upper() for holder in (section, *section.iterancestors(f"{M}mdGrp")))
        use = next(filter(None, uses), "")
        if use == "DESCRIPTIVE":
            section.tag = f"{M}dmdSec"
            root.append(section)
        else:
            section.tag = f"{M}sourceMD" if use == "SOURCE" else f"{M}techMD"
            administrative.append(section)
    return root
