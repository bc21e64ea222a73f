"""Makes the element for one more value of a field, in the schema of a value that the field has."""

from lxml import etree

from gumleaf.metadata import access_fields, crosswalk, xml
from gumleaf.metadata.crosswalk import Statement
from gumleaf.metadata.values import unit_of
from gumleaf.metadata.xml import DC, Element

# Where a schema has several elements for a field, these are the ones that claim least about the value.
_IN_MODS = {
    "title": "titleInfo/title",
    "alternative": "titleInfo/title",
    "subtitle": "titleInfo/subTitle",
    "creator": "name/namePart",
    "contributor": "name/namePart",
    "subject": "subject/topic",
    "description": "note",
    "publisher": "originInfo/publisher",
    "date": "originInfo/dateOther",
    "type": "genre",
    "format": "physicalDescription/form",
    "identifier": "identifier",
    "language": "language/languageTerm",
    "relation": "relatedItem/titleInfo/title",
    "coverage": "subject/geographic",
    "rights": "accessCondition",
}
_NAMING_ATTRIBUTES = ("mdschema", "element", "qualifier", "name", "tag", "ind1", "ind2", "code", "propertyURI")


def beside(neighbour: Statement, value: str) -> tuple[Element, Element]:
    """The new element, and the one that it is to be a sibling of. It takes no role or link from its neighbour."""
    element, unit = neighbour.element, unit_of(neighbour.element)
    if crosswalk.is_top_of_mods(unit):
        return _in_mods(unit, neighbour.name, value), unit
    if next(element.iterancestors("{*}ead"), None) is not None:
        if xml.local_name(holder := next(element.iterancestors())) == "unittitle":
            unit = holder
        return _nested(element, _path_in_ead(neighbour), value), unit
    if xml.local_name(element) == "subfield":
        new = _bare(unit)
        new.append(leaf := _bare(element))
    elif xml.local_name(element) == "statement" and len(element):
        new = _bare(element)
        leaf = _child(new, "valueString")
    else:
        new = leaf = _bare(element)
    leaf.text = value
    if neighbour.name == "rights" and access_fields.name_if_about_access(neighbour):
        _make_about_any_rights(new)
    return new, unit


def _make_about_any_rights(new: Element) -> None:
    """In an element that is about access, a licence or a notice of copyright would close the asset."""
    if xml.local_name(new) == "accessRights":
        new.tag = _tag(new, "rights")
    for key, _ in new.items():
        if key == "tag":  # In MARC, the terms of use.
            new.set(key, "540")
        elif key.endswith("propertyURI"):
            new.set(key, f"{DC}rights")
    new.attrib.pop("qualifier", "")


def _in_mods(unit: Element, name: str, value: str) -> Element:
    new = _nested(unit, _IN_MODS[name], value)
    if name == "alternative":
        new.set("type", name)
    if name == "contributor":  # A name without a role is read as a creator.
        _child(_child(new, "role"), "roleTerm").text = name
    return new


def _path_in_ead(neighbour: Statement) -> str:
    element, tag = neighbour.element, xml.local_name(neighbour.element)
    if neighbour.name == "subject":
        tag = "subject"
    elif tag in ("persname", "corpname", "famname"):
        tag = "name"
    elif tag == "accessrestrict":  # A licence that stood there would close the asset.
        tag = "userestrict"
    elif tag == "daterange":
        tag = "datesingle"
    elif tag == "physdescstructured":
        tag = "physdesc"
    # Notes are made of paragraphs, and EAD 3 makes names of parts.
    inner = next(element.iterchildren("{*}p", "{*}part"), None)
    return tag if inner is None else f"{tag}/{xml.local_name(inner)}"


def _nested(like: Element, path: str, value: str) -> Element:
    first, *others = path.split("/")
    top = leaf = like.makeelement(_tag(like, first), nsmap=like.nsmap)
    for name in others:
        leaf = _child(leaf, name)
    leaf.text = value
    return top


def _bare(like: Element) -> Element:
    kept = {key: value for key, value in like.items() if key.rpartition("}")[2] in _NAMING_ATTRIBUTES}
    return like.makeelement(like.tag, kept, like.nsmap)


def _child(parent: Element, name: str) -> Element:
    return etree.SubElement(parent, _tag(parent, name))


def _tag(like: Element, name: str) -> str:
    return etree.QName(etree.QName(like).namespace, name).text
