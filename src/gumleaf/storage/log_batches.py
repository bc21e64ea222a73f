"""The log's batches as files. `docs/programmers/storage.md` gives the format."""

import hashlib
import heapq
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import groupby
from typing import Any

import attrs
from attrs import frozen

from gumleaf.model.deletions import Deletion
from gumleaf.model.log import LogEntry
from gumleaf.model.records import FORMAT_VERSION
from gumleaf.storage.backend import Backend, Unreadable, get, misread, put, put_once

FOLDER = "extensions/gumleaf-log"
SET_ASIDE = f"{FOLDER}/set-aside"
_PAST_THE_DIGITS = chr(ord("9") + 1)


@frozen
class Batch:
    number: int
    previous: str | None
    """The SHA-256 of the batch before. None in the first, and after one that no copy could supply."""
    entries: tuple[LogEntry, ...]
    data: bytes
    deletions: tuple[Deletion, ...] = ()
    """The requests that its entries are about, so that the log alone can have them carried out."""

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


def keys(number: int) -> tuple[str, str]:
    """Of the batch and its twin. A folder holds a hundred batches, so that no listing of one is long."""
    digits = f"{number:09}"
    key = f"{FOLDER}/{digits[:5]}/{digits[5:7]}/{digits}.jsonl"
    return key, f"{key}.twin"


def make(number: int, previous: str | None, entries: Sequence[LogEntry], deletions: Sequence[Deletion] = ()) -> Batch:
    header: dict[str, object] = {"previous": previous, "batch": number, "format_version": FORMAT_VERSION}
    if deletions:
        header["deletions"] = [deletion.model_dump(mode="json") for deletion in deletions]
    body = b"".join(map(_line, [header, *(entry.as_dict() for entry in entries)]))
    return Batch(number, previous, tuple(entries), body + _seal(body), tuple(deletions))


def parse(number: int, data: bytes | None) -> Batch | None:
    """None unless the bytes match their own last line, and are the batch of this number."""
    lines = (data or b"").splitlines(keepends=True)
    if not data or lines[-1] != _seal(b"".join(lines[:-1])):
        return None
    with suppress(ValueError, KeyError, TypeError):
        header, *rows = map(json.loads, lines[:-1])
        if header["batch"] == number:
            deletions = tuple(map(Deletion.model_validate, header.get("deletions", ())))
            return Batch(number, header["previous"], tuple(map(_entry, rows)), data, deletions)
    return None


def _entry(row: dict[str, Any]) -> LogEntry:
    if "is_of_a_commit" not in row:  # In format 2 the id of such an entry is derived: a UUID of version 5.
        row["is_of_a_commit"] = row["type"] != "deletion" and row["entry_id"][12:13] == "5"
    values = {name: row[name] for name in attrs.fields_dict(LogEntry) if name != "at"}
    return LogEntry(at=datetime.fromisoformat(row["at"]), **values)


def _line(value: object) -> bytes:
    return f"{json.dumps(value, ensure_ascii=False)}\n".encode()


def _seal(body: bytes) -> bytes:
    return _line({"sha256": hashlib.sha256(body).hexdigest()})


def read(backend: Backend, key: str) -> bytes | None:
    """None if the file is missing. One on which the medium fails reads as empty."""
    try:
        return get(backend, key)
    except Unreadable:
        return b""


def numbers(backends: Iterable[Backend], after: int) -> Iterator[int]:
    """In order, those for which any of the locations has a file."""
    return merged(*(_numbers(backend, after) for backend in backends))


def merged(*ordered: Iterable[int]) -> Iterator[int]:
    return (number for number, _ in groupby(heapq.merge(*ordered)))


def _numbers(backend: Backend, after: int) -> Iterator[int]:
    for path in backend.between(FOLDER, keys(after)[-1].removeprefix(f"{FOLDER}/"), _PAST_THE_DIGITS):
        digits = path.rpartition("/")[2].partition(".")[0]
        if digits.isdecimal() and int(digits) > after and f"{FOLDER}/{path}" in keys(int(digits)):
            yield int(digits)


def copy_to(backend: Backend, batch: Batch) -> bool:
    """Replaces nothing. Returns whether the location now has the batch and its twin."""
    return all(put_once(backend, key, batch.data) for key in keys(batch.number))


def restore(backend: Backend, key: str, data: bytes) -> None:
    put(backend, key, data)
    if get(backend, key) != data:
        raise misread(backend, key)


def set_aside(backend: Backend, key: str, data: bytes) -> None:
    """Wrong bytes may be evidence, so they are kept before they are replaced."""
    name = f"{key.rpartition('/')[2]}-{hashlib.sha256(data).hexdigest()[:16]}"
    restore(backend, f"{SET_ASIDE}/{name}", data)
