"""PDF: the cross-reference table leads to every object, and every Flate and JPEG stream decodes.

It must also end properly. That does not prove that it looks right or is PDF/A, nor anything about what a password hides
or about padding after its end.
"""

import io
import re
import zlib
from typing import Any

from gumleaf.parsers.validators import jpeg
from gumleaf.parsers.validity import Damaged, Encrypted, Properties, Sample, Unchecked, cut_short, mapped

EXTENSIONS = (".pdf",)
LIBRARIES = ("pikepdf", "simplejpeg")
_START = re.compile(rb"(\xef\xbb\xbf)?\s*%PDF-")
_LATER_OBJECT = re.compile(rb"\s*(%[^\r\n]*\s+)?(\d+(\s+\d+\s+obj|[\s\d]*o?b?$)|xref)")
_HARMLESS = re.compile(
    r"lineariz|hint|has offset 0|reported number of objects|duplicated key|not followed by proper line|"
    r"followed by (carriage return|extraneous whitespace)|xref entry for the xref stream|missing or invalid.*Resources|"
    r"Resources is missing|name with stray #|appears more than once|key /\w+ is missing or|MediaBox is undefined|"
    r"empty object treated as null|whitespace seen before xref",
    re.IGNORECASE,
)
"""Habits of common PDF writers, by which nothing is lost."""
_PIECE = 1 << 16
_MAX_TAIL = 900
"""qpdf looks for the table only in a file's last kilobyte or so."""
_STREAM_NAME = re.compile(r"^stream <[^>]*>")


def is_for(sample: Sample) -> bool:
    is_meant = sample.mime == "application/pdf" or sample.extension == ".pdf"
    return bool(_START.match(sample.start)) or (is_meant and b"%PDF-" in sample.start)


def check(path: str, properties: Properties) -> None:
    import pikepdf

    data = mapped(path)
    # One that is cut within an update, or after its first page's table, would still open.
    if (end := data.rfind(b"%%EOF")) < 0 or _LATER_OBJECT.match(data[end + 5 : end + 200]):
        raise cut_short()
    is_padded = len(data) - end > _MAX_TAIL and data.find(b"endobj", end) < 0
    try:
        with _opened(io.BytesIO(data[: end + 5]) if is_padded else path) as pdf:
            properties["pages"] = len(pdf.pages)
            for stream in (one for one in pdf.objects if isinstance(one, pikepdf.Stream)):
                _decode(stream)
            if warning := next((one for one in pdf.get_warnings() if not _HARMLESS.search(one)), None):
                raise _broken(warning.removeprefix(path))
            if pdf.is_encrypted:
                raise Encrypted("It opens without a password, and is whole")
    except pikepdf.PasswordError:
        raise Encrypted("It needs a password") from None
    except pikepdf.PdfError as error:
        raise _broken(str(error).removeprefix(path)) from None


def _broken(cause: str) -> Damaged:
    return Damaged(f"Its structure is broken, though a viewer may get round that{_STREAM_NAME.sub('', cause)}")


def _opened(file: str | io.BytesIO) -> Any:
    import pikepdf

    try:
        return pikepdf.open(file, attempt_recovery=False, inherit_page_attributes=False)
    except pikepdf.PdfError as error:
        if "unsupported encryption filter" in str(error).lower():
            raise Encrypted("It needs a certificate or a rights server") from None
        raise


def _decode(stream: Any) -> None:
    import pikepdf

    filters = stream.get("/Filter")
    first = str(filters[0] if isinstance(filters, pikepdf.Array) and len(filters) else filters)
    data, where = stream.read_raw_bytes(), f"Object {stream.objgen[0]}"
    if first == "/FlateDecode" and data.strip():
        inflater = zlib.decompressobj()
        try:
            for at in range(0, len(data), _PIECE):
                inflater.decompress(data[at : at + _PIECE])
                if inflater.eof:
                    return
        except zlib.error as error:
            raise Damaged(f"{where} does not decompress ({error})") from None
        raise Damaged(f"{where} ends in the middle of its compressed data")
    if first == "/DCTDecode":
        try:
            jpeg.decode(data, {})
        except Damaged as damage:
            raise Damaged(f"{where} is a damaged picture ({damage})") from None
        except Unchecked:
            return
