"""What the validators of sound and video share: MediaInfo's view of a file, and a full decoding if FFmpeg is there."""

from typing import Any

from gumleaf.parsers import media
from gumleaf.parsers.validity import Damaged, Encrypted, Properties, Unchecked, damaged_if

LIBRARIES = ("pymediainfo", "av")
_STRICT, _OF_PADDED = "crccheck+bitstream+buffer+explode", "crccheck+explode"
_PADDED = ("mpeg2video", "mp3float", "mp3")
"""Common encoders of these fill their frames up in ways that the strictest checks take amiss."""


def describe(path: str, properties: Properties, *, trusts_length: bool = True) -> None:
    from pymediainfo import MediaInfo

    with open(path, "rb") as file:  # Given a name, it would follow a file's references to others.
        info = MediaInfo.parse(file)
    for general in info.general_tracks:
        if general.duration:
            properties["seconds"] = round(float(general.duration) / 1000, 3)
    for tracks, names in (
        (info.video_tracks[:1], {"width": "width", "height": "height"}),
        (info.audio_tracks[:1], {"sample_rate": "sampling_rate", "channels": "channel_s"}),
    ):
        values = ((name, getattr(track, theirs)) for track in tracks for name, theirs in names.items())
        properties.update((name, value) for name, value in values if isinstance(value, int))
    if trusts_length and any(general.istruncated == "Yes" for general in info.general_tracks):
        raise Damaged("It is shorter than it says. It may be cut short")
    if any(track.encryption for track in info.tracks):
        raise Encrypted("It needs a key")


def decode(path: str, *, has_loose_ends: bool = False) -> float:
    """Returns the seconds of sound. With `has_loose_ends`, tags may look like a bad first or last packet."""
    import av

    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    seconds, failure = 0.0, None
    with av.logging.Capture(False) as logged, damaged_if(av.InvalidDataError, av.EOFError), media.opened(path) as file:
        streams = [*media.videos(file), *file.streams.audio]
        if not streams or not all(one.codec_context for one in streams):
            raise Unchecked("FFmpeg has no decoder for what it holds")
        for stream in streams:
            stream.codec_context.options = {
                "err_detect": _OF_PADDED if stream.codec_context.name in _PADDED else _STRICT
            }
        logged.clear()
        for number, packet in enumerate(file.demux(streams)):
            if failure and packet.size:
                raise Damaged(failure)
            try:
                frames: list[Any] = packet.decode()
            except (av.error.PatchWelcomeError, av.error.NotImplementedError) as error:
                raise Unchecked(f"FFmpeg cannot decode this kind ({error.strerror})") from None
            except av.FFmpegError as error:
                frames = []
                logged.append((av.logging.ERROR, "", error.strerror or "it does not decode"))
            seconds += sum(frame.samples / frame.sample_rate for frame in frames if isinstance(frame, av.AudioFrame))
            if logged or packet.is_corrupt or any(frame.is_corrupt for frame in frames):
                failure = f"Packet {number:,} does not decode: {logged[0][2] if logged else 'it is marked as corrupt'}"
                logged.clear()
                if not has_loose_ends:
                    raise Damaged(failure)
                failure = failure if number > 1 else None
    return seconds
