import json
import os
import threading
import time

import pytest

from gumleaf.ingest.inbox import claiming, tickets
from tests.support import packages
from tests.support.inbox import sweep
from tests.support.packages import FILES, native, update


def ready(site):
    return site.configure(inbox__settle_seconds=0)


def drop_in_turn(site, *sips):
    """Named against their order, and far enough apart for the kernel's clock to tell."""
    for number, members in enumerate(sips):
        site.drop(members, f"{900 - number}.{('zip', 'tar.gz', 'tar')[number % 3]}")
        time.sleep(0.012)


def test_a_bad_sip_goes_to_quarantine_with_its_report_and_the_sweep_goes_on(site):
    bad = ready(site).drop(native() | {"content/extra": b""}, "bad.zip").read_bytes()
    site.drop(native(id="good"), "good folder")
    assert sweep(site) == 2
    [folder] = (site.home / "quarantine").iterdir()
    assert (folder / "sip/bad.zip").read_bytes() == bad
    assert "[file-unlisted] content/extra: mets.xml does not list this file" in (folder / "report.txt").read_text()
    assert json.loads((folder / "report.json").read_text())["outcome"] == "rejected"
    assert site.content("good") == FILES
    assert os.listdir(site.home / "inbox") == os.listdir(site.home / "claimed") == []
    assert (site.status().quarantined, site.status().waiting) == (1, 0)


def test_uploads_that_are_not_finished_are_left_alone(site):
    for name in ("a.zip.tmp", "b.TMP", ".c.zip.x1Yz", "d.zip.filepart"):
        ready(site).drop(native(), name)
    data = site.package(native()).read_bytes()
    with (site.home / "inbox/slow.zip").open("wb", buffering=0) as upload:
        upload.write(data[:100])
        assert sweep(site) == 0
        upload.write(data[100:])
    site.configure(inbox__settle_seconds=3600)
    os.utime(site.home / "inbox/slow.zip", (0, 0))  # As `cp -p` does.
    assert sweep(site) == 0
    assert sweep(ready(site)) == 1 and site.content() == FILES


def test_sips_for_one_asset_apply_in_order_however_many_workers_there_are(site, database):
    versions = [{"n.txt": b"%d" % number} for number in range(8)]
    drop_in_turn(site, *(native(files, id=id) for files in versions for id in "ab"), update(versions[-1], id="a"))
    ready(site).configure(inbox__workers=4)
    loaded = []
    workers = [threading.Thread(target=lambda: loaded.append(sweep(site))) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert sum(loaded) == 17
    assert [[site.content(id, version=number + 1) for number in range(8)] for id in "ab"] == [versions, versions]
    assert site.show("a").revision == 2


def test_after_a_system_error_a_sip_is_retried_later_and_its_successors_wait(site):
    drop_in_turn(ready(site).configure(clamav__enabled=True), native(), update())
    assert sweep(site) == 1
    site.configure(clamav__enabled=False).drop(native(id="other"), "other.zip")
    assert sweep(site) == 1
    assert (site.status().retrying, site.status().waiting, [asset.external_id for asset in site.list()]) == (
        1,
        1,
        ["other"],
    )
    folder, ticket = tickets.find(site._home, tickets.keys(site.home / "claimed")[0])
    assert "clamd" in ticket.reasons[0]
    tickets.save(folder, ticket.model_copy(update={"not_before": None}))
    assert sweep(site) == 2
    assert [(v.revision, v.ingest_id == ticket.ingest_id) for v in site.show("asset-1").versions] == [
        (1, True),
        (2, False),
    ]


def test_the_back_off_doubles_up_to_an_hour():
    def pause(attempts):
        ticket = tickets.Ticket(ingest_id="", name="", arrival_ns=0, submitted_by="", attempts=attempts).backed_off(30)
        return round((ticket.not_before.timestamp() - time.time()) / 30) * 30

    assert [pause(attempts) for attempts in (1, 2, 3, 9, 5000)] == [30, 60, 120, 3600, 3600]


def test_later_sips_wait_behind_one_that_is_held(site):
    page = {"a.html": b"<!DOCTYPE html><html><head></head><body></body></html>"}
    drop_in_turn(ready(site).configure(formats__review=["text/html"]), native(page), native(FILES))
    assert (sweep(site), site.status().held, site.status().waiting) == (1, 1, 1)
    site.accept(site.held()[0].ingest_id)
    assert sweep(site) == 1
    assert [site.content(version=number) for number in (1, 2)] == [page, FILES]


def test_a_link_or_an_odd_name_in_the_inbox_does_no_harm(site):
    private = site.package(native(id="private"), "private")
    (ready(site).home / "inbox/link").symlink_to(private)
    site.drop(native(), os.fsdecode(b"caf\xe9\n.zip"))
    assert sweep(site) == 2
    assert [asset.external_id for asset in site.list()] == ["asset-1"]
    assert packages.read(private) == native(id="private")


def test_a_claim_that_died_before_the_move_leaves_the_sip_in_the_inbox(site, monkeypatch):
    ready(site).drop(native(), "a.zip")
    with monkeypatch.context() as patch:
        patch.setattr(claiming.durable, "move", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            sweep(site)
    assert sweep(site) == 1
    assert not os.listdir(site.home / "claimed") and not claiming.has_work(site._home)
