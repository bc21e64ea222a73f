"""Lists of files and of problems move to disk as they grow. That changes no result."""

import hashlib
import json
import os
import pickle

import pytest

from gumleaf.base import spill
from gumleaf.base.problems import SystemFault
from gumleaf.base.settings import Settings
from gumleaf.catalogue import paging
from gumleaf.containers import open_container
from gumleaf.model.results import LongTable
from tests.support import packages
from tests.support.inbox import sweep
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import bag, native
from tests.support.site import codes, flip

PAGES = {f"box {number % 3}/pagé {number}.txt": b"Page %d\n" % number for number in range(30)}
MANY = {f"{number}.txt": b"%d" % number for number in range(1200)}


@pytest.mark.parametrize("kind", [native, bag, dict])
def test_an_asset_whose_lists_are_on_disk_lives_like_any_other(site, database, monkeypatch, kind):
    monkeypatch.setattr(spill, "_ITEMS_IN_MEMORY", 4)
    monkeypatch.setattr(paging, "MAX_HELD", 4)
    site.store(kind(PAGES), id="asset-1")
    assert site.send(kind(PAGES), id="asset-1").outcome == "duplicate"
    later = PAGES | {"box 0/pagé 0.txt": b"Corrected", "new.txt": b"New"}
    assert str(site.store(kind(later), id="asset-1").changes) == "1 added, 1 changed, 0 removed"
    assert site.rebuild().problems == []
    assert (site.content(version=1), site.content(format="tar")) == (PAGES, later)
    assert [result.outcome for result in site.audit(all=True)] == ["good"]
    assert_valid_ocfl(site.home / "storage")

    shown = site.show("asset-1")
    assert isinstance(shown.contents, LongTable)
    paths = [file["path"] for file in shown.as_dict()["contents"]]
    assert sorted(paths) == sorted(later)
    assert [shown.contents[-1].path, *(file.path for file in shown.contents[5:1:-2])] == [paths[-1], *paths[5:1:-2]]


def with_wrong_checksums():
    return native(MANY) | packages.below("content", {path: b"x" * len(data) for path, data in MANY.items()})


def listed_in(path):
    return sorted(json.loads(line)["path"] for line in path.read_text().splitlines())


def test_a_result_lists_a_thousand_problems_and_names_a_file_with_all(site):
    result = site.send(with_wrong_checksums())
    assert (result.outcome, result.problem_count) == ("rejected", 1200) and len(result.problems) <= 1001
    assert listed_in(result.full_list) == sorted(f"content/{path}" for path in MANY)
    assert site.send(native() | {"content/letter.txt": b"x"}).full_list is None


def test_the_full_list_goes_into_quarantine_with_its_sip(site):
    site.configure(inbox__settle_seconds=0).drop(with_wrong_checksums(), "many.zip")
    sweep(site)
    [folder] = (site.home / "quarantine").iterdir()
    assert len(listed_in(folder / "problems.jsonl")) == 1200
    assert "problems.jsonl" in (folder / "report.txt").read_text()


@pytest.mark.parametrize("kind", [native, bag, dict])
def test_the_name_that_sorts_last_of_all_is_stored(site, kind):
    files = PAGES | {"\U0010ffff" * 9: b"Last"}
    site.store(kind(files), id="asset-1")
    assert site.content() == files


@pytest.mark.parametrize("change", [os.remove, lambda path: path.write_bytes(b"Another")])
def test_a_file_that_changes_before_a_folders_reader_reaches_it_is_noticed(tmp_path, change):
    folder = packages.write(tmp_path / "sip", {"a.txt": b"A", "later/b.txt": b"B"})
    members = open_container(folder, Settings.model_construct()).members()
    next(members)
    change(folder / "later/b.txt")
    with pytest.raises(SystemFault, match="changed while"):
        list(members)


@pytest.mark.usefixtures("without_parity")
def test_a_rebuild_reports_each_damaged_commit(site):
    for sip in (native(), packages.update(), native(PAGES)):
        site.store(sip)
    for path in site.stored_files("mets.xml"):
        flip(path)
    assert len(site.rebuild().problems) == 3


def test_a_file_that_two_lists_name_counts_once_in_the_record(site):
    def line(algorithm, name):
        return f"{hashlib.new(algorithm, name.upper().encode()).hexdigest()}  {name}\n".encode()

    lists = {f"x/y/{algorithm}SUMS": line(algorithm, "a") + line(algorithm, "b") for algorithm in ("MD5", "SHA1")}
    site.accept(site.send(lists | {"top": b"T", "x/y/a": b"A", "x/y/b": b"Bad"}, id="asset-1").ingest_id)
    assert '1 file did not match a checksum list: x/y/b"' in site.stored_files("record.json")[0].read_text()


def test_a_short_result_shows_every_code(site):
    result = site.send(with_wrong_checksums() | {"content/zz.txt": b"Unlisted"})
    assert (codes(result.problems), len(result.problems)) == (["checksum-mismatch", "file-unlisted"], 1000)


def test_the_full_list_stays_with_a_sip_that_is_held_and_then_rejected(site):
    held = site.configure(formats__review=["text/*"]).send(native(MANY))
    assert len(listed_in(site.held()[0].full_list)) == held.problem_count == 1200
    site.reject(held.ingest_id, "No")
    [folder] = (site.home / "quarantine").iterdir()
    report = (folder / "report.txt").read_text()
    assert "asset-1" in report and "A person must approve" in report
    assert len(listed_in(folder / "problems.jsonl")) == 1200


def test_a_long_table_is_read_once_by_a_loop_over_its_places():
    reads = []
    table = LongTable(lambda: reads.append(1) or iter(range(50)), 50)
    assert ([table[place] for place in range(0, 50, 7)], len(reads)) == (list(range(0, 50, 7)), 1)
    assert (table[3], table[3], pickle.loads(pickle.dumps(table))) == (3, 3, list(range(50)))
