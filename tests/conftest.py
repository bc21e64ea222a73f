import gc
import os
import re
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

from tests.support import head_starts, prefect_api, servers, web

# Before Prefect is imported, which reads the environment once. No test may reach a real archive, bucket or server.
for name in [
    n for n in os.environ if n.startswith(("GUMLEAF_", "PREFECT_", "AWS_")) and not n.startswith("GUMLEAF_TEST_")
]:
    del os.environ[name]
_SCRATCH = tempfile.TemporaryDirectory(prefix="gumleaf-tests-")
_PORT = servers.free_port()
os.environ |= servers.AWS | {
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "GUMLEAF_HOME": f"{_SCRATCH.name}/default",
    "PREFECT_HOME": f"{_SCRATCH.name}/client",
    "PREFECT_API_URL": f"http://127.0.0.1:{_PORT}/api",
    "PREFECT_API_AUTH_STRING": prefect_api.PASSWORD,
    "PREFECT_SERVER_UI_STATIC_DIRECTORY": f"{_SCRATCH.name}/ui",
}

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)
settings.load_profile("seeded")
gc.set_threshold(50_000, 20, 100)  # As the command does. A test process has imported everything.
pytest.register_assert_rewrite("tests.support.site", "tests.support.judges")


def pytest_collection_modifyitems(items):
    """The files with few but long tests go first, so that no process is left alone with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("service", "sequences", "flows", "web", "enduro"))


@contextmanager
def needed(start):
    with ExitStack() as stack:
        try:
            value = stack.enter_context(start)
        except servers.NotInstalled as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
        yield value


@pytest.fixture(scope="session", autouse=True)
def _catalogues():
    with pytest.MonkeyPatch.context() as patch:
        head_starts.copy_the_first_catalogue(patch)
        yield


@pytest.fixture(scope="session")
def shared():
    if "GUMLEAF_TEST_SHARED" not in os.environ:
        pytest.skip("GUMLEAF_TEST_SHARED does not name the folder with the public corpora and schemas")
    return Path(os.environ["GUMLEAF_TEST_SHARED"])


@pytest.fixture(scope="session")
def prefect_server():
    from gumleaf.base.home import Home
    from gumleaf.prefect_insides import flush_queues
    from gumleaf.service.server import Server

    head_starts.give_prefect_its_database(f"{_SCRATCH.name}/server")
    server = Server(Home.at(f"{_SCRATCH.name}/server"), _PORT, password=prefect_api.PASSWORD)
    server.wait_until_ready()
    yield server
    flush_queues()
    server.stop()


@pytest.fixture
def live(tmp_path, prefect_server):
    """An archive whose flows run on a real Prefect server."""
    from tests.support.site import Site

    return Site(tmp_path)


@pytest.fixture
def site(tmp_path):
    """An archive whose flows and states run as plain functions: the same code at a tenth of the cost."""
    from gumleaf.flows.runtime.engine import replaced_by
    from tests.support.plain_engine import PlainEngine
    from tests.support.site import Site

    made, plain = Site(tmp_path), PlainEngine()
    made.events, made.artifacts = plain.events, plain.artifacts
    with replaced_by(plain):
        yield made


@pytest.fixture
def without_parity(monkeypatch):
    """So that one flipped bit is beyond mending, as in an asset of format 1."""
    monkeypatch.setenv("GUMLEAF_STORAGE__PARITY", "false")


@pytest.fixture
def out_of_reach(monkeypatch):
    """A lock whose session has ended is not taken back, as by a machine that is cut off."""
    monkeypatch.setenv("GUMLEAF_CATALOGUE__SILENCE_SECONDS", "6")
    monkeypatch.setattr("gumleaf.catalogue.locks.SessionLock._keep", lambda _: None)


@pytest.fixture
def start():
    """Starts a server for one test."""
    with ExitStack() as stack:
        yield lambda server: stack.enter_context(needed(server))


@pytest.fixture(scope="session")
def clamd():
    patient = "ReadTimeout 600", "CommandReadTimeout 600"  # Some tests hold a scan up while they use a browser.
    with needed(servers.clamd("AlertExceedsMax yes", "AlertEncrypted yes", *patient)) as (address, _):
        yield address


@pytest.fixture(scope="session")
def new_database():
    with needed(servers.postgres()) as make:
        yield make


@pytest.fixture(scope="session")
def moto():
    with needed(servers.moto()) as endpoint:
        yield endpoint


@pytest.fixture
def bucket(moto, monkeypatch):
    """An s3:// location, with the AWS variables pointing at its server."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto)
    return f"s3://{servers.new_bucket(moto)}/archive"


@pytest.fixture(params=["disk", "s3"])
def location(request, site):
    """The site's one storage location, of each kind."""
    name = request.getfixturevalue("bucket") if request.param == "s3" else str(site.home / "storage")
    site.configure(storage__locations=[name])
    return name


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, site):
    """Gives the site a catalogue of each kind."""
    if request.param == "postgresql":
        site.configure(catalogue__url=request.getfixturevalue("new_database")())
    return request.param


@pytest.fixture
def receiver():
    with web.receiver() as server:
        yield server


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    @contextmanager
    def browser():
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        with sync_playwright() as playwright:
            chromium = playwright.chromium.launch(
                executable_path=servers.program("chromium", "chromium-browser"), args=flags
            )
            opened = chromium.new_page(viewport={"width": 1400, "height": 1000})
            opened.route(re.compile(r"^(?!http://127\.0\.0\.1|file:)"), lambda route: route.abort())
            yield opened
            chromium.close()

    return lambda: needed(browser())
