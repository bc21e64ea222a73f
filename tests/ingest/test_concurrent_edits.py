"""An edit binds only what its maker saw. What others have changed since stays, or the edit is held."""

import json

import pytest
from typer.testing import CliRunner

from gumleaf import UsageError
from gumleaf.base.spill import Spool
from gumleaf.cli import app
from gumleaf.ingest import provenance
from gumleaf.sip.kinds import archivematica
from tests.ingest.test_edits import edit
from tests.sip.test_archivematica import OBJECTS, transfer
from tests.support.packages import FILES
from tests.support.site import codes

FIELDS = {"title": ["Letters"], "creator": ["Broham"]}


@pytest.fixture(autouse=True)
def stored(site):
    site.store(FILES, id="asset-1", fields=FIELDS)


def said(result):
    return " ".join(map(str, result.problems))


def test_changes_to_different_fields_and_files_merge(site):
    edit(site, {"a.txt": b"a"}, fields={"title": "Papers", "date": "1901"}, of="v1r1")
    edit(site, fields=FIELDS | {"creator": "Quill", "date": []}, of="v1r1", expected="metadata_updated")
    edit(site, {"a.txt": b"a", "b.txt": b"b"}, remove="scans", fields={"title": "Papers"}, of="v1r1")
    edit(site, remove="scans", fields=FIELDS, of="v1r1", expected="duplicate")
    assert codes(edit(site, remove="scnas", of="v1r1", expected="rejected").problems) == ["file-missing"]
    assert site.show("asset-1").fields == {"title": ["Papers"], "creator": ["Quill"], "date": ["1901"]}
    assert sorted(site.content()) == ["a.txt", "b.txt", "letter.txt"]


def test_a_clash_shows_both_values_and_is_accepted_only_as_it_was_seen(site):
    site.edit("asset-1", fields={"title": "Papers", "date": "1901"})
    held = edit(site, fields={"title": "Notes", "subject": "Oil"}, of="v1r1", expected="held")
    assert [word in said(held) for word in ("Letters", "Papers", "Notes", "Oil")] == [True, True, True, False]
    [first] = site.held()
    site.edit("asset-1", fields={"title": "Diaries"})
    again = site.accept(held.ingest_id, seen=first.seen)
    assert (again.outcome, "Diaries" in said(again)) == ("held", True)
    with pytest.raises(UsageError, match="other reasons"):
        site.accept(held.ingest_id, seen=first.seen)
    assert site.accept(held.ingest_id, seen=site.held()[0].seen).outcome == "metadata_updated"
    assert site.show("asset-1").fields == FIELDS | {"title": ["Notes"], "date": ["1901"], "subject": ["Oil"]}


def test_a_file_that_the_maker_has_not_seen_is_neither_replaced_nor_removed(site):
    edit(site, {"nötes.txt": b"First", "scans/new.txt": b"New"}, remove="letter.txt")
    for path, files, remove in [
        ("nötes.txt", {"nötes.txt": b"The second"}, ()),
        ("nötes.txt", {"no\u0308tes.txt": b"The second"}, ()),
        ("scans/new.txt", None, "scans"),
        ("letter.txt", {"letter.txt": b"Back"}, ()),
    ]:
        held = edit(site, files, remove=remove, of="v1r1", expected="held")
        assert [one.path for one in held.problems] == ["", path]
    first = site.held()[0]
    assert "5 B" in first.reasons[1] and "10 B" in first.reasons[1]
    assert site.accept(first.ingest_id).outcome == "migrated"
    assert site.content()["nötes.txt"] == b"The second"


def test_a_change_beyond_the_listed_start_of_a_value_is_a_clash(site):
    start = "Crossings. " * 2000
    for end in ("Monday", "Friday"):
        site.edit("asset-1", fields={"description": start + end})
    edit(site, fields={"description": f"{start}Sunday"}, of="v1r2", expected="held")


def test_an_edit_of_a_revision_that_cannot_be_read_overwrites_nothing_unasked(site):
    assert "Letters" in said(edit(site, fields={"title": "Notes"}, of="v7r1", expected="held"))


def test_the_commands_name_what_was_seen(site):
    def run(*arguments):
        return CliRunner().invoke(app, [*arguments, "--json"], env={"GUMLEAF_HOME": str(site.home)})

    site.edit("asset-1", fields={"title": "Papers"})
    held = json.loads(run("edit", "asset-1", "--set", "title=Notes", "--of", "v1r1").stdout)
    assert run("review", "accept", held["ingest_id"], "--seen", "0").exit_code != 0
    assert run("review", "accept", held["ingest_id"], "--seen", site.held()[0].seen).exit_code == 0


SHEET = "filename,dc.title,dc.creator\nobjects,Papers,Broham\n"


def test_a_transfer_that_would_undo_a_correction_is_held(site):
    site.store(transfer(metadata=SHEET), id="t")
    site.edit("t", fields={"creator": "Brougham"})
    more = OBJECTS | {"more.txt": b"More"}
    held = site.send(transfer(more, metadata=SHEET), id="t")
    assert (held.outcome, "Brougham" in said(held), "Broham" in said(held)) == ("held", True, True)
    assert site.send(transfer(more, metadata=SHEET.replace("Broham", "Brougham")), id="t").outcome == "migrated"


def test_a_value_that_format_1_has_only_in_its_files_is_corrected(site, monkeypatch):
    for_version = provenance.for_version
    with monkeypatch.context() as patch:
        patch.setattr(archivematica, "sections", lambda *_: Spool())
        patch.setattr(provenance, "for_version", lambda *a: for_version(*a).model_copy(update={"format_version": 1}))
        site.store(transfer(metadata=SHEET), id="t")
    site.edit("t", fields={"creator": "Brougham"})
    assert site.show("t").fields == {"title": ["Papers"], "creator": ["Brougham"]}
