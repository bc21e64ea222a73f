"""The MIME types that file extensions stand for. People call a format by its extension."""

import mimetypes
from functools import cache

from gumleaf.pronom import mime_types

_OFFICE = "application/vnd.openxmlformats-officedocument"
_MORE_TYPES = {
    ".7z": "application/x-7z-compressed",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".epub": "application/epub+zip",
    ".exe": "application/x-dosexec",
    ".flac": "audio/flac",
    ".gz": "application/gzip",
    ".jp2": "image/jp2",
    ".log": "text/x-log",
    ".m4a": "audio/mp4",
    ".md": "text/markdown",
    ".mkv": "video/matroska",
    ".odp": "application/vnd.oasis.opendocument.presentation",
    ".ods": "application/vnd.oasis.opendocument.spreadsheet",
    ".odt": "application/vnd.oasis.opendocument.text",
    ".ogg": "audio/ogg",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".rar": "application/vnd.rar",
    ".rtf": "application/rtf",
    ".webp": "image/webp",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".xml": "text/xml",
} | dict.fromkeys((".cfg", ".conf", ".rst", ".toml", ".yaml", ".yml"), "text/plain")
# These name a format in a search. They promise nothing about a file, since other programs use some of them too.
_ALSO_ASKED_FOR = {
    ".dng": "image/dng",
    ".dwg": "image/vnd.dwg",
    ".mbox": "application/mbox",
    ".msg": "application/vnd.ms-outlook",
    ".mxf": "application/mxf",
    ".odg": "application/vnd.oasis.opendocument.graphics",
    ".psd": "image/vnd.adobe.photoshop",
    ".pst": "application/vnd.ms-outlook",
    ".sql": "application/sql",
    ".warc": "application/warc",
    ".wma": "audio/x-ms-wma",
    ".wmv": "video/x-ms-wmv",
    ".wpd": "application/vnd.wordperfect",
    ".yaml": "application/yaml",
    ".yml": "application/yaml",
}


@cache
def by_extension() -> dict[str, str]:
    """Python's own table, without the machine's, so that every worker judges alike."""
    types = mimetypes.MimeTypes().types_map[True] | _MORE_TYPES
    return {extension: type_ for extension, type_ in types.items() if type_ != "application/octet-stream"}


def type_called(name: str) -> str | None:
    """Of `jpg`, `.JPG` or `*.jpg`. Many kinds of file are plain text, but only `txt` means all of them."""
    extension = f".{name.strip().lower().lstrip('*.')}"
    type_ = _ALSO_ASKED_FOR.get(extension) or by_extension().get(extension)
    return None if type_ == "text/plain" and extension != ".txt" else type_


def names_of(name: str) -> list[str]:
    """What identification calls the files with this extension: MIME types, and the names of formats without one."""
    types = mime_types.synonyms(type_) if (type_ := type_called(name)) else set()
    return sorted(types | {format for format, lacking in mime_types.MISSING.items() if lacking in types})
