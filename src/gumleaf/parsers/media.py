"""Opens sound and video with FFmpeg, which comes with the extra `media`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gumleaf.parsers.sources import with_version

if TYPE_CHECKING:
    from av.container import InputContainer

# No playlist or list of files is among them, so FFmpeg reads no other file.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mxf,dv,asf,flv,ogg,flac,mp3,aac,wav,w64,aiff,au,caf,wv,ape"


def is_installed() -> bool:
    return bool(with_version("av"))


@contextmanager
def opened(path: str) -> Iterator["InputContainer"]:
    import av

    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
    with open(path, "rb") as file, av.open(file, "r", options=options, metadata_errors="replace") as container:
        yield container
