"""What Prefect's API and UI show."""

import html
import json
import os
import signal
import subprocess
import sys
from datetime import timedelta

import pytest
from prefect import get_client

from gumleaf import SystemFault, blocks
from gumleaf.base import progress, stopping
from gumleaf.flows.runtime import history
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.governing import CANCEL
from gumleaf.flows.scheduled import purge, report, sweep_inbox
from gumleaf.prefect_insides import flush_queues
from tests.support import prefect_api, servers
from tests.support.packages import FILES, native, update
from tests.support.servers import wait_for
from tests.support.site import codes


def api(what, **query):
    with prefect_api.client(os.environ["PREFECT_API_URL"]) as server:
        return server.post(f"/{what}/filter", json=query).raise_for_status().json()


def run_of(run_id):
    return api("flow_runs", flow_runs={"id": {"any_": [run_id]}})[0]


def ended_tasks(run_id, expected):
    def read():
        tasks = api("task_runs", flow_runs={"id": {"any_": [run_id]}}, sort="EXPECTED_START_TIME_ASC")
        return [t for t in tasks if t["state_type"] in ("COMPLETED", "FAILED")][expected - 1 :] and tasks

    return wait_for(read, "the task runs")


def subflows(run_id):
    return api("flow_runs", flow_runs={"parent_flow_run_id": {"any_": [run_id]}})


def test_states_are_task_runs_and_migration_and_update_are_subflows(live):
    stored = live.send(native(), "letters.zip")
    assert [task["name"] for task in ended_tasks(stored.flow_run_id, 11)] == stored.states
    assert (run_of(stored.flow_run_id)["name"], run_of(stored.flow_run_id)["state_name"]) == ("letters.zip", "Stored")
    for members, name, tasks in (
        (update(), "update metadata of asset-1", ["ValidateUpdateMetadata", "UpdateMetadataArchivalStorage"]),
        (native({"a": b"a"}), "migrate asset-1", ["HandleMigration"]),
    ):
        [subflow] = subflows(live.send(members).flow_run_id)
        assert (subflow["name"], subflow["state_type"]) == (name, "COMPLETED")
        assert len(json.dumps(subflow["parameters"])) < 300
        assert [task["name"] for task in ended_tasks(subflow["id"], len(tasks))] == tasks


def test_a_rejected_sip_is_a_failed_run_with_a_report_and_an_event(live):
    result = live.send(native() | {"content/extra": b""})
    run = run_of(result.flow_run_id)
    assert (run["state_type"], run["state_name"]) == ("FAILED", "Rejected") and "content/extra" in run["state"][
        "message"
    ]
    assert [t["name"] for t in ended_tasks(run["id"], 6) if t["state_type"] == "FAILED"] == ["ValidateMetadata"]
    [artifact] = api("artifacts", artifacts={"flow_run_id": {"any_": [run["id"]]}})
    assert "does not list this file" in artifact["data"] and "| ValidateMetadata |" in artifact["data"]
    query = {"event": {"name": ["gumleaf.ingest.rejected"]}, "related": {"id": [f"prefect.flow-run.{run['id']}"]}}
    [event] = wait_for(lambda: api("events", filter=query)["events"], "the event")
    assert event["payload"]["problems"][0]["code"] == "file-unlisted"


@pytest.mark.parametrize(("members", "label"), [(native(id="new"), "Identifying formats"), (update(), "Storing")])
def test_the_state_at_which_a_run_is_cancelled_shows_as_cancelled(live, members, label):
    def cancel(at, *_):
        if at == label:
            watch.asked = CANCEL
            stopping.current().check()

    live.store(native())
    with stopping.Watch() as watch, progress.listen(cancel):
        result = live.send(members)
    assert (result.outcome, codes(result.problems)) == ("cancelled", ["cancelled"])
    flush_queues()
    runs = {"id": {"any_": [result.flow_run_id, *(run["id"] for run in subflows(result.flow_run_id))]}}

    def states():
        found = api("task_runs", flow_runs=runs, task_runs={"subflow_runs": {"exists_": False}})
        return {task["name"]: task["state_type"] for task in found} if len(found) == len(result.states) else None

    shown = wait_for(states, "the task runs")
    assert {name: state for name, state in shown.items() if state != "COMPLETED"} == {result.states[-3]: "CANCELLED"}


def test_a_long_step_shows_its_progress(live, monkeypatch):
    monkeypatch.setattr("gumleaf.flows.runtime.engine._PROGRESS_EVERY", 0)
    run_id = live.send({"big": bytes(6 << 20)}, "folder", id="x").flow_run_id
    bars = api("artifacts", artifacts={"flow_run_id": {"any_": [run_id]}, "type": {"any_": ["progress"]}})
    assert {("Unpacking", 100), ("Storing", 100)} <= {(bar["description"], bar["data"]) for bar in bars}


def test_blocks_are_used_by_name_and_their_secrets_show_nowhere(live, moto, new_database, clamd, receiver):
    keys = {"access_key_id": "block-key", "secret_access_key": "s3-secret-do-not-show"}
    blocks.S3Storage(url=f"s3://{servers.new_bucket(moto)}/a", endpoint_url=moto, **keys).save("offsite")
    blocks.LocalStorage(path=str(live.folder / "disk")).save("onsite")
    blocks.Catalogue(url=new_database()).save("main")
    blocks.ClamAV(socket=clamd).save("main")
    blocks.Callback(url=f"{receiver.url}/token-do-not-show", secret="hmac-do-not-show").save("main")
    live.configure(
        storage__locations=["onsite", "gumleaf-s3-storage/offsite"],
        catalogue__block="main",
        clamav__block="main",
        callback__block="main",
    )
    results = [live.store(native())]
    assert (results[0].virus_scan, len(receiver.calls), len(live.show("asset-1").copies)) == ("clean", 1, 2)
    assert not (live.home / "catalogue.db").exists()
    receiver.status = 500
    blocks.S3Storage(url="s3://no-such-bucket/a", endpoint_url=moto, **keys).save("offsite", overwrite=True)
    results.append(live.send(native(id="2")))
    assert codes(results[1].problems + results[1].warnings) == ["callback-pending", "storage-unavailable"]
    flush_queues()
    ids = {"any_": [result.flow_run_id for result in results]}
    ended_tasks(results[1].flow_run_id, 6)
    shown = [wait_for(lambda: api("logs", logs={"flow_run_id": ids})), api("artifacts", artifacts={"flow_run_id": ids})]
    shown += [
        api("flow_runs", flow_runs={"id": ids}),
        api("task_runs", flow_runs={"id": ids}),
        api("events"),
        results,
        live.doctor(),
    ]
    assert "do-not-show" not in repr(shown)


def test_where_a_dip_can_be_downloaded_is_in_an_artifact_and_in_no_event_state_or_log(live):
    live.configure(downloads__base_url="https://example.org/dips").store(native())
    result = live.retrieve("asset-1")
    flush_queues()
    ids = {"any_": [result.flow_run_id]}

    def events():
        found = api("events", filter={"any_resource": {"id": [f"prefect.flow-run.{result.flow_run_id}"]}})["events"]
        return {"gumleaf.retrieve.delivered", "prefect.flow-run.Delivered"} <= {e["event"] for e in found} and found

    shown = [wait_for(events), api("events"), run_of(result.flow_run_id), api("logs", logs={"flow_run_id": ids})]
    assert result.path.parent.name not in repr(shown)
    [artifact] = api("artifacts", artifacts={"flow_run_id": ids})
    assert result.url in html.unescape(artifact["data"])


def test_a_block_that_is_not_saved_is_named(live):
    with pytest.raises(SystemFault, match=r"write \./storage"):
        live.configure(storage__locations=["storage"]).status()


KILLED_IN_A_SUBFLOW = """
import os, sys
from gumleaf import Archive
from gumleaf.base import progress
with progress.listen(lambda label, *_: label == "Storing" and os.kill(os.getpid(), 9)):
    Archive(sys.argv[1]).ingest(sys.argv[2])
"""


def test_the_next_run_marks_a_killed_one_as_crashed(live):
    live.store(native())
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_A_SUBFLOW, live.home, live.package(update())])
    assert killed.returncode == -signal.SIGKILL
    [ingest] = [ingest for ingest in live.status().recent if ingest.outcome == "interrupted"]
    assert run_of(ingest.flow_run_id)["state_type"] == "RUNNING"
    assert list(history.dead_runs(live.repository, timedelta(0))) == [ingest.flow_run_id]
    live.store(native(id="another"))
    assert [run["state_type"] for run in (run_of(ingest.flow_run_id), *subflows(ingest.flow_run_id))] == ["CRASHED"] * 2
    assert sorted(ingest.outcome for ingest in live.status().recent) == ["error", "stored", "stored"]
    assert not os.listdir(live.home / "work") and not list((live.home / "storage").glob("*gumleaf-*"))


def test_a_sweep_loads_each_sip_as_its_own_run_and_idle_sweeps_do_not_pile_up(live):
    live.configure(inbox__settle_seconds=0, inbox__workers=1)
    live.drop(native() | {"letter.txt": b"changed"}, "bad.zip")
    live.drop(native(), "good.zip")
    assert engine().invoke(sweep_inbox, live._home, str(live.home)) == 2
    runs = [run_of(ingest.flow_run_id) for ingest in live.status().recent]
    assert {(run["state_name"], run["parent_task_run_id"]) for run in runs} == {("Stored", None), ("Rejected", None)}
    for _ in range(3):
        engine().invoke(sweep_inbox, live._home, str(live.home))
    own = {"tags": {"all_": [history.tag_of(live._home)]}}
    sweeps = api("flow_runs", flows={"name": {"any_": ["sweep-inbox"]}}, flow_runs=own)
    assert sorted(run["state_name"] for run in sweeps) == ["Idle", "Swept"]


def test_purge_deletes_old_runs_of_ours_and_the_report_is_an_artifact(live):
    run_id = live.store(native()).flow_run_id
    text = report(str(live.home))
    assert "1 asset with 2 files" in text and text in [
        a["data"] for a in api("artifacts", artifacts={"key": {"any_": ["archive-report"]}})
    ]
    assert purge(str(live.home))["flow runs"] == 0
    live.configure(history__keep_days=0)
    purge(str(live.home))
    with get_client(sync_client=True) as client:
        assert run_id not in [str(run.id) for run in client.read_flow_runs()]
    assert live.content() == FILES


def test_the_ui_shows_a_runs_states_subflow_and_report(live, prefect_server, page, tmp_path):
    markup = "<img src=x onerror=alert(1)> **bold** [a](b).qqq"
    live.store(native())
    result = live.store(native(FILES | {markup: b"\0\1"}), "letters-2.zip")
    ended_tasks(result.flow_run_id, 12)
    with page() as browser:
        prefect_api.log_in(browser, prefect_server.ui_url)
        for tab, texts in {
            "Task Runs": ["StoreAIP", "Done"],
            "Subflow Runs": ["migrate asset-1"],
            "Artifacts": ["ingest-report"],
        }.items():
            browser.goto(f"{prefect_server.ui_url}/v2/runs/flow-run/{result.flow_run_id}")
            browser.get_by_role("tab", name=tab).click()
            for text in texts:
                browser.get_by_text(text).first.wait_for()
            browser.screenshot(path=tmp_path / f"{tab}.png")
        [artifact] = api("artifacts", artifacts={"flow_run_id": {"any_": [result.flow_run_id]}})
        browser.goto(f"{prefect_server.ui_url}/v2/artifacts/artifact/{artifact['id']}")
        browser.get_by_role("cell", name=f"content/{markup}").wait_for()
        browser.screenshot(path=tmp_path / "Report.png")
        assert browser.get_by_role("cell", name="Plain Text File (x-fmt/111)").count() == 1
        assert browser.locator("td img, td a, td strong").count() == 0
