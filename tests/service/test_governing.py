"""What is done in the Prefect UI holds: in Chromium, against `gumleaf serve`."""

import json
import re
import time
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import psutil
import pytest

from gumleaf.operations import Audit, Retrieve
from tests.service.test_serve import all_gone, serving
from tests.support import packages, prefect_api
from tests.support.gate import STALLS, gate_to
from tests.support.packages import native
from tests.support.servers import wait_for
from tests.support.site import Site

PAGE = {"a.html": b"<!DOCTYPE html><html><head></head><body></body></html>"}
TIME_TO_HEAR = 2
"""A run asks for its state every second and a half."""


@pytest.fixture(scope="module")
def served(tmp_path_factory, prefect_server, clamd):
    with gate_to(clamd) as gate, prefect_api.without_other_deployments(prefect_server) as api, ExitStack() as stack:
        site = Site(tmp_path_factory.mktemp("governed"))
        site.configure(clamav__socket=gate.address, inbox__workers=1, inbox__settle_seconds=0)
        made = SimpleNamespace(site=site, gate=gate, api=api, ui=f"{prefect_server.ui_url}/v2", serve=None)

        def restart():
            stack.close()
            wait_for(lambda: not made.serve or all_gone(made.serve.family), "serve to stop")
            made.serve = stack.enter_context(serving(site, None))

        restart()
        api.delete_schedules()
        made.restart = restart
        yield made


@pytest.fixture
def browser(served, page):
    with page() as opened:
        prefect_api.log_in(opened, served.ui)

        def press(run_id, action, confirmation=None):
            opened.goto(f"{served.ui}/runs/flow-run/{run_id}")
            opened.locator("main button[aria-haspopup=menu]").first.click()
            opened.get_by_role("menuitem", name=action, exact=True).click(timeout=15_000)
            with opened.expect_response(re.compile("/(set_state|resume)$")):
                opened.get_by_role("button", name=confirmation or action, exact=True).last.click()

        opened.press_on_run = press
        yield opened


def ids_in(site, prefix):
    return sorted(one.external_id for one in site.list() if one.external_id.startswith(prefix))


def delivery(site, name):
    """Its second item of four stalls."""
    files = {f"{name}-{number}/a.txt": STALLS if number == 2 else b"%d\n" % number for number in (1, 2, 3, 4)}
    return str(packages.write(site.folder / name, files))


def test_an_ingest_from_the_inbox_is_cancelled_and_a_held_one_retried(served, browser):
    site, api = served.site, served.api
    with served.gate.closed() as await_a_file:
        site.drop(native(PAGE | {"slow.txt": STALLS}, "slow"), "slow.zip")
        await_a_file()
        browser.press_on_run(run_id := api.run_named("slow.zip"), "Cancel", "Cancel Flow Run")
        time.sleep(TIME_TO_HEAR)
    assert (api.ending(run_id), ids_in(site, "slow"), len(site.held())) == ("Cancelled", [], 1)

    site.configure(formats__review=["text/html"])
    browser.press_on_run(run_id, "Retry")
    api.await_state(run_id, "Held")
    site.configure(formats__review=[])
    browser.press_on_run(run_id, "Retry")
    api.await_state(run_id, "Stored")
    assert (site.content("slow")["slow.txt"], len(site.held())) == (STALLS, 0)


def test_a_batch_shows_its_items_and_its_progress_pauses_and_goes_on(served, browser):
    site, api = served.site, served.api
    with served.gate.closed() as await_a_file:
        run_id = api.start("batch", folder=delivery(site, "paused"))
        await_a_file()
        assert api.run_named("batch paused (1 of 4)") == run_id
        browser.goto(f"{served.ui}/runs/flow-run/{run_id}")
        browser.get_by_text("batch paused (1 of 4)").first.wait_for()
        browser.get_by_role("tab", name="Subflow Runs").click()
        for item in ("paused-1", "paused-2"):
            browser.get_by_role("link", name=item).first.wait_for()
        browser.press_on_run(run_id, "Pause", "Pause Flow Run")
        time.sleep(2 * TIME_TO_HEAR)  # The batch hears it first, and then its item.
    time.sleep(TIME_TO_HEAR)
    assert ids_in(site, "paused") == ["paused-1"]
    wait_for(lambda: site.jobs()[0].outcome == "paused", "the job to pause")
    assert (api.state(run_id), site.jobs()[0].progress) == ("Suspended", "1 of 4")
    browser.press_on_run(run_id, "Resume")
    assert (api.ending(run_id), len(ids_in(site, "paused")), site.jobs()[0].progress) == ("Stored", 4, "4 of 4")


def test_a_cancelled_batch_has_a_receipt_of_what_was_done(served, browser):
    site, api, receipt = served.site, served.api, served.site.folder / "receipt.csv"
    with served.gate.closed() as await_a_file:
        run_id = api.start("batch", folder=delivery(site, "cancelled"), receipt=str(receipt))
        await_a_file()
        browser.press_on_run(run_id, "Cancel", "Cancel Flow Run")
        time.sleep(2 * TIME_TO_HEAR)
    assert api.ending(run_id) == "Cancelled"
    wait_for(receipt.exists, "the receipt", 30)
    rows = re.findall(r"(cancelled-\d).*?,(stored|cancelled),", receipt.read_text())
    assert dict(rows) == {"cancelled-1": "stored"} | {f"cancelled-{number}": "cancelled" for number in (2, 3, 4)}
    assert ids_in(site, "cancelled") == ["cancelled-1"]
    assert {run["name"]: api.ending(run["id"]) for run in api.children(run_id)} == {
        "cancelled-1": "Stored",
        "cancelled-2": "Cancelled",
    }


def submitted(served, browser, name, texts, documents):
    browser.goto(f"{served.ui}/deployments/deployment/{served.api.deployment(name)['id']}/run")
    for label, text in texts.items():
        browser.get_by_role("textbox", name=label, exact=True).fill(text)
    for place, document in enumerate(documents):
        browser.locator(".cm-content").nth(place).get_by_text("null").click(timeout=15_000)
        browser.keyboard.press("Control+a")
        browser.keyboard.insert_text(json.dumps(document))
    with browser.expect_response(re.compile("/create_flow_run$")) as answer:
        browser.get_by_role("button", name="Submit").click()
    assert answer.value.ok, answer.value.text()
    return served.api.ending(answer.value.json()["id"])


def test_every_form_can_be_filled_in(served, browser):
    site, note = served.site, served.site.folder / "note.txt"
    note.write_text("A note\n")
    sip = site.package(native(id="by-form"))
    assert submitted(served, browser, "load-sip", {"path": f"{sip} "}, [{"creator": ["Broham, Ada"]}]) == "Stored"
    documents = [{"subject": ["Ferries"]}, {"notes/": f"{note} "}]
    assert submitted(served, browser, "edit", {"id": "by-form"}, documents) == "Migrated"
    assert {name: list(site.show("by-form").fields[name]) for name in ("creator", "subject")} == {
        "creator": ["Broham, Ada"],
        "subject": ["Ferries"],
    }
    assert site.content("by-form")["notes/note.txt"] == b"A note\n"


def test_the_desk_leads_to_the_run_even_when_signed_out_of_prefect(served, page):
    served.site.store(native(id="audited"))
    served.site.add_user("ada", "archivist", password="a lamp at dusk")
    desk = re.search(r"Desk: +(\S+)", served.serve.said)[1]
    wait_for(lambda: httpx.get(f"{desk}/sign-in", trust_env=False, timeout=60), "the desk")
    with page() as browser:
        browser.goto(f"{desk}/asset/manage?id=audited")
        browser.get_by_label("Name").fill("ada")
        browser.get_by_label("Password").fill("a lamp at dusk")
        browser.keyboard.press("Enter")
        browser.get_by_role("button", name="Audit").first.click()
        browser.get_by_text("Good.").wait_for(timeout=60_000)
        browser.locator("a[href*='/runs/flow-run/']").click(timeout=15_000)
        browser.locator("input[type=password]").fill(prefect_api.PASSWORD)
        browser.keyboard.press("Enter")
        browser.get_by_text("audit audited", exact=True).first.wait_for()
        assert "/runs/flow-run/" in browser.url


def test_a_finished_migration_shows_its_outcome(served, browser):
    served.site.store(native(id="moved"))
    result = served.site.store(native({"other.txt": b"Other\n"}, "moved"), replace=True)
    browser.goto(f"{served.ui}/runs/flow-run/{result.flow_run_id}")
    browser.get_by_role("tab", name="Subflow Runs").click()
    (panel := browser.get_by_role("tabpanel", name="Subflow Runs")).get_by_text("migrate moved").wait_for()
    assert "Migrated" in panel.inner_text() and "Planned" not in panel.inner_text()


def test_a_paused_queue_holds_back_the_inbox_and_the_desk_but_no_reader(served):
    site, api = served.site, served.api
    site.store(native(id="wanted"))
    api.patch("/work_pools/gumleaf/queues/default", is_paused=True)
    try:
        time.sleep(3)  # For so long, a process remembers what it has read of a queue.
        sip, job = site.drop(native(id="waits"), "waits.zip"), site.submit(Audit(["wanted"]))
        retrieval = site.submit(Retrieve("wanted"))
        wait_for(lambda: site.job(retrieval.job_id).ended and site.job(job.job_id).flow_run_id, "the retrieval")
        assert (site.job(retrieval.job_id).outcome, site.job(job.job_id).outcome) == ("done", "waiting")
        assert sip.exists()
    finally:
        api.patch("/work_pools/gumleaf/queues/default", is_paused=False)
    wait_for(lambda: site.job(job.job_id).outcome == "done" and ids_in(site, "waits"), "both", pause=0.3)


def test_what_was_set_in_the_ui_and_a_job_outlast_a_restart(served):
    site, api = served.site, served.api
    audit = api.deployment("audit")["id"]
    api.server.post(f"/deployments/{audit}/schedules", json=[{"schedule": {"cron": "30 3 29 2 *"}}]).raise_for_status()
    api.patch(f"/deployments/{audit}", parameters={"max_seconds": 77}, concurrency_limit=3)
    api.patch(f"/deployments/{audit}", entrypoint="gumleaf.flows.of_another_release.audit")
    with served.gate.closed() as await_a_file:
        run_id = api.start("batch", folder=delivery(site, "killed"))
        await_a_file()
        served.serve.family = psutil.Process(served.serve.pid).children(recursive=True)
        for process in (served.serve, *served.serve.family):
            process.kill()
    served.restart()
    kept = api.deployment("audit")
    assert [one["schedule"]["cron"] for one in kept["schedules"]] == ["30 3 29 2 *"]
    assert (kept["parameters"], kept["global_concurrency_limit"]["limit"]) == ({"max_seconds": 77}, 3)
    assert (kept["entrypoint"], api.deployment("examine")["schedules"]) == ("gumleaf.flows.audit.audit", [])

    job = wait_for(lambda: (job := site.jobs()[0]).ended and job, "the batch", pause=0.3)
    assert [one.outcome for one in site.job_result(job.job_id)[1]] == ["stored"] * 4
    assert (api.ending(run_id), api.ending(job.flow_run_id)) == ("Crashed", "Stored")
