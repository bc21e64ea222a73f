"""The fields in a METS from `gumleaf pack`, which says what to change and nothing else."""

from collections.abc import Iterator
from itertools import islice

from gumleaf.metadata import writing, xml
from gumleaf.metadata.marks import FIELDS
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.writing import Section
from gumleaf.model.fields import Fields

_MAX_SECTIONS = 3


def sections(fields: Fields) -> Iterator[Section]:
    yield from writing.description_sections(fields)
    if removed := [(name, "") for name, values in fields.items() if not values]:
        yield writing.fields_section("fields to remove", removed)


def fields_in(document: Mets) -> Fields:
    """What `sections` was given, if it wrote this document's."""
    fields: Fields = {}
    for section in islice(document.leading_sections(), _MAX_SECTIONS):
        for element in section.iter(f"{{{xml.DC}}}*", f"{{{FIELDS}}}field"):
            values = fields.setdefault(element.get("name") or xml.local_name(element), [])
            if value := (element.text or "").strip():
                values.append(value)
    return fields
