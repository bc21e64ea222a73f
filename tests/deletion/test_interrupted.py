"""A deletion that is interrupted or raced ends untouched or finished."""

import itertools
from contextlib import nullcontext, suppress

import pytest

from gumleaf.administration import deleting
from gumleaf.base import progress
from gumleaf.catalogue import deletions
from gumleaf.catalogue.database import Catalogue
from gumleaf.model import ids
from gumleaf.preservation import recovery
from tests.deletion.traces import NAME, SECRET, ask, traces, traces_in_bucket, without_it
from tests.preservation.test_interruptions import at_each_write
from tests.support.inbox import Killed
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import native

BOTH = pytest.mark.parametrize("file", [None, NAME], ids=["asset", "file"])


def files_of(id):
    return {"kept.txt": id.encode(), NAME: SECRET + id.encode()}


def state_of(site, id):
    with (repository := site.repository).catalogue.reading() as connection:
        [(deletion, _)] = deletions.listed(connection, ids.asset_id(id))
    return deleting.result_of(repository, deletion).outcome


def assert_finished(site, id, file):
    assert site.retrieve(id, file=file).outcome == "deleted"
    assert not file or site.content(id) == without_it(files_of(id))
    assert state_of(site, id) == "deleted"


@BOTH
@pytest.mark.parametrize("places", ["two disks", "s3"])
def test_killed_at_any_write(site, request, places, file):
    locations = [request.getfixturevalue("bucket")] if places == "s3" else [site.home / "a", site.home / "b"]
    site.configure(storage__locations=locations)
    seen = set()
    for point in range(200):
        site.store(native(files_of(id := f"asset-{point}"), id), "sip.tar")
        asked, writes = ask(site, id, file=file), itertools.count()

        def die(_name, writes=writes, point=point):
            if next(writes) >= point:
                raise Killed

        with at_each_write(die), suppress(Killed):
            site.approve_deletion(asked)
        if next(writes) <= point:
            assert_finished(site, id, file)
            break
        assert site.retrieve(id, file=file).outcome in ("withdrawn", "deleted")
        recovery.recover(site.repository)
        seen.add(state := state_of(site, id))
        if state == "requested":
            assert site.retrieve(id, "checkconsistency").outcome == ("consistent" if file else "withdrawn")
            assert site.approve_deletion(asked).outcome == "deleted"
        assert_finished(site, id, file)
    assert (seen, traces(site.home)) == ({"requested", "deleted"}, [])
    assert places != "s3" or traces_in_bucket(request.getfixturevalue("moto"), locations[0]) == []
    assert not site.repository.backends[0].names("", "gumleaf-")
    for location in locations:
        assert_valid_ocfl(location, objects=point + 1)


@BOTH
@pytest.mark.parametrize(
    ("other", "step"),
    [
        ("retrieval", "Reading"),
        ("retrieval", "Unpacking"),
        ("retrieval", "Packing"),
        ("audit", "Auditing"),
        ("ingest", "Identifying formats"),
        ("ingest", "Storing"),
    ],
)
def test_carried_out_in_the_middle_of_another_run_that_has_lost_its_lock(site, monkeypatch, other, step, file):
    site.configure(storage__locations=["./storage", "./second"]).store(native(files := files_of("asset-1")), "sip.tar")
    waiting, outcomes = [True], []

    def delete(label, *_):
        if label == step and waiting and waiting.pop():
            with monkeypatch.context() as patched, progress.listen(lambda *_: None):
                patched.setattr(Catalogue, "lock", lambda *_: nullcontext())
                outcomes.append(site.approve_deletion(ask(site, file=file)).outcome)

    with progress.listen(delete):
        if other == "retrieval":
            assert site.retrieve("asset-1").outcome in ("withdrawn", "deleted")
        elif other == "audit":
            site.audit()
        else:
            assert site.send(native(files | {"more.txt": b"More"})).outcome == "error"
    recovery.recover(site.repository)
    assert (outcomes, traces(site.home), site.status().damaged) == (["deleted"], [], 0)
    assert_finished(site, "asset-1", file)
    assert {result.outcome for result in site.audit()} == {"good"}
    assert_valid_ocfl(site.home / "second", objects=1)


@BOTH
def test_an_ingest_an_audit_and_a_retrieval_at_any_write_of_a_deletion(site, file):
    site.configure(catalogue__lock_timeout=0).store(native(files := files_of("asset-1")), "sip.tar")
    asked, is_inside, seen = ask(site, file=file), [], set()

    def others(name):
        if name != "catalogue" and not is_inside:
            is_inside.append(True)
            seen.add(site.retrieve("asset-1", file=file).outcome)
            seen.update(
                (
                    site.send(native(files | {"more.txt": b"More"})).outcome,
                    *(one.outcome for one in site.audit("asset-1")),
                )
            )
            is_inside.clear()

    with at_each_write(others):
        assert site.approve_deletion(asked).outcome == "deleted"
    assert {"error", "unchecked"} <= seen <= {"withdrawn", "deleted", "error", "unchecked", "held", "good"}
    assert traces(site.home / "storage") == []
    assert_finished(site, "asset-1", file)
