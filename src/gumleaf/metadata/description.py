"""The descriptive metadata of a METS, as plain values for the catalogue and the index."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from attrs import frozen

from gumleaf.base.spill import DiskDict, Spool, without_recent_repeats
from gumleaf.base.streams import sha256
from gumleaf.base.text import xml_safe
from gumleaf.metadata import crosswalk, file_descriptions, mets
from gumleaf.metadata.document import Part
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.scopes import Scopes
from gumleaf.metadata.searched_text import Embedded, texts_in
from gumleaf.metadata.xml import M
from gumleaf.model import field_limits
from gumleaf.model.fields import DUBLIN_CORE, Fields, as_read
from gumleaf.model.records import Description

MAX_TITLE = 1000
MAX_VALUE, _MAX_VALUES = field_limits.MAX_LISTED_CHARACTERS, field_limits.MAX_LISTED_VALUES


def describe(document: Mets) -> Description:
    reader, embedded = WholeReader(), Embedded()

    def read() -> Iterator[str]:
        for part in document.parts():
            reader.read(part)
            yield from filter(None, texts_in(part, embedded))

    values = Spool(without_recent_repeats(read()))
    whole = reader.whole()
    return Description(whole.title, values, whole.fields, of_files(document, reader.scopes))


def of_files(document: Mets, scopes: Scopes | None = None) -> Spool[tuple[str, Fields]]:
    """Each file and folder that has any field, with its fields. A folder's path ends in a slash."""
    scopes = scopes or Scopes(document.parts())
    if not scopes.links_to_a_part:
        return Spool()
    return file_descriptions.described(document, file_descriptions.Subjects(document, scopes=scopes))


class Listed(NamedTuple):
    section: str
    """The first that states the value."""
    digest: str
    """Of a value of which only the start is listed. Empty for any other."""


@frozen
class Whole:
    """What a METS says of the whole object."""

    listed: dict[str, dict[str, Listed]]
    """By field, and then by value."""
    stand_in: str
    """For a title that it lacks."""
    sections: DiskDict[str]
    """By ID, the sections that say it, each with its own title."""
    is_linked: bool
    """Whether a division of the structure map links to any of them."""

    @cached_property
    def fields(self) -> Fields:
        return {name: list(values) for name, values in self.listed.items()}

    @property
    def title(self) -> str:
        return self.fields.get("title", [self.stand_in])[0][:MAX_TITLE]

    def shown(self, name: str) -> list[str]:
        return self.fields.get(name, [self.stand_in] if name == "title" and self.stand_in else [])

    def identity(self, name: str) -> list[tuple[str, str]]:
        """Equal where two revisions have the same values in this field, also beyond their listed starts."""
        return [(value, one.digest) for value, one in self.listed.get(name, {}).items()]

    def changes(self, fields: Fields) -> Fields:
        """Those of the fields that it does not have just so."""
        return {
            name: values
            for name, values in fields.items()
            if self.as_listed(name, values) != (self.shown(name) if values else self.fields.get(name, []))
        }

    def as_listed(self, name: str, typed: list[str]) -> list[str]:
        """The values as they would be read. A long one that it has, whole or by its listed start, is that start."""
        long = {start: one.digest for start, one in self.listed.get(name, {}).items() if one.digest}
        known = {start.rstrip(): start for start in long} | {digest: start for start, digest in long.items()}
        read = (as_read(name, xml_safe(value)) for value in typed)
        return list(dict.fromkeys(known.get(value) or known.get(_digest(value), value) for value in read))


def _digest(value: str) -> str:
    """No more counts than a person can give, since a value of megabytes is not read to its end."""
    return sha256([value[: field_limits.MAX_CHARACTERS + 1].encode()]) if len(value) >= MAX_VALUE else ""


def the_whole(document: Mets) -> Whole:
    reader = WholeReader()
    for part in document.parts():
        reader.read(part)
    return reader.whole()


def has_too_long_a_title(document: Mets) -> bool:
    """Reads no further than the descriptive sections, which come first."""
    for part in document.parts():
        found = (
            one for section in mets.own_sections(part, f"{M}dmdSec") for one in crosswalk.statements(part, section)
        )
        if any(one.name == "title" and len(one.value) > field_limits.MAX_CHARACTERS for one in found):
            return True
        if part.root.find(f"{M}fileSec") is not None:
            break
    return False


class WholeReader:
    """The structure map comes last, so every section's statements wait until it has been read."""

    def __init__(self) -> None:
        self.scopes = Scopes()
        self._statements: Spool[tuple[str, str, bool, str]] = Spool()
        self._values: Spool[str] = Spool()
        self._titles: DiskDict[str] = DiskDict()
        self._label = ""

    def read(self, part: Part) -> None:
        self.scopes.read(part)
        self._label = " ".join(part.root.get("LABEL", "").split())
        for section in mets.own_sections(part, f"{M}dmdSec"):
            key = section.get("ID", "")
            for one in crosswalk.statements(part, section):
                self._statements.append((key, one.name, one.may_be_title, _digest(one.value)))
                self._values.append(one.value[:MAX_VALUE])
                if one.name == "title":
                    self._titles.add(key, one.value[:MAX_TITLE])

    def whole(self) -> Whole:
        scopes, titles, places = self.scopes, self._titles, self.scopes.places
        titled = next((key for key in places if key in titles and scopes.of(key) == "whole"), None)
        sections: DiskDict[str] = DiskDict()
        linked: list[tuple[str, str, str, bool, str]] = []
        others: list[tuple[str, str, str, bool, str]] = []
        for (key, name, may_be_title, digest), value in zip(self._statements, self._values, strict=True):
            # A section that nothing links to, and that has another title than the whole, is about something else.
            is_apart = titled is not None and key not in places and titles.get(key, titles[titled]) != titles[titled]
            if scopes.of(key) == "whole" and not is_apart:
                sections.add(key, titles.get(key, ""))
                if len(kept := linked if key in places else others) < _MAX_VALUES:
                    kept.append((key, name, value, may_be_title, digest))
        found: dict[str, dict[str, Listed]] = {name: {} for name in DUBLIN_CORE}
        stand_in = ""
        for key, name, value, may_be_title, digest in sorted(linked, key=lambda one: places[one[0]]) + others:
            titled = key if titled is None and name == "title" else titled
            stand_in = stand_in or (value if may_be_title else "")
            if name != "title" or key == titled:
                found.setdefault(name, {}).setdefault(value, Listed(key, digest))
        listed = {name: values for name, values in found.items() if values}
        return Whole(listed, stand_in or self._label, sections, bool(linked))
