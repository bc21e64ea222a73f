"""Checked numbers, addresses and a site's terms are counted for each file, masked, and shown to staff alone."""

import pytest

from gumleaf import NotAllowed
from gumleaf.preservation.examining.personal_data import findings
from tests.deletion.traces import as_
from tests.released.frozen import thawed
from tests.support.nesting import message, zipped
from tests.support.packages import native

CARD, IBAN = "4111 1111 1111 1111", "DE89 3704 0044 0532 0130 00"


def kinds(text, terms={}):  # noqa: B006
    return {one.kind: one.number for one in findings(text, terms)}


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (f"Paid with {CARD} 12/29.", "card"),
        ("7,Broham,5555555555554444,yes", "card"),
        ("卡号4111111111111111。", "card"),
        ("(3782\u2011822463\u201110005)", "card"),
        (f"IBAN:{IBAN} BIC COBADEFF", "iban"),
        ("to gb29nwbk60161331926819.", "iban"),
        ("NO93 8601 1117 947 THEN MORE", "iban"),
        ("He gave 536-90-4399.", "id-us"),
        ("SSN 536904399", "id-us"),
        ("NHS number: 943 476 5919", "id-gb"),
        ("RCCMNL83S18D969H", "id-it"),
        ("AHV 756.9217.0769.85", "id-ch"),
        ("DNI 54362315-K", "id-es"),
        ("131052-308T", "id-fi"),
        ("<Ada.Broham+x@mail.example.org>.", "email"),
    ],
)
def test_each_is_found_once_as_people_write_it(text, kind):
    assert kinds(text) == kinds(f"{text} And again: {text}") == {kind: 1}


@pytest.mark.parametrize(
    "text",
    [
        "4111 1111 1111 1112",
        "0.4111111111111111",
        "41111111111111110000",
        "DE89 3704 0044 0532 0130 01",
        "ISBN 978-0-306-40615-7, 1999-05-03 10:00:00",
        "Call 943 476 5919, order 536904399",
        "666-90-4399",
        "logo@2x.png, @ada, a@b",
    ],
)
def test_what_fails_its_check_or_could_be_any_number_is_not_counted(text):
    assert kinds(text) == {}


def test_a_sites_terms_are_found_as_a_search_finds_them():
    terms = {"health": ["Diagnos*", "sick leave", "ill"], "people": ["Müller"]}
    assert kinds("MUELLER's diagnosis; on sick  leave. Still.", terms) == {"health": 2, "people": 1}


def test_findings_are_for_staff_in_every_version_and_member_and_hold_no_value(site):
    site.configure(examine__terms__health=["diagnosis"])
    mail = message("Pay", f"Use {IBAN}")
    site.store(native({"old.txt": f"{CARD} and 5555555555554444".encode(), "m.zip": zipped({"a.eml": mail})}))
    site.store(native({"m.zip": zipped({"a.eml": mail}), "new.txt": b"A diagnosis", "a.bin": b"\0\1"}), replace=True)
    assert site.personal_data().notes == ["The text of 4 files was not searched in full: 4 not yet examined."]
    site.examine("asset-1")
    site.restrict("asset-1", "Embargo")
    found = site.personal_data("asset-1")
    assert [(one.path, one.member, one.version, one.kind, one.count, one.examples) for one in found] == [
        ("m.zip", "a.eml", None, "email", 1, "a•••@•••.org"),
        ("m.zip", "a.eml", None, "iban", 1, "DE•••3000"),
        ("new.txt", None, None, "health", 1, "d•••"),
        ("old.txt", None, 1, "card", 2, "•••1111, •••4444"),
    ]
    assert found.notes == ["The text of 1 file was not searched in full: 1 with no reader, such as pictures."]
    assert [one.path for one in site.personal_data(kind="card")] == ["old.txt"]
    with pytest.raises(NotAllowed):
        site.as_a_reader().personal_data("asset-1")


def test_a_search_for_one_person_takes_in_earlier_versions_for_staff_alone(site):
    site.store(native({"a.txt": b"Ottoline was here", "b.txt": b"gull"}), audience="readers")
    site.edit("asset-1", remove="a.txt")
    site.examine("asset-1")
    assert not site.search("ottoline") and not site.as_a_reader().search("ottoline", all_versions=True)
    assert [(one.path, one.version) for one in site.search_files("ottoline", all_versions=True)] == [("a.txt", 1)]
    assert [(one.path, one.version) for one in site.search_files("gull", all_versions=True)] == [("b.txt", None)]


def test_and_their_names_and_descriptions_until_those_are_deleted(site):
    site.store(native({"quarrender.bin": b"\0", "b.txt": b"gull"}), fields={"creator": "Ottoline"}, audience="readers")
    site.edit("asset-1", remove="quarrender.bin", fields={"creator": "Ada"})
    for _ in range(2):
        assert [(one.path, one.version) for one in site.search_files("quarrender", all_versions=True)] == [
            ("quarrender.bin", 1)
        ]
        assert [one.field for one in site.search("ottoline", all_versions=True)] == ["earlier metadata"]
        assert not site.search("ottoline OR quarrender OR path:quarrender")
        assert not site.as_a_reader().search("ottoline OR quarrender OR path:quarrender", all_versions=True)
        site.rebuild()
    for what in ({"file": "quarrender.bin"}, {"field": "creator"}):
        with as_(site, "requester"):
            request = site.request_deletion("asset-1", "Erasure", **what)
        assert site.approve_deletion(request.request_id).outcome == "deleted"
    assert not site.search("ottoline OR quarrender", all_versions=True)


def test_it_says_that_the_past_of_what_an_earlier_release_indexed_needs_a_rebuild(site):
    archive = thawed(site, 2)
    assert "A rebuild indexes them." in archive.search("gull", all_versions=True).notes[-1]
    archive.rebuild()
    assert "rebuild" not in " ".join(archive.search("gull", all_versions=True).notes)
