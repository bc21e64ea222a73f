"""What the METS of a DSpace package says of its place in the repository."""

from attrs import frozen

from gumleaf.metadata.mets import Mets
from gumleaf.metadata.xml import HREF, M


@frozen
class Place:
    is_collection: bool = False
    """A community is one too."""
    parent: str | None = None
    """Spelt as that object's own package spells its id."""


def place_of(document: Mets) -> Place:
    type_ = next(document.parts()).root.get("TYPE", "").upper()
    if not type_.startswith("DSPACE "):
        return Place()
    links = (division for division in document.elements("div") if division.get("TYPE") == "AIP Parent Link")
    pointers = (one for link in links for one in link.iterchildren(f"{M}mptr") if one.get("LOCTYPE") == "HANDLE")
    handle = next((pointer.get(HREF, "").strip().removeprefix("hdl:") for pointer in pointers), "")
    is_the_site = handle.endswith("/0")
    parent = f"hdl:{handle}" if handle and not is_the_site else None
    return Place(type_ in ("DSPACE COLLECTION", "DSPACE COMMUNITY"), parent)
