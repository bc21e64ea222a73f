"""XML: it is well-formed. No DTD, entity or schema is fetched."""

import re

from gumleaf.parsers.validity import Damaged, Properties, Sample, Unchecked

EXTENSIONS = (".xml",)
LIBRARIES = ("lxml",)
_DECLARATION = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*<\?xml\s")
_WEB_PAGES = (".htm", ".html", ".php", ".shtml")
"""Browsers never needed them to be well-formed."""


class _Nothing:
    """A parser with this target builds no tree."""

    def close(self) -> None:
        pass


def is_for(sample: Sample) -> bool:
    is_declared = _DECLARATION.match(sample.start[:100].replace(b"\0", b"")) and sample.extension not in _WEB_PAGES
    return bool(is_declared or (sample.extension == ".xml" and sample.start.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"<"))


def check(path: str, properties: Properties) -> None:
    from lxml import etree

    parser = etree.XMLParser(  # type: ignore[call-overload]
        target=_Nothing(), resolve_entities=False, load_dtd=False, no_network=True, huge_tree=True
    )
    try:
        with open(path, "rb") as file:
            etree.parse(file, parser)
    except (etree.XMLSyntaxError, OSError) as error:
        kinds = {entry.type_name for entry in parser.error_log}
        if "ERR_NO_MEMORY" in kinds:
            raise MemoryError from None
        if kinds & {"ERR_UNSUPPORTED_ENCODING", "ERR_RESOURCE_LIMIT"}:
            raise Unchecked(f"The parser stops at this: {error}") from None
        if not (fatal := parser.error_log.filter_from_fatals()):
            raise
        raise Damaged(f"Line {fatal[0].line:,}: {fatal[0].message}") from None
