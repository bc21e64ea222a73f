"""A PDF as a viewer has it, with its forms filled in: its text, and a picture of each page."""

import ctypes
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from itertools import groupby
from typing import Any, BinaryIO

from gumleaf.parsers.gaps import Gap, Pieces, within
from gumleaf.parsers.verdicts import Refusal

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]+")
_HYPHENS_AT_LINE_ENDS = re.compile("[\x02\ufffe]")
_SAMPLED_LETTERS = 20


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


def picture_of(path: str, page: int, side: int) -> Any:
    import pypdfium2

    with _opened(path) as document:
        if page > len(document):
            raise Refusal(f"it has no page {page}")
        if document.formenv:
            pypdfium2.raw.FPDF_RemoveFormFieldHighlight(document.formenv)
        shown = document[page - 1]
        return shown.render(scale=side / max(shown.get_size())).to_pil().convert("RGB")


def text_of(file: BinaryIO, of_attachment: Callable[[str, bytes], Pieces]) -> Pieces:
    import pypdfium2

    with _opened(file) as document:
        if document.get_formtype() == pypdfium2.raw.FORMTYPE_XFA_FULL:
            yield Gap("there is no reader for its XFA form")
        for index in range(len(document)):
            yield from within(f"page {index + 1:,}", _of_page(document, index))
        for index in range(document.count_attachments()):
            yield from within(f"attachment {index + 1:,}", _of_attachment(document, index, of_attachment))


def _of_attachment(document: Any, index: int, read: Callable[[str, bytes], Pieces]) -> Pieces:
    attachment = document.get_attachment(index)
    yield (name := attachment.get_name())
    yield from read(name, bytes(attachment.get_data()))


def _of_page(document: Any, index: int) -> Pieces:
    import pypdfium2

    with closing(document[index]) as page:
        letters = page.get_textpage()
        text = letters.get_text_range()
        yield _HYPHENS_AT_LINE_ENDS.sub("", _with_ligatures_in_order(letters) if _RIGHT_TO_LEFT.search(text) else text)
        if not text.strip() and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])):
            yield Gap("it is a picture without text")
        elif _is_mostly_unmapped(letters):
            yield Gap("its font does not say which letters it shows")
        yield from _of_annotations(page, document.formenv)


def _is_mostly_unmapped(letters: Any) -> bool:
    from pypdfium2 import raw

    sample = range(0, letters.count_chars(), letters.count_chars() // _SAMPLED_LETTERS + 1)
    return 2 * sum(raw.FPDFText_HasUnicodeMapError(letters, index) == 1 for index in sample) > len(sample)


def _with_ligatures_in_order(letters: Any) -> str:
    """PDFium turns right-to-left text round letter by letter, and so also the letters that share one glyph."""
    from pypdfium2 import raw

    glyphs = (
        "".join(chr(raw.FPDFText_GetUnicode(letters, index)) for index in indexes)
        for _, indexes in groupby(range(letters.count_chars()), letters.get_charbox)
    )
    text = "".join(glyph[::-1] if _is_turned_round(glyph) else glyph for glyph in glyphs)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _is_turned_round(glyph: str) -> bool:
    """A ligature that the font names by its own code point is taken apart later, and is in order already."""
    is_in_order = glyph in _ligatures() and glyph[::-1] not in _ligatures()
    return bool(_RIGHT_TO_LEFT.fullmatch(glyph)) and not is_in_order


@cache
def _ligatures() -> set[str]:
    """The letters of each of Unicode's presentation forms of Hebrew and Arabic."""
    return {unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB1D, 0xFEFD)}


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
