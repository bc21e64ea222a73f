"""Damage is mended from good blocks and parity, exactly or not at all."""

import hashlib
import json
import os
import random
import shutil
from datetime import UTC, datetime, timedelta

import pytest
import xxhash
from attrs import evolve

from gumleaf.base.problems import Code, Problem, fault
from gumleaf.preservation import protecting
from gumleaf.reporting import safety
from gumleaf.storage import parity
from gumleaf.storage.backend import Unreadable
from gumleaf.storage.disk import Disk
from tests.support.effort import effort
from tests.support.judges import assert_valid_bag, assert_valid_ocfl
from tests.support.packages import native, update
from tests.support.site import codes, flip

MIB = 1 << 20


def overwrite(path, at, data):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)


def flip_a_bit(path, chance):
    with path.open("rb") as file:
        file.seek(at := chance.randrange(path.stat().st_size))
        overwrite(path, at, bytes([file.read(1)[0] ^ 1 << chance.randrange(8)]))


def digests(site, location="storage"):
    files = (path for path in site.stored_files(location=location) if "logs" not in path.parts)
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def film(size, seed=0):
    chance = random.Random(seed)
    return {"film.bin": b"".join(chance.randbytes(MIB) for _ in range(size // MIB)), "note.txt": b"Reel one\n"}


def test_one_copy_of_several_groups_is_mended_of_20_flipped_bits_and_a_zeroed_mib(site):
    size = effort(120, 256) * MIB
    site.store(film(size), "sip.tar", id="asset-1")
    before, [tar], [spare] = digests(site), site.stored_files("aip.tar"), site.stored_files("*.parity")
    assert spare.stat().st_size <= 0.03 * tar.stat().st_size
    chance = random.Random(1)
    for _ in range(20):
        flip_a_bit(tar, chance)
    overwrite(tar, chance.randrange(size - MIB), bytes(MIB))
    [result] = site.audit()
    assert (result.outcome, codes(result.problems), digests(site)) == ("repaired", ["copy-repaired"], before)
    shutil.rmtree(site.folder)


def test_with_one_copy_a_flipped_bit_in_any_file_is_read_round_and_mended(site):
    for sip in (native(), update(), native({"second.txt": b"Version 2\n"})):
        site.store(sip)
    before = digests(site)
    for path in before:
        flip(path)
        assert site.retrieve("asset-1", "retrieveall").outcome == "delivered", path
        assert ([result.outcome for result in site.audit()], digests(site)) == (["repaired"], before), path
    assert_valid_ocfl(site.home / "storage")
    assert_valid_bag(site.aip())


def test_two_copies_that_each_lost_another_third_mend_each_other(site):
    site.configure(storage__locations=["./storage", "./second"]).store(film(6 * MIB), "sip.tar", id="asset-1")
    before = digests(site) | digests(site, "second")
    for location, third in (("storage", 0), ("second", 2)):
        for path in (*site.stored_files("aip.tar", location), *site.stored_files("*.parity", location)):
            overwrite(path, third * (size := path.stat().st_size // 3), bytes(size))
    assert [result.outcome for result in site.audit()] == ["repaired"]
    assert digests(site) | digests(site, "second") == before


def test_a_retrieval_reads_round_damage_says_so_and_changes_nothing(site, location):
    site.store(files := film(MIB), "sip.tar", id="asset-1")
    [backend] = site.repository.backends
    [key] = (key for key in backend.walk("") if key.endswith("aip.tar"))
    damaged = bytearray(b"".join(backend.read(key)))
    damaged[500_000:520_000] = bytes(20_000)
    backend.replace(key, [bytes(damaged)], len(damaged))
    assert site.content() == files
    one = site.retrieve("asset-1", file="film.bin")
    assert one.path.read_bytes() == files["film.bin"] and "mended as it was read" in one.warnings[0].message
    assert (site.show("asset-1").audit_outcome, b"".join(backend.read(key))) == ("damaged", damaged)
    assert [[result.outcome for result in site.audit()] for _ in range(2)] == [["repaired"], ["good"]]


def test_a_bad_sector_costs_only_its_block(site, monkeypatch):
    site.store(film(MIB), "sip.tar", id="asset-1")
    before, [tar], read = digests(site), site.stored_files("aip.tar"), Disk.read
    inode = tar.stat().st_ino

    def with_a_bad_sector(disk, key, start=0, length=None, **options):
        if key.endswith("aip.tar") and tar.stat().st_ino == inode and start <= 300_000 < start + (length or 2 * MIB):
            raise Unreadable([Problem(Code.STORAGE_UNAVAILABLE, disk.name, "I/O error")])
        yield from read(disk, key, start, length, **options)

    monkeypatch.setattr(Disk, "read", with_a_bad_sector)
    assert ([result.outcome for result in site.audit()], digests(site)) == (["repaired"], before)


def test_what_is_beyond_mending_is_left_exactly_as_it_is(site):
    site.store(film(2 * MIB), "sip.tar", id="asset-1")
    overwrite(site.stored_files("aip.tar")[0], MIB // 2, bytes(MIB))
    before = {path: path.read_bytes() for path in site.stored_files()}
    assert ([result.outcome for result in site.audit()], site.retrieve("asset-1").outcome) == (["damaged"], "damaged")
    assert {path: path.read_bytes() for path in site.stored_files()} == before


HARMS = (
    flip_a_bit,
    flip_a_bit,
    lambda path, chance: overwrite(
        path, chance.randrange(path.stat().st_size), bytes(chance.choice((9, 5000, 90_000)))
    ),
    lambda path, chance: os.truncate(path, chance.randrange(1, path.stat().st_size + 1)),
    lambda path, chance: path.unlink(),
)


@pytest.mark.parametrize("locations", [["storage"], ["storage", "second"]])
def test_random_damage_ends_as_exact_or_as_damaged(site, locations):
    site.configure(storage__locations=[f"./{name}" for name in locations]).store(files := film(MIB), id="asset-1")
    sound = {path: path.read_bytes() for name in locations for path in site.stored_files(location=name)}
    chance, seen = random.Random(7), set()
    for _ in range(effort(10, 200)):
        for path in chance.choices([path for path in sound if "content" in path.parts], k=chance.randint(1, 9)):
            if path.exists():
                chance.choice(HARMS)(path, chance)
        harmed = {path: path.exists() and path.read_bytes() for path in sound}
        assert site.retrieve("asset-1").outcome == "damaged" or site.content() == files
        [result] = site.audit()
        after = {path: path.exists() and path.read_bytes() for path in sound}
        assert (result.outcome == "damaged") == (after != sound)
        assert all(after[path] in (sound[path], harmed[path]) for path in sound)
        seen.add(result.outcome)
        for path, data in sound.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    assert {"repaired", "damaged"} <= seen


def times(a, b):
    product = 0
    while b:
        product ^= a * (b & 1)
        a, b = (a << 1) ^ (0x11D if a & 0x80 else 0), b >> 1
    return product


def test_a_parity_file_is_what_the_manual_says():
    data = random.Random(0).randbytes(40_000)
    (writer := parity.Writer({"a": len(data)})).update(data)
    writer.finish()
    stored = b"".join(writer.chunks())
    head, table, spares = stored[:512], stored[512 : 512 + 6 * 16], stored[512 + 6 * 16 : -512]
    assert (json.loads(head[:447]), head[447:511].decode()) == ({"a": 40_000}, hashlib.sha256(head[:447]).hexdigest())
    assert (stored[-512:], len(spares)) == (head, 3 * 16384)
    blocks = [whole[at : at + 16384] for whole in (data, spares) for at in range(0, len(whole), 16384)]
    assert table == b"".join(xxhash.xxh3_128(block).intdigest().to_bytes(16, "big") for block in blocks)
    inverse = {a: b for a in range(1, 8) for b in range(256) if times(a, b) == 1}
    for j, at in ((0, 0), (1, 77), (2, 16383)):
        terms = [times(inverse[(3 + j) ^ i], blocks[i].ljust(16384, b"\0")[at]) for i in range(3)]
        assert blocks[3 + j][at] == terms[0] ^ terms[1] ^ terms[2]


@pytest.mark.parametrize("size", [1, 16384, 16385, 224 * 16384 + 1, 100 * MIB, 113 * MIB + 5, 10**11 + 7])
def test_groups_cover_a_file_and_stay_small(size):
    groups = [group for _, group in parity.layout({"a": size})]
    assert [group.start for group in groups] + [size] == [0] + [group.start + group.size for group in groups]
    assert all(group.size <= 112 * MIB and len(group.blocks_of(0)) <= 224 for group in groups)
    assert size < 100 * MIB or groups[-1].end + 512 <= 0.03 * size


def test_an_asset_goes_on_as_before_once_it_has_gained_parity(site, database):
    site.configure(storage__parity=False).store(native())
    edited = site.retrieve("asset-1", "fullmetadata").path.read_bytes().replace(b"Letters", b"Papers")
    site.configure(storage__parity=True).audit()
    assert [path.parts[-4] + path.name for path in site.stored_files("*.parity")] == ["v2v1.parity"]
    again = site.send(native())
    assert (again.outcome, again.warnings, again.version, again.revision) == ("duplicate", [], 1, 1)
    assert (site.store({"mets.xml": edited}).revision, site.store(native({"b": b"B"})).version) == (2, 2)
    assert [(one.version, one.revision) for one in site.show("asset-1").versions] == [(1, 1), (1, 2), (2, 1)]
    flip(damaged := site.stored_files("v1.parity")[0])
    assert [[problem.path for problem in result.problems] for result in site.audit()] == [[str(damaged)]]
    assert (site.status().safety.with_parity, len(site.search("letters"))) == (1, 1)
    assert_valid_ocfl(site.home / "storage")


def test_status_doctor_and_the_report_say_how_safe_the_holdings_are(site, database, monkeypatch):
    site.configure(storage__parity=False, audit__max_bytes=1, audit__within_days=2)
    for number in range(3):
        site.store(native(id=f"asset-{number}"))
    site.configure(storage__parity=True).audit()
    monkeypatch.setattr(safety, "now", lambda: datetime.now(UTC) + timedelta(days=4))
    found = site.status().safety
    assert (found.copies, found.with_parity, found.without_parity, found.days_per_round) == (1, 1, 2, 3)
    warnings = [check.message for check in site.doctor() if (check.service, check.verdict) == ("holdings", "warning")]
    words = ("no second copy", "No parity yet for 2 assets", "over 2 days ago", "within 3 days")
    assert all(word in warning for word, warning in zip(words, warnings, strict=True))
    assert " ".join(warnings) in [section.note for section in site.report().figures.sections]


def test_a_repair_needs_room_for_the_file_only_once(site):
    site.store(film(MIB), "sip.tar", id="asset-1")
    flip(tar := site.stored_files("aip.tar")[0])
    inode = tar.stat().st_ino
    assert [result.outcome for result in site.audit()] == ["repaired"]
    assert [path.stat().st_ino for path in site.stored_files("aip.tar") if "set-aside" in path.parts] == [inode]


def test_doctor_notices_two_copies_on_one_disk(site):
    site.configure(storage__locations=["./storage", "./second"]).store(native())
    [warning] = (check.message for check in site.doctor() if (check.service, check.verdict) == ("storage", "warning"))
    assert "one file system" in warning and "second" in warning


def test_an_outage_while_mending_is_no_loss(site, monkeypatch):
    site.store(native())
    flip(site.stored_files("aip.tar")[0])
    read = Disk.read

    def timing_out(disk, key, *span, **options):
        if key.endswith(".parity"):
            raise fault(Code.STORAGE_UNAVAILABLE, "Timed out")
        return read(disk, key, *span, **options)

    monkeypatch.setattr(Disk, "read", timing_out)
    assert site.retrieve("asset-1").outcome == "error"
    [result] = site.audit()
    assert "storage-unavailable" in codes(result.problems) and "backup" not in str(result.problems)


def test_what_only_parity_makes_whole_is_delivered_but_not_consistent(site):
    site.store(native())
    site.store(update())
    before = digests(site)
    flip(site.stored_files("aip.tar")[0])
    flip(site.stored_files("v1.parity")[0], 600)
    for path in site.stored_files("v1/inventory.json*"):
        path.unlink()
    assert [site.retrieve("asset-1", type).outcome for type in ("retrieveall", "checkconsistency")] == [
        "delivered",
        "damaged",
    ]
    assert ([result.outcome for result in site.audit()], digests(site)) == (["repaired"], before)


def test_damage_that_shows_as_parity_is_made_counts_and_gets_no_parity(site, monkeypatch):
    site.configure(storage__parity=False).store(native())
    add = protecting.add_parity
    monkeypatch.setattr(protecting, "add_parity", lambda *given: flip(site.stored_files("aip.tar")[0]) or add(*given))
    assert [result.outcome for result in site.configure(storage__parity=True).audit()] == ["damaged"]
    assert (site.status().damaged, site.stored_files("*.parity")) == (1, [])


def test_safety_counts_only_copies_that_exist_and_audits_that_read(site):
    site.store(native())
    stored = site.status().safety.oldest_check
    assert site.configure(storage__locations=["./storage", "./second"]).status().safety.lacking_copies == 1
    site.audit()
    audited = site.status().safety
    assert (audited.lacking_copies, audited.days_per_round, audited.oldest_check > stored) == (0, 1, True)
    (site.home / "second").rename(site.home / "away")
    assert [result.outcome for result in site.audit()] == ["unchecked"]
    assert site.status().safety == evolve(audited, lacking_copies=1)


@pytest.mark.parametrize("harm", ["digest files lost", "digest files flipped", "both flipped"])
def test_the_twins_of_an_inventory_make_up_for_each_other(site, harm):
    site.store(native())
    before = digests(site)
    for number, path in enumerate(site.stored_files("inventory.json" if harm == "both flipped" else "*.sha256")):
        path.unlink() if harm == "digest files lost" else flip(path, 10 + 20 * number)
    assert ([result.outcome for result in site.audit()], digests(site)) == (["repaired"], before)


def test_twins_with_the_same_damage_do_not_outvote_their_digest_files(site):
    site.store(native())
    for path in site.stored_files("inventory.json"):
        flip(path, path.read_bytes().index(b"asset-1"))
    assert [result.outcome for result in site.audit()] == ["damaged"]


@pytest.mark.parametrize(
    ("size", "sector", "flipped"),
    [(3 * MIB, 0, effort(200_000, 2_900_000)), (5 * MIB, 0, 5_000_000), (5 * MIB, 1, 20_000), (5 * MIB, 1, 5_000_000)],
    ids=["all digests", "those of other blocks", "those of the spares", "the block's own and the spares'"],
)
def test_a_lost_sector_of_digests_does_not_defeat_the_spares(site, size, sector, flipped):
    site.store(film(size), "sip.tar", id="asset-1")
    before = digests(site)
    overwrite(site.stored_files("v1.parity")[0], sector * 4096, bytes(4096))
    flip(site.stored_files("aip.tar")[0], flipped)
    assert ([result.outcome for result in site.audit()], digests(site)) == (["repaired"], before)


def test_a_sip_that_is_sent_again_mends_the_version_that_it_had_made(site):
    site.store(files := film(2 * MIB) | {"empty": None, "zz.bin": b"z" * 40_000}, "sip.tar", id="asset-1")
    before = digests(site)
    overwrite(tar := site.stored_files("aip.tar")[0], 0, bytes(2 * MIB + 20_000))
    assert site.store(files, "sip.tar", id="asset-1").version == 2
    assert ([result.outcome for result in site.audit()], digests(site)[tar], site.status().damaged) == (
        ["repaired"],
        before[tar],
        0,
    )


def test_status_knows_of_parity_that_is_lost_and_of_a_location_that_is_away(site):
    site.store(native())
    for path in (*site.stored_files("v1.parity"), *site.stored_files("files.jsonl")):
        path.unlink()
    site.audit()
    (site.home / "storage").rename(site.home / "away")
    assert (site.status().safety.without_parity, codes(site.status().outages)) == (1, ["storage-unavailable"])


def test_damage_that_no_copy_is_free_of_does_not_keep_one_from_being_promoted(site, without_parity):
    site.store(native())
    flip(site.stored_files("record.json")[0])
    site.audit()
    (site.home / "storage/gumleaf.json").unlink()
    site.adopt("storage")
    site.audit()
    site.promote("storage")
    assert site.store(native(id="other")).version == 1
