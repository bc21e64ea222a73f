"""How `gumleaf serve` starts, and what it shows while the inbox cannot go on."""

import os
import shutil
from contextlib import suppress

import httpx
import psutil
import pytest

from gumleaf import blocks
from gumleaf.service.server import served_at
from tests.service.test_serve import serving
from tests.support import prefect_api, web
from tests.support.packages import native
from tests.support.servers import wait_for
from tests.support.site import gumleaf


def workers_of(home):
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found += [process] if process.name() == "gumleaf-inbox" and str(home) in process.cmdline() else []
    return found


class BusyAtFirst(web.Handler):
    """Passes calls on to Prefect, but refuses the first deployment more often than Prefect's client tries."""

    def relay(self):
        body, server = self.body(), self.server
        is_update = self.command == "PATCH" and self.path.startswith(
            "/api/deployments/"
        )  # An earlier test has made it.
        if is_update or (self.command, self.path) == ("POST", "/api/deployments/"):
            server.workers += workers_of(server.home)
            server.refusals -= 1
            if server.refusals >= 0:
                return self.answer(503, headers={"Retry-After": "0"})
        headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
        answer = server.prefect.request(self.command, self.path, content=body, headers=headers)
        return self.answer(answer.status_code, answer.content, {"Content-Type": "application/json"})

    do_DELETE = do_GET = do_PATCH = do_POST = do_PUT = relay


def test_the_deployments_are_set_up_before_any_worker_starts_and_despite_a_busy_server(live, prefect_server):
    live.configure(inbox__workers=1)
    with (
        httpx.Client(base_url=prefect_server.ui_url, trust_env=False, timeout=60) as prefect,
        web.serving(BusyAtFirst, prefect=prefect, home=live.home, refusals=8, workers=[]) as busy,
        serving(live, os.environ | {"PREFECT_API_URL": f"{busy.url}/api"}),
    ):
        wait_for(lambda: served_at(live._home) and len(workers_of(live.home)) == 1)
        assert busy.refusals < 0 and busy.workers == []


def test_a_misspelt_block_is_one_event_and_a_sound_one_is_none(live, prefect_server):
    blocks.LocalStorage(path=str(live.folder / "disk")).save("spelt-right", overwrite=True)
    live.configure(storage__locations=["spelt-wrong"], inbox__settle_seconds=0, inbox__workers=2)
    live.drop(native(), "sip.zip")
    with prefect_api.client(prefect_server.api_url) as server, serving(live, None):

        def events(prefix, resource):
            wanted = {"event": {"prefix": [prefix]}, "resource": {"labels": {"prefect.resource.name": resource}}}
            found = server.post("/events/filter", json={"filter": wanted | {"order": "ASC"}})
            return found.raise_for_status().json()["events"]

        def of_the_inbox():
            return events("gumleaf.inbox.", str(live.home / "inbox")[:200])

        [failed] = wait_for(of_the_inbox, "an event", timeout=60, pause=0.5)
        assert "spelt-wrong" in failed["payload"]["problems"][0]["message"]
        live.configure(storage__locations=["spelt-right"])
        wait_for(lambda: events("gumleaf.ingest.stored", "asset-1") and live.list(), "the SIP", pause=0.5)
        wait_for(lambda: of_the_inbox()[1:], "a second event", pause=0.5)
        assert [event["event"] for event in of_the_inbox()] == ["gumleaf.inbox.failed", "gumleaf.inbox.recovered"]
        assert events("prefect.block.", "spelt-right") == []


@pytest.mark.parametrize("command", ["serve", "desk"])
def test_a_restored_home_shows_nothing_before_it_is_recovered(live, command):
    live.configure(storage__locations=["./storage", str(live.folder / "second")]).store(native())
    restored = shutil.copytree(live.home, live.folder / "restored")
    ran = gumleaf(command, "--desk-port" if command == "serve" else "--port", 0, home=restored, timeout=120)
    assert ran.returncode == 1 and "gumleaf recover --relocate" in ran.stderr
