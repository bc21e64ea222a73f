"""When the home itself is at fault, the message and `doctor` say so."""

import json
import os
import subprocess
from contextlib import suppress

import pytest

from gumleaf import SystemFault
from gumleaf.flows.runtime.engine import replaced_by
from tests.aip.test_work_files import before_writing
from tests.support.packages import native
from tests.support.plain_engine import PlainEngine
from tests.support.site import Site, codes, without_a_server


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "small").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("Only root can mount a small file system")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder):
    with suppress(OSError), open(folder / "filler", "wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def failures(site):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gumleaf.service.connection.configured_url", lambda: None)
        return [(check.service, check.message) for check in site.doctor() if check.verdict == "failed"]


def problem_of(site, *arguments):
    ran = site.cli(*arguments, "--json", environment=without_a_server(), cwd=site.folder)
    [problem] = json.loads(ran.stdout)["problems"]
    assert ran.returncode == 1
    return problem


def test_a_full_disk_is_named(small_disk, tmp_path):
    site = Site(small_disk).configure(storage__locations=[str(tmp_path / "storage")])
    with replaced_by(PlainEngine()):
        site.store(native())
        sip = site.package(native(id="next"))
        fill(small_disk)
        assert codes(site.ingest(sip).problems) == ["disk-full"]
    with pytest.raises(SystemFault, match="is full"):
        site.search("tide")
    problem = problem_of(site, "ingest", sip)
    assert problem["code"] == "disk-full" and problem["path"].startswith(str(site.home))
    found = failures(site)
    assert found[0][0] == "home" and all("is full" in message and ".url" not in message for _, message in found)


def test_a_work_disk_that_fills_while_parity_is_made_is_not_taken_for_storage(site, small_disk, monkeypatch):
    (site.home / "work").rmdir()
    (site.home / "work").symlink_to(small_disk)
    before_writing(monkeypatch, "storage", "aip.tar", lambda: fill(small_disk))
    [problem] = site.send(native({"a.bin": os.urandom(2_000_000)})).problems
    assert problem.code == "disk-full" and "storage" not in str(problem)


def test_a_damaged_database_of_prefect_is_named(site):
    site.store(native())
    (site.home / "prefect").mkdir()
    (database := site.home / "prefect/prefect.db").write_bytes(os.urandom(8192))
    problem = problem_of(site, "audit")
    assert (problem["code"], problem["path"]) == ("prefect-unavailable", str(database))
    assert "damaged" in problem["message"]
    assert failures(site) == [("prefect", f"{database}: {problem['message']}")]


@pytest.mark.parametrize("name", ["work", "downloads"])
def test_a_link_to_a_missing_disk_is_named(site, tmp_path, name):
    (site.home / name).rmdir()
    (site.home / name).symlink_to(tmp_path / "unmounted")
    [problem] = site.send(native()).problems
    assert (problem.code, problem.path) == ("link-broken", str(site.home / name)) and "unmounted" in problem.message
    assert [service for service, _ in failures(site)] == ["home"]
    with pytest.raises(SystemFault, match="unmounted"):
        Site(site.folder)
    ran = site.cli("doctor")
    assert ran.returncode == 1 and str(problem) in ran.stdout + ran.stderr
