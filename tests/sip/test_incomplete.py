"""Packages that do not add up, and that only a person can let in."""

import hashlib

import pytest
from attrs import evolve

from gumleaf.flows.loader import load_request
from gumleaf.ingest.inbox.tickets import Decision
from gumleaf.ingest.request import by_path
from gumleaf.sip.model import Given
from tests.sip.test_archivematica import UUID, aip
from tests.sip.test_layouts import LOG, mets
from tests.support.packages import bag
from tests.support.site import codes


@pytest.mark.parametrize("has_checksums", [True, False])
@pytest.mark.parametrize("packed", [lambda members: bag(members, ""), dict])
def test_an_aip_that_lacks_an_original_is_held(site, packed, has_checksums):
    members = aip()
    del members["objects/log.txt"]
    if not has_checksums:
        members[f"METS.{UUID}.xml"] = members[f"METS.{UUID}.xml"].replace(b"p:fixity", b"p:other")
    result = site.send(packed(members))
    assert (result.outcome, codes(result.problems)) == ("held", ["file-missing"])
    assert result.problems[0].path.endswith("objects/log.txt")


def test_an_archivist_accepts_a_stale_list_at_the_top_and_the_mismatch_goes_on_record(site):
    members = {"a.txt": b"corrected", "MD5SUMS": f"{hashlib.md5(b'draft').hexdigest()}  a.txt\n".encode()}
    held = site.send(members, "letters", id="letters")
    assert (held.outcome, codes(held.problems)) == ("held", ["checksum-mismatch"])
    assert site.accept(held.ingest_id, reason="Corrected by the donor").outcome == "stored"
    events = {one.type: one for one in site.show("letters").events}
    assert (events["fixity check"].outcome, events["appraisal"].detail) == ("fail", "Corrected by the donor")
    assert site.content("letters") == members


def test_a_bag_whose_mets_lists_an_absent_file_is_held(site):
    result = site.send(bag({"mets.xml": mets({"a": LOG, "b": LOG}), "a": LOG}))
    assert (result.outcome, [one.path for one in result.problems]) == ("held", ["data/b"])


def test_a_sheet_that_does_not_match_the_list_of_its_delivery_is_reported(site):
    sheet = b"id,title\na,Tides\n"
    sums = f"{hashlib.md5(sheet).hexdigest()}  items.csv\n{hashlib.md5(b'p').hexdigest()}  a/p\n".encode()
    delivery = site.package({"items.csv": sheet, "MD5SUMS": sums, "a/p": b"p"}, "delivery")
    for text, warned in [(sheet, []), (sheet.replace(b"Ti", b"Ri"), ["checksum-mismatch"])]:
        (delivery / "items.csv").write_bytes(text)
        [result] = site.batch(delivery, sheet=delivery / "items.csv", dry_run=True)
        assert codes(result.warnings) == warned


def test_an_answer_about_a_sip_does_not_accept_what_its_aip_has_lost_since(site):
    members = aip()
    del members["objects/log.txt"]
    for answered, outcome in [("format-review", "rejected"), ("file-missing", "stored")]:
        decision = Decision(accepted=True, by="a user of Enduro", codes=[answered])
        request = evolve(by_path(site.package(bag(members, "")), Given()), decision=decision, may_hold=False)
        assert load_request.fn(request, "sip", None, str(site.home)).outcome == outcome
