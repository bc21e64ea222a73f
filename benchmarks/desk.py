"""`gumleaf desk`: pages in a large archive, memory during transfers, and many readers at once."""

import hashlib
import re
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import httpx
import psutil

from benchmarks.catalogue import filled
from benchmarks.rig import MIB, expect, row
from tests.support import samples
from tests.support.packages import native
from tests.support.servers import wait_for

PASSWORD = "a lamp at dusk"


class Desk:
    def __init__(self, site, process):
        said = "".join(takewhile(lambda line: not line.startswith("Stop with"), process.stdout))
        self.url = re.search(r"Desk: +(\S+)", said)[1]
        self._tokens = {role: site.add_user(role, role, password=PASSWORD).token for role in ("admin", "reader")}
        named = wait_for(lambda: [one for one in psutil.Process(process.pid).children() if one.name() == "gumleaf-web"])
        [self._server] = named

    def client(self, role="admin"):
        """Signed in, for pages and the API alike."""
        headers = {"Authorization": f"Bearer {self._tokens[role]}"}
        client = httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=600)
        assert client.post("/sign-in", data={"name": role, "password": PASSWORD}).status_code == 303
        return client

    def peak_mb(self):
        status = Path(f"/proc/{self._server.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].partition("kB")[0]) * 1024 / 1e6


@contextmanager
def running_desk(site):
    command = ["gumleaf", "--home", site.home, "desk", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Desk(site, process)
        finally:
            process.terminate()


def page_has(client, address, expected):
    assert expected in client.get(address).raise_for_status().text, address


def desk_pages(rig):
    kinds = {
        "search": lambda n: (f"/search?q=letters+name{n}", f"Letters of name{n}"),
        "asset": lambda n: (f"/asset?id=urn:nbn:de:example-{n}", "page-4.txt"),
        "first": lambda _: ("/", "Holdings"),
        "search without a query": lambda _: ("/search", "Letters of"),
        "search for a word that all assets have": lambda _: ("/search?q=letters", "Letters of"),
    }
    with running_desk(filled(rig, 100_000)) as large, running_desk(filled(rig, 1000)) as small:
        clients = [large.client(), small.client()]
        for kind, page in kinds.items():

            def ten(client, page=page):
                return lambda: lambda: [page_has(client, *page(700 + number)) for number in range(10)]

            row(f"10 pages, {kind}, among 100,000 assets", *rig.medians(*map(ten, clients), clear=False), "1,000", 2)


def _digest_of(client, address):
    digest = hashlib.sha256()
    with client.stream("GET", address) as answer:
        for chunk in answer.raise_for_status().iter_raw():
            digest.update(chunk)
    return digest.hexdigest()


def desk_transfers(rig):
    site, large = rig.site(), rig.blobs(1, 2048 * MIB) / "0.bin"
    site.store(native({f"{number}.png": samples.picture("PNG") for number in range(20)}))
    with large.open("rb") as file:
        expected = hashlib.file_digest(file, "sha256").hexdigest()
    with running_desk(site) as desk, large.open("rb") as file:
        client, started = desk.client(), time.perf_counter()
        body = iter(lambda: file.read(MIB), b"")
        place = client.post("/api/v1/ingests?name=0.bin&id=large", content=body).raise_for_status().headers["location"]
        up = time.perf_counter() - started
        wait_for(lambda: client.get(place).json()["outcome"] == "stored", "the ingest", pause=1)
        started = time.perf_counter()
        assert _digest_of(client, "/api/v1/assets/large/files/0.bin") == expected
        down = time.perf_counter() - started
        made = client.post("/api/v1/assets/large/retrievals", json={"file": "0.bin"})
        while made.status_code == 202:
            made = client.get(made.headers["location"])
        assert _digest_of(client, made.json()["url"]) == expected
        print(f"2 GiB: up in {up:.1f} s, down in {down:.1f} s. Peak memory of the desk: {desk.peak_mb():.0f} MB")

        def read(client, number):
            pages = ["/search?q=png", "/asset?id=asset-1", f"/asset/preview?id=asset-1&path={number}.png"] * 10
            part = {"Range": f"bytes={number * 90 * MIB}-{(number * 90 + 8) * MIB}"}
            answers = [client.get(page).status_code for page in pages]
            return answers + [
                client.get("/api/v1/assets/large/files/0.bin", headers=part).status_code for _ in range(5)
            ]

        clients = [desk.client() for _ in range(20)]
        with ThreadPoolExecutor(20) as readers:
            answers = Counter(status for some in readers.map(read, clients, range(20)) for status in some)
        print(f"20 readers at once, by status: {dict(answers)}. Peak memory of the desk: {desk.peak_mb():.0f} MB")
        assert answers.keys() == {200, 206}


def desk_large_asset(rig):
    site, folder = rig.site(), rig.scratch()
    for number in range(100_000):
        (folder / f"{number // 1000}").mkdir(exist_ok=True)
        (folder / f"{number // 1000}/{number}.txt").write_text(f"Page {number}\n")
    expect(site.ingest(folder, "large"), "stored")
    with running_desk(site) as desk:
        client, last = desk.client(), "?id=large&path=99/99999.txt"
        for page in ("?id=large", "?id=large&p=2000", "?id=large&folder=99", f"/file{last}", f"/download{last}"):
            [seconds] = rig.medians(
                lambda page=page: lambda: client.get(f"/asset{page}").raise_for_status(), clear=False
            )
            print(f"/asset{page} in an asset of 100,000 files: {seconds:.2f} s")
