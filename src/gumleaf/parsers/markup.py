"""The text of HTML and XML."""

from typing import Any, BinaryIO
from urllib.parse import unquote

from gumleaf.parsers.gaps import Gap, Pieces
from gumleaf.parsers.validity import Refusal

_WITHIN_A_WORD = {"a", "abbr", "b", "em", "font", "i", "mark", "small", "span", "strong", "sub", "sup", "u", "wbr"}
_OF_THEIR_OWN_LINE = (
    "br",
    "p",
    "div",
    "tr",
    "li",
    "pre",
    "blockquote",
    "title",
    *(f"h{level}" for level in range(1, 7)),
)
_LINE_END = "\u2028"
_WITHIN_A_WORD_OF_XML = ("hi", "emph", "ex", "supplied", "unclear", "c", "g", "italic", "bold", "sc")
"""Those of TEI, EAD and JATS."""


def text_of_html(html: str) -> Pieces:
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    # The parser would drop what follows the end tag, such as the footer that a mailing list adds.
    root = etree.fromstring(html.replace("</html>", "").replace("</HTML>", "").encode(errors="replace"), parser)
    if root is not None:
        etree.strip_elements(root, "script", "style", with_tail=False)
        for link in root.iter("a"):
            address = unquote(link.get("href", "").partition("?")[0]).partition("mailto:")[2]
            if address not in "".join(link.itertext()):
                link.tail = f" <{address}> {link.tail or ''}"
        etree.strip_tags(root, *_WITHIN_A_WORD)
        for element in root.iter(*_OF_THEIR_OWN_LINE):
            element.tail = f"{_LINE_END}{element.tail or ''}"
        lines = (" ".join(line.split()) for line in " ".join(root.itertext()).split(_LINE_END))
        yield "\n".join(filter(None, lines))
    yield from _gaps_of(parser)


def text_of_xml(file: BinaryIO) -> Pieces:
    """ALTO, the usual result of OCR, has its words in attributes."""
    from lxml import etree

    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True, recover=True
    )
    if (root := etree.parse(file, parser).getroot()) is None:
        raise Refusal("it is not XML")
    for word in root.iter("{*}String"):
        whole, part = word.get("SUBS_CONTENT"), word.get("SUBS_TYPE")
        if not (whole and part == "HypPart2"):
            yield whole if whole and part == "HypPart1" else word.get("CONTENT", "")
    etree.strip_tags(root, *(f"{{*}}{name}" for name in _WITHIN_A_WORD_OF_XML))
    yield from root.itertext()
    yield from _gaps_of(parser)


def _gaps_of(parser: Any) -> Pieces:
    for error in list(parser.error_log.filter_from_fatals())[:1]:
        yield Gap(f"its markup is broken in line {error.line:,}")
