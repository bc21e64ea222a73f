"""Metadata files that are text. An encoding is used only if something declares it, and nothing is guessed."""

from collections.abc import Iterator

from gumleaf.base.problems import Code, Problem
from gumleaf.base.text import NotText, decoded, encoding_of
from gumleaf.metadata.document import Document
from gumleaf.sip.files import PackageFile

MAX_CARRIED_BYTES = 64 << 20
_NAMED_AS_TEXT = (".csv", ".json", ".md", ".tsv", ".txt", ".xml", ".yaml", ".yml")


def text_of(file: PackageFile, encoding: str) -> str:
    """Empty for a binary file. Raises NotText for text in another encoding."""
    data = b"".join(file.chunks())
    has_zeros = b"\0" in data and b"\0" not in " ".encode(encoding_of(data, encoding))
    if (has_zeros or data.startswith(b"%PDF")) and not file.path.lower().endswith(_NAMED_AS_TEXT):
        return ""
    if has_zeros:  # As UTF-16 has without a byte-order mark.
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise NotText(f"Line {line} has zero bytes. Save the file as UTF-8 (in Excel: CSV UTF-8).")
    return decoded(data, encoding)


def unreadable(path: str, file: PackageFile, encoding: str = "UTF-8") -> Iterator[Problem]:
    """Only a warning: the file is stored byte for byte, and the content need not wait for it."""
    if file.size > MAX_CARRIED_BYTES:
        cause = f"Metadata of over {MAX_CARRIED_BYTES >> 20} MiB is kept as it is, but is not read."
        yield Problem(Code.TEXT_UNREAD, path, f"{cause} No field, word or rights statement in it takes effect.")
        return
    try:
        text_of(file, encoding)
    except NotText as error:
        if not Document(file.on_its_own(), path).is_well_formed():  # XML declares its own encoding.
            yield Problem(Code.TEXT_NOT_UTF8, path, f"{error} It is kept as it is, but search will not find its text.")
