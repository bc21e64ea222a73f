"""What the references in a METS lead to."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

from gumleaf.metadata.xml import HREF, Element
from gumleaf.model import names

_FILE_SCHEME = re.compile(r"file:(//\.?/|//|/(?!/))?", re.IGNORECASE)
_REMOTE = re.compile(r"(?!file:)([a-z][a-z0-9+.-]+://|(urn|doi|hdl|ark|info|mailto|data):)", re.IGNORECASE)
_PLAIN = re.compile(r"(?:file://\./)?(content(?:/[\w-][\w.-]*)+)")  # Most are like this, and have one spelling.
_MAX_HREF = 6 * names.MAX_PATH_BYTES + 100
_REMOTE_LOCATORS = ("URN", "HANDLE", "DOI", "ARK", "PURL")


def is_remote(locator: Element) -> bool:
    href = locator.get(HREF, "").strip()
    return bool(_REMOTE.match(href)) or (locator.get("LOCTYPE") in _REMOTE_LOCATORS and not href.startswith("file:"))


def of_content(path: str) -> str:
    """It has the name's own bytes, so that it leads to the file in a DIP, except for a twin by Unicode form."""
    name = names.raw(path)
    return f"file://./content/{quote(name if names.readable(name) == path else path, errors='surrogateescape')}"


def spellings(href: str, folder: str = "") -> tuple[str, ...]:
    """The paths that an href may mean: percent-encoded, raw, with `+` for a space, or as typed on Windows.

    `folder` is that of its METS. An href that leaves the package gives one path, which `names.escapes`.
    """
    if len(href) > _MAX_HREF:  # It can name no file, and must not be multiplied.
        return (href[: names.MAX_PATH_BYTES + 1],)
    if plain := _PLAIN.fullmatch(href):
        return (f"{folder}/{plain[1]}" if folder else plain[1],)
    scheme = _FILE_SCHEME.match(href.lstrip())
    raw = href.lstrip()[scheme.end() :] if scheme else href
    forms = [_unquoted(raw), raw, _unquoted(raw.replace("+", " "))] if "%" in raw or "+" in raw else [raw]
    # `file:///content/x` is koala's spelling of a relative path; any other absolute path is just that.
    if scheme and scheme[0].lower() in ("file:///", "file:/") and not forms[0].startswith("content/"):
        return (f"/{forms[0]}",)
    if names.has_escapes(forms[0]):  # First as the very bytes of a name, which may itself look like an escape.
        forms.insert(0, names.readable(unquote(raw, errors="surrogateescape")))
    forms += [form.strip().replace("\\", "/") for form in forms]
    paths = [_resolved(form, folder) for form in dict.fromkeys(forms)]
    if names.escapes(paths[0]):
        return (paths[0],)
    return tuple(dict.fromkeys(path for path in paths if not names.escapes(path)))


def content_paths(locator: Element) -> Iterator[str]:
    """What a reference in an asset's own METS may mean, as paths below `content/`."""
    return (path.removeprefix("content/") for path in spellings(locator.get(HREF, "")))


def from_other_folders(paths: tuple[str, ...], folder: str) -> Iterator[tuple[str, ...]]:
    """The same spellings from Rosetta's `streams/`, and then from each folder above the METS up to the root."""
    prefix = f"{folder}/" if folder else ""
    if relative := [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]:
        yield tuple(f"{prefix}streams/{path}" for path in relative)
        while folder:
            folder = posixpath.dirname(folder)
            yield tuple(posixpath.join(folder, path) for path in relative)


def _unquoted(href: str) -> str:
    return unquote(href, errors="backslashreplace")


def _resolved(form: str, folder: str) -> str:
    if names.is_absolute(form):
        return form
    return names.tidy(form) and names.tidy(posixpath.normpath(posixpath.join(folder, form)))
