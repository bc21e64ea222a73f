"""The text of one page, with its lines, from what OCR or a transcriber has written."""

from pathlib import Path
from typing import Any

from gumleaf.parsers import pdfs, sources, text

_MAX_CHARACTERS = 50_000


def write(source: str, target: str, mime: str, extension: str, page: int) -> None:
    """Of XML there is only the text of OCR, and so nothing of a METS."""
    kind = text.kind_of(mime, extension)
    with open(source, "rb") as file:
        start = file.read(4096).replace(b"\0", b"")
    if kind == "pdf":
        said = pdfs.text_of_page(source, page)
    elif kind == "html":
        whole = sources.Source(source, None, Path(source).stat().st_size)
        said = "\n".join(_lines(source)).strip() or text.extract(kind, whole).text
    elif kind == "xml" or (kind == "plain" and b"xmlns" in start):
        said = "\n".join(_lines(source)).strip()
    else:
        said = text.start_of(kind, source, _MAX_CHARACTERS)
    Path(target).write_text(said[:_MAX_CHARACTERS], "utf-8", "replace")


def _lines(path: str) -> list[str]:
    """Of ALTO, PAGE or hOCR."""
    from lxml import etree

    root = etree.parse(path, etree.XMLParser(resolve_entities=False, no_network=True, recover=True)).getroot()
    lines: Any = [] if root is None else root.xpath("//*[local-name()='TextLine' or @class='ocr_line']")
    return [" ".join(_words(line).split()) for line in lines]


def _words(line: Any) -> str:
    if line.get("class"):
        return " ".join(line.itertext())
    in_alto = " ".join(word.get("CONTENT", "") for word in line.iterchildren("{*}String", "{*}HYP"))
    return in_alto or str(line.findtext("{*}TextEquiv/{*}Unicode", ""))
