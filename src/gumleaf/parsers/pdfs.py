"""A PDF as a viewer has it, with its forms filled in: its text, and a picture of each page."""

import ctypes
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from itertools import chain, groupby
from typing import Any, BinaryIO

from gumleaf.parsers.gaps import Gap, PageEnd, Pieces, within
from gumleaf.parsers.validity import Refusal

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]+")
_HYPHENS_AT_LINE_ENDS = re.compile("[\x02\ufffe]")
_SAMPLED_LETTERS = 20
_PRESENTATION_FORMS = range(0xFB1D, 0xFEFD)
"""Of Hebrew and Arabic."""


@contextmanager
def _opened(file: str | BinaryIO) -> Iterator[Any]:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(file)
    except pypdfium2.PdfiumError as error:
        raise Refusal("it needs a password" if "password" in str(error) else f"it cannot be read ({error})") from None
    with document:
        document.init_forms()
        yield document


def page_count(path: str) -> int:
    with _opened(path) as document:
        return len(document)


def sizes(path: str, side: int) -> list[list[int]]:
    with _opened(path) as document:
        in_points = [document.get_page_size(index) for index in range(len(document))]
    return [[math.ceil(one * (side / max(both))) for one in both] for both in in_points]


def picture_of(path: str, page: int, side: int) -> Any:
    import pypdfium2

    with _opened(path) as document:
        if page > len(document):
            raise Refusal(f"it has no page {page}")
        if document.formenv:
            pypdfium2.raw.FPDF_RemoveFormFieldHighlight(document.formenv)
        shown = document[page - 1]
        return shown.render(scale=side / max(shown.get_size())).to_pil().convert("RGB")


def text_of_page(path: str, page: int) -> str:
    with _opened(path) as document, closing(document[page - 1]) as shown:
        return _HYPHENS_AT_LINE_ENDS.sub("", shown.get_textpage().get_text_range()).strip()


def text_of(file: BinaryIO, of_attachment: Callable[[str, bytes], Pieces]) -> Pieces:
    import pypdfium2

    with _opened(file) as document:
        if document.get_formtype() == pypdfium2.raw.FORMTYPE_XFA_FULL:
            yield Gap("there is no reader for its XFA form")
        named = cache(partial(_ligatures_named_in, file))
        for index in range(len(document)):
            yield from within(f"page {index + 1:,}", _of_page(document, index, named))
            yield PageEnd()
        for index in range(document.count_attachments()):
            yield from within(f"attachment {index + 1:,}", _of_attachment(document, index, of_attachment))


def _of_attachment(document: Any, index: int, read: Callable[[str, bytes], Pieces]) -> Pieces:
    attachment = document.get_attachment(index)
    yield (name := attachment.get_name())
    yield from read(name, bytes(attachment.get_data()))


def _of_page(document: Any, index: int, named: Callable[[], set[str]]) -> Pieces:
    import pypdfium2

    with closing(document[index]) as page:
        letters = page.get_textpage()
        text = letters.get_text_range()
        in_order = _with_ligatures_in_order(letters, named) if _RIGHT_TO_LEFT.search(text) else text
        yield _HYPHENS_AT_LINE_ENDS.sub("", in_order)
        if not text.strip() and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])):
            yield Gap("it is a picture without text")
        elif _is_mostly_unmapped(letters):
            yield Gap("its font does not say which letters it shows")
        yield from _of_annotations(page, document.formenv)


def _is_mostly_unmapped(letters: Any) -> bool:
    from pypdfium2 import raw

    sample = range(0, letters.count_chars(), letters.count_chars() // _SAMPLED_LETTERS + 1)
    return 2 * sum(raw.FPDFText_HasUnicodeMapError(letters, index) == 1 for index in sample) > len(sample)


def _with_ligatures_in_order(letters: Any, named: Callable[[], set[str]]) -> str:
    """PDFium turns right-to-left text round letter by letter, and so also the letters that share one glyph."""
    from pypdfium2 import raw

    glyphs = (
        "".join(chr(raw.FPDFText_GetUnicode(letters, index)) for index in indexes)
        for _, indexes in groupby(range(letters.count_chars()), letters.get_charbox)
    )
    text = "".join(glyph[::-1] if _is_turned_round(glyph, named) else glyph for glyph in glyphs)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _is_turned_round(glyph: str, named: Callable[[], set[str]]) -> bool:
    """A ligature that the font names by its own code point is taken apart later, and is in order already.

    Some letters form a ligature in either order. Only the fonts can then tell which is meant.
    """
    if glyph == glyph[::-1] or not _RIGHT_TO_LEFT.fullmatch(glyph):
        return False
    return glyph not in _ligatures() or (glyph[::-1] in _ligatures() and glyph not in named())


@cache
def _ligatures() -> set[str]:
    return set(map(_letters_of, _PRESENTATION_FORMS))


def _letters_of(code: int) -> str:
    return unicodedata.normalize("NFKC", chr(code))


def _ligatures_named_in(file: BinaryIO) -> set[str]:
    """The letters of each presentation form that a font gives as the meaning of a glyph. PDFium does not tell."""
    import pikepdf

    found: set[str] = set()
    # PDFium reads damaged files on which pikepdf raises errors of many types. Their pages must not be lost over this.
    with suppress(Exception), pikepdf.open(file) as pdf:
        fonts = (font for page in list[Any](pdf.pages) for font in page.get("/Resources", {}).get("/Font", {}).values())
        holders = (one for one in chain(pdf.objects, fonts) if isinstance(one, pikepdf.Dictionary))
        tables = {table.objgen: table for one in holders if isinstance(table := one.get("/ToUnicode"), pikepdf.Stream)}
        for table in tables.values():
            found.update(_letters_of(code) for code in _meanings_in(table) if code in _PRESENTATION_FORMS)
    return found


def _meanings_in(table: Any) -> Iterator[int]:
    """A font's table lists a glyph and its meaning, or a first and a last glyph and the meaning of the first or all."""
    import pikepdf

    def number(string: Any) -> int:
        return int.from_bytes(bytes(string))

    for instruction in pikepdf.parse_content_stream(table, "endbfchar endbfrange"):
        entries = list(instruction.operands)
        if str(instruction.operator) == "endbfchar":
            yield from map(number, entries[1::2])
            continue
        for first, last, meant in zip(entries[::3], entries[1::3], entries[2::3], strict=False):
            if isinstance(meant, pikepdf.Array):
                yield from map(number, meant.as_list())
            else:
                yield from range(number(meant), number(meant) + number(last) - number(first) + 1)


def _of_annotations(page: Any, form: Any) -> Iterator[str]:
    """Comments, and what was typed or chosen in a form."""
    from pypdfium2 import raw

    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            yield _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
            kind = raw.FPDFAnnot_GetFormFieldType(form, annotation) if form else -1
            if kind == -1:  # Merging PDFs often leaves fields that belong to no form.
                yield _string(raw.FPDFAnnot_GetStringValue, annotation, b"V")
            elif kind == raw.FPDF_FORMFIELD_TEXTFIELD:
                yield _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
            elif kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
                options = range(raw.FPDFAnnot_GetOptionCount(form, annotation))
                chosen = [one for one in options if raw.FPDFAnnot_IsOptionSelected(form, annotation, one)]
                labels = [_string(raw.FPDFAnnot_GetOptionLabel, form, annotation, one) for one in chosen]
                yield from labels or [_string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)]
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _string(function: Callable[..., int], *arguments: object) -> str:
    """PDFium first tells the length of a string, and then writes it into a buffer."""
    buffer = ctypes.create_string_buffer(length := function(*arguments, None, 0))
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), length)
    return buffer.raw[:-2].decode("utf-16-le", "replace")
