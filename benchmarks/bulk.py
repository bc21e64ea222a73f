"""Ingest, audit and retrieval of large packages."""

import os
import shutil
import subprocess
import sys

from benchmarks.rig import MIB, evict, expect, measured, row, sh
from tests.support import servers

_IDENTIFY = "import pygfried; pygfried.identify_dir('x', workers=2)"


def _script(rig, sip):
    commands = (
        f"mkdir x && tar -xf {sip} -C x",
        f'{sys.executable} -c "{_IDENTIFY}"',
        "bagit.py --quiet --sha256 --processes 2 x",
        "tar -cf aip.tar x && sync aip.tar && openssl dgst -sha256 aip.tar",
    )
    folder = rig.scratch()
    return lambda: sh(" && ".join(commands), cwd=folder)


def _ingest(rig, sip, **settings):
    site = rig.site(**settings)
    return lambda: expect(site.ingest(sip), "stored")


def large_files(rig):
    sip = rig.sip(rig.blobs(32, 64 * MIB))
    row(
        "Ingest of 32 files of 64 MiB",
        *rig.medians(lambda: _ingest(rig, sip), lambda: _script(rig, sip)),
        "the script",
        0.9,
    )


def small_files(rig):
    sip = rig.sip(rig.texts(10_000))
    row(
        "Ingest of 10,000 files of 4 KB",
        *rig.medians(lambda: _ingest(rig, sip), lambda: _script(rig, sip)),
        "the script",
        1.0,
    )


def many_files(rig):
    many, few = rig.sip(rig.texts(100_000)), rig.sip(rig.texts(10_000))
    row("Ingest of 100,000 files", *rig.medians(lambda: _ingest(rig, many), lambda: _ingest(rig, few)), "10,000", 11)
    _, peak, output = measured(rig.site(), "ingest", many)
    assert output.startswith("stored"), output
    print(f"Ingest of 100,000 files: peak memory {peak:.0f} MB, under 1,000: {'met' if peak < 1000 else 'MISSED'}")


def a3m(rig):
    if not (program := shutil.which("a3m")):
        print("a3m: not measured, because it is not on the PATH")
        return
    off = "normalize transcribe_files extract_packages perform_policy_checks_on_originals"
    options = [f"-p{name}=no" for name in (*off.split(), "perform_policy_checks_on_preservation_derivatives")]

    def theirs(folder):
        home = rig.scratch()
        environment = os.environ | {"HOME": str(home), "XDG_DATA_HOME": str(home)}
        environment["PATH"] = f"{os.path.dirname(os.path.realpath(program))}{os.pathsep}{environment['PATH']}"

        def work():
            subprocess.run(
                [program, "--no-input", "--name", "t", *options, folder.as_uri()],
                env=environment,
                check=True,
                capture_output=True,
            )
            assert list(home.rglob("*.7z"))

        return work

    def ours(folder):
        home = rig.site().home
        return lambda: sh(f"GUMLEAF_KEEP_WARM_SECONDS=0 gumleaf --home {home} ingest {folder} --id t")

    for count, factor, runs in ((1000, 5, None), (10_000, 50, 1)):
        folder = rig.texts(count)
        [mine], [other] = rig.medians(lambda f=folder: ours(f)), rig.medians(lambda f=folder: theirs(f), runs=runs)
        verdict = "met" if other / mine >= factor else "MISSED"
        print(
            f"gumleaf ingest of {count:,} files: {mine:.3g} s; a3m: {other:.3g} s; {other / mine:.1f} times as fast, at least {factor}: {verdict}"
        )


def stored_2_gib(rig):
    site = rig.site()
    expect(site.ingest(rig.sip(rig.blobs(32, 64 * MIB))), "stored")
    [tar], out = site.stored_files("aip.tar"), site.folder / "out"

    def cold(work):
        evict(tar)  # The audit always reads from the disk, so openssl must too.
        return work

    def warm(work):
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        sh(f"cat {tar}")
        return work

    audits = (
        lambda: cold(lambda: expect(site.audit("bench")[0], "good")),
        lambda: cold(lambda: sh(f"openssl dgst -sha256 {tar}")),
    )
    row("Audit of 2 GiB", *rig.medians(*audits, clear=False), "openssl", 1.2)
    retrievals = (
        lambda: warm(lambda: expect(site.retrieve("bench", format="unpacked", to=out), "delivered")),
        lambda: warm(lambda: sh(f"tar -xf {tar} -C {out} && openssl dgst -sha256 {tar}")),
    )
    row("Retrieval of 2 GiB as a folder", *rig.medians(*retrievals, clear=False), "tar and openssl", 1.2)


def virus_scan(rig):
    # Without its cache, or clamd would scan each file only once in all the runs.
    with servers.clamd("AlertExceedsMax yes", "AlertEncrypted yes", "DisableCache yes") as (address, _):
        configuration = os.path.join(os.path.dirname(address), "clamd.conf")
        for name, folder in (
            ("10,000 files of 4 KB", rig.texts(10_000)),
            ("32 files of 16 MiB", rig.blobs(32, 16 * MIB)),
        ):
            sip = rig.sip(folder)

            def scan(folder=folder):
                command = f"{servers.program('clamdscan')} -c {configuration} --multiscan --quiet {folder}"
                return lambda: sh(command, env=servers.clamav_environment())

            def ours(sip=sip):
                site = rig.site(clamav__enabled=True, clamav__socket=address)
                return lambda: _is_clean(site.ingest(sip))

            on, off, alone = rig.medians(ours, lambda sip=sip: _ingest(rig, sip), scan)
            row(
                f"Ingest with clamd of {name}",
                on,
                off + alone,
                f"clamdscan ({alone:.3g} s) plus ingest without it",
                1.1,
            )


def _is_clean(result):
    assert (result.outcome, result.virus_scan) == ("stored", "clean")
