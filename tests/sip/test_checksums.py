import hashlib
import zlib

import pytest
from attrs import evolve

from gumleaf.base.problems import ContentError
from gumleaf.base.spill import Spool
from gumleaf.metadata import mets
from gumleaf.model import names
from gumleaf.model.claims import Findings
from gumleaf.sip import kinds
from gumleaf.sip.model import Given
from gumleaf.sip.packing import pack
from tests.support import packages
from tests.support.packages import FILES, bag, below, native
from tests.support.site import codes

GOOD, BAD = b"High water at six.\n", b"High water at ten.\n"
MD5, SHA1, SHA256 = (hashlib.new(name, GOOD).hexdigest() for name in ("md5", "sha1", "sha256"))
CRC32, ADLER32 = f"{zlib.crc32(GOOD):08x}", f"{zlib.adler32(GOOD):08x}"
PREMIS_2, PREMIS_3 = "info:lc/xmlns/premis-v2", "http://www.loc.gov/premis/v3"
LIST = f"{MD5}  tide.txt\n".encode()
AIP_METS = "METS.0b5c1f6e-7d1a-4c59-9a0e-3f2f6f1d2a77.xml"


def premis(digest=SHA256, algorithm="SHA-256", namespace=PREMIS_3, more=""):
    return (
        f'<object xmlns="{namespace}"><objectCharacteristics><fixity>'
        f"<messageDigestAlgorithm>{algorithm}</messageDigestAlgorithm><messageDigest>{digest}</messageDigest>"
        f"</fixity></objectCharacteristics>{more}</object>"
    )


def section(body, id="t", tag="techMD", attributes=""):
    return f'<{tag} ID="{id}" {attributes}><mdWrap MDTYPE="OTHER"><xmlData>{body}</xmlData></mdWrap></{tag}>'


def file(href="tide.txt", attributes=f'CHECKSUMTYPE="MD5" CHECKSUM="{MD5}"', id="f"):
    return f'<file ID="{id}" {attributes}><FLocat LOCTYPE="URL" xlink:href="{href}"/></file>'


def document(files=None, sections="", groups=""):
    return (
        '<mets xmlns="http://www.loc.gov/METS/" xmlns:xlink="http://www.w3.org/1999/xlink" OBJID="tides">'
        f'<amdSec ID="a">{sections}</amdSec><fileSec><fileGrp>{files or file()}</fileGrp>{groups}</fileSec>'
        "<structMap><div/></structMap></mets>"
    ).encode()


def recording(body, href="tide.txt", admid="t"):
    return document(file(href, f'ADMID="{admid}"'), section(body))


def declaring(algorithm, value, href="content/tide.txt"):
    return document(file(href, f'CHECKSUMTYPE="{algorithm}" CHECKSUM="{value}"'))


DNX = (
    '<dnx xmlns="http://www.exlibrisgroup.com/dps/dnx"><section id="fileFixity"><record>'
    f'<key id="fixityType">SHA1</key><key id="fixityValue">{SHA1}</key></record></section></dnx>'
)
METS_2 = (
    f'<mets xmlns="http://www.loc.gov/METS/v2" OBJID="tides"><mdSec>{section("<title>Tides</title>", "d", "md")}'
    f'{section(premis(), "t", "md")}</mdSec><fileSec><file ID="f" MDID="t"><FLocat LOCREF="tide.txt"/></file>'
    "</fileSec></mets>"
).replace('ID="d"', 'ID="d" USE="DESCRIPTIVE"')
DFXML = (
    f'<dfxml><fileobject><filename>tide.txt</filename><hashdigest type="md5">{MD5}</hashdigest></fileobject></dfxml>'
)
ECH = (
    '<paket xmlns="http://bar.admin.ch/arelda/v4"><inhaltsverzeichnis><ordner><name>content</name><ordner>'
    f"<name>d1</name><datei><name>tide.txt</name><pruefalgorithmus>MD5</pruefalgorithmus><pruefsumme>{MD5}"
    "</pruefsumme></datei></ordner></ordner></inhaltsverzeichnis></paket>"
)


def verdict(findings):
    outcome = "rejected" if findings.problems else "held" if findings.review else "stored"
    return outcome, [(str(problem.code), problem.path) for problem in findings.problems or findings.review]


LISTS = {
    "md5sum": ("MD5SUMS", LIST),
    "binary mark and upper case": ("all.md5", f"{MD5.upper()} *tide.txt".encode()),
    "dot slash, CRLF and comments": (
        "checksums.txt",
        f"# made today\r\n; by hand\r\n\r\n{SHA1}  ./tide.txt\r\n".encode(),
    ),
    "backslash": ("SHA256SUMS.txt", f"{SHA256}  .\\tide.txt\n".encode()),
    "BSD": ("CHECKSUM", f"SHA256 (tide.txt) = {SHA256}\n".encode()),
    "BSD reversed": ("md5.txt", f"{MD5} tide.txt\n".encode()),
    "OpenSSL": ("all.sha256", f"SHA2-256(tide.txt)= {SHA256}\n".encode()),
    "UTF-8 with a BOM": ("all.md5", LIST.decode().encode("utf-8-sig")),
    "UTF-16": ("all.md5", f"{MD5}  tide.txt\r\n".encode("utf-16")),
    "big-endian UTF-16 under a banner": ("all.md5", f"\ufeff#*#*#*#*#*#\n{MD5}  tide.txt\n".encode("utf-16-be")),
    "Get-FileHash": (
        "checksums.txt",
        f"\r\nAlgorithm Hash Path\r\n--------- ---- ----\r\nMD5   {MD5.upper()}   tide.txt  \r\n".encode("utf-16"),
    ),
    "SHA-3 without a label": ("checksums.txt", f"{hashlib.sha3_256(GOOD).hexdigest()}  tide.txt\n".encode()),
    "SFV": ("all.sfv", f"tide.txt {CRC32.upper()}\n".encode()),
    "hashdeep": ("hashdeep.txt", f"%%%% HASHDEEP-1.0\n%%%% size,md5,filename\n## $ x\n19,{MD5},./tide.txt\n".encode()),
    "CSV": ("checksums.csv", f"filename,md5\r\ntide.txt,{MD5}\r\n".encode("utf-8-sig")),
    "TSV without a heading": ("checksums.tsv", f"tide.txt\t{MD5}\n".encode()),
    "listing itself": ("MD5SUMS", f"{hashlib.md5(b'').hexdigest()}  MD5SUMS\n".encode() + LIST),
}
REJECTING = {
    "from objects": ({"metadata/checksum.md5": LIST}, "objects/tide.txt"),
    "from the root": ({"metadata/checksum.md5": f"{MD5}  objects/tide.txt".encode()}, "objects/tide.txt"),
    "from the list": ({"metadata/checksum.md5": f"{MD5}  ../objects/tide.txt".encode()}, "objects/tide.txt"),
    "PREMIS 2": ({"mets.xml": recording(premis(MD5, "md5", PREMIS_2))}, "tide.txt"),
    "PREMIS 3": ({"mets.xml": recording(premis(), "content/tide.txt")}, "content/tide.txt"),
    "DNX": ({"mets.xml": recording(DNX, admid="a")}, "tide.txt"),
    "CRC32": ({"mets.xml": declaring("CRC32", CRC32.upper())}, "content/tide.txt"),
    "decimal CRC32": ({"mets.xml": declaring("CRC32", zlib.crc32(GOOD))}, "content/tide.txt"),
    "Adler-32": ({"mets.xml": declaring("Adler-32", ADLER32)}, "content/tide.txt"),
    "METS by another name": ({"volume 17.xml": document()}, "tide.txt"),
    "METS 2": ({"mets.xml": METS_2.encode()}, "tide.txt"),
    "eCH-0160": ({"header/metadata.xml": ECH.encode()}, "content/d1/tide.txt"),
}
HOLDING = {name: ({path: data}, "tide.txt") for name, (path, data) in LISTS.items()} | {
    "escaped name": ({"MD5SUMS": f"\\{MD5}  a\\\\b\\nc\n".encode()}, "a\\b\nc"),
    "decomposed name": ({"MD5SUMS": f"{MD5}  cafe\u0301\n".encode()}, "caf\u00e9"),
    "wrapped": ({"box/MD5SUMS": LIST}, "box/tide.txt"),
    "bare sidecar": ({"tide.txt.md5": f"{MD5}\n".encode()}, "tide.txt"),
    "sidecar with a name": ({"tide.txt.sha256": f"{SHA256}  /home/ada/old name.txt\n".encode()}, "tide.txt"),
    "sidecar by stem": ({"tide.md5": MD5.encode()}, "tide.txt"),
    "certutil": ({"tide.txt.md5": f"MD5 hash of tide.txt:\r\n{MD5}\r\nCertUtil: done.".encode()}, "tide.txt"),
    "sidecar of a document": ({"submissionDocumentation/deed.md5": MD5.encode()}, "submissionDocumentation/deed"),
    "absolute path": ({"MD5SUMS": f"{MD5}  /home/ada/tide.txt".encode()}, "tide.txt"),
    "deep list": ({"a/b/MD5SUMS": LIST}, "a/b/tide.txt"),
    "deep list from the root": ({"a/b/MD5SUMS": f"{MD5}  a/c/tide.txt".encode()}, "a/c/tide.txt"),
    "deep METS": ({"a/b/mets.xml": document()}, "a/b/tide.txt"),
    "deep bag": (below("a/b", bag({"tide.txt": GOOD})), "a/b/data/tide.txt"),
    "MHL": (
        {"card.mhl": f"<hashlist><hash><file>tide.txt</file><md5>{MD5}</md5></hash></hashlist>".encode()},
        "tide.txt",
    ),
    "DFXML": ({"dfxml.xml": DFXML.encode()}, "tide.txt"),
    "PREMIS file": ({"metadata/premis.xml": premis(more="<originalName>tide.txt</originalName>").encode()}, "tide.txt"),
}


@pytest.mark.parametrize("case", [*REJECTING, *HOLDING])
def test_a_checksum_is_verified_in_whatever_form_it_comes(judge, tmp_path, case):
    members, path = (REJECTING | HOLDING)[case]
    assert judge(members | {path: GOOD}) == Findings(checksums=1)
    damaged = judge(members | {path: BAD})
    assert verdict(damaged) == ("held" if case in HOLDING else "rejected", [("checksum-mismatch", path)])
    assert damaged.checksums == 0

    pack(packages.write(tmp_path / "sound", members | {path: GOOD}), tmp_path / "sound.zip", "tides")
    assert judge(tmp_path / "sound.zip") == Findings(checksums=1)
    with pytest.raises(ContentError, match="pack again") as refusal:
        pack(packages.write(tmp_path / "damaged", members | {path: BAD}), tmp_path / "damaged.zip", "tides")
    assert [problem.path for problem in refusal.value.problems] == [path]
    assert not (tmp_path / "damaged.zip").exists()


def foreign(files):
    listed = (
        file(path, f'CHECKSUMTYPE="MD5" CHECKSUM="{hashlib.md5(data).hexdigest()}"') for path, data in files.items()
    )
    return {"mets.xml": document("".join(listed)), **files}


@pytest.mark.parametrize(("kind", "prefix"), [(native, "content/"), (bag, "data/"), (foreign, ""), (dict, "")])
@pytest.mark.parametrize(
    ("enclosed", "outcome"),
    [({"MD5SUMS": LIST}, "held"), ({"METS.1.xml": document()}, "rejected"), ({"tide.txt.md5": LIST}, "held")],
)
def test_every_kind_of_package_answers_for_the_checksums_in_its_content(judge, kind, prefix, enclosed, outcome):
    found = judge(kind(enclosed | {"tide.txt": BAD}))
    assert verdict(found) == (outcome, [("checksum-mismatch", f"{prefix}tide.txt")])


def test_a_sound_twin_elsewhere_does_not_hide_a_damaged_file(judge):
    found = judge({"tide.txt": GOOD, "copy/tide.txt": BAD, "copy/MD5SUMS": LIST})
    assert verdict(found) == ("held", [("checksum-mismatch", "copy/tide.txt")])


@pytest.mark.parametrize("prefix", ["/home/ada/tides/", "C:\\Users\\ada\\", "tides/"])
def test_a_list_made_from_another_folder_counts_once_a_checksum_matches(judge, prefix):
    members = {"MD5SUMS": f"{MD5}  {prefix}a\n{MD5}  {prefix}b\n".encode(), "a": GOOD}
    assert judge(members | {"b": GOOD}) == Findings(checksums=2)
    assert verdict(judge(members | {"b": BAD})) == ("held", [("checksum-mismatch", "b")])


def test_a_list_under_any_name_counts_once_a_checksum_matches(judge):
    members = {"delivery.txt": LIST + f"{MD5}  b\n".encode(), "tide.txt": GOOD, "b": BAD}
    assert verdict(judge(members)) == ("held", [("checksum-mismatch", "b")])


@pytest.mark.parametrize(
    "lookalike",
    [
        {"commits.txt": f"{SHA1} tide.txt\n".encode()},
        {"checksums.txt": f"How to check.\nRun the tool.\nIt prints:\n{'0' * 32}  tide.txt\n".encode()},
        {"MD5SUMS": f"{MD5}  elsewhere.iso\n".encode()},
        {"MD5SUMS": f"{MD5}  usr/share/tide.txt\n".encode()},
        {"tide.txt.md5": b"\xff\xfe\x00"},
        {"deep/other.xml": declaring("TIGER", MD5, "tide.txt")},
        {"other.xml": document()[:-9]},
    ],
)
def test_what_only_looks_like_a_list_or_cannot_be_read_is_a_warning_and_verifies_nothing(judge, lookalike):
    found = judge(lookalike | {"tide.txt": BAD})
    assert evolve(found, warnings=Spool()) == Findings()
    assert [(warning.code, warning.path) for warning in found.warnings] == [("checksum-unverified", *lookalike)]


def test_a_name_in_another_encoding_is_reported_and_the_lines_around_it_are_verified(judge):
    members = {"MD5SUMS": f"{MD5}  Müller.txt\r\n".encode("cp1252") + LIST, "Müller.txt": GOOD}
    found = judge(members | {"tide.txt": GOOD})
    assert (found.checksums, ["UTF-8" in warning.message for warning in found.warnings]) == (1, [True])
    assert verdict(judge(members | {"tide.txt": BAD})) == ("held", [("checksum-mismatch", "tide.txt")])


@pytest.mark.parametrize(("kind", "prefix"), [(native, "content/"), (bag, "data/"), (foreign, ""), (dict, "")])
def test_an_absent_file_holds_every_kind_of_package_if_a_list_at_its_top_names_it(judge, kind, prefix):
    members = {"MD5SUMS": LIST + f"{MD5}  gone.txt\n{MD5}  .DS_Store\n".encode(), "tide.txt": GOOD}
    assert verdict(judge(kind(members))) == ("held", [("file-missing", f"{prefix}gone.txt")])
    deep = judge(kind(below("a/b", members)))
    assert verdict(deep) == ("stored", []) and "file-missing" in codes(deep.warnings)


@pytest.mark.parametrize("prefix", ["/mnt/out/", "out/"])
def test_so_it_does_wherever_the_list_was_made(judge, prefix):
    members = {"MD5SUMS": f"{MD5}  {prefix}a\n{MD5}  {prefix}gone\n".encode(), "a": GOOD}
    assert verdict(judge(members)) == ("held", [("file-missing", "gone")])


def test_a_list_below_a_heading_counts_and_a_tar_with_one_in_it_does_not(judge, tmp_path):
    listed = b"Checksums of the scans:\n\n" + LIST + LIST.replace(b"tide", b"ebb")
    found = judge({"README.txt": listed, "tide.txt": GOOD, "ebb.txt": BAD})
    assert verdict(found) == ("held", [("checksum-mismatch", "ebb.txt")])
    packed = judge({"old.tar": packages.write(tmp_path / "a.tar", {"a": listed}).read_bytes(), "b": GOOD})
    assert "checksum-unverified" not in codes(packed.warnings), list(packed.warnings)


def test_a_damaged_first_file_does_not_decide_the_algorithm_of_a_list(judge):
    listed = "".join(f"{hashlib.blake2b(GOOD).hexdigest()}  {name}\n" for name in "ab").encode()
    assert verdict(judge({"B2SUMS": listed, "a": BAD, "b": GOOD})) == ("held", [("checksum-mismatch", "a")])


def test_an_inventory_may_name_what_was_not_sent(judge):
    found = judge({"inventory.csv": f"path,md5,decision\na,{MD5},keep\nb,{MD5},left out\n".encode(), "a": GOOD})
    assert (verdict(found), codes(found.warnings)) == (("stored", []), ["file-missing"])


@pytest.mark.parametrize("more", [{}, {"fetch.txt": b"https://example.org/letter.txt - data/letter.txt\n"}])
def test_a_bag_among_the_content_must_be_complete(judge, more):
    inner = below("a/b", bag() | more)
    del inner["a/b/data/letter.txt"]
    assert verdict(judge(native(inner))) == ("held", [("file-missing", "content/a/b/data/letter.txt")])


def test_a_record_of_a_disk_may_name_files_that_were_not_taken_from_it(judge):
    entry = DFXML.removeprefix("<dfxml>").replace("tide.txt", "deleted.txt")
    found = judge({"dfxml.xml": DFXML.replace("</dfxml>", entry).encode(), "tide.txt": GOOD})
    assert (verdict(found), codes(found.warnings)) == (("stored", []), ["file-missing"])


@pytest.mark.parametrize(("kind", "prefix"), [(bag, "data/"), (dict, "")])
def test_an_aip_is_not_judged_by_the_records_of_its_earlier_states(judge, kind, prefix):
    old = hashlib.sha256(BAD).hexdigest()
    sections = section(premis()) + section(premis(old), "old", attributes='STATUS="superseded"')
    sections += section(premis(MD5[::-1], "MD5"), "source", "sourceMD")
    files = file("objects/tide.txt", 'ADMID="a"')
    sections += f'</amdSec><amdSec ID="b">{section(premis(), "of-the-sheet")}'
    files += file("objects/metadata/metadata.csv", 'ADMID="b"', "replaced")
    payload = {
        AIP_METS: document(files, sections),
        "objects/tide.txt": GOOD,
        "objects/metadata/metadata.csv": BAD,
        "objects/MD5SUMS": LIST + f"{MD5}  before renaming.txt\n".encode(),
        "objects/metadata/transfers/t/checksum.sha256": f"{old}  tide.txt\n{old}  before renaming.txt\n".encode(),
        "objects/submissionDocumentation/transfer-t/METS.xml": recording(premis(old), "objects/tide.txt"),
    }
    found = judge(kind(payload))
    assert verdict(found) == ("stored", [])
    changed = [warning.path.removeprefix(prefix) for warning in found.warnings if warning.code == "checksum-mismatch"]
    assert changed == ["objects/metadata/metadata.csv", "objects/tide.txt", "objects/tide.txt"]
    assert verdict(judge(kind(payload | {"objects/tide.txt": BAD})))[0] == "rejected"


def test_an_aip_need_not_have_what_archivematica_has_deleted_or_what_lies_elsewhere(judge):
    files = file() + file("https://example.org/1.tif", id="remote")
    deleted = f'<fileGrp USE="deleted">{file("gone.txt", id="gone")}</fileGrp>'
    assert judge(bag({AIP_METS: document(files, groups=deleted), "tide.txt": GOOD})) == Findings(checksums=3)
    assert judge(bare := {AIP_METS: document(groups=deleted), "tide.txt": GOOD}) == Findings(checksums=1)
    assert verdict(judge(bare | {"gone.txt": BAD})) == ("rejected", [("checksum-mismatch", "gone.txt")])
    reused = {AIP_METS: document(groups=deleted.replace("gone.txt", "tide.txt").replace(MD5, MD5[::-1]))}
    assert verdict(judge(reused | {"tide.txt": GOOD})) == ("stored", [])
    assert verdict(judge(reused | {"other.txt": GOOD})) == ("held", [("file-missing", "tide.txt")])


@pytest.mark.parametrize("kind", [bag, dict])
def test_an_aips_replaced_sheet_only_warns_also_if_its_checksum_is_an_attribute(judge, kind):
    files = file() + file(sheet := "objects/metadata/metadata.csv", id="replaced")
    assert verdict(judge(kind({AIP_METS: document(files), "tide.txt": GOOD, sheet: BAD}))) == ("stored", [])


def test_an_edited_description_of_a_bag_among_the_content_is_only_a_warning(judge):
    found = judge(native(bag() | {"tagmanifest-md5.txt": f"{MD5} bag-info.txt\n".encode()}, id="tides"))
    assert (verdict(found), codes(found.warnings)) == (("stored", []), ["checksum-mismatch"])


def test_a_premis_object_that_two_files_share_is_held_against_neither(judge):
    files = file("tide.txt", 'ADMID="t"') + file("derived.txt", 'ADMID="t"', "g")
    found = judge({"mets.xml": document(files, section(premis())), "tide.txt": GOOD, "derived.txt": BAD})
    assert (verdict(found), found.checksums, codes(found.warnings)) == (("stored", []), 0, ["checksum-unverified"])


@pytest.mark.parametrize(
    "declare",
    [
        lambda data: declaring("CRC32", f"{zlib.crc32(data):x}"),
        lambda data: recording(premis(hashlib.sha1(data).hexdigest(), "SHA-1"), "content/tide.txt"),
    ],
    ids=["CRC32", "PREMIS"],
)
def test_a_metadata_update_is_compared_with_the_stored_bytes(site, declare):
    site.store(native({"tide.txt": GOOD}, id="tides"))
    assert codes(site.refuse({"mets.xml": declare(BAD)})) == ["checksum-mismatch"]
    stored = site.store({"mets.xml": declare(GOOD)}, replace=True)
    assert "Verified 1 declared checksum" in [step.message for step in stored.steps]


@pytest.mark.parametrize("case", ["md5sum", "PREMIS 3", "CRC32", "METS by another name", "bare sidecar"])
def test_what_was_stored_despite_a_checksum_stays_consistent_and_a_duplicate(site, monkeypatch, case):
    members, path = (REJECTING | HOLDING)[case]
    members = members | {path: BAD}
    assert site.send(members, id="tides").outcome in ("rejected", "held")
    with monkeypatch.context() as lenient:
        read = kinds.read
        lenient.setattr(kinds, "read", lambda *given: evolve(read(*given), findings=Findings()))
        site.store(members, id="tides")
    assert site.retrieve("tides", "checkconsistency").outcome == "consistent"
    assert site.send(members, id="tides").outcome == "duplicate"
    assert site.ingest(site.retrieve("tides").path).outcome == "duplicate"


def test_packing_only_metadata_is_not_stopped_by_a_stale_list(tmp_path):
    folder = packages.write(tmp_path / "tides", {"tide.txt": BAD, "tide.txt.md5": LIST})
    assert pack(folder, tmp_path / "update.zip", "tides", {"title": ["Tides"]}, metadata_only=True).exists()


def test_checksums_that_gumleaf_wrote_are_compared_but_not_counted(site, judge, tmp_path):
    packed = pack(packages.write(tmp_path / "letters", FILES), tmp_path / "packed", "tides")
    found = judge(packed)
    assert (found.checksums, [*found.problems, *found.warnings, *found.review]) == (0, [])
    assert codes(judge(packages.read(packed) | {"content/letter.txt": FILES["letter.txt"].upper()}).problems) == [
        "checksum-mismatch"
    ]
    for id, members, supplied in [("plain", FILES, 0), ("native", native(), 2)]:
        site.store(members, id=id)
        assert judge(site.retrieve(id).path).checksums == supplied
        delivered = mets.Mets(site.retrieve(id, "fullmetadata").path, "mets.xml")
        assert delivered.summary.is_written_by_gumleaf == (not supplied)


def test_a_sip_tells_whether_it_has_a_mets_of_its_own(unpack):
    sips = [
        native(),
        foreign({"a": GOOD}),
        bag({"mets.xml": document()}),
        bag(),
        bag({"a/mets.xml": document()}),
        FILES,
    ]
    assert [kinds.read(*unpack(sip), Given("x")).has_own_mets for sip in sips] == [True] * 3 + [False] * 3


@pytest.mark.parametrize("folder", ["", "box/"])
@pytest.mark.parametrize(("name", "data"), [("vol17_mets.xml", document()), ("mets.xml", METS_2.encode())], ids=[1, 2])
def test_the_inbox_and_the_loader_find_the_same_id_in_a_mets(unpack, folder, name, data):
    members = {folder + name: data, f"{folder}tide.txt": GOOD, f"{folder}other.xml": document()}
    assert kinds.recognise(*unpack(members, names.describes_package), "").own_id() == "tides"
    assert kinds.read(*unpack(members), Given()).external_id == "tides"


def test_a_mets_2_package_is_stored_under_its_id_and_title(site):
    titled = METS_2.replace("<title>", '<title xmlns="http://purl.org/dc/elements/1.1/">')
    site.store({"mets.xml": titled.encode(), "tide.txt": GOOD})
    assert site.show("tides").title == "Tides"
    assert site.ingest(site.retrieve("tides").path).outcome == "duplicate"


def test_a_mets_by_another_name_changes_no_paths(unpack):
    members = below("box", {"vol17_mets.xml": document(), "tide.txt": GOOD})
    assert list(kinds.read(*unpack(members), Given()).content) == sorted(members)
