"""The runs that Prefect shows as Held are those whose SIPs wait for a person."""

import os
import shutil

import pytest
from prefect import get_client
from prefect.flow_engine import run_flow
from prefect.states import Scheduled

from gumleaf.base.clock import now
from gumleaf.flows.inbox import load_from_inbox
from gumleaf.flows.loader import load_sip
from gumleaf.flows.runtime import history, placing
from gumleaf.flows.scheduled import purge
from gumleaf.ingest.inbox import tickets
from gumleaf.service import inbox_worker
from tests.flows.test_prefect import api, run_of, subflows
from tests.support.inbox import sweep
from tests.support.packages import FILES, native

PAGE = {"a.html": b"<!DOCTYPE html><html><head></head><body></body></html>"}


@pytest.fixture
def live(live):
    return live.configure(formats__review=["text/html"], inbox__settle_seconds=0)


def held_runs(live):
    own = {"tags": {"all_": [history.tag_of(live._home)]}, "state": {"name": {"any_": ["Held"]}}}
    return sorted(run["name"] for run in api("flow_runs", flow_runs=own))


def press_retry(run_id, flow=load_sip):
    """The UI schedules the run again, and a worker runs it under its old id."""
    with get_client(sync_client=True) as client:
        client.set_flow_run_state(run_id, Scheduled(name="AwaitingRetry"), force=True)
        run = client.read_flow_run(run_id)
    return run_flow(flow, flow_run=run, parameters=run.parameters)


def test_a_retry_checks_the_held_sip_again_and_makes_no_second_one(live):
    live.store(native())
    first = live.ingest(sip := live.package(native(FILES | PAGE)))
    assert press_retry(first.flow_run_id).outcome == "held"
    assert [held.ingest_id for held in live.held()] == [first.ingest_id]
    assert run_of(first.flow_run_id)["state_name"] == "Held"
    sip.unlink()
    live.configure(formats__review=[])
    assert press_retry(first.flow_run_id).outcome == "migrated"
    assert (os.listdir(live.home / "held"), held_runs(live), live.content()) == ([], [], FILES | PAGE)


def test_the_inbox_tells_once_of_a_sip_that_is_retried_in_prefect(live, monkeypatch, capsys):
    monkeypatch.setattr(placing, "deployment_name", lambda _: "load-sip/retried-from-the-inbox")
    with get_client(sync_client=True) as client:
        client.create_deployment(client.create_flow(load_from_inbox), "retried-from-the-inbox")
    live.drop(native(PAGE), "dropped.zip")
    started = now()
    sweep(live)
    assert inbox_worker.tell_of_retries(live._home, started) == started
    [held] = live.configure(formats__review=[]).ingests()
    assert press_retry(held.flow_run_id, load_from_inbox).outcome == "stored"
    inbox_worker.tell_of_retries(live._home, inbox_worker.tell_of_retries(live._home, started))
    first, second = (line[9:] for line in capsys.readouterr().err.splitlines() if line[9:].startswith("dropped.zip"))
    assert first.startswith("dropped.zip: held")
    assert second == "dropped.zip: started again in Prefect, and ended as Stored. Version 1, revision 1"


def test_two_held_sips_with_one_id_are_decided_in_turn(site):
    ingest_id = site.configure(formats__review=["text/html"]).send(native(PAGE)).ingest_id
    folder, ticket = tickets.find(site._home, os.listdir(site.home / "held")[0])
    twin = ticket.model_copy(update={"arrival_ns": ticket.arrival_ns + 1000})
    tickets.save(shutil.copytree(folder, folder.with_name(twin.key)), twin)
    assert [site.accept(ingest_id).outcome, site.reject(ingest_id).outcome, site.held()] == ["stored", "rejected", []]


def test_a_run_says_how_to_decide_and_is_held_only_until_then(live):
    live.store(native())
    given = live.send(native(FILES | PAGE), "given.zip")
    live.drop(native(PAGE, id="other"), "dropped.zip")
    sweep(live)
    assert held_runs(live) == ["dropped.zip", "given.zip", "migrate asset-1"]
    [report] = api("artifacts", artifacts={"flow_run_id": {"any_": [given.flow_run_id]}})
    for text in (report["data"], run_of(given.flow_run_id)["state"]["message"]):
        assert f"gumleaf review accept {given.ingest_id}" in text

    live.accept(given.ingest_id, by="the registrar")
    assert held_runs(live) == ["dropped.zip"]
    for run in (run_of(given.flow_run_id), *subflows(given.flow_run_id)):
        assert run["state_name"] == "Decided" and "Accepted by the registrar" in run["state"]["message"]
    live.reject(live.held()[0].ingest_id)
    assert held_runs(live) == []


def test_purge_keeps_the_runs_of_just_the_sips_that_still_wait(live):
    again = live.send(native(PAGE | FILES), "again.zip")
    live.configure(formats__review=["text/*"], history__keep_days=0)
    assert live.accept(again.ingest_id[:8]).outcome == "held"
    removed = live.send(native(PAGE, id="removed"), "removed.zip")
    shutil.rmtree(next(live.home.glob(f"held/*{removed.ingest_id}")))
    live.drop(native(PAGE, id="other"), "damaged.zip")
    sweep(live)
    sorted(live.home.glob("held/*/ticket.json"))[-1].write_text("")
    purge(str(live.home))
    assert held_runs(live) == [f"accept {again.ingest_id[:8]}", "again.zip", "damaged.zip"]
    assert api("flow_runs", flow_runs={"id": {"any_": [again.flow_run_id, removed.flow_run_id]}}) == []
    live.reject(again.ingest_id)
    assert held_runs(live) == ["damaged.zip"]
