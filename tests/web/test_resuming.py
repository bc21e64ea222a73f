"""An upload goes on where it broke off. `benchmarks resuming` cuts one of 2 GiB."""

import hashlib
import os
import random
import threading

import pytest
from tusclient.client import TusClient

from gumleaf.base.problems import UnknownAsset, UsageError
from gumleaf.jobs import uploads
from tests.support import web
from tests.web.tabs import presses, sees, signed_in


def cut_three_times(tab, relay, file):
    """Deposits it through a relay that drops the connection after each quarter. Returns the bytes that were sent."""
    tab.goto(f"{relay.url}/deposit")
    tab.locator("input[type=file]").first.set_input_files(file)
    relay.cuts = [file.stat().st_size * quarters // 4 for quarters in (1, 2, 3)]
    presses(tab, "Deposit")
    tab.wait_for_url("**/deposits/*", timeout=300_000)
    assert relay.cuts == []
    return relay.uploaded


def test_a_browsers_upload_that_is_cut_three_times_arrives_exactly(desk, page):
    (file := desk.site.folder / "film.bin").write_bytes(data := random.Random(1).randbytes(100_000_000))
    with web.proxy(desk.url) as relay, page() as tab:
        signed_in(tab, desk, relay.url)
        sent = cut_three_times(tab, relay, file)
        desk.load()
        sees(tab, "Stored.")
    assert desk.site.show("film.bin").contents[0].sha256 == hashlib.sha256(data).hexdigest()
    assert sent < 2 * len(data), "Starting afresh each time would have sent 2.5 times as much"


def test_a_tus_client_goes_on_and_deposits_once(desk):
    (file := desk.site.folder / "a.txt").write_bytes(data := b"0123456789" * 1000)
    api = desk.api("depositor")
    client = TusClient(f"{desk.url}/api/v1/uploads", headers={"Authorization": api.headers["Authorization"]})
    (first := client.uploader(str(file), chunk_size=3000, metadata={"filename": "a.txt"})).upload(stop_at=6000)
    upload_id = first.url.rpartition("/")[2]
    assert api.post(f"/ingests?upload={upload_id}").status_code == 400
    assert desk.api("archivist").get(f"/uploads/{upload_id}").status_code == 404
    second = client.uploader(str(file), url=first.url)
    assert second.offset == 6000
    second.upload()
    assert len({api.post(f"/ingests?upload={upload_id}&id=a").json()["ingest_id"] for _ in range(2)}) == 1
    desk.load()
    assert (desk.site.content("a"), os.listdir(desk.site.home / "claimed")) == ({"a.txt": data}, [])


def test_a_connection_that_hangs_cannot_write_after_another_has_taken_over(site):
    upload_id, taken_over = site.begin_upload("a.txt", 6).upload_id, threading.Event()

    def hanging():
        yield b"xx"
        site.continue_upload(upload_id, 0, [b"abc"])
        taken_over.set()
        yield b"xxxx"

    with pytest.raises(UsageError, match="taken over"):
        site.continue_upload(upload_id, 0, hanging())
    for offset, data in ((2, b"def"), (3, b"defg")):
        with pytest.raises(UsageError):
            site.continue_upload(upload_id, offset, [data])
    assert site.continue_upload(upload_id, 3, [b"def"]).path.read_bytes() == b"abcdef"


def test_an_upload_that_nobody_comes_back_for_is_dropped(site):
    old, fresh = (site.begin_upload("a.txt", 1, key=key) for key in "12")
    assert site.begin_upload("a.txt", 1, key="2") == fresh
    os.utime(old.path.parent.parent, (0, 0))
    uploads.remove_leftovers(site.repository)
    with pytest.raises(UnknownAsset):
        site.upload(old.upload_id)
    assert site.upload(fresh.upload_id) == fresh
