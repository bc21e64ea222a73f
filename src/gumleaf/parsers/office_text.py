"""The text of documents, spreadsheets and slides."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import Any, BinaryIO

from gumleaf.parsers.validity import Refusal

_MAX_COLUMN = 30
"""A longer cell juts out, so that it does not push a whole column out of sight."""


def text_of(file: BinaryIO) -> Iterator[str]:
    """A line for each paragraph, and for each row of a table."""
    import anydoc

    try:
        document = anydoc.to_document(file.read())
    except anydoc.ConvertError as error:
        if isinstance(error, anydoc.EncryptedError) or _is_locked(file):
            raise Refusal("it needs a password") from None
        is_unknown = isinstance(error, anydoc.UnsupportedError)
        raise Refusal("there is no reader for its format" if is_unknown else f"it cannot be read ({error})") from None
    yield from _of_blocks([*document.blocks, *(block for note in document.notes for block in note.blocks)])


def _is_locked(file: BinaryIO) -> bool:
    import msoffcrypto

    file.seek(0)
    with suppress(Exception):  # It raises errors of many types for the formats that it does not know.
        return bool(msoffcrypto.OfficeFile(file).is_encrypted())
    return False


def _of_blocks(blocks: Iterable[Any]) -> Iterator[str]:
    for block in blocks:
        yield block.text or _of_line(block.content or ())
        for holder in (block, *(block.list.items if block.list else ())):
            yield from _of_blocks(holder.blocks or ())
        if block.table:
            yield from _of_table(block.table)


def _of_table(table: Any) -> Iterator[str]:
    rows = [[_of_cell(slot.cell) if slot.cell else "" for slot in row] for row in table.grid]
    widths = [min(max(map(len, column)), _MAX_COLUMN) for column in zip_longest(*rows, fillvalue="")]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _of_cell(cell: Any) -> str:
    return " ".join(" ".join(_of_blocks(cell.blocks)).split())


def _of_line(parts: Iterable[Any]) -> str:
    return "".join(" " if one.kind == "line_break" else one.text or _of_line(one.content or ()) for one in parts)
