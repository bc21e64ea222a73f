"""`gumleaf serve`, and the temporary server that commands use without it."""

import json
import os
import re
import signal
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from http.server import ThreadingHTTPServer
from itertools import takewhile

import httpx
import psutil
import pytest
from prefect.settings import temporary_settings

from gumleaf.base.home import Home
from gumleaf.service.connection import running_server
from gumleaf.service.server import served
from tests.support import prefect_api, servers, web
from tests.support.head_starts import give_prefect_its_database
from tests.support.packages import native, update
from tests.support.prefect_api import run_deployment
from tests.support.servers import wait_for
from tests.support.site import Site


def without_a_server(**variables):
    """Nothing is set up: neither a server nor a password."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_API_")} | variables


@pytest.fixture
def proxy():
    with web.recorder() as server:
        yield server


@contextmanager
def serving(site, environment):
    if environment and "PREFECT_API_URL" not in environment:
        give_prefect_its_database(site.home)
    command = [servers.BIN / "gumleaf", "--home", site.home, "serve", "--port", "0"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.said = "".join(takewhile(lambda line: not line.startswith("Stop with"), process.stdout))
            process.ui = re.search("Prefect UI: (.*)", process.said)[1]
            process.family = psutil.Process(process.pid).children(recursive=True)
            yield process
        finally:
            process.terminate()


def inbox_workers(serve):
    found = set()
    for process in psutil.Process(serve.pid).children():
        with suppress(psutil.Error):
            found |= {process} if process.name() == "gumleaf-inbox" else set()
    return found


def all_gone(processes):
    return not any(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in processes)


def test_serve_runs_the_inbox_and_the_deployments_and_stops_cleanly(tmp_path, proxy, monkeypatch):
    site = Site(tmp_path).configure(formats__review=["text/html"], inbox__settle_seconds=1)
    environment = without_a_server(**web.proxy_variables(proxy.url), PREFECT_RUNNER_SERVER_ENABLE="true")
    environment["PREFECT_RUNNER_SERVER_PORT"] = str(runner_port := servers.free_port())
    del environment["PREFECT_SERVER_UI_STATIC_DIRECTORY"]
    with serving(site, environment) as serve, ExitStack() as stack:
        api, password = f"{serve.ui}/api", site.cli("password").stdout.strip()
        server = stack.enter_context(prefect_api.client(api, password))
        invitation = re.search(r"first admin at (\S+)", serve.said)[1]
        assert "Make the admin" in httpx.get(invitation, trust_env=False, timeout=60).text
        assert "<script" in httpx.get(serve.ui, trust_env=False, follow_redirects=True).text
        assert list(site.home.glob("prefect/ui/*/index.html"))  # The installation may be read-only.
        site.drop(native(), "good.zip")
        site.drop(native() | {"mets.xml": b"<mets"}, "bad.zip")
        wait_for(lambda: site.list() and list(site.home.glob("quarantine/*/report.txt")), "the inbox")

        page = site.package(native({"a.html": b"<!DOCTYPE html><html><head></head><body></body></html>"}, "page"))
        held = json.loads(site.cli("ingest", page, "--json", environment=environment).stdout)
        assert server.get(f"/flow_runs/{held['flow_run_id']}").json()["state_name"] == "Held"
        assert (
            run_deployment(api, "review", password, ingest=held["ingest_id"], decision="accept", by="the registrar")[
                "name"
            ]
            == "Accepted"
        )
        assert run_deployment(api, "retrieve", password, id="nothing")["name"] == "NotFound"
        assert site.status().ui == serve.ui and len(site.list()) == 2

        assert "running for this archive already" in site.cli("serve", environment=without_a_server()).stderr
        assert server.get("/block_types/slug/gumleaf-s3-storage").status_code == 200
        assert server.get("/admin/settings").json()["server"]["analytics_enabled"] is False
        assert (
            "access-control-allow-origin"
            not in httpx.get(f"{api}/health", headers={"Origin": "https://example.org"}).headers
        )
        listening = [c.laddr.ip for process in serve.family for c in process.net_connections() if c.status == "LISTEN"]
        assert set(listening) == {"127.0.0.1"} and not servers.answers(runner_port)

        named = environment | {"PREFECT_API_URL": api.replace("127.0.0.1", "localhost") + "/"}
        assert site.cli("deploy", environment=named).returncode == 0
        assert json.loads(site.cli("doctor", "--json", environment=named).stdout.splitlines()[0])["verdict"] == "ok"
        with monkeypatch.context() as patch, temporary_settings({"api.url": api}):
            patch.setenv("GUMLEAF_HOME", str(site.home))
            assert running_server(Home.at(tmp_path / "second")) == served(site._home)
        with web.recorder(401) as sites_own:
            site.cli("doctor", environment=environment | {"PREFECT_API_URL": f"{sites_own.url}/api"})
        assert {authorization for _, _, authorization in sites_own.requests} == {None}

        logs = list(site.home.glob("prefect/*.log"))
        shown = [serve.said, *(log.read_text() for log in logs), *(process.cmdline() for process in serve.family)]
        shown += [server.get("/admin/settings").text, server.post("/events/filter").raise_for_status().text]
        assert "password`" in serve.said and password not in repr(shown) and served(site._home).key not in repr(shown)
        private = [*logs, *site.home.glob("prefect/serve-*"), site.home / "prefect/password"]
        assert [stat.S_IMODE(path.stat().st_mode) for path in private] == [0o600] * 5

        for worker in (killed := inbox_workers(serve)):
            worker.kill()
        wait_for(lambda: killed and inbox_workers(serve) - killed, "a new worker")
        serve.family = psutil.Process(serve.pid).children(recursive=True)
        serve.send_signal(signal.SIGINT)
        assert serve.wait(60) == 0 and all_gone(serve.family)
    assert site.status().ui is None and proxy.requests == []
    assert site.cli("password").stdout.strip() == password

    def on_the_same_port(_, handler):
        return ThreadingHTTPServer(("127.0.0.1", httpx.URL(api).port), handler)

    with web.recorder(401, on_the_same_port) as successor:
        site.cli("doctor", environment=named)
    assert {authorization for _, _, authorization in successor.requests} == {None}


def test_the_operators_own_password_works_in_place_of_a_generated_one(tmp_path):
    site, password = Site(tmp_path).configure(inbox__workers=1), "admin:chosen"
    environment = without_a_server(PREFECT_SERVER_API_AUTH_STRING=password, PREFECT_API_AUTH_STRING=password)
    with serving(site, environment) as serve, prefect_api.client(f"{serve.ui}/api", password) as server:
        assert site.cli("password").stdout.strip() == password and not (site.home / "prefect/password").exists()
        assert server.get("/deployments/name/purge/purge").status_code == 200


def test_serve_uses_a_configured_server_rests_after_work_and_no_child_outlives_a_kill(
    live, prefect_server, new_database, capfd
):
    live.configure(keep_warm_seconds=2, inbox__settle_seconds=0, catalogue__url=new_database())
    with serving(live, None) as serve:
        assert serve.ui == prefect_server.ui_url and not (live.home / "prefect/prefect.db").exists()
        wait_for(lambda: len(inbox_workers(serve)) == 1, "the first worker")
        for number in range(6):
            live.drop(native(id=f"sip-{number}"), f"{number}.zip")
        wait_for(lambda: len(inbox_workers(serve)) == 2, "the second worker")
        wait_for(lambda: len(live.list()) == 6, "the inbox")
        parsers = [one for worker in inbox_workers(serve) for one in worker.children()]
        wait_for(lambda: parsers and all_gone(parsers) and len(inbox_workers(serve)) == 1, "one fresh worker")
        serve.family = psutil.Process(serve.pid).children(recursive=True)
        serve.kill()
        wait_for(lambda: all_gone(serve.family), "the children to end")
    assert not re.search("Waiting|cannot", capfd.readouterr().err)


TWO_ARCHIVES = """
import sys
from gumleaf import Archive
first, second = Archive(sys.argv[1]), Archive(sys.argv[2])
print(first.ingest(sys.argv[3]).outcome, second.ingest(sys.argv[3]).outcome, first.ingest(sys.argv[4]).outcome)
"""


def test_temporary_servers_keep_each_archives_whole_history_in_its_home(tmp_path, proxy):
    first, second = Site(tmp_path / "1"), Site(tmp_path / "2")
    give_prefect_its_database(second.home)
    command = [
        sys.executable,
        "-c",
        TWO_ARCHIVES,
        first.home,
        second.home,
        first.package(native()),
        first.package(update()),
    ]
    environment = without_a_server(**web.proxy_variables(proxy.url))
    ran = subprocess.run(command, env=environment, capture_output=True, text=True, cwd=tmp_path)
    assert (ran.stdout, ran.stderr) == ("stored stored metadata_updated\n", "")
    for site, tasks in ((first, 11 + 8 + 1), (second, 11)):
        with closing(sqlite3.connect(site.home / "prefect/prefect.db")) as history:
            assert history.execute("SELECT state_type, count(*) FROM task_run GROUP BY 1").fetchall() == [
                ("COMPLETED", tasks)
            ]


def test_the_server_makes_concurrent_writers_wait_instead_of_failing_them(prefect_server):
    def create_and_delete(number):
        with prefect_api.client(prefect_server.api_url) as client:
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
    [warning] = (check for check in live.doctor() if check.verdict != "ok")
    assert warning.verdict == "warning" and "one file system" in warning.message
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
