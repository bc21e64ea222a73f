"""Reads the fields of a descriptive section. Each schema's own names are mapped onto Dublin Core's."""

import re
from collections.abc import Iterator

from attrs import frozen

from gumleaf.metadata import marks, xml
from gumleaf.metadata.document import Part
from gumleaf.metadata.xml import Element, M
from gumleaf.model.fields import DUBLIN_CORE, as_read, field_name, unqualified

_MODS = "{http://www.loc.gov/mods/"
_DUBLIN_CORE = ("{http://purl.org/dc/", "{http://dublincore.org/")
_PROFILES = ("{http://meta.kitodo.org/", "{http://meta.goobi.org/")
TAG_LINE = re.compile(r"^([^\s:][^:\n]*):(.*(?:\n[ \t].*)*)\n?", re.MULTILINE)
NO_PROSE = ("head", "role")
_CREATING_ROLES = {
    "aut", "author", "cre", "creator", "art", "artist", "pht", "photographer", "cmp", "composer", "ctg", "cartographer",
}  # fmt: skip


def _by_name(**written: str) -> dict[str, str]:
    return {one: name for name, names in written.items() for one in names.split()}


OF_MODS = _by_name(
    title="titleInfo/title",
    subtitle="titleInfo/subTitle",
    subject="subject/topic subject/name subject/titleInfo subject/occupation subject/genre classification",
    description="abstract note tableOfContents",
    publisher="originInfo/publisher originInfo/agent",
    date="originInfo/dateIssued originInfo/dateCreated originInfo/copyrightDate originInfo/dateOther",
    type="typeOfResource genre",
    format="physicalDescription/form physicalDescription/extent physicalDescription/internetMediaType",
    identifier="identifier location/url location/shelfLocator",
    language="language/languageTerm",
    relation="relatedItem",
    coverage="subject/geographic subject/temporal subject/hierarchicalGeographic",
    rights="accessCondition",
    creator="name",
)
OF_EAD = _by_name(
    title="unittitle",
    creator="origination",
    subject="subject persname corpname famname name occupation function",
    description="abstract scopecontent",
    publisher="repository",
    date="unitdate datesingle daterange",
    type="genreform",
    format="physdesc physdescstructured",
    identifier="unitid",
    language="langmaterial",
    coverage="geogname",
    rights="accessrestrict userestrict",
)
_EAD_GROUPS = ("archdesc", "did", "controlaccess", "descgrp", "unitdatestructured", "dateset", "physdescset")
OF_MARC = _by_name(
    title="245a",
    subtitle="245b",
    alternative="246a",
    creator="100a 110a 111a",
    contributor="700a 710a 711a 720a",
    subject="600a 610a 611a 630a 650a 653a",
    description="500a 520a",
    publisher="260b 264b",
    date="260c 264c",
    type="655a",
    format="300a",
    identifier="020a 022a 024a 856u",
    language="041a",
    relation="490a 773t",
    coverage="651a",
    rights="506a 540a",
)
OF_KITODO = _by_name(
    title="TitleDocMain",
    subtitle="TitleDocSub1",
    creator="Author Creator",
    publisher="PublisherName",
    date="PublicationYear",
    identifier="CatalogIDDigital CatalogIDSource shelfmarksource",
    language="DocLanguage",
)
OF_BAGS = _by_name(description="external-description", identifier="external-identifier")


@frozen
class Statement:
    """One value of one field, and where it stands."""

    name: str
    value: str
    element: Element
    line: str = ""
    """Its piece of the element's text, where that text is a whole tag file."""
    may_be_title: bool = False
    """Whether it stands in for the title of an asset that has none."""
    pieces: tuple[Element, ...] = ()
    """The elements whose texts are joined to make the value, where that is not simply the text of its own."""


def statements(part: Part, section: Element) -> Iterator[Statement]:
    """Those that are new in this part."""
    for wrap in _children(part, section):
        for data in _children(part, wrap):
            if data.tag == f"{M}xmlData":
                found = _within(part, data, wrap.get("OTHERMDTYPE", ""))
                yield from (one for one in found if one.name and one.value and one.element not in part.continued)


def _children(part: Part, parent: Element) -> Iterator[Element]:
    return (child for child in parent.iterchildren("{*}*") if child is not part.pending)


def _within(part: Part, parent: Element, source: str) -> Iterator[Statement]:
    for element in _children(part, parent):
        tag, name = str(element.tag), xml.local_name(element)
        if name == "mods":
            yield from _mods(part, element)
        elif tag.startswith(_MODS) and name != "modsCollection":
            yield from _of_mods_element(part, element, name)
        elif name == "ead":
            yield from _ead(part, element)
        elif name == "datafield":
            yield from _marc(element)
        elif tag == f"{{{marks.FIELDS}}}field":
            yield from _named_field(element, source)
        elif name in ("field", "dcvalue") and element.get("element"):
            yield _dspace(element)
        elif tag.startswith(_PROFILES) and name == "metadata":
            yield _plain(OF_KITODO.get(element.get("name", ""), ""), element)
        elif name == "statement" and (term := _property(element)):
            yield _plain(unqualified(term), element)
        elif tag.startswith(_DUBLIN_CORE) and name.lower() not in ("dc", "dublincore", "record", "qualifieddc"):
            if _is_a_wrapper(element):
                yield from _within(part, element, source)
            else:
                yield _plain(unqualified(name.lower()), element)
        elif name in DUBLIN_CORE and xml.local_name(parent).lower() in ("dc", "dublincore"):
            yield _plain(name, element)
        elif name in ("title", "unittitle") or (name == "field" and element.get("name", "").lower() == "title"):
            yield _plain("title", element)
        elif name not in ("relatedItem", "subject"):
            yield from _within(part, element, source)


def _plain(name: str, element: Element) -> Statement:
    return Statement(name, as_read(name, "".join(element.itertext())), element)


def _pieces(element: Element, *tags: str) -> list[Element]:
    return [child for child in element.iterchildren(*tags) if xml.text_of(child)]


def _prose(element: Element, name: str = "") -> str:
    """Paragraphs and the parts of a name are kept apart, and headings are left out."""
    if not len(element) or xml.has_own_text(element):
        return as_read(name, "".join(element.itertext()))
    children = (child for child in element.iterchildren("{*}*") if xml.local_name(child) not in NO_PROSE)
    return " ".join(filter(None, (_prose(child, name) for child in children)))


def _is_a_wrapper(element: Element) -> bool:
    return any(str(child.tag).startswith(_DUBLIN_CORE) for child in element)


def _property(statement: Element) -> str:
    """Of the Eprints profile, which SWORD deposits to DSpace use."""
    uri = next((value for key, value in statement.items() if key.endswith("propertyURI")), "")
    return uri.rpartition("/")[2].lower() if uri.startswith("http://purl.org/dc/") else ""


def _mods(part: Part, record: Element) -> Iterator[Statement]:
    for element in _children(part, record):
        yield from _of_mods_element(part, element, xml.local_name(element))


def is_top_of_mods(outer: Element) -> bool:
    """Whether it is a child of a MODS record, which may lack its root. An extension holds another schema."""
    parent = outer.getparent()
    if parent is None or xml.local_name(outer) in ("mods", "modsCollection", "extension"):
        return False
    is_bare = str(outer.tag).startswith(_MODS) and not str(parent.tag).startswith(_MODS)
    return is_bare or xml.local_name(parent) == "mods"


def _of_mods_element(part: Part, element: Element, path: str) -> Iterator[Statement]:
    name = OF_MODS.get(path)
    if path == "extension":
        yield from (one for one in _within(part, element, "") if one.name != "title")
    elif name is None:
        for child in _children(part, element) if "/" not in path else ():
            yield from _of_mods_element(part, child, f"{path}/{xml.local_name(child)}")
    elif name == "title":
        yield _mods_title(element)
    elif xml.local_name(element) in ("name", "agent"):
        roles = {xml.text_of(term).lower().rstrip(".") for term in element.iter("{*}roleTerm")}
        if name == "creator" and roles and not roles & _CREATING_ROLES:
            name = "publisher" if roles & {"pbl", "publisher"} else "contributor"
        yield _mods_name(name, element)
    elif name == "relation":
        named = [one for tag in ("title", "identifier", "url") for one in element.iter(f"{{*}}{tag}") if _prose(one)]
        yield from (Statement(name, _prose(one), element, pieces=(one,)) for one in named[:1])
    elif name == "date" and element.get("point"):
        yield _mods_period(element)
    else:
        yield Statement(name, _prose(element, name), element)


def with_article(article: str, title: str) -> str:
    joint = "" if article.endswith(("'", "\u2019", "-")) else " "
    return f"{article}{joint}{title}".strip()


def _mods_title(title: Element) -> Statement:
    info = next(title.iterancestors())
    articles, parts = _pieces(info, "{*}nonSort"), _pieces(info, "{*}partNumber", "{*}partName")
    start = with_article("".join(map(xml.text_of, articles)), xml.text_of(title))
    value, pieces = ". ".join([start, *map(xml.text_of, parts)]), (*articles, title, *parts)
    is_main = info.get("usage") == "primary" or not (info.get("type") or info.get("otherType"))
    return Statement("title" if is_main else "alternative", value, title, may_be_title=not is_main, pieces=pieces)


def _mods_name(field: str, name: Element) -> Statement:
    parts = [one for one in _pieces(name, "{*}namePart") if one.get("type") not in ("date", "termsOfAddress")]
    parts.sort(key=lambda one: one.get("type") == "given")
    joint, pieces = (", ", parts) if parts else (" ", _pieces(name, "{*}displayForm"))
    return Statement(field, joint.join(map(xml.text_of, pieces)), name, pieces=tuple(pieces))


def _mods_period(date: Element) -> Statement:
    """Both ends give the same value, so that it is listed once and both go when it is replaced."""
    is_start = date.get("point") == "start"
    other = next(date.itersiblings(str(date.tag), preceding=not is_start), None)
    if other is None or other.get("point") != ("end" if is_start else "start"):
        return _plain("date", date)
    ends = (date, other) if is_start else (other, date)
    return Statement("date", "/".join(filter(None, map(xml.text_of, ends))), date, pieces=ends)


def _ead(part: Part, parent: Element) -> Iterator[Statement]:
    """The description of the collection. Its components lie in `dsc`, and the header is about the finding aid."""
    for element in _children(part, parent):
        tag = xml.local_name(element)
        name = OF_EAD.get(tag, "")
        if tag in _EAD_GROUPS:
            yield from _ead(part, element)
        elif tag in ("eadheader", "control"):
            for title in element.iter("{*}titleproper"):
                yield Statement("finding aid", _prose(title), title, may_be_title=True)
        elif tag == "unittitle":
            yield _plain(name, element)
            yield from (_plain("date", date) for date in element.iterchildren("{*}unitdate"))
        elif tag == "daterange":
            ends = (_prose(end) or end.get("standarddate", "") for end in element.iterchildren("{*}*"))
            yield Statement(name, "/".join(filter(None, ends)), element)
        elif name == "date":
            yield Statement(name, _ead_date(element), element)
        elif tag in ("origination", "langmaterial") and not xml.has_own_text(element):
            yield from (
                Statement(name, _prose(one) or one.get("langcode", ""), one) for one in _children(part, element)
            )
        elif name:
            yield Statement(name, _prose(element, name), element)


def _ead_date(date: Element) -> str:
    """As it is written, unless only its normal form has a year."""
    written, normal = _prose(date), date.get("normal") or date.get("standarddate")
    return normal if normal and not re.search("[0-9]{4}", written) else written


def _marc(field: Element) -> Iterator[Statement]:
    for subfield in field.iterchildren("{*}subfield"):
        name = OF_MARC.get(field.get("tag", "") + subfield.get("code", ""), "")
        yield Statement(name, xml.text_of(subfield).rstrip(" /:;,="), subfield)


def _dspace(field: Element) -> Statement:
    """DIM and `dublin_core.xml`. A field of another schema than Dublin Core is one of its own."""
    schema = field.get("mdschema") or next(field.iterancestors()).get("schema") or "dc"
    element, qualifier = field.get("element", "").lower(), field.get("qualifier", "").lower()
    if schema not in ("dc", "dcterms"):
        return _plain(
            field_name(".".join(one for one in (schema, element, qualifier) if one not in ("", "none"))), field
        )
    return _plain(unqualified(element, qualifier), field)


def _named_field(field: Element, source: str) -> Iterator[Statement]:
    written = field.get("name", "")
    if source == marks.OWN_FIELDS:
        yield _plain(field_name(written), field)
    elif written == "text":
        for line in TAG_LINE.finditer(field.text or "") if source.endswith("-info.txt") else ():
            yield _bag_field(line[1], line[2], field, line[0])
    elif written not in ("OBJID", "agent") and written.lower() not in marks.PACKING_FIELDS:
        yield _bag_field(written, "".join(field.itertext()), field)


def _bag_field(written: str, value: str, element: Element, line: str = "") -> Statement:
    name = field_name(re.sub("(?i)^dc-", "", written))
    may_be_title = name == "external-description"
    name = OF_BAGS.get(name, name)
    return Statement(name, as_read(name, value), element, line, may_be_title)
