"""Producers are other users, set up as the manual says. The archive is an unprivileged user too."""

import grp
import os
import re
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context
from pathlib import Path

import pytest

from gumleaf import Archive
from gumleaf.base import durable
from gumleaf.flows.runtime.engine import replaced_by
from gumleaf.ingest.inbox import delays
from gumleaf.parsers import pool
from tests.support import servers, units
from tests.support.inbox import sweep
from tests.support.packages import FILES, native
from tests.support.plain_engine import PlainEngine
from tests.support.site import Site
from tests.support.users import ARCHIVE, PRODUCER, STRANGER, become, command_of, may_use, shell_as, use_capabilities

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
PRODUCERS = grp.getgrgid(PRODUCER.pw_gid).gr_name
ENGINE = ExitStack()
MANUAL = (servers.ROOT / "docs/operators/inbox.md").read_text()


def start_the_archives_process(scratch):
    ENGINE.enter_context(replaced_by(PlainEngine()))
    delays.LONG_SECONDS = 0
    site = Site(scratch).configure(inbox__settle_seconds=0)
    site.drop(native(), "imports.zip")
    sweep(site)
    delays_of(site.home)
    for helper in pool._idle:  # The user may be unable to start this Python, so these must go on serving.
        for folder in (Path(helper.cell.own).parent, helper.cell.own, helper.cell.given):
            os.chown(folder, ARCHIVE.pw_uid, ARCHIVE.pw_gid)
    become(ARCHIVE)


def sweep_of(home, capabilities):
    use_capabilities(capabilities)
    return sweep(Archive(home))


def delays_of(home):
    return list(Archive(home).status().delays)


@pytest.fixture(scope="module")
def as_archive(tmp_path_factory):
    """Not a fork, which the format identifier's threads do not survive."""
    scratch = tmp_path_factory.mktemp("imports")
    with ProcessPoolExecutor(1, get_context("spawn"), start_the_archives_process, (scratch,)) as process:
        yield lambda *call: process.submit(*call).result(120)


def make_site(folder):
    Site(folder)


@pytest.fixture
def archive(site, as_archive):
    """Its home belongs to the archive's user, in a folder that all can reach."""
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, ARCHIVE.pw_uid, ARCHIVE.pw_gid)
        os.chmod(folder, 0o755)
        as_archive(make_site, Path(folder))
        made = Site(Path(folder)).configure(inbox__settle_seconds=0)
        made.call = as_archive
        yield made


@pytest.fixture
def deposit(archive, start):
    """The manual's line for /etc/fstab."""
    [options] = re.findall(r"^/srv/gumleaf/inbox +/srv/deposit +fuse\.bindfs +(\S+)", MANUAL, re.MULTILINE)
    options = options.replace("group=gumleaf", f"group={ARCHIVE.pw_gid}").replace("gumleaf", ARCHIVE.pw_name)
    (folder := archive.folder / "deposit").mkdir()

    @contextmanager
    def mounted():
        if not os.path.exists("/dev/fuse"):
            pytest.skip("This machine has no FUSE")
        servers.program("bindfs")
        mount = ["mount", "-t", "fuse.bindfs", "-o", options.replace("producers", PRODUCERS)]
        ran = subprocess.run([*mount, archive.home / "inbox", folder], capture_output=True, text=True)
        if re.search("Operation not permitted|Permission denied", ran.stderr):
            pytest.skip(f"This machine does not allow the mount: {ran.stderr.strip()}")
        assert ran.returncode == 0, ran.stderr
        try:
            yield folder
        finally:
            subprocess.run(["umount", folder], check=True)

    return start(mounted())


@pytest.fixture
def shared_inbox(archive):
    """The inbox itself, opened to the producers' group."""
    for folder, mode in ((archive.home, 0o710), (archive.home / "inbox", 0o770)):
        os.chown(folder, -1, PRODUCER.pw_gid)
        folder.chmod(mode)
    return archive.home / "inbox"


def produce(script):
    ran = shell_as(PRODUCER, script)
    assert (ran.returncode, ran.stderr) == (0, "")


def swept(archive, capabilities=()):
    return archive.call(sweep_of, archive.home, capabilities)


def left_in(archive):
    return [
        path.name for name in ("inbox", "claimed", "held", "quarantine") for path in (archive.home / name).iterdir()
    ]


@contextmanager
def stalled_upload(path, data):
    with subprocess.Popen(["dd", f"of={path}", "bs=100"], stdin=subprocess.PIPE, **command_of(PRODUCER)) as upload:
        upload.stdin.write(data[:100])
        upload.stdin.flush()
        servers.wait_for(lambda: path.exists() and path.stat().st_size)
        yield
        upload.stdin.write(data[100:])


@pytest.mark.parametrize("mode", ["755", "700", "555"])
def test_a_producers_folder_is_stored_and_cleared_whatever_its_mode(archive, deposit, mode):
    sip = archive.package(native(), "letters")
    subprocess.run(["chown", "-R", PRODUCER.pw_name, sip], check=True)
    produce(f"chmod -R {mode} {sip}; cp -a {sip} {deposit}/letters.tmp; mv {deposit}/letters.tmp {deposit}/letters")
    assert (swept(archive), left_in(archive), archive.content()) == (1, [], FILES)


def test_a_producers_file_is_taken_only_once_it_is_closed(archive, deposit):
    with stalled_upload(deposit / "slow.zip", archive.package(native()).read_bytes()):
        assert swept(archive) == 0
    servers.wait_for(lambda: swept(archive), "bindfs to close the file")
    assert (left_in(archive), archive.content()) == ([], FILES)


def test_the_deposit_folder_admits_only_producers_and_gives_them_nothing_else(archive, deposit):
    produce(f"cp /bin/sh {deposit}/a.tmp; chmod 4755 {deposit}/a.tmp")
    assert (archive.home / "inbox/a.tmp").stat().st_mode & 0o7111 == 0
    for user, command in ((STRANGER, f"ls {deposit}"), (PRODUCER, f"ls {archive.home}/inbox")):
        assert "Permission denied" in shell_as(user, command).stderr


@pytest.mark.skipif(os.geteuid() != 0 or not may_use("CAP_LEASE"), reason="needs CAP_LEASE")
@pytest.mark.parametrize("unit", ["gumleaf", "gumleaf-worker"])
def test_the_units_can_tell_that_a_file_of_another_owner_is_still_open(archive, shared_inbox, unit):
    capabilities = units.service(unit).get("AmbientCapabilities", "").split()
    with stalled_upload(shared_inbox / "slow.zip", archive.package(native()).read_bytes()):
        assert swept(archive, capabilities) == 0
    assert (swept(archive, capabilities), left_in(archive), archive.content()) == (1, [], FILES)


@pytest.mark.parametrize("top", ["755", "777"], ids=["cannot be moved", "cannot be cleared"])
def test_a_folder_of_another_owner_stays_whole_and_status_says_why(archive, shared_inbox, top):
    produce(f"cp -r {archive.package(native(), 'letters')} {shared_inbox}; chmod {top} {shared_inbox}/letters")
    assert (swept(archive), left_in(archive)) == (0, ["letters"])
    [delay] = archive.call(delays_of, archive.home)
    assert delay.sip == "letters" and "chmod -R" in delay.reason
    produce(f"chmod -R a+rwX {shared_inbox}/letters")
    assert (swept(archive), left_in(archive), archive.content()) == (1, [], FILES)


def test_a_read_only_folder_of_the_archives_own_user_is_stored_and_cleared(archive):
    sip = archive.package(native(), "letters")
    shell_as(ARCHIVE, f"cp -r {sip} {archive.home}/inbox; chmod -R a-w {archive.home}/inbox/letters")
    assert (swept(archive), left_in(archive), archive.content()) == (1, [], FILES)


def test_a_tree_of_mixed_owners_is_removed(archive):
    tree = archive.folder / "tree"
    shell_as(ARCHIVE, f"mkdir -p {tree}/closed/deep; chmod 0 {tree}/closed; chmod 777 {tree}")
    produce(f"mkdir -m 777 {tree}/theirs; touch {tree}/theirs/a")
    archive.call(durable.remove, tree)
    assert not tree.exists()
