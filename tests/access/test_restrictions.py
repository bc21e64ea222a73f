import json
import shutil
from datetime import timedelta

import pytest
from lxml import etree, html
from sqlalchemy import select
from typer.testing import CliRunner

from gumleaf.base.clock import now
from gumleaf.base.problems import ContentError, SystemFault, UnknownAsset, UsageError
from gumleaf.catalogue import tables
from gumleaf.cli import app
from tests.sip.test_archivematica import EMBARGO, UUID, aip, transfer
from tests.sip.test_kinds import dspace
from tests.support.judges import assert_valid_bag, assert_valid_ocfl
from tests.support.packages import FILES, below, mets, native, update
from tests.support.site import codes, flip
from tests.web.desks import running

TYPES = ("asset", "fullmetadata", "checkconsistency", "simple_retrieve", "retrieveall")
MORE = FILES | {"more.txt": b"More"}


def outcome(site, id="asset-1", *arguments, **options):
    return site.retrieve(id, *arguments, **options).outcome


def logged(site, *types):
    with site.repository.catalogue.reading() as connection:
        rows = connection.execute(select(tables.log).order_by(tables.log.c.id))
        return [(row.type, row.outcome, row.external_id, row.detail) for row in rows if row.type in types]


def lose_the_catalogue(site):
    files = list(site.home.glob("catalogue*"))
    assert files
    for file in files:
        shutil.rmtree(file) if file.is_dir() else file.unlink()


def statement(act="disseminate", restriction="Disallow", start="2000", end="OPEN", more=""):
    return (
        '<rightsStatement xmlns="info:lc/xmlns/premis-v2"><rightsBasis>Donor</rightsBasis><rightsGranted>'
        f"<act>{act}</act><restriction>{restriction}</restriction>"
        + (f"<termOfRestriction><startDate>{start}</startDate><endDate>{end}</endDate></termOfRestriction>" * bool(end))
        + f"</rightsGranted>{more}</rightsStatement>"
    )


def rights(*arguments, **options):
    wrapped = f'<mdWrap MDTYPE="PREMIS:RIGHTS"><xmlData>{statement(*arguments, **options)}</xmlData></mdWrap>'
    return f'<amdSec><rightsMD ID="R">{wrapped}</rightsMD></amdSec>'


def test_every_type_and_version_obeys_a_restriction_until_it_is_lifted(site):
    site.store(native())
    assert site.restrict("asset-1", "Donor <agreement> & more").outcome == "restricted"
    site.store(native(MORE))
    site.store(update(MORE))
    assert {outcome(site, "asset-1", type_, version=n) for type_ in TYPES for n in (1, 2)} == {"restricted"}
    refused = site.retrieve("asset-1", file="letter.txt", range="0-3")
    assert (refused.outcome, refused.external_id, refused.path) == ("restricted", "asset-1", None)
    assert "Donor <agreement> & more" in refused.problems[0].message
    assert not any((site.home / "downloads").iterdir())
    assert site.content(override="Court order") == MORE
    assert [site.restrict("asset-1", lift=True).outcome for _ in range(2)] == ["lifted", "unchanged"]
    assert site.content(version=1) == FILES
    entries = logged(site, "restriction", "override")
    assert [entry[:2] for entry in entries] == [
        ("restriction", "set"),
        ("override", "granted"),
        ("restriction", "lifted"),
    ]
    assert entries[1][3].endswith("Court order")
    assert outcome(site, "asset-1", "checkconsistency") == "consistent"
    assert_valid_ocfl(site.home / "storage", 1)


def test_a_restriction_ends_after_its_last_day_and_others_stay(site):
    site.store(native())
    today = now().date()
    site.restrict("asset-1", "Embargo", until=today + timedelta(days=1))
    assert outcome(site) == "restricted"
    assert site.restrict("asset-1", "Embargo", until=today - timedelta(days=1)).warnings
    assert (outcome(site), site.show("asset-1").restrictions) == ("delivered", [])
    site.restrict("asset-1", "Privacy", until="2999-01-01")
    site.restrict("asset-1", "Embargo", until="2001-01-01")
    [shown] = json.loads(json.dumps(site.show("asset-1").as_dict()))["restrictions"]
    assert (outcome(site), shown["reason"], shown["until"]) == ("restricted", "Privacy", "2999-01-01")
    for senseless in ({}, {"reason": "x", "until": "soon"}, {"lift": True, "until": "2999-01-01"}):
        with pytest.raises(UsageError):
            site.restrict("asset-1", **senseless)
    with pytest.raises(UsageError):
        site.retrieve("asset-1", override=" ")


def test_a_dip_that_is_sent_back_changes_no_restriction(site):
    site.store(native())
    before = site.retrieve("asset-1", to=site.folder / "reader").path
    its_mets = site.retrieve("asset-1", "fullmetadata").path.read_bytes()
    site.restrict("asset-1", "Embargo")
    during = site.retrieve("asset-1", override="Review").path
    assert (site.ingest(before).outcome, site.ingest(during).outcome) == ("duplicate", "duplicate")
    site.store({"mets.xml": its_mets.replace(b"Letters", b"Edited")})
    restricted_mets = site.retrieve("asset-1", "fullmetadata", override="Review").path.read_bytes()
    assert etree.fromstring(restricted_mets).findtext(".//{*}rightsMD//{*}otherRightsNote") == "Embargo"
    assert outcome(site) == "restricted"
    site.restrict("asset-1", lift=True)
    assert site.ingest(during).outcome == "duplicate"
    site.store({"mets.xml": restricted_mets.replace(b"Edited", b"Edited again")})
    assert b"Embargo" not in site.retrieve("asset-1", "fullmetadata").path.read_bytes()
    assert site.ingest(during, "copy").outcome == "stored" and outcome(site, "copy") == "restricted"


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ({}, "restricted"),
        ({"act": "Publish", "restriction": "conditional", "end": "2999"}, "restricted"),
        ({"act": "display", "restriction": "Reading room only", "end": ""}, "restricted"),
        ({"end": "01/02/2003"}, "restricted"),
        ({"start": "2010", "end": "2005"}, "restricted"),
        ({"end": "2001-02"}, "delivered"),
        ({"start": "2999"}, "delivered"),
        ({"act": "delete"}, "delivered"),
        ({"restriction": "Allow", "end": ""}, "delivered"),
    ],
)
def test_rights_in_a_mets_restrict_by_their_act_and_term(site, said, expected):
    site.store(native(extra=rights(**said)))
    assert outcome(site) == expected


def test_a_statement_about_a_file_follows_it_and_only_a_command_ends_it(site):
    document = mets(extra=rights()).replace(b'<file ID="F0"', b'<file ADMID="R" ID="F0"')
    site.store({"mets.xml": document, **below("content", FILES)})
    assert [outcome(site, "asset-1", type_) for type_ in TYPES].count("restricted") == 3
    assert outcome(site, file="content/letter.txt") == "restricted"
    assert outcome(site, file="scans/page 1.txt") == "delivered"
    rest = {"scans/page 1.txt": FILES["scans/page 1.txt"]}
    site.store(rest | {"renamed.txt": FILES["letter.txt"]}, id="asset-1")
    assert outcome(site, file="renamed.txt") == "restricted"
    site.store(rest, id="asset-1")
    its_mets = site.retrieve("asset-1", "fullmetadata").path.read_bytes()
    site.store({"mets.xml": its_mets.replace(b"Letters", b"Edited")})
    assert (outcome(site), outcome(site, version=1)) == ("delivered", "restricted")
    site.restrict("asset-1", lift=True)
    site.store({"mets.xml": document, **below("content", FILES)})
    assert site.content() == FILES


def test_rights_in_other_packages_restrict_too(site):
    site.store(transfer(rights=EMBARGO), id="t")
    site.store(aip())
    premis = f'<premis xmlns="info:lc/xmlns/premis-v2"><rights>{statement()}</rights></premis>'.encode()
    reference = (
        '<amdSec><digiprovMD ID="R"><mdRef LOCTYPE="URL" MDTYPE="PREMIS" xlink:href="p.xml"/></digiprovMD></amdSec>'
    )
    for id, section in (("wrapped", rights()), ("referred", reference)):
        members = dspace({"a.txt": b"a", "b.txt": b"b"}, id=id) | {"p.xml": premis}
        linked = members["mets.xml"].replace(b'ID="b0"', b'ID="b0" ADMID="R"')
        site.store(members | {"mets.xml": linked.replace(b"<fileSec>", section.encode() + b"<fileSec>")})
    for id, path in (("t", "objects/log.txt"), (UUID, "objects/log.txt"), ("wrapped", "a.txt"), ("referred", "a.txt")):
        assert [one.path for one in site.show(id).restrictions] == [path]
        assert (outcome(site, id), outcome(site, id, "fullmetadata")) == ("restricted", "delivered")


def test_collections_nest_and_restrict_all_below_even_without_a_catalogue(site):
    site.add_collection("top", "Harbour Board")
    site.add_collection("sub", "Harbour minutes", "top")
    site.store(native(title="Harbour"), collection="sub")
    site.store(native(id="loose", title="Harbour"))
    site.restrict("top", "Closed")
    assert codes(site.store(native(MORE, title="Harbour"), collection="top").warnings) == ["collection-kept"]
    listed, size = site.collections(), sum(map(len, MORE.values()))
    assert [(c.external_id, c.parent, c.assets, c.files, c.bytes, c.restricted) for c in listed] == [
        ("top", None, 1, 3, size, True),
        ("sub", "top", 1, 3, size, True),
    ]
    lose_the_catalogue(site)
    assert (outcome(site, version=1), outcome(site, "loose")) == ("restricted", "delivered")
    assert (site.rebuild().assets, site.collections()) == (2, listed)
    assert (site.list().total, site.search("harbour").total, site.status().assets) == (2, 2, 2)
    assert [hit.external_id for hit in site.search("harbour", collection="top")] == ["asset-1"]
    shown = site.show("asset-1")
    assert (shown.collection, [one.set_on for one in shown.restrictions]) == ("sub", ["top"])
    assert codes(site.restrict("asset-1", lift=True).warnings) == ["restricted"]
    assert (site.move("sub", None).outcome, outcome(site), outcome(site, "sub")) == ("moved", "delivered", "not_found")
    assert site.send(native(id="loose", title="Harbour"), collection="top").outcome == "metadata_updated"
    assert site.add_collection("top", "Port Authority").outcome == "retitled"
    assert (outcome(site, "loose"), site.show("top").title) == ("restricted", "Port Authority")
    assert_valid_bag(site.aip("sub"))
    assert_valid_ocfl(site.home / "storage", 4)


def test_cycles_shared_ids_and_unknown_collections_are_refused(site):
    site.add_collection("a", "A")
    site.add_collection("b", "B", "a")
    site.store(native())
    for refused, code in (
        (lambda: site.move("a", "b"), "collection-cycle"),
        (lambda: site.move("a", "a"), "collection-cycle"),
        (lambda: site.add_collection("a", "A", "b"), "collection-cycle"),
        (lambda: site.add_collection("asset-1", "A"), "id-taken"),
        (lambda: site.move("b", "asset-1"), "id-taken"),
        (lambda: site.move("asset-1", "c"), "not-found"),
    ):
        with pytest.raises(ContentError) as error:
            refused()
        assert codes(error.value.problems) == [code]
    assert codes(site.refuse(native(id="a"))) == ["id-taken"]
    assert codes(site.refuse(native(id="new"), collection="c")) == ["not-found"]
    with pytest.raises(UnknownAsset):
        site.search(collection="asset-1")


def test_a_collection_is_repaired_and_while_it_cannot_be_read_nothing_is_delivered(site):
    site.add_collection("c", "C")
    [file] = site.stored_files("curation.xml")
    site.store(native(), collection="c")
    flip(file)
    assert {one.external_id: one.outcome for one in site.audit(all=True)} == {"c": "repaired", "asset-1": "good"}
    flip(file)
    (file.parent / "v1.parity").unlink()
    assert (outcome(site), outcome(site, override="Rescue")) == ("damaged", "delivered")
    shutil.rmtree(file.parents[3])
    lose_the_catalogue(site)
    refused = site.retrieve("asset-1")
    assert (refused.outcome, refused.path) == ("damaged", None)


def test_a_sip_cannot_end_a_restriction_that_is_damaged_or_lost(site):
    site.configure(storage__parity=False).store(native())
    site.restrict("asset-1", "Embargo")
    flip(site.stored_files("curation.xml")[0])
    lose_the_catalogue(site)
    assert outcome(site) == "damaged"
    assert "restricted" in codes(site.store(native(MORE)).warnings)
    assert outcome(site) == "restricted"


def of_dspace(type_, number, parent, title, files=None):
    members = dspace(files or {}, title, f"hdl:1/{number}")
    link = f'<div TYPE="AIP Parent Link"><mptr LOCTYPE="HANDLE" xlink:href="1/{parent}"/></div>'
    document = members["mets.xml"].decode().replace("OBJID", f'TYPE="DSpace {type_}" OBJID')
    children = '<structMap><div><mptr LOCTYPE="URL" xlink:href="ITEM@1-9.zip"/></div></structMap>'
    document = document.replace("</mets>", f"{children * (not files)}<structMap>{link}</structMap></mets>")
    return members | {"mets.xml": document.encode()}


@pytest.mark.parametrize("order", [1, -1], ids=["parents first", "items first"])
def test_dspace_packages_become_collections_in_any_order(site, order):
    sent = [
        of_dspace("COMMUNITY", 1, 0, "Science"),
        of_dspace("COLLECTION", 2, 1, "Theses"),
        of_dspace("ITEM", 3, 2, "Herons", {"a.txt": b"a"}),
    ]
    for members in sent[::order]:
        site.store(members)
    assert [(c.title, c.parent, c.assets) for c in site.collections()] == [
        ("Science", None, 1),
        ("Theses", "hdl:1/1", 1),
    ]
    assert [asset.title for asset in site.list()] == ["Herons"]
    assert (site.send(sent[1]).outcome, site.content("hdl:1/2")) == ("duplicate", sent[1])


def test_a_held_sip_keeps_its_collection(site):
    site.add_collection("c", "C")
    held = site.configure(formats__review=["text/*"]).send(native(), collection="c")
    assert (site.accept(held.ingest_id).outcome, site.show("asset-1").collection) == ("stored", "c")


def test_a_row_names_its_collection_or_takes_that_of_the_delivery(site):
    for id in ("usual", "special"):
        site.add_collection(id, id)
    sheet = b"id,collection\na,\nb,special\nc,unknown\n"
    folder = site.package({"items.csv": sheet} | {f"{id}/f.txt": id.encode() for id in "abc"}, "delivery")
    for dry_run, good in ((True, "valid"), (False, "stored")):
        results = site.batch(folder, folder / "items.csv", collection="usual", dry_run=dry_run)
        assert [one.outcome for one in results] == [good, good, "rejected"]
    assert [(site.show(id).collection, site.show(id).fields) for id in "ab"] == [("usual", {}), ("special", {})]


def test_postgresql_and_sqlite_give_the_same_totals_and_hits(site, database):
    site.add_collection("top", "Top")
    site.add_collection("sub", "Sub", "top")
    site.store(native(), collection="sub")
    site.restrict("sub", "Closed", until="2999-12-31")
    assert [(c.assets, c.restricted) for c in site.collections()] == [(1, False), (1, True)]
    assert (site.search("letters", collection="top").total, len(site.show("asset-1").restrictions)) == (1, 1)


def test_the_commands_restrict_and_refuse_with_status_3(site):
    def run(*arguments):
        return CliRunner().invoke(app, ["--home", str(site.home), *arguments])

    site.add_collection("c", "C")
    site.store(native(), collection="c")
    done = run("restrict", "c", "--until", "2999-12-31", "--reason", "Closed", "--json")
    assert (done.exit_code, json.loads(done.stdout)["outcome"]) == (0, "restricted")
    refused = run("retrieve", "asset-1", "--json")
    assert (refused.exit_code, json.loads(refused.stdout)["outcome"]) == (3, "restricted")
    assert "2999-12-31" in run("show", "asset-1").stdout


def test_the_lift_column_has_no_id_that_could_be_broken_across_lines(site):
    site.add_collection("harbour", "Harbour")
    site.store(native(), collection="harbour")
    for id in ("harbour", "asset-1"):
        site.restrict(id, "Donor")
    with running(site) as desk:
        page = html.fromstring(desk.browser("archivist").get("/asset/manage?id=asset-1").text)
    assert page.xpath("//td[@class='tight']/a[contains(@href, 'harbour')]/text()") == ["At the collection"]


def test_while_a_location_is_away_a_request_for_deletion_takes_down_what_cannot_be_restricted(site):
    site.configure(storage__locations=["./storage", "./second"]).store(native())
    (site.home / "second").rename(site.home / "away")
    with pytest.raises(SystemFault):
        site.restrict("asset-1", "Takedown")
    site.request_deletion("asset-1", reason="Takedown")
    assert outcome(site) == "withdrawn"
