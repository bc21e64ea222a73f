"""Video to FFV1 in Matroska. Its other tracks are carried over as they are, where Matroska can hold them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gumleaf.parsers import media
from gumleaf.parsers.converters import inventory, recording_inventory
from gumleaf.parsers.sources import with_version
from gumleaf.parsers.validity import Refusal

_COLOUR = ("color_range", "color_primaries", "color_trc", "colorspace")
_OPTIONS = {"level": "3", "slicecrc": "1", "g": "1"}
_SAME_SAMPLES = {
    "rgb24": "bgr0",
    "bgr24": "bgr0",
    "rgba": "bgra",
    "argb": "bgra",
    "uyvy422": "yuv422p",
    "yuyv422": "yuv422p",
}
"""Forms that FFV1 lacks, with one that has the same samples in another order."""
_TOLERANCE = 0.002  # Matroska counts in milliseconds.


def write(source: str, copy: str, _target: str) -> str:
    import av

    with media.opened(source) as container, av.open(copy, "w", format="matroska") as written:
        video = _only_video(container)
        encoder = _encoder(written, video, _first_frame(source))
        tracks = {video.index: encoder} | dict(_other_tracks(container, written))
        for index, track in tracks.items():
            track.metadata.update(container.streams[index].metadata)
            track.disposition = container.streams[index].disposition.value
        written.metadata.update(container.metadata)
        written.set_chapters(container.chapters())
        for packet in container.demux([container.streams[index] for index in tracks]):
            assert packet.stream is not None, "It was read from one"
            if packet.stream.index == video.index:
                for frame in packet.decode():
                    written.mux(encoder.encode(_as_stored(frame, encoder.pix_fmt)))
            elif packet.size:
                carried = _as_subrip(packet) if _is_timed_text(packet.stream) else packet
                carried.stream = tracks[packet.stream.index]
                if carried.size:
                    written.mux(carried)
        written.mux(encoder.encode(None))
    return with_version("av")


def _only_video(container: Any) -> Any:
    if not (videos := media.videos(container)):
        raise Refusal("it has no video. Convert sound to flac or wav")
    if len(videos) > 1:
        raise Refusal(f"it has {len(videos)} video tracks, and only one can be converted")
    return videos[0]


def _first_frame(path: str) -> Any:
    with media.opened(path) as container:
        if (frame := next(container.decode(_only_video(container)), None)) is None:
            raise Refusal("it has no frame")
        return frame


def _other_tracks(container: Any, written: Any) -> Iterator[tuple[int, Any]]:
    for sound in container.streams.audio:
        try:
            yield sound.index, written.add_stream_from_template(sound)
        except ValueError:
            raise Refusal(f"Matroska cannot hold its sound, which is {sound.codec_context.name}") from None
    for one in (*container.streams.subtitles, *container.streams.attachments):
        with suppress(ValueError):  # The comparison names what Matroska cannot hold.
            yield (
                one.index,
                written.add_mux_stream("subrip") if _is_timed_text(one) else written.add_stream_from_template(one),
            )


def _is_timed_text(stream: Any) -> bool:
    """The subtitles of MP4, which Matroska holds only in another form."""
    return bool(stream.type == "subtitle" and stream.codec_context and stream.codec_context.name == "mov_text")


def _as_subrip(packet: Any) -> Any:
    """Its words follow their length, and their styles follow them."""
    import av

    data = bytes(packet)
    words = av.Packet(data[2 : 2 + int.from_bytes(data[:2])])
    words.pts, words.dts, words.duration, words.time_base = packet.pts, packet.dts, packet.duration, packet.time_base
    return words


def _encoder(written: Any, video: Any, frame: Any) -> Any:
    import av

    # FFmpeg has two names for full range, and FFV1 takes the one with a tag.
    form, known = frame.format.name.replace("yuvj", "yuv"), av.Codec("ffv1", "w").video_formats or ()
    form = _SAME_SAMPLES.get(form, form)
    if form not in (one.name for one in known):
        raise Refusal(f"FFV1 cannot hold its kind of picture, {form}")
    encoder = written.add_stream("ffv1", video.guessed_rate or video.average_rate, options=dict(_OPTIONS))
    context = encoder.codec_context
    context.width, context.height, context.pix_fmt = frame.width, frame.height, form
    context.time_base, context.field_order = video.time_base, video.codec_context.field_order
    for name in _COLOUR:
        setattr(context, name, getattr(frame, name))
    if (video.sample_aspect_ratio or 1) != 1:  # PyAV cannot put it into Matroska's header.
        encoder.metadata["PIXEL_ASPECT_RATIO"] = str(video.sample_aspect_ratio)
    if frame.rotation:
        encoder.set_display_rotation(frame.rotation)
    return encoder


def _as_stored(frame: Any, form: str) -> Any:
    """The same samples in the form that FFV1 takes. Left to itself, the encoder would scale their range."""
    if frame.format.name == form:
        return frame
    return frame.reformat(format=form, src_color_range="JPEG", dst_color_range="JPEG")


def compare(source: str, copy: str) -> tuple[bool, str]:
    (was, times, had), (now, copied_times, has) = _seen(source), _seen(copy)
    if differing := [name for name in was if was[name] != now.get(name)]:
        raise Refusal(f"the copy differs in its {differing[0]}")
    pairs = zip(times, copied_times, strict=True)
    if any(abs(a - times[0] - b + copied_times[0]) > _TOLERANCE for a, b in pairs):
        raise Refusal("the copy differs in the times of its frames")
    same = "FFV1's decoder shows the same frames, bit depth, colour tags and times. The sound is unchanged."
    return inventory.verdict([*had, *recording_inventory.of(source)], [*has, *recording_inventory.of(copy)], same)


def _seen(path: str) -> tuple[dict[str, object], list[float], list[inventory.Item]]:
    """What must be the same, the times of the frames, and what else the frames have."""
    with media.opened(path) as container:
        video, times, shapes, tags = _only_video(container), [], set(), set()
        others = set[inventory.Item]()
        digests: dict[int, Any] = defaultdict(hashlib.sha256)
        for packet in container.demux(video, *container.streams.audio):
            if packet.stream.index != video.index:
                digests[packet.stream.index].update(bytes(packet))
            for frame in packet.decode() if packet.stream.index == video.index else ():
                shapes.add((frame.width, frame.height, frame.rotation, *(c.bits for c in frame.format.components)))
                tags.add(tuple(getattr(frame, name) for name in _COLOUR))
                others.update(recording_inventory.of_frame(frame))
                times.append(frame.time or 0)
                _add_samples(digests[video.index], frame)
        sounds = [(media.rate_and_channels(one), digests[one.index].hexdigest()) for one in container.streams.audio]
        facts = {
            "number of frames": len(times),
            "size or bit depth": shapes,
            "samples": digests[video.index].hexdigest(),
        }
        if (shape := video.sample_aspect_ratio or 1) != 1:
            others.add(inventory.Item(f"the shape of its pixels, {shape}", shape))
        return facts | {"colour tags": tags, "sound": sounds}, times, sorted(others, key=lambda item: item.name)


def _add_samples(digest: Any, frame: Any) -> None:
    """Without the padding at the end of each line."""
    import numpy

    if (name := frame.format.name) in _SAME_SAMPLES.values() or name in _SAME_SAMPLES:
        frame = _as_stored(frame, "rgb24" if _SAME_SAMPLES.get(name, name) == "bgr0" else _SAME_SAMPLES.get(name, name))
    for number, plane in enumerate(frame.planes):
        length = plane.width * sum(-(-one.bits // 8) for one in frame.format.components if one.plane == number)
        lines = numpy.frombuffer(plane, "uint8", plane.height * plane.line_size).reshape(plane.height, -1)
        digest.update(lines[:, :length].tobytes())
