"""Fields that come with a package, and fields that are given beside it."""

import json

import pytest
from attrs import evolve
from typer.testing import CliRunner

from gumleaf import UsageError
from gumleaf.cli import app
from gumleaf.sip.kinds import carrying
from tests.ingest.test_changes import found, fullmetadata, packed, send_mets
from tests.support import packages
from tests.support.descriptions import LOG, RECORDS, dc, foreign, mods, section
from tests.support.judges import assert_valid_xml
from tests.support.packages import FILES, bag, native
from tests.support.site import codes, flip

ISSUE = foreign(
    section("A", dc(title="Shipping notices", creator="Inkhorn"))
    + section("O", dc(title="Draft heading"), 'STATUS="SUPERSEDED"')
    + section("W", dc(title="Harbour Courier", creator="Broham"))
    + f"<amdSec>{section('R', dc(rights='marlinspike'), tag='rightsMD')}"
    + f"{section('S', dc(source='bollard'), tag='sourceMD')}</amdSec>",
    '<div DMDID="O W"><div DMDID="A" LABEL="On capstans"><fptr FILEID="F"/></div></div>',
)
OF_ISSUE = {"title": ["Harbour Courier"], "creator": ["Broham"]}
KINDS = {
    "plain": FILES,
    "native": native(extra=section("M", dc(creator="Broham"))),
    "bag": bag(info="External-Description: Letters\nCreator: Broham\n"),
    "mets": foreign(section("M", RECORDS["mods"][0])),
}


@pytest.mark.parametrize("kind", KINDS)
def test_given_fields_replace_the_packages_and_changed_ones_make_a_revision(site, shared, kind):
    def send(**fields):
        return site.send(KINDS[kind], id="asset-1", fields=fields)

    assert [send(creator="Quill", subject=["Oil", "Lamps"]).outcome for _ in range(2)] == ["stored", "duplicate"]
    before = site.show("asset-1")
    assert (before.fields["creator"], found(site, "creator:quill", "broham")) == (["Quill"], [1, 0])
    changes = {"creator": "Inkhorn", "subject": [], "description": "New"}
    assert [send(**changes).outcome for _ in range(2)] == ["metadata_updated", "duplicate"]
    again = send(creator="Quill", subject=["Oil", "Lamps"])
    assert (again.outcome, codes(again.problems), send().outcome) == ("held", ["edit-stale"], "duplicate")
    after = site.show("asset-1")
    assert (after.title, after.fields["creator"], "subject" in after.fields) == (before.title, ["Inkhorn"], False)
    assert (len(site.stored_files("aip.tar")), found(site, "creator:inkhorn", "quill")) == (1, [1, 0])
    assert site.retrieve("asset-1", "checkconsistency").outcome == "consistent"
    assert_valid_xml(fullmetadata(site).encode(), shared / "schemas/mets.xsd")


def test_a_depositors_mets_that_fields_change_is_kept_as_it_came(site):
    site.store(native(), title="Better")
    kept = [data for path, data in packages.read(site.aip()).items() if path.endswith("/submission/mets.xml")]
    assert kept == [native()["mets.xml"]]


def test_a_sip_with_fields_that_is_stored_again_for_its_litter_does_not_undo_an_edit(site):
    site.store(native(), fields={"date": "1901"})
    send_mets(site, fullmetadata(site).replace("Letters", "Papers"))
    assert site.send(native() | {".DS_Store": b"view"}, fields={"date": "1901"}).outcome == "migrated"
    assert site.show("asset-1").fields == {"title": ["Papers"], "date": ["1901"]}


def test_packed_fields_change_those_fields_and_no_others(site):
    first = packed(site, FILES, "Letters", fields={"creator": "Broham", "subject": "Oil", "Shelf mark": "B 7"})
    site.ingest(first)
    update = packed(site, FILES, fields={"subject": "", "date": "1901"}, metadata_only=True)
    assert [site.ingest(sip).outcome for sip in (update, update, first)] == ["metadata_updated", *["duplicate"] * 2]
    expected = {"title": ["Letters"], "creator": ["Broham"], "date": ["1901"], "shelf mark": ["B 7"]}
    assert site.show("asset-1").fields == expected
    assert site.ingest(packed(site, FILES | {"new": b"1"}, fields={"date": "1902"})).outcome == "migrated"
    assert site.show("asset-1").fields == expected | {"date": ["1902"]}


def test_a_field_can_be_removed_although_an_earlier_revision_lacked_it(site):
    outcomes = [site.send(FILES, id="a", fields=fields).outcome for fields in ({}, {"type": "Text"}, {"type": []})]
    assert (outcomes, site.show("a").fields) == (["stored", "metadata_updated", "metadata_updated"], {})


@pytest.mark.usefixtures("without_parity")
def test_files_that_come_with_new_fields_are_stored_afresh_if_the_stored_ones_are_damaged(site):
    site.store(FILES, id="asset-1", title="Letters")
    flip(site.stored_files("aip.tar")[0])
    assert site.send(FILES, id="asset-1", fields={"date": "1901"}).outcome == "migrated"
    assert (site.content(), site.show("asset-1").fields) == (FILES, {"title": ["Letters"], "date": ["1901"]})


def test_anothers_mets_gives_the_fields_of_the_whole_and_all_else_is_found(site, shared):
    site.store(ISSUE)
    assert site.show("asset-1").fields == OF_ISSUE
    assert found(site, "marlinspike", "bollard", "capstans", "inkhorn", "creator:inkhorn") == [1, 1, 1, 1, 1]
    assert_valid_xml(fullmetadata(site).encode(), shared / "schemas/mets.xsd")


def test_a_parts_description_stays_a_parts_in_a_version_without_a_mets(site):
    sip = native(extra=section("P", dc(creator="Inkhorn")))
    site.store(sip | {"mets.xml": sip["mets.xml"].replace(b"</div>", b'<div DMDID="P"/></div>')})
    site.store(FILES | {"new": b"1"}, id="asset-1")
    assert (site.show("asset-1").fields, found(site, "inkhorn")) == ({"title": ["Letters"]}, [1])


def test_an_asset_that_was_stored_without_the_links_of_its_mets_gets_them_from_its_files(site, monkeypatch):
    marked = carrying.sections_of_mets

    def as_in_format_1(*arguments, **options):
        return (evolve(one, scope=None) for one in marked(*arguments, **options) if one.scope != "context")

    with monkeypatch.context() as patch:
        patch.setattr(carrying, "sections_of_mets", as_in_format_1)
        site.store(ISSUE)
    assert site.rebuild().problems == []
    assert (site.show("asset-1").fields, found(site, "marlinspike", "capstans")) == (OF_ISSUE, [1, 1])
    assert site.send(ISSUE).outcome == "duplicate"
    assert send_mets(site, fullmetadata(site).replace("notices", "news")).outcome == "metadata_updated"
    assert site.show("asset-1").fields == OF_ISSUE
    assert site.send(ISSUE, fields={"creator": "Quill"}).outcome == "metadata_updated"
    assert found(site, "creator:quill", "broham", "inkhorn", "news") == [1, 0, 1, 1]


def test_profiles_and_mets_2_give_their_titles(site):
    kitodo = '<kitodo xmlns="http://meta.kitodo.org/v1/"><metadata name="TitleDocMain">Gazette</metadata></kitodo>'
    second = f"""<mets xmlns="http://www.loc.gov/METS/v2"><mdSec><md ID="d" USE="DESCRIPTIVE"><mdWrap><xmlData>
{mods("<titleInfo><title>Second edition</title></titleInfo>")}</xmlData></mdWrap></md></mdSec>
<fileSec><file ID="f"><FLocat LOCTYPE="URL" LOCREF="log.txt"/></file></fileSec></mets>"""
    sips = {
        "Drawings": bag() | {"aptrust-info.txt": b"Title: Drawings\nAccess: Institution\n"},
        "Gazette": foreign(section("K", kitodo)),
        "Second edition": {"mets.xml": second.encode(), "log.txt": LOG},
    }
    for title, sip in sips.items():
        site.store(sip, id=title)
    assert [asset.title for asset in site.list()] == list(sips)


@pytest.mark.parametrize("fields", [{"": "x"}, {"date": 1901}, {"title": "Another"}, {"creator": "\udce9"}])
def test_senseless_fields_are_refused(site, fields):
    with pytest.raises(UsageError):
        site.send(FILES, id="a", title="Letters", fields=fields)


def test_commands_and_notebooks_take_show_and_search_fields(site):
    def run(*arguments):
        return CliRunner().invoke(app, ["--home", str(site.home), *map(str, arguments)])

    sip, folder = site.folder / "sip.zip", site.package(FILES, "folder")
    run("pack", folder, "--id", "a", "--set", "creator=<b>Ada</b>", "--set", "creator=x=y", "-o", sip)
    site.ingest(sip)
    assert "  creator  <b>Ada</b>\n  creator  x=y\n" in run("show", "a").stdout
    assert "&lt;b&gt;Ada&lt;/b&gt;<br>x=y" in site.show("a")._repr_html_()
    ran = run("search", "--json", "-harbour", "ada", "OR", "craetor:x")
    assert (json.loads(ran.stdout)["external_id"], "Did you mean creator?" in ran.stderr) == ("a", True)


def test_a_bag_whose_tag_file_has_another_name_is_no_duplicate(site):
    site.store(bag() | {"open.txt": b"letter.txt\n"}, id="a")
    assert site.send(bag() | {"closed.txt": b"letter.txt\n"}, id="a").outcome == "migrated"
