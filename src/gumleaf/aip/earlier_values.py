"""The values that a field has had in earlier revisions, and no longer has."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader
from gumleaf.metadata import editing
from gumleaf.metadata.description import the_whole
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.xml import escape
from gumleaf.model.deletions import Deletion
from gumleaf.model.records import Record


class EarlierValues:
    def __init__(self, reader: Reader, deletion: Deletion) -> None:
        """If a restored history lacks the revision whose values stay, none does."""
        assert deletion.field and deletion.as_of
        self._reader, self._field = reader, deletion.field
        last = reader.history.select(*deletion.as_of)
        self._staying = self._values_in(reader.mets(last)) if last and deletion.has_seen(last.version, last.at) else []

    def _values_in(self, document: Mets) -> list[str]:
        return the_whole(document).fields.get(self._field, [])

    def in_commits(self, commits: Iterable[Commit]) -> list[str]:
        each_mets = {one.files["mets.xml"].sha256: one for one in commits}.values()
        found = (value for one in each_mets for value in self._values_in(self._reader.mets(one)))
        return [value for value in dict.fromkeys(found) if value not in self._staying]

    def are_in(self, document: Mets) -> bool:
        return any(value not in self._staying for value in self._values_in(document))

    def mets_without(self, document: Mets) -> Iterator[bytes] | None:
        """None if it has none of them."""
        kept = [value for value in self._values_in(document) if value in self._staying]
        return editing.with_fields(document, {self._field: kept}) if self.are_in(document) else None

    def record_without(self, made: Record) -> Record:
        if not (made.given and self._field in made.given.fields):
            return made
        kept = [value for value in made.given.fields[self._field] if value in self._staying]
        given = made.given.model_copy(update={"fields": made.given.fields | {self._field: kept}})
        return made.model_copy(update={"given": given})


def holds_any(chunks: Iterable[bytes], values: Iterable[str]) -> bool:
    """As whole words, in UTF-8, as they are or as XML has them. Lines may be wrapped anywhere within one."""
    spellings = {one.encode() for value in values for one in (value, escape(value), value.replace("&", "&amp;"))}
    wanted, rest = {_squeezed(one) for one in spellings} - {b""}, b" "
    for chunk in chain(chunks, [b" "]) if wanted else ():
        squeezed = _squeezed(text := rest + chunk)
        if any(one in squeezed and _as_words(one).search(text) for one in wanted):
            return True
        rest = re.sub(rb"\s+", b" ", text)[-2 * max(map(len, wanted)) - 2 :]
    return False


def _as_words(value: bytes) -> re.Pattern[bytes]:
    """Only ASCII letters and digits continue a word, since some scripts put nothing between theirs."""
    start, end = (rb"[^A-Za-z0-9]" * edge.isalnum() for edge in (value[:1], value[-1:]))
    return re.compile(start + rb"\s*".join(re.escape(bytes([one])) for one in value) + end)


def _squeezed(data: bytes) -> bytes:
    return data.translate(None, b" \t\r\n")
