import io
import os
import random
import signal
import socket
import zipfile

import pytest

from gumleaf.base import progress
from gumleaf.base.settings import ClamavSettings
from gumleaf.checks import clamd_limits, diagnosis
from gumleaf.checks.clamd import Connection
from gumleaf.checks.head_start import HeadStart
from tests.support import packages, servers
from tests.support.packages import FILES, native
from tests.support.servers import MARKER
from tests.support.site import codes


def zipped(data, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        archive.writestr("member", data)
    return buffer.getvalue()


def verdicts(site):
    return {file.path: file.scan for file in site.show("asset-1").contents}


@pytest.mark.parametrize("name", ["s.zip", "s.tar.gz", "s.7z", "s"])
def test_every_marked_file_is_found_before_any_is_parsed(site, clamd, name):
    files = {f"{n:03}: odd\n name": MARKER if n % 7 == 0 else b"" if n % 5 == 0 else b"fine" for n in range(50)}
    result = site.configure(clamav__socket=clamd).send(native(files), name)
    assert (result.outcome, result.virus_scan) == ("rejected", "infected")
    assert {p.path for p in result.problems} == {f"content/{path}" for path, data in files.items() if data == MARKER}
    assert "Extract" not in result.states


def test_a_clean_sip_is_clean_and_its_record_names_the_engine(site, clamd):
    assert (
        site.configure(clamav__socket=clamd).store(native(FILES | {"empty": b"", "a.zip": zipped(b"x")})).virus_scan
        == "clean"
    )
    [event] = [event for event in site.show("asset-1").events if event.type == "virus check"]
    assert event.outcome == "clean" and event.agent.startswith("ClamAV 1.")


def test_clamd_is_reached_over_tcp_too(site, start):
    port = servers.free_port()
    start(servers.clamd(f"TCPSocket {port}", "TCPAddr 127.0.0.1"))
    assert site.configure(clamav__socket=f"127.0.0.1:{port}").send(native({"a": MARKER})).virus_scan == "infected"


def test_an_ok_for_what_clamd_did_not_read_is_not_clean(site, start):
    address, _ = start(servers.clamd("MaxFileSize 1M", "StreamMaxLength 3M"))  # And it reports nothing that it skips.
    site.configure(clamav__socket=address)
    files = {
        "small": b"x",
        "large": os.urandom(2 << 20) + MARKER,
        "huge": os.urandom(9 << 20),
        "a.zip": zipped(bytes(2 << 20)),
    }
    result = site.store(native(files))
    assert result.virus_scan == "partial"
    assert verdicts(site) == {"small": "clean", "large": "not_scanned", "huge": "not_scanned", "a.zip": "not_scanned"}
    assert codes(site.configure(clamav__require_complete=True).refuse(native(files, id="strict"))) == ["not-scanned"]


def test_an_archive_is_clean_only_if_clamd_read_every_member(site, clamd):
    locked = bytearray(zipped(os.urandom(100)))
    locked[6] |= 1
    locked[locked.rindex(b"PK\1\2") + 8] |= 1
    files = {
        "plain.zip": zipped(zipped(b"x")),
        "locked.zip": bytes(locked),
        "lzma.zip": zipped(b"x" * 100, zipfile.ZIP_LZMA),
        "nested-lzma.zip": zipped(zipped(b"x" * 100, zipfile.ZIP_LZMA)),
        "large-member.zip": zipped(bytes(2 << 20)),
        "a.7z": site.package({"a": b"x"}, "a.7z").read_bytes(),
        "a.tgz": site.package({"a": b"x"}, "a.tgz").read_bytes(),
    }
    site.configure(clamav__socket=clamd, clamav__max_file_size="1MB").store(native(files))
    assert {path for path, verdict in verdicts(site).items() if verdict == "clean"} == {"plain.zip", "a.tgz"}
    assert codes(site.refuse(native({"bad.zip": zipped(MARKER)}, id="other"))) == ["virus-found"]


@pytest.mark.parametrize("carry_on", [False, True])
@pytest.mark.parametrize(
    ("at", "files", "size"), [(0.3, 1, 8 << 20), (1.0, 1, 8 << 20), (0.3, 100, 50), (1.0, 100, 50)]
)
def test_a_clamd_that_dies_mid_scan_never_gives_clean(site, start, carry_on, at, files, size):
    address, process = start(servers.clamd())
    site.configure(clamav__socket=address, clamav__continue_on_error=carry_on)

    def kill(label, done, total):
        if label == "Scanning" and done >= at * total and process.poll() is None:
            process.send_signal(signal.SIGKILL)
            process.wait()

    with progress.listen(kill):
        result = site.send({str(number): os.urandom(size) for number in range(files)}, "folder", id="x")
    assert result.virus_scan == "not_scanned"
    assert (result.outcome, codes(result.problems)) == (
        ("stored", []) if carry_on else ("error", ["scanner-unavailable"])
    )


def test_without_clamd_the_scan_is_skipped_until_the_archive_has_scanned_once(site, clamd):
    assert site.store(native()).virus_scan == "not_scanned"
    assert verdicts(site) == dict.fromkeys(FILES, "not_scanned")
    site.configure(clamav__socket=clamd).store(native(id="second"))
    site.configure(clamav__socket=str(site.folder / "gone"))
    assert codes(site.send(native(id="third")).problems) == ["scanner-unavailable"]
    (site.home / "catalogue.db").unlink()
    site.rebuild()
    assert site.send(native(id="third")).outcome == "error"
    assert site.configure(clamav__enabled=False).send(native(id="third")).outcome == "stored"


def test_a_clean_metadata_update_does_not_make_unscanned_content_clean(site, clamd):
    site.store(native())
    site.configure(clamav__socket=clamd).store(packages.update())
    assert site.show("asset-1").virus_scan == "not_scanned"


def test_a_file_that_a_cleaner_changes_in_the_work_folder_is_not_called_clean(site, clamd):
    def clean(label, done, total):
        if label == "Scanning" and not done:
            next(site.home.glob("work/*/files/small")).write_bytes(bytes(len(MARKER)))

    with progress.listen(clean):
        result = site.configure(clamav__socket=clamd).send({"a": MARKER}, "folder", id="x")
    assert (codes(result.problems), result.states[1:3]) == (["work-damaged"], ["VirusScan", "Cleanup"])


def test_a_file_above_25_mb_is_clean_with_the_shipped_clamd_conf_and_no_setting(site, start):
    address, _ = start(servers.shipped_clamd())
    assert site.configure(clamav__socket=address).store({"a": bytes(26_000_000)}, "s", id="x").virus_scan == "clean"


@pytest.mark.parametrize(
    "options",
    [
        ["MaxFileSize 300K"],
        ["MaxFileSize 300K", "AlertExceedsMax yes"],
        ["MaxFileSize 300K", "AlertExceedsMax yes", "HeuristicAlerts no"],
        ["MaxScanSize 301K"],
        ["MaxScanSize 301K", "AlertExceedsMax yes"],
        ["StreamMaxLength 300K"],
    ],
)
def test_clamds_size_limit_is_found_however_it_is_set(site, start, options):
    address, _ = start(servers.clamd(*options))
    files = {"fits": bytes(300 << 10), "too large": bytes(302 << 10) + MARKER}
    site.configure(clamav__socket=address).store(files, "s", id="asset-1")
    assert verdicts(site) == {"fits": "clean", "too large": "not_scanned"}
    verdict, message = next(diagnosis.of_clamd(site.repository.settings.clamav, True))
    assert verdict == "ok" and "up to 307." in message and options[0].split()[0] in message


def test_a_clamd_that_comes_back_with_another_limit_is_noticed(start):
    settings = ClamavSettings(socket=f"127.0.0.1:{(port := servers.free_port())}")
    for option, expected in [("2M", 2 << 20), ("1M", 1 << 20), ("3M", 3 << 20), ("0", clamd_limits.ENGINE_LIMIT)]:
        _, process = start(
            servers.clamd(f"TCPSocket {port}", "TCPAddr 127.0.0.1", f"MaxFileSize {option}", "MaxScanSize 0")
        )
        assert clamd_limits.probe(settings).file_size == expected
        process.kill()
        process.wait()


@pytest.mark.parametrize("option", ["ScanArchive no", "HeuristicAlerts no"])
def test_a_clamd_that_gives_no_sign_of_its_limit_calls_nothing_clean_unless_a_size_is_set(site, start, option):
    address, _ = start(servers.clamd(option))
    assert site.configure(clamav__socket=address).store(native()).virus_scan == "not_scanned"
    assert [verdict for verdict, _ in diagnosis.of_clamd(site.repository.settings.clamav, True)] == ["failed"]
    assert site.configure(clamav__max_file_size="1MB").store(native(id="second")).virus_scan == "clean"
    assert codes(site.refuse(native({"a.zip": zipped(MARKER * 9)}, id="third"))) == ["virus-found"]


def test_doctor_warns_of_a_clamd_that_does_not_report_what_it_skips(start, clamd):
    silent, _ = start(servers.clamd())
    found = [[verdict for verdict, _ in diagnosis.of_clamd(ClamavSettings(socket=at), True)] for at in (clamd, silent)]
    assert found == [["ok"], ["ok", "warning"]]


def test_a_slow_ok_is_not_believed_of_a_clamd_that_would_not_say_that_it_gave_up(site, start, clamd, monkeypatch):
    monkeypatch.setattr("gumleaf.checks.viruses._NEAR_MAX_SCAN_TIME", 0)
    silent, _ = start(servers.clamd())
    results = [site.configure(clamav__socket=one).send(native(id=one)) for one in (silent, clamd)]
    assert [result.virus_scan for result in results] == ["not_scanned", "clean"]


def test_each_of_many_small_files_gets_its_own_verdict_before_it_is_identified(site, clamd, monkeypatch):
    chance, offered = random.Random(1), []
    kinds = {"clean": b"fine", "empty": b"", "marked": MARKER, "packed": zipped(MARKER), "closed": b"Salted__"}
    files = {}
    for number in range(300):  # Those that take longer are answered out of turn.
        kind = chance.choice(list(kinds))
        files[f"{number:03} {kind}"] = kinds[kind] and kinds[kind] + b" " * chance.choice([0, 0, 60_000, 70_000])
    monkeypatch.setattr(HeadStart, "offer", lambda _, file: offered.append(file.path))
    result = site.configure(clamav__socket=clamd).send(files, "folder", id="x")
    assert {problem.path for problem in result.problems} == {p for p in files if p.endswith(("marked", "packed"))}
    assert offered == [path for path in files if path.endswith(("clean", "empty"))]


@pytest.mark.parametrize(("limit", "verdict"), [("10K", "not_scanned"), ("64K", "clean")])
def test_a_small_stream_limit_costs_only_the_files_above_it(site, start, limit, verdict):
    address, _ = start(servers.clamd(f"StreamMaxLength {limit}"))
    files = {"a": b"x", "b": bytes(64 << 10), "c": bytes(60_000), "d": b"y"}
    site.configure(clamav__socket=address).store(files, "s", id="asset-1")
    assert verdicts(site) == {"a": "clean", "b": verdict, "c": verdict, "d": "clean"}


@pytest.mark.parametrize("size", [0, 70_000])
def test_a_virus_that_clamd_reported_before_it_died_still_counts(site, start, monkeypatch, size):
    address, process = start(servers.clamd())
    send = Connection.send_several if not size else Connection.send
    files = {f"{number:02}": (MARKER if number == 2 else b"fine") + bytes(size) for number in range(70)}

    def send_and_kill(connection, data):
        send(connection, data := list(data))
        if MARKER in b"".join(data):
            servers.wait_for(lambda: b"FOUND" in connection.clamd_socket.recv(4096, socket.MSG_PEEK))
            process.kill()
            process.wait()

    monkeypatch.setattr(Connection, send.__name__, send_and_kill)
    result = site.configure(clamav__socket=address, clamav__continue_on_error=True).send(files, "folder", id="x")
    assert [(problem.code, problem.path) for problem in result.problems] == [("virus-found", "02")]
