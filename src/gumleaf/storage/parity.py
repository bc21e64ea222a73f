"""A commit's parity file: a digest for each block of its other files, and Reed-Solomon blocks to mend them with.

`docs/programmers/storage.md` gives the format. The geometry follows from the files' sizes alone.
"""

import hashlib
import json
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from attrs import frozen
from xxhash import xxh3_128_digest

from gumleaf.base import spill
from gumleaf.base.problems import classify
from gumleaf.base.streams import read_from_start, sha256
from gumleaf.model.names import basename
from gumleaf.storage.backend import Source
from gumleaf.storage.ocfl import Inventory, StoredFile, Version

SUFFIX = ".parity"
HEADER_BYTES = 512
DIGEST_BYTES = 16
BLOCK_BYTES = 16 << 10
_DATA_PER_STRIPE = 224
_SPARES_PER_STRIPE = 6
_STRIPES_PER_GROUP = 32
WHOLLY_COVERED = _SPARES_PER_STRIPE * BLOCK_BYTES
"""A file up to this size can be had from its parity alone."""


def block_digest(block: bytes | memoryview) -> bytes:
    """It only has to find damage. Whoever could forge a block could as well rewrite its digest."""
    return xxh3_128_digest(block)


def name_for(commit: int) -> str:
    return f"v{commit}{SUFFIX}"


def files_in(inventory: Inventory) -> dict[int, StoredFile]:
    """By the number of the commit that each is for, which may be earlier than the one that wrote it."""
    files = (file for version in inventory.versions for file in version.added if file.path.endswith(SUFFIX))
    return {int(basename(file.path).removesuffix(SUFFIX)[1:]): file for file in files}


def covered(version: Version) -> list[StoredFile]:
    return [file for file in version.added if not file.path.endswith(SUFFIX)]


def lacking(inventory: Inventory) -> Iterator[Version]:
    found = files_in(inventory)
    return (version for version in inventory.versions if version.number not in found and covered(version))


@frozen
class Group:
    """A stretch of a file. Its blocks are dealt out to its stripes in turn, so that a run of damage is shared out."""

    start: int
    size: int
    block_bytes: int
    stripes: int
    at: int
    """Where its digests start in the parity file. Its spare blocks follow them."""

    @property
    def blocks(self) -> int:
        return _ceiling(self.size, self.block_bytes)

    @property
    def spares_per_stripe(self) -> int:
        return min(_SPARES_PER_STRIPE, _ceiling(self.blocks, self.stripes))

    @property
    def spares(self) -> int:
        return self.stripes * self.spares_per_stripe

    @property
    def spares_at(self) -> int:
        return self.at + (self.blocks + self.spares) * DIGEST_BYTES

    @property
    def end(self) -> int:
        return self.spares_at + self.spares * self.block_bytes

    def block(self, data: memoryview, number: int) -> memoryview:
        return data[number * self.block_bytes : min((number + 1) * self.block_bytes, self.size)]

    def blocks_of(self, stripe: int) -> range:
        return range(stripe, self.blocks, self.stripes)

    def spares_of(self, stripe: int) -> range:
        return range(stripe, self.spares, self.stripes)


def layout(sizes: Mapping[str, int]) -> Iterator[tuple[str, Group]]:
    """The groups of each file, in the order of the files' names."""
    at = HEADER_BYTES
    for name, size in sorted(sizes.items()):
        blocks = _ceiling(size, BLOCK_BYTES)
        stripes = _ceiling(blocks, _DATA_PER_STRIPE)
        groups = _ceiling(stripes, _STRIPES_PER_GROUP)
        for number in range(groups):
            first, last = stripes * number // groups, stripes * (number + 1) // groups
            start, end = (min(blocks * stripe // stripes * BLOCK_BYTES, size) for stripe in (first, last))
            yield name, (group := Group(start, end - start, min(BLOCK_BYTES, size), last - first, at))
            at = group.end


def header(sizes: Mapping[str, int]) -> bytes:
    """It stands at both ends of the parity file, and vouches for itself."""
    text = json.dumps(dict(sorted(sizes.items()))).ljust(HEADER_BYTES - 65).encode()
    assert len(text) == HEADER_BYTES - 65, "A commit has a few files with short names"
    return b"%s%s\n" % (text, hashlib.sha256(text).hexdigest().encode())


def sizes_in(data: bytes) -> dict[str, int] | None:
    """None if this is no sound header."""
    text, digest = data[:-65], data[-65:-1]
    return dict(json.loads(text)) if text and hashlib.sha256(text).hexdigest().encode() == digest else None


class Writer:
    """Takes the bytes of the files, in the order of their names, and holds one group of them at a time.

    Once finished, it is the parity file.
    """

    def __init__(self, sizes: Mapping[str, int]) -> None:
        self._header, self._target = header(sizes), spill.temporary_file()
        weakref.finalize(self, self._target.close)
        self._groups = (group for _, group in layout(sizes))
        self._group = next(self._groups, None)
        self._held = memoryview(bytearray(max((group.size for _, group in layout(sizes)), default=0)))
        self._filled, self._digest = 0, hashlib.sha256()
        self._put(self._header)

    def update(self, chunk: bytes) -> None:
        rest = memoryview(chunk)
        while rest and (group := self._group):
            taken, rest = rest[: group.size - self._filled], rest[group.size - self._filled :]
            self._held[self._filled : self._filled + len(taken)] = taken
            self._filled += len(taken)
            if self._filled == group.size:
                self._write(group)
                self._group, self._filled = next(self._groups, None), 0

    def finish(self) -> None:
        self._put(self._header)
        self._target.flush()
        self._held.release()

    @property
    def size(self) -> int:
        return self._target.tell()

    def chunks(self) -> Iterator[bytes]:
        return read_from_start(self._target.fileno())

    def matches(self, stored: Iterable[bytes]) -> bool:
        return sha256(stored) == self._digest.hexdigest()

    def _put(self, data: bytes) -> None:
        self._digest.update(data)
        try:
            self._target.write(data)
        except OSError as error:  # This runs within a write to storage, which would take the error for its own.
            raise classify(error) from error

    def _write(self, group: Group) -> None:
        blocks = [group.block(self._held, number) for number in range(group.blocks)]
        spares = [b""] * group.spares
        for stripe in range(group.stripes):
            spares[stripe :: group.stripes] = _spares_for(blocks[stripe :: group.stripes], group)
        self._put(b"".join([*map(block_digest, blocks), *map(block_digest, spares)]))
        self._put(b"".join(spares))


def of(files: Mapping[str, Source]) -> Writer:
    """For files that are stored already, by their names."""
    writer = Writer({name: source.size for name, source in files.items()})
    for name in sorted(files):
        for chunk in files[name].chunks():
            writer.update(chunk)
    writer.finish()
    return writer


def _spares_for(blocks: Sequence[memoryview], group: Group) -> list[bytes]:
    padding = bytes(group.block_bytes - len(blocks[-1]))
    fragments = _codec(len(blocks), group.spares_per_stripe).encode(b"".join([*blocks, padding]))
    return [fragment[-group.block_bytes :] for fragment in fragments[len(blocks) :]]


def solve(known: Mapping[int, bytes], blocks: int, group: Group) -> bytes:
    """A stripe's blocks, from as many of its blocks and spares. Spares are numbered on from the blocks."""
    codec, size = _codec(blocks, group.spares_per_stripe), group.block_bytes
    # pyeclib wants its own header on each fragment. That depends only on the stripe's shape, so none is stored.
    headers = [fragment[:-size] for fragment in codec.encode(bytes(blocks * size))]
    return bytes(codec.decode([headers[number] + data.ljust(size, b"\0") for number, data in known.items()]))


def agree(known: Mapping[int, bytes], blocks: int, group: Group) -> bool:
    """Whether these blocks and spares are of one sound stripe. It takes more of them than `solve` needs."""
    size = group.block_bytes
    fragments = _codec(blocks, group.spares_per_stripe).encode(solve(known, blocks, group))
    return all(fragments[number].endswith(data.ljust(size, b"\0")) for number, data in known.items())


@lru_cache(maxsize=64)
def _codec(blocks: int, spares: int) -> Any:
    from pyeclib.ec_iface import ECDriver

    return ECDriver(k=blocks, m=spares, ec_type="isa_l_rs_cauchy")


def _ceiling(number: int, divisor: int) -> int:
    return -(-number // divisor)
