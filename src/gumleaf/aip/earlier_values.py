"""The values that a deletion erases from earlier revisions.

They are those that its field no longer has, or those that name its hidden files, since only that name has closed them.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader, temporary_mets
from gumleaf.metadata import describing, editing
from gumleaf.metadata.description import the_whole
from gumleaf.metadata.file_descriptions import Subjects, described
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.xml import escape
from gumleaf.model.deletions import Deletion
from gumleaf.model.fields import Fields
from gumleaf.model.records import Record

_Described = Iterator[tuple[str, Fields]]
"""Fields, each after the path that they describe, which is empty for the whole."""


class EarlierValues:
    def __init__(self, reader: Reader, deletion: Deletion) -> None:
        """If a restored history lacks the revision whose values stay, none does."""
        self._reader, self._deletion, self._field = reader, deletion, deletion.field
        last = reader.history.select(*deletion.as_of) if deletion.as_of else None
        present = self._fields_in(last) if last and deletion.has_seen(last.version, last.at) else ()
        self._staying = {value for _, value in _values(present)}

    def _fields_in(self, commit: Commit) -> _Described:
        """Those that the deletion is about."""
        if not self._deletion.described:
            yield "", self._narrowed(the_whole(self._reader.mets(commit)).fields)
        if self._deletion.described or not self._field:
            for path, fields in of_its_files(self._reader, commit):
                if not self._field or self._deletion.describes(path, commit.version):
                    yield path, self._narrowed(fields)

    def _narrowed(self, fields: Fields) -> Fields:
        return {self._field: fields.get(self._field, [])} if self._field else fields

    def _goes(self, value: str) -> bool:
        return value not in self._staying if self._field else self._deletion.erases_value(value)

    def _changes(self, fields: Fields) -> Fields:
        touched = (name for name, values in fields.items() if any(map(self._goes, values)))
        return {name: [value for value in fields[name] if not self._goes(value)] for name in touched}

    def _going(self, commits: Iterable[Commit]) -> Iterator[tuple[str, str]]:
        for commit in _one_for_each_mets(commits):
            yield from ((path, value) for path, value in _values(self._fields_in(commit)) if self._goes(value))

    def in_commits(self, commits: Iterable[Commit]) -> list[str]:
        return list(dict.fromkeys(value for _, value in self._going(commits)))

    def shown(self, commits: Iterable[Commit]) -> list[str]:
        return list(dict.fromkeys(f"{path}: " * bool(path) + value for path, value in self._going(commits)))

    def are_in(self, sent: Mets) -> bool:
        return not self._deletion.described and bool(self._changes(self._narrowed(the_whole(sent).fields)))

    def mets_without(self, commit: Commit) -> Mets | None:
        """None if it has none of them."""
        changes = ((path, self._changes(fields)) for path, fields in self._fields_in(commit))
        if not (wanted := {path: fields for path, fields in changes if fields}):
            return None
        document = self._reader.mets(commit)
        if of_the_whole := wanted.pop("", None):
            document = temporary_mets(editing.with_fields(document, of_the_whole), "mets.xml")
        chunks = describing.with_descriptions(document, _listing(self._reader, commit), wanted) if wanted else None
        return temporary_mets(chunks, "mets.xml") if chunks else document

    def record_without(self, made: Record) -> Record:
        if self._deletion.described or not made.given:
            return made
        fields = made.given.fields | self._changes(self._narrowed(made.given.fields))
        return made.model_copy(update={"given": made.given.model_copy(update={"fields": fields})})


def all_in(reader: Reader, commits: Iterable[Commit]) -> Iterator[str]:
    """The values of every field, of the whole and of its files."""
    for commit in _one_for_each_mets(commits):
        yield from chain(*the_whole(reader.mets(commit)).fields.values())
        yield from (value for _, value in _values(of_its_files(reader, commit)))


def of_its_files(reader: Reader, commit: Commit) -> _Described:
    document = reader.mets(commit)
    yield from described(document, Subjects(document, _listing(reader, commit).path_at))


def _values(found: Iterable[tuple[str, Fields]]) -> Iterator[tuple[str, str]]:
    return ((path, value) for path, fields in found for value in chain(*fields.values()))


def _one_for_each_mets(commits: Iterable[Commit]) -> Iterable[Commit]:
    return {(one.version, one.files["mets.xml"].sha256): one for one in commits}.values()


def _listing(reader: Reader, commit: Commit) -> describing.Listing:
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
