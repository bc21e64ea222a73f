"""An upload that has stalled looks like one that is finished, unless it was renamed or shows itself complete."""

import hashlib
import os
import time

import pytest

from gumleaf.ingest.inbox import uploads
from tests.sip.test_layouts import LOG, mets
from tests.support import packages
from tests.support.inbox import sweep
from tests.support.packages import bag, native, update

OF_A_METS = {"mets.xml": mets({"a": LOG}), "a": LOG}


@pytest.fixture(autouse=True)
def ready(site):
    site.configure(inbox__settle_seconds=0)


@pytest.fixture(params=["mounted", "exported"])
def over_nfs(request, site, monkeypatch):
    device, table = site.home.stat().st_dev, site.folder / "table"
    if request.param == "mounted":
        table.write_text(f"30 1 {os.major(device)}:{os.minor(device)} / /srv rw - nfs4 server:/srv rw\n")
    else:
        table.write_text(f"{site.home}/inbox\t*(rw,sync)\n")
    monkeypatch.setattr(uploads, "_MOUNTS" if request.param == "mounted" else "_EXPORTS", table, raising=False)


def written_in_place(site, members, name):
    for path, data in members.items():
        (target := site.home / "inbox" / name / path).parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)


def held_as_unfinished(site):
    return [one.sip for one in site.held() if "upload has ended" in " ".join(one.reasons)]


def test_a_folder_that_was_copied_on_a_local_disk_is_stored_if_its_mets_lists_just_its_files(site):
    written_in_place(site, OF_A_METS, "log")
    time.sleep(0.012)  # For the kernel's clock to tell arrivals apart.
    written_in_place(site, OF_A_METS | {"notes/1.txt": b"1"}, "with-notes")
    sweep(site)
    assert ([one.external_id for one in site.list()], held_as_unfinished(site)) == (["log-1"], ["with-notes"])


def test_a_folder_is_not_seen_closed_unless_each_of_its_files_is(tmp_path):
    with (tmp_path / "a").open("w"):
        assert uploads.ending_of(tmp_path, time.time_ns()) == "unseen"
    assert uploads.ending_of(tmp_path, time.time_ns()) == "closed"


def test_a_folder_whose_mets_does_not_list_what_is_still_to_come_is_held_and_takes_the_rest(site, over_nfs):
    written_in_place(site, OF_A_METS, "log")
    folder = os.open(site.home / "inbox/log", os.O_RDONLY)  # As the handle of an NFS client, it follows a rename.
    sweep(site)
    assert held_as_unfinished(site) == ["log"] and not site.list()
    os.close(os.open("notes.txt", os.O_CREAT | os.O_WRONLY, dir_fd=folder))
    os.close(folder)
    assert site.accept(site.held()[0].ingest_id).outcome == "stored" and "notes.txt" in site.content("log-1")


def test_a_folder_of_which_only_the_mets_has_come_is_no_metadata_update(site):
    site.store(native())
    written_in_place(site, update(), "letters")
    sweep(site)
    assert (held_as_unfinished(site), site.show("asset-1").revision) == (["letters"], 1)


def test_over_nfs_only_what_was_renamed_or_shows_itself_complete_is_stored(site, over_nfs):
    inbox = site.home / "inbox"
    for name in ("half.txt", "summed.txt", "renamed.tmp"):
        (inbox / name).write_text(name)
    (inbox / "summed.txt.md5").write_text(hashlib.md5(b"summed.txt").hexdigest())
    written_in_place(site, bag(), "bag")
    written_in_place(site, OF_A_METS, "log.tmp")
    written_in_place(site, native(id="listed"), "listed")
    packages.write(inbox / "packed.zip", native(id="packed"))
    time.sleep(0.012)  # For the kernel's clock to tell the rename from the last write.
    (inbox / "renamed.tmp").rename(inbox / "renamed.txt")
    (inbox / "log.tmp").rename(inbox / "log")
    sweep(site)
    assert sorted(held_as_unfinished(site)) == ["bag", "half.txt"]
    assert [one.external_id for one in site.list()] == ["listed", "log-1", "packed", "renamed.txt", "summed.txt"]
