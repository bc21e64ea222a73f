"""Each restriction is lifted by its id."""

import pytest
from typer.testing import CliRunner

from gumleaf.base.problems import UnknownAsset, UsageError
from gumleaf.cli import app
from tests.access.test_restrictions import lose_the_catalogue, outcome
from tests.support.packages import native


def ids(site, id="asset-1"):
    return {one.reason: one.id for one in site.show(id).restrictions}


def test_of_several_restrictions_only_the_one_that_is_named_is_lifted(site):
    site.store(native())
    for reason in ("Embargo", "Takedown", "Privacy"):
        site.restrict("asset-1", reason)
    before = ids(site)
    with pytest.raises(UsageError, match=f"3 restrictions.*{before['Takedown']}"):
        site.restrict("asset-1", lift=True)
    with pytest.raises(UnknownAsset):
        site.restrict("asset-1", lift=True, which=f"{before['Embargo']} 000000000000")
    for senseless in ({"all": True}, {"lift": True, "which": " "}, {"lift": True, "which": "a", "all": True}):
        with pytest.raises(UsageError):
            site.restrict("asset-1", "Why", **senseless)
    lose_the_catalogue(site)
    site.rebuild()
    assert ids(site) == before

    def run(*arguments):
        return CliRunner().invoke(app, arguments, env={"GUMLEAF_HOME": str(site.home)}).output

    assert before["Takedown"] in run("show", "asset-1")
    assert f"{before['Embargo']} stays" in run("restrict", "asset-1", "--lift", "--which", before["Takedown"])
    assert (sorted(ids(site)), outcome(site)) == (["Embargo", "Privacy"], "restricted")
    assert before["Takedown"] in site.log("asset-1")[-2].detail
    run("restrict", "asset-1", "--lift", "--all")
    assert outcome(site) == "delivered"


def test_a_lift_does_not_end_the_restriction_that_has_taken_the_place_of_its_own(site):
    site.store(native())
    site.restrict("asset-1", "Embargo", until="2150-01-01")
    seen = ids(site)["Embargo"]
    site.restrict("asset-1", "Embargo", until="2190-01-01")
    assert (site.restrict("asset-1", lift=True, which=seen).outcome, outcome(site)) == ("unchanged", "restricted")
