"""The shipped systemd units, side by side on one machine."""

import shlex
from contextlib import ExitStack

import psutil

from gumleaf.base.home import Home
from gumleaf.service.server import advertised
from tests.service.test_serve import all_gone, without_a_server
from tests.support import prefect_api, servers, units
from tests.support.servers import wait_for


def test_all_units_share_one_home_and_its_owner():
    services = [units.service(path.stem) for path in servers.ROOT.glob("deployments/*.service")]
    assert len(services) == 3
    assert {(one["User"], one["Environment"].split()[0]) for one in services} == {
        ("gumleaf", "GUMLEAF_HOME=/srv/gumleaf")
    }


def test_the_worker_joins_the_server_of_serve_and_does_not_outlast_it(tmp_path, prefect_server):
    home = Home.at(tmp_path).make()
    command = shlex.split(units.service("gumleaf-worker")["ExecStart"].replace("/opt/gumleaf/bin", str(servers.BIN)))
    environment = without_a_server(GUMLEAF_HOME=str(home.path))

    def has_joined():
        with prefect_api.client(prefect_server.api_url) as server:
            answer = server.post("/work_pools/beside-serve/workers/filter")
            return answer.is_success and answer.json()

    with ExitStack() as serve:
        serve.enter_context(advertised(home, prefect_server.endpoint))
        with servers.running([*command, "--pool", "beside-serve"], has_joined, env=environment) as worker:
            family = psutil.Process(worker.pid).children(recursive=True)
            serve.close()
            assert worker.wait(60) == 1  # So systemd starts it again, and it gets the next server's key.
            assert family and wait_for(lambda: all_gone(family), "the worker's processes to end")
