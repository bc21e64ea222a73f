"""Time and memory of whole commands, as the number of files, of METS elements and of problems grows."""

import hashlib
import json
import os
import shutil
import tarfile
from pathlib import Path

from benchmarks.rig import MIB, measured
from gumleaf.base.settings import Limits
from gumleaf.containers.writing import tar_header

COUNTS = tuple(map(int, os.environ.get("BENCH_FILES", "100000 300000 1000000").split()))
_OPENING = (
    '<mets xmlns="http://www.loc.gov/METS/" xmlns:xlink="http://www.w3.org/1999/xlink" '
    'xmlns:lmer="http://www.ddb.de/LMERobject">\n<amdSec><techMD ID="T"><mdWrap MDTYPE="OTHER"><xmlData>'
    "<lmer:persistentIdentifier>bench</lmer:persistentIdentifier></xmlData></mdWrap></techMD></amdSec>\n"
)


def _files(count):
    """Text files of about 250 bytes, each unlike the others, a thousand to a folder."""
    for number in range(count):
        yield f"{number // 1000}/{number}.txt", b"Entry %d of the keeper's log.\n" % number * 8


def _mets(count, wrong=False):
    yield f"{_OPENING}<fileSec><fileGrp>\n"
    for number, (path, data) in enumerate(_files(count)):
        digest = hashlib.md5(data + b"x" * wrong).hexdigest()
        yield (
            f'<file ID="F{number}" SIZE="{len(data)}" CHECKSUMTYPE="MD5" CHECKSUM="{digest}">'
            f'<FLocat LOCTYPE="URL" xlink:href="file://./content/{path}"/></file>\n'
        )
    yield "</fileGrp></fileSec><structMap><div>\n"
    yield from (f'<fptr FILEID="F{number}"/>\n' for number in range(count))
    yield "</div></structMap></mets>\n"


def _native(count, wrong=False):
    yield "mets.xml", "".join(_mets(count, wrong)).encode()
    yield from ((f"content/{path}", data) for path, data in _files(count))


def _bag(count):
    yield "bagit.txt", b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n"
    yield "bag-info.txt", b"External-Identifier: bench\n"
    lines = (f"{hashlib.md5(data).hexdigest()}  data/{path}\n" for path, data in _files(count))
    yield "manifest-md5.txt", "".join(lines).encode()
    yield from ((f"data/{path}", data) for path, data in _files(count))


def _tar(rig, members):
    with (path := rig.scratch() / "sip.tar").open("wb") as file:
        for name, data in members:
            file.write(tar_header(name, len(data), 10**18) + data + bytes(-len(data) % tarfile.BLOCKSIZE))
        file.write(bytes(tarfile.RECORDSIZE))
    return path


def _run(site, *arguments):
    seconds, peak, output = measured(site, *arguments, "--json")
    return seconds, peak, json.loads(output)


def _life(rig, sip, count):
    """Seconds and peak MB of each command, whose result is checked."""
    site, figures = rig.site(), {}
    rig.rest()
    *figures["ingest"], result = _run(site, "ingest", sip)
    assert (result["outcome"], result["files"]) == ("stored", count), result
    *figures["retrieve"], result = _run(site, "retrieve", "bench")
    assert result["outcome"] == "delivered", result
    *figures["audit"], result = _run(site, "audit")
    assert result["outcome"] == "good", result
    for file in site.home.glob("catalogue.*"):
        file.unlink()
    *figures["rebuild"], result = _run(site, "rebuild")
    assert result == {"assets": 1, "problems": []}, result
    *figures["show"], output = measured(site, "show", "bench", "--json")
    assert output.count('.txt"') >= count
    return figures


def _million(rig, kind, members):
    smallest = None
    for count in COUNTS:
        figures = _life(rig, _tar(rig, members(count)), count)
        smallest = smallest or figures
        rows = (
            f"{what} {seconds:.1f} s ({seconds / smallest[what][0]:.1f} times), {peak:.0f} MB"
            for what, (seconds, peak) in figures.items()
        )
        print(f"{count:,} files as {kind}: {'; '.join(rows)}", flush=True)
        rig.clear()


def million_native(rig):
    _million(rig, "a native SIP", _native)


def million_bag(rig):
    _million(rig, "a bag", _bag)


def million_problems(rig):
    site, count = rig.site(), COUNTS[-1]
    seconds, peak, output = measured(site, "ingest", _tar(rig, _native(count, wrong=True)), "--json")
    result = json.loads(output)
    with Path(result["full_list"]).open() as lines:
        assert result["problem_count"] == count == sum(1 for _ in lines), result["problem_count"]
    print(f"{count:,} wrong checksums: {seconds:.0f} s, {peak:.0f} MB, a result of {len(output) / 1e3:.0f} kB")


def dense_mets(rig):
    """Each is as large as the default limit allows, unless BENCH_METS_MIB says less."""
    size = int(os.environ.get("BENCH_METS_MIB", 0)) * MIB or Limits().max_mets_size
    head, *rest = _mets(1)
    opening = '<dmdSec ID="D"><mdWrap MDTYPE="OTHER"><xmlData><x xmlns="urn:x">'
    before, after = head.split("<amdSec>")
    for name, unit in {"empty elements": b"<a/>", "attributes": b'<a b="" c="" d=""/>', "text": b"word "}.items():
        site, folder = rig.site(), rig.scratch()
        [(path, data)] = _files(1)
        (folder / "content" / path).parent.mkdir(parents=True)
        (folder / "content" / path).write_bytes(data)
        with (folder / "mets.xml").open("wb") as file:
            file.write(f"{before}{opening}".encode())
            for _ in range(size // MIB - 1):
                file.write(unit * (MIB // len(unit)))
            file.write(f"</x></xmlData></mdWrap></dmdSec><amdSec>{after}{''.join(rest)}".encode())
        seconds, peak, result = _run(site, "ingest", folder)
        assert result["outcome"] == "stored", result
        shutil.rmtree(folder)
        back_seconds, back_peak, result = _run(site, "retrieve", "bench")
        assert result["outcome"] == "delivered", result
        print(
            f"A METS of {size // MIB} MiB of {name}: ingest {seconds:.0f} s, {peak:.0f} MB; "
            f"retrieve {back_seconds:.0f} s, {back_peak:.0f} MB",
            flush=True,
        )
        rig.clear()
