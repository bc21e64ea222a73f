"""gumleaf leans on a few things that other libraries do not document. Each test fails when one of them changes.

An override of a method that has gone would otherwise do nothing, in silence.
"""

import inspect
import io
import lzma
import random
import subprocess
import tarfile
import threading
import zipfile

import bagit
import pyclamd
import pytest
from lxml import etree
from zlib_ng import zlib_ng

from gumleaf import prefect_insides
from gumleaf.checks.clamd import Connection
from gumleaf.containers.member import Member
from gumleaf.containers.sevenzip import directory
from gumleaf.containers.tar import _StrictInfo
from gumleaf.containers.writing import RawZipInfo, write_container
from gumleaf.pronom import registry
from gumleaf.sip.kinds.bag import _TagFiles
from tests.support import packages, prefect_api
from tests.support.servers import wait_for


def parameters(function):
    return list(inspect.signature(function).parameters)


@pytest.mark.parametrize(
    ("ours", "theirs", "method"),
    [
        (_StrictInfo, tarfile.TarInfo, "_proc_member"),
        (_TagFiles, bagit.Bag, "_load_manifests"),
    ],
)
def test_an_overridden_method_is_still_called(ours, theirs, method):
    assert len(parameters(getattr(theirs, method))) == len(parameters(vars(ours)[method]))
    assert f".{method}(" in inspect.getsource(theirs)


def test_pyclamd_opens_its_socket_through_a_subclass():
    assert "self._init_socket()" in inspect.getsource(Connection.version)
    assert "clamd_socket" in inspect.getsource(pyclamd.pyclamd._ClamdGeneric._send_command)


def test_tarfile_keeps_its_members_in_a_list_that_can_be_emptied(tmp_path):
    with tarfile.open(packages.write(tmp_path / "a.tar", {"a": b"", "b": b""})) as tar:
        assert [tar.next().name, len(tar.members)] == ["a", 1]
        tar.members.clear()
        assert [tar.next().name, len(tar.members)] == ["b", 1]
    assert issubclass(tarfile.TruncatedHeaderError, tarfile.HeaderError)


def test_zipfile_tells_its_size_unread_and_writes_its_directory_from_filelist():
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name in "abc":
            archive.writestr(name, b"")
        assert set(archive.NameToInfo) == set("abc")
        del archive.filelist[1]
    assert zipfile.ZipFile(stream).namelist() == ["a", "c"]
    assert zipfile._EndRecData(stream)[4:6] == [2, 2 * 47]


def test_zipfile_packs_an_entry_with_what_is_put_in_its_place(tmp_path):
    noise, words = random.Random(1).randbytes(1 << 20), b"gull " * 300_000
    files = {"mixed": [noise, words, noise] * 7, "small": [words[:999]], "noise": [noise[:999]], "empty": []}
    members = (Member(name, "file", sum(map(len, some)), 0, some.__iter__) for name, some in files.items())
    write_container(members, 0, tmp_path / "a.zip", "zip")
    subprocess.run(["unzip", "-tq", tmp_path / "a.zip"], check=True, capture_output=True)
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert {name: archive.read(name) for name in files} == {name: b"".join(some) for name, some in files.items()}
        assert 14 << 20 < archive.getinfo("mixed").compress_size < 15 << 20
        assert [archive.getinfo(name).compress_size < 999 for name in ("small", "noise")] == [True, False]
        assert b"\0\0\xff\xff\x03\0PK" in (tmp_path / "a.zip").read_bytes()


def test_the_decompressors_of_a_zip_can_be_made():
    packer = zlib_ng.compressobj(wbits=-15)
    assert zlib_ng._ZlibDecompressor(-15).decompress(packer.compress(b"tide") + packer.flush(), 2) == b"ti"
    assert lzma._decode_filter_properties(lzma.FILTER_LZMA1, b"\x5d\0\0\1\0")["dict_size"] == 1 << 16


def test_py7zr_shows_its_raw_header_and_how_each_block_was_packed(tmp_path):
    path = packages.write(tmp_path / "a.7z", {"a": b"tide", "b": b"ebb"})
    with path.open("rb") as stream:
        assert "a\0b\0".encode("utf-16-le") in directory._header(stream).raw
    first, second = directory.read_directory(path)
    assert (second.block, second.offset, second.size, second.crc) == (first.block, 4, 3, zlib_ng.crc32(b"ebb"))
    assert (first.block.output.method, first.block.output.size, first.block.output.inputs[0].offset) == (b"\x21", 7, 32)


def test_lxml_counts_the_names_that_it_has_seen():
    before = etree.memory_debugger.dict_size()
    etree.fromstring("<never-seen-before><nor-this-one/></never-seen-before>")
    assert etree.memory_debugger.dict_size() >= before + 2


def test_pygfried_holds_a_list_of_formats():
    assert "application/pdf" in registry.formats()["fmt/18"].mime_types


def test_prefects_server_has_what_is_wrapped_and_watched():
    from prefect.server.database.configurations import AioSqliteConfiguration
    from prefect.server.utilities.messaging.memory import Topic

    assert parameters(AioSqliteConfiguration.begin_transaction) == ["self", "session", "with_for_update"]
    topic = Topic.by_name("library-insides")
    assert topic.subscribe()._queue.empty() and len(topic._subscriptions) == 1


def test_prefects_server_writes_events_through_what_is_replaced():
    from prefect.server.events.storage import database

    assert "await _write_sqlite_events(session, events)" in inspect.getsource(database.write_events)
    theirs = inspect.getsource(database._write_sqlite_events)
    assert all(name in theirs for name in ("_in_safe_batches", "as_database_row", "as_database_resource_rows"))
    assert theirs.count("session.execute(") == 2


def test_prefects_server_parses_events_and_checks_templates_through_what_is_replaced():
    from prefect.server.api import events, validation
    from prefect.server.events import messaging, triggers
    from prefect.server.events.schemas.events import Event, ReceivedEvent

    assert ReceivedEvent.model_fields.keys() - Event.model_fields.keys() == {"received"}
    assert "publisher.publish_event(event.receive())" in inspect.getsource(events)
    publishing = "".join(inspect.getsource(messaging.EventPublisher.publish_event).split())
    assert "encoded=event.model_dump_json().encode()" in publishing
    assert 'self.publish_data(encoded,{"id":str(event.id),"event":event.event,},)' in publishing
    assert "ReceivedEvent.model_validate_json(message.data)" in inspect.getsource(triggers.consumer)
    assert " validate(" in inspect.getsource(validation._validate_work_pool_job_variables)


def test_a_long_state_is_reported_as_running_and_an_automation_hears_that(live, prefect_server, monkeypatch):
    from gumleaf.ingest import storing

    def store_once_seen(*arguments, store=storing.store):
        running = {"name": {"any_": ["StoreAIP"]}, "flow_run_id": {"any_": [arguments[2].record.ingest_id]}}
        running |= {"state": {"type": {"any_": ["RUNNING"]}}}
        wait_for(lambda: server.post("/task_runs/count", json={"task_runs": running}).json(), "StoreAIP", pause=0.3)
        return store(*arguments)

    monkeypatch.setattr(storing, "store", store_once_seen)
    with prefect_api.client(prefect_server.api_url) as server:
        trigger = {"type": "event", "posture": "Reactive", "threshold": 1, "after": ["prefect.task-run.Running"]}
        trigger |= {"expect": ["prefect.task-run.Completed"], "match": {"prefect.resource.name": "StoreAIP"}}
        automation = {"name": "stored", "trigger": trigger | {"within": 60}, "actions": [{"type": "do-nothing"}]}
        made = server.post("/automations/", json=automation).raise_for_status().json()["id"]
        of_the_run = {"flow_runs": {"id": {"any_": [live.store(packages.native()).flow_run_id]}}}
        of_it = {
            "event": {"name": ["prefect.automation.triggered"]},
            "resource": {"id": [f"prefect.automation.{made}"]},
        }
        wait_for(lambda: server.post("/events/filter", json={"filter": of_it}).json()["total"], "the automation")
        server.delete(f"/automations/{made}").raise_for_status()
        done = of_the_run | {"task_runs": {"state": {"type": {"any_": ["COMPLETED"]}}}}
        wait_for(lambda: server.post("/task_runs/count", json=done).json() == 11, "the task runs")
        for task in server.post("/task_runs/filter", json=of_the_run).json():
            states = server.get("/task_run_states/", params={"task_run_id": task["id"]}).json()
            names = [state["name"] for state in states]
            assert names == ["Running", "Completed"] or (names, task["name"] != "StoreAIP") == (["Completed"], True)
            assert task["start_time"] < task["end_time"] and task["total_run_time"] > 0


def test_a_short_state_is_reported_once(live, prefect_server, monkeypatch):
    monkeypatch.setattr(prefect_insides, "RUNNING_AFTER", 3600)
    of_the_run = {"flow_runs": {"id": {"any_": [live.store(packages.native()).flow_run_id]}}}
    with prefect_api.client(prefect_server.api_url) as server:
        wait_for(lambda: server.post("/task_runs/count", json=of_the_run).json() == 11, "the task runs")
        for task in server.post("/task_runs/filter", json=of_the_run).json():
            [state] = server.get("/task_run_states/", params={"task_run_id": task["id"]}).json()
            assert (state["name"], task["run_count"]) == ("Completed", 1) and task["start_time"] < task["end_time"]
    wait_for(lambda: not any(isinstance(one, threading.Timer) for one in threading.enumerate()), "the timers", 30)


@pytest.mark.parametrize("is_mended", [True, False])
def test_a_worker_takes_an_old_cancel_for_a_new_one_unless_mended(prefect_server, monkeypatch, is_mended):
    import asyncio

    from prefect import flow, get_client, states
    from prefect._internal.observers import FlowRunCancellingObserver as Observer

    monkeypatch.setattr(Observer, "_handle_event", Observer._handle_event)
    if is_mended:
        prefect_insides.cancel_only_what_is_being_cancelled()
    with get_client(sync_client=True) as client, prefect_api.client(prefect_server.api_url) as server:
        retried, cancelled = (client.create_flow_run(flow(name="library-insides")(lambda: None)).id for _ in "ab")
        for run, state in ((retried, states.Cancelling), (retried, states.Running), (cancelled, states.Cancelling)):
            client.set_flow_run_state(run, state(), force=True)
        of_them = {"resource": {"id": [f"prefect.flow-run.{run}" for run in (retried, cancelled)]}}
        query = {"filter": of_them | {"event": {"name": ["prefect.flow-run.Cancelling"]}}}
        wait_for(lambda: server.post("/events/filter", json=query).json()["total"] == 2, "the events", pause=0.3)

        async def killed():
            observer = Observer((heard := []).append)
            look, failures = observer._check_for_cancelled_flow_runs, [TimeoutError] * 2

            async def look_unless_it_fails():
                if failures:
                    raise failures.pop()
                await look()

            observer._check_for_cancelled_flow_runs = look_unless_it_fails
            for run in (retried, cancelled):
                observer.add_in_flight_flow_run_id(run)
            async with observer, asyncio.timeout(60):
                while cancelled not in heard:
                    await asyncio.sleep(0.05)
            return heard

        assert asyncio.run(killed()) == ([cancelled] if is_mended else [retried, cancelled])
        prefect_insides.delete_flow_runs(client, [str(retried), str(cancelled)])


def test_prefects_client_drains_deletes_and_runs_synchronously(prefect_server):
    import asyncio

    from prefect import flow, get_client
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.variables import Variable

    assert all("timeout" in parameters(worker.drain_all) for worker in (EventsWorker, APILogWorker))
    with get_client(sync_client=True) as client:
        run = client.create_flow_run(flow(name="library-insides")(lambda: None))
        assert prefect_insides.delete_flow_runs(client, [str(run.id)]) == 1

    async def in_a_notebook():
        return prefect_insides.synchronously(Variable.get, "unset", default=7)

    assert asyncio.run(in_a_notebook()) == 7


def test_zipfile_asks_an_entry_for_the_bytes_of_its_name():
    assert parameters(zipfile.ZipInfo._encodeFilenameFlags) == ["self"]
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(RawZipInfo("caf\udce9"), b"")
    assert buffer.getvalue().count(b"caf\xe9") == 2
