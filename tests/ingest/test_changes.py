"""What a SIP does to an asset that exists: nothing of it is dropped, and nothing is undone unasked."""

import io
import re
import zipfile

import pytest
from lxml import etree

from tests.support import packages
from tests.support.judges import assert_valid_ocfl, assert_valid_xml
from tests.support.packages import FILES, bag, native, update
from tests.support.site import codes, flip

MODS = """<dmdSec ID="MODS"><mdWrap MDTYPE="MODS"><xmlData><mods xmlns="http://www.loc.gov/mods/v3">
<relatedItem type="series"><titleInfo><title>Coastal papers</title></titleInfo></relatedItem>
<titleInfo><title>Leters</title></titleInfo><name><namePart>Quillfeather</namePart></name>
</mods></xmlData></mdWrap></dmdSec>"""
RIGHTS = """<rightsMD ID="R"><mdWrap MDTYPE="OTHER"><xmlData><note xmlns="urn:x">Copyright until 2050</note>
</xmlData></mdWrap></rightsMD>"""
MANY = {f"page {number}.txt": b"Page %d\n" % number for number in range(8)}


def described(files=FILES):
    """A SIP with MODS and rights, and no Dublin Core."""
    sip = native(files, title="", extra=MODS)
    return sip | {"mets.xml": sip["mets.xml"].replace(b"</amdSec>", f"{RIGHTS}</amdSec>".encode())}


def fullmetadata(site, id="asset-1"):
    return site.retrieve(id, "fullmetadata").path.read_text()


def send_mets(site, text, **options):
    return site.send({"mets.xml": text.encode()}, "edit", **options)


def packed(site, files, title=None, **options):
    folder = site.package(files, "folder")
    return site.pack(folder, folder.with_name("packed.zip"), "asset-1", title, **options)


def found(site, *queries):
    return [len(site.search(query)) for query in queries]


ADDITIONS = {
    "rights in our section": ("</techMD></amdSec>", f"</techMD>{RIGHTS}</amdSec>"),
    "a note to our agent": ("<name>gumleaf</name>", "<name>gumleaf</name><note>Copyright until 2050</note>"),
    "a section named like ours": ("<amdSec ", MODS.replace('"MODS">', '"GUMLEAF-X">', 1) + "<amdSec "),
    "a comment before the root": ("<mets ", "<!-- Copyright until 2050 --><mets "),
    "a second former id": ("</metsHdr>", '<altRecordID TYPE="OBJID as submitted">B 7</altRecordID></metsHdr>'),
}


@pytest.mark.parametrize("addition", ADDITIONS)
def test_what_is_added_beside_gumleafs_own_marks_is_stored(site, addition):
    site.store(native(id="", objid="asset-1"))
    old, new = ADDITIONS[addition]
    edited = new.join(fullmetadata(site).rsplit(old, 1))
    assert [send_mets(site, edited).outcome for _ in range(2)] == ["metadata_updated", "duplicate"]
    assert site.stored_files("mets.xml")[-1].read_text() == edited


def test_a_field_added_to_a_bags_packing_fields_is_stored(site):
    site.store(bag(info="External-Identifier: asset-1\nBagging-Date: 2026-01-01\n"))
    edited = fullmetadata(site).replace("2026-01-01</field>", '2026-01-01</field><field name="Embargo">2050</field>')
    assert send_mets(site, edited).outcome == "metadata_updated"


def test_a_resource_fork_that_has_changed_is_stored(site):
    site.store(native() | {"content/._letter.txt": b"first fork"})
    results = [site.send(native() | {"content/._letter.txt": b"second fork"}) for _ in range(2)]
    assert [result.outcome for result in results] == ["migrated", "duplicate"]
    assert b"second fork" in packages.read(site.aip()).values()


def test_what_comes_with_a_metadata_update_is_stored_with_it(site):
    site.store(native())
    results = [site.send(update() | {"._mets.xml": fork}) for fork in (b"first", b"first", b"second")]
    assert [result.outcome for result in results] == ["metadata_updated", "duplicate", "metadata_updated"]
    kept = [zipfile.ZipFile(io.BytesIO(path.read_bytes())) for path in site.stored_files("attachments.zip")]
    assert [archive.read("submission/._mets.xml") for archive in kept] == [b"first", b"second"]
    site.store(native(MANY))
    assert ([result.outcome for result in site.audit()], site.rebuild().problems) == (["good"], [])
    assert_valid_ocfl(site.home / "storage", objects=1)


def test_a_duplicate_of_an_earlier_revision_says_so(site):
    site.store(native())
    assert site.send(native()).warnings == []
    site.store(update())
    again = site.send(native())
    assert (again.outcome, codes(again.warnings), site.list()[0].title) == (
        "duplicate",
        ["earlier-revision"],
        "Better title",
    )


@pytest.mark.parametrize("title", ["Letters & notes", None])
def test_pack_metadata_only_changes_the_title_and_nothing_else(site, title):
    site.store(described())
    before = fullmetadata(site)
    sip = packed(site, FILES, title, metadata_only=True)
    assert [site.ingest(sip).outcome for _ in range(2)] == ["metadata_updated" if title else "duplicate", "duplicate"]
    expected = before.replace("Leters", "Letters &amp; notes").replace("revision=1", "revision=2") if title else before
    assert fullmetadata(site) == expected
    assert found(site, "quillfeather", "copyright", '"coastal papers"', "leters") == [1, 1, 1, 0 if title else 1]


def test_a_title_is_added_to_an_asset_that_has_none(site, shared):
    site.store(bag(info="External-Identifier: asset-1\nSource-Organization: Harbour Board\n"))
    site.ingest(packed(site, FILES, "Letters", metadata_only=True))
    assert (site.list()[0].title, found(site, "board")) == ("Letters", [1])
    assert_valid_xml(fullmetadata(site).encode(), shared / "schemas/mets.xsd")


@pytest.mark.usefixtures("without_parity")
def test_a_title_alone_never_takes_the_place_of_a_description_that_is_damaged(site):
    site.store(described())
    flip(site.stored_files("mets.xml")[0])
    assert site.ingest(packed(site, FILES, "Letters", metadata_only=True)).outcome == "error"


@pytest.mark.parametrize("between", ["edit", "version"])
def test_an_edit_of_a_revision_that_is_no_longer_the_latest_is_held(site, between):
    site.store(described())
    first = second = fullmetadata(site)
    if between == "version":
        site.store(described() | {"._fork": b"1"})
    else:
        assert send_mets(site, first.replace("Leters", "Letters")).outcome == "metadata_updated"
    second = second.replace("Quillfeather", "Inkhorn")
    held = send_mets(site, second)
    assert (held.outcome, codes(held.problems), found(site, "inkhorn")) == ("held", ["edit-stale"], [0])
    assert site.accept(held.ingest_id).outcome == "metadata_updated"
    assert send_mets(site, fullmetadata(site).replace("Inkhorn", "Penknife")).outcome == "metadata_updated"
    assert send_mets(site, second, replace=True).outcome == "metadata_updated"


def test_a_dip_that_comes_back_changed_after_a_later_edit_is_held_too(site):
    site.store(native())
    dip = packages.read(site.retrieve("asset-1").path)
    site.store(update())
    assert site.send(dip).outcome == "duplicate"
    assert codes(site.send(dip | {"mets.xml": dip["mets.xml"].replace(b"Letters", b"Notes")}).problems) == [
        "edit-stale"
    ]
    assert site.send(dip, id="another").outcome == "stored"


def test_an_update_that_drops_sizes_and_checksums_is_held(site):
    site.store(native())
    bare = re.sub(r' (SIZE|CHECKSUM|CHECKSUMTYPE)="[^"]*"', "", fullmetadata(site)).replace("Letters", "Notes")
    assert codes(send_mets(site, bare).problems) == ["checksums-dropped"]
    assert site.send(update(algorithm="MD5")).outcome == "metadata_updated"


def test_every_result_counts_the_files_added_changed_and_removed(site):
    later = {"letter.txt": b"changed", "new.txt": b"new"}
    results = [site.send(sip) for sip in (native(), native(), update(), native(later))]
    assert [result.as_dict()["changes"] for result in results] == [
        dict(zip(("added", "changed", "removed"), counts, strict=True))
        for counts in ((2, 0, 0), (0, 0, 0), (0, 0, 0), (1, 1, 1))
    ]


@pytest.mark.parametrize("kind", [dict, bag], ids=["plain", "bag"])
def test_a_package_without_a_mets_that_removes_most_files_is_held_unless_it_is_to_replace_them(site, kind):
    site.store(described(MANY))
    sip = site.package(kind({"errata.txt": b"One correction.\n"}), "folder")
    held = site.ingest(sip, id="asset-1")
    assert (held.outcome, codes(held.problems), held.changes.removed) == ("held", ["files-removed"], 8)
    assert site.content() == MANY
    assert site.ingest(sip, id="asset-1", replace=True).outcome == "migrated"
    assert site.ingest(sip, id="asset-1").outcome == "duplicate"


@pytest.mark.parametrize("kind", ["plain", "bag", "packed", "packed with a title"])
def test_a_version_without_a_mets_of_its_own_keeps_the_description(site, shared, kind):
    site.store(described(MANY))
    files = MANY | {"errata.txt": b"One correction.\n"}
    title = "Letters" if "title" in kind else None
    members = bag(files, "Source-Organization: Harbour Board\n") if kind == "bag" else files
    sip = packed(site, files, title) if "packed" in kind else site.package(members, "folder")
    assert [site.ingest(sip, id="asset-1").outcome for _ in range(2)] == ["migrated", "duplicate"]
    assert (site.list()[0].title, found(site, "quillfeather", "copyright")) == (title or "Leters", [1, 1])
    assert site.retrieve("asset-1", "checkconsistency").outcome == "consistent"
    assert site.ingest(site.retrieve("asset-1").path).outcome == "duplicate"
    assert_valid_xml(fullmetadata(site).encode(), shared / "schemas/mets.xsd")


def test_a_bags_own_fields_replace_those_of_the_bag_before(site):
    for name, files in (("Harbour Board", FILES), ("Port Authority", FILES | MANY)):
        site.store(bag(files, f"Source-Organization: {name}\nBagging-Date: 2026-01-01\n"), id="asset-1")
    assert found(site, "board", "authority") == [0, 1]
    assert len(etree.fromstring(fullmetadata(site).encode()).findall("{*}dmdSec")) == 2


def test_a_depositors_mets_replaces_the_description_and_the_files(site):
    site.store(described(MANY))
    assert site.send(native()).outcome == "migrated"
    assert found(site, "quillfeather") == [0]


@pytest.mark.parametrize("cause", ["litter", "damage"])
@pytest.mark.usefixtures("without_parity")
def test_a_sip_that_is_stored_again_for_its_bytes_does_not_undo_a_metadata_update(site, cause):
    site.store(native())
    send_mets(site, fullmetadata(site).replace("</amdSec>", f"{RIGHTS}</amdSec>"))
    if cause == "damage":
        flip(site.stored_files("aip.tar")[0])
    again = site.send(native() | ({".DS_Store": b"view"} if cause == "litter" else {}))
    assert (again.outcome, "earlier-revision" in codes(again.warnings)) == ("migrated", True)
    assert found(site, "copyright") == [1]


def test_a_packed_sip_that_removes_most_files_says_so(site):
    site.store(native(MANY))
    result = site.ingest(packed(site, FILES))
    assert result.outcome == "migrated" and "files-removed" in codes(result.warnings)


def test_rights_of_one_file_stay_with_that_file_in_a_version_without_a_mets(site):
    sip = described()
    site.store(sip | {"mets.xml": sip["mets.xml"].replace(b'<file ID="F0"', b'<file ID="F0" ADMID="R"')})
    site.store(FILES | {"a.txt": b"New"}, id="asset-1")
    root = etree.fromstring(fullmetadata(site).encode())
    [key] = root.xpath("//*[local-name()='rightsMD']/@ID")
    [linked] = root.xpath("//*[contains(@ADMID, $key)]", key=key)
    assert [href.rpartition("/")[2] for href in linked.xpath("*/@*[local-name()='href']")] == ["letter.txt"]


def test_a_bag_that_would_undo_a_correction_of_its_fields_is_held(site):
    info = "External-Identifier: asset-1\nExternal-Description: Leters\n"
    site.store(bag(info=info))
    assert send_mets(site, fullmetadata(site).replace("Leters", "Letters")).outcome == "metadata_updated"
    result = site.send(bag(FILES | {"a.txt": b"New"}, info), id="asset-1")
    assert (result.outcome, codes(result.problems)) == ("held", ["edit-stale"])


def test_a_dip_that_does_not_name_its_revision_is_held_once_the_asset_has_changed(site):
    site.store(native())
    unmarked = re.sub('<altRecordID TYPE="gumleaf revision">.*?</altRecordID>', "", fullmetadata(site))
    site.store(update())
    result = send_mets(site, unmarked.replace("Letters", "Papers"))
    assert (result.outcome, codes(result.problems)) == ("held", ["edit-stale"])


def test_an_update_that_only_restores_checksums_or_adds_a_date_is_stored(site):
    site.store(native())
    send_mets(site, re.sub(r' (SIZE|CHECKSUM|CHECKSUMTYPE)="[^"]*"', "", fullmetadata(site)), replace=True)
    assert site.send(update(title="Letters")).outcome == "metadata_updated"
    dated = fullmetadata(site).replace('<file ID="F0"', '<file ID="F0" CREATED="1901-01-01T00:00:00"')
    assert send_mets(site, dated).outcome == "metadata_updated"


def test_a_new_title_leaves_a_superseded_one_as_it_is(site):
    sip = native(title="Working title", extra=MODS)
    site.store(sip | {"mets.xml": sip["mets.xml"].replace(b'<dmdSec ID="D"', b'<dmdSec ID="D" STATUS="superseded"')})
    site.ingest(packed(site, FILES, "Letters", metadata_only=True))
    assert site.show("asset-1").title == "Letters" and found(site, "working", "leters") == [1, 0]


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        ("in <b>to</b>", "in<b>to</b>", "metadata_updated"),
        ("<b>in</b> to", "<b>in</b>to", "metadata_updated"),
        ("<b>New</b> <b>York</b>", "<b>New</b><b>York</b>", "metadata_updated"),
        ('<p xml:space="preserve"><b> a</b></p>', '<p xml:space="preserve"><b>  a</b></p>', "metadata_updated"),
        ("<p>a b</p><p>c</p>", "\n  <p>\n    a\n    b\n  </p>\n  <p>c</p>\n", "duplicate"),
    ],
)
def test_white_space_is_an_edit_where_it_parts_words_and_not_where_it_indents(site, before, after, outcome):
    note = '<dmdSec ID="N"><mdWrap MDTYPE="OTHER"><xmlData><note xmlns="urn:x">{}</note></xmlData></mdWrap></dmdSec>'
    site.store(native(extra=note.format(before)))
    assert site.send(update(title="Letters", extra=note.format(after))).outcome == outcome
