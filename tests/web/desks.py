"""A desk in this process, on a real port, and its callers. Its jobs run on the site's engine."""

import re
import threading
from contextlib import contextmanager

import httpx
import pytest
import uvicorn

from gumleaf.service.inbox_worker import drain
from gumleaf.service.server import listen
from gumleaf.web.app import create_app
from gumleaf.web.desk import Desk
from tests.support.servers import wait_for

PASSWORD = "a lamp at dusk"


class Running:
    def __init__(self, site, app, url):
        self.site, self.app, self.url, self.tokens = site, app, url, {}

    def client(self, **headers):
        return httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=60)

    def token(self, role, name=None):
        if (name := name or role) not in self.tokens:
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
    with served(app := create_app(Desk.of(site._home, lambda call: call()))) as url:
        yield Running(site, app, url)


@pytest.fixture
def desk(site):
    with running(site) as one:
        yield one
