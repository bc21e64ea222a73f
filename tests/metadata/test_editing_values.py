"""An edit changes the value that was edited, in its own schema, and nothing else."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from gumleaf.base.problems import ContentError
from gumleaf.metadata import description, document
from gumleaf.metadata.description import the_whole
from gumleaf.metadata.editing import with_fields
from gumleaf.metadata.mets import Mets
from tests.support.descriptions import dc, foreign_mets, mods, section

ADA = (
    '<name type="personal" authority="gnd" valueURI="urn:gnd:1"><namePart type="given">Ada</namePart>'
    '<namePart type="family">Broham</namePart><namePart type="date">1870-1950</namePart>'
    "<displayForm>Ada Broham</displayForm><role><roleTerm>aut</roleTerm></role></name>"
)
BEN = '<name valueURI="urn:gnd:2"><namePart>Quill, Ben</namePart><role><roleTerm>pht</roleTerm></role></name>'
TITLE = (
    '<titleInfo lang="eng"><nonSort>The </nonSort><title>fery log</title><subTitle>A record</subTitle>'
    "<partNumber>Part 1</partNumber></titleInfo>"
)
PERIOD = (
    '<originInfo><dateIssued encoding="w3cdtf" point="start">1901</dateIssued>'
    '<dateIssued encoding="w3cdtf" point="end">1903</dateIssued></originInfo>'
)
SUBJECT = '<subject authority="lcsh"><topic>Ferries</topic><geographic>Skye</geographic></subject>'
MODS = mods(TITLE + ADA + BEN + PERIOD + SUBJECT + '<abstract>Crossings</abstract><note type="owner">Worn</note>')
EAD = """<ead xmlns=""><archdesc><did><unittitle>Log of the <emph>Gull</emph>, <unitdate>1901</unitdate></unittitle>
<unitdate normal="1902/1903">1902-1903</unitdate>
<origination><persname authfilenumber="n1" role="aut">Broham, Ada</persname></origination></did>
<scopecontent><head>Scope</head><p>Kept on the <emph>Gull</emph>, daily.</p>
<p>Two
   boxes.</p><p>Some are wet.</p></scopecontent></archdesc></ead>"""
DIM = """<dim xmlns="http://www.dspace.org/xmlns/dspace/dim">
<field mdschema="dc" element="contributor" qualifier="author" authority="a1">Broham, Ada</field>
<field mdschema="dc" element="contributor" qualifier="author" authority="a2">Quill, Ben</field></dim>"""
MARC = """<record xmlns="http://www.loc.gov/MARC21/slim"><datafield tag="100" ind1="1" ind2=" ">\
<subfield code="a">Broham, Ada,</subfield><subfield code="0">n1</subfield></datafield></record>"""
TERMS = '<dc:subject xml:lang="de">Fähren</dc:subject><created xmlns="http://purl.org/dc/terms/">1901</created>'
TAGS = '<fields xmlns="urn:gumleaf:fields"><field name="text">Subject: Oil\nSubject: Oil lamps\n</field></fields>'
LONG = " ".join(f"word{number}" for number in range(3100))
START = LONG[: description.MAX_VALUE]


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    def opened(chunks):
        (path := tmp_path_factory.mktemp("mets") / "mets.xml").write_bytes(b"".join(chunks))
        return Mets(path, "mets.xml")

    return opened


def mets_with(record):
    return foreign_mets(section("D", record, source="own-info.txt"), '<div DMDID="D"/>')


def canonical(data):
    return etree.canonicalize(etree.fromstring(data)).replace("><", ">\n<")


@pytest.mark.parametrize(
    ("record", "fields", "replacements"),
    [
        (MODS, {"creator": ["Brougham, Ada", "Quill, Ben"]}, {"Broham": "Brougham"}),
        (MODS, {"creator": ["Broham, Mary Ada", "Quill, Ben"]}, {"Ada": "Mary Ada"}),
        (MODS, {"creator": ["Quill, Benjamin"]}, {ADA: "", "Ben": "Benjamin"}),
        (MODS, {"creator": ["Quill, Ben", "Broham, Ada"]}, {ADA + BEN: BEN + ADA}),
        (MODS, {"creator": ["Broham, Ada", "Inkhorn"]}, {' valueURI="urn:gnd:2"': "", "Quill, Ben": "Inkhorn"}),
        (
            MODS,
            {"creator": ["Broham, Ada", "Inkhorn", "Quill, Ben"]},
            {BEN: f"<name><namePart>Inkhorn</namePart></name>{BEN}"},
        ),
        (MODS, {"title": ["The ferry log. Part 1"]}, {"fery": "ferry"}),
        (MODS, {"title": ["The old fery log. Part 2"]}, {"fery": "old fery", "Part 1": "Part 2"}),
        (MODS, {"title": ["Harbour book. Part 1"]}, {"<nonSort>The </nonSort>": "", "fery log": "Harbour book"}),
        (MODS, {"date": ["1901/1904"]}, {"1903": "1904"}),
        (MODS, {"date": ["c. 1905"]}, {PERIOD: "<originInfo><dateIssued>c. 1905</dateIssued></originInfo>"}),
        (MODS, {"subject": ["Ferries", "Tides"]}, {SUBJECT: f"{SUBJECT}<subject><topic>Tides</topic></subject>"}),
        (MODS, {"description": ["Crossings", "Worn\n\nTorn"]}, {"Worn": "Worn\n\nTorn"}),
        (EAD, {"title": ["Journal of the Gull, 1901"]}, {"Log": "Journal"}),
        (EAD, {"date": ["1901", "1902/1904"]}, {"1902/1903": "1902/1904", "1902-1903": "1902/1904"}),
        (EAD, {"date": ["1901", "about 1910"]}, {' normal="1902/1903"': "", "1902-1903": "about 1910"}),
        (EAD, {"creator": ["Brougham, Ada"]}, {"Broham": "Brougham"}),
        (
            EAD,
            {"description": ["Written on the Gull, daily. Two boxes. Some are dry."]},
            {"Kept": "Written", "wet": "dry"},
        ),
        (DIM, {"creator": ["Broham, Ada", "Quill, Benjamin"]}, {"Ben": "Benjamin"}),
        (MARC, {"creator": ["Brougham, Ada"]}, {"Broham": "Brougham"}),
        (TERMS, {"subject": ["Fähre"], "date": ["1902"]}, {"Fähren": "Fähre", "1901": "1902"}),
        (TAGS, {"subject": ["Oil", "Wicks", "Oil lamp"]}, {"Oil lamps": "Wicks\nSubject: Oil lamp"}),
    ],
)
def test_only_the_edited_value_changes(opened, record, fields, replacements):
    stored, expected = opened([mets_with(record)]), record
    for old, new in replacements.items():
        expected = expected.replace(old, new)
    changed = b"".join(with_fields(stored, fields))
    assert canonical(changed) == canonical(mets_with(expected))
    assert the_whole(opened([changed])).fields == the_whole(stored).fields | fields


WORDS = st.sampled_from(["The", "fery", "log.", "Part", "1", "Broham,", "Ada", "the", "Gull,", "Gull", "Two", "1901/"])


@settings(max_examples=150)
@given(
    st.sampled_from([(MODS, "title"), (MODS, "creator"), (MODS, "date"), (EAD, "description"), (EAD, "title")]),
    st.lists(st.lists(WORDS, min_size=1, max_size=6).map(" ".join), min_size=1, max_size=3, unique=True),
)
def test_whatever_is_typed_reads_back_and_leaves_the_other_fields(opened, where, values):
    record, name = where
    stored = opened([mets_with(record)])
    changed = b"".join(with_fields(stored, {name: values}))
    assert the_whole(opened([changed])).fields == the_whole(stored).fields | {name: values}, values


@pytest.mark.parametrize(
    "sections",
    [
        section("A", dc(subject="Oil") + dc(subject="Wicks")) + section("B", dc(subject="Lamps")),
        section(
            "A", mods("<subject><topic>Oil</topic><topic>Wicks</topic></subject><classification>Lamps</classification>")
        ),
    ],
    ids=["two records", "a compound heading"],
)
def test_an_order_that_the_mets_cannot_have_is_refused(opened, sections):
    stored = opened([foreign_mets(sections)])
    with pytest.raises(ContentError, match="“Oil”, “Wicks”, “Lamps”"):
        b"".join(with_fields(stored, {"subject": ["Oil", "Lamps", "Wicks"]}))
    possible = {"subject": ["Wicks", "Oil", "Lamps"]}
    assert the_whole(opened(with_fields(stored, possible))).fields == possible


def test_a_value_that_two_records_state_is_corrected_in_both(opened):
    stored = opened([foreign_mets(section("A", mods(BEN)) + section("B", dc(creator="Quill, Ben")))])
    assert b"".join(with_fields(stored, {"creator": ["Quill, Benjamin"]})).count(b"Quill, Benjamin") == 2


@pytest.mark.parametrize(
    ("typed", "abstract"),
    [
        (START, LONG),
        (START.replace("word7 ", "seven "), LONG.replace("word7 ", "seven ")),
        (LONG.replace("word3000", "late"), LONG.replace("word3000", "late")),
        ("Short", "Short"),
    ],
    ids=["as listed", "its start corrected", "given whole", "replaced"],
)
def test_what_is_not_listed_of_a_long_value_stays(opened, typed, abstract):
    stored = opened([mets_with(mods(f"<abstract>{LONG}</abstract><note>Worn</note>"))])
    changed = b"".join(with_fields(stored, {"description": [typed.strip(), "Torn"]}))
    assert f"<abstract>{abstract}</abstract><note>Torn</note>".encode() in changed


def test_a_change_where_a_long_value_is_cut_off_is_refused(opened):
    stored = opened([mets_with(dc(description=LONG))])
    with pytest.raises(ContentError, match="first 20,000 characters"):
        b"".join(with_fields(stored, {"description": [f"{START} and more"]}))


def test_values_beyond_those_that_are_listed_stay_unless_all_are_replaced(opened, monkeypatch):
    monkeypatch.setattr(description, "_MAX_VALUES", 2)
    stored = opened([mets_with("".join(dc(subject=one) for one in ("Oil", "Lamps", "Wicks")))])
    kept = [b"Wicks" in b"".join(with_fields(stored, {"subject": new})) for new in (["Oil", "Lamp"], ["Tides"])]
    assert kept == [True, False]


@pytest.mark.parametrize("titles", [["Short"], ["One", "Two"], []])
@pytest.mark.parametrize("record", [dc(title="{}"), mods("<titleInfo><title>{}</title></titleInfo>")])
def test_a_title_that_spans_many_parts_is_replaced(opened, monkeypatch, record, titles):
    monkeypatch.setattr(document, "_PART_BYTES", 4000)
    stored = opened([mets_with(record.format(LONG) + dc(date="1901"))])
    changed = b"".join(with_fields(stored, {"title": titles}))
    assert b"word" not in changed
    assert the_whole(opened([changed])).fields == {"date": ["1901"]} | ({"title": titles} if titles else {})
