"""Memory, refusals at the default limits, and the cost of one file from S3."""

import gzip
import json
import os
import tarfile
import zipfile

from benchmarks.rig import MIB, expect, measured
from gumleaf.base.settings import Limits
from tests.support import servers, web


def memory(rig):
    folder = rig.blobs(1, 2048 * MIB)
    with servers.moto() as endpoint:
        os.environ["AWS_ENDPOINT_URL"] = endpoint
        for name, location in (("disk", "./storage"), ("S3", f"s3://{servers.new_bucket(endpoint)}/a")):
            site = rig.site(storage__locations=[location])
            runs = {"ingest": measured(site, "ingest", rig.sip(folder))}
            for form in ("zip", "unpacked") if name == "disk" else ():
                runs[f"retrieve as {form}"] = measured(site, "retrieve", "bench", "--format", form)
            assert all(output.startswith(("stored", "delivered")) for _, _, output in runs.values()), runs
            print(
                f"One file of 2 GiB on {name}, peak memory:",
                ", ".join(f"{what} {peak:.0f} MB" for what, (_, peak, _) in runs.items()),
            )
            rig.clear()


def one_file_from_s3(rig):
    with servers.moto() as endpoint, web.proxy(endpoint) as proxy:
        os.environ["AWS_ENDPOINT_URL"] = proxy.url
        site = rig.site(storage__locations=[f"s3://{servers.new_bucket(endpoint)}/a"])
        expect(site.ingest(rig.sip(folder := rig.blobs(64, 16 * MIB))), "stored")
        before = proxy.downloaded
        assert (
            expect(site.retrieve("bench", file="40.bin"), "delivered").path.read_bytes()
            == (folder / "40.bin").read_bytes()
        )
        print(
            f"One file of 16 MiB from an AIP of 1 GiB on S3: {proxy.downloaded - before - 16 * MIB:,} bytes read beyond its size"
        )


def _header(name, size=0):
    info = tarfile.TarInfo(name)
    info.size = size
    return info.tobuf(tarfile.GNU_FORMAT)


def _past_the_limits(folder):
    limits = Limits()
    many = range(limits.max_files + 1)
    with gzip.open(folder / "many.tar.gz", "wb", 1) as file:
        for number in many:
            file.write(_header(str(number)))
        file.write(bytes(1024))
    yield "many.tar.gz", "too-many-files"
    with zipfile.ZipFile(folder / "many.zip", "w") as archive:
        for number in many:
            archive.writestr(str(number), b"")
    yield "many.zip", "too-many-files"
    (folder / "many").mkdir()
    for number in many:
        os.close(os.open(f"{folder}/many/{number}", os.O_CREAT))
    yield "many", "too-many-files"
    (folder / "sparse").mkdir()
    with (folder / "sparse/large").open("wb") as file:
        file.truncate(limits.max_bytes + 1)
    yield "sparse", "too-many-bytes"
    (folder / "large.tar.gz").write_bytes(gzip.compress(_header("large", limits.max_bytes + 1) + bytes(MIB)))
    yield "large.tar.gz", "too-many-bytes"
    with (
        zipfile.ZipFile(folder / "mets.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("mets.xml", "w") as file,
    ):
        for _ in range(limits.max_mets_size // MIB + 1):
            file.write(b" " * MIB)
    yield "mets.zip", "mets-too-large"
    with zipfile.ZipFile(folder / "deep.zip", "w") as archive:
        archive.writestr("d/" * 30_000 + "f", b"")
    yield "deep.zip", "too-deep"


def limits(rig):
    site, folder = rig.site(), rig.scratch()
    for name, code in _past_the_limits(folder):
        seconds, peak, output = measured(site, "ingest", folder / name, "--id", "x", "--json", limit=10**9)
        assert [problem["code"] for problem in json.loads(output)["problems"]] == [code], output
        print(f"{name} is refused as {code} under a 1 GB cap in {seconds:.1f} s, peak memory {peak:.0f} MB")
