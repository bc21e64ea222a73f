"""MP4 and QuickTime: every box is as long as it says. With the extra `media`, every frame is decoded.

Without it, the frames may be wrong.
"""

from gumleaf.parsers import boxes, media, media_checks
from gumleaf.parsers.validity import Damaged, Properties, Sample, Unchecked, mapped

EXTENSIONS = (".mp4", ".m4a", ".m4v", ".mov")
LIBRARIES = media_checks.LIBRARIES
_OF_QUICKTIME = (b"moov", b"mdat", b"wide", b"free", b"skip", b"pnot")
_OF_PICTURES = (b"heic", b"heix", b"mif1", b"msf1", b"avif", b"avis", b"crx ")


def is_for(sample: Sample) -> bool:
    start = sample.start
    is_quicktime = start[4:8] in _OF_QUICKTIME and (start[0] == 0 or sample.extension in EXTENSIONS)
    return is_quicktime or (start[4:8] == b"ftyp" and start[0] == 0 and start[8:12] not in _OF_PICTURES)


def check(path: str, properties: Properties) -> None:
    data, names, is_open_ended = mapped(path), list[bytes](), False
    for name, start, _ in boxes.at_the_top(data):
        names.append(name)
        is_open_ended = data[start - 8 : start] == bytes(4) + name
    if b"moov" not in names or names[-1] == b"moof":
        raise Damaged("It lacks its index or its frames. It may be cut short")
    media_checks.describe(path, properties)
    if b"mdat" not in names:
        raise Damaged("It lacks its frames. It may be cut short, or refer to other files")
    if media.is_installed():
        media_checks.decode(path)
    elif is_open_ended:
        raise Unchecked("It does not say how long it is. The extra `media` would decode it")
