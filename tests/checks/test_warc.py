"""A WARC is judged by the digests that its standard describes."""

import base64
import hashlib

import pytest

from gumleaf.parsers import pool, validators
from gumleaf.parsers.validators import warc
from tests.support.packages import native

CHUNKS, WORDS = b"5\r\nHigh \r\n5\r\nwater\r\n0\r\n\r\n", b"High water"


def crawled(digested, *, sent=CHUNKS, block=None):
    response = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + sent
    payload, whole = (base64.b32encode(hashlib.sha1(one).digest()) for one in (digested, block or response))
    return (
        b"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: http://example.org/\r\nWARC-Payload-Digest: sha1:%b\r\n"
        b"WARC-Block-Digest: sha1:%b\r\nContent-Length: %d\r\n\r\n%b\r\n\r\n"
        % (payload, whole, len(response), response)
    )


@pytest.mark.parametrize(
    ("data", "validity"),
    [
        (crawled(WORDS) * 2, "intact"),
        (crawled(CHUNKS), "intact"),
        (crawled(WORDS, sent=WORDS), "intact"),
        (crawled(b"Low water"), "damaged"),
        (crawled(WORDS, block=b"Another"), "damaged"),
        (crawled(WORDS)[:-12], "damaged"),
    ],
    ids=range(6),
)
def test_the_digest_of_a_chunked_payload_may_be_that_of_its_content_or_of_its_chunks(tmp_path, data, validity):
    (path := tmp_path / "a.warc").write_bytes(data)
    assert validators.validate("warc", (str(path), None, len(data)))[0] == validity


def test_a_warc_that_the_earlier_check_called_damaged_is_due_and_becomes_intact(site, monkeypatch):
    run = pool.run
    with monkeypatch.context() as earlier:
        earlier.setattr(warc, "LIBRARIES", ("warcio",))
        verdict = "damaged", "payload digest failed", {}
        earlier.setattr(pool, "run", lambda job, *a, **k: verdict if job is validators.validate else run(job, *a, **k))
        site.store(native({"a.warc": crawled(WORDS)}))
        site.examine()
    assert [file.validity for file in site.files()] == ["damaged"]
    site.examine()
    assert [file.validity for file in site.files()] == ["intact"]
