"""The tag files of a BagIt bag, written from digests already taken, and names that a manifest can carry."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from gumleaf.base.clock import now
from gumleaf.base.spill import Spool
from gumleaf.base.streams import coalesced
from gumleaf.base.version import VERSION
from gumleaf.model import names
from gumleaf.model.files import FileRecord
from gumleaf.sip import extract, special_files
from gumleaf.sip.files import PackageFile

# Readers of manifests split lines at these, strip white space from a line's end, and decode %0A and %0D.
# An escaped byte takes four, which could make a name too long.
_UNSAFE = re.compile("[\x00-\x1f\x85\u2028\u2029]|%0[AD]|\\s$|(?-i:\\\\x(5c|[89a-f][0-9a-f]))+", re.IGNORECASE)


def safe_name(path: str, is_taken: Callable[[str], bool]) -> str:
    """The path, or a stand-in for it where a manifest cannot carry it."""
    if not _UNSAFE.search(path):
        return path
    safe = "/".join(stand_in(part) if _UNSAFE.search(part) else part for part in path.split("/"))
    while is_taken(safe):
        folder, slash, name = safe.rpartition("/")
        safe = folder + slash + stand_in(name)
    return safe


def may_be_a_stand_in(path: str) -> bool:
    return bool(re.search(r"(^|/)[0-9a-f]{12}~", path))


def stand_in(part: str) -> str:
    tag = hashlib.sha256(part.encode()).hexdigest()[:12]
    return f"{tag}~{names.end_of(_UNSAFE.sub('_', part), 200)}"


def tag_files(listing: Iterable[FileRecord], external_id: str, folder: Path) -> dict[str, PackageFile]:
    """For the payload, by its `stored_as`. The tag files are written into `folder`."""
    time = now()
    mtime = int(time.timestamp()) * 10**9
    total = files = 0
    has_percent_sign = False
    specials: Spool[FileRecord] = Spool()

    def lines() -> Iterator[tuple[str, str]]:
        nonlocal total, files, has_percent_sign
        for file in listing:
            if file.has_bytes:
                total, files, has_percent_sign = total + file.size, files + 1, has_percent_sign or "%" in file.stored_as
                yield file.stored_as, file.sha256
            elif file.special:
                specials.append(file)

    manifest = extract.keep(folder, "manifest-sha256.txt", _manifest(lines()), mtime)
    # Version 1.0 wants % written as %25, which bagit-python and Enduro cannot read; 0.97 takes it as it is.
    version = "0.97" if has_percent_sign else "1.0"
    info = (
        f"Bag-Software-Agent: gumleaf {VERSION}\nBagging-Date: {time.date()}\n"
        f"External-Identifier: {' '.join(external_id.split())}\n"
        f"Payload-Oxum: {total}.{files}\n"
    )
    texts = {
        "bagit.txt": [f"BagIt-Version: {version}\nTag-File-Character-Encoding: UTF-8\n".encode()],
        "bag-info.txt": [info.encode()],
    }
    tags = {name: extract.keep(folder, name, chunks, mtime) for name, chunks in texts.items()}
    tags[manifest.path] = manifest
    if specials:
        tags[special_files.LIST] = extract.keep(folder, special_files.LIST, special_files.listed(specials), mtime)
    of_tags = _manifest((name, file.sha256) for name, file in tags.items())
    return tags | {"tagmanifest-sha256.txt": extract.keep(folder, "tagmanifest-sha256.txt", of_tags, mtime)}


def _manifest(lines: Iterable[tuple[str, str]]) -> Iterator[bytes]:
    return coalesced(f"{digest}  {path}\n".encode() for path, digest in lines)
