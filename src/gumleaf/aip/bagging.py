"""The tag files of a BagIt bag, written from digests already taken, and names that a manifest can carry."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from gumleaf.base.clock import now
from gumleaf.base.streams import coalesced
from gumleaf.base.version import VERSION
from gumleaf.sip import extract
from gumleaf.sip.extract import Entry

# Readers of manifests split lines at these, strip white space from a line's end, and decode %0A and %0D.
_UNSAFE = re.compile("[\x00-\x1f\x85\u2028\u2029]|%0[AD]|\\s$", re.IGNORECASE)


def safe_names(paths: Iterable[str]) -> dict[str, str]:
    """Each path, or a stand-in for it where a manifest cannot carry it."""
    names = {path: path for path in paths}
    taken = set(names)
    for path in [path for path in names if _UNSAFE.search(path)]:
        safe = "/".join(_safe_part(part) if _UNSAFE.search(part) else part for part in path.split("/"))
        while safe in taken:
            folder, slash, name = safe.rpartition("/")
            safe = folder + slash + _safe_part(name)
        taken.add(safe)
        names[path] = safe
    return names


def _safe_part(part: str) -> str:
    tag = hashlib.sha256(part.encode()).hexdigest()[:12]
    return f"{tag}~{_UNSAFE.sub('_', part).encode()[-200:].decode(errors='ignore')}"


def tag_files(payload: Mapping[str, Entry], external_id: str, folder: Path) -> dict[str, Entry]:
    """For payload files by their paths in the bag. The tag files are written into `folder`."""
    time = now()
    mtime = int(time.timestamp()) * 10**9
    # Version 1.0 wants % written as %25, which bagit-python and Enduro cannot read; 0.97 takes it as it is.
    version = "0.97" if any("%" in path for path in payload) else "1.0"
    info = (
        f"Bag-Software-Agent: gumleaf {VERSION}\nBagging-Date: {time.date()}\n"
        f"External-Identifier: {' '.join(external_id.split())}\n"
        f"Payload-Oxum: {sum(entry.size for entry in payload.values())}.{len(payload)}\n"
    )
    texts = {
        "bagit.txt": [f"BagIt-Version: {version}\nTag-File-Character-Encoding: UTF-8\n".encode()],
        "bag-info.txt": [info.encode()],
        "manifest-sha256.txt": _manifest(payload),
    }
    tags = {name: extract.keep(folder, name, chunks, mtime) for name, chunks in texts.items()}
    return tags | {"tagmanifest-sha256.txt": extract.keep(folder, "tagmanifest-sha256.txt", _manifest(tags), mtime)}


def _manifest(files: Mapping[str, Entry]) -> Iterator[bytes]:
    return coalesced(f"{entry.sha256}  {path}\n".encode() for path, entry in files.items())
