"""An archive that the second release made opens whole, and goes on."""

import json

import pytest

from gumleaf import Archive, NotAllowed
from tests.deletion.traces import lose_the_catalogue, traces
from tests.released import holdings_2 as given
from tests.released.frozen import thawed
from tests.support import packages
from tests.support.judges import assert_valid_bag, assert_valid_ocfl
from tests.support.packages import native
from tests.support.site import flip

LOCATIONS = ("storage", "second")


@pytest.fixture
def frozen(site):
    return thawed(site, 2)


def signed_in(site, name):
    return Archive(site.home, token=json.loads((site.home / "tokens.json").read_text())[name])


def requests(site):
    return {one.external_id: one for one in site.deletions()}


def assert_whole(site):
    assert [(a.external_id, a.version, a.revision) for a in site.list()] == [
        ("crew", 1, 1),
        ("diaries", 1, 1),
        ("disputes", 1, 1),
        ("hdl:99/7", 1, 1),
        ("letters", 3, 3),
        ("minutes", 1, 1),
        ("pictures", 2, 1),
        ("portraits", 1, 1),
        ("tenants", 1, 1),
    ]
    for version, files in enumerate((given.LETTERS_1, given.LETTERS_2, given.LETTERS_3), 1):
        assert site.content("letters", version=version) == files
        assert site.retrieve("letters", "checkconsistency", version=version).outcome == "consistent"
    assert_valid_bag(site.aip("letters", version=1))
    assert [hit.external_id for hit in site.search("creator:mueller")] == ["letters"]
    assert [(f.path, f.validity, f.derived_from) for f in site.files("pictures")] == [
        ("cut.jpg", "damaged", None),
        ("pier.png", "intact", None),
        ("pier.png.tif", "intact", "pier.png"),
    ]
    assert site.retrieve("minutes").outcome == "restricted"
    assert site.content("minutes", override="A test") == given.MINUTES
    assert site.retrieve("portraits", file=given.PORTRAIT).outcome == "restricted"
    assert site.content("crew") == site.content("tenants") == given.KEPT
    assert [site.retrieve(id).outcome for id in ("gift", "disputes")] == ["deleted", "withdrawn"]
    assert {result.outcome for result in site.audit(all=True)} == {"good"}
    assert {id: one.outcome for id, one in requests(site).items()} == {
        "crew": "deleted",
        "gift": "deleted",
        "letters": "cancelled",
        "disputes": "requested",
        "tenants": "deleted",
    }
    assert traces(site.home, of=[given.ERASED, given.HALF_ERASED]) == []
    assert site.verify_log().problems == []


def test_it_opens_whole_and_its_pending_deletion_is_finished(site, postgresql):
    frozen = thawed(site, 2, postgresql)
    assert requests(frozen)["tenants"].outcome == "pending" and traces(frozen.home, of=[given.HALF_ERASED])
    frozen.audit("tenants")
    assert_whole(frozen)
    assert [hit.external_id for hit in frozen.search("quarrender")] == ["letters"]


def test_it_is_rebuilt_whole_from_storage(frozen):
    lose_the_catalogue(frozen)
    assert frozen.rebuild().problems == []
    assert_whole(frozen)


def test_its_accounts_keep_their_tokens_and_roles(frozen):
    assert {user.name: user.role for user in frozen.users()} == {
        "cataloguer": "archivist",
        "registrar": "archivist",
        "producer": "depositor",
        "visitor": "reader",
    }
    visitor = signed_in(frozen, "visitor")
    assert packages.content(visitor.retrieve("letters").path) == given.LETTERS_3
    with pytest.raises(NotAllowed):
        visitor.restrict("letters", "No reason")


@pytest.mark.parametrize("decision", ["approve", "cancel"])
def test_its_open_request_can_be_decided(frozen, decision):
    request = requests(frozen)["disputes"].request_id
    assert signed_in(frozen, "cataloguer").approve_deletion(request).outcome == "refused"
    getattr(signed_in(frozen, "registrar"), f"{decision}_deletion")(request)
    assert frozen.content("disputes") == given.KEPT | ({"private.txt": given.WITHDRAWN} if decision == "cancel" else {})
    assert bool(traces(*(frozen.home / name for name in LOCATIONS), of=[given.WITHDRAWN])) == (decision == "cancel")


def test_it_takes_new_commits_and_repairs_and_its_content_never_changes(frozen):
    frozen.audit("tenants")
    before = {path: path.read_bytes() for path in frozen.stored_files() if "content" in path.parts}
    assert frozen.ingest(frozen.retrieve("letters").path).outcome == "duplicate"
    (added := frozen.folder / "later.txt").write_bytes(b"Added by a later release.\n")
    assert frozen.edit("letters", add=added).version == 4
    assert frozen.store(native(packages.FILES, "crew"), replace=True).version == 2
    flip(next(path for path in before if path.name == "aip.tar"))
    assert sorted({result.outcome for result in frozen.audit(all=True)}) == ["good", "repaired"]
    assert {path: path.read_bytes() for path in before} == before
    assert frozen.content("letters") == given.LETTERS_3 | {"later.txt": added.read_bytes()}
    assert frozen.restrict("board", lift=True).outcome == "lifted" and frozen.content("minutes") == given.MINUTES
    for location in LOCATIONS:
        assert_valid_ocfl(frozen.home / location, objects=11)
        assert "extensions/gumleaf-deletions/" in (frozen.home / location / "README.txt").read_text()


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_what_it_holds_stays_for_readers_and_what_is_new_is_for_staff(frozen, is_rebuilt):
    reader, stored = Archive(frozen.home, token=frozen.add_user("newcomer", "reader").token), frozen.list()
    if is_rebuilt:
        lose_the_catalogue(frozen)
        frozen.rebuild()
    frozen.store(native(id="new"))
    frozen.edit("letters", fields={"creator": "Broham, Ada"})
    assert [one.external_id for one in reader.list()] == [one.external_id for one in stored]
    assert packages.content(reader.retrieve("letters").path) == given.LETTERS_3
    assert (reader.retrieve("minutes").outcome, reader.retrieve("new").outcome) == ("restricted", "not_found")
    frozen.set_audience("letters", "inherit")
    assert reader.retrieve("letters").outcome == "not_found" and len(reader.list()) == len(stored) - 1
