"""What a run shows and does when it is started and watched from the Prefect UI."""

import pytest
from prefect import get_client
from prefect.flow_engine import run_flow

from gumleaf.flows.loader import load_sip
from gumleaf.flows.run import Unsuccessful
from tests.flows.test_prefect import subflows
from tests.support.packages import native, update
from tests.support.site import codes


def test_a_subflow_reads_as_finished_only_if_it_is(live):
    live.store(native())
    page = {"a.html": b"<!DOCTYPE html><html><head></head><body></body></html>"}
    results = [
        live.send(native({"a": b"a"}) | {"content/a": b"b"}),
        live.send(native({"a": b"a"}), dry_run=True),
        live.send(update(), dry_run=True),
        live.configure(formats__review=["text/html"]).send(native(page)),
        live.send(native({"a": b"a"})),
    ]
    assert [(run["state_type"], run["state_name"]) for result in results for run in subflows(result.flow_run_id)] == [
        ("FAILED", "Rejected"),
        ("COMPLETED", "Valid"),
        ("COMPLETED", "Valid"),
        ("COMPLETED", "Held"),
        ("COMPLETED", "Migrated"),
    ]


@pytest.mark.parametrize("exists", [False, True], ids=["no folder", "some other folder"])
def test_a_deployment_never_makes_an_archive(live, exists):
    def deployed(home):
        parameters = {"path": str(live.package(native())), "home": home}
        with get_client(sync_client=True) as client:
            deployment = client.create_deployment(client.create_flow(load_sip), "from-a-form")
            run = client.create_flow_run_from_deployment(deployment)
        return run_flow(load_sip, flow_run=run, parameters=parameters)

    mistyped = live.folder / "hom"
    if exists:
        mistyped.mkdir()
    with pytest.raises(Unsuccessful, match="no archive") as raised:
        deployed(str(mistyped))
    assert (codes(raised.value.result.problems), list(mistyped.glob("*"))) == (["settings-invalid"], [])
    assert deployed(f"{live.home}\n").outcome == "stored"
    assert len(live.list()) == 1
