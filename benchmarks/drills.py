"""At full size, and against the running service, what the tests do in small."""

import hashlib
import time

from playwright.sync_api import sync_playwright

from benchmarks.desk import PASSWORD, running_desk
from benchmarks.rig import MIB
from gumleaf.flows.runtime.engine import replaced_by
from tests.notices.test_notices import Mail, damage
from tests.support import servers, web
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
