"""Pages from names, and from what a METS states."""

import pytest

from gumleaf.access.books import medium_of
from gumleaf.model.books import Division, Leaf, Piece, Structure, arranged


def piece(path, size=1, **more):
    known = {"sha256": path, "mime": "", "properties": {}, "made_from": [], "is_preservation_copy": False}
    medium = "text" if path.endswith((".xml", ".txt")) else medium_of("", path.lower())
    return Piece(**{"path": path, "size": size, "medium": medium, "is_open": True} | known | more)


def pages(book):
    return [" ".join(sorted(one.path for one in page.files)) for page in book.pages]


@pytest.mark.parametrize(
    "expected",
    [
        ["1.jpg", "2.jpg", "10.jpg", "10a.jpg", "011.jpg"],
        ["p2.JPG", "P10.jpg", "p10-verso.jpg", f"p{'9' * 5000}.jpg"],
        ["box 2/9.jpg", "box 10/1.jpg"],
        ["box1/001.tif", "box2/001.jpg"],
        ["box1_images/001.jpg", "box2_images/001.jpg"],
        ["alto/1.xml jpg/1.jpg tif/1.tif", "2.tif 2.tif.txt"],
        ["images/1.jpg thumbs/1.jpg", "scans/1.jpg"],
        ["letter.jpg", "letter.mp4", "letter.pdf", "z.jpg", "back/1.jpg"],
        ["a/book_media/1.jpg a/book_ocr/1.alto.xml"],
    ],
)
def test_pages_are_as_people_count_and_each_has_its_copies_and_its_text(expected):
    paths = sorted(path for page in expected for path in page.replace("box ", "box\0").split())
    assert pages(arranged([piece(path.replace("\0", " ")) for path in paths], Structure())) == expected


def test_a_picture_is_shown_from_its_open_master_and_a_film_from_its_access_copy():
    copy = piece("small.jpg", 9, made_from=["1.tif"])
    films = piece("2.mkv", 900), piece("2.mp4", 5, made_from=["2.mkv"]), piece("2.jpg", 7, made_from=["2.mkv"])
    for is_open, shown in ((True, "1.tif"), (False, "small.jpg")):
        book = arranged([piece("1.tif", 5, is_open=is_open), copy, *films], Structure())
        assert [page.shown.path for page in book.pages] == [shown, "2.mp4"]


def test_each_pdf_is_a_chapter_and_is_found_by_its_page():
    book = arranged([piece(f"{name}.pdf", properties={"pages": 3}) for name in "ab"], Structure())
    assert [(one.label, one.first, one.last) for one in book.chapters] == [("a", 1, 3), ("b", 4, 6)]
    assert [book.place_of("b.pdf", page) for page in (1, 2, 99)] == [4, 5, 6]


def test_nothing_is_told_of_a_hidden_page_or_by_a_closed_mets():
    leaves = [Leaf("Secret", ["z.jpg"]), Leaf("Two", ["y.jpg"]), Leaf("Three", ["x.jpg"])]
    divisions = [Division("About the secret", 0, [0, 1]), Division("The rest", 0, [2])]
    stated = Structure(leaves, divisions, ["x.jpg", "y.jpg", "z.jpg", "all.pdf"], "mets.xml")
    files = [piece(path) for path in ("x.jpg", "y.jpg", "all.pdf", "added.jpg")]
    book = arranged([*files, piece("mets.xml")], stated)
    assert [one.label for one in (*book.pages, *book.chapters)] == ["Two", "Three", "added", "The rest"]
    closed = arranged([*files, piece("mets.xml", is_open=False)], stated)
    assert [one.label for one in (*closed.pages, *closed.chapters)] == ["y", "x", "added"]


def test_a_copy_takes_its_originals_place_and_a_closed_page_has_no_text():
    leaves = [Leaf("Cover", ["gone.png"]), Leaf("Hidden", ["b.png", "b.txt"]), Leaf("Closed", ["c.png", "c.txt"])]
    stated = Structure(leaves, [Division("About the hidden", 0, [1])], ["gone.png", "b.png", "c.png", "listed.png"])
    files = [piece("copy.tif", made_from=["gone.png"]), piece("c.png", is_open=False)]
    book = arranged([*files, *map(piece, ("b.txt", "c.txt", "listed.png"))], stated)
    assert [(one.label, one.transcript) for one in book.pages] == [("Cover", None), ("Closed", None), ("listed", None)]
    assert (book.chapters, book.beside(lambda path: path == "c.png")) == ([], ["c.txt"])


def test_two_tracks_of_one_tape_are_two_pages():
    tracks = [piece(f"{name}.mp3", made_from=["tape.wav"]) for name in "ab"]
    assert [one.shown.path for one in arranged([piece("tape.wav", 9), *tracks], Structure()).pages] == [
        "a.mp3",
        "b.mp3",
    ]
