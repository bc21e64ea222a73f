"""`/metrics`, read by Prometheus's own parser."""

from prometheus_client.parser import text_string_to_metric_families

from tests.support.packages import native
from tests.support.site import flip
from tests.web.desks import desk

__all__ = ["desk"]


def scraped(desk):
    answer = desk.client(Authorization=f"Bearer {desk.token('archivist')}").get("/metrics").raise_for_status()
    samples = (sample for family in text_string_to_metric_families(answer.text) for sample in family.samples)
    return {" ".join([one.name.removeprefix("gumleaf_"), *one.labels.values()]): one.value for one in samples}


def test_it_is_closed_like_the_rest(desk):
    assert desk.client().get("/metrics").status_code == 401
    assert desk.client(Authorization=f"Bearer {desk.token('depositor')}").get("/metrics").status_code == 403


def test_it_has_the_backlog_the_oldest_audit_damage_and_failing_jobs(desk, without_parity):
    names = ("sips waiting", "assets", "assets_damaged", "jobs_failed audit")
    before = scraped(desk)
    assert [before[name] for name in (*names, "oldest_audit_age_seconds")] == [0] * 5
    desk.site.store(native())
    desk.site.drop(native(id="next"), "next.zip")
    flip(desk.site.stored_files("aip.tar")[0])
    desk.site.audit()
    after = scraped(desk)
    assert [after[name] for name in names] == [1] * 4 and after["oldest_audit_age_seconds"] > 0
