"""A delivery of many items."""

import csv
import hashlib
import os
import signal
import unicodedata
from functools import partial

import psutil
import pytest

from gumleaf import Archive
from gumleaf.base.problems import ContentError, SystemFault, UsageError
from gumleaf.flows.runtime.engine import engine
from gumleaf.ingest.batch.checksums import label_of_column
from tests.support import packages
from tests.support.packages import FILES, bag, native
from tests.support.site import codes, flip

ITEMS = {"a/1.txt": b"One\n", "a/more/2.txt": b"Two\n", "b/1.txt": b"Three\n"}
SHEET = {"items.csv": b"id,title,Shelf mark\na,Ferry log,X 1\nb,Letters,\n"}


def md5s(files, prefix=""):
    return "".join(f"{hashlib.md5(data).hexdigest()}  {prefix}{path}\n" for path, data in files.items()).encode()


def take(site, members, **options):
    folder = packages.write(site.folder / "delivery", members)
    return site.batch(folder, folder / "items.csv" if (folder / "items.csv").exists() else None, **options)


def told(results):
    return [(result.sip, result.outcome, *codes(result.problems)) for result in results]


def test_each_row_is_an_asset_with_its_description(site):
    assert told(take(site, ITEMS | SHEET | {".DS_Store": b"x", "lost+found": None})) == [
        ("a", "stored"),
        ("b", "stored"),
    ]
    assert (site.content("a"), site.show("b").title) == ({"1.txt": b"One\n", "more/2.txt": b"Two\n"}, "Letters")
    assert [hit.external_id for hit in site.search('"X 1"')] == ["a"]


def test_one_bad_item_stops_no_other_and_a_second_run_stores_only_what_is_missing(site):
    sheet = {"items.csv": b"id\na\nb\ngone\n", "MD5SUMS": md5s(ITEMS)}
    assert told(take(site, ITEMS | sheet | {"b/1.txt": b"Thre3\n", "extra/1.txt": b"?"})) == [
        ("a", "stored"),
        ("b", "rejected", "checksum-mismatch"),
        ("gone", "rejected", "sip-not-found"),
        ("extra", "rejected", "row-missing"),
    ]
    site.store({"later.txt": b"4"}, id="a", replace=True)
    again = take(site, ITEMS | {"gone/1.txt": b"5", "items.csv": b"id\na\nb\ngone\nextra\n"})
    assert [(one.outcome, one.version, one.checksums_verified) for one in again] == [
        ("duplicate", 1, 2),
        ("stored", 1, 1),
        ("stored", 1, 0),
        ("stored", 1, 0),
    ]
    assert (site.content("a"), codes(again[2].warnings)) == ({"later.txt": b"4"}, ["checksum-unverified"])
    assert "fixity check" in [event.type for event in site.show("b").events]


def test_a_dry_run_finds_the_same_and_stores_nothing(site):
    members = ITEMS | {"items.csv": b"id\na\nb\ngone\n", "MD5SUMS": md5s(ITEMS), "b/1.txt": b"Thre3\n"}
    assert told(take(site, members, dry_run=True)) == [
        ("a", "valid"),
        ("b", "rejected", "checksum-mismatch"),
        ("gone", "rejected", "sip-not-found"),
    ]
    assert (site.stored_files(), site.status().recent) == ([], [])


@pytest.mark.parametrize(
    "lists",
    [
        {"checksums.md5": md5s(ITEMS, "./")},
        {"vendor-output.txt": md5s(ITEMS, "/mnt/out/delivery/")},
        {"checksums/all.md5": md5s(ITEMS).replace(b"/", b"\\").replace(b"\n", b"\r\n")},
        {"a.md5": md5s({"1.txt": b"One\n", "more/2.txt": b"Two\n"}), "b.md5": md5s({"b/1.txt": b"Three\n"})},
    ],
)
def test_lists_outside_the_items_are_verified_however_their_paths_start(site, lists):
    results = take(site, ITEMS | lists)
    assert [(one.outcome, one.checksums_verified, one.warnings) for one in results] == [
        ("stored", 2, []),
        ("stored", 1, []),
    ]


def test_what_a_list_names_must_be_there(site):
    results = take(site, ITEMS | {"MD5SUMS": md5s(ITEMS | {"a/3.txt": b"", "c/1.txt": b"", "MD5SUMS": b""})})
    assert told(results) == [("a", "rejected", "file-missing"), ("b", "stored"), ("c", "rejected", "file-missing")]


def test_an_item_may_be_a_container_or_one_file_with_a_sidecar_or_a_column(site):
    packed = site.package(native()).read_bytes()
    sheet = f"id,path,MD5\nz,,\nx,box 1\\scan.txt,{hashlib.md5(b'Scan').hexdigest()}\ny,bad.zip,\n".encode()
    sidecars = {"z.zip.md5": md5s({"z.zip": packed}), "bad.zip.md5": md5s({"bad.zip": b""})}
    results = take(site, {"z.zip": packed, "bad.zip": packed, "box 1/scan.txt": b"Scan", "items.csv": sheet} | sidecars)
    assert told(results) == [
        ("z.zip", "stored"),
        ("box 1/scan.txt", "stored"),
        ("bad.zip", "rejected", "checksum-mismatch"),
    ]
    assert ([one.checksums_verified for one in results], site.content("z")) == ([3, 1, 0], FILES)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("x,a\nx,b", "the same id, x: row 2, row 3"),
        ("x,a\ny,a/more", "share the files of a/more: row 2, row 3"),
        (",a", "Row 2, column A: The id is empty"),
        ("7,", "Row 2, column A: The delivery has no 7. Is it 007?"),
        ("x,../delivery/a", "Row 2, column B: ../delivery/a is no path within"),
        ("x,.", "no path within"),
        ("x,link", "This is a link"),
        ("x,link/more", "has no link/more"),
    ],
)
def test_a_row_that_does_not_fit_says_why(site, rows, words):
    (packages.write(site.folder / "delivery", {}) / "link").symlink_to("a")
    results = take(site, ITEMS | {"007/1.txt": b"7", "items.csv": f"id,path\n{rows}\n".encode()})
    assert words in results[0].problems[0].message and site.stored_files() == []


def test_a_name_is_found_in_either_unicode_form_and_a_two_way_date_is_kept_with_a_warning(site):
    sheet = {"items.csv": "id,date\nKüste,03/04/1901\n".encode()}
    [result] = take(site, {unicodedata.normalize("NFD", "Küste/1.txt"): b"1"} | sheet)
    assert (result.outcome, codes(result.warnings), len(site.search("03/04/1901"))) == (
        "stored",
        ["value-ambiguous"],
        1,
    )


def test_a_date_that_has_become_a_count_of_days_is_not_passed_in_silence(site):
    [result] = take(site, {"a/1.txt": b"1", "items.csv": b"id,date\na,45322\n"}, dry_run=True)
    assert "count of days" in result.warnings[0].message


def test_without_a_sheet_a_name_is_only_a_proposal_and_is_held_once(site):
    site.store({"other.txt": b"Of another delivery"}, id="b")
    members = ITEMS | packages.below("c", bag()) | {"notes.txt": b"Hello"}
    first = take(site, members)
    again = site.batch(site.folder / "delivery")
    assert [(one.external_id, one.outcome) for one in first] == [
        ("a", "stored"),
        ("b", "held"),
        ("bag-1", "stored"),
        (None, "rejected"),
    ]
    assert ([one.outcome for one in again[:3]], again[1].ingest_id) == (
        ["duplicate", "held", "duplicate"],
        first[1].ingest_id,
    )
    [held] = site.held()
    assert (site.accept(held.ingest_id).outcome, site.content("b")) == ("migrated", {"1.txt": b"Three\n"})


def test_an_item_that_is_held_for_one_audience_does_not_stand_for_another(site):
    site.configure(formats__review=["text/plain"])
    [first], [second] = take(site, {"a/1.txt": b"One\n"}, audience="readers"), take(site, {}, audience="staff")
    assert take(site, {}, audience="readers")[0].ingest_id == first.ingest_id != second.ingest_id
    assert (site.accept(second.ingest_id).outcome, site.show("a").audience) == ("stored", "staff")


def test_a_depositor_is_not_told_of_what_another_has_waiting(site):
    site.configure(formats__review=["text/plain"])
    folder = packages.write(site.folder / "delivery", {"a/1.txt": b"One\n"})
    dana, otto = (Archive(site.home, token=site.add_user(name, "depositor").token) for name in ("dana", "otto"))
    [first], [again], [other] = (one.batch(folder) for one in (dana, dana, otto))
    assert first.ingest_id == again.ingest_id != other.ingest_id


def test_a_sheet_that_was_not_named_is_not_passed_over(site):
    with pytest.raises(ContentError, match="Give it as the sheet"):
        site.batch(packages.write(site.folder / "delivery", ITEMS | SHEET))


def test_a_receipt_as_csv_has_each_file_and_runs_no_formula(site):
    members = {"=a/1.txt": b"One\n", "items.csv": b"id\n=a\ngone\n"}
    for _ in range(2):
        results = take(site, members, receipt=site.folder / "delivery/receipt.csv")
    with results.receipt.open(encoding="utf-8-sig") as file:
        rows = [[row[name] for name in ("id", "outcome", "file", "sha256")] for row in csv.DictReader(file)]
    assert rows == [["'=a", "duplicate", "1.txt", hashlib.sha256(b"One\n").hexdigest()], ["gone", "rejected", "", ""]]
    assert len(take(site, members)) == 2


@pytest.mark.parametrize(
    "name", ["delivery/items.csv", "delivery/a/receipt.html", "nowhere/receipt.csv", "receipt.pdf"]
)
def test_a_receipt_that_could_not_or_must_not_be_written_is_refused_first(site, name):
    with pytest.raises(UsageError):
        take(site, ITEMS | SHEET, receipt=site.folder / name)
    assert site.stored_files() == []


def test_the_command_runs_each_item_in_a_worker_and_its_receipt_shows_text_as_text(live, page):
    folder = packages.write(live.folder / "delivery", ITEMS | {"items.csv": b"id,path\n<b>a</b>,a\nb,\n<i>gone,\n"})
    ran = live.cli("batch", folder, "--sheet", folder / "items.csv", "--receipt", live.folder / "receipt.html")
    assert (ran.returncode, ran.stdout.splitlines()[-2]) == (3, "2 stored, 1 rejected."), ran.stderr
    assert len({ingest.flow_run_id for ingest in live.status().recent}) == 2
    with page() as opened:
        opened.goto((live.folder / "receipt.html").as_uri())
        opened.click("summary")
        text = opened.inner_text("main")
    assert all(
        part in text
        for part in ("<b>a</b>", "has no <i>gone", "1 needs attention", hashlib.sha256(b"Two\n").hexdigest())
    )


def test_an_item_that_kills_its_process_costs_only_itself(live):
    pool = engine().pool(live._home)
    for call, code in (
        (partial(signal.raise_signal, signal.SIGKILL), "interrupted"),
        (partial(int, "x"), "system-error"),
    ):
        with pytest.raises(SystemFault) as raised:
            pool.do(call)
        assert codes(raised.value.problems) == [code]
    pid = pool.do(os.getpid)
    pool.stop()
    assert pid != os.getpid() and not psutil.pid_exists(pid)


@pytest.mark.parametrize("since", ["litter", "damage"])
@pytest.mark.usefixtures("without_parity")
def test_an_item_that_would_be_stored_again_after_a_later_version_is_held(site, since):
    take(site, ITEMS | SHEET)
    first = list(site.stored_files("aip.tar"))
    site.store({"later.txt": b"4"}, id="a", replace=True)
    for path in first if since == "damage" else ():
        flip(path)
    again = take(site, {"a/.DS_Store": b"view"} if since == "litter" else {})
    assert (told(again)[0], site.content("a")) == (("a", "held", "out-of-order"), {"later.txt": b"4"})


def test_the_receipt_names_the_version_that_has_the_items_files(site):
    take(site, ITEMS | SHEET)
    site.store({"later.txt": b"4"}, id="a", replace=True, title="Ferry log", fields={"shelf mark": "X 1"})
    site.store({"later.txt": b"4"}, id="a", title="Better")
    again = take(site, {})[0]
    assert (again.outcome, again.version, site.show("a").title) == ("duplicate", 1, "Better")


def test_a_changed_row_does_not_describe_a_later_version_unasked(site):
    take(site, ITEMS | SHEET)
    site.store(site.content("a") | {"later.txt": b"4"}, id="a", title="Better")
    again = take(site, {"items.csv": SHEET["items.csv"].replace(b"X 1", b"X 2")})
    assert (told(again)[0], site.show("a").title) == (("a", "held", "edit-stale", "out-of-order"), "Better")
    assert (site.accept(again[0].ingest_id).version, site.show("a").fields["shelf mark"]) == (3, ["X 2"])


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_checksum_of_no_known_algorithm_is_a_warning(site, dry_run):
    sheet = f"id,checksum\nx,{hashlib.md5(b'Scan').hexdigest()[:-1]}\n".encode()
    [result] = take(site, {"x.txt": b"Scan", "items.csv": sheet}, dry_run=dry_run)
    assert (result.checksums_verified, codes(result.warnings)) == (0, ["checksum-unverified"])


def test_a_column_of_checksums_is_known_however_it_is_headed():
    assert set(map(label_of_column, ("checksum (md5)", "md5 hash", "checksum_md5", "md5-checksum", "md5sum"))) == {
        "md5"
    }
    assert (label_of_column("hash"), label_of_column("hashtags")) == ("", None)


@pytest.mark.parametrize("column", ["Checksum (MD5)", "Hash"])
def test_a_column_of_checksums_is_verified(site, column):
    sheet = f"id,{column}\nx,{hashlib.md5(b'Other').hexdigest()}\n".encode()
    results = take(site, {"x.txt": b"Scan", "items.csv": sheet}, dry_run=True)
    assert told(results) == [("x.txt", "rejected", "checksum-mismatch")]


def test_every_suffix_of_a_container_makes_an_item(site):
    packed = site.package(FILES, "a.tar.xz").read_bytes()
    assert told(take(site, {"a.txz": packed}, dry_run=True)) == [("a.txz", "valid")]


def test_a_list_that_comes_while_an_item_is_held_is_compared(site):
    assert take(site, {"a/1.txt": b"1", "a/1.txt.md5": b"0" * 32})[0].outcome == "held"
    assert told(take(site, {"MD5SUMS": md5s({"a/1.txt": b"2"})})) == [("a", "rejected", "checksum-mismatch")]
