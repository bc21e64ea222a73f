"""What a depositor is told about slips in a delivery, and about a corrected sheet that is run again."""

import hashlib
import os
import shlex
import signal
import subprocess
import time

import pytest

from gumleaf.base.problems import ContentError
from gumleaf.cli import output
from gumleaf.model import dates
from gumleaf.model.fields import from_assignments
from tests.ingest.test_batch import md5s, take, told
from tests.support import packages
from tests.support.packages import FILES, bag
from tests.support.servers import BIN
from tests.support.site import codes

ONE = {"a/1.txt": b"One\n"}


def sheet(text):
    return {"items.csv": text.encode()}


@pytest.mark.parametrize("prefix", ["", "/mnt/out/"])
def test_a_lists_entries_follow_a_folder_that_was_renamed(site, prefix):
    members = sheet("id\nlog-9\n") | {"MD5SUMS": md5s({"Log_09/p.txt": b"Sound"}, prefix)}
    [damaged] = take(site, members | {"log-9/p.txt": b"S0und"})
    assert (told([damaged]), "Log_09" in damaged.warnings[0].message) == (
        [("log-9", "rejected", "checksum-mismatch")],
        True,
    )
    actual, declared = (hashlib.md5(data).hexdigest() for data in (b"S0und", b"Sound"))
    words = f"is {actual}, not {declared}, which the depositor gives in MD5SUMS. The file may be damaged."
    assert words in damaged.problems[0].message
    [sound] = take(site, {"log-9/p.txt": b"Sound"})
    assert (sound.outcome, sound.checksums_verified) == ("stored", 1)


@pytest.mark.parametrize(("other", "listed"), [({"LOG9/p.txt": b"2"}, {}), ({}, {"log-9/p.txt": b"1"})])
def test_a_folder_that_is_gone_is_not_taken_for_one_of_two_items_or_for_one_that_is_listed(site, other, listed):
    members = {"log-9/p.txt": b"1", "MD5SUMS": md5s({"Log_9/p.txt": b"3"} | listed)} | other
    found = told(take(site, members, dry_run=True))
    assert ("log-9", "valid") in found and ("Log_9", "rejected", "file-missing") in found


def test_an_emptied_cell_keeps_the_field_and_says_how_to_remove_one_that_was_given(site):
    header = "id,creator,Shelf mark,subject\n"
    take(site, packages.below("a", bag(info="Creator: Broham\n")) | sheet(f"{header}a,,X 1,Oil\n"))
    for subject, outcome in (("Oil", "duplicate"), ("Lamps", "metadata_updated")):
        [again] = take(site, sheet(f"{header}a,,,{subject}\n"))
        [kept] = (one.message for one in again.warnings if one.code == "field-kept")
        assert (again.outcome, kept.endswith("gumleaf edit a --set 'shelf mark='")) == (outcome, True)
    assert (site.show("a").fields["creator"], site.show("a").fields["shelf mark"]) == (["Broham"], ["X 1"])


def test_a_changed_cell_is_named_and_one_changed_back_is_held_until_a_person_accepts_it(site, capsys):
    first, changed, back = (
        take(site, ONE | sheet(f"id,title,date\na,{title},1901\n"))[0] for title in ("Ada's $log", "B", "Ada's $log")
    )
    assert [one.as_dict()["changed_fields"] for one in (first, changed)] == [[], ["title"]]
    assert (back.outcome, site.show("a").title) == ("held", "B")
    assert (site.accept(back.ingest_id).outcome, site.show("a").title) == ("metadata_updated", "Ada's $log")
    output.ingested(changed)
    assert "  fields changed: title\n" in capsys.readouterr().out


def test_an_unchanged_sheet_undoes_no_edit_and_gives_the_command_that_would(site):
    delivery = ONE | sheet("id,title\na,Ada's $log\n")
    take(site, delivery)
    site.edit("a", fields={"title": "B"})
    [again] = take(site, delivery)
    command = shlex.split(again.warnings[0].message.partition("To go back: ")[2])
    assert (again.outcome, command) == ("duplicate", ["gumleaf", "edit", "a", "--set", "title=Ada's $log"])


@pytest.mark.parametrize(("litter", "outcome"), [({}, "metadata_updated"), ({"a/.DS_Store": b"view"}, "migrated")])
def test_a_changed_cell_does_not_let_the_rest_of_its_row_undo_an_edit(site, litter, outcome):
    take(site, ONE | sheet("id,title,date\na,Lgo,1901\n"))
    site.edit("a", fields={"title": "Log"})
    [held] = take(site, litter | sheet("id,title,date\na,Lgo,1902\n"))
    assert (held.outcome, site.show("a").title) == ("held", "Log")
    assert take(site, sheet("id,title,date\na,Log,1902\n"))[0].outcome == outcome


def test_a_changed_cell_in_an_old_sheet_does_not_undo_a_later_sheet(site):
    rows = ("Lgo,1901", "Log,1901", "Lgo,1902")
    *_, held = (take(site, ONE | sheet(f"id,title,date\na,{row}\n"))[0] for row in rows)
    assert (held.outcome, codes(held.problems), site.show("a").title) == ("held", ["edit-stale"], "Log")


def test_a_new_version_names_the_fields_that_it_changes_and_so_does_its_dry_run(site):
    site.store(FILES, id="a", fields={"title": "Edited", "date": "1901", "type": "Text"})
    fields = {"title": "Old", "date": "1901", "type": [], "creator": "Quill"}
    for dry_run in (True, False):
        result = site.send(FILES | {"new": b"1"}, id="a", fields=fields, dry_run=dry_run)
        assert sorted(result.changed_fields) == ["creator", "title", "type"]


def test_fields_that_may_be_slips_are_kept_with_a_warning(site):
    fields = from_assignments(["date=03/04/1901", "craetor=Bob", "subtitle=x", "created=1901", "titel="])
    result = site.store(FILES, id="a", fields=fields)
    assert (codes(result.warnings), result.warning_count) == (["field-name-unusual", "value-ambiguous"], 2)
    assert "creator?" in result.warnings[1].message


def test_a_dry_run_explains_the_columns_and_its_advice_fits(site):
    members = ONE | {"Log_005/1.txt": b"5", "README.txt": b"Dear archive"}
    results = take(site, members | sheet("id,DC.Title,MD5,craetor\na,,,\nlog-5,,,\nx1,,,\n"), dry_run=True)
    assert results.columns == (
        "The item: id, no path (the id names its files)",
        "Dublin Core: title",
        "Checksums: md5",
        "Fields of their own: craetor (did you mean creator?)",
    )
    said = {one.sip: one.problems[0].message for one in results if one.problems}
    assert "Is it Log_005? Then name it under `path`" in said["log-5"] and "`path`, in a new column" in said["x1"]
    assert "was not stored. If it is only a note" in said["README.txt"]


@pytest.mark.parametrize(("header", "likeliest"), [("Title;Box name;Item ID", "Item ID"), ("title,Akte", "Akte")])
def test_a_header_without_an_id_is_told_which_column_to_rename(site, header, likeliest):
    with pytest.raises(ContentError, match=f"Rename .* perhaps “{likeliest}”"):
        take(site, ONE | sheet(f"Delivery 7\n{header}\n"))


@pytest.mark.parametrize(
    ("written", "period"),
    [
        ("before 1900", (dates.ALWAYS.first, 1899_12_31)),
        ("after c. May 1900", (1900_06_01, 9999_12_31)),
        ("not before 1900", (1900_01_01, 9999_12_31)),
        ("after 1900 and before 1910", (1901_01_01, 1909_12_31)),
    ],
)
def test_a_date_may_be_open_at_one_end(written, period):
    assert dates.periods(written) == [period]


def test_ctrl_c_says_that_what_is_stored_stays(live):
    folder = packages.write(live.folder / "delivery", {f"{number}/1.txt": b"%d" % number for number in range(50)})
    with subprocess.Popen(
        [BIN / "gumleaf", "--home", live.home, "batch", folder],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A job in the background ignores it.
    ) as command:
        while command.poll() is None and not live.list():
            time.sleep(0.2)
        os.killpg(command.pid, signal.SIGINT)
        said = command.communicate()[1]
    assert (command.returncode, "Traceback" in said) == (130, False), said
    assert "What is stored stays" in said and said.endswith("shows how far it came.\n"), said
