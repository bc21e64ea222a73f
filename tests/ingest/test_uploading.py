"""How long an upload stays."""

import pytest

from gumleaf.base.problems import GumleafError, UnknownAsset, UsageError
from gumleaf.catalogue import ingests
from gumleaf.ingest import uploading
from gumleaf.operations import EditSheet
from tests.jobs.test_jobs import carried
from tests.support.inbox import sweep


def uploaded(site, name, data):
    return site.continue_upload(site.begin_upload(name, len(data)).upload_id, 0, [data])


def test_an_upload_can_be_dropped_once_its_job_has_ended(site):
    sheet = uploaded(site, "in.csv", b"id,title\nnever,New\n")
    job = site.submit(EditSheet(str(sheet.path), True))
    with pytest.raises(UsageError, match="not ended"):
        site.drop_upload(sheet.upload_id)
    carried(site, job)
    site.drop_upload(sheet.upload_id)
    assert not sheet.path.exists()


def test_exports_take_no_uploads_place_and_do_not_pile_up(site, monkeypatch):
    monkeypatch.setattr(uploading, "_MAX_OPEN", 2)
    for name in (*[uploading.EXPORT] * 3, "a.txt", "b.txt"):
        site.begin_upload(name, 0)
    assert len(list(uploading.every_one(site.repository.home))) == 4
    with pytest.raises(GumleafError, match="uploads open"):
        site.begin_upload("c.txt", 0)


def test_an_upload_outlasts_a_deposit_that_fails(site, monkeypatch):
    def fail(*_):
        raise RuntimeError("The catalogue is away")

    upload_id = uploaded(site, "a.txt", b"Text").upload_id
    with monkeypatch.context() as patch, pytest.raises(RuntimeError):
        patch.setattr(ingests, "expect", fail)
        site.deposit("", [], "letter", upload=upload_id)
    site.deposit("", [], "letter", upload=upload_id)
    assert sweep(site) == 1 and site.ingests()[0].outcome == "stored"
    with pytest.raises(UnknownAsset):
        site.upload(upload_id)
