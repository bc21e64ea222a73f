"""A METS of more than 2 MiB is read and rewritten in parts. Nobody can tell, wherever a part happens to end."""

import base64
import re

import pytest
from lxml import etree

from gumleaf.base.problems import ContentError
from gumleaf.metadata import document
from gumleaf.metadata.description import describe
from gumleaf.metadata.mets import Mets
from tests.ingest.test_changes import RIGHTS, described, fullmetadata, packed, send_mets
from tests.sip.test_checksums import premis, section
from tests.support.judges import assert_valid_xml
from tests.support.packages import FILES, native
from tests.support.site import Site, codes

PAGES = {f"page {number}.txt": b"Page %d\n" % number for number in range(40)}
NOTES = "".join(f'<n:note n:at="{n}">Tide &amp; wind <n:b>word{n}</n:b> é<!-- {n} --></n:note>\n' for n in range(90))
LONG = (
    f'<dmdSec ID="L"><mdWrap MDTYPE="OTHER"><xmlData><n:log xmlns:n="urn:n">{NOTES}</n:log></xmlData></mdWrap></dmdSec>'
)
PADDING = "<a>word</a>".ljust(1100) * 3000
"""More than three parts."""


def long_sip(files=PAGES):
    sip = described(files)
    text = sip["mets.xml"].decode().replace("<amdSec>", f"{LONG}<amdSec>").replace('ID="F1"', 'ID="F1" ADMID="R"')
    return sip | {"mets.xml": text.encode()}


def canonical(site):
    text = re.sub(r' (CREATEDATE|CREATED)="[^"]*"', "", fullmetadata(site))
    return etree.tostring(etree.fromstring(text.encode()), method="c14n", exclusive=True)


def life(site):
    """What can be seen of an asset through a DIP that is sent back, a new title, an edit and a plain new version."""
    seen = [site.send(long_sip()).outcome, canonical(site), site.show("asset-1").title, len(site.search("word89"))]
    seen += [site.ingest(site.retrieve("asset-1").path).outcome, site.send(long_sip()).outcome]
    seen += [site.ingest(packed(site, PAGES, "New title", metadata_only=True)).outcome, canonical(site)]
    seen += [send_mets(site, fullmetadata(site).replace("word45", "changed")).outcome, len(site.search("word45"))]
    return [*seen, site.send(PAGES | FILES, id="asset-1").outcome, canonical(site), site.show("asset-1").title]


@pytest.mark.parametrize("part_bytes", [601, 1500])
def test_a_mets_that_is_read_in_parts_gives_what_a_whole_one_gives(site, tmp_path, monkeypatch, part_bytes):
    whole = life(site)
    outcomes = [one for one in whole if not isinstance(one, bytes)]
    assert outcomes[:5] == ["stored", "Leters", 1, "duplicate", "duplicate"]
    assert outcomes[5:] == ["metadata_updated", "metadata_updated", 0, "migrated", "New title"]
    monkeypatch.setattr(document, "_PART_BYTES", part_bytes)
    assert life(Site(tmp_path / "in parts")) == whole


def large(extra=""):
    padding = f'<dmdSec ID="P"><mdWrap MDTYPE="OTHER"><xmlData><x xmlns="urn:x">{PADDING}{extra}</x>'
    return native(extra=f"{padding}</xmlData></mdWrap></dmdSec>")


def test_no_more_than_two_parts_of_a_dense_mets_are_held(tmp_path):
    (path := tmp_path / "mets.xml").write_bytes(large("<a>word</a>" * 900_000)["mets.xml"])
    held = [sum(1 for _ in part.root.iter()) for part in Mets(path, "mets.xml").parts()]
    assert sum(held) > 900_000 and max(held) < 2.1 * (1 << 20) / len("<a>word</a>")


def test_a_large_mets_is_checked_to_its_end(site, shared):
    sip = large()
    for old, new, code in [(b"</mets>", b"</mats>", "xml-malformed"), (b'FILEID="F1"', b'FILEID="F9"', "mets-invalid")]:
        assert codes(site.refuse(sip | {"mets.xml": sip["mets.xml"].replace(old, new)})) == [code]
    site.configure(metadata__schemas=[shared / "schemas/mets.xsd"])
    shelved = sip["mets.xml"].replace(b'LOCTYPE="URL"', b'LOCTYPE="SHELF"')
    assert codes(site.refuse(sip | {"mets.xml": shelved})) == ["schema-invalid"]
    site.store(sip | {"mets.xml": sip["mets.xml"].replace(b"</amdSec>", f"{RIGHTS}</amdSec>".encode())})
    assert_valid_xml(fullmetadata(site).encode(), shared / "schemas/mets.xsd")


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        (lambda: f'<a b="{"x" * (20 << 20)}"/>', "16 MiB"),
        (lambda: "".join(f"<name{number}/>" for number in range(1_200_000)), "different names"),
    ],
)
def test_what_a_parser_must_hold_whole_has_a_limit(tmp_path, extra, words):
    (path := tmp_path / "mets.xml").write_bytes(large(extra())["mets.xml"])
    with pytest.raises(ContentError, match=words):
        Mets(path, "mets.xml").checked()
    assert Mets(path, "mets.xml", is_stored=True).checked().summary.own_id == "asset-1"


@pytest.mark.parametrize("place", [b"<a>word</a>", b"</x>"])
def test_an_undefined_entity_is_named_wherever_it_stands(site, place):
    sip = large()
    [problem] = site.refuse(sip | {"mets.xml": sip["mets.xml"].replace(place, b"&nbsp;" + place, 1)})
    assert problem.code == "xml-malformed" and "nbsp" in problem.message


def test_a_checksum_at_the_end_of_a_large_section_is_verified(site):
    technical = section(f'<tool xmlns="urn:x">{PADDING}</tool>{premis()}', "X")
    text = native()["mets.xml"].decode().replace("</amdSec>", f"{technical}</amdSec>")
    sip = native() | {"mets.xml": text.replace('<file ID="F0"', '<file ID="F0" ADMID="X"').encode()}
    assert codes(site.refuse(sip)) == ["checksum-mismatch"]


@pytest.mark.parametrize("part_bytes", [601, 602, 603, 1 << 20])
def test_all_of_a_text_in_base64_is_read(tmp_path, monkeypatch, part_bytes):
    words = [f"wörd{number}" for number in range(900)]
    encoded = base64.encodebytes(" ".join(words).encode()).decode()
    extra = f'<dmdSec ID="B"><mdWrap MDTYPE="OTHER"><binData>{encoded}</binData></mdWrap></dmdSec>'
    (path := tmp_path / "mets.xml").write_bytes(native(extra=extra)["mets.xml"])
    monkeypatch.setattr(document, "_PART_BYTES", part_bytes)
    assert " ".join(describe(Mets(path, "mets.xml")).values).split() == ["Letters", *words, "asset-1"]


def test_the_title_of_the_whole_is_found_behind_those_of_many_pages(tmp_path):
    titles = (section(f"<dc:title>Page {number}</dc:title>", f"P{number}", "dmdSec") for number in range(20_000))
    text = native(extra="".join(titles))["mets.xml"].replace(b'DMDID="D"', b'DMDID="P19999"')
    (path := tmp_path / "mets.xml").write_bytes(text)
    assert describe(Mets(path, "mets.xml")).title == "Page 19999"


@pytest.mark.parametrize("encoding", ["UTF-16", "UTF-32", "ISO-8859-1"])
def test_a_large_mets_is_read_in_the_encoding_that_it_declares(tmp_path, encoding):
    text = large()["mets.xml"].decode().replace("UTF-8", encoding).replace("Letters", "Lettres d'été")
    (path := tmp_path / "mets.xml").write_bytes(text.encode(encoding))
    assert describe(Mets(path, "mets.xml")).title == "Lettres d'été"
