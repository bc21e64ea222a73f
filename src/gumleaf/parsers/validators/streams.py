"""FLAC, MP3, Ogg, AVI and MPEG video. Only decoding shows that they are whole, and that takes the extra `media`.

Without it, one that is not known to be cut short is `unchecked`. One that states no length may be incomplete.
"""

import re

from gumleaf.parsers import media, media_checks
from gumleaf.parsers.validity import Damaged, Properties, Sample, Unchecked, mapped

EXTENSIONS = (".flac",)
LIBRARIES = media_checks.LIBRARIES
_START = re.compile(rb"fLaC|OggS\0|RIFF....AVI |\0\0\x01\xba", re.DOTALL)
_OF_MP3 = re.compile(rb"ID3[\2-\4]|\xff[\xe2-\xff]")


def is_for(sample: Sample) -> bool:
    is_meant = sample.extension in (".mp3", ".flac") or sample.mime == "audio/mpeg"
    return bool(_START.match(sample.start) or (is_meant and _OF_MP3.match(sample.start)))


def check(path: str, properties: Properties) -> None:
    media_checks.describe(path, properties)
    if not media.is_installed():
        raise Unchecked("Checking this format takes gumleaf's extra `media`")
    is_flac = media.is_flac(path)
    seconds = media_checks.decode(path, has_loose_ends=not is_flac and bool(_OF_MP3.match(mapped(path)[:4])))
    if is_flac and seconds < float(properties.get("seconds", 0)) - 0.002:
        raise Damaged(f"It has {seconds:.3f} of its {properties['seconds']} seconds. It may be cut short")
