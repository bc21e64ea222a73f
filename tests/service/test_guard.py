"""Nothing that gumleaf starts answers a stranger: another user of the machine, or a web page."""

import json
import os
import socket
import stat
from contextlib import ExitStack, suppress

import httpx
import pytest
from prefect import get_client
from prefect.settings import PREFECT_API_URL, temporary_settings
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from gumleaf.base.home import Home
from gumleaf.service import connection
from gumleaf.service.server import Server
from tests.support import prefect_api, web
from tests.support.packages import native
from tests.support.prefect_api import PASSWORD

SOCKETS = ["/events/in", "/events/out", "/logs/out", "/task_runs/subscriptions/scheduled"]


@pytest.fixture
def operator(prefect_server):
    with prefect_api.client(prefect_server.api_url) as client:
        yield client


@pytest.mark.parametrize(
    "request_line",
    [
        "POST /api/block_documents/filter",
        "GET /api/admin/settings",
        "GET /api/variables/name/health",
        "GET /api/variables/name/ready",
        "GET /api/ready",
        "POST /api/health",
        "OPTIONS /api/flows/",
        "GET /%61pi/admin/settings",
        "POST /ui-settings",
        "GET /openapi.json",
        "GET /docs",
    ],
)
def test_a_call_without_the_password_is_refused(prefect_server, request_line):
    method, path = request_line.split()
    for headers in ({}, {"Authorization": "Basic dGVzdHM6d3Jvbmc="}, {"Authorization": b"Basic \xff"}):
        response = httpx.request(method, prefect_server.ui_url + path, headers=headers)
        # A challenge would make the browser keep the password, and send it on behalf of any page.
        assert response.status_code == 401 and "www-authenticate" not in response.headers


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
        ({"Host": "archive.example"}, 403),
        ({"Host": "localhost.example:4200", "Origin": "http://localhost.example:4200"}, 403),
        ({"Host": "[broken"}, 403),
        ({"Host": "127.0.0.1:4200", "Origin": "http://127.0.0.1:8000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_a_loopback_host_and_its_own_pages_are_served_on_whatever_port_a_tunnel_has(operator, headers, status):
    assert operator.post("/flows/filter", json={}, headers=headers).status_code == status


@pytest.mark.parametrize("headers", [{}, {"Content-Type": "text/plain"}])
def test_a_body_that_is_not_declared_as_json_is_refused(operator, headers):
    assert operator.post("/flows/", content=b'{"name": "undeclared"}', headers=headers).status_code == 415
    assert operator.get("/flows/name/undeclared").status_code == 404


def first_answer(server, path, greeting, **options):
    url = server.api_url.replace("http", "ws") + path
    with suppress(ConnectionClosed, InvalidStatus), connect(url, subprotocols=["prefect"], **options) as opened:
        opened.send(greeting)
        return json.loads(opened.recv(60))["type"]


@pytest.mark.parametrize("path", SOCKETS)
def test_a_websocket_needs_the_password_and_no_foreign_origin(prefect_server, path):
    right = json.dumps({"type": "auth", "token": PASSWORD})
    assert first_answer(prefect_server, path, right, origin=prefect_server.ui_url) == "auth_success"
    assert first_answer(prefect_server, path, right, origin="http://127.0.0.1:8000") is None
    for wrong in ('{"type": "auth", "token": null}', '{"type": "auth", "token": "wröng"}', "[]", "{", b"\0"):
        assert first_answer(prefect_server, path, wrong) is None


class _BlankPage(web.Handler):
    def do_GET(self):
        self.answer(200, b"<!DOCTYPE html><body></body>", {"Content-Type": "text/html"})


TRIES_OF_A_PAGE = """async ([ui, password]) => {
    const body = new Blob([JSON.stringify({name: "from-a-page"})]);
    await fetch(`${ui}/api/flows/`, {method: "POST", mode: "no-cors", body}).catch(() => {});
    const read = await fetch(`${ui}/ui-settings`).then(() => "read", () => "refused");
    const socket = await new Promise(resolve => {
        const opened = new WebSocket(`${ui.replace("http", "ws")}/api/events/out`, "prefect");
        opened.onopen = () => opened.send(JSON.stringify({type: "auth", token: password}));
        opened.onmessage = () => resolve("answered");
        opened.onclose = () => resolve("refused");
    });
    await new Promise(onload => document.body.append(
        Object.assign(document.createElement("iframe"), {src: `${ui}/v2/dashboard`, onload})
    ));
    return [read, socket];
}"""


def test_a_page_from_another_port_gets_nothing_while_the_operator_is_logged_in(prefect_server, operator, page):
    with page() as browser, web.serving(_BlankPage) as other:
        prefect_api.log_in(browser, prefect_server.ui_url)
        browser.goto(other.url)
        assert browser.evaluate(TRIES_OF_A_PAGE, [prefect_server.ui_url, PASSWORD]) == ["refused", "refused"]
        assert "Prefect" not in browser.frames[1].title()
    assert operator.get("/flows/name/from-a-page").status_code == 404


def test_the_operator_logs_in_through_a_tunnel_and_reads_where_a_dip_is(live, prefect_server, page, tmp_path):
    live.store(native())
    result = live.retrieve("asset-1")
    with page() as browser, web.proxy(prefect_server.ui_url) as tunnel:
        prefect_api.log_in(browser, tunnel.url)
        browser.goto(f"{tunnel.url}/v2/runs/flow-run/{result.flow_run_id}")
        browser.get_by_role("tab", name="Artifacts").click()
        browser.get_by_text("Where the DIP is", exact=True).click()
        browser.get_by_role("tab", name="Raw").wait_for()
        browser.get_by_text(str(result.path)).first.wait_for()
        browser.screenshot(path=tmp_path / "dip.png")


def test_a_temporary_server_answers_only_its_own_process_and_closes_an_open_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL")
    home = Home.at(tmp_path).make()
    home.prefect.mkdir()
    home.prefect.chmod(0o755)
    with temporary_settings(restore_defaults={PREFECT_API_URL}), ExitStack() as stack:
        stack.callback(connection.disconnect, home)
        with connection.connected(home), connection.connected(home), get_client(sync_client=True) as client:
            assert client.read_flows() == []
            url = str(client.api_url).removesuffix("/api/")
            assert [httpx.get(url + path).status_code for path in ("/api/admin/version", "/ui-settings")] == [401] * 2
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (home.prefect, home.prefect / "server.log")]
    assert modes == [0o700, 0o600]


def test_no_other_program_can_take_the_port_while_the_server_starts_or_after_it_has_died(tmp_path):
    server = Server(Home.at(tmp_path))
    try:
        os.kill(server.pid, 9)
        with pytest.raises(OSError, match="in use"):
            socket.create_server(("127.0.0.1", server.port)).close()
    finally:
        server.stop()
