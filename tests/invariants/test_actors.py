"""Whoever may start a flow cannot make up a decision or a name, and a call changes nothing about its process."""

import gc
import inspect

from gumleaf.flows.loader import load_sip
from gumleaf.flows.review import review
from gumleaf.model.actors import Actor
from tests.support.packages import native


def test_the_loader_takes_no_decision_and_no_name_as_a_parameter():
    assert list(inspect.signature(load_sip.fn).parameters) == [
        "path",
        "id",
        "dry_run",
        "replace",
        "fields",
        "collection",
        "audience",
        "home",
    ]


def test_an_operation_is_recorded_for_the_archives_actor(site):
    site.actor = Actor("night-shift")
    assert (site.store(native()).actor, site.retrieve("asset-1").actor) == ("night-shift", "night-shift")
    assert b"night-shift" in site.stored_files("record.json")[0].read_bytes()


def test_a_name_that_is_typed_into_the_review_flow_is_only_a_remark(site):
    held = site.configure(formats__review=["text/*"]).send(native())
    result = review.fn(held.ingest_id, "accept", by="the director", home=str(site.home))
    assert result.outcome == "stored" and "director" not in result.actor
    [decision] = (event for event in site.show("asset-1").events if "director" in event.detail)
    assert "said to be for the director" in decision.detail and "director" not in decision.agent


def test_the_garbage_collector_is_left_as_it_was(site, monkeypatch):
    for name in ("set_threshold", "freeze", "disable"):
        monkeypatch.setattr(gc, name, lambda *_: 1 / 0)
    site.store(native())
    assert site.retrieve("asset-1").outcome == "delivered"
