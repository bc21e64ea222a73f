import codecs
import re
import zipfile
from io import BytesIO

import pytest
from lxml import etree

from gumleaf.aip.reader import temporary_mets
from gumleaf.metadata.description import describe
from gumleaf.metadata.editing import for_dip
from gumleaf.metadata.fingerprint import fingerprint
from gumleaf.metadata.marks import Origin
from gumleaf.metadata.rules import broken_by
from gumleaf.model import ids
from gumleaf.model.names import nfc
from tests.support import packages
from tests.support.judges import assert_valid_xml
from tests.support.packages import FILES, native, update
from tests.support.site import codes

TEXT = packages.mets(id="Müller-1", title="Größe und Gewicht").decode()
SAVED_AS = {
    "bom": codecs.BOM_UTF8 + TEXT.encode(),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "utf-16": TEXT.replace("UTF-8", "UTF-16").encode("utf-16"),
    "utf-16 by Notepad": TEXT.encode("utf-16"),
    "latin-1": TEXT.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "windows-1252": TEXT.replace("UTF-8", "windows-1252").encode("cp1252"),
    "references": TEXT.encode("ascii", "xmlcharrefreplace"),
    "decomposed": TEXT.replace("ü", "u\u0308").replace("ö", "o\u0308").encode(),
    "prefix": re.sub(r"<(/?)(?=\w+[ />])", r"<\1m:", TEXT)
    .replace("xmlns=", "xmlns:m=")
    .replace("lmer", "other")
    .encode(),
    "spaces round the id": TEXT.replace(">Müller-1<", ">\n   Müller-1\u00a0\n<").encode(),
    "upper-case checksums": re.sub(r'CHECKSUM="\w+"', lambda match: match[0].upper(), TEXT).encode(),
    "sha256": TEXT.replace("SHA-256", "sha256").encode(),
    "indented": TEXT.replace("><", ">\n\t<").encode(),
    "plain doctype": TEXT.replace("<mets ", "<!DOCTYPE mets>\n<mets ").encode(),
}


def with_mets(document):
    return native() | {"mets.xml": document}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_mets_says_the_same_however_it_was_saved_and_so_does_that_of_its_dip(way):
    plain, saved = (temporary_mets([one], "mets.xml") for one in (TEXT.encode(), SAVED_AS[way]))
    in_a_dip = temporary_mets(for_dip(saved, "Müller-1", Origin(ids.asset_id("Müller-1"), 1, 1)), "mets.xml")
    assert (nfc(saved.summary.own_id), nfc(describe(saved).title)) == ("Müller-1", "Größe und Gewicht")
    assert list(broken_by(saved)) == []
    assert len({fingerprint(one, "Müller-1") for one in (plain, saved, in_a_dip)}) == 1


@pytest.mark.parametrize("way", ["bom", "utf-16 by Notepad", "decomposed", "prefix", "upper-case checksums", "sha256"])
def test_a_sip_gives_the_same_result_however_its_mets_was_saved(site, way):
    assert site.store(with_mets(SAVED_AS[way])).warnings == []
    assert [hit.external_id for hit in site.search("grosse")] == ["Müller-1"]
    assert site.send(with_mets(TEXT.encode())).outcome == "duplicate"
    assert site.ingest(site.retrieve("Müller-1").path).outcome == "duplicate"


@pytest.mark.parametrize(
    ("document", "words"),
    [
        (TEXT.replace("</fileSec>", "").encode(), r"line \d+, column \d+.*mismatch"),
        (TEXT.encode("latin-1"), r"line 4, column \d+.*encoding"),
        (b"\n" + TEXT.encode(), r"line 2.*declaration"),
        (b"", r"line 1.*empty"),
    ],
)
def test_malformed_xml_is_rejected_with_line_column_and_cause(site, document, words):
    [problem] = site.refuse(with_mets(document))
    assert problem.code == "xml-malformed" and re.search(words, problem.message)


def test_entities_are_never_expanded_or_fetched(site, receiver):
    (secret := site.folder / "secret").write_text("classified")
    laughs = (
        '<!ENTITY e0 "ha">'
        + "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
        + '<!ENTITY x "&e11;">'
    )
    for definition in (
        f'<!ENTITY x SYSTEM "{secret.as_uri()}">',
        f'<!ENTITY x SYSTEM "{receiver.url}">',
        '<!ENTITY x "y">',
        laughs,
    ):
        for old, new in (("Gewicht", "&x;"), ('OBJID=""', 'OBJID="&x;"')):
            document = TEXT.replace("<mets ", f"<!DOCTYPE mets [{definition}]><mets ").replace(old, new)
            assert codes(site.refuse(with_mets(document.encode()))) == ["xml-entities"]


@pytest.mark.parametrize("algorithm", ["MD5", "SHA-1", "SHA-256", "SHA-384", "SHA-512"])
@pytest.mark.parametrize("mets_last", [False, True])
def test_each_algorithm_is_verified(site, algorithm, mets_last):
    members = dict(sorted(native(algorithm=algorithm).items(), reverse=not mets_last))
    wrong = members | {"content/letter.txt": FILES["letter.txt"].upper()}
    assert codes(site.refuse(wrong, name="s.tar.gz")) == ["checksum-mismatch"]
    assert site.store(members, "s.tar.gz").warnings == []


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [("SHA-256", "TIGER", "cannot compute TIGER"), (r' CHECKSUM\w*="[^"]*"', "", "no checksum")],
)
def test_a_checksum_that_cannot_be_verified_is_a_warning_that_says_so(site, old, new, words):
    result = site.store(with_mets(re.sub(old, new, TEXT).encode()))
    assert [(w.code, words in w.message) for w in result.warnings] == [("checksum-unverified", True)] * 2
    assert "No checksum was verified" in [step.message for step in result.steps]


def test_one_rejection_lists_every_problem_and_leaves_the_sip_untouched(site):
    members = native({"missing": b"1", "changed": b"2", "grown": b"3"})
    del members["content/missing"]
    sip = site.package(
        members | {"content/changed": b"x", "content/grown": b"33", "content/unlisted": b"4", "README": b"5"}
    )
    before = sip.read_bytes(), sip.stat().st_mtime_ns
    assert {(str(p.code), p.path) for p in site.refuse(sip)} == {
        ("file-missing", "content/missing"),
        ("checksum-mismatch", "content/changed"),
        ("checksum-mismatch", "content/grown"),
        ("size-mismatch", "content/grown"),
        ("file-unlisted", "content/unlisted"),
        ("file-unlisted", "README"),
    }
    assert (sip.read_bytes(), sip.stat().st_mtime_ns) == before


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ('FILEID="F1"', 'FILEID="nowhere"', "mets-invalid"),
        ('ID="T"', 'ID="D"', "mets-invalid"),
        ('SIZE="36"', 'SIZE="36 bytes"', "mets-invalid"),
        ("http://www.loc.gov/METS/", "urn:other", "mets-invalid"),
        ("Files>2<", "Files>3<", "lmer-invalid"),
        ("Müller-1", " ", "id-missing"),
    ],
)
def test_the_rules_of_mets_and_lmer_are_checked(site, old, new, code):
    assert code in codes(site.refuse(with_mets(TEXT.replace(old, new).encode())))


def test_configured_schemas_are_applied(site, shared):
    site.configure(metadata__schemas=[shared / "schemas/mets.xsd"])
    assert codes(site.refuse(with_mets(TEXT.replace('LOCTYPE="URL"', 'LOCTYPE="SHELF"').encode()))) == [
        "schema-invalid"
    ]
    site.store(native())


def test_three_updates_in_turn_leave_every_revision_retrievable(site):
    site.store(native(title="First"))
    for title in ("Second", "Third", "Second"):
        assert site.send(update(title=title, algorithm="MD5")).outcome == "metadata_updated"
    assert site.send(update(title="Second")).outcome == "duplicate"
    assert site.send(native(title="First")).outcome == "duplicate"
    assert [len(site.search(title)) for title in ("First", "Second", "Third")] == [0, 1, 0]
    for revision, title in {None: b"Second", 1: b"First", 3: b"Third"}.items():
        assert title in packages.read(site.retrieve("asset-1", revision=revision).path)["mets.xml"]
    assert len(site.stored_files("aip.tar")) == 1


@pytest.mark.parametrize(
    ("files", "code"),
    [
        (FILES | {"new": b"x"}, "file-missing"),
        ({"letter.txt": FILES["letter.txt"]}, "file-unlisted"),
        (FILES | {"letter.txt": FILES["letter.txt"].upper()}, "checksum-mismatch"),
    ],
)
@pytest.mark.parametrize("algorithm", ["SHA-256", "SHA-512"])
def test_an_update_must_describe_the_stored_files(site, files, code, algorithm):
    site.store(native())
    assert codes(site.refuse(update(files, title="Letters", algorithm=algorithm))) == [code]


def test_a_resend_with_a_wrong_checksum_is_no_duplicate(site):
    site.store(native())
    assert codes(site.refuse(with_mets(re.sub(b'CHECKSUM="..', b'CHECKSUM="xx', packages.mets())))) == [
        "checksum-mismatch"
    ]


@pytest.mark.parametrize(("id", "objid"), [("asset-1", ""), ("asset-1", "shelf 7"), ("", "asset-1")])
def test_a_dips_mets_names_the_asset_and_the_archive_and_storage_keeps_the_original(site, shared, id, objid):
    members = native(id=id, objid=objid)
    asset_id = site.store(members).asset_id
    edited = site.retrieve("asset-1", "fullmetadata").path.read_bytes()
    root = etree.fromstring(edited)
    assert (root.get("OBJID"), root.findtext(".//{*}persistentIdentifier")) == (asset_id, "asset-1")
    assert root.findtext("{*}metsHdr/{*}agent[@ROLE='ARCHIVIST']/{*}name") == "gumleaf"
    assert_valid_xml(edited, shared / "schemas/mets.xsd")
    assert packages.read(site.aip())["aip/data/mets.xml"] == members["mets.xml"]
    assert site.send({"mets.xml": edited}).outcome == "duplicate"


def test_markup_stays_text_in_valid_mets_premis_and_artifacts(site, shared):
    markup = '<script>alert("x")</script> & [a](b) | ]]> =1+1'
    folder = site.package({"<img src=x>\x01.qqq": b"\0\1\2", "a.txt": b"text"}, "folder")
    site.ingest(site.pack(folder, site.folder / "1.zip", markup, markup))
    (folder / "b.txt").write_text("more")
    site.ingest(site.pack(folder, site.folder / "2.zip", markup, markup))
    stored = packages.read(site.aip(markup))
    assert_valid_xml(stored["aip/data/mets.xml"], shared / "schemas/mets.xsd")
    assert_valid_xml(premis := stored["aip/data/provenance/premis.xml"], shared / "schemas/premis-v3-0.xsd")
    types = [element.text for element in etree.fromstring(premis).iter("{*}eventType")]
    assert types == [
        "virus check",
        "message digest calculation",
        "information package creation",
        "format identification",
        "ingestion",
    ]
    assert site.show(markup).title == markup
    assert site.artifacts and not any(re.search(r"<script|<img|\]\(", text) for _, text in site.artifacts)


def test_an_unknown_format_is_a_warning_and_an_inner_zip_stays_packed(site):
    with zipfile.ZipFile(inner := BytesIO(), "w") as archive:
        archive.writestr("inside.txt", "x")
    files = {"inner.zip": inner.getvalue(), "odd": bytes(range(256))[::-1]}
    assert [(w.code, w.path) for w in site.store(native(files)).warnings] == [("format-unknown", "content/odd")]
    assert site.content() == files
