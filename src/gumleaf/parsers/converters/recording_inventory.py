"""What sound or video has beside its samples. MediaInfo and FFmpeg both look, since each overlooks some things."""

import hashlib
import importlib
import json
import mmap
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from gumleaf.parsers import boxes, media
from gumleaf.parsers.converters.inventory import Inventory, Item, unread
from gumleaf.parsers.validity import mapped

_ENCODING_FIELDS = re.compile(
    r"@.*|Format.*|Codec.*|Encoded_(Library|Application).*|.*(BitRate|Size|Count|Duration|Delay|Interleave).*|"
    r"(Unique|Menu|Original)?ID|StreamOrder|IsStreamable|MuxingMode|Compression_.*|Alignment|AlternateGroup|"
    r"Default|Forced|FrameRate.*|SamplesPerFrame|BitDepth.*|Channel.*|(Stored|Sampled)_.*|Rotation|"
    r"ColorSpace|ChromaSubsampling|colour_description_present|.*_Source|ErrorDetectionType|MaxSlices.*|coder_type|"
    r"MD5_Unencoded|Tagged_Date|Gop_.*|intra_dc_precision|Standard"
)
"""MediaInfo's words for how a file is packed, and for what is compared with the samples."""
_ENCODING_TAGS = re.compile(
    r"encoder|major_brand|minor_version|compatible_brands|handler_name|vendor_id|itunsmpb|"
    r"(duration|bps|number_of_(frames|bytes)|_statistics_\w+)(-eng)?"
)
_UNDECODED = re.compile("[\ufffd\udc80-\udcff]")
_ENCODING_SIDE_DATA = ("DISPLAYMATRIX", "PANSCAN", "SEI_UNREGISTERED")
_SIDE_DATA_NAMES = {"A53_CC": "closed captions"}
_KNOWN_CHUNKS = b"fmt ,data,fact,ds64,PEAK,JUNK,junk,PAD ,FLLR,COMM,SSND,FVER,CHAN,NAME,AUTH,(c) ,ANNO,ID3 ,id3 "
"""Of WAV and AIFF: the sound, padding, and tags that are listed one by one."""
_FLAC_BLOCKS = {2: "an application's block", 5: "its cue sheet"}


def of(path: str) -> Inventory:
    yield from _by_mediainfo(path)
    with media.opened(path) as container:
        yield from _by_ffmpeg(container)
    yield from _parts_that_neither_reads(path)


def of_frame(frame: Any) -> Inventory:
    """Captions and the like can lie within the coded pictures."""
    # `frame.side_data` would tie each frame into a cycle, and so keep hundreds of them in memory.
    found = importlib.import_module("av.sidedata.sidedata").SideDataContainer(frame)
    for kind in (getattr(one, "type", one).name for one in found):
        if kind not in _ENCODING_SIDE_DATA:
            yield Item(_SIDE_DATA_NAMES.get(kind, kind.lower().replace("_", " ")), kind)


def _tag(name: str, value: str) -> Item:
    """By its value alone, since each container has names of its own for a tag."""
    name = f"the tag {name.lower()}"
    return unread(name) if _UNDECODED.search(value) else Item(name, value.strip())


def _by_mediainfo(path: str) -> Inventory:
    from pymediainfo import MediaInfo

    with open(path, "rb") as file:  # Given a name, it would follow a file's references to others.
        tracks = json.loads(MediaInfo.parse(file, output="JSON", full=False))["media"]["track"]
    numbers = Counter[str]()
    for track in tracks:
        numbers[kind := track["@type"].lower()] += 1
        yield Item(f"{kind} track {numbers[kind]}", place := (kind, numbers[kind]))
        fields = track.pop("extra", {}) | track
        for name in () if kind == "menu" else (name for name in fields if not _ENCODING_FIELDS.fullmatch(name)):
            if name.endswith("_CleanAperture") and fields[name] == fields.get(name.partition("_")[0]):
                continue  # It only says that nothing is cropped.
            of_track = Item(f"{name} of its {kind}", (*place, name, str(fields[name])))
            # MediaInfo misreads the accents of some containers. FFmpeg's look covers those.
            plain = str(fields[name]).encode("ascii", "ignore").decode()
            yield _tag(name, plain) if kind == "general" or name.endswith("_Date") else of_track


def _by_ffmpeg(container: Any) -> Inventory:
    import av

    numbers, places = Counter[str](), {}
    for stream in container.streams:
        kind = "cover" if media.is_cover(stream) else stream.type
        numbers[kind] += 1
        yield (place := Item(f"{kind} track {numbers[kind]}", ("stream", kind, numbers[kind])))
        places[stream.index] = place
        for role in stream.disposition & ~av.stream.Disposition.default:
            yield Item(f"the mark {role.name} of {place.name}", (place.value, role.name))
        if kind == "attachment":
            yield Item(place.name, hashlib.sha256(stream.data).digest())
    for holder in (container, *container.streams):
        tags = holder.metadata.items()
        yield from (_tag(*one) for one in tags if not _ENCODING_TAGS.fullmatch(one[0].lower()) and one[1] != "und")
    for chapter in container.chapters():
        start = round(float(chapter["start"] * chapter["time_base"]), 2)
        yield Item("chapters", (start, chapter["metadata"].get("title")))
    # Matroska moves all tracks alike, so that none starts before zero.
    first_frame = sum((one.start_time or 0) * one.time_base for one in container.streams.video[:1])
    for packet in container.demux(container.streams.subtitles) if container.streams.subtitles else ():
        name, track = places[packet.stream.index]
        start, length = ((one or 0) * packet.time_base for one in (packet.pts, packet.duration))
        times = round(float(start - first_frame), 3), round(float(length), 3)
        for shown in _shown(packet):
            yield Item(f"the words, styles or times of {name}", (track, *times, shown))


def _shown(packet: Any) -> Iterator[bytes]:
    """Words with their styles, which FFmpeg gives in one form for all formats. Pictures as they are coded."""
    from av.subtitles.subtitle import AssSubtitle

    for one in packet.decode() if packet.size and packet.stream.codec_context else ():
        yield one.ass.split(b",", 8)[-1] if isinstance(one, AssSubtitle) else bytes(packet)


def other_chunks(data: mmap.mmap) -> Iterator[tuple[bytes, bytes]]:
    for name, at, end in boxes.chunks(data) if data[8:12] in (b"WAVE", b"AIFF", b"AIFC") else ():
        if name not in _KNOWN_CHUNKS.split(b",") and name + data[at : at + 4] != b"LISTINFO":
            yield name, data[at:end]


def _parts_that_neither_reads(path: str) -> Inventory:
    data = mapped(path)
    for name, content in other_chunks(data):
        yield Item(f"the chunk {name.decode('latin-1').strip()}", (name, content))
    if media.is_flac(path):
        at, is_last = data.find(b"fLaC") + 4, False
        while not is_last:
            is_last, kind = data[at] > 127, data[at] & 127
            if kind in _FLAC_BLOCKS:
                yield unread(_FLAC_BLOCKS[kind])
            at += 4 + int.from_bytes(data[at + 1 : at + 4])
