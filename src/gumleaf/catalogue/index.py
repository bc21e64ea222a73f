"""Writes the search index, which the loader's states call MDQI."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from sqlalchemy import Connection, bindparam, case, delete, insert, select, update

from gumleaf.base.spill import batched, without_recent_repeats
from gumleaf.catalogue import statements, words
from gumleaf.catalogue.conditions import IS_HOLDING
from gumleaf.catalogue.entry import CommitEntry
from gumleaf.catalogue.fields import keys_of
from gumleaf.catalogue.statements import ASSET
from gumleaf.catalogue.tables import assets, entries, files
from gumleaf.model.fields import Fields
from gumleaf.model.files import Format

TEXT = "text"
"""The field for what files say. Its rows belong to no commit."""
WEIGHTS = {"id": 16, "checksum": 12, "title": 8, "metadata": 4, "path": 2, "format": 1, TEXT: 1}
EARLIER = {"path": "earlier path", "metadata": "earlier metadata"}
"""What these fields become once a commit has superseded them. Only a search of all versions reads them."""
DESCRIBED = "dc."
"""Starts the name of a descriptive field in the index. Its values are in `metadata` too."""
OF_A_PART = "part."
"""The same for a field of the asset's files and folders. One row has the values of many."""
_ROW_CHARACTERS = 8000
_OVERLAP = 500
_MAX_FORMATS = 20_000
_OF_A_VERSION = ("path", "format")
_REMOVE_OF_A_COMMIT = delete(entries).where(entries.c.asset_id == ASSET, entries.c.number == bindparam("number"))


def add(connection: Connection, entry: CommitEntry) -> None:
    """Safe to repeat. The rows show only once the catalogue has reached their commit."""
    record = entry.record
    if (known := statements.row_of(connection, record.asset_id, "number")) and known.number >= entry.number:
        return  # A writer that wakes late must not bring back rows that have been redacted since.
    connection.execute(_REMOVE_OF_A_COMMIT, {"asset": record.asset_id, "number": entry.number})
    formats: set[str] = set()

    def paths() -> Iterator[str]:
        for file in entry.content:
            if len(formats) < _MAX_FORMATS:
                found = file.format or Format()
                formats.update((found.puid, found.name, found.mime, file.declared_format))
            yield file.path

    def format_names() -> Iterator[str]:
        yield from sorted(formats)  # They are complete once the paths have been read.

    fields: dict[str, Iterable[str]] = {
        "id": [record.external_id, record.asset_id],
        "title": entry.description.fields.get("title", [entry.description.title]),
        "metadata": entry.description.values,
        "path": paths(),
        "format": format_names(),
        "checksum": without_recent_repeats(digest for file in entry.content for digest in file.digests.values()),
    }
    add_rows(connection, record.asset_id, entry.number, [*fields.items(), *described(entry.description.fields)])


def described(fields: Fields) -> list[tuple[str, list[str]]]:
    """The values under the index's names for their fields."""
    return [(f"{DESCRIBED}{key}", fields[name]) for name in fields if name != "title" for key in keys_of(name)]


def described_parts(parts: Iterable[Fields]) -> Iterator[tuple[str, Iterable[str]]]:
    """The same for the fields of files and folders."""
    for some in batched(parts, 500):
        by_name = defaultdict[str, dict[str, None]](dict)
        for fields in some:
            for name, values in fields.items():
                by_name[name].update(dict.fromkeys(values))
        yield from ((f"{OF_A_PART}{key}", values) for name, values in by_name.items() for key in keys_of(name))


def add_rows(
    connection: Connection, asset_id: str, number: int, fields: Iterable[tuple[str, Iterable[str]]], **columns: object
) -> None:
    shared = {"asset_id": asset_id, "number": number, **columns}
    rows = (shared | {"field": field} | row for field, values in fields for row in rows_for(values))
    statements.add_rows(connection, entries, rows, 200)


def add_formats(connection: Connection, asset_id: str, number: int, version: int) -> None:
    """Those that an examination has found, if this is the latest version."""
    if connection.scalar(select(assets.c.version).where(assets.c.asset_id == asset_id)) == version:
        query = select(files.c.puid, files.c.format, files.c.mime).where(IS_HOLDING).distinct().limit(_MAX_FORMATS)
        found = connection.execute(query.where(files.c.asset_id == asset_id, files.c.version == version))
        add_rows(connection, asset_id, number, [("format", sorted({name for names in found for name in names}))])


def retire(connection: Connection, entry: CommitEntry) -> None:
    """Drops or sets aside what a commit has superseded. Checksums stay, so that any version's bytes are found."""
    kept = ("checksum", TEXT, *(() if entry.record.kind in ("content", "edit") else _OF_A_VERSION))
    older = entries.c.asset_id == entry.record.asset_id, entries.c.number < entry.number
    superseded = *older, entries.c.field.not_in((*kept, *EARLIER.values()))
    lasting = update(entries).where(*superseded, entries.c.field.in_(EARLIER), ~entries.c.is_stand_in)
    connection.execute(lasting.values(field=case(EARLIER, value=entries.c.field)))
    connection.execute(delete(entries).where(*superseded))


def remove_values(connection: Connection, asset_id: str, values: Collection[str], fields: Collection[str]) -> None:
    """From the rows of these fields. A migration calls it, so it names each column."""
    unwanted = {value.replace("\n", " ") for value in values}
    own = entries.c.asset_id == asset_id, entries.c.field.in_(fields), ~entries.c.is_stand_in
    same = entries.c.asset_id, entries.c.number, entries.c.field, entries.c.redacted_until
    for id in list(connection.scalars(select(entries.c.id).where(*own))):
        row = connection.execute(select(entries.c.text, *same).where(entries.c.id == id)).one()
        if not unwanted.isdisjoint(had := row.text.split("\n")):
            connection.execute(delete(entries).where(entries.c.id == id))
            if kept := [value for value in had if value not in unwanted]:
                connection.execute(insert(entries), {**row._mapping, **row_of(kept)})


def rows_for(values: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Many values share a row. The bars between them keep a phrase from running from one into the next."""
    batch: list[str] = []
    size = 0
    for value in values:
        for _, piece in pieces(value):
            batch.append(piece)
            size += len(piece)
            if size >= _ROW_CHARACTERS:
                yield row_of(batch)
                batch, size = [], 0
    if batch:
        yield row_of(batch)


def pieces(value: str) -> Iterator[tuple[int, str]]:
    """Each after its start. Cut between words, with an overlap so that a phrase across a cut is still found."""
    start = 0
    while len(value) - start > _ROW_CHARACTERS:
        limit = start + _ROW_CHARACTERS
        end = value.rfind(" ", limit - _OVERLAP, limit) + 1 or limit
        yield start, value[start:end]
        start = value.find(" ", end - _OVERLAP, end - 1) + 1 or end - _OVERLAP
    if value:
        yield start, value[start:]


def tokens_of(values: list[str]) -> str:
    """Each spelling of each value. Never two spaces in a row: PostgreSQL refuses the empty token between them."""
    return "|" + "".join(f" {' '.join(tokens)} |" for value in values for tokens in words.spellings(value) if tokens)


def row_of(values: list[str]) -> dict[str, Any]:
    return {"text": "\n".join(value.replace("\n", " ") for value in values), "tokens": tokens_of(values)}
