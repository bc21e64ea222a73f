"""A commit's parity file: a digest for each block of its other files, and Reed-Solomon blocks to mend them with.

`docs/programmers/storage.md` gives the format. The geometry follows from the files' sizes alone.
"""

import hashlib
import json
import weakref
from collections.abc import Iterable, Iterator, Mapping

from attrs import frozen
from xxhash import xxh3_128_digest

from gumleaf.base import spill
from gumleaf.base.problems import classify
from gumleaf.base.streams import read_from_start, sha256
from gumleaf.model.names import basename
from gumleaf.storage import reed_solomon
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


class _Spares:
    """Of one group. It takes a row at a time, which is the next block of every stripe."""

    def __init__(self, group: Group) -> None:
        self._group, self._width, self._rows = group, group.stripes * group.block_bytes, 0
        self._row, self._filled = memoryview(bytearray(self._width)), 0
        self._sums = memoryview(bytearray(group.spares * group.block_bytes))
        self._digests: list[bytes] = []
        self.lacks = group.size

    def take(self, data: memoryview) -> memoryview:
        """Returns what belongs to later rows."""
        taken = data[: min(self._width - self._filled, self.lacks)]
        self._row[self._filled : self._filled + len(taken)] = taken
        self._filled, self.lacks = self._filled + len(taken), self.lacks - len(taken)
        if self._filled == self._width or not self.lacks:
            self._add(self._row[: self._filled])
            self._filled, self._rows = 0, self._rows + 1
        return data[len(taken) :]

    def _add(self, row: memoryview) -> None:
        """The first stripes may have one block more than the others, and so a code of their own."""
        group = self._group
        self._digests += self._digests_of(row)
        fewest, longer = divmod(group.blocks, group.stripes)
        edge = longer * group.block_bytes
        for start, end, blocks in ((0, edge, fewest + 1), (edge, self._width, fewest)):
            if piece := row[start:end]:
                spares = [self._sums[at + start : at + end] for at in range(0, len(self._sums), self._width)]
                reed_solomon.add(piece, self._rows, blocks, spares)

    def _digests_of(self, blocks: memoryview) -> list[bytes]:
        size = self._group.block_bytes
        return [block_digest(blocks[at : at + size]) for at in range(0, len(blocks), size)]

    def with_their_digests(self) -> bytes:
        return b"".join([*self._digests, *self._digests_of(self._sums), self._sums])


class Writer:
    """Takes the bytes of the files, in the order of their names. Once finished, it is the parity file."""

    def __init__(self, sizes: Mapping[str, int]) -> None:
        self._header, self._target = header(sizes), spill.temporary_file()
        weakref.finalize(self, self._target.close)
        self._groups = (_Spares(group) for _, group in layout(sizes))
        self._spares = next(self._groups, None)
        self._digest = hashlib.sha256()
        self._put(self._header)

    def update(self, chunk: bytes) -> None:
        rest = memoryview(chunk)
        while rest and (spares := self._spares):
            rest = spares.take(rest)
            if not spares.lacks:
                self._put(spares.with_their_digests())
                self._spares = next(self._groups, None)

    def finish(self) -> None:
        self._put(self._header)
        self._target.flush()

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


def of(files: Mapping[str, Source]) -> Writer:
    """For files that are stored already, by their names."""
    writer = Writer({name: source.size for name, source in files.items()})
    for name in sorted(files):
        for chunk in files[name].chunks():
            writer.update(chunk)
    writer.finish()
    return writer


def _ceiling(number: int, divisor: int) -> int:
    return -(-number // divisor)
