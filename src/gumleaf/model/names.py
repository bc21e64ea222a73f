"""Rules for the names inside a package."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from urllib.parse import unquote

from gumleaf.base.problems import Code, Problem, rejection
from gumleaf.base.spill import DiskDict

MAX_NAME_BYTES = 255
MAX_PATH_BYTES = 3072  # Leaves room for the folder that a DIP is unpacked into, within Linux's 4,096.

_LITTER = re.compile(r"(^|/)(__MACOSX(/|$)|(\.DS_Store|(?i:thumbs\.db|desktop\.ini)|\._[^/]*)$)")
_ESCAPE = re.compile(rb"\\x(5c|[89a-f][0-9a-f])")
_UNDECODED = re.compile("[\udc80-\udcff]")
_DRIVE = re.compile(r"[A-Za-z]:[/\\]")
_METS = re.compile(r"mets(\.[^/]*)?\.xml", re.IGNORECASE)
_MENTIONS_METS = re.compile(r"(.*[._ -])?mets([._ -].*)?\.xml", re.IGNORECASE)
_SAFE_EXTENSION = re.compile(r"\.[A-Za-z0-9_+$#~-]{1,24}$")
MANIFEST = re.compile(r"(tag)?manifest-([\w-]+)\.txt")
CONTAINER_SUFFIX = re.compile(r"\.(zip|7z|tar(\.(gz|bz2|xz))?|tgz|tbz2?|txz)\Z", re.IGNORECASE)


def nfc(name: str) -> str:
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def readable(name: str) -> str:
    """How gumleaf spells a name that has surrogates for the bytes that are not UTF-8: each of those as `\\xe9`.

    A backslash that would read as such an escape becomes `\\x5c`. So no two names share a spelling, and a name has the
    same one in every version.
    """
    if name.isascii() and "\\x" not in name:
        return name
    return _ESCAPE.sub(rb"\\x5cx\1", name.encode(errors="surrogateescape")).decode(errors="backslashreplace")


def is_utf8(name: str) -> bool:
    """False where it has the surrogates that stand for other bytes."""
    return not _UNDECODED.search(name)


def has_escapes(path: str) -> bool:
    return "\\x" in path and bool(_ESCAPE.search(path.encode()))


def as_bytes(path: str) -> bytes:
    return _ESCAPE.sub(lambda escape: bytes([int(escape[1], 16)]), path.encode())


def raw(path: str) -> str:
    """The reverse of `readable`: the name for a file system or a container."""
    return as_bytes(path).decode(errors="surrogateescape") if "\\x" in path else path


def spelt_out(name: str) -> str:
    """Another spelling of the same bytes, which no Unicode form can make equal to a different name."""
    return name.encode().decode("ascii", "backslashreplace")


def with_folders(path: str) -> Iterator[str]:
    """The path, and then each folder that it lies in."""
    while path:
        yield path
        path = path.rpartition("/")[0]


def folders_above(path: str) -> Iterator[str]:
    """The innermost first, each with a slash at its end. A path that has one comes first itself."""
    return (f"{one}/" for one in with_folders(path.rpartition("/")[0]))


def basename(path: str) -> str:
    return path.rpartition("/")[2]


def end_of(name: str, max_bytes: int = MAX_NAME_BYTES) -> str:
    """The end has the extension. No letter is cut in two."""
    return name.encode()[-max_bytes:].decode(errors="ignore")


def as_a_word(name: str) -> str:
    """A pattern that finds it in a text, but not within a longer name."""
    return rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)"


def naming_any(values: Collection[str], paths: Iterable[str]) -> set[str]:
    """The values that have the name of one of these files or folders, in any letter case."""
    by_form = {value: nfc(value).casefold() for value in values}
    all_text, found = "\n".join(by_form.values()), set[str]()
    for name in (nfc(basename(path.rstrip("/"))).casefold() for path in paths):
        if name in all_text:
            found.update(value for value, form in by_form.items() if re.search(as_a_word(name), form))
    return found


def is_litter(path: str) -> bool:
    """What Finder and Explorer leave behind."""
    return bool(_LITTER.search(path))


def is_mets(path: str) -> bool:
    """`mets.xml` in any letter case, and Archivematica's `METS.<uuid>.xml`."""
    return bool(_METS.fullmatch(basename(path)))


def mentions_mets(path: str) -> bool:
    """Also names such as `vol17_mets.xml`."""
    return "mets" in path.lower() and bool(_MENTIONS_METS.fullmatch(basename(path)))


def as_a_manifest_can_hold(path: str) -> str:
    """The loosest way in which two spellings are one name: a line loses its trailing space, and `%0A` is ambiguous."""
    if "%" in path:
        path = re.sub("%0[AD]", lambda match: unquote(match[0]), path)
    return nfc(path).rstrip()


def describes_package(path: str) -> bool:
    """Whether a file may hold a package's id, or the checksums of its own rules."""
    if path.count("/") > 2:
        return False
    name = basename(path)
    if mentions_mets(name):
        return path.count("/") < 2 or is_mets(name)
    return name in ("bagit.txt", "bag-info.txt", "package-info.txt") or bool(MANIFEST.fullmatch(name))


def may_describe_package(path: str) -> bool:
    """Also XML near the top, since a METS may have any name."""
    return describes_package(path) or (path.count("/") <= 2 and path.lower().endswith(".xml"))


def is_paperwork(path: str, start: bytes = b"") -> bool:
    """A package's METS, manifests and logs, which may name people and any of its files. `start` is of its bytes."""
    is_filed = re.match(r"(data/)?(objects/)?(logs|metadata|submissionDocumentation)/", path)
    return bool(is_filed) or describes_package(path) or b"loc.gov/METS" in start.replace(b"\0", b"")


def is_absolute(path: str) -> bool:
    return path.startswith("/") or bool(_DRIVE.match(path))


def escapes(path: str) -> bool:
    return is_absolute(path) or ".." in path.split("/") or "\0" in path


def tidy(path: str) -> str:
    return "/".join(part for part in path.split("/") if part not in ("", "."))


def meant_by(given: str) -> list[str]:
    """A person names a stored file with or without a DIP's `content/`. The path as it is given comes first."""
    return list(dict.fromkeys([tidy(given), tidy(given).removeprefix("content/")]))


def checked(name: str, max_depth: int) -> str:
    """A member's `readable` path, without `./` and doubled slashes. Empty for the container's own root."""
    if name == "/":  # Dropbox writes this entry into its zips.
        return ""
    if escapes(name.replace("\\", "_")):  # A reader has replaced the backslashes that were separators.
        message = "This path is absolute or leaves the package. Give every path from its root down."
        raise rejection(Code.UNSAFE_PATH, message, name)
    path = tidy(name)
    data = path.encode(errors="surrogateescape")
    if data.count(b"/") > max_depth:
        message = f"This lies more than {max_depth} folders deep (limits.max_depth). Flatten the folders."
        raise rejection(Code.TOO_DEEP, message, name[:200])
    if len(data) > MAX_NAME_BYTES and (len(data) > MAX_PATH_BYTES or max(map(len, data.split(b"/"))) > MAX_NAME_BYTES):
        message = f"A name may have {MAX_NAME_BYTES} bytes, and a path {MAX_PATH_BYTES}. Shorten it."
        raise rejection(Code.NAME_TOO_LONG, message, name[:1000])
    return readable(path)


def check_spelt(path: str, max_depth: int) -> None:
    """As `checked`, for a path that a list of gumleaf's has spelt already. Below `content/`, `C:` is no drive."""
    checked(raw(path) if path.startswith("/") else f"./{raw(path)}", max_depth)


def case_twins(files: Iterable[str]) -> Iterator[Problem]:
    seen: DiskDict[str] = DiskDict()
    for path in files:
        if not seen.add(path.casefold(), path):
            first = seen[path.casefold()]
            message = f"Differs from {first} only in letter case, so Windows and macOS cannot unpack both."
            yield Problem(Code.CASE_TWINS, path, message)


def safe_extension(path: str) -> str:
    """With its dot, or empty if it has anything that a file system might take amiss."""
    found = _SAFE_EXTENSION.search(path)
    return found[0] if found else ""
