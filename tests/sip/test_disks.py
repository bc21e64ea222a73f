"""A donor's disk is taken as it is, and comes back."""

import errno
import hashlib
import json
import os
import re
import socket
import subprocess
import sys
import tarfile
from pathlib import Path
from urllib.parse import unquote_to_bytes

import bagit
import pytest

from gumleaf.aip import file_list
from gumleaf.base.problems import ContentError
from tests.deletion.traces import ask, lose_the_catalogue, traces
from tests.support import disks, packages
from tests.support.disks import LATIN, OUTSIDE, look
from tests.support.inbox import sweep
from tests.support.judges import assert_valid_bag, assert_valid_ocfl, assert_valid_xml
from tests.support.site import Site, codes, flip
from tests.web.desks import running

FEW = {b"a.txt": b"A\n", LATIN: b"Latin\n"}


@pytest.fixture
def disk(site):
    return disks.make(site.folder / "in/disk")


def small(site, links, files=FEW, name="disk"):
    return disks.make(site.folder / "in" / name, files, links, ())


def stored(site, sip, **options):
    result = site.ingest(sip, id="x", **options)
    assert result.outcome in ("stored", "migrated"), result.problems
    return result


def delivered(archive, id="x", format="unpacked", **options):
    result = archive.retrieve(id, format=format, **options)
    assert result.outcome == "delivered", result.problems
    return disks.unpacked(result.path)


def links_of(dip):
    return {path: what[1] for path, what in look(dip / "content").items() if what[0] == "link"}


def specials(archive, id="x"):
    return {one.path: one.target or one.kind for one in archive.show(id).special_files}


def test_a_disk_comes_back_exactly_in_every_form_and_every_dip_is_a_duplicate(site, disk):
    stored(site, disk)
    for form in ("unpacked", "tar", "zip"):
        result = site.retrieve("x", format=form)
        dip = disks.unpacked(result.path)
        assert look(dip / "content") == look(disk, without=OUTSIDE)
        assert sorted(one.path.encode() for one in result.warnings) == sorted(OUTSIDE)
        lines = map(json.loads, (dip / "special-files.jsonl").read_text().splitlines())
        assert {one["path"]: one.get("target_bytes") for one in lines}["absolute"] == OUTSIDE[b"absolute"].hex()
        if form != "zip":
            for name in (LATIN, b"link\xe9", b"leer\xe4"):
                assert os.lstat(dip / "content" / os.fsdecode(name)).st_mtime_ns == disks.DATE
        assert site.ingest(result.path).outcome == "duplicate"


@pytest.mark.parametrize("suffix", ["tar", "zip", "7z", "pack"])
def test_a_packed_disk_is_the_same_as_its_folder(site, disk, suffix):
    stored(site, site.pack(disk, site.folder / "sip.zip", "x") if suffix == "pack" else disks.packed(disk, suffix))
    assert look(delivered(site) / "content") == look(disk, without=OUTSIDE)
    assert site.ingest(disk, id="x").outcome == "duplicate"


def test_what_is_stored_of_a_disk_is_valid_and_can_be_had_without_gumleaf(site, disk, shared):
    stored(site, disk)
    assert_valid_bag(site.aip("x"))
    assert_valid_ocfl(site.home / "storage", objects=1)
    assert site.retrieve("x", "checkconsistency").outcome == "consistent"
    dip = delivered(site, premis=True)
    assert_valid_xml(mets := (dip / "mets.xml").read_bytes(), shared / "schemas/mets.xsd")
    assert LATIN in {unquote_to_bytes(href) for href in re.findall(rb'href="file://./content/([^"]*)', mets)}
    [listing] = site.stored_files("files.jsonl")
    lines = {line["path"]: line for line in map(json.loads, listing.read_bytes().splitlines())}
    assert lines["Briefe/caf\\xe9.txt"]["path_bytes"] == LATIN.hex()
    assert (lines["to-latin"]["role"], lines["to-latin"]["target_bytes"]) == ("link", LATIN.hex())

    manual = (Path(__file__).parents[2] / "docs/operators/without-gumleaf.md").read_text()
    (out := site.folder / "out").mkdir()
    subprocess.run(["tar", "-xf", site.aip("x")], cwd=out, check=True)
    script = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    subprocess.run([sys.executable, "-c", script, listing], cwd=out, check=True)
    assert look(out / "restored") == look(disk, without=OUTSIDE)


def test_a_disk_outlasts_the_loss_of_the_catalogue_and_its_links_that_of_the_file_list(site):
    site.configure(storage__parity=False)
    stored(site, small(site, links := {b"near": b"a.txt", b"far": b"/far"}))
    lose_the_catalogue(site)
    assert not site.rebuild().problems
    assert [(one.path, one.leads_outside) for one in site.show("x").special_files] == [("far", True), ("near", False)]
    assert [one.outcome for one in site.audit("x")] == ["good"]
    assert site.retrieve("x", file="Briefe/caf\\xe9.txt").path.name == "caf\\xe9.txt"
    one = site.retrieve("x", file="Briefe/caf\\xe9.txt", to=site.folder)
    assert (os.fsencode(one.path.name), one.path.read_bytes()) == (b"caf\xe9.txt", FEW[LATIN])
    flip(*site.stored_files("files.jsonl"))
    assert links_of(site.retrieve("x", format="unpacked").path) == {b"near": links[b"near"]}


def test_a_disk_comes_by_the_inbox_and_in_a_batch(site, disk):
    expected, tar = look(disk, without=OUTSIDE), disks.packed(disk, "tar")
    os.link(tar, site.home / "inbox/disk.tar")
    site.configure(inbox__settle_seconds=0)
    sweep(site)
    assert look(delivered(site, "disk") / "content") == expected
    for name in ("as-folder", "packed"):
        delivery = disks.make(site.folder / "delivery" / name / f"item-{name}").parent
        results = site.batch(disks.packed(delivery, "tar") if name == "packed" else delivery)
        assert [one.outcome for one in results] == ["stored"], [one.problems for one in results]
        assert look(delivered(site, f"item-{name}") / "content") == expected
        assert specials(site, f"item-{name}") == specials(site, "disk")


def test_a_sip_and_a_file_may_be_named_by_their_bytes(live):
    loose = small(live, {}) / os.fsdecode(LATIN)
    stored(live, loose)
    one = live.retrieve("x", file=loose.name, to=live.folder)
    assert (one.path.name, one.path.read_bytes()) == (loose.name, FEW[LATIN])


def test_a_bucket_gets_links_only_in_a_packed_dip(site, bucket):
    stored(site, small(site, {b"near": b"a.txt"}, {b"a.txt": b"A"}))
    assert codes(site.retrieve("x", format="unpacked", to=bucket).problems) == ["request-invalid"]
    assert site.retrieve("x", format="tar", to=bucket).outcome == "delivered"


def test_the_desk_shows_staff_the_links_and_hands_out_a_file_of_any_name(site):
    stored(site, small(site, {b"<b>": b"/far"}))
    with running(site) as desk:
        browser, asked = desk.browser("archivist"), {"id": "x", "path": "Briefe/caf\\xe9.txt"}
        page = browser.get("/asset", params={"id": "x"}).text
        assert all(text in page for text in ("&lt;b&gt;", "/far", "Leads outside", asked["path"]))
        assert browser.get("/asset/download", params=asked).content == FEW[LATIN]


def test_an_exported_disk_is_the_same_in_another_archive(site, disk):
    stored(site, disk)
    assert [one.outcome for one in site.export("x", site.folder / "out")] == ["exported"]
    assert [one.outcome for one in site.export("x", site.folder / "out")] == ["unchanged"]
    assert "link" not in {what[0] for what in look(site.folder / "out").values()}
    [result] = (other := Site(site.folder / "other")).batch(site.folder / "out")
    assert result.outcome == "stored", result.problems
    assert look(delivered(other) / "content") == look(disk, without=OUTSIDE)
    assert specials(other) == specials(site)


def with_devices(folder):
    os.mkfifo(folder / "pipe")
    with socket.socket(socket.AF_UNIX) as listening, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)  # A socket's path must be short.
        listening.bind("socket")
    (folder / "closed").mkdir(mode=0)
    (folder / "secret").touch(mode=0)
    return {"pipe": "pipe", "socket": "socket", "closed": "unreadable folder", "secret": "unreadable file"}


def test_devices_and_unreadable_files_hold_a_sip_and_are_on_record_once_it_is_accepted(site):
    disk = small(site, {b"near": b"a.txt", b"far": b"/far", b"to-pipe": b"pipe"})
    omitted = with_devices(disk)
    with disks.permissions_count():
        held = site.ingest(disk, id="x")
    with pytest.raises(ContentError, match="accept it in review"):
        site.pack(disk, site.folder / "sip.zip", "x")
    assert (held.outcome, sorted(one.path for one in held.problems)) == ("held", sorted(omitted))
    assert not site.stored_files()
    assert site.accept(held.ingest_id).outcome == "stored"
    assert specials(site) == omitted | {"near": "a.txt", "far": "/far", "to-pipe": "pipe"}
    events = {one.type: one for one in site.show("x").events}
    assert "4 devices or unreadable" in events["capture"].detail
    assert "fixity check" not in events
    dip = delivered(site)
    assert set(look(dip / "content")) == {*FEW, b"Briefe", b"near", b"to-pipe"}
    assert site.ingest(dip).outcome == "duplicate"
    assert_valid_bag(site.aip("x"))


def test_the_inbox_keeps_a_sip_that_was_stored_without_an_unreadable_file(site):
    site.configure(inbox__settle_seconds=0)
    (small(site, {}) / "secret").write_bytes(b"The only copy")
    (site.folder / "in/disk/secret").chmod(0)
    (site.folder / "in/disk").rename(site.home / "inbox/disk")
    with disks.permissions_count():
        sweep(site)
        assert site.accept(site.held()[0].ingest_id).outcome == "stored"
    [kept] = site.home.glob("quarantine/*/sip/disk/secret")
    assert kept.stat().st_size
    assert "could not be read" in (kept.parents[2] / "report.txt").read_text()


def test_a_file_on_a_bad_sector_holds_the_sip(site, monkeypatch):
    disk, read = small(site, {}, FEW | {b"bad": bytes(3 << 20)}), os.read
    bad = (disk / "bad").stat().st_ino

    def failing(descriptor, size):
        if os.fstat(descriptor).st_ino == bad and os.lseek(descriptor, 0, os.SEEK_CUR):
            raise OSError(errno.EIO, "Input/output error")
        return read(descriptor, size)

    monkeypatch.setattr(os, "read", failing)
    held = site.ingest(disk, id="x")
    assert [(one.code, one.path) for one in held.problems] == [("sip-unreadable", "bad")]
    assert site.accept(held.ingest_id).files == len(FEW)


def tar_of(site, *entries):
    with tarfile.open(target := site.folder / "s.tar", "w") as archive:
        for name, type_, leads_to in (("file", tarfile.REGTYPE, ""), *entries):
            info = tarfile.TarInfo(name)
            info.type, info.linkname = type_, leads_to
            archive.addfile(info)
    return target


def test_a_tar_may_have_devices_and_hard_links_to_links(site):
    entries = ("soft", tarfile.SYMTYPE, "file"), ("hard", tarfile.LNKTYPE, "soft"), ("disk", tarfile.BLKTYPE, "")
    held = site.ingest(tar_of(site, *entries, ("empty", tarfile.SYMTYPE, "")), id="x")
    site.accept(held.ingest_id)
    assert specials(site) == {"soft": "file", "hard": "file", "disk": "device", "empty": "unreadable link"}


def test_nothing_may_lie_below_a_link(site):
    link, below = ("a", tarfile.SYMTYPE, "."), ("a/b", tarfile.REGTYPE, "")
    for entries in ((link, below), (below, link)):
        assert codes(site.refuse(tar_of(site, *entries), id="x")) == ["repeated-name"]


def test_a_link_that_a_version_cannot_record_is_refused(site):
    site.store(packages.native())
    for members, place in ((packages.native(), "link"), (packages.update() | {"content": None}, "content/link")):
        (folder := site.package(members, "folder")).joinpath(place).symlink_to("mets.xml")
        assert [(one.code, one.path) for one in site.refuse(folder)] == [("link-or-device", place)]


def test_a_list_in_a_dip_is_checked_like_any_member(site):
    for path in ("../up", "/abs", "a//b", ""):
        line = json.dumps({"role": "link", "path": path, "mtime_ns": 0, "target": "x"})
        problems = site.refuse(packages.native() | {"special-files.jsonl": line.encode()})
        assert [one.path for one in problems] == ["special-files.jsonl"]


def test_a_bag_may_list_a_link_and_a_checksum_list_a_name_by_its_bytes(site):
    bagit.make_bag(str(bag := small(site, {b"near": b"a.txt"}, {b"a.txt": b"A\n"}, "bag")))
    stored(site, bag)
    assert links_of(delivered(site)) == {b"near": b"a.txt"}
    for data, outcome in ((FEW[LATIN], "stored"), (b"other", "held")):
        listed = hashlib.md5(data).hexdigest().encode() + b"  " + LATIN + b"\n"
        assert site.ingest(small(site, {}, FEW | {b"MD5SUMS": listed}, outcome), id=outcome).outcome == outcome


def test_another_target_makes_a_version_and_edits_hand_links_on(site):
    stored(site, small(site, {b"near": b"a.txt", b"gone": b"a.txt", b"far": b"/1"}, name="first"))
    assert stored(site, small(site, {b"near": b"a.txt", b"gone": b"a.txt", b"far": b"/2"})).version == 2
    more = small(site, {b"up": b"../a.txt"}, {b"\xe4": b"more", b"one": b"more"}, "more")
    added = {"more": more, "Briefe/caf\\xe9.txt": more / "one"}
    assert site.edit("x", add=added).changes.changed == 1
    assert site.edit("x", remove="gone").outcome == "migrated"
    assert specials(site) == {"far": "/2", "more/up": "../a.txt", "near": "a.txt"}
    assert codes(site.edit("x", add={"near/b": more / "one"}).problems) == ["repeated-name"]
    assert site.edit("x", add={"near": more / "one"}).outcome == "migrated"
    found = look(delivered(site) / "content")
    assert found[LATIN] == found[b"more/\xe4"] == found[b"near"] == ("file", b"more")
    assert links_of(delivered(site, file="more")) == {b"more/up": b"../a.txt"}
    assert site.retrieve("x", "checkconsistency").outcome == "consistent"


SECRETS = {b"a.txt": b"A\n", b"private/diagnosis\xe9": b"Marlinspike", b"private/other": b"Other"}
TELLING = {
    b"direct": b"private/diagnosis\xe9",
    b"through": b"folder/diagnosis\xe9",
    b"absolute": b"/home/donor/private/diagnosis\xe9",
}
HARMLESS = {b"near": b"a.txt", b"folder": b"private"}


def test_a_deleted_files_name_goes_with_every_link_that_has_it(site):
    stored(site, small(site, TELLING | HARMLESS | {b"own": b"/unspeakable"}, SECRETS))
    assert site.edit("x", add={"b.txt": site.folder / "in/disk/a.txt"}).outcome == "migrated"
    request = ask(site, "x", file="private/diagnosis\\xe9")
    assert {"direct (link)", "through (link)", "absolute (link)"} < set(site.deletions()[0].files)
    assert site.approve_deletion(request).outcome == "deleted"
    assert site.approve_deletion(ask(site, "x", file="own")).outcome == "deleted"
    assert not traces(site.home, of=(b"diagnosis", b"diagnosis".hex().encode(), b"unspeakable"))
    for version in (1, 2):
        assert links_of(delivered(site, version=version)) == HARMLESS
        assert site.retrieve("x", "checkconsistency", version=version).outcome == "consistent"


def test_so_does_the_name_of_its_twin(site):
    stored(site, small(site, TELLING | HARMLESS, SECRETS | {b"copy": b"Marlinspike"}))
    assert site.approve_deletion(ask(site, "x", file="copy")).outcome == "deleted"
    assert not traces(site.home, of=(b"diagnosis", b"diagnosis".hex().encode()))
    assert links_of(delivered(site)) == HARMLESS


@pytest.mark.parametrize("how", ["file", "folder", "withdrawn"])
def test_a_reader_gets_no_link_that_names_what_is_hidden(site, how):
    reader = site.as_a_reader()
    stored(site, small(site, TELLING | HARMLESS | {b"own": b"/unspeakable"}, SECRETS))
    assert links_of(delivered(reader)).keys() == {*HARMLESS, b"direct", b"through"}
    for path in ("private" if how == "folder" else "private/diagnosis\\xe9", "own"):
        if how == "withdrawn":
            ask(site, "x", file=path)
        else:
            assert site.restrict("x", "Private", path=path, hide=True).outcome == "restricted"
    dip = delivered(reader)
    assert links_of(dip) == ({b"near": b"a.txt"} if how == "folder" else HARMLESS)
    assert not traces(dip, of=(b"diagnosis", b"unspeakable"))
    assert reader.retrieve("x", file="direct").outcome in ("not_found", "withdrawn")
    assert not reader.show("x").special_files


def test_what_looks_like_an_escape_in_format_2_is_the_name_itself():
    line = b'{"role": "folder", "path": "a\\\\xe9", "stored_as": "", "date": "", "mtime_ns": 0}\n'
    [before] = file_list.load([line])
    [after] = file_list.load(file_list.dump([before]))
    assert before.raw_path == after.raw_path == "a\\xe9"
