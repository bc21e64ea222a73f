"""Real workers on other machines, with PostgreSQL and S3, while things go wrong."""

import os
from collections import Counter
from functools import partial
from urllib.parse import urlsplit

import pytest
from sqlalchemy import text

from gumleaf.flows.runtime.history import tag_of
from gumleaf.operations import Batch
from gumleaf.service import deployments
from tests.support import packages, prefect_api, servers
from tests.support.judges import assert_valid_ocfl
from tests.support.machines import machine
from tests.support.servers import wait_for

ITEMS = {f"item-{number}": {"letter.txt": b"Letter %d\n" % number} for number in range(30)}


@pytest.fixture
def api(prefect_server):
    with prefect_api.without_other_deployments(prefect_server) as opened:
        deployments.deploy()
        opened.delete_schedules()
        yield opened


def test_a_batch_outlasts_a_killed_worker_one_that_is_cut_off_and_a_restart_of_postgresql(live, bucket, start, api):
    new_database = start(servers.postgres())
    live.configure(catalogue__url=(url := new_database()), catalogue__silence_seconds=6)
    live.configure(storage__locations=[bucket], inbox__workers=1)
    files = {f"{item}/{name}": data for item, members in ITEMS.items() for name, data in members.items()}
    delivery = packages.write(live.folder / "delivery", files)
    ports = [urlsplit(one).port for one in (url, os.environ["AWS_ENDPOINT_URL"], os.environ["PREFECT_API_URL"])]
    command = [servers.BIN / "gumleaf", "--home", live.home, "worker", "--name"]
    machines = {name: start(machine(name, ports, [*command, name])) for name in ("ash", "elm", "oak")}
    wait_for(lambda: len(api.workers(tag_of(live._home))) == 9, "the workers", pause=0.5)

    def rows(query):
        with live.repository.catalogue.reading() as connection:
            return connection.execute(text(query)).all()

    def at_work():
        return rows("SELECT count(*) FROM job_items WHERE taker LIKE 'run %'")[0][0]

    def stored():
        return rows("SELECT count(*) FROM assets")[0][0]

    job_id = live.submit(Batch(str(delivery))).job_id
    wait_for(lambda: len(live.job(job_id).workers) == 3 and at_work() == 3, "each worker to have an item", pause=0.2)
    killed, cut_off, _ = (machines[name] for name in live.job(job_id).workers)  # The first has the job's own run.
    cut_off.cut_off()
    killed.kill()
    before = stored()
    wait_for(lambda: stored() >= before + 4, "the last worker to go on alone", pause=0.2)
    new_database.restart()
    assert not live.job(job_id).ended
    wait_for(lambda: stored() >= before + 8, "more", pause=0.2)
    cut_off.reconnect()

    job = wait_for(lambda: (job := live.job(job_id)).ended and job, "the batch", 200, pause=0.5)
    # A run that the killed worker was just starting is given three minutes more, and stays Pending until then.
    open_runs = partial(api.open_runs, tag_of(live._home))
    wait_for(lambda: all(run["state_type"] == "PENDING" for run in open_runs()), "each run to end", pause=1)
    assert (job.outcome, job.progress, cut_off.is_alive) == ("done", "30 of 30", True), job.summary
    assert Counter(one.outcome for one in live.job_result(job_id)[1]) == {"stored": 30}
    assert Counter(entry.external_id for entry in live.log(limit=None) if entry.outcome == "stored") == Counter(
        ITEMS.keys()
    )
    assert {(one.external_id, one.version, one.revision) for one in live.list()} == {(item, 1, 1) for item in ITEMS}
    assert_valid_ocfl(bucket, objects=30)
    assert {one.outcome for one in live.audit(all=True)} == {"good"}
    assert live.content("item-7") == ITEMS["item-7"]
