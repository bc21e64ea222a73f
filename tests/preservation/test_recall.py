"""A location of storage.cold, on an S3 whose restores take time, expire and are refused."""

import random
import shutil
from datetime import timedelta
from unittest.mock import Mock

import pytest

from gumleaf import Archive
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Problem
from gumleaf.jobs import waking
from gumleaf.preservation import recalling
from gumleaf.storage import s3_client, s3_cold
from gumleaf.storage.backend import RecallRefused, Refused
from tests.deletion.traces import NAME, SECRET, ask, lose_the_catalogue, traces, traces_in_bucket
from tests.notices.test_notices import Mail
from tests.preservation.test_late import away, outcomes
from tests.support import packages, servers
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import native
from tests.support.site import Site, codes, flip
from tests.support.tape import Tape, go_on

FILM = {"film.bin": random.Random(1).randbytes(300_000)}
COLD = {"storage__cold_min_size": 100_000, "audit__cold_bytes_per_month": 0}


@pytest.fixture
def tape(site, bucket):
    site.configure(storage__locations=["./storage", bucket], storage__later=[bucket], storage__cold=[bucket], **COLD)
    return Tape(bucket)


def cold_names(site):
    return sorted(path.rpartition("/")[2] for path in site.repository.backends[-1].cold_files(""))


def ruin(site):
    for tar in site.stored_files("aip.tar"):
        tar.write_bytes(b"")


def replace_the_tar(site, tape, moto, size):
    [key] = (f"archive/{key}" for key in site.repository.backends[1].walk("") if key.endswith("aip.tar"))
    servers.s3_client(moto).put_object(Bucket=tape.url.split("/")[2], Key=key, Body=bytes(size), StorageClass="GLACIER")


def frozen(site, files=FILM, id="asset-1"):
    site.store(native(files, id))
    assert [one.outcome for one in site.replicate()] == ["replicated"]
    return site


def test_large_files_go_cold_once_verified_and_are_never_called_good_unread(site, tape, monkeypatch):
    monkeypatch.setattr(s3_cold, "COPIED_AT_ONCE", 5 << 20)
    large = {"film.bin": random.Random(2).randbytes(11 << 20)}
    [result] = frozen(site, large).audit()
    assert (cold_names(site), result.outcome, result.copies[tape.url]) == (["aip.tar", "v1.parity"], "cold", "cold")
    assert (result.cold_read, result.cold_unread, result.problems, tape.asked) == (0, 2, [], [])
    assert (site.status().safety.cold.files_read, site.status().safety.cold.over_budget) == (0, 2)
    with tape.opened():
        assert [(one.outcome, one.cold_read) for one in site.audit()] == [("good", 2)]


def test_a_file_that_has_rotted_while_warm_does_not_go_cold(site, tape):
    site.configure(storage__later=[]).store(native(FILM))
    backend = site.repository.backends[1]
    backend.replace(next(key for key in backend.walk("") if key.endswith("aip.tar")), [bytes(200_000)], 200_000)
    assert (site.replicate()[0].outcome, "aip.tar" in cold_names(site)) == ("damaged", False)
    assert (codes(site.audit()[0].problems), "aip.tar" in cold_names(site)) == (["copy-repaired"], True)


def test_the_audit_compares_the_servers_word_with_the_record(site, tape, moto):
    frozen(site)
    replace_the_tar(site, tape, moto, site.stored_files("aip.tar")[0].stat().st_size)
    [result] = site.audit()
    assert codes(result.problems) == ["copy-repaired"] and "altered" in result.problems[0].message
    assert ("aip.tar" in cold_names(site), site.audit()[0].problems, tape.asked) == (True, [], [])


def test_a_sample_is_read_back_within_the_months_budget(site, tape, monkeypatch):
    site.configure(storage__parity=False, audit__cold_bytes_per_month=400_000)
    frozen(frozen(site, id="one"), id="two")
    for _ in range(2):
        site.audit()
    assert (tape.asked, go_on(site), site.status().recalling) == (["aip.tar"], [], 1)
    tape.finish()
    [job] = go_on(site)
    assert [(one.outcome, one.cold_read) for one in site.job_result(job.job_id)[1]] == [("good", 1)]
    tape.expire()
    monkeypatch.setattr("gumleaf.preservation.sampling.now", lambda: now() + timedelta(days=31))
    site.audit()
    tape.finish()
    go_on(site)
    assert (len(tape.asked), site.status().safety.cold.files_read) == (2, 2)


def test_nothing_is_recalled_if_a_warm_copy_and_parity_suffice(site, tape):
    flip(frozen(site).stored_files("aip.tar")[0])
    assert (site.content(), codes(site.audit()[0].problems), tape.asked) == (FILM, ["copy-repaired"], [])


def test_a_retrieval_waits_once_for_all_its_tars_also_past_an_expiry_and_a_busy_server(
    site, tape, new_database, monkeypatch
):
    site.configure(catalogue__url=new_database())  # The other tests of recalls have SQLite.
    monkeypatch.setattr(s3_client, "sleep", lambda _: None)
    frozen(site.configure(storage__parity=False))
    more = {"more.bin": random.Random(3).randbytes(200_000)}
    site.edit("asset-1", add=site.package(more, "added") / "more.bin")
    site.replicate()
    ruin(site)
    tape.refuse(503, "SlowDown", times=16)
    first, again = (site.retrieve("asset-1", to=site.folder / "out") for _ in range(2))
    assert (first.outcome, first.problems, first.path, again.job_id) == ("waiting", [], None, first.job_id)
    assert (go_on(site), site.job(first.job_id).awaits_recall, len(tape.asked)) == ([], True, 2)
    tape.finish()
    tape.expire()
    assert (go_on(site), len(tape.asked)) == ([], 4)
    tape.finish()
    assert [job.outcome for job in go_on(site)] == ["done"]
    assert packages.content(site.job_result(first.job_id)[1].path) == FILM | more
    assert [one.outcome for one in site.log() if one.type == "retrieval"] == ["waiting", "waiting", "delivered"]
    assert (outcomes(go_on(site)), site.status().damaged, len(tape.asked)) == (["done"], 0, 4)


def test_a_refused_recall_is_an_error_whose_cause_staff_learn_and_readers_do_not(site, tape):
    reader, mail = site.as_a_reader(), Mail(site)
    ruin(frozen(site))
    tape.refuse(403, "AccessDenied", times=9)
    result = reader.retrieve("asset-1")
    assert (result.outcome, "Ask an archivist" in str(result.problems), "s3:" in str(result)) == (
        "refused",
        True,
        False,
    )
    with mail.up() as messages:
        site.notify()
    assert "s3:RestoreObject" in messages[0]
    tape.refuse(403, "AccessDenied", times=9)
    result, [audited] = site.retrieve("asset-1"), site.audit()
    assert (result.outcome, audited.outcome) == ("error", "damaged")
    assert "s3:RestoreObject" in result.problems[0].message
    assert "recall-refused" in codes(audited.problems) and not [job for job in site.jobs() if not job.ended]


def test_what_is_decided_while_it_waits_holds(site, tape):
    reader = site.as_a_reader()
    ruin(frozen(site))
    theirs, cancelled = reader.retrieve("asset-1"), site.retrieve("asset-1")
    assert tape.url not in str(theirs.as_dict())
    assert site.cancel_job(cancelled.job_id).outcome == "cancelled"
    site.restrict("asset-1", "A takedown")
    tape.finish()
    go_on(site)
    assert (reader.job_result(theirs.job_id)[1].outcome, site.status().recalling) == ("restricted", 0)


def test_a_repair_waits_and_goes_on(site, tape):
    ruin(frozen(site))
    [result] = site.audit()
    assert (result.outcome, site.status().damaged, site.status().safety.beyond_mending) == ("waiting", 1, 0)
    tape.finish()
    assert [(job.job_id, job.outcome) for job in go_on(site)] == [(result.job_id, "done")]
    tape.expire()
    assert (site.status().damaged, site.content()) == (0, FILM)


@pytest.mark.parametrize("is_the_only_copy", [False, True])
def test_one_file_is_deleted_from_a_cold_tar(site, tape, moto, is_the_only_copy):
    versioning = {"Bucket": tape.url.split("/")[2], "VersioningConfiguration": {"Status": "Enabled"}}
    servers.s3_client(moto).put_bucket_versioning(**versioning)
    if is_the_only_copy:
        site.configure(storage__locations=[tape.url], storage__later=[])
    result = frozen(site, FILM | {NAME: SECRET}).approve_deletion(ask(site, file=NAME))
    assert (result.outcome, bool(tape.asked)) == (("pending", True) if is_the_only_copy else ("deleted", False))
    tape.finish()
    go_on(site), go_on(site)
    assert (site.deletions()[0].outcome, "aip.tar" in cold_names(site)) == ("deleted", True)
    with tape.opened():
        assert traces(site.home) == traces_in_bucket(moto, tape.url) == []
        assert site.content() == FILM
        assert_valid_ocfl(tape.url)


def test_after_a_disaster_every_version_comes_back_by_the_manuals_steps(site, tape, monkeypatch):
    second = FILM | {"more.txt": b"More"}
    site.add_collection("box", "A box")
    site.store(native(FILM), collection="box")
    site.store(native(second))
    site.store(native(id="small"))
    site.restrict("small", "An embargo")
    site.replicate()
    shutil.rmtree(site.home)
    new = Site(site.folder / "new").configure(**site._settings_given)
    new.relocate()
    new.adopt(new.home / "storage")
    assert (new.rebuild().assets, new.show("asset-1").collection, len(new.search("film"))) == (2, "box", 1)
    assert all("gumleaf recall" in str(new.audit("asset-1")[0].problems) for _ in range(2))
    sized = new.recall(tape.url)
    assert (sized.outcome, sized.assets, sized.files, tape.asked) == ("sized", 3, len(cold_names(new)), [])
    assert sized.bytes > 600_000 and now() - sized.whole_until < timedelta(minutes=5)
    job_id = new.recall(tape.url, dry_run=False).job_id
    go_on(new, replicates=False)
    assert new.job(job_id).awaits_recall
    tape.finish()
    with monkeypatch.context() as patch:  # The job is woken, and the files go cold again before it has its turn.
        patch.setattr("tests.support.tape.carry_here", lambda *_: tape.expire())
        go_on(new, replicates=False)
    go_on(new, replicates=False)
    assert new.job(job_id).awaits_recall
    tape.finish()
    go_on(new, replicates=False)
    assert (new.job(job_id).outcome, new.recall(tape.url).files) == ("done", 0)
    new.promote(new.home / "storage", force=True)
    tape.expire()
    assert [new.content(version=number) for number in (1, 2)] == [FILM, second]
    assert Archive(new.home).retrieve("small").outcome == "restricted" and new.status().damaged == 0
    new.store(native(id="after"))
    assert "error" not in [one.outcome for one in new.replicate()] and new.status().safety.lagging == []
    assert_valid_ocfl(new.home / "storage")


def test_the_only_source_of_a_late_location_stays_warm_until_that_is_filled(site, tape):
    site.configure(storage__locations=[tape.url, "./far"], storage__later=["./far"], storage__parity=False)
    site.replicate()
    site.store(native(FILM))
    site.repository.locations(set_up=True).with_late  # noqa: B018
    with away(site.home / "far"):
        site.replicate(), site.audit()
        assert site.repository.backends[0].cold_files("") == {}
    assert (outcomes(site.replicate()), len(site.stored_files("aip.tar", "far"))) == (["replicated"], 1)
    assert (len(site.repository.backends[0].cold_files("")), site.status().safety.lagging) == (1, [])


def test_a_new_catalogue_takes_the_servers_word_only_in_an_audit(site, tape, moto):
    replace_the_tar(frozen(site), tape, moto, 10)
    lose_the_catalogue(site)
    site.rebuild()
    site.store(native(FILM | {"more.txt": b"More"}))
    site.replicate()
    assert codes(site.audit()[0].problems) == ["copy-repaired"]


def test_a_file_that_is_bad_everywhere_is_recalled_again_only_by_name(site, tape, moto):
    replace_the_tar(frozen(site.configure(storage__parity=False)), tape, moto, 200_000)
    ruin(site)
    site.audit()
    tape.finish()
    go_on(site)
    tape.expire()
    assert (outcomes(site.audit()), site.status().safety.beyond_mending, len(tape.asked)) == (["damaged"], 1, 1)
    assert (outcomes(site.audit("asset-1")), site.status().safety.beyond_mending, len(tape.asked)) == (
        ["waiting"],
        1,
        2,
    )


def test_a_deletion_waits_for_the_tars_that_it_needs_and_calls_nothing_lost(site, tape):
    site.configure(storage__parity=False).store(native(FILM))
    site.store(native(kept := {"other.bin": random.Random(5).randbytes(200_000)} | {NAME: SECRET}), replace=True)
    site.replicate()
    site.stored_files("aip.tar")[1].unlink()
    result = site.approve_deletion(ask(site, file=NAME))
    assert (result.outcome, tape.asked, site.status().safety.beyond_mending) == ("pending", ["aip.tar"], 0)
    assert "cannot be mended" not in str(site.show("asset-1").events)
    assert (
        "failed" not in outcomes(site.jobs())
        and waking.audit_of_the_recalled(site.repository)[:8] in result.pending[-1]
    )
    assert outcomes(site.replicate()) == ["waiting"]
    tape.finish()
    go_on(site)
    assert (outcomes(site.deletions()), site.content()) == (["deleted"], {"other.bin": kept["other.bin"]})


def test_nothing_is_recalled_while_a_warm_location_is_merely_away(site, tape):
    with away(frozen(site).home / "storage"):
        assert (site.retrieve("asset-1").outcome, tape.asked) == ("error", [])


def test_a_file_that_may_not_be_read_is_not_waited_for(site, tape, monkeypatch):
    backend = frozen(site).repository.backends[1]
    monkeypatch.setattr(backend, "read", Mock(side_effect=Refused([Problem(Code.STORAGE_UNAVAILABLE, "", "403")])))
    with pytest.raises(RecallRefused):
        recalling.is_there(site.repository, backend, "any")
