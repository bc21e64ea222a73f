"""Turns the fields of a document that an office program would fill in anew, such as today's date, into their text."""

import re
import shutil
import zipfile
from pathlib import Path
from typing import Any

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_CELLS = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_SLIDES = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_FORMULA = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}formula"
_PARTS = re.compile(r"(content|styles|word/[^/]+|xl/worksheets/[^/]+|ppt/slide\w+/[^/]+)\.xml")
_OF_THE_MOMENT = re.compile(r"\s*(DATE|TIME|FILENAME|USERNAME|USERINITIALS|USERADDRESS)\b", re.IGNORECASE)
_VOLATILE = re.compile(r"\b(TODAY|NOW|RAND|RANDBETWEEN|CELL|INFO)\(", re.IGNORECASE)
_OF_ODF = tuple(f"{_TEXT}{name}" for name in ("date", "time", "file-name", "author-name", "author-initials"))


def write_frozen(source: str, target: Path) -> None:
    """Only Office Open XML and OpenDocument can be changed so. Any other file is copied as it is."""
    from lxml import etree

    with open(source, "rb") as file:
        if file.read(2) != b"PK":
            shutil.copyfile(source, target)
            return
    parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
    with zipfile.ZipFile(source) as original, zipfile.ZipFile(target, "w") as frozen:
        for name in original.namelist():
            data = original.read(name)
            if _PARTS.fullmatch(name):
                _freeze(root := etree.fromstring(data, parser))
                data = etree.tostring(root, xml_declaration=True, encoding="UTF-8")
            frozen.writestr(name, data)


def _freeze(root: Any) -> None:
    """A field without a saved value stays a field."""
    from lxml import etree

    for element in list(root.iter(etree.Element)):
        is_field = element.tag in _OF_ODF or _OF_THE_MOMENT.match(element.get(f"{_WORD}instr", ""))
        if is_field and any(element.itertext()):
            element.tag = "frozen"
        elif element.tag == f"{_SLIDES}fld" and element.get("type", "").startswith("datetime"):
            element.tag = f"{_SLIDES}r"
            element.attrib.clear()
            etree.strip_elements(element, f"{_SLIDES}pPr")
        elif element.tag == f"{_CELLS}f" and _VOLATILE.search(element.text or ""):
            if element.getparent().findtext(f"{_CELLS}v"):
                element.getparent().remove(element)
        elif _VOLATILE.search(element.get(_FORMULA, "")) and any(element.itertext()):
            del element.attrib[_FORMULA]
    _freeze_spread_fields(root)
    etree.strip_tags(root, "frozen")


def _freeze_spread_fields(root: Any) -> None:
    """Word spreads most fields over several runs: a mark, the instruction, a mark, the saved text and a last mark."""
    unfinished: list[list[Any]] = []
    for element in list(root.iter(f"{_WORD}fldChar", f"{_WORD}instrText")):
        if (kind := element.get(f"{_WORD}fldCharType")) == "begin":
            unfinished.append([])
        if unfinished:
            unfinished[-1].append(element)
        if kind == "end" and unfinished:
            field = unfinished.pop()
            is_saved = any(one.get(f"{_WORD}fldCharType") == "separate" for one in field)
            if is_saved and _OF_THE_MOMENT.match("".join(one.text or "" for one in field)):
                for one in field:
                    one.getparent().remove(one)
