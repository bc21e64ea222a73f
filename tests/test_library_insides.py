"""gumleaf leans on a few things that other libraries do not document. Each test fails when one of them changes.

An override of a method that has gone would otherwise do nothing, in silence.
"""

import inspect
import io
import lzma
import tarfile
import zipfile

import bagit
import pyclamd
import pytest
from lxml import etree
from zlib_ng import zlib_ng

from gumleaf import prefect_insides
from gumleaf.checks.clamd import Connection
from gumleaf.containers.sevenzip import directory
from gumleaf.containers.tar import _StrictInfo
from gumleaf.containers.writing import RawZipInfo
from gumleaf.pronom import registry
from gumleaf.sip.kinds.bag import _TagFiles
from tests.support import packages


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
