import csv
import io
import itertools
import json
import shutil
import threading
from datetime import UTC, datetime, timedelta

import attrs
import pytest
from sqlalchemy import text
from typer.testing import CliRunner

from gumleaf import UnknownAsset
from gumleaf.auditlog import log, log_check
from gumleaf.base.problems import Code, SystemFault, fault
from gumleaf.cli import app
from gumleaf.model.log import LogEntry
from gumleaf.storage import log_batches
from gumleaf.storage.disk import Disk
from tests.preservation.test_interruptions import at_each_write
from tests.support.inbox import Killed, sweep
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import FILES, native, update
from tests.support.site import Site, codes, flip


@pytest.fixture
def two(site):
    site.configure(storage__locations=["./storage", "./mirror"]).store(native())
    return site


def note(site, *details):
    """A batch for each."""
    repository = site.repository
    for detail in details:
        log.record(repository, LogEntry(type="note", outcome="made", external_id=None, actor="ada", detail=detail))
        log.write_now(repository)


def notes(site):
    return [entry.detail for entry in site.log() if entry.type == "note"]


def copies_of(site, number, locations=("storage", "mirror")):
    return [site.home / location / key for location in locations for key in log_batches.keys(number)]


def stored_entries(site, location="storage"):
    batches = sorted((site.home / location / log_batches.FOLDER).rglob("*.jsonl"))
    return [json.loads(line) for batch in batches for line in batch.read_text().splitlines()[1:-1]]


def lose_catalogue(site):
    (site.home / "catalogue.db").unlink()


def rewrite(paths, number):
    """As someone would who knows the format."""
    batch = log_batches.parse(number, paths[0].read_bytes())
    forged = log_batches.make(number, batch.previous, [attrs.evolve(entry, actor="eve") for entry in batch.entries])
    for path in paths:
        path.write_bytes(forged.data)


def test_three_good_audits_leave_a_trace_that_outlives_the_catalogue(site, location):
    site.store(native())
    for _ in range(3):
        site.audit()
    site.store(update())
    before, shown = site.log("asset-1"), site.show("asset-1")
    assert [(entry.type, entry.outcome, entry.actor) for entry in before] == [
        ("ingest", "stored", site.actor.name),
        *[("audit", "good", site.actor.name)] * 3,
        ("ingest", "metadata_updated", site.actor.name),
    ]
    lose_catalogue(site)
    assert not site.rebuild().problems and site.log(shown.asset_id) == before
    assert (site.show("asset-1").last_audit, site.show("asset-1").audit_outcome) == (shown.last_audit, "good")
    assert attrs.astuple(site.verify_log())[:4] == ("good", 4, 3, 1)
    assert_valid_ocfl(location, 1)


def test_retrievals_and_decisions_are_logged_without_a_word_of_the_content(site, database):
    held = site.configure(formats__review=["text/plain"]).send(native())
    site.accept(held.ingest_id, "Known donor", by="the registrar")
    site.retrieve("asset-1", file="letter.txt")
    site.retrieve(site.show("asset-1").asset_id, file="secret.txt")
    site.retrieve("nothing\0")
    assert [(entry.type, entry.outcome, entry.external_id) for entry in site.log()] == [
        ("review", "accepted", "asset-1"),
        ("ingest", "stored", "asset-1"),
        ("retrieval", "delivered", "asset-1"),
        ("retrieval", "not_found", "asset-1"),
        ("retrieval", "not_found", "nothing\\x00"),
    ]
    assert site.log()[0].actor == site.actor.name and site.log()[0].detail.endswith("for the registrar: Known donor")
    assert stored_entries(site) == [entry.as_dict() for entry in site.log()]
    assert not any(word in str(stored_entries(site)).lower() for word in ("letter", "secret", "sip.zip"))
    assert site.log("asset-1", limit=2, offset=1) == site.log()[1:3] and site.verify_log().outcome == "good"
    assert site.log(since=datetime.now(UTC).date() + timedelta(days=1)) == []
    with pytest.raises(UnknownAsset):
        site.log("never heard of")


def test_the_inbox_writes_no_batch_for_a_sip_and_housekeeping_writes_one_for_all(site):
    site.configure(inbox__settle_seconds=0)
    for id in "ab":
        site.drop(native(id=id), f"{id}.zip")
    sweep(site)
    assert (len(site.log()), stored_entries(site)) == (2, [])
    log.write_in_housekeeping(site.repository)
    assert attrs.astuple(site.verify_log())[:4] == ("good", 2, 1, 0)


@pytest.mark.parametrize("harm", [flip, lambda path: path.unlink(), lambda path: rewrite([path], 2)])
@pytest.mark.parametrize("harmed", [1, 4])
def test_a_changed_or_missing_batch_is_found_and_then_mended_by_the_audit(two, harm, harmed):
    note(two, "a", "b", "c")
    paths = copies_of(two, 2)[:harmed]
    sound = paths[0].read_bytes()
    for path in paths:
        harm(path)
    wrong = {path.read_bytes() for path in paths if path.exists()}
    found = two.verify_log()
    assert (found.outcome, [problem.path for problem in found.problems]) == ("damaged", list(map(str, paths)))
    assert log_check.known_damage(two.repository) == 1
    assert [result.outcome for result in two.audit()] == ["good", "repaired"]
    assert log_check.known_damage(two.repository) == 0
    assert {path.read_bytes() for path in paths} == {sound} and two.verify_log().outcome == "good"
    assert {path.read_bytes() for path in two.home.glob(f"*/{log_batches.FOLDER}/set-aside/*")} == wrong


def test_an_audit_that_may_not_repair_only_reports(two):
    note(two, "a")
    flip(path := copies_of(two, 1)[0])
    assert two.configure(audit__repair=False).audit()[-1].outcome == "damaged"
    assert log_batches.parse(1, path.read_bytes()) is None


@pytest.mark.parametrize("harm", [flip, lambda path: rewrite([path], 2)])
def test_one_location_without_a_catalogue_is_enough_to_mend_a_batch(site, harm):
    site.store(native())
    note(site, "a", "b", "c")
    before = site.log()
    harm(copies_of(site, 2)[0])
    lose_catalogue(site)
    assert not site.rebuild().problems and site.log() == before
    assert site.audit()[-1].outcome == "repaired" and site.verify_log().outcome == "good"


def test_the_catalogue_remembers_the_latest_batches_when_every_copy_is_removed(two):
    note(two, "a", "b", "c")
    for path in copies_of(two, 2) + copies_of(two, 3):
        path.unlink()
    assert codes(two.verify_log().problems) == ["copy-missing"]
    note(two, "d")
    two.audit()
    lose_catalogue(two)
    assert not two.rebuild().problems and notes(two) == list("abcd")


@pytest.mark.parametrize(
    ("harm", "code"),
    [
        (lambda paths: [path.unlink() for path in paths], "copy-missing"),
        (lambda paths: [flip(path) for path in paths], "copy-damaged"),
        (lambda paths: rewrite(paths, 2), "copy-conflict"),
    ],
)
def test_without_the_catalogue_the_chain_shows_the_loss_and_the_log_goes_on(two, harm, code):
    note(two, "a", "b", "c")
    harm(copies_of(two, 2))
    lose_catalogue(two)
    note(two, "d")
    assert codes(two.rebuild().problems) == codes(two.verify_log().problems) == [code]
    assert [detail for detail in notes(two) if detail != "b"] == list("acd") and copies_of(two, 4)[0].exists()


@pytest.mark.parametrize("change", ["UPDATE log SET actor = 'eve'", "DELETE FROM log"])
def test_an_entry_that_is_changed_in_the_catalogue_is_found_and_restored(two, change):
    note(two, "a")
    before = two.log()
    with two.repository.catalogue.writing() as connection:
        connection.execute(text(change))
    assert codes(two.verify_log().problems) == ["catalogue-mismatch"]
    two.rebuild()
    assert two.log() == before and two.verify_log().outcome == "good"


def test_a_writer_that_is_killed_at_any_write_loses_and_doubles_nothing(two):
    repository = two.repository
    for point in itertools.count():
        log.record(repository, LogEntry(type="note", outcome="made", external_id=None, actor="ada", detail=str(point)))
        writes = itertools.count()

        def die(_, writes=writes, point=point):
            if next(writes) == point:
                raise Killed

        try:
            with at_each_write(die):
                log.write_now(repository)
            break
        except Killed:
            log.write_now(repository)
        assert two.verify_log().outcome == "good"
    assert point > 4 and notes(two) == [str(number) for number in range(point + 1)]
    assert stored_entries(two) == stored_entries(two, "mirror") == [entry.as_dict() for entry in two.log()]


def test_writers_with_one_catalogue_and_with_another_make_one_chain(two):
    other = Site(two.folder / "other").configure(storage__locations=[two.home / "storage", two.home / "mirror"])
    other.rebuild()
    writers = [
        threading.Thread(target=note, args=(archive, *(f"{name}{number}" for number in range(5))))
        for archive, name in ((two, "a"), (two, "b"), (other, "c"))
    ]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert two.verify_log().outcome == other.verify_log().outcome == "good"
    assert len(stored_entries(two)) == 16 and len(set(notes(two))) == 15 and two.log() == other.log()


def test_a_catalogue_from_an_older_backup_catches_up_and_repeats_nothing(two):
    shutil.copy(two.home / "catalogue.db", backup := two.folder / "backup.db")
    note(two, *map(str, range(25)))
    shutil.copy(backup, two.home / "catalogue.db")
    two.retrieve("asset-1")
    assert len(two.log()) == len(stored_entries(two)) == 27 and two.verify_log().outcome == "good"


def test_a_retrieval_delivers_while_the_primary_is_away_or_full_and_is_logged_later(two, monkeypatch):
    def refuse(*_):
        raise fault(Code.DISK_FULL, "Full")

    (two.home / "storage").rename(two.home / "away")
    assert two.content() == FILES and two.verify_log().outcome == "unchecked"
    with pytest.raises(SystemFault):
        log.write_now(two.repository)
    (two.home / "away").rename(two.home / "storage")
    with monkeypatch.context() as patch:
        patch.setattr(Disk, "create", refuse)
        assert two.content() == FILES
    assert stored_entries(two, "mirror") == []
    log.write_in_housekeeping(two.repository)
    assert [entry["type"] for entry in stored_entries(two)] == ["ingest", "retrieval", "retrieval"]


def test_writing_now_ends_though_entries_keep_coming(site, monkeypatch):
    site.store(native())
    step, late = log._step, iter(["late", "later", "last"])

    def step_amid_traffic(repository, where):
        step(repository, where)
        log.record(repository, LogEntry(type="note", outcome="made", external_id=None, actor="bo", detail=next(late)))

    monkeypatch.setattr(log, "_step", step_amid_traffic)
    note(site, "mine")
    assert (notes(site), stored_entries(site)[-1]["detail"]) == (["mine", "late"], "mine")


def test_a_location_that_is_away_fails_or_is_yet_to_be_filled_is_named_once(two, monkeypatch):
    def fail_in_the_mirror(backend, key, read=log_batches.read):
        if backend.name.endswith("mirror"):
            raise fault(Code.STORAGE_UNAVAILABLE, f"Reading {key} failed.", backend.name)
        return read(backend, key)

    (two.home / "mirror").rename(two.home / "away")
    note(two, "a", "b")
    assert len(two.verify_log().problems) == 1
    (two.home / "away").rename(two.home / "mirror")
    [problem] = two.verify_log().problems
    assert "lacks 2 batches" in problem.message
    monkeypatch.setattr(log_batches, "read", fail_in_the_mirror)
    assert [problem.code for problem in two.verify_log().problems] == [Code.STORAGE_UNAVAILABLE]


def test_the_audit_fills_a_location_that_was_away_or_is_new(two):
    (two.home / "mirror").rename(two.home / "away")
    note(two, "a", "b")
    (two.home / "away").rename(two.home / "mirror")
    results = two.configure(storage__locations=["./storage", "./mirror", "./new"]).audit()
    assert [result.external_id for result in results] == ["asset-1"]
    assert stored_entries(two) == stored_entries(two, "mirror") == stored_entries(two, "new")


def test_the_log_goes_on_in_a_promoted_primary_and_the_former_ones_own_batches_are_set_aside(two):
    note(two, "a")
    (two.home / "mirror").rename(two.home / "away")
    note(two, "x", "y", "z")
    (two.home / "away").rename(two.home / "mirror")
    (two.home / "storage").rename(two.home / "away")
    lose_catalogue(two)
    two.promote(two.home / "mirror", force=True)
    note(two, "b")
    (two.home / "away").rename(two.home / "storage")
    assert codes(two.verify_log().problems) == ["copy-conflict", "copy-damaged"]
    two.audit(all=True)
    assert notes(two) == ["a", "b"] and two.verify_log().outcome == "good"
    assert len(list((two.home / "storage" / log_batches.FOLDER / "set-aside").iterdir())) == 6


def test_a_drill_writes_no_batch_to_what_it_shares(site):
    site.configure(storage__locations=["./storage", site.folder / "offsite"]).store(native())
    note(site, "a")
    shutil.copytree(site.home, site.folder / "drill/home")
    drill = Site(site.folder / "drill").configure(**site._settings_given)
    copies_of(site, 1, [site.folder / "offsite"])[0].unlink()
    before = sorted((site.folder / "offsite").rglob("*"))
    drill.retrieve("asset-1")
    drill.audit(all=True)
    assert sorted((site.folder / "offsite").rglob("*")) == before and drill.verify_log().waiting


def test_a_writer_lists_only_the_latest_folders(tmp_path):
    listed = []

    class Watched(Disk):
        def names(self, folder="", starting=""):
            listed.append(folder.removeprefix(log_batches.FOLDER))
            return super().names(folder, starting)

    disk = Watched(tmp_path)
    for number in (1, 99, 100, 999_899, 999_999, 1_000_000):
        disk.create(log_batches.keys(number)[0], [b""], 0)
    disk.create(f"{log_batches.FOLDER}/00100/00/999999999.jsonl", [b""], 0)
    assert list(log_batches.numbers([disk], 999_998)) == [999_999, 1_000_000]
    assert listed == ["", "/00099", "/00099/99", "/00100", "/00100/00"]
    assert list(log_batches.numbers([disk], 0)) == [1, 99, 100, 999_899, 999_999, 1_000_000]


def test_audits_with_no_time_to_spare_take_turns_and_take_known_damage_first(two, monkeypatch):
    monkeypatch.setattr(log_check, "_LEAST_AUDITED", 1)
    note(two, "a", "b", "c")
    flip(copies_of(two, 2)[0])
    assert [bool(log_check.audit(two.repository, 0)) for _ in range(2)] == [False, True]
    flip(copies_of(two, 1)[0])
    two.verify_log()
    assert log_check.audit(two.repository, 0).outcome == "repaired"


def test_damage_that_a_retrieval_found_after_the_last_audit_outlives_the_catalogue(site, without_parity):
    site.store(native())
    site.audit()
    [tar] = site.stored_files("aip.tar")
    flip(tar, tar.read_bytes().index(b"Dear keeper"))
    assert site.retrieve("asset-1").outcome == "damaged"
    lose_catalogue(site)
    site.rebuild()
    assert site.show("asset-1").audit_outcome == "damaged"


def test_the_command_gives_a_table_json_csv_and_a_status(two):
    def run(*arguments):
        return CliRunner().invoke(app, ["log", *arguments], env={"GUMLEAF_HOME": str(two.home)})

    note(two, "=1+1")
    assert "stored" in run().stdout and run().stdout.endswith("2 entries.\n")
    assert json.loads(run("asset-1", "--json").stdout).keys() >= {"at", "type", "outcome", "external_id", "actor"}
    assert list(csv.DictReader(io.StringIO(run("--csv").stdout)))[1]["detail"] == "'=1+1"
    assert "ada" in two.log()._repr_html_()
    assert [run(*words).exit_code for words in (["--verify"], ["--verify", "x"], ["--csv", "--json"])] == [0, 2, 2]
    flip(copies_of(two, 1)[0])
    ran = run("--verify", "--json")
    assert (ran.exit_code, json.loads(ran.stdout)["outcome"]) == (3, "damaged")
