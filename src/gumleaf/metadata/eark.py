"""The E-ARK package that an export makes of an asset or a collection: where its parts lie, and what it says first."""

import re
from contextlib import suppress
from pathlib import Path

from attrs import frozen
from lxml import etree

from gumleaf.metadata.xml import M, parser_options

METS = "METS.xml"
HISTORY = "metadata/preservation/premis.xml"
RIGHTS = "metadata/preservation/rights.xml"
DUBLIN_CORE = "metadata/descriptive/dc.xml"
OTHER_FIELDS = "metadata/descriptive/fields.xml"
OURS = "metadata/other/gumleaf"
OWN_CURATION = f"{OURS}/curation.xml"
INHERITED_CURATION = f"{OURS}/inherited.xml"
ENTRIES = f"{OURS}/files.jsonl"
README = "documentation/README.txt"
SCHEMA = "schemas/curation.xsd"
REPRESENTATION = "representations/gumleaf"
REPRESENTATION_METS = f"{REPRESENTATION}/{METS}"
OBJECTS = f"{REPRESENTATION}/metadata/preservation/premis.xml"
PROVENANCE = f"{REPRESENTATION}/documentation"
DATA = f"{REPRESENTATION}/data"
"""It holds a native package, so the references in the asset's own METS stay true."""

CURATION_SCHEMA = Path(__file__).with_name("curation.xsd")
HEAD_BYTES = 128 << 10
"""So much of a METS holds its header, even with the longest ids and title."""
ID, COLLECTION, PLACE = "REFERENCECODE", "gumleaf collection", "gumleaf version and revision"
STATE, JOB = "gumleaf state", "gumleaf job"
"""Types of `altRecordID`."""
OF_A_COLLECTION = "Collection"
_PLACE = re.compile("v([0-9]{1,9})r([0-9]{1,9})")


@frozen(kw_only=True)
class Head:
    external_id: str
    collection: str | None
    is_collection: bool
    place: tuple[int, int]
    """Its version and revision."""
    state: str
    """Equal for two packages of the same revision under the same rights."""
    job_id: str


def head_in(start: bytes) -> Head | None:
    """None unless these are the first bytes of the METS of such a package."""
    parser = etree.XMLPullParser(("end",), tag=f"{M}metsHdr", **parser_options())
    with suppress(etree.XMLSyntaxError):  # Whoever reads all of it reports that.
        parser.feed(start)
    for _, header in parser.read_events():
        said = {one.get("TYPE"): one.text or "" for one in header.iterchildren(f"{M}altRecordID")}
        if said.get(ID) and said.get(STATE) and (place := _PLACE.fullmatch(said.get(PLACE, ""))):
            return Head(
                external_id=said[ID],
                collection=said.get(COLLECTION) or None,
                is_collection=header.getroottree().getroot().get("TYPE") == OF_A_COLLECTION,
                place=(int(place[1]), int(place[2])),
                state=said[STATE],
                job_id=said.get(JOB, ""),
            )
    return None


def head_of(package: Path) -> Head | None:
    """Of one that lies on this machine as a folder. Links are not followed."""
    if not package.is_symlink() and not (package / METS).is_symlink():
        with suppress(OSError):
            if (package / METS).is_file():
                with (package / METS).open("rb") as file:
                    return head_in(file.read(HEAD_BYTES))
    return None
