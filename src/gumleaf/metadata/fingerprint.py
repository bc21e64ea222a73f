"""A digest of the metadata that a depositor supplied, for telling duplicates.

It ignores how the XML was saved, when and with which checksums the package was made, and what gumleaf added. So a
package packed again, and a DIP sent back, have the fingerprint of the original.
"""

import hashlib
from collections.abc import Iterator

from gumleaf.metadata import mets, writing
from gumleaf.metadata.xml import HREF, Element, M
from gumleaf.model import ids
from gumleaf.model.names import nfc

_PACKING = {
    f"{M}mets": {"OBJID"},
    f"{M}metsHdr": {"CREATEDATE", "LASTMODDATE"},
    f"{M}file": {"CREATED", "SIZE", "CHECKSUM", "CHECKSUMTYPE"},
}


def fingerprint(root: Element, external_id: str) -> str:
    others = {element.text or "" for element in root.iterfind(f"{M}metsHdr/*") if _is_former_objid(element)}
    if (objid := root.get("OBJID", "").strip()) not in ("", external_id, ids.asset_id(external_id), mets.own_id(root)):
        others.add(objid)
    digest = hashlib.sha256(("\0".join(sorted(others)) + "\0").encode())
    for line in _canonical(root):
        digest.update(nfc(line).encode())
    return digest.hexdigest()


def _canonical(root: Element) -> Iterator[str]:
    outside = [*root.itersiblings(preceding=True), *root.itersiblings()]
    waiting = [(element, 0) for element in (*outside, root)]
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
    if tag == f"{M}dmdSec":
        return writing.is_packing_section(element)
    if tag == f"{M}amdSec":
        return writing.is_identifier_section(element)
    if tag == f"{M}altRecordID":
        return _is_former_objid(element) or writing.is_origin(element)
    return tag == f"{M}agent" and writing.is_our_agent(element)


def _is_former_objid(element: Element) -> bool:
    is_alternative = element.tag == f"{M}altRecordID" and not len(element)
    return is_alternative and element.items() == [("TYPE", writing.FORMER_OBJID)]
