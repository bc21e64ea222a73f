"""The code behind parity: ISA-L's Reed-Solomon with a Cauchy matrix.

pyeclib brings ISA-L along, and decodes. Its encoder copies each byte four times and holds the GIL, which takes as long
as all the rest of a write. So spares are summed up by ISA-L's own functions, as the bytes pass.
"""

import ctypes
import ctypes.util
import importlib.metadata
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from gumleaf.base.problems import Code, fault

_TABLE_BYTES = 32


def add(piece: memoryview, number: int, blocks: int, spares: Sequence[memoryview]) -> None:
    """Adds block `number` of `blocks` to their spares, which start as zeros. A short block counts as padded with them.

    Each byte is coded by itself, so a piece may hold the blocks of several stripes side by side.
    """
    assert 0 <= number < blocks and all(len(spare) >= len(piece) for spare in spares)
    if piece:
        targets = (ctypes.c_void_p * len(spares))(*map(_address, spares))
        tables = _tables(blocks, len(spares))
        _isal().ec_encode_data_update(len(piece), blocks, len(spares), number, tables, _address(piece), targets)


def _address(buffer: memoryview) -> ctypes.c_void_p:
    return ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(buffer)))


@lru_cache(maxsize=64)
def _tables(blocks: int, spares: int) -> ctypes.Array[ctypes.c_char]:
    matrix = ctypes.create_string_buffer((blocks + spares) * blocks)
    _isal().gf_gen_cauchy1_matrix(matrix, blocks + spares, blocks)
    tables = ctypes.create_string_buffer(_TABLE_BYTES * blocks * spares)
    _isal().ec_init_tables(blocks, spares, ctypes.byref(matrix, blocks * blocks), tables)
    return tables


@cache
def _isal() -> ctypes.CDLL:
    """It is in pyeclib's wheel. Built from source, pyeclib uses the system's."""
    bundled = (file.locate() for file in importlib.metadata.files("pyeclib") or () if file.name.startswith("libisal"))
    if not (library := next(bundled, None) or ctypes.util.find_library("isal")):
        raise fault(Code.SYSTEM_ERROR, "Parity needs the library ISA-L. Install it, or pyeclib's wheel, which has it.")
    return ctypes.CDLL(str(library))


def solve(known: Mapping[int, bytes], blocks: int, spares: int, size: int) -> bytes:
    """A stripe's blocks, from as many of its blocks and spares. Spares are numbered on from the blocks."""
    codec = _codec(blocks, spares)
    # pyeclib wants its own header on each fragment. That depends only on the stripe's shape, so none is stored.
    headers = [fragment[:-size] for fragment in codec.encode(bytes(blocks * size))]
    return bytes(codec.decode([headers[number] + data.ljust(size, b"\0") for number, data in known.items()]))


def agree(known: Mapping[int, bytes], blocks: int, spares: int, size: int) -> bool:
    """Whether these blocks and spares are of one sound stripe. It takes more of them than `solve` needs."""
    fragments = _codec(blocks, spares).encode(solve(known, blocks, spares, size))
    return all(fragments[number].endswith(data.ljust(size, b"\0")) for number, data in known.items())


@lru_cache(maxsize=64)
def _codec(blocks: int, spares: int) -> Any:
    from pyeclib.ec_iface import ECDriver

    return ECDriver(k=blocks, m=spares, ec_type="isa_l_rs_cauchy")
