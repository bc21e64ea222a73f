"""Two archives on one Prefect server each look after their own history, and no other."""

import shutil
from datetime import timedelta

import pytest
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.flow_engine import run_flow
from prefect.states import Crashed, Pending, Running

from gumleaf.base import scratch
from gumleaf.flows.loader import load_sip
from gumleaf.flows.runtime import history
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.scheduled import purge, sweep_inbox
from tests.support.packages import native, update
from tests.support.site import Site


@pytest.fixture
def other(tmp_path):
    return Site(tmp_path / "other")


@pytest.fixture
def client(prefect_server):
    with get_client(sync_client=True) as opened:
        yield opened


@pytest.fixture
def deployed(client):
    """Makes a run as a deployment does: with the one tag, and nothing that names an archive."""
    made = set()

    def create(flow, state=None, **parameters):
        made.add(deployment := client.create_deployment(client.create_flow(flow), "shared", tags=["gumleaf"]))
        return client.create_flow_run_from_deployment(deployment, parameters=parameters, state=state or Pending())

    yield create
    for deployment in made:
        client.delete_deployment(deployment)


@pytest.fixture
def work(monkeypatch):
    """Runs it as a worker of that archive does."""

    def run(site, flow, flow_run):
        monkeypatch.setenv("GUMLEAF_HOME", str(site.home))
        run_flow(flow, flow_run, flow_run.parameters)
        return flow_run.id

    return run


def found(client, **conditions):
    return {str(run.id) for run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(conditions))}


def test_purge_deletes_its_own_runs_and_subflows_however_they_were_started(live, other, client, deployed, work):
    def some_runs(site):
        called = site.store(native()).flow_run_id
        started = work(site, load_sip, deployed(load_sip, path=str(site.package(update()))))
        [subflow] = found(client, parent_flow_run_id={"any_": [started]})
        never_started = deployed(load_sip, Crashed(), path="sip.zip", home=str(site.home)).id
        return {called, str(started), subflow, str(never_started)}

    mine, theirs = some_runs(live), some_runs(other)
    purge(str(live.configure(history__keep_days=0).home))
    assert found(client, id={"any_": list(mine | theirs)}) == theirs


def test_a_run_that_never_reached_an_archive_is_purged_by_the_one_that_is_deployed(live, other, client, deployed, work):
    crashed = str(deployed(sweep_inbox, Crashed()).id)
    purge(str(other.configure(history__keep_days=0).home))
    assert found(client, id={"any_": [crashed]}) == {crashed}
    work(live.configure(history__keep_days=0), purge, deployed(purge))
    assert not found(client, id={"any_": [crashed]})


def test_an_idle_sweep_replaces_only_its_own_archives_last_one(live, other, client, deployed, work):
    runs = [str(work(site, sweep_inbox, deployed(sweep_inbox))) for site in (other, live, live)]
    assert found(client, id={"any_": runs}) == {runs[0], runs[2]}


def test_an_archive_at_the_same_path_on_another_machine_is_another_archive(live, client):
    theirs = live.store(native()).flow_run_id
    shutil.rmtree(live.home)
    mine = Site(live.folder).configure(history__keep_days=0)
    engine().invoke(purge, mine._home, str(mine.home))
    assert found(client, id={"any_": [theirs]}) == {theirs}


def test_only_the_archives_own_dead_runs_are_marked_as_crashed(live, other, client, deployed, work, monkeypatch):
    monkeypatch.setattr(history, "_TIME_TO_NOTE_THE_END", 0)
    mine, retried, theirs = (work(site, purge, deployed(purge)) for site in (live, live, other))
    for run, state in ((mine, Running()), (retried, Pending()), (theirs, Running())):
        client.set_flow_run_state(run, state, force=True)
    assert list(history.dead_runs(live.repository, timedelta(0))) == [str(mine)]
    for run in (mine, theirs):  # As in a home that was copied while a run was under way.
        scratch.make(live.home / "work" / str(run), live._home, "run")
    purge(str(live.home))
    assert [client.read_flow_run(run).state_name for run in (mine, theirs)] == ["Crashed", "Running"]
