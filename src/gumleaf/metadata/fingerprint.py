"""A digest of the metadata that a depositor supplied, for telling duplicates.

It ignores how the XML was saved, when and with which checksums the package was made, and what gumleaf added. So a
package packed again, and a DIP sent back, have the fingerprint of the original. Fingerprints are stored: a change to
these rules makes one more version of each resent asset.
"""

import hashlib
from collections.abc import Iterator

from gumleaf import ids
from gumleaf.metadata import mets, writing
from gumleaf.metadata.xml import HREF, Element, M
from gumleaf.sip.names import nfc

_PACKING = {
    f"{M}mets": {"OBJID"},
    f"{M}metsHdr": {"CREATEDATE", "LASTMODDATE"},
    f"{M}file": {"CREATED", "SIZE", "CHECKSUM", "CHECKSUMTYPE"},
}


def fingerprint(root: Element, external_id: str) -> str:
    objid = root.get("OBJID", "").strip()
    if objid in ("", external_id, ids.asset_id(external_id), mets.own_id(root)):
        objid = root.findtext(f"{M}metsHdr/{M}altRecordID[@TYPE='{writing.FORMER_OBJID}']", "")
    digest = hashlib.sha256(f"{objid}\0".encode())
    for line in _canonical(root):
        digest.update(nfc(line).encode())
    return digest.hexdigest()


def _canonical(root: Element) -> Iterator[str]:
    waiting = [(root, 0)]
    while waiting:
        element, depth = waiting.pop()
        tag, attributes = element.tag, element.items()
        if not isinstance(tag, str):  # A comment is supplied text, too.
            yield f"{depth}\0!\0{' '.join((element.text or '').split())}\0{' '.join((element.tail or '').split())}\1"
            continue
        if _is_ours(element, tag):
            continue
        if ignored := _PACKING.get(tag):
            attributes = [item for item in attributes if item[0] not in ignored]
        elif tag == f"{M}FLocat":
            attributes = [(name, mets.spellings(value)[0] if name == HREF else value) for name, value in attributes]
        text = "" if tag == mets.PERSISTENT_IDENTIFIER else " ".join((element.text or "").split())
        if attributes or tag != f"{M}metsHdr":
            pairs = "\0".join(f"{name}={value}" for name, value in sorted(attributes))
            yield f"{depth}\0{tag}\0{pairs}\0{text}\0{' '.join((element.tail or '').split())}\1"
        waiting.extend((child, depth + 1) for child in reversed(element))


def _is_ours(element: Element, tag: str) -> bool:
    if tag in (f"{M}dmdSec", f"{M}amdSec"):
        return element.get("ID", "").startswith(writing.OURS)
    if tag == f"{M}altRecordID":
        return element.get("TYPE") == writing.FORMER_OBJID
    return tag == f"{M}agent" and writing.is_our_agent(element)
