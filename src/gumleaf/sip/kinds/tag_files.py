"""The lines and fields of a bag's tag files. `bagit` would also end a line at U+2028, U+0085 and a form feed."""

import re
from collections.abc import Iterator
from functools import partial

from gumleaf.base.problems import Code, ContentError, rejection
from gumleaf.base.text import encoding_of
from gumleaf.sip.files import PackageFile

MAX_FIELDS_BYTES = 16 << 20
_UNDECODED = re.compile("[\ud800-\udfff]")


def lines(name: str, file: PackageFile, declared: str, longest: int = 1 << 16) -> Iterator[tuple[int, str]]:
    """Those that are not blank, with their numbers."""
    encoding, number = encoding_of(next(file.chunks(), b""), declared), 0
    with open(file.on_its_own(), encoding=encoding, errors="surrogateescape") as text:
        try:
            for number, line in enumerate(iter(partial(text.readline, longest), ""), 1):
                if not line.isascii() and _UNDECODED.search(line):
                    raise _undecodable(name, f"Line {number}", encoding)
                if (line := line.lstrip("\ufeff")).strip():
                    yield number, line
        except UnicodeError:  # UTF-16 has no way to pass a bad byte on.
            raise _undecodable(name, f"Line {number + 1} or a later one", encoding) from None


def fields(name: str, file: PackageFile, declared: str) -> list[tuple[str, str]]:
    found: list[tuple[str, list[str]]] = []
    for number, line in lines(name, file, declared, MAX_FIELDS_BYTES):
        label, colon, value = line.partition(":")
        if found and line[0].isspace():
            found[-1][1].append(line)
        elif colon:
            found.append((label.strip(), [value]))
        else:
            message = f"Line {number} is no field. Write it as `Label: value`, or indent it to continue the one before."
            raise rejection(Code.BAG_INVALID, message, name)
    return [(label, " ".join("".join(value).split())) for label, value in found if label]


def _undecodable(name: str, where: str, encoding: str) -> ContentError:
    advice = f"Save the file as {encoding}, or name its encoding in Tag-File-Character-Encoding of bagit.txt."
    return rejection(Code.TEXT_NOT_UTF8, f"{where} is not {encoding}. {advice}", name)
