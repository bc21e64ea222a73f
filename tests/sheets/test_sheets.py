"""A sheet as people save it gives the same rows as a clean one, or a message with row and column."""

import zipfile
from datetime import date

import odfdo
import openpyxl
import pytest

from gumleaf import sheets
from gumleaf.base.problems import ContentError

CLEAN = 'id,title,subject,subject\n007,"Log, 1901",Ferries,Küste\nb-2,Letters,,\n'
ROWS = [
    {"id": ["007"], "title": ["Log, 1901"], "subject": ["Ferries", "Küste"]},
    {"id": ["b-2"], "title": ["Letters"], "subject": []},
]
SAVED = {
    "clean": CLEAN.encode(),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "semicolons": "sep=;\nID;DC.Title;dc:subject;Subject\n007;Log, 1901;Ferries;Küste\nb-2;Letters;;\n".encode(),
    "Unicode text": "id\ttitle\tsubject\tsubject\n007\tLog, 1901\tFerries\tKüste\nb-2\tLetters\n".encode("utf-16"),
    "a title and empty rows": f"Delivery 12; May\nID,4711\n\n,,,\n{CLEAN}\n,,,\n".encode(),
    "padding": 'id , title, subject, subject\n 007\xa0, "Log, 1901", Ferries ,Küste\nb-2,Letters,,\n'.encode(),
    "a separator at each end": CLEAN.replace("e\n", "e,\n").replace(",,\n", ",,,\n").encode(),
    "kept as text": CLEAN.replace("007", '"=""007"""').encode(),
    "the header twice": CLEAN.replace("b-2", "ID,Title,subject,subject\nb-2").encode(),
}


def read(tmp_path, data):
    (tmp_path / "items.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    return sheets.read(tmp_path / "items.csv", ["id"], ["path"])


def workbook(tmp_path, rows, **formats):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, form in formats.items():
        book.active[place].number_format = form
    return book


def saved(tmp_path, book):
    book.save(tmp_path / "items.xlsx")
    return sheets.read(tmp_path / "items.xlsx", ["id"])


def said(rows):
    return [problem.message for row in rows for problem in row.problems]


@pytest.mark.parametrize("form", SAVED)
def test_a_csv_as_people_save_it(tmp_path, form):
    rows = read(tmp_path, SAVED[form])
    assert ([row.values for row in rows], said(rows)) == (ROWS, [])


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (CLEAN.encode("cp1252"), "Line 2 is not UTF-8"),
        ("name,title\na,b\n", "No column is headed “id”"),
        ("", "No column is headed “id”"),
        ('id,title\na,"Log\nb,Letters\n', "Row 2 cannot be read"),
        (b"\xd0\xcf\x11\xe0", "XLS"),
        (b"PK\x03\x04 cut short", "cannot be read as XLSX or ODS"),
    ],
)
def test_a_sheet_that_cannot_be_read_says_why(tmp_path, data, words):
    with pytest.raises(ContentError, match=words):
        read(tmp_path, data)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("c,Log, 1901,x,y", "Row 4, column E"),
        ("c,Log, 1901,,", "Row 4 has 5 cells"),
        ("1.23457E+11,Log,,", "Row 4, column A: A spreadsheet has rounded"),
        ("c,#REF!,,", "Row 4, column B"),
    ],
)
def test_a_doubtful_row_is_named_and_costs_no_other(tmp_path, row, words):
    *sound, doubtful = read(tmp_path, f"{CLEAN}{row}\n")
    assert ([one.values for one in sound], said(sound)) == (ROWS, []) and words in said([doubtful])[0]


def test_excels_numbers_and_dates_are_read_as_they_are_shown(tmp_path):
    rows = [["Delivery 12"], [], ["ID", "Date", "Box"], [7, date(1901, 5, 3), "A"], [12, date(1901, 5, 1)], [13, 1901]]
    book = workbook(tmp_path, rows, A4="000", B5="mmm yyyy")
    book.active.merge_cells("C4:C5")
    book.active["XFD1000000"].number_format = "0"
    book.create_sheet("Read me").append(["Fill in the first worksheet"])
    assert [(row.number, *map(row.one, ("id", "date", "box"))) for row in saved(tmp_path, book)] == [
        (4, "007", "1901-05-03", "A"),
        (5, "12", "1901-05", "A"),
        (6, "13", "1901", ""),
    ]


def test_an_id_that_excel_has_changed_or_not_worked_out_is_named(tmp_path):
    book = workbook(
        tmp_path, [["id"], [date(2026, 3, 1)], [1.1], [1234567890123456789], [5], ['="a"&1']], A5='"MS-"000'
    )
    assert [message[:15] for message in said(saved(tmp_path, book))] == [f"Row {n}, column A" for n in range(2, 7)]


def test_two_worksheets_with_items_are_a_question(tmp_path):
    (book := workbook(tmp_path, [["id"], ["a"]])).create_sheet("June").append(["id"])
    with pytest.raises(ContentError, match="Sheet, June"):
        saved(tmp_path, book)


def test_an_ods_is_read_as_it_is_shown(tmp_path):
    document, table = odfdo.Document("spreadsheet"), odfdo.Table("Items")
    document.body.clear()
    table.set_values([["ID", "Title", "Date"], [None, "Log,  1901", date(1901, 5, 3)], ["b-2", "Letters", 1901]])
    table.set_cell("A2", odfdo.Cell(7, text="007"))
    table.append_row(odfdo.Row(repeated=1_000_000))
    document.body.append(table)
    document.save(tmp_path / "items.ods")
    assert [row.values for row in sheets.read(tmp_path / "items.ods", ["id"])] == [
        {"id": ["007"], "title": ["Log,  1901"], "date": ["1901-05-03"]},
        {"id": ["b-2"], "title": ["Letters"], "date": ["1901"]},
    ]


def test_a_workbook_that_unpacks_to_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "_MAX_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "items.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(20_000))
    with pytest.raises(ContentError, match="Split it"):
        sheets.read(tmp_path / "items.xlsx", ["id"])
