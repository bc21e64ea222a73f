"""Whether a file's bytes are of the format that its extension stands for."""

import codecs
import re

from gumleaf.base.streams import read_at
from gumleaf.model.files import Format
from gumleaf.pronom import extension_types, mime_types, registry
from gumleaf.sip.files import PackageFile

_PLAIN_TEXT = Format("x-fmt/111", "Plain Text File", "", "text/plain", "text match", "match on text only")
_OLE2 = "fmt/111"
_SAMPLE = 32 << 10
_CONTROLS = re.compile("[\0-\x06\x0e-\x19]")
# Programs save these under each other's names, and open them as a matter of course.
_INTERCHANGEABLE = {("application/msword", "application/rtf"), ("audio/mp4", "video/mp4"), ("video/mp4", "audio/mp4")}


def is_contradicted(extension: str, found: Format) -> bool:
    """siegfried also calls it a mismatch if there is no extension, or one such as `.bak` that promises nothing."""
    if "extension mismatch" not in found.warning or not (promised := extension_types.by_extension().get(extension)):
        return False
    known = registry.formats()[found.puid]
    if mime_types.is_text(promised):
        return not known.is_text
    if not (meant := registry.ids_matching(promised)) or found.puid in meant:
        return False
    is_zip_inside = promised == "application/zip" and "container" in found.basis
    is_some_office_file = found.puid == _OLE2 and promised.startswith(("application/msword", "application/vnd.ms-"))
    is_interchangeable = any((promised, type_) in _INTERCHANGEABLE for type_ in known.mime_types)
    return not (is_zip_inside or is_some_office_file or is_interchangeable)


def checked_for_text(found: Format, extension: str, file: PackageFile) -> Format:
    """Formats such as CSV have no signature, so siegfried goes by the name. This looks at the bytes as well."""
    if found.puid and not found.is_guess:
        return found
    promised = extension_types.by_extension().get(extension, "")
    fits_text = registry.formats()[found.puid].is_text if found.puid else not promised
    if not (fits_text or mime_types.is_text(promised)):
        return found
    if _is_text(file):
        if not found.puid:
            return _PLAIN_TEXT
        basis = f"{found.basis}; text match"
        return Format(found.puid, found.name, found.version, found.mime, basis, "match on extension and text only")
    if found.mime.startswith("text/"):
        return Format(warning=f"no match; the extension suggests {found.puid}, but it is not text")
    return found


def _is_text(file: PackageFile) -> bool:
    """Both ends hold no control characters, in UTF-16 with its mark, or in any encoding that extends ASCII."""
    start, tail = file.offset or 0, max(_SAMPLE, (file.size - _SAMPLE) & ~1)
    sample = read_at(file.place, start, min(file.size, _SAMPLE))
    if tail < file.size:
        sample += read_at(file.place, start + tail, file.size - tail)
    if not sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return not _CONTROLS.search(sample.decode("latin-1"))
    return not _CONTROLS.search(sample.decode("utf-16", errors="replace"))
