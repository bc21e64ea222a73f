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
from gumleaf.flows.loader import load_sip
from gumleaf.flows.rebuild import rebuild
from gumleaf.flows.runtime.engine import engine
from gumleaf.model import actors
from gumleaf.model.actors import acting_as
from gumleaf.operations import Batch, LoadSip, Retrieve, every_operation
from gumleaf.policy import permissions
from gumleaf.prefect_insides import flush_queues
from gumleaf.service.inbox_worker import drain
from tests.support import prefect_api
from tests.support.packages import native
from tests.support.site import codes

METHODS = {name: one for name, one in inspect.getmembers(Archive, inspect.isfunction) if not name.startswith("_")}
DECLARED = [one.permission for one in (*METHODS.values(), *every_operation()) if hasattr(one, "permission")]
FLOWS = {
    flow
    for module in pkgutil.walk_packages(gumleaf.flows.__path__, "gumleaf.flows.")
    for flow in vars(importlib.import_module(module.name)).values()
    if isinstance(flow, Flow) and "home" in inspect.signature(flow.fn).parameters
}
OF_GUESTS = """whoami
cancel_job collections fetch file files folder job job_result jobs list open_file part preview retrieve
search show search_files reading_room links description member members"""
OF_DEPOSITORS = """batch deposit enduro_poststorage enduro_preprocessing ingest inbox ingest_result ingests load_sip
pack receipt sweep_inbox attention dismiss take_back begin_upload continue_upload upload drop_upload"""
OF_ADMINS = """add_user adopt doctor issue_token promote rebuild relocate remove_user revoke_token set_password set_role
users connect_user open_inbox recall recover import_archivematica import_source"""


def least_role(name):
    listed = {"guest": OF_GUESTS, "depositor": OF_DEPOSITORS, "admin": OF_ADMINS}
    return next((role for role, names in listed.items() if name.replace("-", "_") in names.split()), "archivist")


def opened_by(site, name, role):
    return Archive(site.home, token=site.add_user(name, role).token)


def placeholders(function):
    parameters = inspect.signature(function).parameters.values()
    required = (
        one for one in parameters if one.default is one.empty and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
    )
    choices = {"role": "reader", "audience": "staff", "decision": "accept"}
    return {one.name: choices.get(one.name, "x") for one in required if one.name != "self"}


def test_every_operation_declares_the_role_that_the_docs_give():
    assert {"show", "load-sip", "set-audience"} <= {one.name for one in DECLARED}
    assert [one for one in DECLARED if one.role != least_role(one.name)] == []


@pytest.mark.parametrize("role", actors.ROLES[:-1])
def test_every_operation_and_every_flow_refuses_a_lesser_role(site, role):
    archive = opened_by(site, "ada", role)
    for name in METHODS.keys() - {"close", "run", "submit", "require"}:
        if not actors.is_at_least(role, least_role(name)):
            with pytest.raises(NotAllowed, match="needs the role"):
                getattr(archive, name)(**placeholders(METHODS[name]))
    for flow in (one for one in FLOWS if not actors.is_at_least(role, least_role(one.name))):
        with acting_as(archive.actor), pytest.raises(NotAllowed, match="needs the role"):
            flow.fn(**placeholders(flow.fn) | {"home": str(site.home)})


def test_an_override_and_an_audience_are_for_archivists():
    assert [one.needs().role for one in (Retrieve("x"), LoadSip("x"), Batch("x"))] == ["guest", *["depositor"] * 2]
    for one in (Retrieve("x", override=""), LoadSip("x", audience="staff"), Batch("x", audience="public")):
        assert one.needs().role == "archivist"


def test_a_run_that_prefect_starts_has_its_workers_role_and_is_no_known_person(site, monkeypatch):
    seen, permits, sip = [], permissions.permits, str(site.package(native()))
    token = site.add_user("worker", "depositor").token
    monkeypatch.setattr(permissions, "permits", lambda actor, *rest: seen.append(actor) or permits(actor, *rest))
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


def test_a_depositor_changes_only_their_own_assets(site):
    ada, bob = opened_by(site, "ada", "depositor"), opened_by(site, "bob", "depositor")
    first, second, third = (site.package({f"{number}.txt": b"text"}) for number in range(3))
    assert ada.ingest(first, "letters").outcome == "stored"
    assert ada.ingest(second, "letters", replace=True).outcome == "migrated"
    for sip, options in ((second, {}), (second, {"title": "Mine"}), (third, {"replace": True})):
        refused = bob.ingest(sip, "letters", **options)
        assert (refused.outcome, codes(refused.problems)) == ("rejected", ["asset-of-another"])
    assert opened_by(site, "cy", "archivist").ingest(third, "letters", replace=True).outcome == "migrated"
    assert bob.ingest(first, "letters", replace=True).outcome == "rejected"


def test_a_held_sip_is_not_stored_if_its_id_has_become_anothers(site):
    ada = opened_by(site.configure(formats__review=["text/*"]), "ada", "depositor")
    held = ada.ingest(site.package({"a.txt": b"Ada's text"}), "letters", replace=True)
    with pytest.raises(NotAllowed):
        ada.accept(held.ingest_id, by="the registrar")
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
