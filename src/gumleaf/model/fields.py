"""Descriptive fields. Dublin Core is the common ground, and any other name is a field of its own."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from gumleaf.base.problems import UsageError
from gumleaf.model.field_limits import within_limit

Fields = dict[str, list[str]]
"""Each field's values, in order."""

DUBLIN_CORE = (
    "title", "creator", "subject", "description", "publisher", "contributor", "date", "type", "format", "identifier",
    "source", "language", "relation", "coverage", "rights",
)  # fmt: skip
_REFINEMENTS = {
    "date": "created issued datecopyrighted",
    "description": "abstract tableofcontents",
    "coverage": "spatial temporal",
    "rights": "license accessrights",
    "format": "extent medium",
    "identifier": "bibliographiccitation",
    "relation": "ispartof haspart isversionof hasversion isformatof hasformat references isreferencedby replaces "
    "isreplacedby requires isrequiredby conformsto",
}
ELEMENT_OF = {term: element for element, terms in _REFINEMENTS.items() for term in terms.split()}
OF_DSPACE = {
    ("contributor", "author"): "creator",
    ("title", "alternative"): "alternative",
    ("description", "provenance"): "provenance",
    ("date", "accessioned"): "accessioned",
    ("date", "available"): "available",
    ("date", "updated"): "modified",
}
_PREFIX = re.compile(r"^(dc|dcterms) ?[.:_ ] ?(?=\w)")
_DATE = re.compile(r"date(\..*)?|(date[ _-]?)?(created|issued)|date[ _-]?copyrighted|creation[ _-]?date")


def field_name(written: str) -> str:
    """`DC.Title`, `dc:title` and ` title ` are one name."""
    return _PREFIX.sub("", " ".join(unicodedata.normalize("NFC", written).lower().split()))


def unqualified(term: str, qualifier: str = "") -> str:
    """The field for a term of Dublin Core in lower case, perhaps with a qualifier as DSpace has them."""
    return OF_DSPACE.get((term, qualifier)) or ELEMENT_OF.get(term, term)


def as_read(name: str, written: str) -> str:
    """One line, but a description keeps its lines and paragraphs. A break before an indent only wraps a line of XML."""
    if name != "description":
        return " ".join(written.split())
    paragraphs = re.split(r"\n\s*\n", written.strip())
    lines = (re.sub(r"\r?\n[ \t]+", " ", paragraph.strip()).split("\n") for paragraph in paragraphs)
    return "\n\n".join("\n".join(" ".join(line.split()) for line in some) for some in lines)


def is_a_date(name: str) -> bool:
    """`date`, or a refinement of it such as `created`."""
    return bool(_DATE.fullmatch(name))


def have_same_words(values: list[str], others: list[str]) -> bool:
    return [value.split() for value in values] == [value.split() for value in others]


def with_title(given: Mapping[str, str | Iterable[str]] | None, title: str | None) -> Fields:
    fields = tidied(given or {})
    if not title or not title.strip():
        return fields
    if fields.get("title", [title.strip()]) != [title.strip()]:
        raise UsageError("The title is given twice, on its own and as a field. Give it once.")
    return tidied({"title": title}) | fields


def from_assignments(assignments: Iterable[str]) -> Fields:
    """From `FIELD=VALUE`. A field that is named again gains a value."""
    given: Fields = {}
    for assignment in assignments:
        name, sign, value = assignment.partition("=")
        if not sign:
            raise UsageError(f"{assignment!r} has no =. Write FIELD=VALUE, or FIELD= to remove the field.")
        given.setdefault(name, []).append(value)
    return tidied(given)


def tidied(given: Mapping[str, str | Iterable[str]]) -> Fields:
    """As a person gives them. An empty value is none, and leaves its field without values."""
    fields: Fields = {}
    for written, values in given.items():
        if not (name := field_name(within_limit("name of a field", written))):
            raise UsageError("A field needs a name, as in creator=Broham.")
        known = fields.setdefault(name, [])
        for value in values if isinstance(values, Iterable) and not isinstance(values, str) else [values]:
            if not isinstance(value, str):
                raise UsageError(f"The field {name} takes text or a list of texts, not {value!r}.")
            if value.strip() and value.strip() not in known:
                known.append(within_limit(name, value.strip()))
    return fields
