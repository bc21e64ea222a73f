"""A part of a file is verified by the digests of its blocks."""

import random

import pytest

from gumleaf.base.problems import UsageError
from gumleaf.storage.disk import Disk
from tests.support.packages import native
from tests.support.site import codes, flip

FILM = random.Random(0).randbytes(3_000_000)


def part(site, range):
    return site.retrieve("asset-1", file="film.bin", range=range)


@pytest.mark.parametrize("has_parity", [True, False])
def test_a_range_is_those_bytes(site, location, has_parity):
    site.configure(storage__parity=has_parity).store(native({"a.txt": b"A", "film.bin": FILM}), "sip.tar")
    for range, wanted in {
        "0-0": FILM[:1],
        " 16000 - 2000000": FILM[16000:2000001],
        "2999990-": FILM[-10:],
        "5-9999999": FILM[5:],
    }.items():
        assert part(site, range).path.read_bytes() == wanted
    assert (part(site, "5-9999999").path.name, part(site, "3000000-").outcome) == (
        "film.bin.bytes-5-2999999",
        "not_found",
    )


def test_the_rest_is_not_read_and_its_damage_does_not_matter(site, monkeypatch):
    site.store(native({"film.bin": FILM}), "sip.tar")
    tar = site.stored_files("aip.tar")[0]
    tar.write_bytes(tar.read_bytes().replace(FILM[1_000_000:], bytes(2_000_000)))
    read, sizes = Disk.read, []
    monkeypatch.setattr(Disk, "read", lambda *given, **more: (sizes.append(len(c)) or c for c in read(*given, **more)))
    assert (part(site, "500000-500099").path.read_bytes(), sum(sizes) < 60_000) == (FILM[500000:500100], True)
    assert part(site, "1500000-1500099").outcome == "damaged"


def test_damage_in_the_range_is_mended_and_made_known(site):
    site.store(native({"film.bin": FILM}), "sip.tar")
    flip(tar := site.stored_files("aip.tar")[0], tar.read_bytes().index(FILM[700_000:700_100]))
    result = part(site, "699990-700010")
    assert (result.path.read_bytes(), codes(result.warnings)) == (FILM[699990:700011], ["copy-damaged"])
    assert site.status().damaged == 1


@pytest.mark.parametrize("options", [{"file": "a", "range": "9-1"}, {"file": "a", "range": "1,5"}, {"range": "0-1"}])
def test_a_range_that_makes_no_sense_is_refused(site, options):
    with pytest.raises(UsageError, match="range"):
        site.retrieve("asset-1", **options)


def test_a_damaged_digest_is_not_blamed_on_the_file(site):
    site.store(native({"film.bin": FILM[:100]}), "sip.tar")
    flip(site.stored_files("v1.parity")[0], 512)
    assert (part(site, "0-1").path.read_bytes(), site.status().damaged) == (FILM[:2], 0)
