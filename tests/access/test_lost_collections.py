"""A collection or an asset that has lost commits goes by the catalogue, and a change to it follows on."""

import shutil

import pytest

from gumleaf.base.problems import Damage
from gumleaf.model import ids
from gumleaf.storage import ocfl
from tests.access.test_restrictions import logged, lose_the_catalogue, outcome
from tests.preservation.test_losses import losses
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import native
from tests.support.site import codes


def folder_of(site, id):
    return site.home / "storage" / ocfl.object_root(ids.asset_id(id))


def backed_up(site, id, name="backup"):
    """Returns the function that restores it."""
    shutil.copytree(folder := folder_of(site, id), site.folder / name)
    return lambda: (shutil.rmtree(folder), shutil.copytree(site.folder / name, folder))


def reasons(site, id):
    return sorted(one.reason for one in site.show(id).restrictions)


@pytest.fixture
def harbour(site):
    site.add_collection("harbour", "Harbour")
    site.store(native(), collection="harbour")


def test_a_collection_keeps_a_restriction_that_storage_has_lost_until_it_is_lifted(site, harbour):
    restore = backed_up(site, "harbour")
    site.restrict("harbour", "Donor")
    restore()
    assert outcome(site) == "restricted"
    [problem] = site.retrieve("harbour", "fullmetadata").problems
    assert "the collection harbour" in problem.message and "SIP" not in problem.message
    again = site.restrict("harbour", "Donor")
    assert (again.revision, codes(again.warnings)) == (3, ["copy-damaged"])
    assert site.show("harbour").audit_outcome == "good"
    lose_the_catalogue(site)
    assert outcome(site) == "restricted"
    assert site.rebuild().problems == [] and "revision 2" in losses(site, "harbour")[0]
    assert (site.restrict("harbour", lift=True).outcome, outcome(site)) == ("lifted", "delivered")
    assert_valid_ocfl(site.home / "storage")


def test_a_wholly_lost_collection_keeps_its_members_its_title_and_its_place(site, harbour):
    site.add_collection("board", "Board")
    site.move("harbour", "board")
    site.restrict("board", "Court")
    shutil.rmtree(folder_of(site, "harbour"))
    site.store(native(id="new"), collection="harbour")
    assert outcome(site, "new") == "restricted"
    assert site.edit("harbour", fields={"creator": "Ada"}).outcome == "metadata_updated"
    shown = site.show("harbour")
    assert (shown.version, shown.title, shown.collection, shown.is_collection) == (2, "Harbour", "board", True)
    assert (len(losses(site, "harbour")), outcome(site)) == (1, "restricted")
    shutil.rmtree(folder_of(site, "harbour"))
    assert (site.move("harbour", None).version, outcome(site)) == (3, "delivered")
    assert_valid_ocfl(site.home / "storage")


def test_a_collection_of_which_nothing_can_tell_any_more_stays_closed(site, harbour):
    site.restrict("harbour", "Donor")
    shutil.rmtree(folder_of(site, "harbour"))
    lose_the_catalogue(site)
    site.rebuild()
    assert codes(site.add_collection("harbour", "Harbour").warnings) == ["restricted"]
    assert outcome(site) == "restricted"


def test_an_edit_follows_on_from_lost_revisions_and_undoes_none_of_them(site):
    site.store(native(), fields={"creator": "Ada", "subject": "A private matter"})
    restore = backed_up(site, "asset-1")
    site.edit("asset-1", fields={"creator": "Bea", "subject": []})
    site.restrict("asset-1", "Donor")
    shutil.copytree(folder_of(site, "asset-1"), site.folder / "later")
    restore()
    before, edit = site.stored_files(), {"fields": {"title": "Tide tables"}, "of": "v1r3"}
    assert (site.edit("asset-1", dry_run=True, **edit).problems, site.stored_files()) == ([], before)
    edited = site.edit("asset-1", **edit)
    assert (edited.outcome, edited.revision, codes(edited.warnings)) == ("metadata_updated", 5, ["copy-damaged"])
    shown = site.show("asset-1")
    assert (shown.title, shown.fields["creator"], "subject" in shown.fields) == ("Tide tables", ["Bea"], False)
    assert (outcome(site), len(losses(site)), logged(site, "collection")) == ("restricted", 1, [])
    shutil.copytree(site.folder / "later", folder_of(site, "asset-1"), dirs_exist_ok=True)
    assert site.audit("asset-1")[0].outcome in ("good", "repaired")
    assert [one.revision for one in site.show("asset-1").versions] == [1, 2, 3, 4, 5]


def test_an_asset_is_restricted_after_the_loss_of_a_revision_but_not_of_its_files(site):
    site.store(native())
    restore = backed_up(site, "asset-1")
    site.restrict("asset-1", "Donor")
    restore()
    site.restrict("asset-1", "Court")
    assert reasons(site, "asset-1") == ["Court", "Donor"]
    shutil.rmtree(folder_of(site, "asset-1"))
    with pytest.raises(Damage, match="send the SIP again"):
        site.restrict("asset-1", "More")
