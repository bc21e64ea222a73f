"""`files.jsonl`: one line for each file, empty folder, link and omitted entry of a version."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import attrs

from gumleaf.base.streams import coalesced
from gumleaf.model import names
from gumleaf.model.files import Derivation, FileRecord, Format, Original, Special, Validation, special_file
from gumleaf.sip import special_files

_encode = json.JSONEncoder(ensure_ascii=False).encode


@lru_cache(maxsize=1024)
def _format_fields(found: Format) -> dict[str, str]:
    return {
        key: value for key in ("puid", "name", "version", "mime", "basis", "warning") if (value := getattr(found, key))
    }


def dump(records: Iterable[FileRecord]) -> Iterator[bytes]:
    return coalesced(f"{_encode(_fields(record))}\n".encode() for record in records)


def _fields(record: FileRecord) -> dict[str, Any]:
    fields: dict[str, Any] = {"role": record.role, "path": record.path, "stored_as": record.stored_as}
    fields |= {"date": record.modified.isoformat(), "mtime_ns": record.mtime_ns}
    if not record.is_literal and names.has_escapes(record.path):
        fields |= special_files.spelt("path", record.path)
    if record.original_path:
        fields["original_path"] = record.original_path
    if special := record.special:
        del fields["stored_as"]
        fields |= special_files.fields_of(record) | {"since": special.since}
        if special.leads_to:
            fields |= {"leads_to": special.leads_to.path, "leads_to_digest": special.leads_to.sha256}
        return fields
    if record.role != "folder":
        fields |= {"size": record.size, "offset": record.offset, "digests": record.digests, "scan": record.scan}
    if record.format:
        fields["format"] = _format_fields(record.format)
    if record.declared_format:
        fields["declared_format"] = record.declared_format
    if record.tar != "aip.tar":
        fields["tar"] = record.tar
    if record.scan_note:
        fields["scan_note"] = record.scan_note
    if record.validation:
        fields["validation"] = attrs.asdict(record.validation)
    if record.derived_from:
        fields["derived_from"] = record.derived_from._asdict()
    if record.made_from:
        fields["made_from"] = [original._asdict() for original in record.made_from]
    return fields


def of_copies(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Spares parsing the others. Within a name, a quotation mark would have a backslash before it."""
    return (line for line in lines if b' "made_from": ' in line or b' "derived_from": ' in line)


def _special(fields: dict[str, Any]) -> FileRecord:
    end = Original(fields["leads_to"], fields["leads_to_digest"]) if "leads_to" in fields else None
    special = Special(fields.get("kind", "link"), fields.get("target", ""), fields["since"], end)
    file = special_file(fields["path"], fields["mtime_ns"], special.kind)
    return file._replace(special=special, original_path=fields.get("original_path", ""))


def load(chunks: Iterable[bytes]) -> Iterator[FileRecord]:
    make_format = lru_cache(maxsize=1024)(Format)
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        for fields in json.loads(b"[%s]" % b",".join(lines)):
            if fields["role"] in ("link", "omitted"):
                yield _special(fields)
                continue
            del fields["date"]
            if "\\x" in fields["path"]:
                fields["is_literal"] = not fields.pop("path_bytes", "") and names.has_escapes(fields["path"])
            if "format" in fields:
                fields["format"] = make_format(**fields["format"])
            if "validation" in fields:
                fields["validation"] = Validation(**fields["validation"])
            if "derived_from" in fields:
                fields["derived_from"] = copied = Derivation(**fields["derived_from"])
                fields.setdefault("made_from", [{"path": copied.path, "sha256": copied.sha256}])
            if "made_from" in fields:
                fields["made_from"] = tuple(Original(**original) for original in fields["made_from"])
            yield FileRecord(**fields)
