"""WAV and AIFF: every chunk is as long as it says. Any bytes are sound, so nothing more can be told."""

import mmap
from contextlib import suppress

from gumleaf.parsers import boxes
from gumleaf.parsers.validity import Damaged, Properties, Sample, Unchecked, cut_short, mapped

EXTENSIONS = (".wav", ".aif", ".aiff")
LIBRARIES = ()
_KINDS = {b"RIFFWAVE", b"RIFXWAVE", b"RF64WAVE", b"BW64WAVE", b"FORMAIFF", b"FORMAIFC"}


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
    whole = int.from_bytes(data[20:28] if data[12:16] == b"ds64" else data[4:8], boxes.byte_order(data))
    if whole in (0, boxes.ELSEWHERE):
        raise Unchecked("It was written as a stream, and does not say how long it is")
    at, names = 12, set()
    for name, start, end in boxes.chunks(data):
        if start > min(whole + 8, len(data)):
            break
        if end > len(data):
            raise cut_short(end - len(data))
        names.add(name)
        at = boxes.after_the_pad(data, end)
    # Some writers count the first eight bytes too, and some a last pad that they leave out.
    if whole + 8 - len(data) > 1 and not at == whole == len(data):
        raise cut_short(whole + 8 - len(data))
    return names
