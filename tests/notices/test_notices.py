"""Notices reach a real SMTP server, gathered, and without a name."""

import email
import email.policy
from contextlib import contextmanager
from datetime import timedelta
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller

from gumleaf.base.clock import now
from gumleaf.reporting import notices
from tests.deletion.traces import ask
from tests.support import servers
from tests.support.packages import native
from tests.support.site import codes, flip


class Mail:
    def __init__(self, site):
        self.port, self.messages = servers.free_port(), []
        self.url = f"mailto://127.0.0.1:{self.port}?from=archive@example.org&to=keeper@example.org"
        site.configure(notify__urls=[self.url], desk__url="https://desk.example.org")

    @contextmanager
    def up(self):
        async def handle(_server, _session, envelope):
            message = email.message_from_bytes(envelope.content, policy=email.policy.default)
            self.messages.append(f"{message['subject']}\n{message.get_body().get_content()}")
            return "250 OK"

        (server := Controller(SimpleNamespace(handle_DATA=handle), "127.0.0.1", self.port)).start()
        yield self.messages
        server.stop()


def later(monkeypatch, **span):
    for module in ("gumleaf.reporting.notices", "gumleaf.catalogue.notices"):
        monkeypatch.setattr(f"{module}.now", lambda: now() + timedelta(**span))


def damage(site, number):
    for at in range(number):
        site.store({"zqname.txt": b"%d" % at}, id=f"zqid-{at}", title="zqtitle")
    for tar in site.stored_files("aip.tar"):
        flip(tar)


@pytest.mark.parametrize("is_down", [False, True])
def test_one_message_tells_of_all_damage_also_after_an_outage(site, without_parity, monkeypatch, is_down):
    """`benchmarks notices` does the same with 500."""
    mail = Mail(site)
    damage(site, 12)
    if is_down:
        site.audit(all=True)
        assert site.status().notices_pending == 12
    with mail.up() as messages:
        site.audit(all=True) if not is_down else None
        for minutes in (1, 30):
            later(monkeypatch, minutes=minutes)
            notices.send(site.repository)
    [message] = messages
    assert "12 damaged assets: https://desk.example.org/report#damaged" in message and "zq" not in message
    assert site.status().notices_pending == 0


def test_each_matter_is_told_once_and_what_is_over_is_not(site, database, clamd, monkeypatch):
    mail = Mail(site.configure(clamav__socket=clamd))
    for id in ("zqa", "zqb", "zqc"):
        site.store(native(id=id))
    site.restrict("zqa", "zqreason", until=now().date() + timedelta(days=3), hide=True)
    site.send(native({"zqvirus.txt": servers.MARKER}, "zqd"))
    site.send({"zqother.txt": b"Other"}, "zqheld.zip", id="zqa")
    ask(site, "zqb")
    notices.send(site.repository)
    site.cancel_deletion(site.deletions()[0].request_id)
    ask(site, "zqc")
    flip(site.stored_files("aip.tar")[0])
    with mail.up() as messages:
        site.audit(all=True)
        assert [one.outcome for one in site.notify()] == ["nothing"]
        later(monkeypatch, days=8)
        notices.send(site.repository, at_once=True)
    first, second = messages
    told = "1 SIP rejected for a virus, 1 damaged asset repaired, 1 SIP held for review, "
    told += "1 deletion to approve, 1 restriction about to end"
    assert first.startswith(f"gumleaf: {told}\n") and "zq" not in first + second
    assert second.startswith("gumleaf: no audit has run, the week's summary\n") and "1 SIP held for review" in second


def test_a_recipient_that_fails_holds_up_no_other_and_shows_no_secret(site):
    mail = Mail(site)
    site.configure(notify__urls=["nonsense://user:zqsecret@x", mail.url])
    with mail.up() as messages:
        results = site.notify(test=True)
    assert [one.outcome for one in results] == ["failed", "sent"] and len(messages) == 1 and "zq" not in str(results)
    assert [one.verdict for one in site.doctor() if one.service == "notices"] == ["failed"]


def test_filling_a_new_location_is_no_repair_to_tell_of(site):
    mail = Mail(site)
    site.store(native())
    site.configure(storage__locations=["./storage", "./second"])
    with mail.up() as messages:
        assert [codes(one.problems) for one in site.audit(all=True)] == [["copy-filled"]]
    assert messages == []
