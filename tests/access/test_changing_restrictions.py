"""What happens at the moment that a restriction begins or ends."""

import pytest
from typer.testing import CliRunner

from gumleaf.access import delivery
from gumleaf.cli import app
from tests.support.packages import native


@pytest.fixture
def nested(site):
    site.add_collection("top", "Top")
    site.add_collection("inner", "Inner", "top")
    site.store(native(), collection="inner")
    return site


def test_a_move_that_ends_a_restriction_warns_and_is_logged_so(nested):
    def printed(*arguments):
        return CliRunner().invoke(app, arguments, env={"GUMLEAF_HOME": str(nested.home)}).stdout

    assert "top, until 2999-12-31" in printed("restrict", "top", "--reason", "Donor", "--until", "2999-12-31")
    assert printed("collection", "list").count(" yes ") == 2
    ended = "The restriction on top no longer covers it"
    assert ended not in str(nested.move("asset-1", "top").warnings) + nested.log("asset-1")[-1].detail
    for id in ("asset-1", "inner"):
        assert [warning.message for warning in nested.move(id, None).warnings] == [f"{ended}."]
        assert nested.log(id)[-1].detail == f"From top to no collection. {ended}"


def test_a_new_restriction_takes_back_the_dips_that_it_covers(database, nested):
    for id in ("own", "moved", "joins", "free"):
        nested.store(native(id=id))
    dips = {id: nested.retrieve(id).path for id in ("asset-1", "own", "moved", "joins", "free")}
    nested.restrict("free", "Over", until="2001-01-01")
    nested.restrict("own", "Donor")
    nested.restrict("top", "Donor")
    assert [id for id, path in dips.items() if path.exists()] == ["moved", "joins", "free"]
    nested.move("moved", "inner")
    nested.send(native(id="joins"), collection="inner")
    assert [id for id, path in dips.items() if path.exists()] == ["free"]


@pytest.mark.parametrize(("id", "override"), [("asset-1", None), ("top", None), ("asset-1", "Court order")])
def test_a_retrieval_obeys_a_restriction_that_comes_while_it_runs(nested, monkeypatch, id, override):
    def restrict_and_pack(*arguments, pack=delivery.pack):
        nested.restrict(id, "Just now")
        return pack(*arguments)

    monkeypatch.setattr(delivery, "pack", restrict_and_pack)
    outcome = nested.retrieve("asset-1", override=override).outcome
    overrides = sum(entry.type == "override" for entry in nested.log())
    dips = len(list(nested.home.glob("downloads/**/*.zip")))
    assert (outcome, overrides, dips) == (("delivered", 1, 1) if override else ("restricted", 0, 0))
