"""Lists of files and of problems move to disk as they grow. That changes no result."""

import json

import pytest

from gumleaf.base import spill
from gumleaf.catalogue import details
from gumleaf.model.results import LongTable
from tests.support import packages
from tests.support.inbox import sweep
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import bag, native

PAGES = {f"box {number % 3}/pagé {number}.txt": b"Page %d\n" % number for number in range(30)}
MANY = {f"{number}.txt": b"%d" % number for number in range(1200)}


@pytest.mark.parametrize("kind", [native, bag, dict])
def test_an_asset_whose_lists_are_on_disk_lives_like_any_other(site, database, monkeypatch, kind):
    monkeypatch.setattr(spill, "_ITEMS_IN_MEMORY", 4)
    monkeypatch.setattr(details, "_MAX_FILES_HELD", 4)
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
