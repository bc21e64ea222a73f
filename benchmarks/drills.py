"""At full size, and against the running service, what the tests do in small."""

import hashlib
import os
import time
from unittest import mock

from playwright.sync_api import sync_playwright

from benchmarks.desk import PASSWORD, running_desk
from benchmarks.rig import MIB
from gumleaf.flows.runtime.engine import replaced_by
from tests.notices.test_notices import Mail, damage
from tests.support import servers, web
from tests.support.packages import native
from tests.support.plain_engine import PlainEngine
from tests.web.test_resuming import cut_three_times


def notices(rig):
    """The mail server is down during the first audit, and up during the second."""
    site = rig.site(storage__parity=False)
    with replaced_by(PlainEngine()):
        damage(site, 500)
    with running_desk(site):
        for is_down in (True, False):
            mail = Mail(site)  # A new recipient, to whom all is news.
            if is_down:
                site.audit(all=True)
                assert site.status().notices_pending == 500
            with mail.up() as messages:
                if not is_down:
                    site.audit(all=True)
                started = time.perf_counter()
                servers.wait_for(lambda: messages, "the message", timeout=900, pause=1)
                waited = time.perf_counter() - started
                time.sleep(45)
            subjects = [one.partition("\n")[0] for one in messages]
            print(f"The server {'was down' if is_down else 'was up'}: {subjects}, after {waited:.0f} s", flush=True)
            assert subjects == ["gumleaf: 500 damaged assets"]


def resuming(rig):
    site, file = rig.site(), rig.blobs(1, 2048 * MIB) / "0.bin"
    with running_desk(site) as desk, web.proxy(desk.url) as relay, sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=servers.program("chromium")).new_page()
        tab.goto(f"{relay.url}/sign-in")
        tab.locator("[name=name]").fill("admin")
        tab.locator("[name=password]").fill(PASSWORD)
        tab.get_by_role("button", name="Sign in").click()
        started = time.perf_counter()
        sent = cut_three_times(tab, relay, file)
        seconds = time.perf_counter() - started
        tab.get_by_text("Stored.").wait_for(timeout=600_000)
    with file.open("rb") as opened:
        assert site.show("0.bin").contents[0].sha256 == hashlib.file_digest(opened, "sha256").hexdigest()
    print(f"2 GiB, cut three times, has arrived exactly in {seconds:.0f} s; {sent / (2048 * MIB):.3f} times was sent")


def catching_up(rig):
    """The late bucket is out of reach while the running service stores 100 SIPs."""
    with (
        servers.moto() as endpoint,
        web.proxy(endpoint) as relay,
        mock.patch.dict(os.environ, AWS_ENDPOINT_URL=relay.url),
    ):
        bucket, relay.break_after = f"s3://{servers.new_bucket(endpoint)}/archive", -1
        site = rig.site(storage__locations=["./storage", bucket], storage__later=[bucket], inbox__settle_seconds=0)
        with running_desk(site):
            started = time.perf_counter()
            for number in range(100):
                site.drop(native(id=f"sip-{number}"), f"{number}.zip")
            servers.wait_for(lambda: site.list(limit=0).total == 100, "the ingests", timeout=600, pause=1)
            print(f"100 SIPs were stored in {time.perf_counter() - started:.0f} s. {site.status().safety.lagging[0]}")
            started, relay.break_after = time.perf_counter(), float("inf")
            servers.wait_for(lambda: not site.status().safety.lagging, "the replication", timeout=900, pause=2)
            print(f"It has caught up by itself {time.perf_counter() - started:.0f} s after it came back", flush=True)
        assert [set(one.copies.values()) for one in site.audit(all=True)] == [{"good"}] * 100
