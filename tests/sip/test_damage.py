import io
import os
import random
import shutil
import tarfile
import warnings
import zipfile
from collections import namedtuple

import py7zr
import pytest

from gumleaf import ContentError
from gumleaf.base import progress
from gumleaf.base.settings import Settings
from gumleaf.containers import open_container
from gumleaf.sip import extract
from tests.support import packages
from tests.support.packages import FILES, native
from tests.support.site import codes, flip

NOISY = FILES | {"noise.bin": random.Random(1).randbytes(3000)}


@pytest.mark.parametrize("form", ["zip", "tar", "tar.gz", "7z"])
def test_a_container_cut_short_anywhere_is_rejected_as_that(tmp_path, form):
    whole = packages.write(tmp_path / f"whole.{form}", native(NOISY)).read_bytes()
    # Past a tar's end marker there is only padding, which other tools leave out.
    end = len(whole.rstrip(b"\0")) + 1024 if form == "tar" else len(whole)
    settings = Settings()
    for length in sorted({*range(0, end, 97), *range(0, end, 512), *range(end - 30, end)}):
        (cut := tmp_path / f"cut.{form}").write_bytes(whole[:length])
        with pytest.raises(ContentError) as raised:
            extract.extract(open_container(cut, settings), tmp_path / str(length), settings.limits)
        assert codes(raised.value.problems) == ["container-truncated"], length


@pytest.mark.parametrize(
    ("name", "at", "cause"),
    [("s.zip", 2000, "CRC"), ("s.tar.gz", -6, "CRC"), ("s.tar", 2048 + 10, "header"), ("s.7z", 2000, "Corrupt")],
)
def test_damage_is_named(site, name, at, cause):
    sip = site.package({"a" * 20: b"x" * 1500, "noise": NOISY["noise.bin"]}, name)
    flip(sip, at)
    [problem] = site.refuse(sip, id="x")
    assert problem.code == "container-damaged" and cause in problem.message


def test_a_tar_with_members_after_its_end_marker_is_not_read_in_part(site):
    sip = site.package(FILES, "s.tar")
    sip.write_bytes(sip.read_bytes() + site.package({"more": b"x"}, "t.tar").read_bytes())
    assert codes(site.refuse(sip, id="x")) == ["container-damaged"]


def test_encrypted_containers_are_rejected(site):
    sip = site.package({"a": b"x"})
    flip(sip, sip.read_bytes().rindex(b"PK\1\2") + 8)
    assert codes(site.refuse(sip, id="x")) == ["container-encrypted"]
    for hidden in (False, True):
        with py7zr.SevenZipFile(site.folder / "s.7z", "w", password="secret", header_encryption=hidden) as archive:
            archive.writestr(b"x", "a")
        assert codes(site.refuse(site.folder / "s.7z", id="x")) == ["container-encrypted"]


def tar_of(site, *members):
    with tarfile.open(site.folder / "s.tar", "w") as archive:
        for name, kind in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = kind, "" if kind == tarfile.REGTYPE else "../elsewhere"
            archive.addfile(info, io.BytesIO())
    return site.folder / "s.tar"


def test_a_repeated_name_is_rejected(site):
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(site.folder / "s.zip", "w") as archive:
        archive.writestr("a", b"1")
        archive.writestr("a", b"2")
    assert codes(site.refuse(site.folder / "s.zip", id="x")) == ["repeated-name"]
    for second in ("./a", "a/b"):
        assert codes(site.refuse(tar_of(site, ("a", b"0"), (second, b"0")), id="x")) == ["repeated-name"]


def test_broken_hard_links_and_escapes_are_all_listed_in_one_rejection(site):
    outside = str(site.folder / "outside")
    odd = {"hard": tarfile.LNKTYPE}
    escaping = dict.fromkeys([outside, "../up", "a/../../up"], tarfile.REGTYPE)
    problems = site.refuse(tar_of(site, *(odd | escaping).items()), id="x")
    assert {p.path: p.code for p in problems} == dict.fromkeys(odd, "link-or-device") | dict.fromkeys(
        escaping, "unsafe-path"
    )
    assert not os.path.lexists(outside)


@pytest.mark.parametrize(
    "href", ["../x", "content/../../x", "/abs/x", "file:///abs/x", "content/%2E%2E/%2E%2E/x", "C:\\x"]
)
def test_an_href_that_escapes_is_refused(judge, href):
    assert "unsafe-path" in codes(judge(native({"x": b"x"}, href=lambda _: href)).problems)


def test_what_is_no_package_is_rejected_with_the_reason(site):
    (site.folder / "a.zip").write_bytes(b"%PDF-1.4 and so on")
    assert codes(site.refuse(site.folder / "a.zip", id="x")) == ["unknown-container"]
    assert codes(site.refuse(site.folder / "nothing")) == ["sip-not-found"]


@pytest.mark.parametrize("form", ["zip", "tar", "tar.gz", "7z"])
def test_random_damage_gives_a_rejection_or_the_right_bytes(tmp_path, content_of, form):
    chance = random.Random(form)
    # A tar has no checksum on its data, so there the METS must catch it. The others have nothing but their own.
    whole = packages.write(tmp_path / f"s.{form}", native(NOISY) if form == "tar" else NOISY).read_bytes()
    assert content_of(tmp_path / f"s.{form}") == NOISY
    rejected = 0
    for number in range(120):
        data = bytearray(whole)
        at = chance.choice([chance.randrange(len(data)), chance.randrange(150), len(data) - 1 - chance.randrange(260)])
        length = chance.choice([1, 1, 4, 600])
        data[at : at + length] = chance.choice(
            [chance.randbytes(length), bytes(length), b"", bytes([data[at] ^ 1]) + data[at + 1 : at + length]]
        )
        (sip := tmp_path / f"damaged.{form}").write_bytes(data)
        try:
            found = content_of(sip)
        except ContentError:
            found = None
        assert found in (None, NOISY), number
        rejected += found is None
    assert rejected


@pytest.mark.parametrize("name", ["s.zip", "s.tar", "s.tar.gz", "s.7z", "s"])
@pytest.mark.parametrize(
    ("limit", "code"),
    [
        ({"max_bytes": 100}, "too-many-bytes"),
        ({"max_files": 2}, "too-many-files"),
        ({"max_depth": 1}, "too-deep"),
        ({"max_mets_size": 100}, "mets-too-large"),
    ],
)
def test_each_limit_is_enforced_in_each_container(unpack, name, limit, code):
    with pytest.raises(ContentError) as raised:
        unpack(native(), name=name, **limit)
    assert codes(raised.value.problems) == [code]


def test_a_name_that_no_file_system_takes_is_rejected(site):
    assert codes(site.refuse({"文" * 86: b"x"}, id="x")) == ["name-too-long"]


def test_too_little_space_is_the_systems_fault_and_found_before_unpacking(site, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(100))
    result = site.send(native())
    assert (result.outcome, codes(result.problems)) == ("error", ["disk-full"])


def test_a_folder_that_changes_while_it_is_read_is_not_stored_in_part(site):
    folder = site.package(FILES, "folder")
    with progress.listen(lambda label, done, total: done and (folder / "late.txt").touch()):
        assert codes(site.ingest(folder, id="x").problems) == ["sip-changed"]
