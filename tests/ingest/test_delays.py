"""Nothing waits in the inbox without a word."""

import errno
import fcntl
import json
import os
import time

import pytest
from typer.testing import CliRunner

from gumleaf.cli import app
from gumleaf.ingest.inbox import delays, uploads
from tests.ingest.test_inbox import drop_in_turn
from tests.support.inbox import sweep
from tests.support.packages import FILES, native, update


@pytest.fixture
def site(site, monkeypatch):
    monkeypatch.setattr(delays, "LONG_SECONDS", 0)
    return site.configure(inbox__settle_seconds=0)


def reasons(site):
    return {delay.sip: delay.reason for delay in site.status().delays}


@pytest.mark.parametrize(("file_system", "loaded"), [("nfs4", 1), ("cifs", 1), ("ext4", 0)])
def test_a_refused_lease_means_nothing_on_a_network_share(site, monkeypatch, file_system, loaded):
    """Without a delegation from the server, Linux answers as it does for a file that is open for writing."""
    real, device = fcntl.fcntl, site.home.stat().st_dev

    def without_a_delegation(file, command, *rest):
        if command == fcntl.F_SETLEASE:
            raise OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        return real(file, command, *rest)

    (mounts := site.folder / "mountinfo").write_text(
        "29 1 0:999 / /mnt/other rw - nfs4 server:/other rw\n"
        f"30 1 {os.major(device)}:{os.minor(device)} / /srv/a\\040-\\040b rw shared:7 - {file_system} server:/srv rw\n"
    )
    monkeypatch.setattr(fcntl, "fcntl", without_a_delegation)
    monkeypatch.setattr(uploads, "_MOUNTS", mounts)
    site.drop(native(), "a.zip")
    assert sweep(site) == len(site.list()) == loaded
    assert not os.listdir(site.home / "claimed")


def test_status_says_why_each_thing_in_the_inbox_waits(site):
    for name in ("abandoned.zip.part", ".hidden.zip", ".DS_Store", "ready.zip"):
        site.drop(native(), name)
    with (site.home / "inbox/slow.zip").open("wb"):
        found = reasons(site)
    assert found.keys() == {"abandoned.zip.part", ".hidden.zip", "ready.zip", "slow.zip"}
    assert "open for writing" in found["slow.zip"] and "gumleaf serve" in found["ready.zip"]
    assert "Rename" in found["abandoned.zip.part"] and "Rename" in found[".hidden.zip"]


def test_status_says_why_a_claimed_sip_waits(site):
    drop_in_turn(site.configure(formats__review=["text/plain"]), native(FILES), update())
    sweep(site)
    site.configure(clamav__enabled=True).drop(native(id="other"), "other.zip")
    sweep(site)
    found = reasons(site)
    assert found.keys() == {"899.tar.gz", "other.zip"}
    assert "behind 900.zip" in found["899.tar.gz"] and "clamd" in found["other.zip"]


def test_a_sip_from_a_clock_that_is_ahead_is_named(site, monkeypatch):
    site.drop(native(), "a.zip")
    an_hour_ago = time.time_ns() - 3600 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: an_hour_ago)
    assert "clock" in reasons(site)["a.zip"]


def test_what_has_just_come_is_no_news(site, monkeypatch):
    monkeypatch.setattr(delays, "LONG_SECONDS", 300)
    site.drop(native(), "a.zip")
    assert (site.status().waiting, site.status().delayed, reasons(site)) == (1, 0, {})


def test_the_command_shows_the_first_delays_and_counts_all(site, monkeypatch):
    monkeypatch.setenv("GUMLEAF_HOME", str(site.home))
    for name in (*(f"{number}.tmp" for number in range(25)), "a\x1b[31m.zip"):
        (site.home / "inbox" / name).touch()
    text, data = (CliRunner().invoke(app, ["status", *more]).stdout for more in ([], ["--json"]))
    shown = json.loads(data)
    assert (shown["delayed"], len(shown["delays"]), list(shown["delays"][0])) == (26, 20, ["sip", "since", "reason"])
    assert "a\\x1b[31m.zip" in text and shown["delays"][0]["reason"] in text and "and 6 more" in text
