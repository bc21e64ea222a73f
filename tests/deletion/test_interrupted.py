"""A deletion that is interrupted or raced ends untouched or finished."""

import itertools
import re
import shutil
from contextlib import nullcontext

import pytest

from gumleaf.base import durable, progress
from gumleaf.catalogue import deletions
from gumleaf.catalogue.database import Catalogue
from gumleaf.model import ids
from gumleaf.preservation import recovery
from gumleaf.storage import log_batches, ocfl
from tests.deletion.traces import NAME, SECRET, ask, traces, without_it
from tests.preservation.test_interruptions import at_each_write
from tests.support import servers
from tests.support.effort import effort
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import native

BOTH = pytest.mark.parametrize("file", [None, NAME], ids=["asset", "file"])
KEPT = b"This was never to be deleted."


def files_of(id):
    return {"kept.txt": KEPT, NAME: SECRET + id.encode()}


def state_of(site, id):
    with site.repository.catalogue.reading() as connection:
        [known] = deletions.listed(connection, ids.asset_id(id))
    return deletions.outcome_of(*known)


def assert_finished(site, id, file):
    assert site.retrieve(id, file=file).outcome == "deleted"
    assert not file or site.content(id) == without_it(files_of(id))
    assert state_of(site, id) == "deleted"


def stored_names(site):
    """Of the object's files and the markers in each location, without what differs from one attempt to the next."""
    root = ocfl.object_root(ids.asset_id("asset-1"))
    return [
        (sorted(re.sub("/content/[^/]+", "", path) for path in backend.walk(root)), backend.names("", "gumleaf-"))
        for backend in site.repository.backends
    ]


class Moments:
    """The home and the bucket as a process that is killed would leave them."""

    def __init__(self, site, client=None, bucket=None):
        self._site, self._client, self._bucket = site, client, bucket
        self._bodies, self._taken, self._writes = {}, [], itertools.count()

    def _etags(self):
        listed = self._client.list_objects_v2(Bucket=self._bucket)["Contents"] if self._client else ()
        for item in (item for item in listed if item["ETag"] not in self._bodies):
            self._bodies[item["ETag"]] = self._client.get_object(Bucket=self._bucket, Key=item["Key"])["Body"].read()
        return {item["Key"]: item["ETag"] for item in listed}

    def take(self, name):
        if (self._client and name == "catalogue") or next(self._writes) % effort(9 if self._client else 3, 1):
            return
        folder = self._site.folder / f"moments/{len(self._taken)}"
        shutil.copytree(self._site.home, folder, ignore=shutil.ignore_patterns("*-shm"))
        self._taken.append((folder, self._etags()))

    def bodies(self):
        return [self._bodies[etag] for etag in self._etags().values()]

    def each_put_back(self):
        for folder, etags in self._taken:
            for path in self._site.home.iterdir():  # The folder itself stays, or it would be taken for a copy.
                durable.remove(path)
            for path in folder.iterdir():
                path.rename(self._site.home / path.name)
            present = self._etags()
            for key in present.keys() - etags.keys():
                self._client.delete_object(Bucket=self._bucket, Key=key)
            for key, etag in etags.items() - present.items():
                self._client.put_object(Bucket=self._bucket, Key=key, Body=self._bodies[etag])
            yield folder.name


@BOTH
@pytest.mark.parametrize("places", ["two disks", "s3"])
def test_killed_at_any_write(site, request, places, file):
    locations, moments = [site.home / "a", site.home / "b"], Moments(site)
    if places == "s3":
        locations, moto = [request.getfixturevalue("bucket")], request.getfixturevalue("moto")
        moments = Moments(site, servers.s3_client(moto), locations[0].split("/")[2])
    site.configure(storage__locations=locations).store(native(files_of("asset-1")), "sip.tar")
    asked, untouched, seen = ask(site, file=file), stored_names(site), set()
    with at_each_write(moments.take):
        assert (result := site.approve_deletion(asked)).outcome == "deleted", result.problems
    uninterrupted = stored_names(site)
    for moment in moments.each_put_back():
        recovery.recover(site.repository)
        seen.add(state := state_of(site, "asset-1"))
        if state == "requested":
            assert stored_names(site) == untouched, moment
            assert site.approve_deletion(asked).outcome == "deleted", moment
        assert state_of(site, "asset-1") == "deleted", moment
        assert (traces(site.home), stored_names(site)) == ([], uninterrupted), moment
        if places == "s3":  # A retrieval from there would cost as much as all the rest.
            held = b"".join(moments.bodies())
            assert (SECRET in held, KEPT in held) == (False, bool(file)), moment
        elif file:
            assert site.content() == without_it(files_of("asset-1")), moment
    assert seen == {"requested", "deleted"}
    assert_finished(site, "asset-1", file)
    for location in locations:
        assert_valid_ocfl(location, objects=1)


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
        # Not at the log's writes: each of these runs adds an entry, which would be written in turn, without end.
        if name != "catalogue" and not name.startswith(log_batches.FOLDER) and not is_inside:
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
