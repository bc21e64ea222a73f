import hashlib
import json

import pytest
from attrs import evolve
from lxml import etree

from gumleaf.aip import history
from gumleaf.base.spill import Spool
from gumleaf.ingest import provenance, storing
from gumleaf.sip.kinds import archivematica
from tests.support.judges import assert_valid_xml
from tests.support.packages import bag, below
from tests.support.site import codes

OBJECTS = {"log.txt": b"Fog", "charts/north.txt": b"North", "charts/south.txt": b"South"}
DESCRIPTION = (
    "filename , dc.title,dc.subject,dc.subject,Shelf\n"
    "objects/log.txt ,The keeper's log,weather, paraffin ,\n"
    "objects/charts/,Charts of the sound,,,\n"
    "objects,Lighthouse papers <1901> ,lamps,,B12\n"
)
RIGHTS = "file,basis,grant_act,grant_restriction,grant_start_date,grant_end_date\n"
EMBARGO = RIGHTS + "objects/log.txt ,donor ,disseminate ,disallow,2020-01-01,31/12/2040\n"
UUID = "0b5c1f6e-7d1a-4c59-9a0e-3f2f6f1d2a77"
NAMES = {"m": "http://www.loc.gov/METS/", "p": "http://www.loc.gov/premis/v3", "x": "http://www.w3.org/1999/xlink"}


def transfer(objects=OBJECTS, **sheets):
    return below("objects", objects) | {f"metadata/{name}.csv": text.encode() for name, text in sheets.items()}


def file_uuid(number):
    return f"aaaaaaaa-0000-4000-8000-{number:012}"


def aip(objects=OBJECTS, *, described=True, end="2040-12-31"):
    def wrapped(tag, key, body, more=""):
        return f'<{tag} ID="{key}"{more}><mdWrap MDTYPE="OTHER"><xmlData>{body}</xmlData></mdWrap></{tag}>'

    def event(type_, outcome):
        return (
            f"<p:event><p:eventType>{type_}</p:eventType><p:eventDateTime>2019-04-02T09:00:00</p:eventDateTime>"
            "<p:eventDetail>by a tool</p:eventDetail><p:eventOutcomeInformation>"
            f"<p:eventOutcome>{outcome}</p:eventOutcome></p:eventOutcomeInformation></p:event>"
        )

    def statement(act):
        return (
            "<p:rightsStatement><p:rightsBasis>License</p:rightsBasis><p:licenseInformation><p:licenseTerms>Ask first"
            f"</p:licenseTerms></p:licenseInformation><p:rightsGranted><p:act>{act}</p:act><p:restriction>Disallow"
            "</p:restriction><p:termOfRestriction><p:startDate>2020/01/01</p:startDate>"
            f"<p:endDate>{end}</p:endDate></p:termOfRestriction></p:rightsGranted></p:rightsStatement>"
        )

    sections = listed = ""
    for n, (path, data) in enumerate(objects.items()):
        fixity = (
            "<p:object><p:objectCharacteristics><p:fixity><p:messageDigestAlgorithm>sha256</p:messageDigestAlgorithm>"
            f"<p:messageDigest>{hashlib.sha256(data).hexdigest()}</p:messageDigest></p:fixity>"
            "</p:objectCharacteristics></p:object>"
        )
        sections += f'<amdSec ID="a{n}">{wrapped("techMD", f"t{n}", fixity)}'
        if not n:
            sections += wrapped("rightsMD", "r1", statement("copy"), ' STATUS="superseded"')
            sections += wrapped("rightsMD", "r2", statement("publish"))
        sections += wrapped("digiprovMD", f"v{n}", event("virus check", "Pass" if n else "Fail"))
        sections += wrapped("digiprovMD", f"f{n}", event("fixity check", "success")) + "</amdSec>"
        listed += (
            f'<file ID="file-{file_uuid(n)}" ADMID="a{n}"><FLocat LOCTYPE="OTHER" x:href="objects/{path}"/></file>'
        )
    title = wrapped("dmdSec", "d1", '<title xmlns="http://purl.org/dc/elements/1.1/">Lighthouse papers</title>')
    link = ' DMDID="d1"' if described else ""
    document = (
        f'<mets xmlns="{NAMES["m"]}" xmlns:x="{NAMES["x"]}" xmlns:p="info:lc/xmlns/premis-v2">{title * described}'
        f'{sections}<fileSec><fileGrp>{listed}</fileGrp></fileSec><structMap><div TYPE="Directory" '
        f'LABEL="beacon-{UUID}"><div TYPE="Directory" LABEL="objects"{link}/></div></structMap></mets>'
    )
    return below("objects", objects) | {f"METS.{UUID}.xml": document.encode()}


def mets_of(site, id="t"):
    return etree.parse(str(site.retrieve(id, "fullmetadata").path))


def linked(document, path, attribute):
    """The sections of a file, or with None of the whole."""
    holder = f"//m:file[m:FLocat/@x:href='file://./content/{path}']" if path else "/m:mets/m:structMap/m:div"
    keys = document.xpath(f"string({holder}/@{attribute})", namespaces=NAMES).split()
    return [document.xpath(f"//*[@ID='{key}']")[0] for key in keys]


def said_of(document, path):
    return [text for section in linked(document, path, "DMDID") for text in section.itertext()]


def grants_of(document, path):
    sections = linked(document, path, "ADMID")
    return [list(grant.itertext()) for one in sections for grant in one.iterfind(".//p:rightsGranted", NAMES)]


def found(site, words):
    return [hit.external_id for hit in site.search(words)]


@pytest.mark.parametrize(
    ("members", "name", "log"),
    [
        (transfer(metadata=DESCRIPTION), "folder", "objects/log.txt"),
        (below("beacon", transfer(metadata=DESCRIPTION)), "other.zip", "beacon/objects/log.txt"),
        (bag(transfer(metadata=DESCRIPTION)), "bag.tar", "objects/log.txt"),
        (OBJECTS | transfer({}, metadata=DESCRIPTION), "flat.zip", "log.txt"),
        (bag(OBJECTS | transfer({}, metadata=DESCRIPTION.replace("objects", "data"))), "flat-bag.zip", "log.txt"),
    ],
)
def test_a_transfers_sheet_describes_the_whole_its_files_and_its_folders(site, members, name, log):
    result = site.store(members, name, id="t")
    document = mets_of(site)
    assert (codes(result.warnings), site.show("t").title) == ([], "Lighthouse papers <1901>")
    assert said_of(document, None)[-3:] == ["Lighthouse papers <1901>", "lamps", "B12"]
    assert said_of(document, log) == ["The keeper's log", "weather", "paraffin"]
    [folder] = document.xpath("//m:div[@TYPE='FOLDER'][@DMDID]", namespaces=NAMES)
    assert (folder.get("LABEL"), len(folder)) == (log.replace("log.txt", "charts"), 2)
    assert found(site, "paraffin") == found(site, "sound") == ["t"]
    assert site.send(members, name, id="t").outcome == "duplicate"


def test_json_and_xml_files_describe_a_transfer_too(site):
    entries = [{"filename": "objects/log.txt", "dc.subject": ["fog", "ice"], "dc.date": 1901, "dc.type": None}]
    members = transfer(**{"source-metadata": "filename,metadata,type\nobjects,about.xml,own\n"})
    members["metadata/metadata.json"] = json.dumps(entries).encode()
    members["metadata/about.xml"] = b"<record><title>Beacon</title></record>"
    site.store(members, id="t")
    assert (site.show("t").title, said_of(mets_of(site), "objects/log.txt")) == ("Beacon", ["fog", "ice", "1901"])


@pytest.mark.parametrize(
    ("name", "data", "code"),
    [
        ("metadata.csv", b"filename,dc.title\nobjects/gone.txt,Gone\n", "file-missing"),
        ("metadata.csv", b"station,depth\nNorth,12\n", "sheet-invalid"),
        ("metadata.csv", b"filename,dc.title\nobjects,Caf\xe9\n", "text-not-utf8"),
        ("metadata.json", b"[{", "sheet-invalid"),
        ("rights.csv", f"{RIGHTS}objects/gone.txt,donor,use,Allow,,\n".encode(), "file-missing"),
    ],
)
def test_what_cannot_be_used_and_restricts_nothing_is_a_warning(site, name, data, code):
    result = site.store(transfer() | {f"metadata/{name}": data}, id="t")
    assert [(warning.code, warning.path) for warning in result.warnings] == [(code, f"metadata/{name}")]


def test_rights_of_every_basis_are_valid_premis_and_linked_to_what_they_are_about(site, shared):
    rows = "".join(
        f"objects/{path},{basis},held,2001-01-01,ca,2002,open,Terms,Act 3,A & B,{basis},{rule},,2040-12,Why,a,1,deed\n"
        for path, basis, rule in [
            ("log.txt", "copyright", "Allow"),
            ("log.txt", "license", "Conditional"),
            ("charts", "statute", "Disallow"),
            ("", "policy", "Allow"),
        ]
    )
    header = (
        "file,basis,status,determination_date,jurisdiction,start_date,end_date,terms,citation,note,grant_act,"
        "grant_restriction,grant_start_date,grant_end_date,grant_note,doc_id_type,doc_id_value,doc_id_role\n"
    )
    site.store(transfer(metadata=DESCRIPTION, rights=header + rows), id="t")
    document = mets_of(site)
    assert [grant[0] for grant in grants_of(document, "objects/log.txt")] == ["copyright", "license"]
    assert grants_of(document, "objects/charts/south.txt") == [["statute", "Disallow", "OPEN", "2040-12", "Why"]]
    assert [grant[0] for grant in grants_of(document, None)] == ["policy"]
    for term in ("termOfRestriction", "termOfGrant"):
        assert len(document.xpath(f"//m:rightsMD[starts-with(@ID, 'AMD')]//p:{term}", namespaces=NAMES)) == 2
    assert_valid_xml(etree.tostring(document), shared / "schemas/mets.xsd")
    for statement in document.iterfind(".//p:rightsStatement", NAMES):
        assert_valid_xml(etree.tostring(statement), shared / "schemas/premis-v3-0.xsd")
    for statement in document.xpath("//m:rightsMD[starts-with(@ID, 'AMD')]//p:rightsStatement", namespaces=NAMES):
        assert all(value in "".join(statement.itertext()) for value in ("held", "Terms", "Act 3", "A & B", "deed"))


@pytest.mark.parametrize(
    ("sheets", "words"),
    [
        ({"metadata": "filename,dc.date\nobjects,03/05/1901\n"}, "1901-03-05 or 1901-05-03"),
        ({"rights": EMBARGO.replace("31/12/2040", "soon")}, "is no date"),
        ({"rights": EMBARGO.replace("2040", "2010")}, "before it starts"),
        ({"rights": EMBARGO.replace("disallow", "never")}, "must be Allow"),
        ({"rights": EMBARGO.replace("disseminate", "")}, "act is missing"),
        ({"rights": EMBARGO.replace("donor", "")}, "basis is missing"),
        ({"rights": EMBARGO.replace("log.txt", "lgo.txt")}, "check the path"),
        ({"rights": EMBARGO.replace("grant_restriction", "restriction")}, "is no column"),
        ({"rights": EMBARGO.replace("2040", "2040,more")}, "without a heading"),
        ({"rights": EMBARGO.replace("file,", "object,")}, "none of its rights"),
    ],
)
def test_a_doubtful_date_and_whatever_might_cost_a_restriction_are_held(site, sheets, words):
    result = site.send(transfer(**sheets), id="t")
    assert result.outcome == "held" and words in result.problems[0].message


def test_an_accepted_date_is_not_guessed_and_is_no_failed_fixity_check(site):
    held = site.send(transfer(rights=EMBARGO.replace("31/12", "08/09")), id="t")
    [question] = held.problems
    assert (question.code, question.path) == ("value-ambiguous", "metadata/rights.csv")
    assert "2" in question.message.partition("(grant_end_date)")[0]
    assert site.accept(held.ingest_id).outcome == "stored"
    assert grants_of(mets_of(site), "objects/log.txt") == [["disseminate", "Disallow", "2020-01-01", "UNKNOWN"]]
    assert "08/09/2040" in mets_of(site).findtext(".//p:otherRightsNote", namespaces=NAMES)
    assert "fixity check" not in [event.type for event in site.show("t").events]


def test_a_new_version_replaces_the_description_and_keeps_each_restriction_once(site):
    site.store(transfer(metadata=DESCRIPTION, rights=EMBARGO), id="t")
    for sheets in ({"rights": EMBARGO}, {"rights": RIGHTS}):
        members = transfer(metadata="filename,title\nobjects,Beacon\n", **sheets)
        site.store(members, id="t")
        assert (site.show("t").title, found(site, "paraffin")) == ("Beacon", [])
        assert grants_of(mets_of(site), "objects/log.txt") == [["disseminate", "Disallow", "2020-01-01", "2040-12-31"]]
        assert site.send(members, id="t").outcome == "duplicate"


def earlier_events(site):
    events = site.show(UUID).events
    return [(event.type, event.outcome, event.detail) for event in events if event.agent == "Archivematica"]


EARLIER = [
    ("virus check (Archivematica)", "Fail", "1 event recorded by Archivematica: by a tool"),
    ("fixity check (Archivematica)", "success", "3 events recorded by Archivematica: by a tool"),
    ("virus check (Archivematica)", "Pass", "2 events recorded by Archivematica: by a tool"),
]


@pytest.mark.parametrize("members", [bag(aip(), "External-Identifier: of-the-transfer\n"), aip()])
def test_an_aip_keeps_its_uuids_title_rights_and_history_through_a_rebuild(site, members):
    result = site.store(members)
    assert (result.external_id, result.virus_scan) == (UUID, "not_scanned") and result.checksums_verified >= 3
    (site.home / "catalogue.db").unlink()
    site.rebuild()
    assert (site.show(UUID).title, found(site, file_uuid(2)), earlier_events(site)) == (
        "Lighthouse papers",
        [UUID],
        EARLIER,
    )
    assert [event.outcome for event in site.show(UUID).events if event.type == "virus check"] == ["not_scanned"]
    document = mets_of(site, UUID)
    assert grants_of(document, "objects/log.txt") == [["publish", "Disallow", "2020-01-01", "2040-12-31"]]
    assert grants_of(document, "objects/charts/north.txt") == grants_of(document, None) == []
    assert site.send(members).outcome == "duplicate"


def test_an_aip_without_a_description_has_its_name_and_a_doubtful_date_in_it_is_a_warning(site):
    result = site.store(bag(aip(described=False, end="08/09/2040"), ""))
    assert (site.show(UUID).title, codes(result.warnings)) == ("beacon", ["value-ambiguous"])
    assert grants_of(mets_of(site, UUID), "objects/log.txt")[0][-1] == "UNKNOWN"


def test_the_history_of_an_aip_does_not_grow_with_its_files(site):
    site.store(aip({f"{number}.txt": b"x" for number in range(60)}))
    assert [detail.split()[0] for *_, detail in earlier_events(site)] == ["1", "60", "59"]
    assert found(site, file_uuid(59)) == [UUID]


def without_its_kind(version):
    return evolve(version, message=version.message.replace(", content, format 3,", ""))


def test_what_format_1_stored_as_mere_files_is_described_by_a_rebuild_and_not_stored_again(site, monkeypatch):
    sent = {"t": transfer(metadata=DESCRIPTION, rights=EMBARGO), UUID: bag(aip(), "")}
    for_version = provenance.for_version
    with monkeypatch.context() as patch:
        patch.setattr(archivematica, "sections", lambda *_: Spool())
        patch.setattr(archivematica, "earlier_events", lambda *_: [])
        patch.setattr(provenance, "for_version", lambda *a: for_version(*a).model_copy(update={"format_version": 1}))
        patch.setattr(storing, "next_version", lambda *a: without_its_kind(history.next_version(*a)))
        for id, members in sent.items():
            site.store(members, id=id)
    assert (site.show("t").title, earlier_events(site)) == ("", [])
    site.rebuild()
    assert (site.show("t").title, earlier_events(site)) == ("Lighthouse papers <1901>", EARLIER)
    assert (found(site, "paraffin"), found(site, file_uuid(1))) == (["t"], [UUID])
    for id, members in sent.items():
        assert site.send(members, id=id).outcome == "duplicate"
        assert site.retrieve(id, "checkconsistency").outcome == "consistent"
    assert site.content("t", override="A test") == sent["t"]
    for title in ("Beacon", "Lamp"):
        assert site.send(sent["t"], id="t", title=title).outcome == "metadata_updated"
        assert (site.show("t").title, site.show("t").fields["shelf"], found(site, "paraffin")) == (
            title,
            ["B12"],
            ["t"],
        )
    assert site.send(transfer(), id="t").outcome == "migrated"
    assert (site.show("t").title, site.show("t").fields["shelf"]) == ("Lamp", ["B12"])
    for file in site.home.glob("catalogue*"):
        file.unlink()
    assert [site.retrieve(id, file="objects/log.txt").outcome for id in sent] == ["restricted"] * 2
