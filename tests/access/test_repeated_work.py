"""What is done only once, so that large assets stay quick, must give what doing it again would."""

import shutil
from functools import partial
from unittest import mock

import pytest

from gumleaf import Archive
from gumleaf.access.streaming import OpenFile
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Damage, GumleafError, Restricted
from gumleaf.catalogue import deletions, forgetting
from gumleaf.identity.account_file import Account
from gumleaf.metadata import curation_xml
from gumleaf.model import books, ids
from gumleaf.model.curation import FileRestrictions, Restriction
from gumleaf.model.files import FileRecord, Original
from tests.support import samples
from tests.support.packages import native
from tests.support.site import flip


def counted(owner, name):
    return mock.patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


def test_leafing_through_a_pdf_reads_it_from_storage_once_and_its_copy_goes_with_a_restriction(site):
    def copies():
        return [one for one in site.home.glob("previews/*/*") if one.read_bytes() == pdf]

    def page(number, archive=site):
        return archive.preview("asset-1", "book.pdf", size="thumbnail", page=number).data

    reader, pdf = site.as_a_reader(), samples.pdf("One", "Two two", "Three three three", "Four four four four")
    site.store(native({"book.pdf": pdf}))
    assert page(1) and not copies()
    with counted(OpenFile, "chunks") as reads:
        pages = [page(number, reader) for number in (2, 3, 4)]
    assert (reads.call_count, len(copies()), len(set(pages))) == (1, 1, 3)

    site.restrict("asset-1", "An embargo")
    assert not copies()
    with pytest.raises(Restricted):
        page(3, reader)
    site.restrict("asset-1", lift=True)
    assert page(4) == pages[-1]


def test_many_restrictions_are_parsed_once_but_verified_every_time(site, without_parity):
    files, reader = {f"closed/{number}.txt": b"%d" % number for number in range(60)}, site.as_a_reader()
    site.store(native(files | {"open.txt": b"Open"}))
    site.restrict("asset-1", "A donor's wish", path="closed/")
    reader.open_file("asset-1", "open.txt")
    with counted(curation_xml, "load") as parses:
        assert b"".join(reader.open_file("asset-1", "open.txt").chunks()) == b"Open"
        with pytest.raises(Restricted):
            reader.open_file("asset-1", "closed/7.txt")
    assert not parses.called

    site.restrict("asset-1", "Another wish", path="open.txt")
    with pytest.raises(Restricted):
        reader.open_file("asset-1", "open.txt")
    site.restrict("asset-1", lift=True, all=True)
    assert reader.open_file("asset-1", "closed/7.txt")
    for file in site.stored_files("curation.xml"):
        flip(file)
    with pytest.raises(Damage):
        reader.open_file("asset-1", "closed/7.txt")


def test_the_restrictions_of_one_file_are_found_without_indexing_the_others():
    about = {"path": ("a/b.txt", ""), "folder": ("a/", ""), "twin": ("c.txt", "1"), "original": ("d.tif", "2")}
    restrictions = [Restriction(key=key, reason="", path=path, sha256=sha) for key, (path, sha) in about.items()]
    restrictions.append(Restriction(key="other", reason="", path="a/bb.txt", sha256="3"))
    file = FileRecord("content", "a/b.txt", "", 0, 1, 0, {"sha256": "1"}, made_from=(Original("d.tif", "2"),))
    for one, keys in ((file, about.keys()), (FileRecord("folder", "a/e", "", 0), {"folder"})):
        found = FileRestrictions(restrictions, one).of(one)
        assert {it.key for it in found} == keys and found == FileRestrictions(restrictions).of(one)


def test_a_book_is_arranged_once_and_shows_each_person_only_their_own_pages(site):
    def pages(archive):
        return [one.shown.path for one in archive.reading_room().book("asset-1").pages]

    reader = site.as_a_reader()
    site.store(native({f"{number}.png": samples.picture("PNG", 20 + number) for number in (1, 2, 10)}))
    assert pages(reader) == ["1.png", "2.png", "10.png"]
    with counted(books, "arranged") as arrangings:
        assert len(pages(reader)) == 3 and not arrangings.called
    site.restrict("asset-1", "A donor's wish", path="2.png", hide=True)
    assert [len(pages(one)) for one in (site, reader, site)] == [3, 2, 3]
    listed, total = reader.reading_room().files(ids.asset_id("asset-1"), 1, 1)
    assert ([one.path for one in listed], total) == (["10.png"], 2)


def test_a_change_to_one_account_parses_no_other_again(site):
    for number in range(5):
        site.add_user(f"reader-{number}", "reader")
    site.users()
    with mock.patch.object(Account, "model_validate_json", side_effect=Account.model_validate_json) as parses:
        site.set_role("reader-3", "archivist")
        assert [one.role for one in site.users()] == ["reader"] * 3 + ["archivist", "reader"]
    assert parses.call_count == 1


def test_a_deletion_reads_the_file_list_only_a_few_times_for_each_further_revision(site):
    def readings(id, revisions):
        site.store(native({"keep.txt": b"Keep", "junk/a.txt": id.encode()}, id))
        for number in range(revisions):
            site.edit(id, fields={"title": f"Title {number}"})
        request = site.request_deletion(id, "Junk", file="junk/")
        with counted(Reader, "listed") as listings:
            assert second.approve_deletion(request.request_id).outcome == "deleted"
        assert site.content(id) == {"keep.txt": b"Keep"}
        return listings.call_count

    second = Archive(site.home, token=site.add_user("second", "archivist").token)
    assert readings("revised", 3) - readings("plain", 0) <= 3 * 2


def test_deleting_many_assets_rewrites_the_catalogue_once_and_calls_none_deleted_before(site):
    def erasing(catalogue):
        if catalogue.fact(forgetting._HAS_REMAINS):
            with catalogue.reading() as connection:
                outcomes_then.append(deletions.count_outcomes(connection))
        erase(catalogue)

    names, outcomes_then, erase = ["one", "two", "three"], [], forgetting.erase_free_space
    for name in names:
        site.store(native({"a.txt": name.encode()}, name, "Petrels"))
    second = Archive(site.home, token=site.add_user("second", "archivist").token)
    request = site.request_deletion(names, "Junk")
    with mock.patch.object(forgetting, "erase_free_space", erasing):
        assert second.approve_deletion(request.request_id).outcome == "deleted"
    assert outcomes_then == [{"pending": 3}]
    assert [one.outcome for one in site.deletions()] == ["deleted"] and not site.stored_files("aip.tar")
    assert not any(b"Petrels" in one.read_bytes() for one in site.home.rglob("*") if one.is_file())


def test_a_kept_file_is_verified_for_each_page_and_not_kept_for_one_that_fails(site):
    site.store(native({"book.pdf": (pdf := samples.pdf("One", "Two", "Three", "Four"))}))
    page = partial(site.preview, "asset-1", "book.pdf", size="thumbnail")
    right = page(page=3).data
    shutil.rmtree(next((site.home / "previews").iterdir()))
    with pytest.raises(GumleafError):
        page(page=99)
    assert not list(site.home.glob("previews/*/*source*"))
    page(page=2)
    [kept] = site.home.glob("previews/*/*source*")
    kept.write_bytes(samples.pdf("One", "Two", "Something else", "Four"))
    assert (page(page=3).data, kept.read_bytes()) == (right, pdf)
