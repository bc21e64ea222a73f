"""`gumleaf serve`, and the temporary server that commands use without it."""

import json
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import psutil

from tests.support import servers
from tests.support.packages import FILES, native, update
from tests.support.prefect_api import run_deployment
from tests.support.servers import wait_for
from tests.support.site import Site, without_a_server


@contextmanager
def serving(site, environment):
    command = [servers.BIN / "gumleaf", "--home", site.home, "serve", "--port", "0"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.ui = next(line.split()[-1] for line in process.stdout if line.startswith("Prefect UI"))
            process.family = psutil.Process(process.pid).children(recursive=True)
            yield process
        finally:
            process.terminate()


def all_gone(processes):
    return not any(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in processes)


def test_serve_runs_the_inbox_and_the_deployments_and_stops_cleanly(tmp_path):
    site = Site(tmp_path).configure(formats__review=["text/html"], inbox__settle_seconds=1)
    with serving(site, without_a_server()) as serve:
        api = f"{serve.ui}/api"
        site.drop(native(), "good.zip")
        site.drop(FILES, "bad.zip")
        wait_for(lambda: site.list() and list(site.home.glob("quarantine/*/report.txt")), "the inbox")

        page = site.package(native({"a.html": b"<!DOCTYPE html><html><head></head><body></body></html>"}, "page"))
        held = json.loads(site.cli("ingest", page, "--json", environment=without_a_server()).stdout)
        assert httpx.get(f"{api}/flow_runs/{held['flow_run_id']}").json()["state_name"] == "Held"
        assert (
            run_deployment(api, "review", ingest=held["ingest_id"], decision="accept", by="the registrar")["name"]
            == "Accepted"
        )
        assert run_deployment(api, "retrieve", id="nothing")["name"] == "NotFound"
        assert site.status().ui == serve.ui and len(site.list()) == 2

        assert "running for this archive already" in site.cli("serve", environment=without_a_server()).stderr
        assert httpx.get(f"{api}/block_types/slug/gumleaf-s3-storage").status_code == 200
        assert httpx.get(f"{api}/admin/settings").json()["server"]["analytics_enabled"] is False
        assert (
            "access-control-allow-origin"
            not in httpx.get(f"{api}/health", headers={"Origin": "https://example.org"}).headers
        )
        listening = [c.laddr.ip for process in serve.family for c in process.net_connections() if c.status == "LISTEN"]
        assert set(listening) == {"127.0.0.1"}

        worker = next(process for process in serve.family if "gumleaf.service.inbox_worker" in process.cmdline())
        worker.kill()
        wait_for(lambda: len([p for p in psutil.Process(serve.pid).children() if p != worker]) == 4, "a new worker")
        serve.family = psutil.Process(serve.pid).children(recursive=True)
        serve.send_signal(signal.SIGINT)
        assert serve.wait(60) == 0 and all_gone(serve.family)
    assert site.status().ui is None


def test_serve_uses_a_configured_server_and_its_children_do_not_outlive_a_kill(live, prefect_server):
    with serving(live, None) as serve:
        assert serve.ui == prefect_server.ui_url and not (live.home / "prefect/prefect.db").exists()
        serve.kill()
        wait_for(lambda: all_gone(serve.family), "the children to end")


TWO_ARCHIVES = """
import sys
from gumleaf import Archive
first, second = Archive(sys.argv[1]), Archive(sys.argv[2])
print(first.ingest(sys.argv[3]).outcome, second.ingest(sys.argv[3]).outcome, first.ingest(sys.argv[4]).outcome)
"""


def test_temporary_servers_keep_each_archives_whole_history_in_its_home(tmp_path):
    first, second = Site(tmp_path / "1"), Site(tmp_path / "2")
    command = [
        sys.executable,
        "-c",
        TWO_ARCHIVES,
        first.home,
        second.home,
        first.package(native()),
        first.package(update()),
    ]
    ran = subprocess.run(command, env=without_a_server(), capture_output=True, text=True, cwd=tmp_path)
    assert (ran.stdout, ran.stderr) == ("stored stored metadata_updated\n", "")
    for site, tasks in ((first, 11 + 8 + 1), (second, 11)):
        with closing(sqlite3.connect(site.home / "prefect/prefect.db")) as history:
            assert history.execute("SELECT state_type, count(*) FROM task_run GROUP BY 1").fetchall() == [
                ("COMPLETED", tasks)
            ]


def test_the_server_makes_concurrent_writers_wait_instead_of_failing_them(prefect_server):
    def create_and_delete(number):
        with httpx.Client(base_url=prefect_server.api_url, timeout=120) as client:
            flow = client.post("/flows/", json={"name": "contention"}).raise_for_status().json()
            run = (
                client.post("/flow_runs/", json={"flow_id": flow["id"], "name": str(number)}).raise_for_status().json()
            )
            return client.delete(f"/flow_runs/{run['id']}").status_code

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(create_and_delete, range(40))) == {204}


def test_doctor_names_what_is_wrong_and_how_to_mend_it(live, clamd, receiver):
    live.configure(clamav__socket=clamd, callback_url=receiver.url, storage__locations=["./storage", "./second"]).store(
        native()
    )
    assert {check.verdict for check in live.doctor()} == {"ok"}
    (live.home / "second/gumleaf.json").unlink()
    (live.home / "catalogue.db").unlink()
    live.configure(
        clamav__socket=f"127.0.0.1:{servers.free_port()}", callback_url=f"http://127.0.0.1:{servers.free_port()}"
    )
    failed = {check.service: check.message for check in live.doctor() if check.verdict == "failed"}
    advice = {
        "catalogue": "gumleaf rebuild",
        "storage": "gumleaf adopt",
        "clamav": "Start it",
        "callback": "correct callback_url",
    }
    assert {service: words in failed[service] for service, words in advice.items()} == dict.fromkeys(failed, True)
    live.configure(catalogue__url=f"postgresql://user:hunter2@127.0.0.1:{servers.free_port()}/x")
    ran = live.cli("doctor")
    assert ran.returncode == 1 and "Check catalogue.url" in ran.stdout and "hunter2" not in ran.stdout + ran.stderr
