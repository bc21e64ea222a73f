"""What other systems do through the API."""

import hashlib
import io
import json
import os
import random
import re
import shutil
import socket
import zipfile

import httpx
import pytest
import schemathesis
from hypothesis import given, settings, strategies
from PIL import Image
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.deletion.traces import ask, traces
from tests.support import samples
from tests.support.effort import effort
from tests.support.packages import FILES, native
from tests.support.servers import wait_for
from tests.support.site import flip

BIG = random.Random(1).randbytes(3_000_000)


def codes(answer):
    return answer.status_code, sorted({problem["code"] for problem in answer.json()["problems"]})


def test_a_deposit_is_durable_then_loaded_and_only_its_depositor_and_archivists_see_it(desk, database):
    ada, package = desk.api("depositor", "ada"), desk.site.package(native()).read_bytes()
    answer = ada.post("/ingests", params={"name": "letters.zip", "set": ["creator=Broham"]}, content=package)
    assert (answer.status_code, traces(desk.site.home / "claimed", of=[package]) != []) == (202, True)
    place = f"/ingests/{answer.json()['ingest_id']}"
    assert (ada.get(place).json()["outcome"], desk.load()) == ("waiting", 1)
    result = ada.get(place).json()
    assert (result["outcome"], result["actor"], result["checksums_verified"]) == ("stored", "ada", 2)
    assert hashlib.sha256(FILES["letter.txt"]).hexdigest() in ada.get(f"{place}/receipt").text
    [hit] = ada.get("/assets", params={"q": "creator:broham"}).json()["items"]
    shown = ada.get(f"/assets/{hit['asset_id']}", params={"limit": 1, "offset": 1}).json()
    assert ([one["path"] for one in shown["contents"]], shown["versions"]) == (["scans/page 1.txt"], [])
    assert desk.site.show(hit["asset_id"]).versions[0].submitted_by == "ada"
    assert str(desk.site.home) not in str([result, shown])
    bob, archivist = desk.api("depositor", "bob"), desk.api("archivist")
    assert [one.get(place).status_code for one in (bob, archivist)] == [404, 200]
    assert [one.get("/ingests").json()["total"] for one in (ada, bob, archivist)] == [1, 0, 1]

    desk.site.configure(formats__review=["text/*"])
    anothers = bob.post("/ingests", params={"name": "a.txt", "id": "bobs"}, content=b"For review")
    desk.load()
    [held] = archivist.get("/reviews").json()["items"]
    assert held["ingest_id"] == anothers.json()["ingest_id"] and str(desk.site.home) not in str(held)
    assert codes(archivist.post(f"/reviews/{held['ingest_id']}", json={"decision": "reject"})) == (
        200,
        ["review-rejected"],
    )
    assert bob.get(f"/ingests/{held['ingest_id']}").json()["outcome"] == "rejected"


def test_an_upload_that_breaks_off_or_is_refused_leaves_nothing(desk):
    site, api = desk.site.configure(limits__max_bytes="2 MB"), desk.api("depositor")

    def left():
        return [*os.listdir(site.home / "claimed"), *os.listdir(site.home / "work"), *site.ingests()]

    with socket.create_connection(("127.0.0.1", api.base_url.port)) as connection:
        head = "POST /api/v1/ingests?name=a.zip HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1900000\r\n"
        connection.sendall(f"{head}Authorization: {api.headers['Authorization']}\r\n\r\n".encode() + BIG[:1_500_000])
        wait_for(left, "the upload to begin")
    wait_for(lambda: not left(), "it to be cleared")
    for status, name, options in (
        (413, "a.bin", {"content": BIG}),
        (413, "a.bin", {"content": iter([BIG])}),
        (400, "../a.bin", {"content": b"a"}),
        (415, "a.bin", {"files": {"file": b"a"}}),
    ):
        assert (api.post("/ingests", params={"name": name}, **options).status_code, left()) == (status, [])


@pytest.mark.parametrize("has_parity", [True, False])
def test_a_file_comes_whole_or_by_range_and_never_with_a_wrong_byte(desk, has_parity):
    site, api = desk.site.configure(storage__parity=has_parity), desk.api("reader")
    site.store(native({"film.bin": BIG, "odd\n%2F?.html": b"<script>1</script>", "empty": b""}))
    url = "/assets/asset-1/files/film.bin"
    page = api.get("/assets/asset-1/files/odd%0A%252F%3F.html")
    assert (page.content, page.headers["content-type"]) == (b"<script>1</script>", "application/octet-stream")
    assert (
        page.headers["content-disposition"].startswith("attachment")
        and "sandbox" in page.headers["content-security-policy"]
    )
    assert (api.get(url).content, api.get("/assets/asset-1/files/empty").content) == (BIG, b"")
    for asked, expected in (("17-70000", BIG[17:70001]), ("2999990-", BIG[-10:]), ("-5", BIG[-5:]), ("0-9999999", BIG)):
        answer = api.get(url, headers={"Range": f"bytes={asked}"})
        assert (answer.status_code, answer.content == expected) == (206, True)
    assert api.get(url, headers={"Range": "bytes=3000000-"}).status_code == 416
    assert api.get(url, headers={"Range": "bytes=0-1", "If-Range": '"other"'}).content == BIG
    [tar] = site.stored_files("aip.tar")
    flip(tar, tar.read_bytes().find(BIG[2_000_000:2_000_100]))
    if has_parity:
        assert api.get(url).content == BIG
        data = bytearray(tar.read_bytes())
        data[1_500_000:2_500_000] = bytes(1_000_000)
        tar.write_bytes(data)
        received = b""
        with pytest.raises(httpx.RemoteProtocolError), api.stream("GET", url) as answer:
            for chunk in answer.iter_raw():
                received += chunk
        assert BIG.startswith(received)
    else:
        answer = api.get(url)
        assert codes(answer) == (409, ["copy-damaged"]) and str(site.home) not in answer.text
    assert site.status().damaged == 1
    logged = [entry.outcome for entry in site.log() if entry.actor == "reader"]
    assert logged == ["delivered"] * (10 if has_parity else 8) + ["damaged"]


def test_restrictions_and_deletion_hold_for_files_ranges_previews_and_snippets(desk):
    site, reader, archivist = desk.site, desk.api("reader"), desk.api("archivist")
    site.store(native(FILES | {"a.png": samples.picture("PNG")}))
    archivist.post("/assets/asset-1/examine")

    def seen():
        ranged = reader.get("/assets/asset-1/files/a.png", headers={"Range": "bytes=5-9"})
        previews = [reader.get(f"/assets/asset-1/previews/{path}") for path in ("a.png", "letter.txt")]
        return [answer.status_code for answer in (ranged, *previews)], reader.get("/assets?q=keeper").json()["total"]

    assert seen() == ([206, 200, 200], 1)
    assert archivist.post("/assets/asset-1/restrictions", json={"reason": "Closed"}).json()["outcome"] == "restricted"
    assert seen() == ([403, 403, 403], 0)
    assert codes(reader.post("/assets/asset-1/retrievals", json={"override": "Please"})) == (403, ["not-allowed"])
    assert archivist.post("/assets/asset-1/retrievals", json={"override": "Court order"}).status_code == 200
    archivist.delete("/assets/asset-1/restrictions")
    assert seen() == ([206, 200, 200], 1)
    assert traces(site.home / "previews", of=[b"keeper"]) != []
    request = ask(site, file="letter.txt")
    assert (seen(), traces(site.home / "previews", of=[b"keeper"])) == (([206, 200, 410], 0), [])
    assert [one["path"] for one in reader.get("/assets/asset-1").json()["contents"]] == ["a.png", "scans/page 1.txt"]
    assert archivist.post(f"/deletions/{request}/approve").json()["outcome"] == "deleted"
    assert traces(site.home, of=[b"keeper", b"letter.txt"]) == []
    logged = [entry.outcome for entry in site.log() if (entry.actor, entry.type) == ("reader", "retrieval")]
    assert logged[:2] == ["delivered", "restricted"]


def test_previews_are_upright_true_in_tone_and_made_again(desk):
    grey, turned = io.BytesIO(), Image.Exif()
    Image.new("I;16", (40, 20), 0x8000).save(grey, "TIFF")
    turned[274] = 6
    Image.new("RGB", (40, 20)).save(photo := io.BytesIO(), "JPEG", exif=turned)
    files = {"grey.tif": grey.getvalue(), "turned.jpg": photo.getvalue(), "a.pdf": samples.pdf("One", "Two")}
    files |= {"a.aiff": samples.sound("AIFF"), "a.mkv": samples.film("matroska", "ffv1"), "a.odt": samples.odt("Words")}
    desk.site.store(native(files | {"cut.png": samples.halved(samples.picture("PNG"))}))
    api = desk.api("reader")

    def preview(path, **options):
        return api.get(f"/assets/asset-1/previews/{path}", params=options)

    assert abs(Image.open(preview("grey.tif")).getpixel((5, 5))[0] - 128) < 3
    assert Image.open(preview("turned.jpg")).size == (20, 40)
    assert max(Image.open(preview("a.pdf", page=2, size="thumbnail")).size) == 320
    assert Image.open(preview("a.mkv", size="thumbnail")).size == (64, 48)
    assert [preview(path).headers["content-type"] for path in ("a.aiff", "a.mkv")] == ["audio/webm", "video/webm"]
    assert [codes(preview("a.pdf", page=3)), codes(preview("cut.png"))] == [(422, ["no-preview"])] * 2
    shutil.rmtree(desk.site.home / "previews")
    assert preview("a.odt").text == "Words\n"


def test_curating_and_a_feed_that_misses_and_repeats_nothing(desk, database):
    desk.site.store(native())
    api, seen, after = desk.api("archivist"), [], 0
    for change, outcome in (
        (lambda: api.post("/collections", json={"id": "top", "title": "Top"}), "added"),
        (lambda: api.put("/assets/asset-1/collection", json={"collection": "top"}), "moved"),
        (lambda: api.patch("/assets/asset-1", json={"fields": {"title": ["New"]}}), "metadata_updated"),
        (lambda: api.patch("/assets/asset-1", json={"fields": {"title": ["Stale"]}, "of": "v1r1"}), "held"),
        (lambda: api.put("/assets/asset-1/files/scans/new.txt", content=b"New"), "migrated"),
        (lambda: api.post("/deletions", json={"id": "asset-1", "reason": "Why", "file": "letter.txt"}), "requested"),
    ):
        assert change().json()["outcome"] == outcome
        while (page := api.get("/log", params={"after": after, "limit": 2}).json())["items"]:
            seen, after = seen + [entry["entry_id"] for entry in page["items"]], page["next"]
    assert sorted(seen) == sorted(entry.entry_id for entry in desk.site.log())
    [request] = api.get("/deletions").json()["items"]
    assert codes(api.post(f"/deletions/{request['request_id']}/approve")) == (403, ["deletion-refused"])
    made = api.post("/assets/asset-1/retrievals", json={"file": "scans"}).json()
    dip = zipfile.ZipFile(io.BytesIO(api.get(made["url"].removeprefix("/api/v1")).content))
    assert (dip.read("content/scans/new.txt"), "path" in made, os.listdir(desk.site.home / "work")) == (
        b"New",
        False,
        [],
    )
    assert codes(api.post("/assets/asset-1/retrievals", json={"to": "/etc"})) == (422, ["request-invalid"])


def described_operations(desk):
    """The generator needs a third of a second for each text of limited length, so only `make soak` has the limits."""
    description = desk.client().get("/api/v1/openapi.json").text
    description = effort(re.sub(r'"maxLength":\d+,', "", description), description)
    schemathesis.serializer.alias("application/offset+octet-stream", "application/octet-stream")
    return [result.ok() for result in schemathesis.openapi.from_dict(json.loads(description)).get_all_operations()]


def test_generated_requests_meet_no_server_error(desk, database):
    """`make test` gives each kind of catalogue every other operation."""
    desk.site.store(native(FILES | {"a.png": samples.picture("PNG")}))
    headers = {"Authorization": f"Bearer {desk.token('admin', 'the-only-admin')}"}
    operations = described_operations(desk)
    assert len(operations) > 70
    assert desk.api("reader").get("/assets", params={"q": "a" * 20_001}).status_code == 422
    known = {"asset_id": "asset-1", "path": "a.png"}
    for operation in effort(operations[database == "sqlite" :: 2], operations):
        modes = operation.as_strategy() | operation.as_strategy(schemathesis.GenerationMode.NEGATIVE)

        @settings(max_examples=effort(4, 30))
        @given(modes, strategies.booleans())
        def call(case, is_known):
            case.path_parameters |= {name: known[name] for name in case.path_parameters if is_known and name in known}
            answer = case.call(base_url=desk.url, headers=headers)
            case.validate_response(answer, checks=[not_a_server_error, response_schema_conformance])

        call()


def test_a_receipt_names_nothing_that_is_withdrawn(desk):
    ada, package = desk.api("depositor"), desk.site.package(native()).read_bytes()
    place = f"/ingests/{ada.post('/ingests?name=a.zip', content=package).json()['ingest_id']}/receipt"
    desk.load()
    ask(desk.site, file="letter.txt")
    for format in ("csv", "html"):
        text = ada.get(place, params={"format": format}).text
        assert ("page 1.txt" in text, "letter.txt" in text) == (True, False)
    ask(desk.site)
    assert "page 1.txt" not in ada.get(place).text


def test_a_fault_tells_depositors_and_readers_no_place_on_the_server(desk, monkeypatch):
    site, ada = desk.site.configure(storage__parity=False), desk.api("depositor")
    site.store(native())
    [tar] = site.stored_files("aip.tar")
    flip(tar, tar.read_bytes().find(FILES["letter.txt"]))
    answers = [ada.post("/assets/asset-1/retrievals", json={"type": type}) for type in ("asset", "checkconsistency")]

    def fail(*_, **__):
        raise PermissionError(13, "Permission denied", str(site.home / "work"))

    monkeypatch.setattr("gumleaf.flows.loader.states.open_container", fail)
    place = f"/ingests/{ada.post('/ingests?name=a.txt', content=b'Words').json()['ingest_id']}"
    desk.load()
    answers += [ada.get(place), ada.get("/ingests")]
    assert answers[2].json()["outcome"] == "waiting" and answers[2].json()["problems"]
    assert [answer.text for answer in answers if str(site.home) in answer.text] == []
    assert str(site.home) in desk.api("archivist").get(place).text


def test_a_form_is_bounded_also_where_uploads_go(desk):
    form = {"a": b"a" * 600_000, "b": b"b" * 600_000}
    assert desk.browser("depositor").post("/deposits?name=a", files=form).status_code == 413


def test_what_has_no_pages_is_cached_once(desk):
    desk.site.store(native())
    api = desk.api("reader")
    assert {api.get(f"/assets/asset-1/previews/letter.txt?page={page}").status_code for page in (1, 2, 3)} == {200}
    assert len(list((desk.site.home / "previews").glob("*/*-text-*"))) == 1


def test_a_deposit_does_not_overtake_what_waits_in_the_inbox(desk):
    site, api = desk.site.configure(inbox__settle_seconds=0), desk.api("archivist")
    shutil.copy(site.package(native()), site.home / "inbox/first.zip")
    later = site.package(native(FILES | {"more.txt": b"More"}), "later.zip").read_bytes()
    api.post("/ingests?name=later.zip", content=later)
    desk.load()
    assert {one["sip"]: one["outcome"] for one in api.get("/ingests").json()["items"]} == {
        "first.zip": "stored",
        "later.zip": "migrated",
    }


def test_a_deposit_that_waits_is_known_after_a_rebuild(desk):
    desk.site.store(native())
    ada = desk.api("depositor")
    place = f"/ingests/{ada.post('/ingests?name=a.txt', content=b'Words').json()['ingest_id']}"
    desk.site.rebuild()
    assert ada.get(place).json()["outcome"] == "waiting"
