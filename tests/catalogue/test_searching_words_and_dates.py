"""Spellings, dates and extensions in a search, in SQLite and PostgreSQL alike."""

import pytest

from tests.support import samples
from tests.support.packages import native


def found(site, queries):
    return {query: " ".join(sorted(hit.external_id for hit in site.search(query))) for query in queries}


@pytest.mark.usefixtures("database")
def test_spellings_meet_and_different_words_do_not(site):
    site.store({"1": b"1"}, id="a", fields={"title": "Müller aus Österreich", "लेखक": "दान パス", "type": "Hawaiʻi"})
    site.store({"2": b"2"}, id="b", fields={"title": "Aus Oesterreich, von Mueller", "type": "대한민국의 敎育硏究"})
    site.store({"3": b"3"}, id="c", fields={"title": "Muller"})
    expected = {
        **dict.fromkeys(["Oesterreich", "Österreich", "mueller", '"aus österreich"', "title:Öster*"], "a b"),
        **dict.fromkeys(["दान", "लेखक:दान", "パス", "Hawaii", "hawai'i", '"mueller aus oesterreich"'], "a"),
        **dict.fromkeys(["दिन", "バス", "लेखक:दिन", '"von müller aus"'], ""),
        **dict.fromkeys(["대한민국", "教育研究"], "b"),
        "Müller": "a b c",
        "muller": "a c",
        "Müller -Österreich": "c",
    }
    assert found(site, expected) == expected
    assert [(hit.score, hit.snippet) for hit in site.search("Österreich")] == [
        (8, "Müller aus Österreich"),
        (8, "Aus Oesterreich, von Mueller"),
    ]


@pytest.mark.usefixtures("database")
def test_early_open_and_wrong_dates_and_those_of_other_fields(site):
    assets = {
        "bc": {"date": "1200 BC", "retain until": "2026-06-30"},
        "open": {"date": "1984/..", "retain until": "2027"},
        "season": {"created": "2001-21", "retain until": "31.12.2030"},
        "wrong": {"date": ["31.02.1911", "850"], "shelf mark": "MS 1901"},
    }
    for id, fields in assets.items():
        site.store({"1": id.encode()}, id=id, fields=fields)
    expected = {
        **dict.fromkeys(["date:1200", "date:1911", "date:1901", "date:2026..2030 -date:1990", "created:>2001-22"], ""),
        **dict.fromkeys(["date:1200 BC", 'date:"1200 BCE"', "date:<500 BC", "date:-1300..-1100", "date:..800"], "bc"),
        **dict.fromkeys(["date:2010", "date:2002/..", "date:2001-10"], "open"),
        **dict.fromkeys(["date:850", "date:800 .. 900", "shelf_mark:1901"], "wrong"),
        "date:1500 BC..1000 BC": "bc",
        "created:<2002": "season",
        "retain_until:<2027": "bc",
        "retain_until:2027..2030": "open season",
        "retain_until:>=2028 OR retain_until:[* TO 2026]": "bc season",
    }
    assert found(site, expected) == expected
    assert site.search("retain_until:<2027").notes == []
    hits = site.search("date:31.02.1911")
    assert len(hits) == 1 and "not understood" in hits.notes[0]
    site.edit("wrong", fields={"retain until": "for ever"})
    assert "Only dates are compared" in site.search("retain_until:<2027").notes[0]


def test_a_date_that_is_not_understood_gets_one_warning_however_it_came(site):
    section = '<dmdSec ID="E"><mdWrap MDTYPE="DC"><xmlData><dc:date>31.02.1911</dc:date></xmlData></mdWrap></dmdSec>'
    results = [
        site.store(native(id="a", extra=section)),
        site.store({"1": b"1"}, id="b", fields={"date": "31.02.1911"}),
        site.edit("b", fields={"date": "30.02.1911"}),
        site.edit("a", fields={"title": "Another"}),
    ]
    assert [sum("not understood" in one.message for one in result.warnings) for result in results] == [1, 1, 1, 0]


@pytest.mark.usefixtures("database")
def test_a_format_is_found_by_its_extension_whatever_the_file_is_called(site):
    office = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    files = {
        "docx": samples.zipped({"[Content_Types].xml": f'<Types><Override ContentType="{office}"/></Types>'.encode()}),
        "jpg": samples.picture(),
        "mp3": samples.sound("MP3", "MPEG_LAYER_III"),
        "tif": samples.picture("TIFF"),
        "txt": b"Dear keeper\n",
    }
    for extension, data in files.items():
        site.store({"not-a.txt" if extension == "jpg" else f"a.{extension}": data}, id=extension)
    expected = {f"format:{extension}": extension for extension in files}
    expected |= {"format:.JPG": "jpg", "format:jpeg": "jpg", "format:doc": "", "format:yaml": ""}
    assert found(site, expected) == expected
    for extension in files:
        assert [hit.external_id for hit in site.search("", format=extension)] == [extension]
        assert [file.external_id for file in site.files(format=extension)] == [extension]


def test_a_search_for_a_date_that_only_a_file_has_says_how_to_find_it(site):
    site.store(native({"a.txt": b"A"}))
    site.edit("asset-1", path="a.txt", fields={"date": "1921"})
    [note] = site.search("date:1921").notes
    assert "add a star" in note and len(site.search("date:1921*")) == 1 and not site.search("date:1922").notes
