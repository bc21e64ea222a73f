import os
import shutil

import pytest

from gumleaf import UnknownAsset
from gumleaf.base.problems import Code, fault
from gumleaf.storage.backend import get, put
from gumleaf.storage.disk import Disk
from tests.support import packages
from tests.support.effort import effort
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import FILES, native, update
from tests.support.site import codes, flip

SECOND = {"second.txt": b"version 2\n"}
HARMS = pytest.mark.parametrize("harm", [flip, os.unlink], ids=["flipped", "deleted"])


def stock(site, *locations):
    site.configure(storage__locations=locations)
    for members in (native(), update(), native(SECOND)):
        site.store(members)
    return site


def stored_but_for_the_log(site):
    return {key: data for key, data in packages.read(site.home / "storage").items() if "gumleaf-log/" not in key}


def share_of(files, turn):
    """In `make test`, the cases of one test take the files in turns."""
    return effort(files[turn % 2 :: 2], files)


def outcomes(site, *ids, **options):
    return [result.outcome for result in site.audit(*ids, **options)]


@HARMS
@pytest.mark.parametrize("copy", ["storage", "second"])
def test_with_two_copies_harm_to_any_file_is_found_and_repaired(site, harm, copy):
    files = stock(site, "./storage", "./second").stored_files(location=copy)
    assert len(files) == 22
    files = share_of(files, turn=(harm is flip) + (copy == "second"))
    for file in files:
        original = file.read_bytes()
        harm(file)
        harmed = file.read_bytes() if file.exists() else None
        assert site.content() == SECOND
        [result] = site.audit()
        assert (result.outcome, [p.path for p in result.problems]) == ("repaired", [str(file)])
        assert file.read_bytes() == original
        assert harmed is None or harmed in [
            kept.read_bytes() for kept in site.stored_files(file.name, copy) if "set-aside" in kept.parts
        ]
    assert outcomes(site) == ["good"]
    assert [event.type for event in site.show("asset-1").events].count("recovery") == len(files)
    assert_valid_ocfl(site.home / copy, objects=1)


@HARMS
@pytest.mark.usefixtures("without_parity")
def test_with_one_copy_harm_is_found_and_no_damaged_byte_is_delivered(site, harm):
    files = stock(site, "./storage").stored_files()
    requests = [(type, version) for type in ("asset", "simple_retrieve", "retrieveall") for version in (1, 2)]

    def delivered():
        results = {
            request: site.retrieve("asset-1", request[0], "unpacked", version=request[1]) for request in requests
        }
        assert {result.outcome for result in results.values()} <= {"delivered", "damaged"}
        return {
            request: (result.outcome, packages.read(result.path)) for request, result in results.items() if result.path
        }

    right = delivered()
    for file in share_of(files, turn=harm is flip):
        original = file.read_bytes()
        harm(file)
        for request, (outcome, dip) in delivered().items():
            assert dip == right[request][1] if outcome == "delivered" else dip.items() < right[request][1].items()
        before = stored_but_for_the_log(site)
        if outcomes(site) == ["damaged"]:
            assert stored_but_for_the_log(site) == before
            file.write_bytes(original)
        else:  # The latest inventory has a twin in the object's root.
            assert file.read_bytes() == original and "content" not in file.parts
    assert not list(site.home.glob("downloads/.*"))


@pytest.mark.parametrize("bad", [0, 1])
def test_disk_and_s3_repair_each_other(site, bucket, bad):
    backend = stock(site, "./storage", bucket).repository.backends[bad]
    keys = [key for key in backend.walk("") if "/v3/" in key or key.endswith("/inventory.json")]
    for number, key in enumerate(keys):
        backend.delete(key) if number % 2 else put(backend, key, b"X" + get(backend, key)[1:])
    assert site.content() == SECOND
    assert outcomes(site) + outcomes(site) == ["repaired", "good"]
    assert_valid_ocfl(backend.name, objects=1)


def test_retrieval_turns_to_another_copy_and_says_so(site):
    flip(stock(site, "./storage", "./second").stored_files("aip.tar")[1], 3000)
    result = site.retrieve("asset-1")
    assert (packages.content(result.path), codes(result.warnings)) == (SECOND, ["copy-damaged"])


def test_a_whole_object_that_is_lost_is_restored_or_reported_and_never_taken_for_unknown(site):
    root = stock(site, "./storage", "./second").stored_files("0=ocfl*")[0].parent
    shutil.rmtree(root)
    assert outcomes(site) == ["repaired"]
    shutil.rmtree(root)
    shutil.rmtree(site.home / "second" / root.relative_to(site.home / "storage"))
    assert (outcomes(site), site.retrieve("asset-1").outcome) == (["damaged"], "damaged")


@pytest.mark.usefixtures("without_parity")
def test_each_repair_and_loss_is_an_event_a_callback_and_an_artifact(site, receiver):
    stock(site, "./storage", "./second").configure(callback_url=receiver.url)
    flip(site.stored_files("aip.tar")[0])
    site.audit()
    for copy in ("storage", "second"):
        flip(site.stored_files("mets.xml", copy)[0])
    site.audit()
    expected = ["gumleaf.audit.repaired", "gumleaf.audit.damaged"]
    assert [call["event"] for call in receiver.calls] == site.events[-2:] == expected
    assert {"audit-repaired", "audit-damaged"} <= {key for key, _ in site.artifacts}
    assert site.status().damaged == 1


@pytest.mark.usefixtures("without_parity")
def test_a_copy_that_cannot_be_read_is_neither_good_nor_damaged_nor_a_source(site, monkeypatch):
    stock(site, "./storage", "./second")
    read = Disk.read

    def failing(self, key, *arguments, **options):
        if self.name.endswith("second") and key.endswith("aip.tar"):
            raise fault(Code.STORAGE_UNAVAILABLE, "Input/output error", self.name)
        return read(self, key, *arguments, **options)

    monkeypatch.setattr(Disk, "read", failing)
    assert list(site.audit()[0].copies.values()) == ["good", "unchecked"]
    assert site.send(native(SECOND)).outcome == "error"  # Not a duplicate, which would let the SIP go.
    flip(site.stored_files("aip.tar")[0])
    assert list(site.audit()[0].copies.values()) == ["damaged", "unchecked"]
    assert site.retrieve("asset-1", version=1).outcome == "error"


def test_with_repair_off_nothing_is_changed(site):
    flip(stock(site, "./storage", "./second").configure(audit__repair=False).stored_files("aip.tar")[0])
    before = stored_but_for_the_log(site)
    assert outcomes(site) == ["damaged"] and stored_but_for_the_log(site) == before


def test_stray_files_are_moved_aside_and_the_roots_own_files_are_restored(site):
    tar = stock(site, "./storage").stored_files("aip.tar")[0]
    tar.with_name("notes.txt").write_text("mine")
    (site.home / "storage/ocfl_layout.json").unlink()
    assert outcomes(site) == ["repaired", "repaired"]
    assert [path.read_text() for path in site.stored_files("notes.txt")] == ["mine"]
    assert_valid_ocfl(site.home / "storage", objects=1)


def test_copies_with_different_histories_are_left_for_a_person(site):
    site.configure(storage__locations=["./storage", "./second"]).store(native())
    site.configure(storage__locations=["./storage"]).store(native(SECOND))
    (site.home / "catalogue.db").unlink()
    site.configure(storage__locations=["./second"]).promote("second")
    site.store(native({"fork": b"x"}))
    site.configure(storage__locations=["./storage", "./second"])
    before = site.stored_files()
    assert codes(site.audit()[0].problems) == ["copy-conflict"] and site.stored_files() == before


def test_a_budget_takes_the_longest_unchecked_first(site, database):
    for id in "abc":
        site.store(native(id=id))
    rounds = [
        [result.external_id for result in site.audit(**budget)] for budget in ({"max_bytes": 1}, {"max_seconds": 0}, {})
    ]
    assert rounds == [["a"], ["b"], ["c", "a", "b"]]
    with pytest.raises(UnknownAsset):
        site.audit("d")


@pytest.mark.parametrize("name", ["aip.tar", "record.json", "files.jsonl"])
@pytest.mark.usefixtures("without_parity")
def test_a_resent_sip_is_stored_afresh_if_the_only_copy_is_damaged(site, name):
    site.store(native())
    flip(site.stored_files(name)[0])
    result = site.send(native())
    assert (result.outcome, codes(result.warnings), site.content()) == ("migrated", ["copy-damaged"], FILES)
