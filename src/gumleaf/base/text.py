"""Showing users' text as text: in a terminal, in Markdown, in XML and in a spreadsheet."""

import codecs
import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MARKDOWN = re.compile(r"[^\w ,;]|_")


def _escaped(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def printable(text: str) -> str:
    """One line, with nothing that a terminal would obey."""
    return _CONTROLS.sub(_escaped, text)


def one_line(text: str) -> str:
    """What a person typed, `printable`, with one space for each run of white space."""
    return printable(" ".join(text.split()))


def unless_blank(typed: str | None) -> str | None:
    """Trimmed. A form sends a field that was left empty as a blank text."""
    return (typed or "").strip() or None


def xml_safe(text: str) -> str:
    """XML 1.0 cannot hold most control characters, even as references; they are spelt out."""
    return _NOT_IN_XML.sub(_escaped, text)


def markdown(text: str) -> str:
    """Character references are the one escape that holds in tables, links and inline HTML alike."""
    return _MARKDOWN.sub(lambda match: f"&#{ord(match[0])};", printable(text))


def spreadsheet(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{text}" if text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@")) else text


def encoding_of(data: bytes, declared: str = "UTF-8") -> str:
    """A byte-order mark overrules what is declared elsewhere."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "UTF-16"
    return "UTF-8" if data.startswith(codecs.BOM_UTF8) else declared


def decoded(data: bytes, declared: str = "UTF-8") -> str:
    """As its byte-order mark says, or else as declared. Raises NotText, and never guesses."""
    encoding = encoding_of(data, declared)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = len(re.findall(r"\r\n?|\n", data[: error.start].decode(encoding, "ignore"))) + 1
        raise NotText(f"Line {line} is not {encoding}. Save the file as UTF-8 (in Excel: CSV UTF-8).") from None


class NotText(ValueError):
    pass


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def size(number: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if number < 1000 or unit == "TB":
            break
        number /= 1000
    return f"{number:.0f} B" if unit == "B" else f"{number:.1f} {unit}"
