import os
import struct
import unicodedata
import zipfile
import zlib
from itertools import count

import inflate64
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gumleaf.model import names
from tests.support import packages
from tests.support.effort import effort
from tests.support.judges import assert_valid_bag, assert_valid_ocfl
from tests.support.packages import FILES, native
from tests.support.site import codes

COMPOSED, DECOMPOSED = "caf\u00e9.txt", "cafe\u0301.txt"
AWKWARD = [
    *("100%.txt", "a%20b.txt", "a b.txt", "a%0Ab", "a\nb", "a#b?.jpg", "a[1].txt", "a1.txt", "Icon\r", "x\n\n\ny"),
    *("trailing ", "trailing.", "dir /in", " leading", "文" * 85, "/".join(["d" * 99] * 11) + "/f", "a\u2028b", "a+b"),
    *("back\\slash", "*star", "<b>&amp;", "\x01\x1b[31m", "=1+1", "a\n" + "文" * 84, "-", "~", "file:x", ".hidden"),
]


@pytest.mark.parametrize(("on_disk", "listed"), [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)])
def test_unicode_forms_are_matched_and_the_name_on_disk_comes_back(site, on_disk, listed):
    site.store({"mets.xml": packages.mets({listed: b"x"}), f"content/{on_disk}": b"x"})
    assert site.content() == {on_disk: b"x"}


def test_a_mets_cannot_list_twins_by_unicode_form_and_those_by_case_are_warned_of(site):
    assert codes(site.refuse(native({COMPOSED: b"1", DECOMPOSED: b"2"}))) == ["unicode-twins"]
    twins = {"Read.txt": b"one\n", "read.txt": b"two\n"}
    assert codes(site.store(native(twins)).warnings) == ["case-twins"]
    assert site.content() == twins


def test_awkward_names_come_back_exactly_and_the_stored_bag_is_valid(site, location):
    files = {name: name.encode() for name in AWKWARD}
    site.store(native(files), "sip.tar")
    for form in ("zip", "tar", "tar.gz", "unpacked"):
        assert site.content(format=form) == files
        assert site.ingest(site.retrieve("asset-1", format=form).path).outcome == "duplicate"
    for name in ("Icon\r", "a%0Ab", "a[1].txt"):
        assert site.retrieve("asset-1", file=name).path.read_bytes() == files[name]
    assert site.retrieve("asset-1", "checkconsistency").outcome == "consistent"
    assert_valid_bag(site.aip())
    assert_valid_ocfl(location, objects=1)


@pytest.mark.parametrize(
    "href",
    [
        *(
            f"{scheme}content/sub/a%20b.txt"
            for scheme in ("file://./", "file:///", "file://", "file:", "", "./", "FILE://./")
        ),
        *(
            "content/sub/a b.txt",
            "content%2Fsub%2Fa%20b.txt",
            "content/sub/a+b.txt",
            "content\\sub\\a b.txt",
            " content/sub/a b.txt ",
        ),
    ],
)
def test_an_href_is_matched_however_it_is_spelt(content_of, href):
    assert content_of(native({"sub/a b.txt": b"x"}, href=lambda _: href)) == {"sub/a b.txt": b"x"}


def test_plus_and_percent_are_literal_where_that_file_exists(content_of):
    files = {"a+b": b"plus", "a b": b"space", "a%20b": b"percent"}
    assert content_of(native(files, href=lambda path: f"content/{path}")) == files


def raw_zip(target, members, system, method=zipfile.ZIP_STORED):
    """Names as given, in bytes and without the UTF-8 flag."""
    body = directory = b""
    for name, data in members.items():
        deflater = inflate64.Deflater()
        packed = deflater.deflate(data) + deflater.flush() if method == 9 else data
        shared = struct.pack(
            "<HHHHHLLLHH", 21, 0, method, 0, 0x2721, zlib.crc32(data), len(packed), len(data), len(name), 0
        )
        directory += b"PK\1\2" + bytes([21, system]) + shared + struct.pack("<HHHLL", 0, 0, 0, 0, len(body)) + name
        body += b"PK\3\4" + shared + name + packed
    end = b"PK\5\6" + struct.pack("<HHHHLLH", 0, 0, len(members), len(members), len(directory), len(body), 0)
    target.write_bytes(body + directory + end)
    return target


@pytest.mark.parametrize(
    ("name", "code_page"), [("Müller/Größe.txt", "cp437"), ("Письма/один.txt", "cp866"), ("表/ソ.txt", "cp932")]
)
def test_a_windows_zip_is_the_same_as_a_clean_one(site, name, code_page):
    files = {name: b"".join(b"line %d\n" % n for n in range(30000))}
    if code_page != "cp437":
        site.configure(containers__zip_code_page=code_page)
    members = {path.replace("/", "\\").encode(code_page): data for path, data in native(files).items()}
    assert site.ingest(raw_zip(site.folder / "windows.zip", members, system=0, method=9)).outcome == "stored"
    assert site.content() == files


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_other_zip_methods_are_read(tmp_path, content_of, method):
    files = {"big": os.urandom(1000) + bytes(3_000_000)}
    with zipfile.ZipFile(tmp_path / "s.zip", "w", method) as archive:
        for path, data in native(files).items():
            archive.writestr(path, data)
    assert content_of(tmp_path / "s.zip") == files


def test_a_finder_zip_is_the_same_as_a_clean_one_and_its_litter_is_kept_aside(site):
    files = {DECOMPOSED: b"x"}
    litter = {"__MACOSX/sip/content/._x": b"fork", "sip/.DS_Store": b"view", "sip/content/.DS_Store": b"inner"}
    members = packages.below("sip", native(files)) | litter
    site.ingest(raw_zip(site.folder / "sip.zip", {path.encode(): data for path, data in members.items()}, system=3))
    assert site.content() == files
    kept = {data for path, data in packages.read(site.aip()).items() if path.startswith("aip/data/provenance/")}
    assert set(litter.values()) <= kept
    assert site.send(native(files)).outcome == "duplicate"


def test_litter_in_a_tar_is_no_content_unless_it_is_listed(site):
    files = FILES | {"Thumbs.db": b"listed"}
    site.store(
        native(files) | {"content/scans/Thumbs.db": b"t", "._mets.xml": b"fork", "content/._letter.txt": b"f"}, "s.tar"
    )
    assert site.content() == files


@pytest.mark.parametrize(
    "id", ["a/b/../../c", "..", ".", "two  spaces", '"it\'s"; --', "<&>{x}%s", "Mu\u0308ller", "文" * 2000]
)
def test_an_id_is_opaque_text(site, id):
    assert site.store(native(id=id)).external_id == unicodedata.normalize("NFC", id)
    assert site.content(f" {id} ") == site.content(site.show(id).asset_id) == FILES
    assert site.ingest(site.retrieve(id).path).outcome == "duplicate"
    assert_valid_ocfl(site.home / "storage", objects=1)


@pytest.mark.parametrize("id", ["", " ", "a\0b", "x" * 2001])
def test_an_impossible_id_is_rejected(site, id):
    assert codes(site.refuse(FILES, id=id)) == ["id-invalid"]


@pytest.mark.parametrize("form", ["zip", "tar", "tar.gz", "unpacked"])
def test_empty_folders_empty_files_and_dates_come_back(site, form):
    members = {"empty": None, "a/also empty": None, "zero": b"", "1999.txt": b"old\n", "1965.txt": b"older\n"}
    folder = site.package(members, "folder")
    dates = {"1999.txt": 915_148_801_123_456_700, "1965.txt": -150_000_000_500_000_000, "empty": 10**18}
    for name, date in dates.items():
        os.utime(folder / name, ns=(date, date))
    site.ingest(site.pack(folder, site.folder / "sip.zip", "asset-1"))
    assert site.content(format=form) == members
    assert {file.path: file.puid for file in site.show("asset-1").contents}["zero"] == ""
    site.ingest(site.retrieve("asset-1", format=form).path, id="again")
    dip = site.retrieve("again", format="unpacked").path
    assert {name: (dip / "content" / name).stat().st_mtime_ns for name in dates} == dates


def fits(tree):
    return (
        len({names.nfc(path) for path in tree}) == len(tree)
        and not any(other.startswith(f"{path}/") for path in tree for other in tree)
        and any(data is not None for data in tree.values())
    )


PIECES = st.sampled_from(
    [*"aZ .%+#?&<>'\"\\:*[]\n\r\t~é文😀\u0301\u2028\x85\x7f", "%0A", "%20", "%25", "._", "mets.xml", "..", "C:"]
)
NAMES = st.lists(PIECES | st.characters(codec="utf-8", exclude_characters="/\0"), min_size=1, max_size=6).map("".join)
PATHS = st.lists(NAMES.filter(lambda name: name not in (".", "..")), min_size=1, max_size=3).map("/".join)
TREES = st.dictionaries(PATHS, st.none() | st.binary(max_size=600), min_size=1, max_size=8).filter(fits)


def test_any_tree_comes_back_exactly(site):
    numbers = count()

    @settings(max_examples=effort(25, 200))
    @given(TREES, st.sampled_from(["zip", "tar", "tar.gz", "d"]), st.sampled_from(["zip", "tar", "tar.gz", "unpacked"]))
    def round_trip(tree, packed_as, delivered_as):
        id = f"tree-{next(numbers)}"
        result = site.ingest(site.pack(site.package(tree, "folder"), site.folder / f"{id}.{packed_as}", id))
        assert result.outcome == "stored", result.problems
        assert site.content(id, delivered_as) == tree
        assert_valid_bag(site.aip(id))

    round_trip()


@pytest.mark.parametrize("name", ["s.7z", "s.zip", "s.tar", "s"])
def test_a_backslash_in_a_name_from_unix_comes_back_exactly(site, name):
    files = {"a\\b.txt": b"one", "a/b.txt": b"two", "\u5c5c/\u2f5c\\": b"three"}
    site.store(files, name, id="x")
    assert site.content("x") == files


def test_a_backslash_in_a_7z_from_windows_separates_folders(site):
    import py7zr

    with py7zr.SevenZipFile(site.folder / "s.7z", "w") as archive:
        archive.writestr(b"one", "a\\b.txt")
        archive.header.files_info.files[0]["attributes"] = 0x20  # Windows sets the archive bit, and no Unix mode.
    assert site.ingest(site.folder / "s.7z", id="x").outcome == "stored"
    assert site.content("x") == {"a/b.txt": b"one"}
