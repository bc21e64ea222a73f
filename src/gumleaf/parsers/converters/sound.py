"""Sound to FLAC or WAV. FFmpeg decodes and libsndfile writes. Both then read what they can of both files."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from gumleaf.parsers import media
from gumleaf.parsers.converters import inventory, recording_inventory
from gumleaf.parsers.sources import with_version
from gumleaf.parsers.validity import Refusal, mapped

_DEPTHS = {
    "PCM_U8": "8",
    "PCM_S8": "8",
    "PCM_16": "16",
    "PCM_24": "24",
    "PCM_32": "32",
    "FLOAT": "FLOAT",
    "DOUBLE": "DOUBLE",
}
"""By libsndfile's names."""
_OF_FFMPEG = {"u8": "8", "s16": "16", "s32": "32", "flt": "FLOAT", "dbl": "DOUBLE"}
_TAGS = {name: name for name in ("title", "artist", "album", "date", "comment", "copyright", "genre")}
_TAGS |= {"track": "tracknumber", "author": "artist"}
"""Those that libsndfile writes, by FFmpeg's names."""
_WITHOUT_RF64 = 3_900_000_000
_SPEAKERS = "FL FR FC LFE BL BR FLC FRC BC SL SR TC TFL TFC TFR TBL TBC TBR"
"""By FFmpeg's names, in the order of the bits of a WAV's mask."""


def write(source: str, copy: str, target: str) -> str:
    import soundfile

    with media.opened(source) as container:
        stream = _only_stream(container)
        depth, (rate, channels) = _plain_depth(source) or _decoded_depth(stream), media.rate_and_channels(stream)
        if target == "flac" and (depth not in ("8", "16", "24") or channels > 8):
            raise Refusal("FLAC cannot hold this sound exactly. Convert it to wav")
        subtype = {"8": "PCM_S8" if target == "flac" else "PCM_U8"}.get(
            depth, f"PCM_{depth}" if depth.isdigit() else depth
        )
        size = (container.duration or 0) / 1e6 * rate * channels * {"FLOAT": 4, "DOUBLE": 8}.get(depth, 4)
        kind = "FLAC" if target == "flac" else "RF64" if size > _WITHOUT_RF64 else "WAVEX" if channels > 2 else "WAV"
        with soundfile.SoundFile(copy, "w", rate, channels, subtype, format=kind) as written:
            for name, value in (stream.metadata | container.metadata).items():
                if name.lower() in _TAGS and value:
                    setattr(written, _TAGS[name.lower()], value.encode(errors="replace").decode())
            for samples in _decoded(container, "s32" if depth.isdigit() else "dbl"):
                written.write(samples.reshape(-1, channels))
    if target == "wav" and channels > 2:
        _name_speakers(copy, _speakers(source))
    if kind in ("WAV", "WAVEX") and mapped(source)[:4] in (b"RIFF", b"RF64"):
        _append_chunks(source, copy)
    return ", ".join(map(with_version, ("av", "soundfile")))


def _append_chunks(source: str, copy: str) -> None:
    """From one WAV to another, a chunk such as a broadcaster's `bext` can go as it is."""
    with open(copy, "r+b") as file:
        file.seek(0, os.SEEK_END)
        for name, content in recording_inventory.other_chunks(mapped(source)):
            file.write(bytes(file.tell() % 2) + name + len(content).to_bytes(4, "little") + content)
        length = file.tell() + file.write(bytes(file.tell() % 2))
        file.seek(4)
        file.write((length - 8).to_bytes(4, "little"))


def _speakers(path: str) -> list[str]:
    """Empty for mono and stereo, and if the file does not say which channel is for which."""
    with media.opened(path) as container:
        names = [channel.name for channel in container.streams.audio[0].codec_context.layout.channels]
    return names if len(names) > 2 and "NONE" not in names else []


def _name_speakers(path: str, speakers: list[str]) -> None:
    """libsndfile guesses them from the number of channels."""
    mask = sum(1 << bit for bit, name in enumerate(_SPEAKERS.split()) if name in speakers)
    with open(path, "r+b") as file:
        if (at := file.read(200).find(b"fmt \x28\0\0\0\xfe\xff")) >= 0:
            file.seek(at + 28)
            file.write(mask.to_bytes(4, "little"))


def _is_for_other_speakers(source: str, copy: str) -> bool:
    """The one pair of surround speakers is at the back to some formats, and at the side to others."""
    was, now = _speakers(source), _speakers(copy)
    if not {"BL", "SL"} <= set(was):
        was, now = ([{"BL": "SL", "BR": "SR"}.get(name, name) for name in names] for names in (was, now))
    return bool(was) and was != now


def compare(source: str, copy: str) -> tuple[bool, str]:
    with media.opened(source) as container:
        stream = _only_stream(container)
        depth, is_lossy = _plain_depth(source) or _decoded_depth(stream), not stream.codec_context.codec.lossless
    if _plain_depth(copy) != depth:
        raise Refusal("the copy differs in its bit depth")
    heard = {_by_ffmpeg(source), _by_ffmpeg(copy), _by_libsndfile(copy)}
    if len(heard | ({_by_libsndfile(source)} if _plain_depth(source) else set())) > 1:
        raise Refusal("the copy differs in its samples, channels or rate")
    was = list(recording_inventory.of(source))
    if _is_for_other_speakers(source, copy):
        was.append(inventory.unread(f"that its channels are for {' '.join(_speakers(source))}"))
    same = "FFmpeg and libsndfile show the same samples, bit depth, channels and rate."
    doubt = "The copy has the samples that FFmpeg decodes. Decoders of a lossy format differ slightly."
    return inventory.verdict(was, recording_inventory.of(copy), same, doubt if is_lossy else "")


def _only_stream(container: Any) -> Any:
    if media.videos(container):
        raise Refusal("it has video. Convert it to ffv1")
    if len(container.streams.audio) != 1:
        raise Refusal(f"it has {len(container.streams.audio)} sound tracks, and a copy can have only one")
    return container.streams.audio[0]


def _plain_depth(path: str) -> str | None:
    """If libsndfile reads it, and it has plain samples."""
    import soundfile

    with suppress(soundfile.LibsndfileError):
        return _DEPTHS.get(soundfile.info(path).subtype)
    return None


def _decoded_depth(stream: Any) -> str:
    """FFmpeg gives 24 bits as 32. If that guess is wrong, the comparison shows it."""
    depth = _OF_FFMPEG[stream.codec_context.format.packed.name]
    return "24" if depth == "32" and "32" not in stream.codec_context.name else depth


def _decoded(container: Any, form: str) -> Iterator[Any]:
    """Only the form of the numbers changes, to one that holds them all."""
    import av

    resampler = av.AudioResampler(format=form)
    for frame in container.decode(container.streams.audio[0]):
        yield from (one.to_ndarray() for one in resampler.resample(frame))
    yield from (one.to_ndarray() for one in resampler.resample(None))


def _by_ffmpeg(path: str) -> tuple[int, int, str]:
    with media.opened(path) as container:
        return *media.rate_and_channels(container.streams.audio[0]), _digest(_decoded(container, "dbl"))


def _by_libsndfile(path: str) -> tuple[int, int, str]:
    import soundfile

    with soundfile.SoundFile(path) as file:
        return file.samplerate, file.channels, _digest(file.blocks(1 << 16, dtype="float64"))


def _digest(blocks: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block.tobytes())
    return digest.hexdigest()
