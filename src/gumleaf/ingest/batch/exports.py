"""The packages of an export within a delivery: whether they are all there, and in which order they can be stored."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from gumleaf.base.problems import Code, ContentError, Problem, rejection
from gumleaf.base.settings import Settings
from gumleaf.base.streams import Cursor, read_file, sha256
from gumleaf.base.text import count
from gumleaf.containers import open_container
from gumleaf.ingest.batch.items import Item
from gumleaf.metadata import eark
from gumleaf.metadata.eark import Head
from gumleaf.model import names
from gumleaf.model.exports import MANIFEST, MAX_MANIFEST_BYTES, Manifest
from gumleaf.model.results import FAILURES, IngestResult

Fill = Callable[[Path, int | None], None]
"""Is called before a file is read, with how much of it is needed."""
_PACKED = re.compile(r".*_[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}" + names.CONTAINER_SUFFIX.pattern, re.IGNORECASE)


def note_in(folder: Path, items: list[Item], fill: Fill, settings: Settings) -> None:
    """Tells each item that is such a package what it is, and puts collections first, each before those in it."""
    if (folder / eark.OURS).is_dir():  # Its folders would be stored as items, without its rights.
        message = "This is one exported package, and no delivery. Ingest it, or give the folder that it lies in."
        raise rejection(Code.REQUEST_INVALID, message, folder.name)
    for item in (item for item in items if item.exists):
        if head := _head_of(folder / item.path, fill, settings):
            item.exported, item.proposed_id = head, head.external_id
    collections = {one.exported.external_id: one for one in items if one.exported and one.exported.is_collection}
    depths: dict[str | None, int] = {}
    for id in collections:
        line: dict[str, None] = {}
        at: str | None = id
        while at in collections and at not in depths and at not in line:
            line[at] = None
            at = head.collection if (head := collections[at].exported) else None
        depths |= {one: depths.get(at, 0) + depth for depth, one in enumerate(reversed(line), 1)}

    def place(item: Item) -> tuple[bool, int]:
        head = item.exported
        return (False, depths[head.external_id]) if head and head.is_collection else (True, 0)

    items.sort(key=place)
    if (folder / MANIFEST).is_file():
        _compare_with_the_manifest(folder, items, fill)


def _head_of(path: Path, fill: Fill, settings: Settings) -> Head | None:
    if path.is_symlink():
        return None
    if (path / eark.METS).is_file():
        fill(path / eark.METS, eark.HEAD_BYTES)
        return eark.head_of(path)
    if _PACKED.fullmatch(path.name) and path.is_file():
        fill(path, None)
        with suppress(ContentError, EOFError):  # Its own ingest reports that.
            for member in open_container(path, settings).members():
                if member.type == "file" and eark.METS in (name := names.tidy(member.name), name.partition("/")[2]):
                    return eark.head_in(b"".join(Cursor(member.read()).take(min(member.size, eark.HEAD_BYTES))))
    return None


def _compare_with_the_manifest(folder: Path, items: list[Item], fill: Fill) -> None:
    def lacking(path: str, code: Code, message: str, id: str | None = None) -> None:
        items.append(Item(path, False, id, problems=[Problem(code, path, message)]))

    try:
        if (folder / MANIFEST).stat().st_size > MAX_MANIFEST_BYTES:
            raise ValueError
        fill(folder / MANIFEST, None)
        manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except ValueError:
        return lacking(MANIFEST, Code.SCHEMA_INVALID, "This cannot be read, so nothing shows the export to be whole.")
    if not manifest.is_finished:
        message = "The export has not finished, so packages may be missing. Run it again, and then this."
        return lacking(MANIFEST, Code.UPLOAD_UNFINISHED, message)
    listed = {one.external_id: one for one in manifest.packages}
    found, by_folder = set(), {names.CONTAINER_SUFFIX.sub("", item.path): item for item in items if item.exists}
    for item, head in [(item, item.exported) for item in items if item.exported]:
        found.add(head.external_id)
        mets, own = folder / item.path / eark.METS, listed.get(head.external_id)
        if own and mets.is_file():
            fill(mets, None)
        if own is None or (mets.is_file() and sha256(read_file(mets)) != own.sha256):
            message = f"{MANIFEST} does not list just this package. It may be of an earlier export, or damaged."
            item.problems.append(
                Problem(Code.FILE_UNLISTED, item.path, f"{message} `gumleaf ingest` takes it by itself.")
            )
    for one in (one for one in manifest.packages if one.external_id not in found):
        if (remains := by_folder.get(one.folder)) and not remains.exported:
            remains.id, message = one.external_id, "This is no longer the package that was exported. Copy it again."
            remains.problems.append(Problem(Code.CHECKSUM_MISMATCH, remains.path, message))
        else:
            lacking(one.folder, Code.FILE_MISSING, "The export has this package, but it is not there.", one.external_id)
    if manifest.left_out and items:
        counts = ", ".join(f"{number:,} {name[:50]}" for name, number in islice(manifest.left_out.items(), 20))
        message = f"The export left out {count(sum(manifest.left_out.values()), 'asset')}: {counts}."
        items[0].warnings.append(Problem(Code.FILE_MISSING, MANIFEST, message))
    return None


class Hierarchy:
    """Is told of each collection's result before it is asked about what lies in that."""

    def __init__(self, items: Iterable[Item]) -> None:
        # One that is missing or unreadable counts too, so that its members do not end up elsewhere.
        self._is_stored = {item.id: False for item in items if item.id and item.problems and not item.exported}

    def note(self, head: Head, result: IngestResult) -> None:
        self._is_stored[head.external_id] = result.outcome not in (*FAILURES, "held")

    def place(self, item: Item, default: str | None) -> None:
        """The batch's own collection is only for what lies at the top of the export."""
        if (parent := item.exported and item.exported.collection) not in self._is_stored or item.collection != default:
            return
        if self._is_stored[parent]:
            item.collection = None
        else:
            message = f"Its collection, {parent}, was not stored. Settle that, and run the batch again."
            item.problems.append(Problem(Code.NOT_FOUND, item.path, message))
