"""Renames the parts of a METS 2 document, in memory, so that the readers of METS 1 can read it."""

from gumleaf.metadata import xml
from gumleaf.metadata.xml import HREF, Element, M

M2 = "{http://www.loc.gov/METS/v2}"
ROOT = f"{M2}mets"
_SECTIONS = {"DESCRIPTIVE": "dmdSec", "RIGHTS": "rightsMD", "SOURCE": "sourceMD"}


def rename(root: Element) -> None:
    """Nothing is moved, because the parser may still be at work on the tree."""
    for element in list(root.iter(f"{M2}*")):
        name = xml.local_name(element)
        element.tag = f"{M}{_section_name(element) if name == 'md' else name}"
        for new, old in (("LOCREF", HREF), ("MDID", "ADMID")):
            if (value := element.get(new)) is not None:
                element.set(old, value)


def _section_name(section: Element) -> str:
    uses = (holder.get("USE", "").upper() for holder in (section, *section.iterancestors(f"{M}mdGrp")))
    return _SECTIONS.get(next(filter(None, uses), ""), "techMD")
