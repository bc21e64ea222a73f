"""The checksum algorithms that gumleaf can compute, and the ways in which packages write them."""

import hashlib
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Protocol

from zlib_ng import zlib_ng

HASHES = frozenset(name for name in hashlib.algorithms_guaranteed if not name.startswith("shake"))
_SUMS: dict[str, Callable[..., int]] = {"crc32": zlib_ng.crc32, "adler32": zlib_ng.adler32}
_BY_LABEL = {name.replace("_", ""): name for name in (*HASHES, *_SUMS)}
_BY_LABEL |= {f"sha2{bits}": f"sha{bits}" for bits in (224, 256, 384, 512)}  # OpenSSL writes `SHA2-256`.


class Digest(Protocol):
    def update(self, chunk: bytes, /) -> None: ...

    def hexdigest(self) -> str: ...


class _Sum:
    """CRC32 or Adler-32, with the methods of hashlib's objects."""

    def __init__(self, name: str) -> None:
        self._add = _SUMS[name]
        self._value = self._add(b"")

    def update(self, chunk: bytes) -> None:
        self._value = self._add(chunk, self._value)

    def hexdigest(self) -> str:
        return f"{self._value:08x}"


@lru_cache(maxsize=256)
def algorithm(label: str) -> str | None:
    """Our name for `SHA-256`, `sha256`, a vocabulary's URI and the like, or None for one that we cannot compute."""
    name = label.rpartition("/")[2] if "://" in label else label
    return _BY_LABEL.get(re.sub(r"[\s_-]", "", name).lower())


def new(name: str) -> Digest:
    return _Sum(name) if name in _SUMS else hashlib.new(name)


def of(algorithms: Iterable[str], chunks: Iterable[bytes]) -> dict[str, str]:
    hashes = {name: new(name) for name in algorithms}
    for chunk in chunks:
        for digest in hashes.values():
            digest.update(chunk)
    return {name: digest.hexdigest() for name, digest in hashes.items()}


def agree(name: str, actual: str, declared: str) -> bool:
    """CRC32 and Adler-32 are numbers, which tools write in decimal too, or without leading zeros."""
    value = declared.strip().lower()
    if name in _SUMS:
        return value.removeprefix("0x").zfill(8) == actual or value == str(int(actual, 16))
    return value == actual
