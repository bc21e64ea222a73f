"""Puts a file together that no copy has whole: from the good blocks of any copy, and from parity.

The parity file may be damaged too, so what comes out is a best guess. Only the file's recorded digest can accept it.
An outage is raised, and never taken for damage. What is cold is done without: `needs_recalled` says what that was.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby, islice, product

from attrs import frozen

from gumleaf.base.problems import Problem, SystemFault
from gumleaf.base.streams import CHUNK, sha256
from gumleaf.model.names import basename
from gumleaf.storage import parity, reed_solomon
from gumleaf.storage.backend import Backend, Cold, Missing, Source, Unreadable, coldness_of
from gumleaf.storage.ocfl import Inventory, StoredFile
from gumleaf.storage.parity import DIGEST_BYTES, HEADER_BYTES, Group

_MAX_DIFFERENCES = 10
_STRETCH = 8 * CHUNK
_MAX_UNREADABLE_BLOCKS = 256  # Of one stretch. A failing disk takes long over each.


def guess(
    backends: Sequence[Backend], inventory: Inventory, path: str, span: tuple[int, int] | None = None
) -> Source | None:
    """For a file that a commit wrote, or a span of start and length in it. None if there is nothing to go by."""
    for number, file in parity.files_in(inventory).items():
        if file.path == path:
            return _parity_afresh(backends, inventory, parity.covered(inventory.versions[number - 1]))
    if (cover := cover_of(backends, inventory, path)) is None or cover.is_hopeless:
        return None
    start, length = span or (0, cover.size)

    def chunks() -> Iterator[bytes]:
        for group in cover.groups(start, length):
            data = _Mender(backends, f"{inventory.root}/{path}", cover.key, group).mended()
            wanted = data[max(start - group.start, 0) : start + length - group.start]
            yield from (bytes(wanted[at : at + CHUNK]) for at in range(0, len(wanted), CHUNK))
            del data, wanted

    return Source(length, chunks)


def needs_recalled(backends: Sequence[Backend], inventory: Inventory, path: str) -> list[Problem]:
    """The cold files that may give this one back, in the first location that has any: itself and its parity.

    A parity file that is cold nowhere can be made again from the files that it is for.
    """
    parities = parity.files_in(inventory)
    own = (parities.get(one.number) for one in inventory.versions if any(file.path == path for file in one.added))
    covered = (parity.covered(inventory.versions[number - 1]) for number, file in parities.items() if file.path == path)
    choices = [{path, *(file.path for file in own if file)}, *({file.path for file in files} for files in covered)]
    for paths, backend in product(choices, backends):
        with suppress(SystemFault):
            if found := [cold for one in sorted(paths) for cold in coldness_of(backend, f"{inventory.root}/{one}")]:
                return found
    return []


def remains(backends: Sequence[Backend], inventory: Inventory, path: str) -> list[Source]:
    """All that is left of a file that cannot be mended, the most promising first. What is unreadable reads as zeros."""

    def as_it_is(backend: Backend, size: int) -> Iterator[bytes]:
        for at in range(0, size, _STRETCH):
            yield _read(backend, f"{inventory.root}/{path}", at, min(_STRETCH, size - at), parity.BLOCK_BYTES)

    sizes = {backend: backend.walk(inventory.root).get(path, 0) for backend in backends}
    left = [Source(size, partial(as_it_is, backend, size)) for backend, size in sizes.items() if size]
    if best := guess(backends, inventory, path):
        return [best, *left] if len(left) > 1 else [best]
    return left


def mixtures(one: bytes, other: bytes) -> Iterator[bytes]:
    """For twins that are each damaged in a few places: every choice between them where they differ."""
    if len(one) != len(other):
        return
    differences = (int.from_bytes(one) ^ int.from_bytes(other)).to_bytes(len(one))
    places = [found.span() for found in islice(re.finditer(rb"[^\0]+", differences), _MAX_DIFFERENCES + 1)]
    for choices in product((one, other), repeat=len(places)) if len(places) <= _MAX_DIFFERENCES else ():
        mixed = bytearray(one)
        for (start, end), chosen in zip(places, choices, strict=True):
            mixed[start:end] = chosen[start:end]
        yield bytes(mixed)


@frozen
class Cover:
    """The parity of one stored file."""

    key: str
    """Of the parity file."""
    name: str
    sizes: Mapping[str, int]
    """Of all files of its commit, from which the layout follows."""
    is_hopeless: bool
    """No copy has a byte of the file, and it is too large for parity alone."""

    @property
    def size(self) -> int:
        return self.sizes[self.name]

    def groups(self, start: int, length: int) -> Iterator[Group]:
        for name, group in parity.layout(self.sizes):
            if name == self.name and start < group.start + group.size and group.start < start + length:
                yield group


def cover_of(backends: Sequence[Backend], inventory: Inventory, path: str) -> Cover | None:
    root, name = inventory.root, basename(path)
    version = next((one for one in inventory.versions if any(file.path == path for file in one.added)), None)
    if version is None or (stored := parity.files_in(inventory).get(version.number)) is None:
        return None
    listings = {backend: backend.walk(root) for backend in backends}
    if (sizes := _sizes(listings, root, stored.path)) is None or name not in sizes:
        return None
    is_gone = not any(listing.get(path) for listing in listings.values())
    return Cover(f"{root}/{stored.path}", name, sizes, is_gone and sizes[name] > parity.WHOLLY_COVERED)


def _sizes(listings: Mapping[Backend, Mapping[str, int]], root: str, path: str) -> dict[str, int] | None:
    for backend, listing in listings.items():
        for at in (0, max(listing.get(path, 0) - HEADER_BYTES, 0)):
            if sizes := parity.sizes_in(_read(backend, f"{root}/{path}", at, HEADER_BYTES, HEADER_BYTES)):
                return sizes
    return None


class _Mender:
    def __init__(self, backends: Sequence[Backend], key: str, parity_key: str, group: Group) -> None:
        self._backends, self._key, self._parity_key, self._group = backends, key, parity_key, group
        length = group.spares_at - group.at
        self._tables = [_read(backend, parity_key, group.at, length, 4096) for backend in backends]
        self._data = memoryview(bytearray(group.size))

    def mended(self) -> memoryview:
        group, lacking = self._group, list(range(self._group.blocks))
        for backend in self._backends:
            lacking = [number for number, block in self._blocks(backend, lacking) if not self._take(number, block)]
        if lacking:
            spares, bad = self._sound_spares(), set(lacking)
            for stripe in {number % group.stripes for number in lacking}:
                self._solve(stripe, bad, spares)
        return self._data

    def _blocks(self, backend: Backend, numbers: list[int]) -> Iterator[tuple[int, bytes]]:
        """Neighbours are read together, a few megabytes at a time."""
        size = self._group.block_bytes
        for _, pairs in groupby(enumerate(numbers), lambda pair: (pair[1] - pair[0], pair[0] // 512)):
            run = [number for _, number in pairs]
            data = _read(backend, self._key, self._group.start + run[0] * size, len(run) * size, size)
            yield from ((number, data[at * size : (at + 1) * size]) for at, number in enumerate(run))

    def _take(self, number: int, found: bytes) -> bool:
        """A block that seems bad is kept for want of a better, since it may be its digest that is damaged."""
        place = self._group.block(self._data, number)
        is_sound = self._is_sound(number, block := found[: len(place)])
        if is_sound or place == bytes(len(place)):
            place[:] = block
        return is_sound

    def _is_sound(self, number: int, block: bytes) -> bool:
        digest = parity.block_digest(block)
        return any(table.startswith(digest, number * DIGEST_BYTES) for table in self._tables)

    def _has_no_digest(self, number: int) -> bool:
        """A lost sector reads as zeros, and costs the digests of more blocks than parity can make up for."""
        return all(table.startswith(bytes(DIGEST_BYTES), number * DIGEST_BYTES) for table in self._tables)

    def _sound_spares(self) -> dict[int, bytes]:
        group, size = self._group, self._group.block_bytes
        sound: dict[int, bytes] = {}
        for backend in self._backends:
            data = _read(backend, self._parity_key, group.spares_at, group.spares * size, size)
            spares = ((number, data[number * size : (number + 1) * size]) for number in range(group.spares))
            sound |= {
                number: spare
                for number, spare in spares
                if self._is_sound(group.blocks + number, spare)
                # The first spare starts in the sector that holds the last digests.
                or (number > 0 and self._has_no_digest(group.blocks + number) and any(spare))
            }
        return sound

    def _solve(self, stripe: int, bad: set[int], spares: dict[int, bytes]) -> None:
        group, size = self._group, self._group.block_bytes
        blocks = group.blocks_of(stripe)
        known = {at: bytes(group.block(self._data, number)) for at, number in enumerate(blocks) if number not in bad}
        known |= {at: spares[one] for at, one in enumerate(group.spares_of(stripe), len(blocks)) if one in spares}
        unjudged = [at for at, number in enumerate(blocks) if at not in known and self._has_no_digest(number)]
        if len(known) < len(blocks):
            known |= {at: bytes(group.block(self._data, blocks[at])) for at in unjudged}
            known = _without_the_odd_one(known, unjudged, len(blocks), group)
        if len(known) >= len(blocks):
            solved = reed_solomon.solve(known, len(blocks), group.spares_per_stripe, group.block_bytes)
            for at, number in enumerate(blocks):
                place = group.block(self._data, number)
                place[:] = solved[at * size : at * size + len(place)]


def _without_the_odd_one(known: dict[int, bytes], suspects: list[int], blocks: int, group: Group) -> dict[int, bytes]:
    """With two spares left over, one bad block can be found without its digest: all the others agree."""
    if len(known) >= blocks + 2:
        for suspect in (None, *suspects):
            others = {at: data for at, data in known.items() if at != suspect}
            if reed_solomon.agree(others, blocks, group.spares_per_stripe, group.block_bytes):
                return others
    return known


def _read(backend: Backend, key: str, start: int, length: int, step: int) -> bytes:
    """With zeros for whatever is lost. Past a bad sector it goes on in steps."""
    data, failures = bytearray(), 0
    with suppress(Missing, Cold):
        try:
            for chunk in backend.read(key, start, length, fresh=True):
                data += chunk
        except Unreadable:
            while len(data) < length and failures < _MAX_UNREADABLE_BLOCKS:
                wanted = min(step - len(data) % step, length - len(data))
                try:
                    data += b"".join(backend.read(key, start + len(data), wanted, fresh=True)).ljust(wanted, b"\0")
                except Unreadable:
                    data, failures = data + bytes(wanted), failures + 1
    return bytes(data.ljust(length, b"\0"))


def _parity_afresh(backends: Sequence[Backend], inventory: Inventory, files: Sequence[StoredFile]) -> Source | None:
    """It follows from the other files of its commit, if each can be had."""
    sources = {basename(file.path): _sound(backends, inventory, file) for file in files}
    good = {name: source for name, source in sources.items() if source}
    if len(good) < len(sources):
        return None
    made = parity.of(good)
    return Source(made.size, made.chunks)


def _sound(backends: Sequence[Backend], inventory: Inventory, file: StoredFile) -> Source | None:
    def candidates() -> Iterator[Source | None]:
        for backend in backends:
            size = backend.walk(inventory.root).get(file.path, 0)
            yield Source.copy_in(backend, f"{inventory.root}/{file.path}", size)
        yield guess(backends, inventory, file.path)

    for source in filter(None, candidates()):
        with suppress(Missing, Unreadable, Cold):
            if sha256(source.chunks()) == file.sha256:
                return source
    return None
