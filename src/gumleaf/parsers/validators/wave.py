"""WAV and AIFF: every chunk is as long as it says. Any bytes are sound, so nothing more can be told."""

import mmap
from contextlib import suppress
from typing import Literal

from gumleaf.parsers.validity import Damaged, Properties, Sample, Unchecked, cut_short, mapped

EXTENSIONS = (".wav", ".aif", ".aiff")
LIBRARIES = ()
_KINDS = {b"RIFFWAVE", b"RIFXWAVE", b"RF64WAVE", b"BW64WAVE", b"FORMAIFF", b"FORMAIFC"}
_ELSEWHERE = 0xFFFFFFFF
"""In place of a length that is in the chunk `ds64`, or that its writer never knew."""


def is_for(sample: Sample) -> bool:
    return sample.start[:4] + sample.start[8:12] in _KINDS


def check(path: str, properties: Properties) -> None:
    import soundfile

    names = _chunks(mapped(path))
    if names.isdisjoint((b"fmt ", b"COMM")) or names.isdisjoint((b"data", b"SSND")):
        raise Damaged("It lacks the chunk with its sound, or the one that describes that")
    with suppress(soundfile.LibsndfileError):  # A codec that libsndfile lacks
        info = soundfile.info(path)
        properties.update(seconds=round(info.duration, 3), sample_rate=info.samplerate, channels=info.channels)


def _chunks(data: mmap.mmap) -> set[bytes]:
    order: Literal["big", "little"] = "big" if data[:4] in (b"FORM", b"RIFX") else "little"
    whole, of_sound = int.from_bytes(data[4:8], order), None
    if data[12:16] == b"ds64":
        whole, of_sound = int.from_bytes(data[20:28], order), int.from_bytes(data[28:36], order)
    if whole in (0, _ELSEWHERE):
        raise Unchecked("It was written as a stream, and does not say how long it is")
    at, names = 12, set()
    while at + 8 <= min(whole + 8, len(data)) and (name := data[at : at + 4]).isascii() and name.decode().isprintable():
        length = int.from_bytes(data[at + 4 : at + 8], order)
        at += 8 + (of_sound if length == _ELSEWHERE and of_sound is not None else length)
        if at > len(data):
            raise cut_short(at - len(data))
        names.add(name)
        at += at % 2 and data[at : at + 1] == b"\0"  # Not every writer pads.
    # Some writers count the first eight bytes too, and some a last pad that they leave out.
    if whole + 8 - len(data) > 1 and not at == whole == len(data):
        raise cut_short(whole + 8 - len(data))
    return names
