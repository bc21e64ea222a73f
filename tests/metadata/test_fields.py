"""Each schema's fields are read as Dublin Core's, and can be replaced where they stand."""

import pytest

from gumleaf.metadata import document
from gumleaf.metadata.description import describe
from gumleaf.metadata.editing import with_fields
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.rules import broken_by
from gumleaf.model.dates import periods
from tests.support.descriptions import RECORDS, dc, foreign_mets, section


@pytest.fixture
def opened(tmp_path):
    def opened(chunks):
        (path := tmp_path / f"{len(list(tmp_path.iterdir()))}.xml").write_bytes(b"".join(chunks))
        return Mets(path, "mets.xml")

    return opened


@pytest.mark.parametrize("part_bytes", [400, 1 << 20])
@pytest.mark.parametrize("schema", RECORDS)
def test_fields_are_read_and_each_can_be_replaced_or_removed_alone(opened, monkeypatch, schema, part_bytes):
    monkeypatch.setattr(document, "_PART_BYTES", part_bytes)
    record, fields = RECORDS[schema]
    stored = opened([foreign_mets(section("D", record, source="own-info.txt"), '<div DMDID="D"/>')])
    assert describe(stored).fields == fields
    for name in (*fields, "shelf mark"):
        for values in (["New & <b>"], ["One", "Two"], []):
            changed = opened(with_fields(stored, {name: values}))
            assert describe(changed).fields == {key: kept for key, kept in (fields | {name: values}).items() if kept}
            assert list(broken_by(changed)) == []
    assert "Broham" not in " ".join(describe(opened(with_fields(stored, {"creator": ["Quill"]}))).values)


@pytest.mark.parametrize(
    ("structure", "title"),
    [
        ('<div DMDID="B"><div DMDID="A"/></div>', "Second"),
        ('<div DMDID="B A"/>', "Second"),
        ('<div><div DMDID="A B"><fptr FILEID="F"/></div></div>', ""),
        ('<div><div DMDID="A"/><div DMDID="B"/></div>', ""),
        ('<div><mptr/><div DMDID="B"><fptr FILEID="F"/><div DMDID="A"/></div></div>', "Second"),
        ('<div><div LABEL="Metadata" DMDID="B"/><div DMDID="A"/></div>', "Second"),
    ],
)
def test_the_structure_map_says_what_is_about_the_whole_and_an_edit_leaves_the_parts(opened, structure, title):
    sections = section("A", dc(title="First", creator="Of a part")) + section("B", dc(title="Second"))
    stored = opened([foreign_mets(sections, structure)])
    assert describe(stored).title == title
    changed = describe(opened(with_fields(stored, {"subject": ["Ferries"]})))
    assert (changed.title, changed.fields["subject"], "First" in changed.values) == (title, ["Ferries"], True)


def test_dates_are_read_as_people_write_them():
    day, year, years = [(19010503, 19010503)], [(19010101, 19011231)], [(19010101, 19031231)]
    expected = {
        **dict.fromkeys(["1901-05-03", "3 May 1901", "May 3rd, 1901", "3. Mai 1901", "19010503", "1901 May 3"], day),
        "1901-05-03T10:00:00+0100": day,
        **dict.fromkeys(["1901", "c. 1901", "[1901?]", "c1901", "03/04/1901", "spring 1901"], year),
        **dict.fromkeys(["1901/1903", "1901-1903", "1901 \u2013 ca. 1903", "1901/03", "between 1901 and 1903"], years),
        **{written: [(19000101, 19091231)] for written in ["1900s", "190-", "190X"]},
        **{written: [(19010501, 19010531)] for written in ["1901-05", "May 1901", "5/1901"]},
        **{written: [(19010425, 19010425)] for written in ["25/04/1901", "04/25/1901"]},
        "1901-05-03/1901-06": [(19010503, 19010631)],
        "1914-18": [(19140101, 19181231)],
        "19th century": [(18000101, 18991231)],
        "1901, 1950": [*year, (19500101, 19501231)],
        **{written: [] for written in ["undated", "box 123456", ""]},
    }
    assert {written: periods(written) for written in expected} == expected
