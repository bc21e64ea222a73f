"""What the references in a METS lead to."""

import re
from urllib.parse import unquote

from gumleaf.metadata.xml import HREF, Element
from gumleaf.model import names

_FILE_SCHEME = re.compile(r"file:(//\.?/|//|/(?!/))?", re.IGNORECASE)
_REMOTE = re.compile(r"(?!file:)([a-z][a-z0-9+.-]+://|(urn|doi|hdl|ark|info|mailto|data):)", re.IGNORECASE)
_PLAIN = re.compile(r"(?:file://\./)?(content(?:/[\w-][\w.-]*)+)")  # Most are like this, and have one spelling.
_MAX_HREF = 3 * names.MAX_PATH_BYTES + 100
_REMOTE_LOCATORS = ("URN", "HANDLE", "DOI", "ARK", "PURL")


def is_remote(locator: Element) -> bool:
    href = locator.get(HREF, "").strip()
    return bool(_REMOTE.match(href)) or (locator.get("LOCTYPE") in _REMOTE_LOCATORS and not href.startswith("file:"))


def spellings(href: str) -> tuple[str, ...]:
    """The paths that an href may mean: percent-encoded, raw, with `+` for a space, or as typed on Windows."""
    if len(href) > _MAX_HREF:  # It can name no file, and must not be multiplied.
        return (href[: names.MAX_PATH_BYTES + 1],)
    if plain := _PLAIN.fullmatch(href):
        return (plain[1],)
    scheme = _FILE_SCHEME.match(href.lstrip())
    raw = href.lstrip()[scheme.end() :] if scheme else href
    forms = [unquote(raw), raw, unquote(raw.replace("+", " "))] if "%" in raw or "+" in raw else [raw]
    # `file:///content/x` is koala's spelling of a relative path; any other absolute path is just that.
    if scheme and scheme[0].lower() in ("file:///", "file:/") and not forms[0].startswith("content/"):
        return (f"/{forms[0]}",)
    forms += [form.strip().replace("\\", "/") for form in forms]
    safe = [names.tidy(form) for form in dict.fromkeys(forms) if not names.escapes(form)]
    return tuple(dict.fromkeys(safe)) if not names.escapes(forms[0]) else (forms[0],)
