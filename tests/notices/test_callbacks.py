import hashlib
import hmac
import socket

from sqlalchemy import text

from gumleaf.notices import callbacks
from tests.support.packages import native
from tests.support.site import codes


def test_a_callback_has_an_id_and_is_signed(site, receiver):
    result = site.configure(callback_url=receiver.url, callback__secret="s3cret").send(native())
    [(headers, body)], [call] = receiver.raw, receiver.calls
    assert headers["Gumleaf-Signature"] == "sha256=" + hmac.new(b"s3cret", body, hashlib.sha256).hexdigest()
    assert (call["id"], call["event"], call["asset_id"]) == (
        headers["Gumleaf-Id"],
        "gumleaf.ingest.stored",
        result.asset_id,
    )


def test_callbacks_outlast_an_outage_and_cannot_fail_the_ingest(site, receiver, database):
    receiver.status = 503
    results = [site.configure(callback_url=receiver.url).send(native(id=id)) for id in "ab"]
    assert [(result.outcome, codes(result.warnings)) for result in results] == [("stored", ["callback-pending"])] * 2
    assert (receiver.tries, site.status().callbacks_pending) == (4, 2)
    receiver.status = 200
    assert callbacks.deliver_due(site.repository) == 0
    with site.repository.catalogue.writing() as connection:
        connection.execute(text("UPDATE callbacks SET due = created"))
    assert callbacks.deliver_due(site.repository) == 2
    assert ([call["external_id"] for call in receiver.calls], site.status().callbacks_pending) == (["a", "b"], 0)


def test_a_receiver_that_never_answers_times_out(site):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        site.configure(callback_url=f"http://127.0.0.1:{silent.getsockname()[1]}/token", callback__timeout=0.05)
        [warning] = site.send(native()).warnings
    assert "ReadTimeout" in warning.message and "token" not in warning.message


def test_the_callbacks_of_one_ingest_arrive_in_order(site, receiver):
    site.configure(callback_url=receiver.url, formats__review=["text/html"])
    receiver.status = 503
    held = site.send(native({"a.html": b"<!DOCTYPE html><html><head></head><body></body></html>"}))
    receiver.status = 200
    site.accept(held.ingest_id)
    assert [call["outcome"] for call in receiver.calls] == ["held", "stored"]
    assert site.status().callbacks_pending == 0
