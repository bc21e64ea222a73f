"""What is made from a file shares its restrictions."""

import pytest

from gumleaf.aip import lineage as lineages
from gumleaf.aip.lineage import Lineage
from gumleaf.aip.reader import Reader, temporary_mets
from gumleaf.base.problems import Restricted
from gumleaf.base.spill import Spool
from gumleaf.base.streams import sha256
from gumleaf.catalogue import holdings
from gumleaf.metadata.content import Content, PlacedMets
from gumleaf.model import ids
from gumleaf.model.files import FileRecord
from tests.access.test_restrictions import outcome, rights
from tests.released import holdings_2 as given
from tests.support import packages, samples
from tests.support.packages import below, mets, native
from tests.web.desks import running

MADE_FROM_THE_PORTRAIT = {given.PORTRAIT_COPY: [given.PORTRAIT], given.PORTRAIT_THUMBNAIL: [given.PORTRAIT]}


def links_among(files):
    return {file.path: [original.path for original in file.made_from] for file in files if file.made_from}


def links(site, id):
    """Of the latest version. Storage and the catalogue must agree."""
    repository, asset_id = site.repository, ids.asset_id(id)
    history = repository.find(locations := repository.locations(), asset_id)
    stored = links_among(Reader(locations, history).files(history.head))
    assert links_among(holdings.files_of(repository.catalogue, asset_id, history.head.version)) == stored
    return stored


def premis_object(id, related="", other=""):
    relationship = (
        f"<relationship><relationshipType>derivation</relationshipType><relationshipSubType>{related}"
        "</relationshipSubType><relatedObjectIdentification><relatedObjectIdentifierValue>"
        f"{other}</relatedObjectIdentifierValue></relatedObjectIdentification></relationship>"
    )
    return (
        f'<object xmlns="info:lc/xmlns/premis-v2"><objectIdentifier><objectIdentifierValue>{id}'
        f"</objectIdentifierValue></objectIdentifier>{relationship if related else ''}</object>"
    )


def section(key, *objects):
    wrapped = f'<mdWrap MDTYPE="PREMIS"><xmlData>{"".join(objects)}</xmlData></mdWrap>'
    return f'<amdSec><techMD ID="{key}">{wrapped}</techMD></amdSec>'


@pytest.mark.parametrize(
    ("sections", "attributes", "expected"),
    [
        (
            section("A", premis_object("1", "is source of", "2"))
            + section("B", premis_object("2"))
            + section("C", premis_object("3", "hasSource", "2")),
            ['ADMID="A"', 'ADMID="B"', 'ADMID="C"'],
            {"b": ["a"], "c": ["a", "b"]},
        ),
        (
            section("A", premis_object("content/c", "has source", "gone"), premis_object("gone", "has source", "F0")),
            ['ADMID="A"'] * 3,
            {"c": ["a"]},
        ),
        (section("A", premis_object("a", "has sibling", "b")), [""] * 3, {}),
        (
            section("A", premis_object("a", "has source", "b"), premis_object("b", "has source", "a")),
            [""] * 3,
            {"a": ["b"], "b": ["a"]},
        ),
        ("", ['GROUPID="g" USE="THUMBNAIL"', 'GROUPID="g" USE="ORIGINAL"', 'GROUPID="h" USE="TEXT"'], {"a": ["b"]}),
        ("", ['GROUPID="g" USE="archive master"', 'GROUPID="g" USE="reference"', 'GROUPID="g"'], {"b": ["a"]}),
        ("", ['GROUPID="g" USE="original"', 'GROUPID="g" USE="original"', 'GROUPID="g" USE="license"'], {}),
    ],
    ids=["a chain", "a step that is gone", "siblings", "a circle", "a group", "a master", "a group without copies"],
)
def test_a_mets_says_what_was_made_from_what(sections, attributes, expected):
    files = {name: name.encode() for name in "abc"}
    document = mets(files, extra=sections).decode()
    for number, more in enumerate(attributes):
        document = document.replace(f'<file ID="F{number}"', f'<file ID="F{number}" {more}')
    listing = Spool(
        FileRecord("content", path, "", 0, 1, 0, {"sha256": sha256([data])}) for path, data in files.items()
    )
    lineage = Lineage()
    lineage.read(PlacedMets(temporary_mets([document.encode()], "mets.xml"), Content(listing.__iter__, lambda _: None)))
    assert links_among(lineage.applied(listing)) == expected


def test_a_sip_with_links_past_the_limit_is_rejected(site, monkeypatch):
    monkeypatch.setattr(lineages, "_MAX_LINKS", 0)

    def chain(length):
        steps = (premis_object(f"content/{n}", "has source", f"content/{n - 1}") for n in range(1, length))
        return native({str(n): b"%d" % n for n in range(length)}, extra=section("A", *steps))

    refused = site.send(chain(30))
    assert (refused.outcome, "were made from" in refused.problems[0].message) == ("rejected", True)
    assert site.send(chain(20)).outcome == "stored"


def test_archivematicas_copies_and_thumbnails_are_closed_with_their_original(database, site):
    site.store(given.archivematica_aip(samples.picture(size=8)), id="p")
    assert links(site, "p") == MADE_FROM_THE_PORTRAIT
    assert [outcome(site, "p", file=path) for path in MADE_FROM_THE_PORTRAIT] == ["restricted"] * 2
    with pytest.raises(Restricted):
        site.preview("p", given.PORTRAIT_THUMBNAIL)
    site.examine("p")
    reader = site.as_a_reader()
    assert (reader.search("normalised").total, reader.search("index").total) == (0, 1)
    assert "migrated" not in [one.outcome for one in site.convert("p", format="image/jpeg", to="tiff")]
    site.restrict("p", lift=True)
    assert (outcome(site, "p", file=given.PORTRAIT_COPY), reader.search("normalised").total) == ("delivered", 1)


def test_a_link_outlasts_edits_new_names_and_a_journey_to_another_archive(site):
    site.store(given.archivematica_aip(samples.picture(size=8)), id="p")
    copy = site.content("p", override="A test")[given.PORTRAIT_COPY]
    site.edit("p", remove=given.PORTRAIT)
    assert links(site, "p") == MADE_FROM_THE_PORTRAIT
    site.store({"other.txt": b"Other"}, id="p", replace=True)
    site.store({"other.txt": b"Other", "renamed.txt": copy}, id="p")
    assert site.ingest(site.retrieve("p", override="A move").path, "elsewhere").outcome == "stored"
    for id in ("p", "elsewhere"):
        assert links(site, id) == {"renamed.txt": [given.PORTRAIT]}
        assert [outcome(site, id, file=path) for path in ("renamed.txt", "other.txt")] == ["restricted", "delivered"]


def test_our_own_copies_are_known_when_their_dip_comes_back(site):
    site.store(native({"pier.png": samples.picture("PNG", 16)}))
    site.convert("asset-1", format="image/png", to="tiff")
    dip = site.retrieve("asset-1").path
    assert site.ingest(dip).outcome == "duplicate"
    assert site.ingest(dip, "back").outcome == "stored"
    assert links(site, "back") == links(site, "asset-1") == {"pier.png.tif": ["pier.png"]}
    assert not any(one.problems for one in site.convert("back", format="image/*", to="tiff"))
    assert sorted(packages.content(site.retrieve("back").path)) == ["pier.png", "pier.png.tif"]


@pytest.mark.parametrize("with_files", [False, True], ids=["a revision", "a version"])
def test_a_link_that_is_stated_later_closes_the_copy_in_every_version(site, with_files):
    files = {"a": b"Closed", "b": b"Its copy"}

    def described(files, more=""):
        return mets(files, extra=rights() + more).replace(b'<file ID="F0"', b'<file ADMID="R" ID="F0"')

    site.store({"mets.xml": described(files), **below("content", files)})
    waiting = site.retrieve("asset-1", file="b").path
    files |= {"c": b"More"} if with_files else {}
    later = described(files, section("B", premis_object("b", "has source", "a")))
    site.store({"mets.xml": later, **below("content", files if with_files else {})})
    assert (outcome(site, file="b", version=1), waiting.exists()) == ("restricted", False)


def test_convert_takes_an_extension_as_search_does(site):
    site.store(native({"pier.png": samples.picture("PNG", 16)}))
    assert [one.outcome for one in site.convert(format="png", to="tiff")] == ["migrated"]


def test_the_original_of_a_copy_that_was_made_elsewhere_is_shown(site):
    files = {"a": b"Original", "b": b"Its copy"}
    site.store(
        {"mets.xml": mets(files, extra=section("B", premis_object("b", "has source", "a"))), **below("content", files)}
    )
    for listed in (site.files(), site.show("asset-1").contents):
        assert [(one.derived_from, one.made_from, one.lossless) for one in listed] == [
            (None, [], None),
            ("a", ["a"], None),
        ]
    with running(site) as desk:
        assert "Made from" in desk.browser("archivist").get("/asset/file?id=asset-1&path=b").text
