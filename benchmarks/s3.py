"""2 GiB to and from moto, 20 ms away, against s3fs's own parallel transfers. And the requests for a small asset."""

import os
import shutil
import sys
from contextlib import contextmanager
from functools import lru_cache

import s3fs

from benchmarks.inbox import small_sip
from benchmarks.rig import MIB, expect, row
from tests.support import s3_proxy, servers


@contextmanager
def _far_server():
    near, far = servers.free_port(), servers.free_port()
    with (
        servers.running([sys.executable, "-m", "benchmarks.s3", near], lambda: servers.answers(near)),
        servers.running([sys.executable, "-m", "benchmarks.latency", far, near, 20], lambda: servers.answers(far)),
    ):
        yield f"http://127.0.0.1:{far}"


def _serve(port):
    """moto reads a whole object for each range of it, unless it is made to keep the last large one."""
    from moto.s3.models import FakeKey
    from moto.server import main

    whole = FakeKey.value
    kept = lru_cache(maxsize=1)(whole.fget)
    FakeKey.value = property(lambda key: (kept if key.size > 100 * MIB else whole.fget)(key), whole.fset)
    main(["-H", "127.0.0.1", "-p", port])


def s3_transfers(rig):
    sip, out, sites = rig.sip(rig.blobs(32, 64 * MIB)), rig.scratch() / "out", []
    with _far_server() as endpoint:
        os.environ["AWS_ENDPOINT_URL"] = endpoint
        remote, bucket = s3fs.S3FileSystem(endpoint_url=endpoint), servers.new_bucket(endpoint)

        def afresh(work):
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir()
            return work

        def ingest():
            if sites:
                remote.invalidate_cache()
                remote.rm(f"{bucket}/{len(sites) - 1}", recursive=True)
            sites.append(site := rig.site(storage__locations=[f"s3://{bucket}/{len(sites)}"]))
            return lambda: expect(site.ingest(sip), "stored")

        def get():
            remote.get_file(f"{bucket}/plain.tar", out / "plain.tar")

        def put_and_get():
            remote.put_file(str(sip), f"{bucket}/plain.tar")
            get()

        def retrieve():
            expect(sites[-1].retrieve("bench", format="unpacked", to=out), "delivered")

        times = rig.medians(ingest, lambda: afresh(put_and_get), clear=False)
        row("Ingest of 2 GiB to S3", *times, "put_file and get_file", 1.2)
        times = rig.medians(lambda: afresh(retrieve), lambda: afresh(get), clear=False)
        row("Retrieval of 2 GiB from S3", *times, "get_file", 1.2)


def s3_requests(rig):
    """For an audit, what one more asset adds."""
    with servers.moto() as endpoint, s3_proxy.serving(endpoint, rig.scratch()) as proxy:
        os.environ |= {"AWS_ENDPOINT_URL": proxy.url, "AWS_CA_BUNDLE": str(proxy.certificate)}
        site = rig.site(storage__locations=[f"s3://{servers.new_bucket(endpoint)}/a"])

        def requests(work):
            before = len(proxy.seen)
            work()
            return len(proxy.seen) - before

        def audit(number):
            return requests(lambda: [expect(one, "good") for one in site.audit(*(f"sip-{n}" for n in range(number)))])

        *_, ingest = (requests(lambda number=number: site.store(small_sip(number))) for number in range(11))
        audit(1)  # It writes the log's entries of the ingests.
        two, eleven = audit(2), audit(11)
        del os.environ["AWS_CA_BUNDLE"]
    print(f"S3 requests for a small ingest: {ingest}, at most 24: {'met' if ingest <= 24 else 'MISSED'}")
    each = (eleven - two) / 9
    of_the_run = two - 2 * each
    print(f"For its audit: {each:g}, at most 10: {'met' if each <= 10 else 'MISSED'}; for the run, {of_the_run:g} more")


if __name__ == "__main__":
    _serve(sys.argv[1])
