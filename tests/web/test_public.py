"""The public site, as visitors, viewers and harvesters use it."""

import ast
import csv
import io
import re
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
from lxml import etree
from oaipmh_scythe import Scythe
from PIL import Image

from gumleaf.access import links
from gumleaf.base import clock
from gumleaf.base.problems import UsageError
from gumleaf.catalogue.search import Filters
from gumleaf.cli import demo_book
from gumleaf.web.public import oai
from tests.conftest import needed
from tests.deletion.traces import as_
from tests.support import samples, servers
from tests.support.packages import native
from tests.support.site import codes
from tests.web.sites import address, item, manifest, published, services

_READ_A_MANIFEST = """import json, sys, iiif_prezi3
for one in json.load(sys.stdin):
    getattr(iiif_prezi3, one["type"])(**one)"""


@pytest.fixture
def public(site):
    with published(site) as client:
        yield client


def tool(name):
    with needed(servers.installed(name)) as path:
        return path


def book(site, **options):
    result = site.ingest(demo_book.write(site.folder / "book", "book"), **{"audience": "public"} | options)
    assert result.outcome == "stored", result.problems


def saved(picture, format="PNG", **options):
    picture.save(data := io.BytesIO(), format, **options)
    return data.getvalue()


def seen(client, address):
    return Image.open(io.BytesIO(client.get(address).raise_for_status().content))


def test_visitors_see_the_descriptions_of_files_and_folders_but_nothing_hidden(site, public):
    files = {"box/a.png": saved(Image.new("RGB", (8, 8))), "box/b.bin": b"\0b", "diary.txt": b"d", "logs/run": b"r"}
    site.store(files, id="asset-1", audience="public")
    site.edit("asset-1", path="box", fields={"title": "Narwhal <b>", "relation": "Zebra, see diary.txt"})
    site.edit("asset-1", path=["box/a.png", "box/b.bin"], fields={"title": "Walrus"})
    site.edit("asset-1", path=["diary.txt", "logs/run"], fields={"title": "Zebra"})
    site.restrict("asset-1", "Donor's wish", path="diary.txt", hide=True)
    for query in ({}, {"path": "box/b.bin"}):
        page = public.get(item("asset-1"), params=query).text
        assert "Walrus" in page and "Narwhal &lt;b&gt;" in page and "Zebra" not in page
    assert "?path=box%2Fb.bin" in public.get(item("asset-1"), params={"view": "files"}).text
    for path in ("diary.txt", "logs/run"):
        assert "Zebra" not in public.get(item("asset-1"), params={"path": path}).text


def test_iiifs_validators_pass_the_pictures_at_level_2_and_the_manifests(site, public):
    validator = Path(tool("iiif-validate.py"))
    [source] = validator.parents[1].glob("lib/*/site-packages/iiif_validator/validator.py")
    colours = ast.literal_eval(re.search(r"colorInfo = (\[\[.*?\]\])", source.read_text(), re.DOTALL)[1])
    squares = Image.new("RGB", (10, 10))
    squares.putdata([colours[x][y] for y in range(10) for x in range(10)])
    files = {"squares.png": saved(squares.resize((1000, 1000), Image.NEAREST)), "z.pdf": samples.pdf("One", "Two")}
    site.add_collection("box", "A <b>box</b>", audience="public")
    site.store(native(files), collection="box", fields={"rights": "<i>Free</i>"})
    site.store(native({"a.mp4": samples.film(), "b.txt": b"Text"}, "film"), collection="box")
    site.store(native(id="text"), collection="box")
    book(site, collection="box")
    prefix, _, name = services(public, "asset-1")[0].removeprefix(f"{public.url}/").rpartition("/")
    where = ["-s", public.url.removeprefix("http://"), "-p", prefix, "-i", name]
    ran = subprocess.run([validator, *where, "--version", "3.0", "--level", "2"], capture_output=True, text=True)
    assert (ran.returncode, len(re.findall("test .* PASS", ran.stderr)) >= 30) == (0, True), ran.stderr

    addresses = [
        *map(manifest, ("asset-1", "film", "text", "book")),
        "/iiif/collection",
        site.show("box").public.manifest,
    ]
    documents = [public.get(one).raise_for_status() for one in addresses]
    listed = f"[{','.join(one.text for one in documents)}]"
    subprocess.run([validator.with_name("python"), "-c", _READ_A_MANIFEST], input=listed, text=True, check=True)
    pictures, film, _, guide, top, box = (one.json() for one in documents)
    assert [one["label"]["none"] for one in guide["items"]] == [["Title page"], ["1"], ["2"], ["3"]]
    ranges = [(one["label"]["none"][0], len(one["items"])) for one in guide["structures"]]
    assert ranges == [("The approach", 2), ("The harbour", 1)]
    assert (film["items"][0]["duration"] > 0, len(top["items"]), len(box["items"])) == (True, 1, 4)
    assert pictures["requiredStatement"]["value"]["none"] == ["<span>&lt;i&gt;Free&lt;/i&gt;</span>"]
    page = public.get(f"{services(public, 'asset-1')[2]}/info.json").json()
    assert (page["width"], page["height"]) == (pictures["items"][2]["width"], pictures["items"][2]["height"])


def test_tiles_of_any_scan_show_it_upright_and_where_they_say(site, public):
    picture = Image.new("RGB", (1301, 2100), "white")
    picture.paste("red", (1024, 2048, 1301, 2100))
    (turned := Image.Exif())[274] = 6
    picture.paste("blue", (512, 1024, 1024, 1536))
    files = {
        "1.tif": saved(picture, "TIFF"),
        "2.jp2": saved(picture, "JPEG2000"),
        "3.jpg": saved(picture.rotate(90, expand=True), "JPEG", exif=turned),
        "4.png": saved(picture.convert("RGBA")),
        "5.tif": saved(picture.convert("CMYK"), "TIFF"),
    }
    site.store(native(files), audience="public")
    assert {(one["width"], one["height"]) for one in public.get(manifest("asset-1")).json()["items"]} == {(1301, 2100)}
    for service in services(public, "asset-1"):
        for region, size in (("1024,2048,277,52", (277, 52)), ("1024,2048,277,52", (139, 26)), ("full", (163, 263))):
            tile = seen(public, f"{service}/{region}/{size[0]},{size[1]}/0/default.jpg")
            red, green, _ = tile.getpixel((size[0] - 9, size[1] - 3))
            assert (tile.size, red > 200, green < 70) == (size, True, True), (service, region)
        for region in ("512,1024,512,512", "0,1024,1024,1024"):
            red, _, blue = seen(public, f"{service}/{region}/512,512/0/default.jpg").getpixel((400, 100))
            assert (red < 40, blue > 200) == (True, True), (service, region)
        assert seen(public, f"{service}/0,0,512,512/512,/0/default.jpg").getpixel((9, 9)) == (255, 255, 255)
    refused = ("full/^3001,/0", "full/0,/0", "0,0,0,0/max/0", "9999,0,5,5/max/0", "full/max/45", "full/1302,/0")
    assert {public.get(f"{service}/{one}/default.jpg").status_code for one in refused} == {400}


def test_a_kitodo_export_is_stored_and_read_in_its_own_order(site, public):
    folder = demo_book.write(site.folder / "book", "book")
    remote = '<fileGrp USE="DEFAULT"><file ID="web"><FLocat LOCTYPE="URL" x:href="https://example.org/1.jpg"/></file>'
    mets = (folder / "mets.xml").read_text().replace("</fileSec>", f"{remote}</fileGrp></fileSec>")
    (folder / "mets.xml").write_text(mets)
    assert codes(site.ingest(folder).problems) == ["file-remote"], "It is of no page that the package has"
    (folder / "mets.xml").write_text(mets.replace('<fptr FILEID="scans-p1"/>', '<fptr FILEID="web"/>'))
    assert codes(site.ingest(folder).problems) == ["file-remote"], "The package has only the text of its page"
    (folder / "mets.xml").write_text(
        mets.replace('<fptr FILEID="scans-p1"/>', '<fptr FILEID="scans-p1"/><fptr FILEID="web"/>')
    )
    whole = (folder / "mets.xml").read_text()
    for lacking in (whole.replace('"DEFAULT"', '"MASTER"'), whole.replace('"MASTER"', '"THUMBS"')):
        (folder / "mets.xml").write_text(lacking)
        assert codes(site.ingest(folder).problems) == ["file-remote"], "The package lacks the best picture"
    (folder / "mets.xml").write_text(whole)
    stored = site.ingest(folder, audience="public")
    assert (stored.outcome, "file-remote" in codes(stored.warnings)) == ("stored", True)
    read = public.get(item("book"), params={"path": "text/p3.txt", "q": "ferry"}, follow_redirects=True)
    assert (read.url.params["p"], "<mark>ferry</mark>" in read.text, "SHA-256" in read.text) == ("4", True, False)


@pytest.mark.parametrize(
    ("divisions", "expected"),
    [
        ('<div TYPE="book"><fptr FILEID="c"/><fptr FILEID="a"/><fptr FILEID="b"/></div>', "cab"),
        ('<div><div TYPE="letter"><fptr FILEID="c"/><div><fptr FILEID="a"/></div></div></div>', "cab"),
        ('<div><div TYPE="page"><fptr FILEID="b"/><div TYPE="area"><fptr FILEID="b"/></div></div></div>', "bac"),
        (
            '<div><div ORDER="10"><fptr FILEID="a"/></div><div ORDER="9"><fptr><area FILEID="c"/></fptr></div></div>',
            "cab",
        ),
    ],
    ids=["one division", "nested", "a part of a page", "by number"],
)
def test_every_picture_of_a_mets_is_a_page_once(site, divisions, expected):
    files = "".join(f'<file ID="{one}"><FLocat LOCTYPE="URL" x:href="{one}.png"/></file>' for one in "abc")
    mets = f"""<mets xmlns="http://www.loc.gov/METS/" xmlns:x="http://www.w3.org/1999/xlink" OBJID="book">
    <fileSec><fileGrp>{files}</fileGrp></fileSec><structMap>{divisions}</structMap></mets>"""
    site.store({"mets.xml": mets.encode()} | {f"{one}.png": samples.picture("PNG", ord(one)) for one in "abc"})
    assert "".join(page.shown.path[0] for page in site.reading_room().book("book").pages) == expected


def test_a_packages_own_mets_tells_visitors_nothing_of_a_hidden_page(site, public):
    folder = demo_book.write(site.folder / "book", "book")
    mets = (folder / "mets.xml").read_text().replace("The harbour", "Zqchapter")
    agent = '<metsHdr><agent ROLE="CREATOR"><name>Zqagent</name></agent></metsHdr><dmdSec'
    (folder / "mets.xml").unlink()
    (folder / "meta.xml").write_text(mets.replace("<dmdSec", agent, 1))
    site.ingest(folder)
    site.examine()
    site.set_audience("book", "public", masters=True)
    [warning] = site.restrict("book", "Private", path="scans/p3.jpg", hide=True).warnings
    assert (warning.code, "text/p3.txt" in warning.message) == ("page-partly-open", True)
    assert site.search("zqagent") and "The Harbour Board" in public.get("/search?q=board").text
    at = item("book")
    for address_ in (at, f"{at}?path=meta.xml", f"{at}/file?path=meta.xml", manifest("book"), "/search?q=zq*"):
        assert not re.findall("Zq[a-z]+|p3.jpg", public.get(address_).text), address_


def test_a_sets_harvester_learns_of_what_is_moved_in_and_taken_down(site, public):
    for name, audience in (("box", "public"), ("other", "public"), ("kept", "staff")):
        site.add_collection(name, name, audience=audience)
    site.add_collection("ships", "Ships", "other")
    site.store(native(), collection="ships")

    def told(collection):
        query = {"verb": "ListIdentifiers", "metadataPrefix": "oai_dc", "set": address(collection)}
        return [
            one.get("status") for one in etree.fromstring(public.get("/oai", params=query).content).iter("{*}header")
        ]

    assert (told("box"), told("other")) == ([], [None])
    site.move("ships", "box")
    assert told("box") == [None]
    site.move("ships", "kept")
    assert (told("box"), told("kept")) == (["deleted"], [])


TAKEDOWNS = {
    "audience": lambda site: site.set_audience("box", "readers"),
    "hidden": lambda site: site.restrict("box", "A complaint", hide=True),
    "withdrawn": lambda site: site.request_deletion("asset-1", "A complaint"),
}


@pytest.mark.parametrize("way", TAKEDOWNS)
def test_one_takedown_clears_every_page_tile_feed_and_cache(site, public, way):
    site.add_collection("box", "A box", audience="public")
    site.store(native({"1.png": samples.picture("PNG")}, title="Cormorants"), collection="box")
    [service], at = services(public, "asset-1"), item("asset-1")
    own = [at, f"{at}/thumbnail", f"{at}/cover.jpg", manifest("asset-1"), f"{service}/info.json"]
    tile = public.get(f"{service}/full/max/0/default.jpg").raise_for_status()
    again = {"url": tile.url, "headers": {"If-None-Match": tile.headers["etag"]}}
    lists = ["/", "/search?q=corm*", "/oai?verb=ListRecords&metadataPrefix=oai_dc"]
    site.store(native(id=address("asset-1"), title="Its id is the other's address"), audience="public")
    assert "Cormorants" in public.get(at).text
    assert {public.get(one).status_code for one in own} == {200} and public.get(**again).status_code == 304
    assert all("Cormorants" in public.get(one).text for one in lists) and at in public.get("/sitemap.xml").text
    TAKEDOWNS[way](site)
    assert {public.get(one).status_code for one in own} | {public.get(**again).status_code} <= {404, 410}
    assert not any("Cormorants" in public.get(one).text for one in lists) and at not in public.get("/sitemap.xml").text
    assert 'status="deleted"' in public.get(lists[-1]).text
    assert (list(site.home.glob("previews/*/*")), site.show("asset-1").public) == ([], None)


def test_masters_are_offered_only_by_choice_and_that_outlasts_the_catalogue(site, public):
    site.add_collection("box", "A box", audience="public")
    site.store(native({"1.png": samples.picture("PNG"), "2.mp4": samples.film()}), collection="box")

    def offered():
        statuses = [
            public.get(f"{item('asset-1')}/file", params={"path": one}).status_code for one in ("1.png", "2.mp4")
        ]
        return *statuses, "file?path=1.png" in public.get(item("asset-1")).text

    assert offered() == (403, 200, False)
    site.set_audience("box", "public", masters=True)
    for path in site.home.glob("catalogue.db*"):
        path.unlink()
    site.rebuild()
    assert offered() == offered() == (200, 200, True)
    assert len([one for one in site.log("asset-1") if one.actor == "the public"]) <= 2, "Visitors cannot fill the log"
    site.set_audience("asset-1", "public")
    assert offered() == (403, 200, False)
    with pytest.raises(UsageError):
        site.set_audience("box", "readers", masters=True)


def test_an_archivist_sees_what_will_become_public_before_it_does(site, desk, public):
    site.add_collection("box", "A box")
    site.add_collection("kept", "Kept", "box", audience="staff")
    for id, collection in (("open", "box"), ("hidden", "box"), ("below", "kept")):
        site.store(native({"a.txt": b"A", "b.txt": b"B", "c.txt": b"C"}, id), collection=collection)
    site.restrict("hidden", "Private", hide=True)
    site.restrict("open", "Private", path="a.txt", hide=True)
    site.restrict("open", "Private", path="b.txt")
    assert [(one.external_id, one.files, one.open_files) for one in site.if_public("box")] == [
        ("box", 0, 0),
        ("open", 2, 1),
    ]
    browser = desk.browser("archivist")

    def publish(shown=""):
        seen = {"seen": found[1]} if (found := re.search('name="seen" value="(.*?)"', shown)) else {}
        form = {"csrf": browser.csrf, "audience": "public", **seen}
        return browser.post("/asset/audience?id=box", data=form, follow_redirects=True).text

    first = publish()
    site.store(native(id="late"), collection="box")
    second = publish(first)
    assert "It has changed since you looked" in second and public.get(item("box")).status_code == 404
    publish(second)
    servers.wait_for(lambda: site.show("box").public, "the job")
    rows = list(csv.DictReader(io.StringIO("".join(links.as_csv("archivesspace", site.links("box"))))))
    assert sorted(one["digital_object_id"] for one in rows) == ["late", "open"]
    assert {public.get(one["file_version_file_uri"]).status_code for one in rows} == {200}


def test_facets_count_what_their_filters_find_and_hits_open_at_the_page(site, public):
    site.add_collection("port", "The harbour", audience="public")
    site.add_collection("ships", "Ships", "port")
    report = {"r.pdf": samples.pdf("One", "", "The harbour ferry", "sails"), "harbour.png": samples.picture("PNG")}
    site.store(native(report, "a"), collection="ships", fields={"creator": ["Ada", "Bo"], "date": "1899/1901"})
    site.store(native({"n.txt": b"Harbour"}, "b"), collection="port", fields={"creator": "Ada", "date": "1901"})
    site.store(native({"n.txt": b"Harbour"}, "closed"), fields={"creator": "Ada", "subject": "Secret"})
    site.examine()
    room = site.seen_by(None).reading_room()
    found = room.find("harbour", Filters(), 10, 0)
    assert {name: {one.label: one.assets for one in some} for name, some in found.facets.items()} == {
        "collection": {"The harbour": 2},
        "creator": {"Ada": 2, "Bo": 1},
        "years": {"1899": 1, "1900": 1, "1901": 2},
        "format": {"PDF": 1, "Pictures": 1, "Text": 1},
    }
    for name, choice in ((name, one) for name, some in found.facets.items() for one in some):
        assert f"<h2>{choice.assets} item" in public.get("/search", params={"q": "harbour", name: choice.value}).text
    assert [one.external_id for one in found.collections] == ["port"]
    assert [one.label for one in room.find("", Filters(collection="port"), 1, 0).facets["collection"]] == ["Ships"]
    files = [(one.path, one.page) for one in site.search_files("harbour", collection="ships")]
    assert files == [("harbour.png", None), ("r.pdf", 3)]
    assert [one.page for one in site.search_files('"ferry sails"')] == [3]
    opened = re.search(r'href="([^"]*r\.pdf[^"]*)"', public.get("/search?q=ferry").text)[1].replace("&amp;", "&")
    assert "r, page 3" in public.get(opened, follow_redirects=True).text


def test_a_harvester_gets_every_record_once_while_the_archive_changes(site, public, monkeypatch):
    monkeypatch.setattr(oai, "PAGE", 2)
    site.add_collection("box", "A box", audience="public")
    names = sorted((f"item-{number}" for number in range(7)), key=address)
    for name in names:
        site.store(native(id=name, title=f"<{name}> &"), collection="box")
    site.store(native(id="embargoed"), collection="box")
    site.restrict("embargoed", "Not yet", until=clock.now().date(), hide=True)
    site.store(native(id="never public"))
    name_of = {address(one): one for one in (*names, "embargoed", "new", "never public")}

    def harvested(records):
        return sorted((name_of[one.header.identifier[-36:]], one.deleted) for one in records)

    with Scythe(f"{public.url}/oai") as harvester:
        records = harvester.list_records(metadata_prefix="oai_dc")
        got = [next(records) for _ in range(3)]
        site.edit(names[0], fields={"title": "Changed behind the harvest"})
        site.edit(names[5], fields={"title": "Changed ahead of it"})
        with as_(site, "ada"):
            request = site.request_deletion(names[6], "A takedown").request_id
        site.approve_deletion(request)
        got += records
        assert harvested(got) == sorted((one, one == names[6]) for one in names)
        assert got[1].metadata["title"] == [f"<{names[1]}> &"] and got[5].metadata["title"] == ["Changed ahead of it"]

        tomorrow = clock.now() + timedelta(days=1)
        for module in ("catalogue.conditions", "catalogue.publishing"):
            monkeypatch.setattr(f"gumleaf.{module}.now", lambda: tomorrow)
        site.store(native(id="new"), audience="public")
        later = harvester.list_records(metadata_prefix="oai_dc", from_=f"{tomorrow:%Y-%m-%d}")
        assert harvested(later) == sorted((one, False) for one in (names[0], "embargoed", "new"))
        [box] = harvester.list_sets()
        assert len(list(harvester.list_identifiers(metadata_prefix="oai_dc", set_=box.setSpec))) == 8
        assert harvester.identify().deletedRecord == "transient"
    for query, code in {
        "": "badVerb",
        "verb=ListRecords": "badArgument",
        "verb=ListRecords&metadataPrefix=oai_dc&from=2020-02-30": "badArgument",
        "verb=ListRecords&metadataPrefix=marc": "cannotDisseminateFormat",
        "verb=ListRecords&resumptionToken=%01": "badResumptionToken",
        "verb=ListRecords&metadataPrefix=oai_dc&until=2001-01-01": "noRecordsMatch",
        f"verb=GetRecord&metadataPrefix=oai_dc&identifier=oai:127.0.0.1:{address('never public')}": "idDoesNotExist",
    }.items():
        answer = public.post("/oai", content=query, headers={"Content-Type": "application/x-www-form-urlencoded"})
        assert etree.fromstring(answer.content).find("{*}error").get("code") == code


def test_a_visitor_keeps_to_the_limits_and_can_change_nothing(site, public, monkeypatch):
    noise = {f"{n}.png": saved(Image.effect_noise((600, 600), 60 + n)) for n in range(12)}
    site.store(native(noise), audience="public")
    site.configure(downloads__max_previews="1 MB")
    for service in services(public, "asset-1"):
        assert seen(public, f"{service}/full/max/0/default.jpg").size == (600, 600)
    assert 0 < sum(one.stat().st_size for one in site.home.glob("previews/*/*")) <= 1_000_000
    assert {public.post(one).status_code for one in ("/sign-in", "/deposits", "/api/v1/ingests", "/")} == {404, 405}

    site.configure(public__requests_per_minute=25)
    monkeypatch.setattr("gumleaf.web.public.visitors.now", lambda: clock.EPOCH)
    assert [public.get("/search").status_code for _ in range(3)] == [200, 200, 429]
    assert public.get("/search", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 200
    site.configure(public__url=" ")
    assert public.get("/", headers={"X-Forwarded-For": "192.0.2.2"}).status_code == 404
