"""The MIME types that people use, where PRONOM has another or none."""

MISSING = {
    "3GPP Audio/Video File": "video/3gpp",
    "7Zip format": "application/x-7z-compressed",
    "Advanced Systems Format": "video/x-ms-asf",
    "Android Package File": "application/vnd.android.package-archive",
    "Apple Core Audio Format": "audio/x-caf",
    "Audio Interchange File Format": "audio/x-aiff",
    "AV1 Image File Format": "image/avif",
    "Batch file (executable)": "application/x-bat",
    "CPIO": "application/x-cpio",
    "Digital Moving Picture Exchange Bitmap": "image/dpx",
    "Executable and Linkable Format": "application/x-executable",
    "ISO 9660 Disk Image File": "application/x-iso9660-image",
    "Java Class File": "application/java-vm",
    "Kodak PhotoCD Image": "image/x-photo-cd",
    "LaTeX (Master document)": "application/x-latex",
    "LaTeX (Subdocument)": "application/x-latex",
    "Log File": "text/x-log",
    "M2TS": "video/mp2t",
    "Mach-O": "application/x-mach-binary",
    "Matroska": "video/matroska",
    "Monkey's Audio File": "audio/x-ape",
    "MPEG-1 Elementary Stream": "video/mpeg",
    "MPEG-2 Elementary Stream": "video/mpeg",
    "MPEG-2 Transport Stream": "video/mp2t",
    "MPEG-4 Media File": "video/mp4",
    "MS-DOS Executable": "application/x-dosexec",
    "Portable Bitmap Image - Binary": "image/x-portable-bitmap",
    "Python Source Code File": "text/x-python",
    "RealAudio": "audio/vnd.rn-realaudio",
    "RealVideo Clip": "video/vnd.rn-realvideo",
    "RF64": "audio/x-wav",
    "RF64 Multichannel Broadcast Wave format": "audio/x-wav",
    "Structured Query Language Data": "application/sql",
    "Tagged Image File Format": "image/tiff",
    "Vector Markup Language": "text/html",  # What PRONOM calls the pages that Word saves.
    "Video Object File (MPEG-2 subset)": "video/mpeg",
    "Windows Media Video (WVC1)": "video/x-ms-wmv",
    "Windows New Executable": "application/x-dosexec",
    "Windows Portable Executable": "application/x-dosexec",
    "XZ File Format": "application/x-xz",
    "YAML": "application/yaml",
}
"""By PRONOM's name of the format, which all its versions share."""

_SAME = [
    {"application/x-dosexec", "application/x-msdownload", "application/x-msdos-program", "application/exe"},
    {"application/x-executable", "application/x-elf", "application/x-sharedlib", "application/x-pie-executable"},
    {"application/zip", "application/x-zip-compressed"},
    {"application/vnd.rar", "application/x-rar-compressed", "application/x-rar"},
    {"application/x-bzip2", "application/x-bzip"},
    {"application/xml", "text/xml"},
    {"application/rtf", "text/rtf"},
    {"application/json", "text/json"},
    {"application/yaml", "text/yaml"},
    {"application/javascript", "text/javascript"},
    {"application/x-latex", "application/x-tex", "text/x-tex"},
    {"application/mxf", "video/mxf"},
    {"audio/x-wav", "audio/wave", "audio/vnd.wave"},
    {"audio/mpeg", "audio/mp3"},
    {"audio/mp4", "audio/m4a"},
    {"audio/ogg", "audio/vorbis", "audio/opus"},
    {"image/jpeg", "image/jpg", "image/pjpeg"},
    {"image/tiff", "image/tif"},
    {"image/bmp", "image/x-ms-bmp"},
    {"image/heif", "image/heic"},
    {"image/dng", "image/x-adobe-dng"},
    {"image/svg+xml", "image/svg"},
    {"image/vnd.microsoft.icon", "image/x-icon"},
    {"image/vnd.adobe.photoshop", "image/x-photoshop", "image/psd"},
    {"video/x-msvideo", "video/avi", "video/vnd.avi"},
    {"video/matroska", "video/mkv"},
    {"video/mp4", "video/m4v"},
    {"video/quicktime", "video/mov"},
]
_TEXT = ("xml", "json", "yaml", "javascript", "/sql", "/x-sh", "/x-bat", "tex", "/rfc822", "/mbox")


def synonyms(pattern: str) -> set[str]:
    """`audio/x-flac` is `audio/flac`. A pattern with `*` has none, or `text/*` would take in `text/javascript`."""
    if "*" in pattern:
        return {pattern}
    spellings = _with_and_without_x(pattern)
    for names in _SAME:
        if names & spellings:
            return {spelling for name in names for spelling in _with_and_without_x(name)}
    return spellings


def _with_and_without_x(name: str) -> set[str]:
    plain = name.replace("/x-", "/", 1)
    return {plain, plain.replace("/", "/x-", 1)}


def is_text(mime_type: str) -> bool:
    return mime_type.startswith("text/") or mime_type.endswith(_TEXT)
