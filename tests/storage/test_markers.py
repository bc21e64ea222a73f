"""A location's marker vouches for itself, and has a twin."""

from gumleaf.storage import markers
from tests.support.packages import FILES, native
from tests.support.site import flip


def test_no_flipped_bit_makes_another_marker(site):
    site.store(native())
    [backend], path = site.repository.backends, site.home / "storage/gumleaf.json"
    sound, data = markers.read(backend), path.read_bytes()
    for bit in range(len(data) * 8):
        path.write_bytes(data[: bit // 8] + bytes([data[bit // 8] ^ 1 << bit % 8]) + data[bit // 8 + 1 :])
        assert markers.read(backend) == sound, bit


def test_with_one_copy_a_damaged_marker_stops_nothing_and_is_mended(site):
    site.store(native())
    for number, path in enumerate(sorted((site.home / "storage").glob("gumleaf.json*"))):
        data = path.read_bytes()
        flip(path, data.index(b"archive_id") + 14)
        assert (site.content(), site.store(native(id=f"other-{number}")).outcome) == (FILES, "stored")
        assert (site.audit()[0].outcome, path.read_bytes()) == ("repaired", data)
    assert number == 1
