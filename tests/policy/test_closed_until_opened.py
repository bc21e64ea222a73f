"""What a reader or a depositor is shown, and what the log and a search say of it."""

import hashlib
from datetime import timedelta

import pytest

from gumleaf import Archive, NotAllowed, UnknownAsset
from gumleaf.base.clock import now
from tests.deletion.traces import ask
from tests.support import packages
from tests.support.inbox import sweep
from tests.support.packages import native
from tests.support.site import codes, flip

FILES = {"cover.txt": b"A cover\n", "private/diagnosis.txt": b"Measles\n"}


def account(site, role="reader", name=None):
    return Archive(site.home, token=site.add_user(name or role, role).token)


def found(archive, query=""):
    return [hit.external_id for hit in archive.search(query)]


@pytest.fixture
def reader(site):
    """Of an open asset."""
    site.store(native(FILES), audience="readers")
    return account(site)


def test_what_is_new_is_for_staff_and_its_depositor(site):
    ada, bob, reader = account(site, "depositor", "ada"), account(site, "depositor", "bob"), account(site)
    ada.ingest(site.package(native(FILES)))
    assert [found(one) for one in (site, ada, bob, reader)] == [["asset-1"], ["asset-1"], [], []]
    assert [one.retrieve("asset-1").outcome for one in (ada, bob, reader)] == ["delivered", "not_found", "not_found"]


def test_a_removed_file_and_an_earlier_description_are_for_staff(site, reader):
    site.edit("asset-1", remove="private")
    site.edit("asset-1", fields={"title": "Corrected"})
    assert reader.retrieve("asset-1", version=1).outcome == "not_found"
    assert reader.retrieve("asset-1", "fullmetadata", version=2, revision=1).outcome == "not_found"
    assert reader.retrieve("asset-1", version=2, revision=2).outcome == "delivered"
    with pytest.raises(UnknownAsset):
        reader.open_file("asset-1", "private/diagnosis.txt", 1)
    assert site.content(version=1) == FILES


def test_a_reason_is_for_staff_and_a_name_can_be_hidden(site, reader):
    site.restrict("asset-1", "The family objects", path="private")
    [shown], refused = reader.show("asset-1").restrictions, reader.retrieve("asset-1", file="private")
    assert (shown.path, shown.reason, shown.by, refused.outcome) == ("private/", "", "", "restricted")
    assert "family" not in str(refused.as_dict()) and found(reader, "diagnosis") == ["asset-1"]
    site.restrict("asset-1", "The family objects", path="private", hide=True)
    assert (found(reader, "diagnosis"), reader.show("asset-1").restrictions) == ([], [])
    assert found(site, "diagnosis") == found(reader, "cover") == ["asset-1"]


def test_a_withdrawn_file_is_in_no_snippet_and_no_total(site, reader):
    site.add_collection("box", "A box", audience="readers")
    site.move("asset-1", "box")
    site.store(native(id="asset-2"), collection="box")
    site.edit("asset-1", fields={"source": "private/diagnosis.txt"})
    ask(site, file="private/diagnosis.txt")
    ask(site, "asset-2")
    assert (found(reader, "diagnosis"), found(reader, "source:*")) == ([], [])
    assert [(one.assets, one.files) for one in reader.collections()] == [(1, 1)]
    assert (reader.show("asset-1").files, site.collections()[0].assets) == (1, 1)


@pytest.mark.parametrize("is_withdrawn", [False, True])
def test_anothers_id_is_taken_and_nothing_waits(site, is_withdrawn):
    ada, bob = account(site.configure(inbox__settle_seconds=0), "depositor", "ada"), account(site, "depositor", "bob")
    ada.ingest(first := site.package(native(FILES)))
    request = is_withdrawn and ask(site)
    sent = [bob.deposit("a.zip", [sip.read_bytes()]) for sip in (first, site.package(native({"b.txt": b"Bob's"})))]
    sweep(site)
    for result in (bob.ingest_result(one.ingest_id) for one in sent):
        assert (result.outcome, result.version, codes(result.problems)) == ("rejected", None, ["asset-of-another"])
        assert "This id is taken" in result.problems[0].message and not result.changes.removed
    if request:
        site.cancel_deletion(request)
    own = ada.deposit("a.zip", [site.package(native(FILES | {"more.txt": b"More"})).read_bytes()])
    sweep(site)
    assert (ada.ingest_result(own.ingest_id).outcome, site.held()) == ("migrated", [])


def test_no_page_gives_a_reader_the_servers_paths(desk, reader):
    flip(desk.site.stored_files("aip.tar")[0])
    assert desk.site.audit("asset-1")[0].outcome == "repaired"
    pages = [
        desk.browser("reader", "rhea").get(path, params={"id": "asset-1"}) for path in ("/asset", "/asset/history")
    ]
    assert str(desk.site.home) not in "".join(one.text for one in pages) + str(reader.show("asset-1").as_dict())
    assert [one.status_code for one in pages] == [200, 403]


def test_the_log_says_who_saw_which_file(site, reader):
    digest = hashlib.sha256(FILES["private/diagnosis.txt"]).hexdigest()
    for _ in range(2):
        reader.preview("asset-1", "private/diagnosis.txt")
    b"".join(reader.open_file("asset-1", "private/diagnosis.txt").chunks())
    reader.retrieve("asset-1", file="private")
    reader.retrieve("asset-1", file="cover.txt")
    said = [(one.type, one.actor) for one in site.log() if digest in one.detail]
    assert said == [("preview", "reader"), ("retrieval", "reader"), ("retrieval", "reader")]
    site.retrieve("asset-1")
    assert [one.actor for one in site.log(sha256=digest)] == ["reader"] * 3 + [site.actor.name]
    assert "diagnosis" not in str(site.log())


def test_the_log_has_rejections_and_refusals(site, reader):
    site.refuse(native(FILES, "asset-2") | {"content/cover.txt": b"Changed"})
    for _ in range(2):
        with pytest.raises(NotAllowed):
            reader.restrict("asset-1", "Because")
    said = [(one.type, one.outcome, one.external_id, one.actor) for one in site.log()]
    assert said[-2:] == [("ingest", "rejected", "asset-2", site.actor.name), ("refusal", "refused", None, "reader")]
    assert site.verify_log().outcome == "good"


def test_staff_find_restricted_text_and_a_search_says_what_it_could_not_read(site, reader):
    site.store(native({"notes.bin": b"\0Measles"}, "binary"), audience="readers")
    site.store(native({"secret.bin": b"\0Measles "}, "closed"))
    site.examine(all=True)
    site.restrict("asset-1", "The family objects")
    site.store(native({"late.txt": b"Measles"}, "late"), audience="readers")
    assert (found(site, "measles"), found(reader, "measles")) == (["asset-1"], [])
    [for_staff], [for_readers] = site.search("measles").notes, reader.search("measles").notes
    assert "3 files" in for_staff and "1 not yet examined" in for_staff and "2 with no reader" in for_staff
    assert "4 files" in for_readers and "1 with no reader" in for_readers and "2 restricted" in for_readers
    assert reader.search("title:letters").notes == []


def test_a_download_is_decided_when_it_is_fetched(desk, reader):
    api, site = desk.api("reader", "rhea"), desk.site

    def made():
        return desk.url + api.post("/assets/asset-1/retrievals").json()["url"]

    first = made()
    assert api.get(first).status_code == 200
    site.edit("asset-1", remove="private")  # It takes no DIP back.
    assert api.get(first).status_code == 410
    second = made()
    site.configure(access__default_audience="readers").set_audience("asset-1", "inherit")
    third = made()
    assert api.get(third).status_code == 200
    site.configure(access__default_audience="staff")
    assert [api.get(one).status_code for one in (second, third)] == [404, 404]


def test_a_reader_gets_the_files_that_are_open_with_a_mets_that_names_no_others(site, reader):
    site.edit("asset-1", fields={"creator": "Broham, Ada", "source": "See diagnosis.txt"})
    site.restrict("asset-1", "The family objects", path="private/diagnosis.txt")
    site.restrict("asset-1", "Over", path="cover.txt", until=now().date() - timedelta(days=1))
    dip = reader.retrieve("asset-1")
    mets = packages.read(dip.path)["mets.xml"]
    assert (dip.outcome, packages.content(dip.path)) == ("delivered", {"cover.txt": FILES["cover.txt"]})
    assert (dip.path.name, [one.path for one in dip.warnings]) == ("asset-1_v1r4_part.zip", ["private/diagnosis.txt"])
    assert b"Broham" in mets and b"diagnosis" not in mets and b"family" not in mets
    assert site.retrieve("asset-1").outcome == "restricted", "Staff can have all of it, and so never get less"
    held = site.ingest(dip.path)
    assert (held.outcome, codes(held.problems)) == ("held", ["edit-stale"]) and "only a part" in str(held.problems)
    assert type(site)(site.folder / "elsewhere").ingest(dip.path).outcome == "stored"
