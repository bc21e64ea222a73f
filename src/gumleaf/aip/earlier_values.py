"""The values that a field of the whole, or of some files and folders, had in earlier revisions and no longer has."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader
from gumleaf.metadata import describing, editing
from gumleaf.metadata.description import the_whole
from gumleaf.metadata.file_descriptions import Subjects, described
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.xml import escape
from gumleaf.model.deletions import Deletion
from gumleaf.model.records import Record


class EarlierValues:
    def __init__(self, reader: Reader, deletion: Deletion) -> None:
        """If a restored history lacks the revision whose values stay, none does."""
        assert deletion.field and deletion.as_of
        self._reader, self._deletion, self._field = reader, deletion, deletion.field
        last = reader.history.select(*deletion.as_of)
        present = self._values_in(last) if last and deletion.has_seen(last.version, last.at) else {}
        self._staying = set(chain(*present.values()))

    def _values_in(self, commit: Commit) -> dict[str, list[str]]:
        """By path, which is empty for the whole."""
        if not self._deletion.described:
            return {"": the_whole(self._reader.mets(commit)).fields.get(self._field, [])}
        found = of_its_files(self._reader, commit, self._field)
        return {path: values for path, values in found if self._deletion.describes(path, commit.version)}

    def _earlier(self, commits: Iterable[Commit]) -> Iterator[tuple[str, str]]:
        for commit in {(one.version, one.files["mets.xml"].sha256): one for one in commits}.values():
            for path, values in self._values_in(commit).items():
                yield from ((path, value) for value in values if value not in self._staying)

    def in_commits(self, commits: Iterable[Commit]) -> list[str]:
        return list(dict.fromkeys(value for _, value in self._earlier(commits)))

    def shown(self, commits: Iterable[Commit]) -> list[str]:
        return list(dict.fromkeys(f"{path}: " * bool(path) + value for path, value in self._earlier(commits)))

    def are_in(self, sent: Mets) -> bool:
        values = () if self._deletion.described else the_whole(sent).fields.get(self._field, ())
        return not self._staying.issuperset(values)

    def mets_without(self, commit: Commit) -> Iterator[bytes] | None:
        """None if it has none of them."""
        wanted = {
            path: {self._field: [value for value in values if value in self._staying]}
            for path, values in self._values_in(commit).items()
            if not self._staying.issuperset(values)
        }
        if not wanted:
            return None
        if not self._deletion.described:
            return editing.with_fields(self._reader.mets(commit), wanted[""])
        return describing.with_descriptions(self._reader.mets(commit), listing_of(self._reader, commit), wanted)

    def record_without(self, made: Record) -> Record:
        if self._deletion.described or not (made.given and self._field in made.given.fields):
            return made
        kept = [value for value in made.given.fields[self._field] if value in self._staying]
        given = made.given.model_copy(update={"fields": made.given.fields | {self._field: kept}})
        return made.model_copy(update={"given": given})


def of_its_files(reader: Reader, commit: Commit, field: str) -> Iterator[tuple[str, list[str]]]:
    """Each file and folder that has this field, with its values."""
    document = reader.mets(commit)
    found = described(document, Subjects(document, listing_of(reader, commit).path_at))
    return ((path, fields[field]) for path, fields in found if field in fields)


def listing_of(reader: Reader, commit: Commit) -> describing.Listing:
    return describing.Listing.of(file.path for file in reader.files(commit) if file.role == "content")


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
