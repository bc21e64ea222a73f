"""Previews of sound and video: a still, and a short clip that browsers play."""

from typing import Any

from gumleaf.parsers import media
from gumleaf.parsers.validity import Refusal

_CLIP_SECONDS, _CLIP_WIDTH = 30, 640


def still_of(path: str) -> Any:
    """From about a second in, since many films start in black. It has the shape that a player gives it."""
    with media.opened(path) as container:
        frame: Any = None
        film = next(iter(media.videos(container) or container.streams.video), None)
        for frame in container.decode(film) if film else ():
            if (frame.time or 0) >= 1:
                break
        if film is None or frame is None:
            raise Refusal("it has no picture")
        width = max(round(frame.width * (film.sample_aspect_ratio or 1)), 1)
        return frame.to_image(width=width, height=frame.height).rotate(frame.rotation, expand=True)


def write_clip(path: str, target: str) -> None:
    import av

    with media.opened(path) as source, av.open(target, "w", format="webm") as clip:
        encoders: dict[int, Any] = {one.index: clip.add_stream("libopus", 48_000) for one in source.streams.audio[:1]}
        for film in media.videos(source)[:1]:
            shape = still_of(path)
            scale = min(_CLIP_WIDTH / shape.width, 1)
            encoder = encoders[film.index] = clip.add_stream("libvpx", film.guessed_rate, {"deadline": "realtime"})
            encoder.width, encoder.height = (max(round(side * scale) // 2 * 2, 2) for side in shape.size)
            encoder.bit_rate, encoder.codec_context.time_base = 1_000_000, film.time_base
        first = None
        for packet in source.demux([source.streams[index] for index in encoders]):
            assert packet.stream is not None, "It was read from one"
            time = float((packet.pts or 0) * (packet.time_base or 0))
            if time - (first := time if first is None else first) > _CLIP_SECONDS:
                break
            for frame in packet.decode():
                clip.mux(encoders[packet.stream.index].encode(_upright(frame)))
        for encoder in encoders.values():
            clip.mux(encoder.encode(None))


def _upright(frame: Any) -> Any:
    """Phones store their pictures lying down, with a note of the angle that the clip would lose."""
    import av
    import numpy

    if not getattr(frame, "rotation", 0):
        return frame
    turned = av.VideoFrame.from_ndarray(numpy.array(frame.to_image().rotate(frame.rotation, expand=True)), "rgb24")
    turned.pts, turned.time_base = frame.pts, frame.time_base
    return turned
