"""The formats that PRONOM knows, and which of them a pattern such as `video/*` means.

pygfried has no call that lists them, so they are read from the signature file that is compiled into it. That keeps the
list in step with what it identifies, and does not load pygfried itself.
"""

import difflib
import importlib.util
import re
import zlib
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path

from attrs import frozen

from gumleaf.pronom import extension_types, mime_types

_SIGNATURE_FILE = re.compile(rb"sf\0\xff..", re.DOTALL)
_BEFORE_THE_TABLE = re.compile(rb"\x09\0x-fmt/111\xff(..)", re.DOTALL)
_FAMILIES = ("video", "audio", "image")


@frozen
class KnownFormat:
    puid: str
    mime_types: frozenset[str]
    """PRONOM's own, those that it lacks, and for instance `video/` if it is video under no such type."""
    is_text: bool


@cache
def formats() -> dict[str, KnownFormat]:
    return {puid: _known(puid, name, mime, classes) for puid, name, _, mime, classes in _rows()}


@lru_cache(maxsize=256)
def ids_matching(pattern: str) -> frozenset[str]:
    """The PRONOM ids that a PRONOM id or MIME type means. `*` stands for anything."""
    pattern = pattern.strip().lower()
    patterns = [re.sub(r"[\[?]", r"[\g<0>]", name) for name in mime_types.synonyms(pattern)]
    names = {name for name in _ids_by_name() if any(fnmatchcase(name, wanted) for wanted in patterns)}
    return frozenset(puid for name in names for puid in _ids_by_name()[name])


def ids_asked_for(written: str) -> frozenset[str]:
    """By a pattern, or by an extension such as `jpg`."""
    return ids_matching(extension_types.type_called(written) or written)


def extensions_asked_for(written: str) -> list[str]:
    """Those that promise such a format."""
    wanted = ids_asked_for(written)
    return [extension for extension, type_ in extension_types.by_extension().items() if ids_matching(type_) & wanted]


def closest_pattern(pattern: str) -> str | None:
    types = {name for known in formats().values() for name in known.mime_types}
    choices = {f"{name.partition('/')[0]}/*" for name in types} | {name for name in types if not name.endswith("/")}
    return next(iter(difflib.get_close_matches(pattern, choices, n=1, cutoff=0.8)), None)


@cache
def _ids_by_name() -> dict[str, list[str]]:
    ids: dict[str, list[str]] = {}
    for known in formats().values():
        for name in (known.puid, *known.mime_types):
            ids.setdefault(name, []).append(known.puid)
    return ids


def _known(puid: str, name: str, mime: str, classes: str) -> KnownFormat:
    types = {part.partition(";")[0].strip().lower() for part in mime.split(",") if part.strip()}
    types.update(mime_types.MISSING.get(name, "").split())
    # A container for video may hold only sound, and PRONOM classes it as both. People call it video.
    family = next((family for family in _FAMILIES if family in classes.lower()), None)
    if (
        family
        and types.isdisjoint(("application/pdf", "text/html"))
        and not any(type_.startswith(_FAMILIES) for type_ in types)
    ):
        types.add(f"{family}/")
    return KnownFormat(puid, frozenset(types), "Text" in classes or any(map(mime_types.is_text, types)))


def _rows() -> Iterator[list[str]]:
    """The id, name, version, MIME types and classes of each format. Each text has its length in front."""
    data, at, count = _table()
    for _ in range(count):
        row = []
        for _ in range(5):
            end = at + 2 + int.from_bytes(data[at : at + 2], "little")
            row.append(data[at + 2 : end].decode())
            at = end
        yield row


def _table() -> tuple[bytes, int, int]:
    spec = importlib.util.find_spec("pygfried")
    assert spec and spec.origin
    library = Path(spec.origin).read_bytes()
    for header in _SIGNATURE_FILE.finditer(library):
        try:
            data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(memoryview(library)[header.end() :])
        except zlib.error:
            continue
        # pygfried also holds Archivematica's extended signatures, which gumleaf does not use.
        if b"archivematica-fmt/" not in data and (start := _BEFORE_THE_TABLE.search(data)):
            return data, start.end(), int.from_bytes(start[1], "little")
    raise RuntimeError("This pygfried holds no list of formats that gumleaf can read. Install pygfried 2.2.")


def ids_promised_by(extensions: Iterable[str]) -> frozenset[str]:
    return frozenset().union(*(ids_matching(extension_types.by_extension()[one]) for one in extensions))
