"""gumleaf sums up the spares itself. pyeclib, which mends with them, is the judge."""

import random

import pytest
from pyeclib.ec_iface import ECDriver

from gumleaf.storage import parity

BLOCK = parity.BLOCK_BYTES


def by_pyeclib(data, group):
    blocks = [bytes(group.block(memoryview(data)[group.start :], number)) for number in range(group.blocks)]
    spares = [b""] * group.spares
    for stripe in range(group.stripes):
        own = [block.ljust(group.block_bytes, b"\0") for block in blocks[stripe :: group.stripes]]
        fragments = ECDriver(k=len(own), m=group.spares_per_stripe, ec_type="isa_l_rs_cauchy").encode(b"".join(own))
        spares[stripe :: group.stripes] = [fragment[-group.block_bytes :] for fragment in fragments[len(own) :]]
    return b"".join([*map(parity.block_digest, blocks + spares), *spares])


@pytest.mark.parametrize(
    "sizes",
    [
        range(140),  # ISA-L has other code for what is shorter than a vector.
        [blocks * BLOCK + more for blocks in range(1, 8) for more in (-1, 0, 1, 15, 33, 65)],
        [blocks * BLOCK + more for blocks in (224, 225, 226, 673, 674) for more in (-5, 0, 5)],
        [33 * 224 * BLOCK - 3 * BLOCK - 7],
    ],
    ids=["tiny", "a few blocks", "uneven stripes", "two groups"],
)
def test_parity_is_what_pyeclib_makes_however_the_bytes_arrive(sizes):
    chance = random.Random(5)
    for size in sizes:
        files = {"a": chance.randbytes(size), "b": b"", "c": chance.randbytes(100)}
        writer, stream, at = (
            parity.Writer(of := {name: len(data) for name, data in files.items()}),
            b"".join(files.values()),
            0,
        )
        while at < len(stream):
            writer.update(stream[at : (at := at + chance.choice([1, 999, BLOCK, 1 << 20]))])
        writer.finish()
        groups = (by_pyeclib(files[name], group) for name, group in parity.layout(of))
        is_the_same = b"".join(writer.chunks()) == b"".join([parity.header(of), *groups, parity.header(of)])
        assert is_the_same, size
