"""What validation catches, and what it costs. Both need the public corpus in GUMLEAF_TEST_SHARED."""

import os
import shutil
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.rig import expect, row
from gumleaf.parsers import validators
from gumleaf.parsers.validity import SAMPLE_BYTES, Sample

_CORPUS = Path(os.environ.get("GUMLEAF_TEST_SHARED", "../shared"), "corpus/intact").absolute()
_COPIES = 100


def _validator_of(path):
    return validators.name_for(Sample(path.read_bytes()[:SAMPLE_BYTES], path.suffix, ""))


def _zeroed(data, share):
    start, length = int(len(data) * share), min(4096, len(data) // 8)
    return data[:start] + bytes(length) + data[start + length :]


def caught(rig):
    """Each file is cut to 10%, 50% and 98%, and has up to 4 KiB zeroed at a quarter, a half and three quarters."""
    folder, kinds = rig.scratch(), {}
    for path in (path for path in sorted(_CORPUS.iterdir()) if _validator_of(path)):
        data = path.read_bytes()
        harmed = {f"cut {share}": data[: int(len(data) * share)] for share in (0.1, 0.5, 0.98)}
        harmed |= {f"zeroed {share}": _zeroed(data, share) for share in (0.25, 0.5, 0.75)}
        for harm, copy in {"whole": data, **{harm: copy for harm, copy in harmed.items() if copy != data}}.items():
            (folder / f"{harm} {path.name}").write_bytes(copy)
            kinds[f"{harm} {path.name}"] = _validator_of(path), harm.split()[0]
    site = rig.site()
    expect(site.ingest(folder, "harmed"), "stored")
    tried, damaged = Counter(kinds.values()), Counter(kinds[file.path] for file in site.files(validity="damaged"))
    for name in validators.by_name():
        print(name, *(f"{harm}: {damaged[name, harm]} of {tried[name, harm]};" for harm in ("whole", "cut", "zeroed")))


def _check(job):
    return validators.validate(job[0], (job[1], None, 0))[0]


def validation(rig):
    folder = rig.folder / "pictures and PDFs"
    folder.mkdir()
    for path in (path for path in _CORPUS.iterdir() if path.suffix in (".jpg", ".tif", ".pdf")):
        for number in range(_COPIES):
            shutil.copy(path, folder / f"{number}-{path.name}")
    sip, jobs = rig.sip(folder), [(_validator_of(path), str(path)) for path in folder.iterdir()]

    def ingest(is_on):
        site = rig.site(validation__enabled=is_on)
        return lambda: expect(site.ingest(sip), "stored")

    with ProcessPoolExecutor(os.cpu_count(), get_context("fork")) as pool:

        def calls():
            return lambda: list(pool.map(_check, jobs, chunksize=10))

        calls()()  # Both sides have warm processes.
        ingest(True)()
        ours, without, alone = rig.medians(lambda: ingest(True), lambda: ingest(False), calls)
    size = sum(path.stat().st_size for path in folder.iterdir())
    print(f"{len(jobs)} files, {size / 1e6:.0f} MB; ingest without validation {without:.3g} s; the calls {alone:.3g} s")
    row("Ingest with validation", ours, without + alone, "both of those", 1.2)
