"""The three child workflows, with a real Temporal server, the real worker process and a real Prefect server."""

import asyncio
import json
import os
import shutil
import subprocess
import threading
import uuid
from contextlib import ExitStack
from pathlib import Path

import bagit
import pytest
from temporalio.client import Client, WorkflowFailureError
from temporalio.worker import Worker

from tests.archivematica.stand_in import KEY, USER, storage_service
from tests.conftest import needed
from tests.enduro import stand_in
from tests.enduro.parent import Parent, decoded, go_decodes
from tests.support import packages, servers
from tests.support.judges import assert_valid_xml
from tests.support.packages import FILES, bag, below, native
from tests.support.servers import wait_for
from tests.support.site import Site

SIP_ID, AIP_ID = "5d1c7a3e-8b0f-4c52-9e67-1a2b3c4d5e6f", "a91f6c20-7d44-4be3-8c05-9a8b7c6d5e4f"
PAGE = {"a.html": b"<!DOCTYPE html><html><head></head><body></body></html>"}
CHECKS = ["Init", "Extract", "DetermineSIPType", "ValidateMetadata", "ValidateFileTypes"]


class Enduro:
    """Plays Enduro, and keeps `gumleaf enduro-worker` running."""

    def __init__(self, folder, address):
        self.shared = folder / "shared"
        self.site = Site(folder).configure(
            enduro__address=address, enduro__shared_path=self.shared, enduro__heartbeat_seconds=8
        )
        self.site.configure(
            enduro__download_retry_seconds=0.01, enduro__download_attempts=4, formats__review=["text/html"]
        )
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        self.client = self.do(Client.connect(address))
        self.parents = self.do(self.parent_worker())
        self.start_worker()

    async def parent_worker(self):
        worker = Worker(self.client, task_queue="enduro", workflows=[Parent], debug_mode=True)
        self.polling = asyncio.create_task(worker.run())
        return worker

    def do(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(180)

    def start_worker(self):
        self.worker = subprocess.Popen([servers.BIN / "gumleaf", "--home", self.site.home, "enduro-worker"])

    def restart_worker(self):
        self.worker.kill()
        self.worker.wait()
        self.start_worker()

    def start(self, kind, payload, subject="x"):
        arguments = [
            f"gumleaf-{kind}",
            subject,
            "gumleaf",
            payload if isinstance(payload, str) else json.dumps(payload),
        ]
        return self.do(
            self.client.start_workflow(Parent.run, args=arguments, id=str(uuid.uuid4()), task_queue="enduro")
        )

    def result(self, handle):
        return decoded(self.do(handle.result()))

    def run(self, kind, payload):
        return self.result(self.start(kind, payload))

    def preprocessing(self, members, name="sip"):
        packages.write(self.shared / "download" / name, members)
        return {"RelativePath": f"download/{name}", "SIPID": SIP_ID, "SIPName": name}


@pytest.fixture(scope="module")
def running(tmp_path_factory, prefect_server):
    with needed(servers.temporal()) as address:
        made = Enduro(tmp_path_factory.mktemp("enduro"), address)
        yield made
        made.worker.terminate()
        made.do(made.parents.shutdown())
        assert made.worker.wait(60) == 0


@pytest.fixture
def enduro(running):
    shutil.rmtree(running.shared, ignore_errors=True)
    running.shared.mkdir()
    with ExitStack() as stack:
        running.api, running.storage_service = (
            stack.enter_context(stand_in.enduro()),
            stack.enter_context(storage_service()),
        )
        oidc = {"token_url": f"{running.api.url}/token", "client_id": "gumleaf", "client_secret": "oidc-secret"}
        running.site.configure(clamav__enabled=False, enduro__api_url=running.api.url, enduro__storage_service_url="")
        running.site.configure(**{f"enduro__oidc_{key}": value for key, value in oidc.items()})
        yield running


def names(result):
    return [task["Name"] for task in result["Tasks"]]


def messages(result):
    return "\n".join(task["Message"] for task in result["Tasks"])


def objects(enduro, result):
    assert result["Outcome"] == 0, messages(result)
    made = enduro.shared / result["RelativePath"]
    bagit.Bag(str(made)).validate()
    assert os.listdir(made.parent) == [made.name]
    return packages.read(made / "data/objects")


def test_the_judge_agrees_with_go(shared):
    cases = [
        c for c in json.loads((shared / "enduro-wire/decode_cases.json").read_text()) if c["go_type"].endswith("Result")
    ]
    assert len(cases) > 50 and [c["name"] for c in cases if bool(go_decodes(c["input"])) != c["decodes"]] == []


def test_preprocessing_takes_enduros_payloads_and_leaves_a_bag_beside_the_original(enduro, shared):
    for case in ("typical", "batch_no_user", "unicode"):
        payload = (shared / f"enduro-wire/preprocessing_params.{case}.json").read_text()
        original = packages.write(enduro.shared / json.loads(payload)["RelativePath"], native())
        result = enduro.run("preprocessing", payload)
        assert objects(enduro, result) == FILES and result["RelativePath"].startswith("enduro123/")
        assert names(result) == [*CHECKS, "CreateBag", "Cleanup", "Done"]
        assert packages.read(original) == native()
    assert_valid_xml(
        (enduro.shared / result["RelativePath"] / "data/metadata/premis.xml").read_bytes(),
        shared / "schemas/premis-v3-0.xsd",
    )
    for case, outcome in (("invalid_utf8", 2), ("zero", 1)):
        assert (
            enduro.run("preprocessing", (shared / f"enduro-wire/preprocessing_params.{case}.json").read_text())[
                "Outcome"
            ]
            == outcome
        )
    assert not enduro.site.stored_files()


def test_preprocessing_takes_bags_plain_folders_and_single_files(enduro):
    for members, name in ((bag(info=""), "bag.7z"), (FILES, "plain"), (FILES, "plain.tar.gz")):
        assert objects(enduro, enduro.run("preprocessing", enduro.preprocessing(members, name))) == FILES
    document = packages.write(enduro.shared / "download/a.odt", {"mimetype": b"application/x"}, "zip").read_bytes()
    for name, data in {"a.odt": document, "a.txt": b"short"}.items():
        (enduro.shared / "download" / name).write_bytes(data)
        assert objects(enduro, enduro.run("preprocessing", {"RelativePath": f"download/{name}", "SIPID": SIP_ID})) == {
            name: data
        }


def test_ten_thousand_bad_files_make_a_small_content_error(enduro):
    files = {f"{'文' * 80}/{'ü' * 100}{number}": b"" for number in range(10_000)}
    params = enduro.preprocessing(native() | below("content", files), "sip.zip")
    before = packages.read(enduro.shared)
    text = enduro.do(enduro.start("preprocessing", params).result())
    assert len(text.encode()) < 512 * 1024
    result = decoded(text)
    assert (result["Outcome"], result["RelativePath"]) == (
        2,
        "",
    ) and "Content error: 10,000 problems found.\n" in messages(result)
    assert packages.read(enduro.shared) == before


def test_system_errors_are_results(enduro):
    outside = packages.write(enduro.shared.parent / "outside", FILES)
    (enduro.shared / "link").symlink_to(outside)
    for path in ("../outside", str(outside), "link", "."):
        result = enduro.run("preprocessing", {"RelativePath": path, "SIPID": SIP_ID})
        assert result["Outcome"] == 1 and "must lie inside" in messages(result)
    for kind, payload in (
        ("preprocessing", "{not json"),
        ("preprocessing", "[]"),
        ("poststorage", "null"),
        ("other", "{}"),
    ):
        assert enduro.run(kind, payload)["Outcome"] == 1
    enduro.site.configure(clamav__enabled=True)
    result = enduro.run("preprocessing", enduro.preprocessing(FILES))
    assert (result["Outcome"], names(result)) == (1, ["Init", "VirusScan", "Cleanup", "Fatal"])


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(("option", "outcome"), [("Continue", 0), ("Reject", 2)])
def test_a_decision_round_trip(enduro, option, outcome, restart):
    handle = enduro.start("preprocessing", enduro.preprocessing(PAGE))
    request = wait_for(lambda: enduro.do(handle.query(Parent.pending)), "the question")
    assert request["Options"] == ["Continue", "Reject"] and "a.html" in request["Message"]
    child = enduro.do(enduro.client.get_workflow_handle("gumleaf-preprocessing-x").describe())
    assert not child.raw_description.pending_activities and not os.listdir(enduro.site.home / "work")
    if restart:
        enduro.restart_worker()
    enduro.do(handle.execute_update(Parent.answer, option))
    result = enduro.result(handle)
    assert result["Outcome"] == outcome and "Review" in names(result)
    if option == "Continue":
        assert objects(enduro, result) == PAGE
        assert "appraisal" in (enduro.shared / result["RelativePath"] / "data/metadata/premis.xml").read_text()
        params = serve_aip(enduro.api, enduro, "tar", PAGE)
        assert enduro.run("poststorage", params)["Outcome"] == 2
        assert enduro.run("poststorage", params | {"CustomMetadata": result["CustomMetadata"]})["Outcome"] == 0


def test_continue_does_not_answer_what_has_come_up_since_the_question(enduro):
    handle = enduro.start("preprocessing", enduro.preprocessing(PAGE))
    wait_for(lambda: enduro.do(handle.query(Parent.pending)), "the question")
    (enduro.shared / "download/sip/b.html").write_bytes(PAGE["a.html"])
    enduro.do(handle.execute_update(Parent.answer, "Continue"))
    wait_for(lambda: "b.html" in str(enduro.do(handle.query(Parent.pending))), "the second question")
    enduro.do(handle.execute_update(Parent.answer, "Continue"))
    result = enduro.result(handle)
    assert sorted(objects(enduro, result)) == ["a.html", "b.html"] and names(result).count("Review") == 2


def serve_aip(server, enduro, form, files=FILES, id=None):
    id = id or str(uuid.uuid4())
    listed = packages.mets(files, title="Tide tables", href=lambda path: f"objects/{path}")
    members = bag(below("objects", files) | {f"METS.{id}.xml": listed}, info="")
    server.aips[id] = enduro.site.package(below(f"sip-{id}", members), f"aip.{form}").read_bytes()
    return {"AIPUUID": id}


def test_poststorage_stores_the_aip_once_however_often_it_is_repeated(enduro, shared):
    serve_aip(enduro.api, enduro, "7z", id=AIP_ID)
    enduro.api.faults += ["expired", "broken", "tape"]
    results = [
        enduro.run("poststorage", (shared / f"enduro-wire/poststorage_params.{case}.json").read_text())
        for case in ("typical", "nulls", "empty_metadata")
    ]
    asset = enduro.site.show(AIP_ID)
    assert [result["CustomMetadata"] for result in results] == [
        {
            "gumleaf_poststorage": {
                "outcome": outcome,
                "asset_id": asset.asset_id,
                "version": 1,
                "revision": 1,
                "virus_scan": "not_scanned",
            }
        }
        for outcome in ("stored", "duplicate", "duplicate")
    ]
    assert names(results[0])[:3] == ["DownloadAIP", "Init", "Extract"] and "RelativePath" not in results[0]
    assert (asset.title, [v.submitted_by for v in asset.versions]) == (
        "Tide tables",
        ["archivist@example.org through Enduro"],
    )
    assert below("objects", FILES).items() <= enduro.site.content(AIP_ID).items()


def test_poststorage_from_the_storage_service_never_takes_a_202_for_the_aip(enduro):
    source = enduro.storage_service
    enduro.site.configure(enduro__api_url="", enduro__storage_service_url=source.url)
    enduro.site.configure(enduro__storage_service_user=USER, enduro__storage_service_key=KEY)
    params = serve_aip(enduro.api, enduro, "tar")
    faults = source.faults[source.add(*enduro.api.aips.popitem())]
    faults += ["tape"] * 5
    result = enduro.run("poststorage", params)
    assert (result["Outcome"], names(result)) == (1, ["DownloadAIP", "Fatal"]) and "HTTP 202" in messages(result)
    faults.append("broken")
    assert enduro.run("poststorage", params)["Outcome"] == 0


def test_poststorage_failures(enduro):
    params = serve_aip(enduro.api, enduro, "tar")
    enduro.api.aips[params["AIPUUID"]] = enduro.api.aips[params["AIPUUID"]].replace(b"Two barques", b"Ten barques")
    enduro.api.auth = False
    assert enduro.run("poststorage", params)["Outcome"] == 2
    assert "HTTP 404" in messages(enduro.run("poststorage", {"AIPUUID": str(uuid.uuid4())}))
    enduro.site.configure(enduro__oidc_client_secret="wrong-secret")
    assert "HTTP 401" in (text := messages(enduro.run("poststorage", params))) and "wrong-secret" not in text
    enduro.site.configure(enduro__api_url="")
    result = enduro.run("poststorage", params)
    assert result["Outcome"] == 1 and "enduro.api_url" in messages(result)


def test_postbatch_gives_a_receipt_by_what_the_archive_holds(enduro):
    def postbatch(sips):
        batch = {"UUID": SIP_ID, "Identifier": "../<Spring> 2026", "SIPSCount": len(sips or ())}
        handle = enduro.start("postbatch", {"User": None, "Batch": batch, "SIPs": sips})
        result = json.loads(enduro.do(handle.result()))
        assert result.keys() == {"Outcome", "Message"}
        return result["Outcome"], result["Message"]

    def sip(name, aip):
        claimed = {"gumleaf_poststorage": {"outcome": "stored"}}
        return {"UUID": str(uuid.uuid4()), "Name": name, "AIPID": aip, "FileCount": 3, "CustomMetadata": claimed}

    params = serve_aip(enduro.api, enduro, "tar")
    assert enduro.run("poststorage", params)["Outcome"] == 0
    stored, failed, absent = sip("tides", params["AIPUUID"]), sip("failed", None), sip("absent", str(uuid.uuid4()))
    outcome, message = postbatch([stored])
    assert outcome == 0 and "holds 1 of 1 SIP" in message
    assert "Receipt for ../&lt;Spring&gt; 2026" in Path(message.partition("Receipt: ")[2]).read_text()

    enduro.site.configure(enduro__receipts_path=enduro.shared)
    outcome, message = postbatch([stored, absent, *[failed] * 4000])
    assert outcome == 1 and "holds 1 of 4,002" in message and "no copy of its AIP" in message and len(message) < 20_000
    assert postbatch([stored, failed])[0] == 2
    page, sheet = (next(enduro.shared.glob(f"*-{SIP_ID}.{suffix}")).read_text() for suffix in ("html", "csv"))
    for file in enduro.site.show(params["AIPUUID"]).contents:
        assert file.sha256 in page and file.sha256 in sheet
    assert "Enduro has stored no AIP" in page and postbatch(None)[0] == 0
    for payload in ("{not json", '{"User":null,"Batch":null,"SIPs":null}'):
        result = json.loads(enduro.do(enduro.start("postbatch", payload).result()))
        assert (result.keys(), result["Outcome"]) == ({"Outcome", "Message"}, 1)


@pytest.mark.parametrize("how", ["cancel", "terminate", "kill the worker"])
def test_long_work_sends_heartbeats_and_stops_with_the_child(enduro, how):
    params, work = enduro.preprocessing(FILES), enduro.site.home / "work"
    child = enduro.client.get_workflow_handle(f"gumleaf-preprocessing-{how}")
    with enduro.site.repository.catalogue.lock(f"enduro {SIP_ID}"):  # Keeps the work waiting in Init.
        handle = enduro.start("preprocessing", params, how)
        wait_for(lambda: os.listdir(work), "the work to start")
        beats = set()
        wait_for(
            lambda: (
                beats.add(enduro.do(child.describe()).raw_description.pending_activities[0].last_heartbeat_time.seconds)
                or len(beats) > 2
            )
        )
        if how == "kill the worker":
            enduro.restart_worker()
        else:
            enduro.do(handle.terminate() if how == "terminate" else child.cancel())
            wait_for(lambda: not os.listdir(work), "the work to stop")
            with pytest.raises(WorkflowFailureError):
                enduro.do(handle.result())
            assert os.listdir(enduro.shared / "download") == ["sip"]
    if how == "kill the worker":
        assert objects(enduro, enduro.result(handle)) == FILES
