"""Hiding and audiences where they meet edits, deletion, damage and a depositor's next package."""

from datetime import timedelta

import pytest

from gumleaf.base.clock import now
from gumleaf.base.problems import GumleafError
from tests.deletion.traces import ask, lose_the_catalogue
from tests.policy.holdings import _RIGHTS
from tests.policy.test_closed_until_opened import FILES, account, found
from tests.support import packages
from tests.support.packages import native, update
from tests.support.site import flip

NAME = "private/diagnosis.txt"
LATER = now().date() + timedelta(days=400)


@pytest.fixture
def reader(site):
    site.store(native(FILES), audience="readers")
    return account(site)


def paths(archive):
    return [one.path for one in archive.files()]


def test_a_new_end_date_keeps_a_moved_file_hidden(site, reader):
    site.store(native(FILES | {"private/other.txt": b"Other"}))
    site.restrict("asset-1", "Names", path="private", hide=True)
    site.store(native({"cover.txt": FILES["cover.txt"], "private/other.txt": b"Other", "moved.txt": FILES[NAME]}))
    assert paths(reader) == ["cover.txt"]
    site.restrict("asset-1", "Names", path="private", until=LATER)
    assert (paths(reader), reader.retrieve("asset-1", file="moved.txt").outcome) == (["cover.txt"], "not_found")


def test_a_field_that_names_a_hidden_file_stays_away_after_its_removal(site, reader):
    site.edit("asset-1", fields={"source": "Copied from diagnosis.txt"})
    site.restrict("asset-1", "Names", path=NAME, hide=True)
    site.edit("asset-1", remove=NAME)
    assert "source" not in reader.show("asset-1").fields
    assert b"diagnosis" not in reader.retrieve("asset-1", "fullmetadata").path.read_bytes()


def test_a_hidden_file_is_not_deleted_while_a_field_names_it(site, reader):
    site.edit("asset-1", fields={"source": "Copied from diagnosis.txt"})
    site.restrict("asset-1", "Names", path=NAME, hide=True)
    assert "The field source names this hidden" in str(site.request_deletion("asset-1", "Why", file=NAME).problems)
    site.edit("asset-1", fields={"source": []})
    assert site.approve_deletion(ask(site, file=NAME)).outcome == "deleted" and found(reader, "diagnosis") == []


def test_an_override_past_damage_never_delivers_a_withdrawn_file(site):
    site.configure(storage__parity=False)
    site.add_collection("box", "A box")
    before = site.stored_files("curation.xml")
    site.store(native(FILES), collection="box")
    ask(site, file=NAME)
    assert site.retrieve("asset-1", file=NAME, override="Why").path is None
    flip(before[0])
    got = site.retrieve("asset-1", file=NAME, override="Why")
    assert got.path is None, (got.outcome, got.path.read_bytes())


@pytest.mark.parametrize("closing", ["hide", "audience", "collection"])
def test_a_lost_closing_is_for_staff_after_a_rebuild(site, closing):
    reader = account(site.configure(storage__parity=False))
    site.add_collection("box", "A box", audience="readers")
    site.store(native(FILES), collection="box")
    before = set(site.stored_files("record.json"))
    if closing == "audience":
        site.set_audience("asset-1", "staff")
    else:
        site.restrict("box" if closing == "collection" else "asset-1", "Names", hide=True)
    [last] = set(site.stored_files("record.json")) - before
    version = next(one for one in last.parents if one.name == "v2")
    for folder in (version, version.parent):
        (folder / "inventory.json").write_bytes(b"{")
    lose_the_catalogue(site)
    site.rebuild()
    assert site.retrieve("asset-1").outcome == "damaged"
    assert reader.retrieve("asset-1").path is None
    assert (found(reader), paths(reader)) == ([], [])


def test_a_hidden_collection_stays_hidden_when_a_change_follows_damage(site):
    site.configure(storage__parity=False)
    reader = account(site)
    site.add_collection("box", "A box")
    site.store(native(FILES), collection="box", audience="readers")
    before = set(site.stored_files("curation.xml"))
    site.restrict("box", "Names", hide=True)
    [last] = set(site.stored_files("curation.xml")) - before
    flip(last)
    lose_the_catalogue(site)
    site.rebuild()
    assert found(reader) == []
    site.restrict("box", "Another reason")
    assert (found(reader), paths(reader)) == ([], [])


@pytest.mark.parametrize("how", ["inherit", "collection"])
def test_a_resend_does_not_open_what_was_closed(site, how):
    reader, sip = account(site), site.package(native(FILES))
    site.add_collection("box", "A box")
    site.ingest(sip, collection="box", audience="readers")
    if how == "collection":
        site.set_audience("box", "staff")
    site.set_audience("asset-1", "inherit")
    assert found(reader) == []
    again = site.ingest(sip, collection="box", audience="readers")
    assert found(reader) == [], (again.outcome, again.warnings)


@pytest.fixture
def ada(site):
    """Staff have added a file to her asset, and have hidden it."""
    ada = account(site, "depositor", "ada")
    ada.ingest(site.package(native({"cover.txt": FILES["cover.txt"]})))
    added = site.package({"a": b"Measles\n", "b": b"Mumps\n"}, "added")
    site.edit("asset-1", add={"private/zqsecret.txt": added / "a", "private/zqother.txt": added / "b"})
    site.restrict("asset-1", "Names", path="private", hide=True)
    assert paths(ada) == ["cover.txt"]
    return ada


def test_a_depositors_update_does_not_name_hidden_files(site, ada):
    result = ada.ingest(site.package(update({"cover.txt": FILES["cover.txt"]})), dry_run=True)
    assert "zq" not in str(result.as_dict()), (result.outcome, result.problems)


def test_a_depositors_resend_does_not_count_hidden_files(site, ada):
    result = ada.ingest(site.package(native({"cover.txt": b"Better"})), dry_run=True)
    assert not result.changes.removed, (result.changes, result.problems)


def test_a_depositors_corrected_mets_names_no_hidden_file(site, ada):
    mets = ada.retrieve("asset-1", "fullmetadata").path.read_bytes()
    result = ada.ingest(site.package({"mets.xml": mets.replace(b"Letters", b"Better")}), dry_run=True)
    assert "zq" not in str(result.as_dict()), (result.outcome, result.problems)


def test_a_depositors_resend_does_not_quote_a_hidden_description(site):
    ada, sip = account(site, "depositor", "ada"), site.package(native(FILES))
    ada.ingest(sip, fields={"source": "First"})
    ada.ingest(sip, fields={"source": "Second"})
    site.restrict("asset-1", "Names", hide=True)
    site.edit("asset-1", fields={"source": "zqstaffnote"})
    result = ada.ingest(sip, fields={"source": "First"}, dry_run=True)
    assert "zqstaffnote" not in str(result.as_dict()), result.problems


def test_no_error_gives_a_reader_the_servers_paths(site):
    site.configure(storage__parity=False)
    site.store(native(FILES), audience="readers")
    reader, [tar] = account(site), site.stored_files("aip.tar")
    flip(tar, tar.read_bytes().index(b"Measles"))
    for call in (lambda: list(reader.open_file("asset-1", NAME).chunks()), lambda: reader.preview("asset-1", NAME)):
        with pytest.raises(GumleafError) as raised:
            call()
        assert str(site.home) not in str(raised.value.problems)


def test_the_api_gives_a_reader_no_server_path(desk):
    site = desk.site.configure(storage__parity=False)
    site.store(native(FILES), audience="readers")
    [tar] = site.stored_files("aip.tar")
    flip(tar, tar.read_bytes().index(b"Measles"))
    assert str(site.home) not in desk.api("reader", "rhea").get(f"/assets/asset-1/files/{NAME}").text


def test_the_reason_of_a_restriction_to_come_is_for_staff(site):
    term = f"<termOfRestriction><startDate>{LATER}</startDate></termOfRestriction></rightsGranted>"
    stating = native({"cover.txt": b"A", "stated.txt": b"B"})
    rights = _RIGHTS.replace("</rightsGranted>", term).encode()
    stating["mets.xml"] = stating["mets.xml"].replace(b"<amdSec", rights + b"<amdSec", 1)
    site.store(stating, audience="readers")
    reader = account(site)
    assert found(reader, "zqstatedreason") == [] and reader.show("asset-1").restrictions[0].since
    assert b"zqstatedreason" not in reader.retrieve("asset-1", "fullmetadata").path.read_bytes()


def test_a_part_does_not_take_along_a_hidden_name(site, reader):
    """The twin is restricted by a path that lies in a hidden folder, and has other bytes by now."""
    site.store(native(FILES | {"twin.txt": FILES[NAME]}))
    site.restrict("asset-1", "Closed", path=NAME)
    site.store(native(FILES | {"twin.txt": FILES[NAME], NAME: b"Other"}))
    site.restrict("asset-1", "Names", path="private", hide=True)
    assert "diagnosis" not in str(reader.show("asset-1").as_dict())
    assert b"diagnosis" not in reader.retrieve("asset-1", "fullmetadata").path.read_bytes()


def test_withdrawing_one_empty_file_keeps_the_others(site):
    site.store(native({"cover.txt": b"A", "one.txt": b"", "two.txt": b""}), audience="readers")
    reader = account(site)
    ask(site, file="one.txt")
    assert (paths(reader), sorted(packages.content(reader.retrieve("asset-1").path))) == (["cover.txt", "two.txt"],) * 2


def test_a_missing_and_a_hidden_file_look_alike_in_a_restricted_asset(site, reader):
    site.restrict("asset-1", "Closed")
    before = reader.retrieve("asset-1", file="never.txt").outcome
    site.restrict("asset-1", "Names", path=NAME, hide=True)
    assert reader.retrieve("asset-1", file="never.txt").outcome == before


def test_a_depositors_resend_does_not_drop_files_that_she_cannot_see(site, ada):
    result = ada.ingest(site.package(native({"cover.txt": b"Better"})))
    assert (result.outcome, len(site.files())) == ("rejected", 3)


def test_a_depositor_is_not_told_how_many_files_are_hidden(site, ada):
    result = ada.ingest(site.package({"cover.txt": b"Better"}), "asset-1", dry_run=True)
    assert "3 files" not in str(result.problems), result.problems


def test_a_depositor_cannot_replace_a_hidden_asset(site):
    ada = account(site, "depositor", "ada")
    ada.ingest(site.package(native(FILES)))
    site.restrict("asset-1", "Names", hide=True)
    result = ada.ingest(site.package(native({"b.txt": b"B"})))
    assert not result.changes.removed, (result.outcome, result.version, result.changes)
