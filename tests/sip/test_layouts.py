"""Packages as other systems lay them out."""

import hashlib

import pytest

from gumleaf.sip.kinds import carrying, foreign, plain
from gumleaf.sip.kinds.package import Reading
from tests.support.packages import FILES, bag, below, native
from tests.support.site import codes

LOG, OTHER = b"Wind north-east.\n", b"Wind south-west.\n"


def mets(files, id="log-1", title="Weather log", pointer=None):
    listed = "".join(
        f'<file ID="f{n}" CHECKSUMTYPE="MD5" CHECKSUM="{hashlib.md5(data).hexdigest()}">'
        f'<FLocat LOCTYPE="URL" xlink:href="{href}"/></file>'
        for n, (href, data) in enumerate(files.items())
    )
    pointing = f'<mptr LOCTYPE="URL" xlink:href="{pointer}"/>' if pointer else ""
    return f"""<mets xmlns="http://www.loc.gov/METS/" xmlns:xlink="http://www.w3.org/1999/xlink" OBJID="{id}">
        <dmdSec ID="d"><mdWrap MDTYPE="DC"><xmlData><title xmlns="http://purl.org/dc/elements/1.1/">{title}</title>
        </xmlData></mdWrap></dmdSec><fileSec><fileGrp>{listed}</fileGrp></fileSec>
        <structMap><div DMDID="d">{pointing}</div></structMap></mets>""".encode()


def eark(href, pointer="representations/one/METS.xml"):
    inner = {"representations/one/METS.xml": mets({href: LOG}, "one")}
    return {"METS.xml": mets(inner, pointer=pointer), **inner, "schemas/log.txt": LOG}


def swiss(delivery, log=LOG):
    metadata = f"""<paket xmlns="http://bar.admin.ch/arelda/v4"><inhaltsverzeichnis><ordner><name>content</name>
        <datei id="d"><name>log.txt</name><pruefalgorithmus>MD5</pruefalgorithmus>
        <pruefsumme>{hashlib.md5(LOG).hexdigest()}</pruefsumme></datei></ordner></inhaltsverzeichnis>
        <ablieferung><ablieferndeStelle>Hafenamt</ablieferndeStelle>{delivery}</ablieferung></paket>"""
    return {"header/metadata.xml": metadata.encode(), "content/log.txt": log}


def test_an_ocrd_bag_is_stored_under_its_identifier(site):
    assert site.store(bag(info="Ocrd-Identifier: ocrd:log-1\n")).external_id == "ocrd:log-1"
    assert site.store(bag(info="Ocrd-Identifier: ocrd:log-1\nExternal-Identifier: b\n")).external_id == "b"


@pytest.mark.parametrize("href", ["../../schemas/log.txt", "..\\..\\schemas\\log.txt", "schemas/log.txt"])
def test_an_href_may_start_from_its_mets_or_from_the_root(site, href):
    assert codes(site.refuse(eark(href) | {"schemas/log.txt": OTHER})) == ["checksum-mismatch"]
    assert "file-unlisted" not in codes(site.store(eark(href)).warnings)


def test_an_href_must_stay_inside(site):
    assert codes(site.refuse(below("box", eark("../../../box/schemas/log.txt")))) == ["unsafe-path"]
    site.store(native(href=lambda path: f"content/x/../{path}"))
    assert site.retrieve("asset-1", "checkconsistency").outcome == "consistent"


def test_a_namesake_at_the_root_does_not_cover_for_a_damaged_file(site):
    members = eark("schemas/log.txt", pointer=None) | {"representations/one/schemas/log.txt": OTHER}
    assert codes(site.refuse(members)) == ["checksum-mismatch"]


@pytest.mark.parametrize(("name", "beside"), [("mets.xml", {}), ("mets.xml", {"dc.xml": b"<a/>"}), ("ie1.xml", {})])
def test_a_rosetta_deposit_has_its_files_in_streams(site, name, beside):
    members = {f"content/{name}": mets({"file://log.txt": LOG}), "content/streams/log.txt": LOG, **beside}
    assert codes(site.refuse(members | {"content/streams/log.txt": OTHER})) == ["checksum-mismatch"]
    site.store(members)
    assert site.show("log-1").title == "Weather log"


def test_a_deposited_mets_is_content_unless_it_is_pointed_to(site):
    files = {"extra/mets.xml": mets({"gone.tif": LOG}, "other", "Puffins"), "log.txt": LOG}
    assert codes(site.refuse({"mets.xml": mets(files, pointer="extra/mets.xml"), **files})) == ["file-missing"]
    site.store({"mets.xml": mets(files), **files})
    assert site.content("log-1").keys() == {"mets.xml", *files}
    assert not site.search("puffins")


@pytest.mark.parametrize("name", ["vol3_mets.xml", "vol3.xml", "box/vol3.xml"])
def test_a_mets_under_any_name_is_the_packages(site, name):
    log = name.rpartition("vol")[0] + "img/log.txt"
    assert codes(site.refuse({name: mets({"img/log.txt": LOG, "img/gone.txt": LOG}), log: LOG})) == ["file-missing"]
    site.store(members := {name: mets({"img/log.txt": LOG}), log: LOG})
    assert (site.show("log-1").title, site.content("log-1")) == ("Weather log", members)


def test_a_mets_under_any_name_describes_a_bag(site):
    site.store(bag({"vol3.xml": mets({"log.txt": LOG}), "log.txt": LOG}, info=""))
    assert site.show("log-1").title == "Weather log"


def test_one_of_several_mets_files_or_one_about_other_files_is_not_the_packages(site):
    several = {"a.xml": mets({"log.txt": LOG}), "b.xml": mets({"log.txt": LOG}), "log.txt": LOG}
    elsewhere = {"a_mets.xml": mets({"gone.txt": LOG}), "log.txt": LOG}
    assert codes(site.refuse(several)) == codes(site.refuse(elsewhere)) == ["id-missing"]


ONE = "<dossier><titel>Leuchtfeuer</titel><inhalt>Wartung</inhalt><dossier><titel>Linsen</titel></dossier></dossier>"
TWO = f"{ONE}<dossier><titel>Bojen</titel></dossier>"


@pytest.mark.parametrize(
    ("delivery", "title"),
    [(ONE, "Leuchtfeuer"), (TWO, "Hafenamt"), (f"<ordnungssystem><name>Plan</name>{TWO}</ordnungssystem>", "Plan")],
)
def test_a_swiss_sip_is_verified_and_found_by_its_description(site, delivery, title):
    assert codes(site.refuse(swiss(delivery, OTHER), id="x")) == ["checksum-mismatch"]
    site.store(below("SIP_1", swiss(delivery)), id="x")
    assert [hit.title for word in ("Leuchtfeuer", "Wartung", "Linsen") for hit in site.search(word)] == [title] * 3


@pytest.mark.parametrize(
    "members",
    [native(), bag(), {"mets.xml": mets({"letter.txt": FILES["letter.txt"]}), "letter.txt": FILES["letter.txt"]}],
    ids=["native", "bag", "mets"],
)
def test_a_name_that_differs_only_in_letter_case_is_pointed_out(site, members):
    renamed = {path.replace("letter.txt", "Letter.TXT"): data for path, data in members.items()}
    [problem] = [problem for problem in site.refuse(renamed) if problem.code == "file-missing"]
    assert "Letter.TXT differs from it in letter case" in problem.message


@pytest.mark.parametrize(
    "members",
    [swiss(ONE), {"v.xml": mets({"a": LOG, "gone": LOG}), "a": LOG}, bag() | {"a.csv": "Tides".encode("utf-16")}],
    ids=["swiss", "renamed", "bag"],
)
def test_a_package_from_which_less_was_read_when_it_was_stored_is_a_duplicate(site, monkeypatch, members):
    with monkeypatch.context() as earlier:
        earlier.setattr(foreign, "recognise_by_content", lambda *_: None)
        earlier.setattr(plain.Plain, "read", lambda self, _: Reading(self.tree, is_verified_document=bool))
        earlier.setattr(carrying, "sections_of_file", lambda *_: ())
        site.store(members, id="x")
    assert site.send(members, id="x").outcome == "duplicate"
    assert site.retrieve("x", "checkconsistency").outcome == "consistent"


REJECTED = {
    "bag-info-cp1252": ["text-not-utf8"],
    "checksum-list": ["checksum-mismatch"],
    "digest-in-dnx": ["checksum-mismatch"],
    "digest-in-premis": ["checksum-mismatch"],
    "ech-0160": ["checksum-mismatch"],
    "mets-inside-bag": ["checksum-mismatch"],
    "mets-named-otherwise": ["checksum-mismatch", "file-missing"],
}


def test_the_collected_cases(site, shared):
    cases = sorted((shared / "cases").iterdir())
    without_id = ("checksum-list", "ech-0160", "rosetta-layout")
    results = {case.name: site.ingest(case, id=case.name if case.name in without_id else None) for case in cases}
    expected = {name: ("stored", []) for name in results} | {name: ("rejected", why) for name, why in REJECTED.items()}
    assert {name: (result.outcome, codes(result.problems)) for name, result in results.items()} == expected
    assert results["ocrd-id"].external_id == "ocrd:ferry-77"
    assert "text-not-utf8" in codes(results["csv-cp1252"].warnings)
    assert len(site.search("Barnacle")) == 1
