"""Opens sound and video with FFmpeg, which comes with the extra `media`."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from gumleaf.parsers.sources import with_version
from gumleaf.parsers.validity import mapped

if TYPE_CHECKING:
    from av.container import InputContainer

# No playlist or list of files is among them, so FFmpeg reads no other file.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mxf,dv,asf,flv,ogg,flac,mp3,aac,wav,w64,aiff,au,caf,wv,ape"
_ID3V1_BYTES = 128


def is_installed() -> bool:
    return bool(with_version("av"))


def is_flac(path: str) -> bool:
    """Also behind an ID3 tag, which CD rippers put there."""
    data, start = mapped(path), 0
    if data[:3] == b"ID3":
        start = 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(data[6:10])))
    return data[start : start + 4] == b"fLaC"


class _WithoutLastTag(io.FileIO):
    """FFmpeg would take the ID3 tag at the end of a FLAC file for a broken frame."""

    def read(self, size: int | None = -1, /) -> bytes:
        left = max(os.fstat(self.fileno()).st_size - _ID3V1_BYTES - self.tell(), 0)
        return super().read(left if size is None or size < 0 else min(size, left))

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        return super().seek(offset - _ID3V1_BYTES * (whence == os.SEEK_END), whence)


@contextmanager
def opened(path: str) -> Iterator["InputContainer"]:
    import av

    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
    # Tags are in any encoding. Python 3.11 has no later PyAV than 18, which must be told to bear with them.
    lenience: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
    is_tagged = os.path.getsize(path) and is_flac(path) and mapped(path)[-_ID3V1_BYTES:].startswith(b"TAG")
    with (
        _WithoutLastTag(path) if is_tagged else open(path, "rb") as file,
        av.open(file, "r", options=options, **lenience) as container,
    ):
        yield container


def is_cover(stream: Any) -> bool:
    """Cover art is a stream of video too."""
    import av

    return bool(stream.disposition & av.stream.Disposition.attached_pic)


def videos(container: Any) -> list[Any]:
    return [one for one in container.streams.video if not is_cover(one)]


def rate_and_channels(sound: Any) -> tuple[int, int]:
    return sound.codec_context.rate, sound.codec_context.channels
