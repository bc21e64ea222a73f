"""With a web proxy in the environment, calls to this machine go direct and all others go through it."""

import os
import subprocess
import sys
from http.server import ThreadingHTTPServer

import pytest

from gumleaf import SystemFault
from gumleaf.base.settings import Settings
from gumleaf.ingest.enduro.download import download
from tests.support import web
from tests.support.packages import native


@pytest.fixture
def proxy(monkeypatch):
    with web.recorder() as server:
        for name, value in (web.proxy_variables(server.url) | {"no_proxy": "", "NO_PROXY": ""}).items():
            monkeypatch.setenv(name, value)
        yield server


def test_a_command_reaches_prefect_s3_and_a_receiver_on_loopback_directly(live, bucket, receiver, proxy):
    live.configure(storage__locations=[bucket], callback_url=receiver.url.replace("127.0.0.1", "localhost"))
    ran = live.cli("ingest", live.package(native()))
    assert (ran.returncode, proxy.requests, len(receiver.calls)) == (0, [], 1)


def test_a_callback_to_another_host_goes_through_the_proxy(site, proxy):
    site.configure(callback_url="http://receiver.invalid/hook").store(native())
    assert {path for _, path, _ in proxy.requests} == {"http://receiver.invalid/hook"}


def test_a_download_goes_direct_to_any_loopback_address_and_follows_a_redirect_through_the_proxy(proxy, tmp_path):
    class Redirecting(web.Handler):
        def do_GET(self):
            self.answer(302, headers={"Location": "http://store.invalid/aip"})

    def on_a_second_address(_, handler):
        return ThreadingHTTPServer(("127.0.0.2", 0), handler)

    with web.serving(Redirecting, on_a_second_address) as enduro, pytest.raises(SystemFault, match="403"):
        download(Settings(enduro={"api_url": f"http://127.0.0.2:{enduro.server_port}"}), "aip", tmp_path / "aip")
    assert [path for _, path, _ in proxy.requests] == ["http://store.invalid/aip"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"NO_PROXY": ".example.org"}, ".example.org,localhost,127.0.0.1,::1"),
        ({"no_proxy": "localhost, intranet"}, "localhost,intranet,127.0.0.1,::1"),
        ({"no_proxy": "*"}, "*"),
    ],
)
def test_the_users_own_exceptions_are_kept(given, expected):
    show = "import gumleaf.flows, os; print(os.environ['no_proxy'], os.environ['NO_PROXY'])"
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    environment |= given | {"HTTPS_PROXY": "http://127.0.0.1:9"}
    ran = subprocess.run([sys.executable, "-c", show], env=environment, capture_output=True, text=True)
    assert ran.stdout.split() == [expected, expected]
