"""Each request to S3 costs a round trip and a fee, so those of a small ingest and its audit are counted."""

from urllib.parse import unquote, urlsplit

import pytest

from gumleaf.model import ids
from gumleaf.repository import asset_lock
from gumleaf.storage import ocfl
from gumleaf.storage.attempts import Attempt
from gumleaf.storage.backend import put
from tests.support import s3_proxy
from tests.support.packages import native

CONTENT = ["aip.tar", "files.jsonl", "mets.xml", "record.json", "v1.parity"]
OBJECT = [*CONTENT, "0=ocfl_object_1.1", *["inventory.json", "inventory.json.sha256"] * 2]
MARKER, TRIAL = "GET gumleaf.json", "PUT 0=ocfl_1.1"


def written(*names):
    return [f"{method} {name}" for name in names for method in ("PUT", "GET")]


INGEST = [
    "LIST",  # What dead runs have left.
    MARKER,
    *["LIST"] * 4,  # The asset's attempts, its object, its deletions and their markers.
    TRIAL,
    "PUT open",
    *written(*CONTENT),
    MARKER,
    TRIAL,
    *written("verdict"),
    "GET open",
    *written("inventory.json", "inventory.json.sha256", "0=ocfl_object_1.1"),
    "GET inventory.json.sha256",  # Whether there is a later commit, before and after the root is replaced.
    *["PUT inventory.json", "PUT inventory.json.sha256", "GET inventory.json", "GET inventory.json.sha256"],
    "GET inventory.json.sha256",
    "DELETE open",
    "DELETE verdict",
]
AUDIT_OF_AN_ASSET = ["LIST", *(f"GET {name}" for name in OBJECT)]
AUDIT_RUN = [
    "LIST",
    MARKER,
    *(f"GET {key.rpartition('/')[2]}" for key in (*ocfl.ROOT_FILES, "gumleaf.json", "gumleaf.json.twin")),
    *["LIST"] * 2,  # The deletions, and the end of the log.
    *[MARKER, "GET 0=ocfl_1.1", TRIAL, *written("batch"), MARKER, *written("batch")],
]


@pytest.fixture
def requests(site, bucket, moto, tmp_path, monkeypatch):
    """Gives those since its last call. The archive has one asset."""
    seen = []

    def note(request):
        name = unquote(urlsplit(request.path).path).rpartition("/")[2]
        name = name.rpartition(".")[2] if name.startswith("gumleaf-") else "batch" if name[:9].isdecimal() else name
        seen.append("LIST" if "list-type" in request.query else f"{request.method} {name}")

    def since():
        found, seen[:] = list(seen), []
        return found

    with s3_proxy.serving(moto, tmp_path) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        monkeypatch.setenv("AWS_CA_BUNDLE", str(proxy.certificate))
        site.configure(storage__locations=[bucket]).store(native(id="first"))
        proxy.rules.append(note)
        yield since


def test_a_small_ingest_takes_37_also_while_another_is_being_written(site, requests):
    site.store(native(id="second"))
    assert requests() == INGEST and len(INGEST) == 37
    repository, other = site.repository, ids.asset_id("other")
    put(repository.backends[0], Attempt.new(other, 1, "ingest").open_key, b"open\n")
    requests()
    with repository.catalogue.lock(asset_lock(other)):
        site.store(native(id="third"))
    assert requests() == INGEST
    site.store(native(id="fourth"))
    assert not repository.backends[0].names("", "gumleaf-")


def test_an_audit_takes_11_for_each_sound_asset_and_18_or_19_for_the_run(site, requests):
    site.store(native(id="second"))
    assert (len(AUDIT_OF_AN_ASSET), len(AUDIT_RUN)) == (11, 18)
    for names, of_all_deletions in ((["first"], []), (["first", "second"], ["LIST"])):
        requests()
        assert {one.outcome for one in site.audit(*names)} == {"good"}
        assert sorted(requests()) == sorted(AUDIT_RUN + of_all_deletions + AUDIT_OF_AN_ASSET * len(names))
