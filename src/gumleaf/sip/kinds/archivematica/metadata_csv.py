"""A transfer's description: `metadata.csv`, its twin `metadata.json`, and the XML that `source-metadata.csv` names."""

import json
from collections.abc import Iterator

from attrs import evolve

from gumleaf.base.problems import Code, ContentError, rejection
from gumleaf.base.text import NotText, decoded
from gumleaf.metadata import writing
from gumleaf.metadata.writing import Section
from gumleaf.model import names, typed_dates
from gumleaf.model.fields import Fields, field_name
from gumleaf.sheets import Row, columns
from gumleaf.sip.kinds import carrying, text_files
from gumleaf.sip.kinds.archivematica.transfer import Transfer

_KEYS = ("filename", "parts")
_SOURCE = "metadata/metadata.csv"
"""Of the sections from JSON too, so that either form replaces the other in a new version."""


def sections(transfer: Transfer) -> Iterator[Section]:
    """What cannot be read is a warning: it is still stored, in its file."""
    for read in (_of_csv, _of_json, _of_xml_files):
        try:
            yield from read(transfer)
        except ContentError as error:
            transfer.findings.warnings.extend(error.problems)


def _of_csv(transfer: Transfer) -> Iterator[Section]:
    for row in _sound_rows(transfer, "metadata.csv"):
        yield from _described(transfer, "metadata.csv", row.values, f"Row {row.number}", row.where("date"))


def _of_json(transfer: Transfer) -> Iterator[Section]:
    for number, entry in enumerate(_json_entries(transfer), 1):
        fields: Fields = {}
        for name, given in entry.items():
            column = columns.headed(name, _KEYS)
            for value in given if isinstance(given, list) else [given]:
                fields.setdefault(column.name, []).extend(column.values_in(_as_text(value)))
        yield from _described(transfer, "metadata.json", fields, f"Entry {number}", f"Entry {number}, date")


def _json_entries(transfer: Transfer) -> list[dict[str, object]]:
    if not (file := transfer.metadata.get("metadata.json")):
        return []
    path = transfer.path_of("metadata.json")
    if file.size > text_files.MAX_CARRIED_BYTES:
        raise rejection(Code.SHEET_INVALID, "This is too large to be read. Send it as metadata.csv.", path)
    try:
        read = json.loads(decoded(b"".join(file.chunks()), transfer.encoding), parse_int=str, parse_float=str)
    except NotText as error:
        raise rejection(Code.TEXT_NOT_UTF8, str(error), path) from None
    except (ValueError, RecursionError) as error:
        raise rejection(Code.SHEET_INVALID, f"This is not JSON ({error}). Correct it.", path) from None
    entries = read if isinstance(read, list) else [read]
    if not all(isinstance(entry, dict) and any(field_name(name) in _KEYS for name in entry) for entry in entries):
        raise rejection(Code.SHEET_INVALID, "This was not read: it must list objects that have a “filename”.", path)
    return entries


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _described(transfer: Transfer, name: str, fields: Fields, where: str, where_date: str) -> Iterator[Section]:
    if (path := _subject(transfer, name, fields, where)) is None:
        return
    for text in fields.get("date", ()):
        if len(typed_dates.readings(text)) > 1:
            message = f"{where_date}: {typed_dates.doubt_about(text)} If accepted, it stays as it was typed."
            transfer.findings.review.append(transfer.problem(Code.VALUE_AMBIGUOUS, name, message))
    said = {key: values for key, values in fields.items() if key and key not in _KEYS}
    yield from (evolve(section, path=path) for section in writing.description_sections(said, _SOURCE))


def _of_xml_files(transfer: Transfer) -> Iterator[Section]:
    name = "source-metadata.csv"
    for row in _sound_rows(transfer, name):
        where, written = f"Row {row.number}", row.one("metadata")
        if not written or (path := _subject(transfer, name, row.values, where)) is None:
            continue
        if found := transfer.metadata.find(names.tidy(written)):
            for warning in text_files.unreadable(transfer.path_of(found[0]), found[1]):
                if warning not in transfer.findings.warnings:  # A bag has warned of its tag files.
                    transfer.findings.warnings.append(warning)
            carried = carrying.sections_of_file(f"metadata/{found[0]}", found[1])
            yield from (evolve(section, path=path) for section in carried)
        else:
            _note_absent(transfer, name, where, f"metadata/{written}")


def _sound_rows(transfer: Transfer, name: str) -> Iterator[Row]:
    for row in transfer.rows(name, _KEYS):
        transfer.findings.warnings.extend(
            evolve(problem, message=f"{problem.message} The row was not used.") for problem in row.problems
        )
        if not row.problems:
            yield row


def _subject(transfer: Transfer, name: str, fields: Fields, where: str) -> str | None:
    written = next((value for key in _KEYS for value in fields.get(key, ())), "")
    if (path := transfer.locate(written)) is None:
        _note_absent(transfer, name, where, written)
    return path


def _note_absent(transfer: Transfer, name: str, where: str, written: str) -> None:
    message = f"{where} names “{written}”, which is not in the package, and so was not used."
    transfer.findings.warnings.append(transfer.problem(Code.FILE_MISSING, name, message))
