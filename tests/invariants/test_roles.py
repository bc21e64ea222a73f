"""Roles are checked in one place, which no way in goes round."""

import importlib
import inspect
import os
import pkgutil
import threading

import pytest
from prefect import Flow

import gumleaf.flows
from gumleaf import Archive, NotAllowed
from gumleaf.base.home import Home
from gumleaf.flows.audit import rebuild
from gumleaf.flows.loader import load_sip
from gumleaf.flows.runtime.engine import engine
from gumleaf.model import actors
from gumleaf.model.actors import Actor, acting_as
from gumleaf.policy import permissions
from gumleaf.prefect_insides import flush_queues
from gumleaf.service.inbox_worker import drain
from tests.support import prefect_api
from tests.support.packages import native
from tests.support.site import codes

METHODS = {
    name: method
    for name, method in inspect.getmembers(Archive, inspect.isfunction)
    if not name.startswith("_") and name != "close"
}
FLOWS = {
    flow.name.replace("-", "_"): flow
    for module in pkgutil.walk_packages(gumleaf.flows.__path__, "gumleaf.flows.")
    for flow in vars(importlib.import_module(module.name)).values()
    if isinstance(flow, Flow)
}


def opened_by(site, name, role):
    return Archive(site.home, token=site.add_user(name, role).token)


def placeholders(function):
    parameters = inspect.signature(function).parameters.values()
    required = (one for one in parameters if one.default is one.empty and one.kind != one.VAR_POSITIONAL)
    return {one.name: "x" for one in required if one.name != "self" and one.kind != one.VAR_KEYWORD}


def test_every_operation_and_every_flow_is_listed():
    assert {"ingest", "load_sip", "migration"} <= {*METHODS, *FLOWS}
    assert {*METHODS, *FLOWS} - set(permissions.LEAST_ROLE) == set()


@pytest.mark.parametrize("role", actors.ROLES[:-1])
def test_every_operation_and_every_flow_refuses_a_lesser_role(site, role):
    archive = opened_by(site, "ada", role)
    beyond = {name for name, least in permissions.LEAST_ROLE.items() if not archive.actor.has_role(least)}
    for name in beyond & set(METHODS):
        with pytest.raises(NotAllowed, match="needs the role"):
            getattr(archive, name)(**placeholders(METHODS[name]))
    for function in (FLOWS[name].fn for name in beyond & set(FLOWS)):
        home = {"home": str(site.home)} if "home" in inspect.signature(function).parameters else {}
        with acting_as(archive.actor), pytest.raises(NotAllowed, match="needs the role"):
            function(**placeholders(function) | home)


def test_what_is_not_listed_is_for_admins_and_an_override_for_archivists():
    permissions.require(Actor("ada", role="admin"), "unheard-of", {})
    permissions.require(Actor("ada", role="archivist"), "retrieve", {"override": "A court order"})
    permissions.require(Actor("ada", role="reader"), "retrieve", {"override": None})
    with pytest.raises(NotAllowed, match="needs the role admin"):
        permissions.require(Actor("ada", role="archivist"), "unheard-of", {})
    with pytest.raises(NotAllowed, match="needs the role archivist"):
        permissions.require(Actor("ada", role="depositor"), "retrieve", {"override": ""})


def test_a_run_that_prefect_starts_has_its_workers_role_and_is_no_known_person(site, monkeypatch):
    seen, require, sip = [], permissions.require, str(site.package(native()))
    token = site.add_user("worker", "depositor").token
    monkeypatch.setattr(permissions, "require", lambda actor, *rest: (seen.append(actor), require(actor, *rest)))
    monkeypatch.setattr(engine(), "is_deployment", lambda: True)
    assert load_sip.fn(sip, home=str(site.home)).actor == f"a deployment run as {site.actor.name}"
    monkeypatch.setenv("GUMLEAF_TOKEN", token)
    assert load_sip.fn(sip, home=str(site.home)).actor == "worker"
    with pytest.raises(NotAllowed):
        rebuild.fn(str(site.home))
    assert [(actor.role, actor.is_known) for actor in seen] == [("admin", False), *[("depositor", False)] * 2]


def test_the_inbox_leaves_its_sips_alone_while_its_token_is_refused(site, monkeypatch):
    monkeypatch.setenv("GUMLEAF_TOKEN", site.add_user("worker", "reader").token)
    sip = site.configure(inbox__settle_seconds=0).drop(native(), "sip.zip")
    with pytest.raises(NotAllowed):
        drain(Home.at(site.home), threading.Event())
    assert sip.exists()
    site.set_role("worker", "depositor")
    assert drain(Home.at(site.home), threading.Event()) == 1 and len(site.list()) == 1


def test_a_depositor_changes_only_their_own_assets_without_an_archivist(site):
    ada, bob = opened_by(site, "ada", "depositor"), opened_by(site, "bob", "depositor")
    first, second, third = (site.package({f"{number}.txt": b"text"}) for number in range(3))
    assert ada.ingest(first, "letters").outcome == "stored"
    assert bob.ingest(first, "letters").outcome == "duplicate"
    assert ada.ingest(second, "letters", replace=True).outcome == "migrated"
    for held in (bob.ingest(second, "letters", title="Mine"), bob.ingest(third, "letters", replace=True)):
        assert (held.outcome, codes(held.problems)) == ("held", ["asset-of-another"])
    with pytest.raises(NotAllowed):
        bob.accept(held.ingest_id, by="the registrar")
    assert opened_by(site, "cy", "archivist").accept(held.ingest_id).outcome == "migrated"
    assert bob.ingest(first, "letters", replace=True).outcome == "held"


def test_a_held_sip_is_held_again_if_its_id_has_become_anothers(site):
    ada = opened_by(site.configure(formats__review=["text/*"]), "ada", "depositor")
    held = ada.ingest(site.package({"a.txt": b"Ada's text"}), "letters", replace=True)
    site.configure(formats__review=[]).store({"b.txt": b"Other text"}, id="letters")
    assert "asset-of-another" in codes(site.accept(held.ingest_id).problems)


def test_a_warm_worker_acts_for_the_account_and_prefect_sees_no_secret(live, tmp_path, monkeypatch):
    token = live.add_user("ada", "depositor").token
    ada = Archive(live.home, token=token)
    (tmp_path / "delivery/item").mkdir(parents=True)
    (tmp_path / "delivery/item/letter.txt").write_text("A letter")
    [result] = ada.batch(tmp_path / "delivery")
    assert (result.outcome, result.actor) == ("stored", "ada")
    assert live.set_role("ada", "reader").outcome == "role_changed"
    monkeypatch.setenv("GUMLEAF_TOKEN", token)
    with pytest.raises(NotAllowed):
        load_sip(str(tmp_path / "delivery/item"), home=str(live.home))
    flush_queues()
    with prefect_api.client(os.environ["PREFECT_API_URL"]) as server:
        newest = {"flow_runs": "START_TIME_DESC", "logs": "TIMESTAMP_DESC", "artifacts": "CREATED_DESC"}
        seen = "".join(server.post(f"/{what}/filter", json={"sort": order}).text for what, order in newest.items())
        seen += server.post("/events/filter", json={}).text
    assert "needs the role depositor" in seen and token not in seen
