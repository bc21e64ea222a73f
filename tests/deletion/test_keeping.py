"""Legal holds and retention dates."""

import shutil
from datetime import timedelta

import pytest

from gumleaf import NotAllowed
from gumleaf.base.clock import now
from gumleaf.base.problems import ContentError, UsageError
from gumleaf.model.actors import Actor
from tests.deletion.traces import as_, ask, lose_the_catalogue
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import FILES, native
from tests.support.site import flip

TODAY = now().date()


@pytest.fixture
def boxed(site):
    site.add_collection("top", "Top")
    site.add_collection("box", "Box", "top")
    site.store(native(), collection="box")
    return site


def refusal_of(result):
    assert result.outcome == "refused"
    return result.problems[0].message


def test_a_hold_refuses_every_deletion_below_it_until_another_archivist_ends_it(database, boxed):
    site, request = boxed, ask(boxed, file="letter.txt")
    with as_(site, "counsel"):
        assert site.legal_hold("top", "Case <17> & 18").outcome == "legal_hold_set"
    for result in (site.approve_deletion(request), site.request_deletion("asset-1", "Why")):
        assert "Case <17> & 18" in refusal_of(result)
    for name in ("counsel", "requester"):
        with as_(site, name), pytest.raises(NotAllowed, match="Another archivist"):
            site.legal_hold("top", lift=True)
    with pytest.raises(ContentError, match="cannot be moved out"):
        site.move("box", None)
    assert site.move("asset-1", "top").outcome == "moved"
    assert "on top (Case <17> & 18) still keeps" in str(site.legal_hold("asset-1", lift=True).warnings)
    with as_(site, "judge"):
        assert site.legal_hold("top", "Settled", lift=True).outcome == "lifted"
    assert site.approve_deletion(request).outcome == "deleted"
    assert [one.outcome for one in site.log("top") if one.type == "legal-hold"] == ["set", "lifted"]


def test_holds_and_dates_outlast_versions_and_the_catalogue(boxed):
    site = boxed
    with as_(site, "counsel"):
        site.legal_hold("asset-1", "First")
        site.legal_hold("asset-1", "Second")
    site.retain("box", "2999-01-01", "Tax law")
    site.store(native(FILES | {"more.txt": b"More"}))
    before = site.show("asset-1").kept_by
    lose_the_catalogue(site)
    assert "First" in refusal_of(site.request_deletion("asset-1", "Why"))
    site.rebuild()
    assert site.show("asset-1").kept_by == before and [one.reason for one in before] == ["First", "Second", "Tax law"]
    with pytest.raises(UsageError, match="Say which"):
        site.legal_hold("asset-1", lift=True)
    site.legal_hold("asset-1", lift=True, which=before[0].id)
    assert "Second" in refusal_of(site.request_deletion("asset-1", "Why"))
    assert_valid_ocfl(site.home / "storage")


def test_a_hold_outlasts_the_loss_of_its_commit(boxed):
    shutil.copytree(boxed.home / "storage", backup := boxed.folder / "backup")
    boxed.legal_hold("top", "A lawsuit")
    shutil.rmtree(boxed.home / "storage")
    shutil.copytree(backup, boxed.home / "storage")
    assert "A lawsuit" in refusal_of(boxed.request_deletion("asset-1", "Why"))


def test_a_retention_refuses_through_its_day_goes_along_and_then_only_falls_due(database, boxed):
    site = boxed
    site.retain("top", TODAY, "Tax law")
    site.restrict("asset-1", "An embargo", until=TODAY + timedelta(days=20))
    assert "It keeps the retention" in str(site.move("asset-1", None).warnings)
    assert "Tax law" in refusal_of(site.request_deletion("asset-1", "Why"))
    site.retain("asset-1", TODAY - timedelta(days=1), "Tax law")
    assert [(one.external_id, one.what) for one in site.due(19)] == [("asset-1", "retention"), ("top", "retention")]
    assert (site.due(20)[-1].what, site.due(20)[-1].on) == ("restriction", TODAY + timedelta(days=20))
    site.retain("top", lift=True)
    assert site.audit(all=True) and len(site.list()) == 1
    assert site.approve_deletion(ask(site)).outcome == "deleted" and site.due() == []


def test_an_approver_sees_every_restriction_and_approves_no_later_one(boxed):
    site = boxed
    site.store(native(FILES | {"twin.txt": FILES["letter.txt"]}))
    for id, reason, path in (("top", "Above", None), ("asset-1", "Twin", "twin.txt"), ("asset-1", "Other", "scans")):
        site.restrict(id, reason, path=path)
    request = ask(site, file="letter.txt")
    [shown] = site.deletions()
    assert [line.rpartition("(")[2] for line in shown.restrictions] == ["Above)", "Twin)"]
    site.restrict("box", "Since")
    assert "have changed" in refusal_of(site.approve_deletion(request, seen=shown.seen))
    assert site.approve_deletion(request, seen=site.deletions()[0].seen).outcome == "deleted"


@pytest.mark.parametrize("id", ["asset-1", "top"])
def test_nothing_is_deleted_while_damage_may_hide_a_hold(without_parity, boxed, id):
    boxed.legal_hold(id, "A lawsuit")
    flip(next(one for one in boxed.stored_files("curation.xml") if b"A lawsuit" in one.read_bytes()))
    lose_the_catalogue(boxed)
    boxed.rebuild()
    assert "lift the restriction" in refusal_of(boxed.request_deletion("asset-1", "Why"))
    assert boxed.restrict(id, lift=True).outcome == "lifted"
    assert boxed.approve_deletion(ask(boxed)).outcome == "deleted"


def test_a_hold_that_anyone_may_have_set_takes_two_known_people_to_end(boxed):
    site, known = boxed, boxed.actor
    site.actor = Actor(f"a deployment run as {known.name}", role="admin")
    site.legal_hold("top", "A lawsuit")
    site.actor = known
    with pytest.raises(NotAllowed, match="set it again"):
        site.legal_hold("top", lift=True)
    site.legal_hold("top", "A lawsuit")
    with pytest.raises(NotAllowed, match="Another archivist"):
        site.legal_hold("top", lift=True)
    with as_(site, "counsel"):
        assert site.legal_hold("top", lift=True).outcome == "lifted"
    assert site.show("top").kept_by == []


def test_whoever_has_ended_a_hold_takes_no_part_in_deleting_what_it_covered(database, boxed):
    site, request = boxed, ask(boxed, file="letter.txt")
    with as_(site, "counsel"):
        site.legal_hold("top", "A lawsuit")
    site.legal_hold("top", lift=True)
    site.store(native({"new.txt": b"New"}, "later"), collection="box")
    for collection in ("box", None):
        site.move("asset-1", collection)
        for result in (site.approve_deletion(request), site.request_deletion("asset-1", "Why")):
            assert "You have ended the legal hold" in refusal_of(result)
        assert "You have ended" in site.deletions()[0].cannot_approve
    assert site.request_deletion("later", "Why").outcome == "requested"
    with as_(site, "counsel"):
        assert site.approve_deletion(request).outcome == "deleted"
