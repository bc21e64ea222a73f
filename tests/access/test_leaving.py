"""What holds for a DIP as it leaves the archive."""

from datetime import timedelta

import pytest

from gumleaf.base.clock import now
from gumleaf.base.problems import Code, fault
from gumleaf.catalogue import log
from gumleaf.flows import scheduled
from gumleaf.preservation import downloads
from tests.access.test_restrictions import outcome, rights
from tests.support.packages import FILES, native
from tests.support.site import Site


def keep_house(site):
    """The site has no Prefect server to ask for dead runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scheduled.history, "dead_runs", lambda _: ())
        for name in ("correct_late_cancellations", "mark_crashed"):
            patch.setattr(scheduled.history, name, lambda *_: None)
        scheduled.keep_house(site.repository)


@pytest.fixture
def member(site):
    site.add_collection("top", "Top")
    site.add_collection("inner", "Inner", "top")
    site.store(native(), collection="inner")
    return site


def test_the_restriction_of_a_collection_travels_with_a_members_dip(member, tmp_path):
    (tmp_path / "other").mkdir()
    other = Site(tmp_path / "other")
    other.ingest(member.retrieve("asset-1").path)
    member.restrict("top", "Donor agreement", until="2150-12-31")
    dip = member.retrieve("asset-1", override="A transfer").path
    assert [other.ingest(dip, id).outcome for id in ("new", None, None)] == ["stored", "metadata_updated", "duplicate"]
    for id in ("new", "asset-1"):
        assert [(one.reason, str(one.until)) for one in other.show(id).restrictions] == [
            ("Donor agreement", "2150-12-31")
        ]
        assert outcome(other, id) == "restricted"


def test_back_in_its_collection_a_dip_brings_no_restriction_of_its_own(member):
    member.restrict("top", "Donor agreement")
    its_mets = member.retrieve("asset-1", "fullmetadata", override="To edit it").path.read_bytes()
    member.store({"mets.xml": its_mets.replace(b"Letters", b"Edited")})
    member.restrict("top", lift=True)
    assert member.content() == FILES
    assert b"Donor" not in member.retrieve("asset-1", "fullmetadata").path.read_bytes()


def test_a_dip_leaves_the_download_area_when_a_restriction_starts(site, monkeypatch):
    site.store(native(extra=rights(start=now().date() + timedelta(days=3))))
    site.store(native(id="free"))
    dips = [site.retrieve(id).path for id in ("asset-1", "free")]
    for days, left in ((1, [True, True]), (3, [False, True])):
        monkeypatch.setattr(downloads, "now", lambda days=days: now() + timedelta(days=days), raising=False)
        keep_house(site)
        assert [dip.exists() for dip in dips] == left


def test_nothing_is_delivered_that_the_log_does_not_have(site, monkeypatch):
    def refuse(*_):
        raise fault(Code.DISK_FULL, "The catalogue's disk is full.")

    site.store(native())
    with monkeypatch.context() as patch:
        patch.setattr(log, "add", refuse)
        assert outcome(site, to=site.folder / "out") == "error"
    assert list((site.folder / "out").iterdir()) == []
    assert outcome(site) == "delivered"
    assert [entry.outcome for entry in site.log() if entry.type == "retrieval"] == ["delivered"]
