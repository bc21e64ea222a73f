"""A parser reaches no network, and no file but its own."""

import os
import select
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from gumleaf.checks import siegfried
from gumleaf.parsers import cells, pool
from gumleaf.parsers.sources import Source
from tests.support import probes, users
from tests.support.packages import FILES, native

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux confines parsers")
ALLOWANCE = pool.Allowance(60, 1 << 30)


@pytest.fixture(autouse=True)
def helpers_find_the_probes(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))


def tried(*arguments, **options):
    return pool.run(probes.tried, ALLOWANCE, *arguments, **options)


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
@pytest.mark.parametrize("place", ["loopback", "path", "abstract"])
def test_a_parser_reaches_no_listener(kind, place):
    family = socket.AF_INET if place == "loopback" else socket.AF_UNIX
    with socket.socket(family, kind) as listener, tempfile.TemporaryDirectory() as folder:
        listener.bind({"loopback": ("127.0.0.1", 0), "path": f"{folder}/s", "abstract": f"\0{folder}"}[place])
        if kind == socket.SOCK_STREAM:
            listener.listen()
        arguments = (
            "send",
            family,
            kind,
            os.fsdecode(name) if isinstance(name := listener.getsockname(), bytes) else name,
        )
        assert (tried(*arguments), select.select([listener], [], [], 0)[0]) == ("refused", [])
        assert (probes.tried(*arguments), select.select([listener], [], [], 5)[0]) == ("done", [listener])


@pytest.mark.parametrize("is_beside_it", [False, True])
def test_a_parser_reads_its_own_file_and_can_touch_no_other(tmp_path, is_beside_it):
    own, other, folder = tmp_path / "own.txt", tmp_path / "other.txt", tmp_path if is_beside_it else None
    for path in (own, other):
        path.write_text("Tides")
        path.chmod(0o600)
    assert [tried(action, own, folder=folder) for action in ("read", "read_by_a_program")] == ["done"] * 2
    attempts = [(action, str(other)) for action in ("read", "read_by_a_program", "write", "empty", "remove")]
    attempts += [("write", own), ("empty", own), ("listing", str(tmp_path)), ("write", str(tmp_path / "new"))]
    attempts += [("read", f"/proc/{os.getpid()}/environ"), ("signal", os.getpid())]
    assert [one for one in attempts if tried(*one, folder=folder) != "refused"] == []
    tried("open_to_all", str(other), folder=folder)
    assert (own.read_text(), other.read_text(), other.stat().st_mode & 0o777) == ("Tides", "Tides", 0o600)


def test_a_parser_reaches_nothing_of_the_archive(site):
    site.store(native(FILES))
    files = [str(path) for path in site.home.rglob("*") if path.is_file()]
    assert len(files) > 5 and {tried("read", path) for path in files} == {"refused"}


def test_a_warm_helper_has_nothing_of_the_job_before_nor_of_its_parent(tmp_path, monkeypatch):
    monkeypatch.setenv("DEPOSIT_PASSWORD", "marlinspike")
    pool._idle.clear()
    with (tmp_path / "accounts").open("w") as held:
        os.set_inheritable(held.fileno(), True)
        first, *_ = pool.run(probes.surroundings, ALLOWANCE, b"First")
        second, files, variables, descriptors = pool.run(probes.surroundings, ALLOWANCE, b"Second")
    assert (first, files) == (second, ["0"])
    assert "marlinspike" not in variables.values() and held.name not in descriptors


def test_a_small_file_comes_without_those_that_share_its_place(tmp_path):
    (shared := tmp_path / "shared").write_bytes(b"beforeOWNafter")
    with cells.Cell(tmp_path).holding([Source(str(shared), 6, 3)]) as visit:
        assert Path(visit.arguments[0].place).read_bytes() == b"OWN"


def test_a_result_cannot_be_a_link_to_another_file(tmp_path):
    (secret := tmp_path / "secret").write_text("Tides")
    with pytest.raises(pool.ParserFailed, match="Permission denied"):
        pool.run(probes.link_as_result, ALLOWANCE, tmp_path / "copy", str(secret))
    assert not (tmp_path / "copy").exists()


def test_formats_are_identified_in_a_confined_helper_however_few_the_files(tmp_path):
    (tmp_path / "a.txt").write_text("Tides\n")
    pool._idle.clear()
    assert [match[0] for _, batch in siegfried.identify([str(tmp_path / "a.txt")], 1) for match in batch] == [
        "x-fmt/111"
    ]
    [helper] = [one for one in psutil.Process().children() if siegfried.__name__ in one.cmdline()]
    for thread in helper.threads():
        assert "Seccomp:\t2" in Path(f"/proc/{helper.pid}/task/{thread.id}/status").read_text()


def test_a_warm_helper_keeps_nothing_of_the_files_that_it_has_identified(tmp_path):
    (shared := tmp_path / "shared").write_bytes(b"%PDF-1.4\n%%EOF\nTides\n")
    pdf, text = (str(shared), 0, 15, ".pdf"), (str(shared), 15, 6, ".txt")
    pool._idle.clear()
    for files, formats in (([pdf, text], ["fmt/18", "x-fmt/111"]), ([text], ["x-fmt/111"])):
        assert [match[0] for match in siegfried.identify_batch(files)[1]] == formats
        [helper] = pool._idle
        assert [file.read_bytes() for file in Path(helper.cell.own).parent.rglob("*") if file.is_file()] == [b"\0"] * 2


def test_the_cell_of_a_killed_process_is_cleared_away_and_one_in_use_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    in_use = cells.Cell(None)
    script = "from gumleaf.parsers.cells import Cell; print(Cell(None).given)"
    left = subprocess.check_output([sys.executable, "-c", script], env={"TMPDIR": str(tmp_path)}, text=True).strip()
    Path(left, "0.txt").write_text("Tides")
    cells.Cell(None).remove()
    assert (os.path.exists(left), in_use.exists()) == (False, True)


@pytest.mark.skipif(os.getuid() != 0, reason="Every other test of this file then shows it")
def test_it_takes_no_privilege():
    script = """
import landlock, pyseccomp, tempfile
from gumleaf.parsers import confinement
from tests.support import probes, users
users.become(users.ARCHIVE)
own, other = (tempfile.mkdtemp(dir=".") for _ in "ab")
before = probes.tried("listing", other)
confinement.confine(own, own)
print(confinement.gaps([]), before, probes.tried("listing", other), probes.tried("listing", own))
"""
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, users.ARCHIVE.pw_uid, -1)
        said = subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True)
    assert said == "[] done refused done\n"


def said_of_parsers(site):
    pool._idle.clear()
    try:
        return [(one.verdict, one.message) for one in site.doctor() if one.service == "parsers"]
    finally:
        pool._idle.clear()


def test_doctor_says_whether_parsers_are_confined(site, tmp_path, monkeypatch):
    assert [verdict for verdict, _ in said_of_parsers(site)] == ["ok"]
    monkeypatch.setenv("PYTHONPATH", str(site.folder))
    assert said_of_parsers(site)[0] == (
        "warning",
        f"Parsers can read {site.home}, since it lies among programs or on Python's path. Move it.",
    )
    # The kernel answers these helpers as one that was built without Landlock and seccomp would.
    (old_kernel := tmp_path / "old-kernel").mkdir()
    (old_kernel / "sitecustomize.py").write_text("""
import errno, pyseccomp as seccomp
rules = seccomp.SyscallFilter(seccomp.ALLOW)
for call in ("landlock_create_ruleset", "seccomp", "prctl"):
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), call)
rules.load()
""")
    monkeypatch.setenv("PYTHONPATH", str(old_kernel))
    assert [(verdict, message.partition(".")[0]) for verdict, message in said_of_parsers(site)] == [
        ("warning", "Parsers can reach this user's files"),
        ("warning", "Parsers can reach the network"),
    ]
    assert site.store(native(FILES)).outcome == "stored"
    pool._idle.clear()
