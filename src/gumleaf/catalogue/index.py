"""Writes the search index: koala's metadata query interface."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from sqlalchemy import Connection, delete, insert

from gumleaf.catalogue import words
from gumleaf.catalogue.entry import CommitEntry
from gumleaf.catalogue.tables import entries

_ROW_CHARACTERS = 8000
_OVERLAP = 500
_DESCRIPTIVE = ("id", "title", "metadata")
_OF_A_VERSION = ("path", "format")


def add(connection: Connection, entry: CommitEntry) -> None:
    """Safe to repeat. The rows show only once the catalogue has reached their commit."""
    record = entry.record
    connection.execute(delete(entries).where(entries.c.asset_id == record.asset_id, entries.c.number == entry.number))
    formats = {(f.format.puid, f.format.name, f.format.mime) if f.format else () for f in entry.content}
    fields: dict[str, Iterable[str]] = {
        "id": [record.external_id, record.asset_id],
        "title": [entry.description.title],
        "metadata": entry.description.values,
        "path": (file.path for file in entry.content),
        "format": sorted({part for found in formats for part in found} | {f.declared_format for f in entry.content}),
        "checksum": dict.fromkeys(digest for file in entry.content for digest in file.digests.values()),
    }
    shared = {"asset_id": record.asset_id, "number": entry.number}
    rows = (shared | {"field": field} | row for field, values in fields.items() for row in _rows(values))
    while batch := list(islice(rows, 200)):
        connection.execute(insert(entries), batch)


def retire(connection: Connection, entry: CommitEntry) -> None:
    """Drops what a commit has superseded. Checksums stay, so that the bytes of any version find their asset."""
    fields = _DESCRIPTIVE + (_OF_A_VERSION if entry.record.kind == "content" else ())
    older = entries.c.asset_id == entry.record.asset_id, entries.c.number < entry.number
    connection.execute(delete(entries).where(*older, entries.c.field.in_(fields)))


def _rows(values: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Many values share a row. The bars between them keep a phrase from running from one into the next."""
    batch: list[str] = []
    size = 0
    for value in values:
        for piece in _pieces(value):
            batch.append(piece)
            size += len(piece)
            if size >= _ROW_CHARACTERS:
                yield _row(batch)
                batch, size = [], 0
    if batch:
        yield _row(batch)


def _pieces(value: str) -> Iterator[str]:
    """Cut between words, with an overlap so that a phrase across a cut is still found."""
    start = 0
    while len(value) - start > _ROW_CHARACTERS:
        limit = start + _ROW_CHARACTERS
        end = value.rfind(" ", limit - _OVERLAP, limit) + 1 or limit
        yield value[start:end]
        start = value.find(" ", end - _OVERLAP, end - 1) + 1 or end - _OVERLAP
    if value:
        yield value[start:]


def _row(values: list[str]) -> dict[str, Any]:
    phrases = filter(None, (" ".join(words.tokens(value)) for value in values))
    # Never two spaces in a row: PostgreSQL refuses the empty token between them.
    tokens = "|" + "".join(f" {phrase} |" for phrase in phrases)
    return {"text": "\n".join(value.replace("\n", " ") for value in values), "tokens": tokens}
