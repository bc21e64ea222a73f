"""What is known about each file: from its ingest, and from later examinations."""

import json
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import attrs
from sqlalchemy import Connection, bindparam, select, update

from gumleaf.base.spill import DiskDict, batched
from gumleaf.base.text import count
from gumleaf.catalogue import index, links, redaction, scans
from gumleaf.catalogue.events import add_events
from gumleaf.catalogue.tables import files
from gumleaf.model.files import NO_VALIDATION, Derivation, FileRecord, Format, Validation
from gumleaf.model.findings import Finding, extension_of
from gumleaf.model.records import Event

_EVENT_TYPES = {"virus": "virus check", "format": "format identification", "validity": "validation"}
_NOT_COMPARED = "It was made before streams, tags and fields were compared. Convert its original again."
_NO_FILE = FileRecord("content", "", "", 0)


def format_columns(file: FileRecord) -> dict[str, str | None]:
    found = file.format or Format()
    return {"puid": found.puid, "mime": found.mime, "format": found.name}


def validity_columns(file: FileRecord) -> dict[str, str | None]:
    if file.validation is None:
        return {"validity": NO_VALIDATION.validity, "validation": None}
    return {"validity": file.validation.validity, "validation": json.dumps(attrs.asdict(file.validation))}


def derivation_columns(file: FileRecord) -> dict[str, str | None]:
    return {"derivation": json.dumps(file.derived_from._asdict()) if file.derived_from else None}


def derivation_in(row: Any) -> Derivation | None:
    return Derivation(**json.loads(row.derivation)) if row.derivation else None


def validation_in(row: Any) -> Validation:
    return Validation(**json.loads(row.validation)) if row.validation else NO_VALIDATION


def shown(row: Any) -> dict[str, Any]:
    """From a row of the files, for those who list them."""
    found, original, sources = validation_in(row), derivation_in(row), links.paths_in_row(row)
    return {
        "validity": found.validity,
        "reason": found.reason,
        "validated_with": found.tool,
        "properties": dict(found.properties),
        "made_from": sources,
        "derived_from": original.path if original else sources[0] if len(sources) == 1 else None,
        "lossless": original and original.is_lossless and original.metadata_compared,
        "copy_note": original and (original.note if original.metadata_compared else _NOT_COMPARED),
    }


def record(connection: Connection, asset_id: str, number: int, version: int, findings: Iterable[Finding]) -> None:
    """Those of one commit. They hold for this version and those before it."""
    counts: Counter[tuple[str, str, str]] = Counter()
    dates: dict[tuple[str, str, str], datetime] = {}
    for batch in batched(findings, 500):
        for one in batch:
            counts[key := (one.check, "success" if one.check == "format" else one.verdict, one.tool)] += 1
            dates[key] = one.at
        _update_files(connection, asset_id, version, [one for one in batch if one.check != "virus"])
    verdicts = DiskDict((one.sha256, one.verdict) for one in findings if one.check == "virus")
    if scan := next((one for one in findings if one.check == "virus"), None):
        detail = "The same bytes were examined in another asset."
        scans.record(connection, verdicts, scan.tool, detail, scan.at, but_for=asset_id)
    if any(check == "format" for check, _, _ in counts):
        index.add_formats(connection, asset_id, number, version)
        redaction.refresh(connection, asset_id)
    happened = (
        Event(
            type=_EVENT_TYPES[check], at=at, outcome=outcome, agent=tool, detail=_detail(counts[check, outcome, tool])
        )
        for (check, outcome, tool), at in dates.items()
    )
    add_events(connection, asset_id, happened, f"v{number}")


def _detail(number: int) -> str:
    return f"An examination has changed what is known of {count(number, 'file')}."


def _update_files(connection: Connection, asset_id: str, version: int, findings: list[Finding]) -> None:
    own = files.c.asset_id == asset_id, files.c.version <= version
    query = select(files.c.version, files.c.position, files.c.path, files.c.sha256)
    # By digest alone, so that no database goes through all files of a large asset for each batch.
    of_bytes = query.add_columns(files.c.asset_id).where(files.c.sha256.in_({one.sha256 for one in findings}))
    rows = [row for row in connection.execute(of_bytes) if row.asset_id == asset_id and row.version <= version]
    place = files.c.version == bindparam("its_version"), files.c.position == bindparam("its_position")
    for check, columns in (("format", format_columns), ("validity", validity_columns)):
        values = {one.key: columns(one.applied_to(_NO_FILE)) for one in findings if one.check == check}
        changes = [
            new | {"its_version": row.version, "its_position": row.position}
            for row in rows
            if (new := values.get(f"{row.sha256}{extension_of(row.path)}"))
        ]
        if changes:
            connection.execute(update(files).where(*own, *place), changes)
