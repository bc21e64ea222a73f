"""A desk in this process, on a real port, and its callers. Its jobs run on the site's engine."""

import re
import ssl
import threading
from collections import defaultdict
from contextlib import contextmanager
from unittest.mock import patch

import argon2
import httpx
import pytest
import uvicorn

from gumleaf.identity import credentials
from gumleaf.service.inbox_worker import drain
from gumleaf.service.server import listen
from gumleaf.web.app import create_app
from gumleaf.web.desk import Desk
from tests.support.servers import wait_for

PASSWORD = "a lamp at dusk"
_QUICK_HASHER = argon2.PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)
"""A hash names its own cost, so signing in with it is quick too. `tests/identity` hashes at the real cost."""
_TLS = ssl.create_default_context()
"""Otherwise each client reads all certificates again."""
_IDLE_APPS = defaultdict(list)
"""By `desk.url`. FastAPI takes a quarter of a second to prepare an application's routes, so each is used again."""


def client_of(url, **headers):
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60, verify=_TLS)


class Running:
    def __init__(self, site, app, url):
        self.site, self.app, self.url, self.tokens = site, app, url, {}

    def client(self, **headers):
        return client_of(self.url, **headers)

    def token(self, role, name=None):
        if (name := name or role) not in self.tokens:
            with patch.object(credentials, "_hasher", _QUICK_HASHER):
                self.tokens[name] = self.site.add_user(name, role, password=PASSWORD).token
        return self.tokens[name]

    def api(self, role, name=None):
        client = self.client(Authorization=f"Bearer {self.token(role, name)}")
        client.base_url = f"{self.url}/api/v1"
        return client

    def browser(self, role, name=None):
        """Signed in. Its `csrf` is what its forms carry."""
        self.token(role, name)
        client = self.client()
        assert client.post("/sign-in", data={"name": name or role, "password": PASSWORD}).status_code == 303
        client.csrf = re.search('name="csrf" value="(.*?)"', client.get("/account").text)[1]
        return client

    def load(self):
        return drain(self.site._home, threading.Event())


@contextmanager
def served(app):
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", ws="none", timeout_graceful_shutdown=1))
    with listen(0, "") as listener:
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            wait_for(lambda: server.started, "the server", pause=0.01)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def running(site):
    desk = Desk.of(site._home, lambda call: call())
    app = idle.pop() if (idle := _IDLE_APPS[desk.url]) else create_app(desk)
    app.state.desk = desk
    with served(app) as url:
        yield Running(site, app, url)
    idle.append(app)


@pytest.fixture
def desk(site):
    with running(site) as one:
        yield one


def posted(browser, path, **form):
    """Sends a form, and gives the page that it leads to."""
    return browser.post(path, data={"csrf": browser.csrf, **form}, follow_redirects=True)


def result_of(browser, path, **form):
    """Sends a form that starts a job, and gives the job's page once that has ended."""
    job = browser.post(path, data={"csrf": browser.csrf, **form}).headers["location"]
    return wait_for(lambda: "data-pending" not in (text := browser.get(job).text) and text, "the job")


def text_of(answer):
    return " ".join(re.sub(r"<[^>]*>", " ", answer.text.partition("<main")[2].partition(">")[2]).split())
