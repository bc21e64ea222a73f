"""A job of someone who is an archivist only by a grant keeps to what that covers, for as long as it runs."""

import pytest

from gumleaf import Archive
from gumleaf.base.problems import UnknownAsset
from gumleaf.flows.runtime import sharing
from gumleaf.operations import Audit, Convert, Examine, SetAudience
from tests.jobs.test_jobs import carried
from tests.support.packages import native
from tests.support.site import codes


@pytest.fixture
def mia(site):
    for name in ("music", "law"):
        site.add_collection(name, name.title())
    site.store(native({"secret.png": b"No picture"}), collection="music")
    token = site.add_user("mia", "guest").token
    site.add_grant("mia", "music", "archivist")
    return Archive(site.home, token=token)


@pytest.mark.parametrize("order", [Audit(["music"]), Examine(["music"]), Convert("png", "tiff", ["music"])], ids=str)
def test_an_asset_that_is_moved_away_before_its_turn_is_not_read(site, mia, monkeypatch, order):
    asset_id, see_through = site.show("asset-1").asset_id, sharing._Sharing.see_through
    monkeypatch.setattr(sharing._Sharing, "see_through", lambda it: site.move("asset-1", "law") and see_through(it))
    [result] = (one for one in mia.run(order) if one.asset_id == asset_id)
    assert (codes(result.problems), result.bytes) == (["not-found"], 0)
    assert "secret" not in repr(result)


def test_a_job_about_anothers_asset_ends_as_if_that_were_not_there(site, mia):
    site.move("asset-1", "law")
    job = mia.submit(SetAudience("asset-1", "public"))
    site.set_audience("asset-1", "readers")
    with pytest.raises(UnknownAsset, match="has no asset"):
        mia.job_result(carried(site, job).job_id)


def test_a_result_does_not_say_where_things_lie_on_the_server(site, mia):
    assert [one.copies for one in mia.audit("asset-1")] == [{"(copy 1)": "good"}]
    assert [one.copies for one in site.audit("asset-1")] == [{str(site.home / "storage"): "good"}]
