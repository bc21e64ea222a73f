"""The fields of single files and folders, as each asset's latest revision has them."""

import json
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote

from attrs import frozen
from sqlalchemy import ColumnElement, Connection, exists, or_, select, true

from gumleaf.base.spill import DiskDict, Spool, batched
from gumleaf.catalogue import index, statements
from gumleaf.catalogue.conditions import contains_any
from gumleaf.catalogue.entry import CommitEntry
from gumleaf.catalogue.paging import by_position
from gumleaf.catalogue.tables import assets, descriptions, files
from gumleaf.model import names
from gumleaf.model.deletions import hidden
from gumleaf.model.fields import Fields
from gumleaf.model.known_names import KnownNames

_PAGE = 500
_ANY = select(descriptions.c.key).where(descriptions.c.asset_id == statements.ASSET).limit(1)


@frozen
class Described:
    path: str
    """That of a folder ends in a slash."""
    fields: Fields

    @property
    def values(self) -> list[str]:
        return [value for some in self.fields.values() for value in some]


def replace(connection: Connection, entry: CommitEntry) -> None:
    """After the version's files have been recorded. What describes no stored file or folder is left out."""
    asset_id, described = entry.record.asset_id, entry.description.of_files
    statements.remove_rows(connection, asset_id, descriptions)
    if next(iter(described), None) is None:
        return
    stored, taken = _stored_paths(connection, asset_id, entry.record.version), DiskDict[None]()
    kept = Spool[Fields]()

    def rows() -> Iterator[dict[str, Any]]:
        for said, fields in described:
            found = (said, "") if said.endswith("/") else stored.get(said) or stored.get(f"/{_loosely(said)}")
            if found and taken.add(key := hidden(found[0]), None):
                kept.append(fields)
                tokens = index.tokens_of(Described(said, fields).values)
                yield {"key": key, "path": found[0], "sha256": found[1], "fields": json.dumps(fields), "tokens": tokens}

    statements.add_rows(connection, descriptions, ({"asset_id": asset_id, **row} for row in rows()), _PAGE)
    index.add_rows(connection, asset_id, entry.number, index.described_parts(kept))


def _stored_paths(connection: Connection, asset_id: str, version: int) -> DiskDict[tuple[str, str]]:
    """Each with its digest, by its own spelling, and after a slash by any that a METS may have for it."""
    found: DiskDict[tuple[str, str]] = DiskDict()
    query = select(files.c.path, files.c.sha256).where(files.c.asset_id == asset_id, files.c.version == version)
    for path, sha256, _ in by_position(connection, query):
        found[path] = path, sha256
        found.add(f"/{_loosely(path)}", (path, sha256))
    return found


def _loosely(path: str) -> str:
    return names.nfc(unquote(path).replace("+", " ").replace("\\", "/").strip())


def at(connection: Connection, asset_id: str, paths: Iterable[str]) -> dict[str, Fields]:
    """By path. The caller knows that these may be seen."""
    by_key = {hidden(path): path for path in paths}
    query = select(descriptions.c.key, descriptions.c.fields).where(descriptions.c.asset_id == asset_id)
    found = (connection.execute(query.where(descriptions.c.key.in_(some))) for some in batched(by_key, _PAGE))
    return {by_key[key]: json.loads(fields) for rows in found for key, fields in rows}


def has_any(connection: Connection, asset_id: str) -> bool:
    return connection.scalar(_ANY, {"asset": asset_id}) is not None


def of_seen_files(
    connection: Connection, asset_id: str, is_seen: ColumnElement[bool], *only: ColumnElement[bool]
) -> Iterator[Described]:
    """Of the files of which `is_seen` is true, and of the folders that have such a file."""
    current = files.c.asset_id == asset_id, assets.c.asset_id == files.c.asset_id, files.c.version == assets.c.version
    is_it = files.c.sha256 == descriptions.c.sha256, files.c.path == descriptions.c.path
    has_it = exists().where(*current, *is_it, is_seen).correlate(descriptions)
    query = select(descriptions).where(descriptions.c.asset_id == asset_id, or_(descriptions.c.sha256 == "", has_it))
    query, last = query.where(*only).order_by(descriptions.c.key).limit(_PAGE), ""
    folders: DiskDict[None] | None = None
    while rows := connection.execute(query.where(descriptions.c.key > last)).all():
        for row in rows:
            if not row.sha256 and folders is None:
                seen = by_position(connection, select(files.c.path).where(*current, is_seen))
                folders = DiskDict((folder, None) for one in seen for folder in names.folders_above(one.path))
            if row.sha256 or row.path in (folders or ()):
                yield Described(row.path, json.loads(row.fields))
        last = rows[-1].key


def of_all(connection: Connection, asset_id: str) -> Iterator[Described]:
    return of_seen_files(connection, asset_id, true())


def without_names(described: Iterable[Described], concealed: Iterable[str]) -> Iterator[Described]:
    """Without the values that name one of these files or folders."""
    known: KnownNames | None = None
    for one in described:
        known = known or KnownNames(concealed)
        left = {name: [value for value in values if not known.are_in(value)] for name, values in one.fields.items()}
        yield Described(one.path, {name: values for name, values in left.items() if values})


def has_any_of(connection: Connection, needles: Iterable[str]) -> ColumnElement[bool]:
    return contains_any(connection, needles, descriptions.c.tokens)
