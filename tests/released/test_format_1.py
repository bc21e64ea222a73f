"""An archive that the first release made opens whole, and goes on."""

import threading

import pytest

from gumleaf.service.inbox_worker import drain
from tests.released.frozen import thawed
from tests.released.holdings_1 import CONTENTS, LATE, MAPS, PAGE, PHOTOS
from tests.support import packages
from tests.support.judges import assert_valid_bag, assert_valid_ocfl
from tests.support.packages import bag, native, update
from tests.support.site import flip


@pytest.fixture
def frozen(site):
    return thawed(site, 1)


def assert_whole(site):
    assert [(a.external_id, a.version, a.revision, a.title) for a in site.list()] == [
        ("bag-1", 1, 1, ""),
        ("letters", 2, 1, "More letters"),
        ("maps", 1, 1, "Maps"),
        ("photos", 1, 1, ""),
    ]
    for (id, version), files in CONTENTS.items():
        assert site.content(id, version=version) == files
        assert site.retrieve(id, "checkconsistency", version=version).outcome == "consistent"
        assert_valid_bag(site.aip(id, version=version))
    letters = site.show("letters")
    assert [(v.version, v.revision, v.title) for v in letters.versions] == [
        (1, 1, "Letters"),
        (1, 2, "Letters of the keeper"),
        (2, 1, "More letters"),
    ]
    assert [event.type for event in letters.events].count("recovery") == 1
    assert b"Letters of the keeper" in site.retrieve("letters", "fullmetadata", version=1).path.read_bytes()
    assert [hit.external_id for hit in site.search("muller")] == ["letters"]
    assert [result.outcome for result in site.audit(all=True)] == ["good"] * 4


def test_it_opens_whole(site, postgresql):
    frozen = thawed(site, 1, postgresql)
    assert frozen.show("letters").audit_outcome == "repaired"
    assert_whole(frozen)


def test_it_gains_parity_in_an_audit_and_stays_what_it_was(frozen):
    assert (frozen.status().safety.with_parity, frozen.status().safety.without_parity) == (0, len(frozen.list()))
    shown = [frozen.show(asset.external_id).versions for asset in frozen.list()]
    assert {(result.outcome, *result.problems) for result in frozen.audit(all=True)} == {("good",)}
    files = frozen.stored_files()
    assert {result.outcome for result in frozen.audit(all=True)} == {"good"} and frozen.stored_files() == files
    for location in ("storage", "second"):
        for path in frozen.stored_files("aip.tar", location):
            if "logs" not in path.parts:
                flip(path)
    assert {result.outcome for result in frozen.audit(all=True)} == {"repaired"}
    for _ in range(2):
        assert frozen.status().safety.without_parity == 0
        assert [frozen.show(asset.external_id).versions for asset in frozen.list()] == shown
        assert {frozen.retrieve(asset.external_id, "checkconsistency").outcome for asset in frozen.list()} == {
            "consistent"
        }
        assert frozen.rebuild().problems == []
    assert_valid_ocfl(frozen.home / "storage")


def test_it_is_rebuilt_whole_from_storage(frozen):
    (frozen.home / "catalogue.db").unlink()
    assert frozen.rebuild().problems == []
    assert_whole(frozen)


def test_what_it_was_sent_is_still_a_duplicate(frozen):
    maps = frozen.pack(frozen.package(MAPS, "maps"), frozen.folder / "maps.zip", "maps", "Maps")
    results = [frozen.send(bag()), frozen.send(PHOTOS, "photos", id="photos"), frozen.ingest(maps)]
    results.append(frozen.ingest(frozen.retrieve("letters").path))
    assert [result.outcome for result in results] == ["duplicate"] * 4


def test_what_waited_goes_on(frozen, receiver):
    frozen.configure(callback_url=receiver.url, formats__review=["text/html"])
    [held] = frozen.held()
    assert frozen.accept(held.ingest_id).outcome == "stored"
    assert drain(frozen._home, threading.Event()) == 1
    assert sorted(call["external_id"] for call in receiver.calls) == ["bag-1", "late", "tides"]
    assert frozen.status().callbacks_pending == 0
    assert (frozen.content("tides"), frozen.content("late")) == (PAGE, LATE)


def test_it_takes_new_commits_and_repairs_and_its_content_never_changes(frozen):
    before = {path: path.read_bytes() for path in frozen.stored_files() if "content" in path.parts}
    third = {"third.txt": b"A third version.\n"}
    assert frozen.store(update(MAPS, "maps")).revision == 2
    assert frozen.store(native(third, "letters")).version == 3
    flip(next(path for path in before if path.name == "aip.tar"))
    assert sorted(result.outcome for result in frozen.audit(all=True)) == ["good", "good", "good", "repaired"]
    assert {path: path.read_bytes() for path in before} == before
    assert [frozen.content("letters", version=n) for n in (1, 3)] == [packages.FILES, third]
    for location in ("storage", "second"):
        assert_valid_ocfl(frozen.home / location, objects=4)


@pytest.mark.parametrize("catalogue", ["migrated", "rebuilt"])
def test_a_check_that_it_recorded_but_did_not_make_is_not_shown_as_passed(frozen, catalogue):
    if catalogue == "rebuilt":
        (frozen.home / "catalogue.db").unlink()
        frozen.rebuild()
    events = {asset.external_id: frozen.show(asset.external_id).events for asset in frozen.list()}
    assert {id: [e.outcome for e in found if e.type == "fixity check"] for id, found in events.items()} == {
        "bag-1": ["success"],
        "letters": ["success", "success"],
        "maps": ["not_checked"],
        "photos": ["not_checked"],
    }
    assert "migration" not in [event.type for event in events["letters"]]


def test_a_check_that_cannot_be_confirmed_during_an_outage_is_not_shown_as_passed(frozen):
    for location in ("storage", "second"):
        (frozen.home / location).rename(frozen.folder / location)
    assert [e.outcome for e in frozen.show("maps").events if e.type == "fixity check"] == ["unconfirmed"]


def test_an_examination_gives_it_findings_and_text_and_leaves_it_whole(frozen):
    assert {result.outcome for result in frozen.examine()} <= {"changed", "unchanged"}
    assert frozen.search("text:*").total >= 2
    assert_whole(frozen)
