"""Fields, operators and dates in a query, in SQLite and PostgreSQL alike."""

import pytest

from gumleaf import UsageError

pytestmark = pytest.mark.usefixtures("database")
ASSETS = {
    "a": {"title": "Ferry log", "creator": "Ada Broham", "date": "3 May 1901", "shelf mark": "B 7", "format": "pdf"},
    "b": {"title": "Broham's harbour", "creator": "Quill", "date": "1890s", "urn": "elsewhere"},
    "source:12": {"title": "Harbour ferry (1)", "date": ["1908/1912"], "identifier": "https://example.org/a_(b)"},
    "urn:nbn:de:1": {"title": "To be OR NOT", "date": "undated", "description": "The subject, harbour"},
}


def test_what_a_query_finds_and_what_is_said_about_it(site):
    for id, fields in ASSETS.items():
        site.store({"scan.txt": id.encode()}, id=id, fields=fields)
    expected = {
        "creator:broham": "a",
        'DC.Creator:"ada broham"': "a",
        "creator:(quill OR bro*)": "ba",
        "metadata:broham": "ab",
        'shelf_mark:"b 7" "Shelf mark":b': "a",
        "format:pdf": "",
        "dc.format:pdf": "a",
        "subject:harbour": "",
        "source:12": "s",
        "urn:nbn:de:1": "u",
        "https://example.org/a_(b)": "s",
        "ferry OR harbour": "sabu",
        "ferry log OR quill": "ab",
        "ferry (log OR quill)": "a",
        "ferry -log": "s",
        "NOT (ferry OR quill)": "u",
        "log OR -harbour": "a",
        "ferry (1)": "s",
        "OR NOT": "u",
        "((((((((ferry OR": "as",
        "date:1900..1910": "as",
        "date:..1899": "b",
        "date:1901-05-04..": "s",
        "date:1910": "s",
        'date:"May 1901"': "a",
        "date:undated": "u",
        "harbour -date:1900..": "bu",
        " OR ".join(f"word{number}" for number in range(600)) + " OR (ferry -log) OR date:1895": "bs",
    }
    results = {query: site.search(query) for query in expected}
    assert {query: "".join(hit.external_id[0] for hit in hits) for query, hits in results.items()} == expected
    assert [note for hits in results.values() for note in hits.notes if "not yet examined" not in note] == []
    assert [(hit.field, hit.snippet) for hit in site.search("broham", field="creator")] == [("creator", "Ada Broham")]

    hits = site.search("craetor:broham")
    assert all("Did you mean creator?" in said for said in (hits.notes[0], repr(hits), hits._repr_html_()))
    assert "shelf_mark" in site.search('shelfmark:"b 7"').notes[0]
    assert "no range" in site.search("date:1910..1900").notes[0]
    assert site.search("ark:/1/2 oai:x:1").notes == [
        "The text of 4 files was not searched in full: 4 not yet examined."
    ]
    with pytest.raises(UsageError, match="Did you mean creator"):
        site.search("x", field="craetor")


def test_dates_are_compared_and_fields_are_asked_for_as_people_type_it(site):
    assets = {
        "a": {"date": "1900", "creator": "Quill", "title": "Ferry"},
        "b": {"date": "before 1900", "title": "Subject: barque"},
        "c": {"date": "after 1925", "creator": "?"},
        "d": {"dcterms.created": "1777"},
        "e": {"Date Created": "1925-12-31"},
        "f": {"date scanned": "1777"},
    }
    for id, fields in assets.items():
        site.store({"scan.txt": id.encode()}, id=id, fields=fields)
    expected = {
        "date:>1925": "c",
        "date:>=1925": "ce",
        "date:<1900": "bd",
        "date:<= 1900": "abd",
        "date:<1926": "abde",
        'date:>"November 1925"': "ce",
        "date:(>1899 <1901)": "a",
        "date:1900": "a",
        "date:1925": "e",
        "date:1777": "bd",
        "created:1777": "d",
        "date:1770..1780": "bd",
        "date:1900 .. 1925": "ae",
        "(date:1900.. 1925)": "ae",
        "date:1900 .. ferry": "a",
        "date: [1900 TO 1925]": "ae",
        "date:[1901 TO *]": "ce",
        "creator: quill": "a",
        "creator: ferry": "",
        "Subject: barque": "b",
        "creator:*": "ac",
        "creator:* ferry": "a",
        "-date:*": "f",
        " OR ".join(f"word{number}" for number in range(40)) + " OR creator:*": "ac",
    }
    results = {query: site.search(query) for query in expected}
    assert {query: "".join(sorted(hit.external_id for hit in hits)) for query, hits in results.items()} == expected
    assert [note for hits in results.values() for note in hits.notes if "not yet examined" not in note] == []
    assert site.search("date:1900")[0].snippet == "1900"
    assert "capitals: OR" in site.search("ferry or barque").notes[0]
    assert "no range" in site.search("date:>soon").notes[0]
