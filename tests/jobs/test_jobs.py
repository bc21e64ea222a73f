"""Jobs are followed and cancelled, and go on where they were."""

import hashlib
import json
import re
import uuid
from contextlib import contextmanager
from contextvars import Context

import pytest
from typer.testing import CliRunner

from gumleaf import Archive, NotAllowed
from gumleaf.base import progress, stopping
from gumleaf.base.problems import Cancelled, GumleafError, SystemFault, UnknownAsset, UsageError
from gumleaf.catalogue import jobs
from gumleaf.cli import app
from gumleaf.flows.edit import edit
from gumleaf.flows.runtime import sharing
from gumleaf.flows.runtime.dispatching import carry_here
from gumleaf.flows.runtime.engine import engine
from gumleaf.jobs import records
from gumleaf.operations import Audit, Batch, Edit, EditSheet, LoadSip, Retrieve, SetAudience
from gumleaf.preservation import audit_selection
from gumleaf.storage import copies
from tests.deletion.traces import ask
from tests.support import packages
from tests.support.inbox import Killed
from tests.support.packages import native
from tests.support.site import codes
from tests.web.desks import desk

__all__ = ["desk"]


def delivery(site):
    return str(packages.write(site.folder / "delivery", {f"{name}/a.txt": name.encode() for name in "abcd"}))


def carried(site, job):
    site.jobs()  # As a worker does, this notes which jobs have lost their runs.
    carry_here(site._home, job.job_id)
    return site.job(job.job_id)


@contextmanager
def at_ingest(number, action):
    """Before that one's commit."""
    begun = []

    def listener(label, done, _):
        if label == "Identifying formats" and not done:
            begun.append(label)
            if len(begun) == number:
                action()

    with progress.listen(listener):
        yield
    assert len(begun) >= number


def die():
    raise Killed


def cancel_the_latest(site):
    site.cancel_job(site.jobs()[0].job_id)
    stopping.current().look_around()


def test_a_killed_batch_goes_on_where_it_was(site, database):
    job = site.configure(inbox__workers=1).submit(Batch(delivery(site)))
    with at_ingest(3, die), pytest.raises(Killed):
        carried(site, job)
    [waiting] = site.jobs()
    assert (waiting.outcome, waiting.progress, len(site.list())) == ("waiting", "2 of 4", 2)
    assert (carried(site, job).outcome, site.job(job.job_id).progress) == ("done", "4 of 4")
    _, result = site.job_result(job.job_id)
    assert [(one.external_id, one.outcome) for one in result] == [(name, "stored") for name in "abcd"]
    assert result.receipt.exists()


def test_an_item_that_kills_every_worker_fails_alone(site, monkeypatch):
    for name in "abcde":  # The last four are taken together.
        site.store(native(id=name))
    monkeypatch.setattr("gumleaf.flows.runtime.taking._SECONDS_FOR_A_HANDFUL", 600)
    fatal, audited = site.show("b").asset_id, audit_selection.audited
    monkeypatch.setattr(copies, "if_flawless", lambda *given: die() if fatal in given else None)
    monkeypatch.setattr(audit_selection, "audited", lambda *given, **_: die() if fatal in given else audited(*given))
    job = site.submit(Audit(all=True))
    for _ in range(3):
        with pytest.raises(Killed):
            carried(site, job)
    assert carried(site, job).outcome == "failed"
    assert sorted(one.outcome for one in site.job_result(job.job_id)[1]) == [*["good"] * 4, "unchecked"]


def test_a_killed_command_that_is_repeated_is_not_done_twice(site):
    with at_ingest(2, die), pytest.raises(Killed):
        site.configure(inbox__workers=1).batch(delivery(site))
    assert [one.outcome for one in site.batch(site.folder / "delivery")] == ["duplicate", *["stored"] * 3]
    assert [job.outcome for job in site.jobs()] == ["done", "failed"]


def test_a_cancelled_batch_keeps_what_it_has_stored_and_says_so(site, database):
    with at_ingest(2, lambda: cancel_the_latest(site)):
        result = site.configure(inbox__workers=1).batch(delivery(site))
    assert [one.outcome for one in result] == ["stored", *["cancelled"] * 3]
    assert [one.external_id for one in site.list()] == ["a"] and not list((site.home / "work").iterdir())
    assert (site.jobs()[0].outcome, site.jobs()[0].progress) == ("cancelled", "1 of 4")
    assert result.receipt.read_text().count("cancelled") >= 3
    assert [entry.actor for entry in site.log() if entry.type == "job"] == [site.actor.name]
    assert [one.outcome for one in site.batch(site.folder / "delivery")] == ["duplicate", *["stored"] * 3]


def test_a_cancelled_ingest_leaves_nothing(site):
    with at_ingest(1, lambda: cancel_the_latest(site)):
        result = site.send(native())
    assert (result.outcome, codes(result.problems), site.stored_files()) == ("cancelled", ["cancelled"], [])


def test_a_job_that_waits_is_cancelled_at_once_and_only_once(site):
    job = site.submit(Batch(delivery(site)))
    assert site.cancel_job(job.job_id[:8]).outcome == "cancelled"
    assert (carried(site, job).outcome, site.list()) == ("cancelled", [])
    with pytest.raises(Cancelled):
        site.job_result(job.job_id)
    with pytest.raises(UsageError, match="has ended"):
        site.cancel_job(job.job_id)


def test_a_job_runs_as_whoever_asked_and_only_while_they_may(site):
    site.store(native())
    ada = Archive(site.home, token=site.add_user("ada", "archivist").token)
    first, second = (ada.submit(Edit("asset-1", {"title": [title]})) for title in ("First", "Second"))
    assert carried(site, first).outcome == "done" and site.job_result(first.job_id)[1].actor == "ada"
    site.set_role("ada", "reader")
    assert (carried(site, second).outcome, site.show("asset-1").title) == ("failed", "First")
    with pytest.raises(NotAllowed):
        site.job_result(second.job_id)


def test_a_job_that_has_waited_does_not_undo_a_later_decision(site):
    site.store(native())
    opening = site.submit(SetAudience("asset-1", "public"))
    site.set_audience("asset-1", "staff")
    assert (carried(site, opening).outcome, site.show("asset-1").audience) == ("failed", "staff")


def test_a_worker_with_other_settings_does_not_carry_a_job(site, monkeypatch):
    job = site.submit(Batch(delivery(site)))
    monkeypatch.setenv("GUMLEAF_ACCESS__DEFAULT_AUDIENCE", "readers")
    assert (carried(site, job).outcome, site.list()) == ("failed", [])
    with pytest.raises(SystemFault, match="GUMLEAF_"):
        site.job_result(job.job_id)


def test_only_staff_learn_of_the_jobs_of_others(site):
    site.store(native())
    rhea, ron = site.as_a_reader(), site.as_a_reader()
    job = rhea.submit(Retrieve("asset-1"))
    assert [len(one.jobs()) for one in (rhea, ron)] == [1, 0] and site.job(job.job_id).actor == rhea.actor.name
    for call in (ron.job, ron.job_result, ron.cancel_job):
        with pytest.raises(UnknownAsset, match="no such job"):
            call(job.job_id)
    carried(site, job)
    assert rhea.job_result(job.job_id)[1].outcome == "delivered"
    with pytest.raises(UnknownAsset, match="only for whoever"):
        site.job_result(job.job_id)


def test_a_deletion_erases_what_jobs_know_and_ends_those_that_wait(site):
    site.store(native({"secret-name.txt": b"text", "other.txt": b"more"}))
    done = carried(site, site.submit(Retrieve("asset-1", file="secret-name.txt")))
    waiting = site.submit(Edit("asset-1", remove=["secret-name.txt"]))
    assert site.approve_deletion(ask(site, file="secret-name.txt")).outcome == "deleted"
    assert site.job(waiting.job_id).outcome == "cancelled"
    with pytest.raises(GumleafError, match="has been deleted"):
        site.job_result(done.job_id)
    assert not any(b"secret-name" in file.read_bytes() for file in site.home.glob("catalogue.db*"))


def test_nobody_fills_the_queue(site):
    for _ in range(20):
        site.submit(Audit())
    with pytest.raises(NotAllowed, match="Too much of your work"):
        site.submit(Audit())


def test_the_command_lists_shows_and_cancels(site):
    def said(*words):
        return CliRunner().invoke(app, ["jobs", *words], env={"GUMLEAF_HOME": str(site.home), "COLUMNS": "200"}).stdout

    assert said() == "There are no jobs.\n"
    receipt = site.batch(delivery(site)).receipt
    waiting, done = site.submit(Audit()), site.jobs()[1]
    assert re.search(rf"{waiting.job_id[:8]}.*audit.*waiting.*\n{done.job_id[:8]}.*batch.*done +4 of 4", said())
    assert str(receipt) in said(done.job_id[:8])
    assert json.loads(said("cancel", waiting.job_id[:8], "--json"))["outcome"] == "cancelled"


def test_the_desk_lists_and_cancels(desk):
    site, browser = desk.site, desk.browser("archivist")
    with at_ingest(2, die), pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(desk.app.state.desk.carriers, "_is_ours_to_take", lambda job: False)
        site.configure(inbox__workers=1).batch(delivery(site))
    [job] = site.jobs()
    assert "1 of 4" in browser.get("/jobs").text and job.job_id not in desk.browser("reader").get("/jobs").text
    assert browser.post(f"/jobs/{job.job_id}/cancel", data={"csrf": browser.csrf}).status_code == 303
    items = desk.api("archivist").get(f"/jobs/{job.job_id}").json()["items"]
    assert [one["outcome"] for one in items] == ["stored", *["cancelled"] * 3]
    assert "archivist has cancelled it" in browser.get(f"/jobs/{job.job_id}").text


def test_a_waiting_edit_yields_only_to_a_later_one_of_the_same_field(site):
    site.store(native())
    stale, other = (site.submit(Edit("asset-1", {field: ["First"]})) for field in ("title", "creator"))
    site.edit("asset-1", fields={"creator": "Nobody"}, dry_run=True)
    site.edit(site.show("asset-1").asset_id, fields={"title": "Second"})
    assert [carried(site, job).outcome for job in (stale, other)] == ["failed", "done"]
    assert site.show("asset-1").title == "Second"


def test_the_run_of_a_job_that_a_deletion_has_ended_does_nothing(site, monkeypatch):
    site.store(native({"secret.txt": b"text", "other.txt": b"more"}, id := str(uuid.uuid4())))
    job, run_id = site.submit_file(Edit(id), "secret.txt", [b"text"]), str(uuid.uuid4())
    with site.repository.catalogue.writing() as connection:
        jobs.change(connection, job.job_id, flow_run_id=run_id, needs_a_run=False)
    site.approve_deletion(ask(site, id, file="secret.txt"))
    assert not list((site.home / "claimed").iterdir())
    monkeypatch.setattr(engine(), "start_run", lambda: run_id)
    monkeypatch.setattr(engine(), "job_of_the_run", lambda: job.job_id)
    with pytest.raises(SystemFault, match="no longer has"):
        edit.fn(id, {"title": ["By the worker"]}, home=str(site.home))


def test_a_deletion_takes_names_out_of_an_open_batch_and_no_item_out_of_its_result(site):
    files = {f"{name}/{file}": file.encode() for name in "abc" for file in ("a.txt", f"secret-{name}.txt")}
    listed = "".join(f"{hashlib.md5(data).hexdigest()}  {path}\n" for path, data in files.items())
    folder = packages.write(site.folder / "delivery", files | {"checksums.md5": listed.encode()})
    site.ingest(folder / "c", "c")
    job = site.configure(inbox__workers=1).submit(Batch(str(folder)))
    with at_ingest(2, die), pytest.raises(Killed):
        carried(site, job)
    for id in "ac":
        assert site.approve_deletion(ask(site, id, file=f"secret-{id}.txt")).outcome == "deleted"
    assert not any(re.search(b"secret-[ac]", file.read_bytes()) for file in site.home.glob("catalogue.db*"))
    assert carried(site, job).progress == "3 of 3"
    assert [one.outcome for one in site.job_result(job.job_id)[1]] == ["stored", "stored", "rejected"]


def test_a_batch_that_was_killed_while_it_was_planned_is_planned_anew(site, monkeypatch):
    job = site.submit(Batch(delivery(site)))
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(sharing._Sharing, "_change", lambda *_, **__: die())
        carried(site, job)
    packages.write(site.folder / "delivery/0", {"a.txt": b"New"})
    carried(site, job)
    assert [one.external_id for one in site.job_result(job.job_id)[1]] == [*"0abcd"]


def test_an_audit_that_goes_on_gets_its_time_anew(site, monkeypatch):
    for name in "abc":
        site.store(native(id=name))
    job = site.submit(Audit(all=True, max_seconds=3600))
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(copies, "if_flawless", lambda *_: die())
        carried(site, job)
    with site.repository.catalogue.writing() as connection:
        jobs.change(connection, job.job_id, deadline=job.created)
    assert carried(site, job).summary == "3 good"


def test_a_long_result_keeps_its_problems_and_its_summary(site, monkeypatch):
    monkeypatch.setattr(records, "MAX_LISTED", 2)
    folder = delivery(site)
    (site.folder / "delivery/z.txt").write_text("Of no item")
    _, result = site.job_result(carried(site, site.submit(Batch(folder))).job_id)
    assert ([one.outcome for one in result], result.total) == (["rejected", "stored"], 5)
    assert result.summary == "4 stored, 1 rejected"


def test_a_sip_or_a_sheet_that_has_waited_is_held_if_it_would_undo_a_later_change(site):
    site.store(native())
    (sheet := site.folder / "titles.csv").write_text("id,title\nasset-1,From the sheet\n")
    waiting = site.submit(EditSheet(sheet)), site.submit(LoadSip(site.package(native({"a.txt": b"Old"})), replace=True))
    site.edit("asset-1", fields={"title": "Later"})
    [row], sip = (site.job_result(carried(site, job).job_id)[1] for job in waiting)
    assert [codes(one.problems) for one in (row, sip)] == [["edit-stale"], ["out-of-order"]]
    assert (site.show("asset-1").title, len(site.held())) == ("Later", 2)


def test_a_job_takes_one_text_for_a_list_and_paths_from_where_it_was_asked_for(site, monkeypatch):
    site.store(native())
    (site.folder / "new.txt").write_text("New")
    monkeypatch.chdir(site.folder)
    job = site.submit(Edit("asset-1", {"title": "Letters"}, {"new.txt": "new.txt"}))
    monkeypatch.chdir(site.home)
    assert (carried(site, job).name, site.show("asset-1").fields["title"]) == ("edit asset-1", ["Letters"])
    assert site.content()["new.txt"] == b"New" and Audit("asset-1").ids == ["asset-1"]


@pytest.mark.parametrize("change", [lambda site: site.set_role("ada", "reader"), lambda site: site.remove_user("ada")])
def test_a_job_stops_once_its_asker_may_no_longer_do_it(site, change):
    ada = Archive(site.home, token=site.configure(inbox__workers=1).add_user("ada", "archivist").token)
    job = ada.submit(Batch(delivery(site)))
    with at_ingest(2, lambda: Context().run(change, site)):
        ended = carried(site, job)
    assert (ended.outcome, ended.progress, len(site.list())) == ("cancelled", "2 of 4", 2)
    assert "may no longer" in ended.summary
