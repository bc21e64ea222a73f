"""What holds, `show`, `status` and the log say of a deletion."""

import json

import pytest
from typer.testing import CliRunner

from gumleaf import Gone
from gumleaf.cli import app, output
from gumleaf.service import doctor
from tests.deletion.traces import FIRST, NAME, SECOND, ask, lose_the_catalogue, traces
from tests.support.packages import FILES, native


def printed(site, *arguments):
    return CliRunner().invoke(app, arguments, env={"GUMLEAF_HOME": str(site.home)}, catch_exceptions=False).stdout


def test_the_hold_of_a_deleted_asset_names_its_restriction_and_a_file_that_went_before(site):
    site.store(native(FIRST))
    site.restrict("asset-1", "Kept from the heirs")
    site.approve_deletion(ask(site, file=NAME))
    site.approve_deletion(ask(site))
    lose_the_catalogue(site)
    held = site.send(native(FIRST))
    assert [(one.path, "restricted" in one.message) for one in held.problems] == [
        ("", False),
        ("", True),
        (NAME, False),
    ]
    assert traces(*site.home.glob("storage/*/*/*/urn*"), of=[b"heirs"]) == []


def test_show_marks_what_is_withdrawn_for_an_archivist_and_hides_it_from_others(site, capsys, monkeypatch):
    monkeypatch.delenv("PYTHONDEVMODE", raising=False)
    site.store(native(FIRST))
    site.store(native(SECOND))
    reader = site.as_a_reader()
    ask(site, file=NAME)
    assert "diagnosis" not in json.dumps(reader.show("asset-1").as_dict())
    assert NAME not in [file.path for file in reader.files()] and "added.txt" in str(reader.files())
    assert [change.path for change in site.diff("asset-1", 1, 2) if change.withdrawn] == [NAME]
    assert [file.path for file in site.show("asset-1").contents if file.withdrawn] == [NAME]
    assert f"WITHDRAWN: {NAME}" in printed(site, "show", "asset-1")
    request = ask(site)
    assert json.loads(printed(site, "show", "asset-1", "--json"))["withdrawn"] is True
    assert "WITHDRAWN. " in printed(site, "show", "asset-1")
    for look in (lambda: reader.show("asset-1"), lambda: reader.folder("asset-1")):
        with pytest.raises(Gone, match="withdrawn"):
            look()
    site.approve_deletion(request)
    with pytest.raises(Gone, match="was deleted on") as gone:
        site.show("asset-1")
    assert (output.fail(gone.value, as_json=True), json.loads(capsys.readouterr().out)["outcome"]) == (3, "deleted")


def test_a_pending_deletion_is_counted_and_logged_once_when_it_is_finished(site, monkeypatch):
    monkeypatch.setattr(doctor, "_prefect", lambda _: iter(()))  # The plain engine has no server to ask.

    def counted():
        status, checks = site.status(), [one.message for one in site.doctor() if one.service == "deletions"]
        return status.deletions_requested, status.deletions_pending, [one.split(",")[0] for one in checks]

    site.configure(storage__locations=["./storage", "./second"]).store(native())
    request = ask(site)
    assert counted() == (1, 0, ["1 deletion requested"])
    (site.home / "second").rename(site.folder / "away")
    site.approve_deletion(request)
    assert counted() == (0, 1, ["1 deletion pending"])
    assert "0 deletions requested, 1 pending" in printed(site, "status")
    (site.folder / "away").rename(site.home / "second")
    assert [result.external_id for result in site.audit("asset-1")] == ["asset-1"]
    expected = ["requested", "approved", "pending", "deleted"]
    assert [entry.outcome for entry in site.log() if entry.type == "deletion"] == expected
    site.approve_deletion(request)
    lose_the_catalogue(site)
    site.rebuild()
    assert ([entry.outcome for entry in site.log() if entry.type == "deletion"], counted()) == (expected, (0, 0, []))


def test_a_held_sip_is_said_only_to_be_in_doubt(site):
    site.store(native(FIRST))
    request = ask(site, file=NAME)
    assert site.send(native(FILES | {"new.txt": b"New"})).outcome == "held"
    [said] = [line for line in site.approve_deletion(request).out_of_reach if "The SIP in" in line]
    assert "may hold what was deleted" in said and "Reject one that is held" in said
