"""What the frozen archive of storage format 2 was given."""

import hashlib

from tests.support.packages import FILES, bag

PASSWORD = "a lamp on the headland"
LOGBOOK = "Aus Österreich kam Herr Mueller. उसने दान दिया। The Quarrender lay at anchor.\n".encode()
LETTERS_1 = FILES | {"logbook.txt": LOGBOOK}
NOTE = b"Added by an edit.\n"
LETTERS_2 = LETTERS_1 | {"note.txt": NOTE}
LETTERS_3 = {path: data for path, data in LETTERS_2.items() if path != "letter.txt"}
MINUTES = {"1901.txt": b"The board met in the custom house.\n"}
KEPT = {"roster.txt": b"Who kept the watch.\n"}
ERASED = b"An illness that was nobody's business: sevenoaks-ague.\n"
HALF_ERASED = b"An address that was to be forgotten: nineteen-tarpot-lane.\n"
WITHDRAWN = b"A quarrel that may yet be deleted.\n"
GRANTED_LATER = {
    "objects/diary.txt": b"Not to be read before 2150.\n",
    "objects/cover.txt": b"Anyone may read this.\n",
    "metadata/rights.csv": b"file,basis,grant_act,grant_restriction,grant_start_date,grant_end_date\n"
    b"objects/diary.txt,donor,disseminate,Allow,2150-01-01,OPEN\n",
}
THESIS = {
    "thesis.txt": b"On the tides of the inner sound.\n",
    "mets.xml": b"""<mets xmlns="http://www.loc.gov/METS/" xmlns:xlink="http://www.w3.org/1999/xlink"
 OBJID="hdl:99/7" TYPE="DSpace ITEM"><amdSec ID="amd"><rightsMD ID="policy">
<mdWrap MDTYPE="OTHER" OTHERMDTYPE="METSRIGHTS"><xmlData>
<RightsDeclarationMD xmlns="http://cosimo.stanford.edu/sdr/metsrights/" RIGHTSCATEGORY="LICENSED">
<Context CONTEXTCLASS="GENERAL PUBLIC" start-date="2150-06-01" in-effect="false">
<Permissions DISCOVER="true" DISPLAY="true" MODIFY="false" DELETE="false"/></Context>
</RightsDeclarationMD></xmlData></mdWrap></rightsMD></amdSec>
<fileSec><fileGrp USE="ORIGINAL"><file ID="bitstream" ADMID="amd"><FLocat LOCTYPE="URL" xlink:href="thesis.txt"/></file>
</fileGrp></fileSec><structMap><div><div><fptr FILEID="bitstream"/></div></div></structMap></mets>""",
}

_ORIGINAL, _COPY, _OTHER = (f"0000000{n}-0000-4000-8000-000000000000" for n in (1, 2, 3))
PORTRAIT, PORTRAIT_COPY = "objects/portrait.txt", f"objects/portrait-{_COPY}.txt"
PORTRAIT_THUMBNAIL, UNRESTRICTED = f"thumbnails/{_ORIGINAL}.jpg", "objects/index.txt"


def archivematica_aip(thumbnail):
    """An original under embargo, with the copy and the thumbnail that Archivematica has made of it."""
    files = {PORTRAIT: b"A likeness.\n", PORTRAIT_COPY: b"A likeness, normalised.\n", UNRESTRICTED: b"An index.\n"}
    embargo = """<rightsMD ID="embargo"><mdWrap MDTYPE="PREMIS:RIGHTS"><xmlData><premis:rightsStatement>
<premis:rightsBasis>Other</premis:rightsBasis><premis:rightsGranted><premis:act>disseminate</premis:act>
<premis:restriction>Disallow</premis:restriction></premis:rightsGranted></premis:rightsStatement></xmlData></mdWrap>
</rightsMD>"""

    def section(id, path, rights=""):
        return f"""<amdSec ID="amd-{id}"><techMD ID="tech-{id}"><mdWrap MDTYPE="PREMIS:OBJECT"><xmlData><premis:object>
<premis:objectIdentifier><premis:objectIdentifierType>UUID</premis:objectIdentifierType>
<premis:objectIdentifierValue>{id}</premis:objectIdentifierValue></premis:objectIdentifier>
<premis:objectCharacteristics><premis:fixity><premis:messageDigestAlgorithm>sha256</premis:messageDigestAlgorithm>
<premis:messageDigest>{hashlib.sha256(files[path]).hexdigest()}</premis:messageDigest></premis:fixity>
</premis:objectCharacteristics></premis:object></xmlData></mdWrap></techMD>{rights}</amdSec>"""

    def entry(id, group, path):
        return f"""<file ID="file-{id}" GROUPID="Group-{group}" ADMID="amd-{id}">
<FLocat LOCTYPE="OTHER" OTHERLOCTYPE="SYSTEM" xlink:href="{path}"/></file>"""

    pointers = "".join(f'<div TYPE="Item"><fptr FILEID="file-{id}"/></div>' for id in (_ORIGINAL, _COPY, _OTHER))
    mets = f"""<mets xmlns="http://www.loc.gov/METS/" xmlns:xlink="http://www.w3.org/1999/xlink"
 xmlns:premis="http://www.loc.gov/premis/v3">
{section(_ORIGINAL, PORTRAIT, embargo)}{section(_COPY, PORTRAIT_COPY)}{section(_OTHER, UNRESTRICTED)}<fileSec>
<fileGrp USE="original">{entry(_ORIGINAL, _ORIGINAL, PORTRAIT)}{entry(_OTHER, _OTHER, UNRESTRICTED)}</fileGrp>
<fileGrp USE="preservation">{entry(_COPY, _ORIGINAL, PORTRAIT_COPY)}</fileGrp></fileSec>
<structMap TYPE="physical"><div TYPE="Directory" LABEL="portraits">{pointers}</div></structMap></mets>"""
    named = {"METS.0000000a-0000-4000-8000-000000000000.xml": mets.encode(), PORTRAIT_THUMBNAIL: thumbnail}
    return bag(files | named, info="")
