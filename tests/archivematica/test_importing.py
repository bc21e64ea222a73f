import csv
import hashlib
import os
import signal
import subprocess
import threading

import pytest
from pydantic import SecretStr

from gumleaf import Archive, NotAllowed, SystemFault, blocks
from gumleaf.base import progress, stopping
from gumleaf.base.problems import UsageError
from gumleaf.ingest.archivematica import listing, pointer
from gumleaf.ingest.archivematica.service import StorageService
from gumleaf.operations import ImportArchivematica
from gumleaf.prefect_insides import flush_queues
from tests.archivematica.aips import packed, payload
from tests.archivematica.stand_in import KEY, USER, pointer_file, storage_service, uuid
from tests.deletion.traces import ask
from tests.jobs.test_jobs import at_ingest, carried, die
from tests.support import prefect_api, web
from tests.support.inbox import Killed
from tests.support.servers import BIN, wait_for
from tests.support.site import codes

A, B, C, D, E, F, G, H = map(uuid, range(1, 9))


def stocked(service, *ids):
    for id in ids:
        service.add(id, packed(id))


def outcomes(results):
    return {one.sip[-36:]: one.outcome for one in results}


def opened(service):
    return StorageService(service.url, USER, SecretStr(KEY))


def test_each_uuid_arrives_or_says_why_not_and_a_second_run_downloads_nothing(site, service, database):
    service.max_limit = 3
    service.add(A, packed(A), encrypted=True)
    service.add(B, packed(B, form=""), is_compressed=False, package_type="AIC", status="VERIFIED")
    service.add(C, packed(A), original=A)
    service.add(D, package_type="DIP")
    for id, status in ((E, "DELETED"), (F, "STAGING"), (G, "FAIL")):
        service.add(id, status=status)
    left = {C: "skipped", D: "skipped", E: "skipped", F: "error", G: "rejected"}
    assert outcomes(trial := site.import_archivematica(dry_run=True)) == {A: "to_download", B: "to_download", **left}
    assert "download 2 items" in (receipt := trial.receipt.read_text()) and "no fault" not in receipt
    assert not service.downloads and not site.list()

    site.add_collection("old", "From Archivematica")
    first = site.import_archivematica(service.url, USER, receipt=site.folder / "all.csv", collection="old")
    assert outcomes(first) == {A: "stored", B: "stored", **left}
    assert (site.content(A), site.content(B), site.show(A).collection) == (payload(A), payload(B), "old")
    assert first[0].checksums_verified == first[1].checksums_verified + 1
    assert [codes(one.warnings).count("checksum-unverified") for one in first[:2]] == [0, 1]
    said = {id: [one.detail for one in site.show(id).events if "matched its pointer" in one.detail] for id in (A, B)}
    assert hashlib.sha256(packed(A)).hexdigest() in said[A][0] and not said[B]
    with first.receipt.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    why = {row["item"][-36:]: row["problems"] + row["warnings"] for row in rows if not row["file"]}
    assert why.keys() == left.keys() and A in why[C] and "DIP" in why[D] and "STAGING" in why[F]

    site.rebuild()
    second = site.import_archivematica()
    assert outcomes(second) == {A: "duplicate", B: "duplicate", **left} and service.downloads == [A, B]
    assert (second[1].checksums_verified, codes(second[1].warnings)) == (0, ["checksum-unverified"])
    assert all(id in second.receipt.read_text() for id in service.packages) and not os.listdir(site.home / "work")


@pytest.mark.parametrize("is_compressed", [True, False])
def test_a_reingested_aip_becomes_a_new_version(site, service, is_compressed):
    for text, outcome in (("Fog", "stored"), ("Clear skies " * 2000, "migrated")):
        service.add(A, packed(A, text, form=""), is_compressed=is_compressed)
        assert outcomes(site.import_archivematica()) == {A: outcome}
    assert (site.content(A, version=1), site.content(A)) == (payload(A), payload(A, text))


def test_an_aip_that_came_another_way_is_downloaded_once_and_again_only_to_mend_it(site, service):
    (site.folder / "aip.tar.bz2").write_bytes(packed(A))
    assert site.configure(storage__parity=False).ingest(site.folder / "aip.tar.bz2").outcome == "stored"
    stocked(service, A)
    assert [site.import_archivematica()[0].outcome for _ in range(2)] == ["duplicate"] * 2 and service.downloads == [A]
    for file in site.stored_files("aip.tar*"):
        file.write_bytes(b"Overwritten")
    assert site.audit(A)[0].outcome == "damaged"
    assert site.import_archivematica()[0].outcome == "migrated" and site.content(A) == payload(A)


def test_what_was_deleted_here_does_not_come_back(site, service):
    stocked(service, A, B)
    site.import_archivematica()
    for id, file in ((A, None), (B, "objects/log.txt")):
        assert site.approve_deletion(ask(site, id, file=file)).outcome == "deleted"
    assert outcomes(site.import_archivematica()) == {A: "skipped", B: "duplicate"} and service.downloads == [A, B]


def test_an_aip_that_is_to_be_deleted_there_is_held_once_and_keeps_its_origin(site, service):
    service.add(A, packed(A), status="DEL_REQ")
    held = [site.import_archivematica()[0] for _ in range(2)]
    assert [(one.outcome, one.ingest_id) for one in held] == [("held", site.held()[0].ingest_id)] * 2
    assert site.accept(held[0].ingest_id).outcome == "stored"
    assert outcomes(site.import_archivematica()) == {A: "duplicate"} and service.downloads == [A]


def test_an_aip_that_is_held_for_one_audience_does_not_stand_for_another(site, service):
    service.add(A, packed(A), status="DEL_REQ")
    _, [second] = (site.import_archivematica(audience=one) for one in ("readers", "staff"))
    assert (site.accept(second.ingest_id).outcome, site.show(A).audience) == ("stored", "staff")


def test_wrong_bytes_are_not_stored_and_a_sound_replica_stands_in(site, service):
    stocked(service, A, B)
    service.add(C, packed(B, "An outdated replica"), original=B)
    service.add(D, packed(B), original=B)
    service.data |= {A: packed(A, "Rot"), B: packed(B, "Rot")}
    service.add(E, b"<html>Please sign in</html>", is_compressed=False)
    service.add(F, packed(G, form=""), is_compressed=False)
    results = site.import_archivematica()
    assert [codes(one.problems) for one in results] == [["checksum-mismatch"], [], [], [], *[["sip-unreadable"]] * 2]
    assert [one.external_id for one in site.list()] == [B] and site.content(B) == payload(B)
    assert any(D in one.message for one in results[1].warnings)


def test_a_download_over_the_limit_is_rejected(site, service):
    service.add(A, b"x" * 2000)
    [result] = site.configure(limits__max_bytes=1000).import_archivematica()
    assert (result.outcome, codes(result.problems)) == ("rejected", ["too-many-bytes"])


def test_tape_and_broken_downloads_are_tried_again_and_hold_up_no_other(site, service):
    stocked(service, A, B, C, D)
    service.faults |= {A: ["tape"] * 4, B: ["broken", 502], C: [500] * 9, D: [404]}
    assert outcomes(site.import_archivematica()) == {A: "stored", B: "stored", C: "error", D: "error"}
    assert service.downloads[:4] == [A, B, C, D] and list(map(service.downloads.count, (A, B, C, D))) == [5, 3, 3, 1]
    assert site.jobs()[0].progress == "4 of 4"


def test_an_aip_that_stays_on_tape_is_left_for_the_next_run(site, service):
    stocked(service, A)
    service.faults[A] = ["tape"]
    [result] = site.configure(archivematica__tape_minutes=0).import_archivematica()
    assert (result.outcome, codes(result.problems), site.jobs()[0].outcome) == ("error", ["source-on-tape"], "failed")
    assert outcomes(site.import_archivematica()) == {A: "stored"}


def test_the_wait_for_tape_can_be_cancelled(site, service):
    stocked(service, A, B)
    service.faults[A] = ["tape"]

    def cancel():
        wait_for(lambda: B in service.downloads and site.list() and site.jobs()[0].done == 1, "the wait", pause=0.05)
        site.cancel_job(site.jobs()[0].job_id)

    threading.Thread(target=cancel, daemon=True).start()
    results = site.configure(archivematica__retry_seconds=300).import_archivematica()
    assert outcomes(results) == {A: "cancelled", B: "stored"} and results.receipt.exists()


def test_an_import_that_is_stopped_before_its_last_listing_says_so(site, service):
    stocked(service, A)

    def cancel(label, *_):
        if label == "Listing packages" and service.downloads:
            site.cancel_job(site.jobs()[0].job_id)
            stopping.current().look_around()

    with progress.listen(cancel):
        results = site.import_archivematica()
    assert ([one.outcome for one in results], site.jobs()[0].outcome) == (["stored", "error"], "cancelled")


def test_what_changes_during_the_import_is_taken_as_it_is_at_the_end(site, service):
    stocked(service, A, B)
    service.add(C, status="PENDING")

    def meanwhile(_):
        service.add(A, packed(A, "Reingested"))
        service.packages[B]["status"] = "DELETED"
        stocked(service, C, D)

    service.faults[A] = [meanwhile]
    assert outcomes(site.import_archivematica()) == {A: "stored", B: "skipped", C: "stored", D: "stored"}
    assert site.content(A) == payload(A, "Reingested")


def test_no_package_slips_between_two_pages():
    with storage_service() as service, opened(service) as client:
        service.max_limit = 3
        ids = [service.add(uuid(number)) for number in range(9)]

        def one_goes_and_one_comes(offset):
            if offset and service.packages.pop(ids[0], None):
                service.add(uuid(9))

        service.before_a_page = one_goes_and_one_comes
        found = listing.of(client, 0)
        assert ([one.uuid for one in found.packages], found.is_complete) == ([*ids[1:], uuid(9)], True)
        service.before_a_page = lambda offset: offset or service.add(uuid(len(service.packages) + 1))
        assert not listing.of(client, 0).is_complete


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        (pointer_file(("", "sha256", "a" * 64), ("", "SHA-512", "B" * 128)), f"sha512 {'b' * 128}"),
        (pointer_file(("current", "md5", "a" * 32), ("superseded", "md5", "b" * 32)), f"md5 {'a' * 32}"),
        (pointer_file(("", "tiger", "a" * 48)), "has no checksum"),
        (pointer_file(("", "sha256", "a" * 64))[:-20], "cannot be read"),
    ],
)
def test_the_checksum_is_that_of_the_pointer_files_current_object(tmp_path, document, expected):
    with storage_service() as service, opened(service) as client:
        service.pointers[service.add(A)] = document
        assert expected in str(pointer.checksum_of(client, A, tmp_path, 10**6))


def test_a_killed_job_goes_on_where_it_was(site, service):
    stocked(service, A, B, C)
    job = site.submit(ImportArchivematica())
    with at_ingest(2, die), pytest.raises(Killed):
        carried(site, job)
    assert carried(site, job).outcome == "done" and service.downloads == [A, B, B, C]
    assert outcomes(site.job_result(job.job_id)[1]) == dict.fromkeys((A, B, C), "stored")


def traces_of_the_key(site):
    files = (one for one in site.home.rglob("*") if one.is_file() and one.name != "gumleaf.toml")
    return [one for one in files if KEY.encode() in one.read_bytes()]


def test_the_key_follows_no_redirect_and_is_in_no_error(site, service):
    stocked(service, A, B)

    def quote_the_request(handler):
        handler.wfile.write(f"{handler.headers['Authorization']}\r\n\r\n".encode())
        return "answered"

    with web.recorder() as other:
        service.faults[A] = [lambda handler: handler.answer(302, headers={"Location": other.url}) or "answered"]
        service.faults[B] = [quote_the_request] * 3
        results = site.import_archivematica()
    assert other.requests == [("GET", "/", None)] and "ApiKey keeper:(the key)" in str(results[1].problems[0])
    for order in ({"url": service.url.replace("//", f"//{USER}:{KEY}@")}, {"user": f"{USER}:{KEY}"}):
        with pytest.raises(UsageError) as refusal:
            site.import_archivematica(**order)
        assert KEY not in str(refusal.value)
    for key, said in ((f"{KEY}\nx", "each one word"), (f"{KEY}x", "HTTP 401")):
        with pytest.raises(SystemFault, match=said):
            site.configure(archivematica__key=key).import_archivematica()
    assert not traces_of_the_key(site)


def test_only_the_system_user_chooses_an_address_and_only_if_the_key_has_none(site, service):
    admin = Archive(site.home, token=site.add_user("ada", "admin").token)
    with web.recorder() as other:
        for archive in (site, admin):
            with pytest.raises(NotAllowed, match="only for"):
                archive.import_archivematica(other.url)
        assert admin.import_archivematica(f"{service.url.upper()}/api/v2/") == []
        site.configure(archivematica__url="")
        with pytest.raises(NotAllowed, match=r"archivematica\.url"):
            admin.import_archivematica(other.url)
        assert site.import_archivematica(service.url) == []
        site.configure(archivematica__key="", enduro__storage_service_url=service.url, enduro__storage_service_key=KEY)
        assert admin.import_archivematica(user=USER) == []
        with pytest.raises(UsageError, match="No API key"):
            site.configure(archivematica__url=other.url).import_archivematica(user=USER)
    assert not other.requests


def test_an_admin_imports_at_the_desk_and_through_the_api(desk, service):
    stocked(service, A)
    service.add(B, package_type="DIP")
    browser, api = desk.browser("admin"), desk.api("admin")
    form = browser.get("/import").text
    assert service.url in form and KEY not in form and desk.browser("archivist").get("/import").status_code == 403
    job = browser.post("/imports", data={"csrf": browser.csrf, "user": USER}).headers["location"]
    wait_for(lambda: "Now do it" in browser.get(job).text, "the check")
    job = browser.post(f"{job}/carry-out", data={"csrf": browser.csrf}).headers["location"]
    wait_for(lambda: "1 stored, 1 skipped" in browser.get(job).text, "the import")
    assert "Left out" in browser.get(f"{job}/download").text
    answer = api.post("/imports", json={})
    while answer.status_code == 202:
        answer = api.get(desk.url + answer.headers["location"])
    assert [one["outcome"] for one in answer.json()["items"]] == ["duplicate", "skipped"]
    assert answer.headers["content-location"].endswith("/download")


def test_the_command_survives_sigkill_and_prefect_never_sees_the_key(live):
    with storage_service() as service:
        blocks.Archivematica(url=service.url, key=KEY).save("the-service", overwrite=True)
        live.configure(archivematica__block="the-service", archivematica__retry_seconds=0.01, inbox__workers=1)
        stocked(service, A, B)
        arguments = "import-archivematica", service.url, "--user", USER

        def kill(handler):
            handler.answer(200, packed(B)[:100], {"Content-Length": len(packed(B))})
            os.killpg(command.pid, signal.SIGKILL)
            return "answered"

        service.faults[B] = [kill, "tape"]
        with subprocess.Popen([BIN / "gumleaf", "--home", live.home, *arguments], start_new_session=True) as command:
            assert command.wait() == -signal.SIGKILL
        again = live.cli(*arguments)
    assert (again.returncode, service.downloads) == (0, [A, B, B, B]), again.stderr
    assert "1 duplicate, 1 stored" in again.stdout and not os.listdir(live.home / "work")
    flush_queues()
    with prefect_api.client(os.environ["PREFECT_API_URL"]) as server:
        newest = {"flow_runs": "START_TIME_DESC", "logs": "TIMESTAMP_DESC", "artifacts": "CREATED_DESC"}
        seen = "".join(server.post(f"/{what}/filter", json={"sort": order}).text for what, order in newest.items())
    assert service.url in seen and KEY not in seen + again.stdout + again.stderr and not traces_of_the_key(live)
