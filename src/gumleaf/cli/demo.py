"""`gumleaf demo`: a tour of a scratch archive, with a sample that it makes itself."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from gumleaf.api import Archive
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, fault
from gumleaf.cli import demo_book, output
from gumleaf.model.results import IngestOutcome, IngestResult
from gumleaf.service.server import listen

_ID = "urn:example:lighthouse-1"
_BOOK = "urn:example:pilots-guide"
_PRIVATE = "letters/1911-03-05.txt"
_SAMPLE = {
    "letters/1911-03-04.txt": "The lamp was lit at dusk. Wind from the south-west, and rising.\n",
    _PRIVATE: "Two barques passed at noon. Oil is running low.\n",
    "index.html": "<!DOCTYPE html>\n<html><head><title>Letters</title></head><body>Two letters.</body></html>\n",
}


def run(*, as_json: bool, show: bool) -> None:
    with (
        _without_the_users_settings(),
        tempfile.TemporaryDirectory(prefix="gumleaf-demo-") as scratch,
        Archive(f"{scratch}/archive") as archive,
    ):
        _tour(archive, Path(scratch), as_json)
        if show:
            archive.close()
            typer.secho("\nOpen the desk's link below, and choose a name and a password.", bold=True, err=True)
            _show(Home.at(archive.home))
    advice = "`gumleaf demo --show` keeps it open in a browser, at the desk and on its public site. " * (not show)
    typer.secho(f"\nThe scratch archive is removed. {advice}`gumleaf serve` starts your own.", bold=True, err=as_json)


def _show(home: Home) -> None:
    """In a new process, since `serve` forks, and this one has Prefect's threads."""
    with listen(0, "") as free:
        port = free.getsockname()[1]
    public = f'[public]\nurl = "http://127.0.0.1:{port}"\nname = "The Kap Müritz Archive"\n'
    home.settings_file.write_text(public, "utf-8")
    command = [sys.executable, "-P", "-m", "gumleaf", "--home", str(home.path), "serve"]
    command += ["--port", "0", "--desk-port", "0", "--public-port", str(port)]
    # On the user's own Prefect server, its worker would take the runs of their real archive.
    variables = {name: value for name, value in os.environ.items() if not name.upper().startswith("PREFECT_")}
    variables["PREFECT_HOME"] = str(home.prefect)
    with subprocess.Popen(command, env=variables, cwd=home.path, stdout=sys.stderr) as serving:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda received, _: serving.send_signal(received))
    if serving.returncode:
        raise typer.Exit(1)


@contextmanager
def _without_the_users_settings() -> Iterator[None]:
    """Variables could point the demo at a real archive's storage, catalogue or callback."""
    # GUMLEAF_HOME stays, because the key to a configured `gumleaf serve` is found through it.
    names = [name for name in os.environ if name.upper().startswith("GUMLEAF_") and name != "GUMLEAF_HOME"]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _tour(archive: Archive, scratch: Path, as_json: bool) -> None:
    def step(title: str) -> None:
        typer.secho(f"\n{title}", bold=True, err=as_json)

    def tell(result: IngestResult, expected: IngestOutcome) -> None:
        output.emit([result]) if as_json else output.ingested(result)
        typer.secho(f"  {' > '.join(result.states)}", dim=True, err=as_json)
        if result.outcome != expected:
            raise fault(Code.SYSTEM_ERROR, f"The demo expected {expected}, not {result.outcome}.")

    folder = scratch / "letters"
    for name, text in _SAMPLE.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)

    step("1. Pack a folder and ingest it. This first starts a temporary Prefect server.")
    tell(archive.ingest(archive.pack(folder, scratch / "letters.zip", _ID, "Letters")), "stored")

    step("2. Correct the title: a metadata update")
    tell(archive.edit(_ID, fields={"title": "Letters from the lighthouse at Kap Müritz"}), "metadata_updated")

    step("3. Add a letter: a new version, which stores only the new bytes")
    (letter := scratch / "1911-03-06.txt").write_text("The supply boat came.\n")
    tell(archive.edit(_ID, add={f"letters/{letter.name}": letter}), "migrated")

    step("4. Send a package that was damaged on its way: a rejection")
    damaged = archive.pack(folder, scratch / "damaged", "urn:example:lighthouse-2")
    (damaged / "content/letters/1911-03-05.txt").write_text("Two barques sank at noon. Oil is running low.\n")
    (damaged / "content/index.html").unlink()
    tell(archive.ingest(damaged), "rejected")

    step("5. Examine the files, and search inside them for: barques")
    archive.examine()
    hits = archive.search("barques")
    output.emit(hits) if as_json else output.table(hits, ["title", "path", "snippet"])

    step("6. Overwrite a word in the only stored copy. The audit mends it from parity.")
    [tar] = archive.home.glob("storage/**/v1/content/*/aip.tar")
    tar.write_bytes(tar.read_bytes().replace(b"dusk", b"dawn"))
    audits = archive.audit()
    output.emit(audits) if as_json else output.headline(audits[0].outcome, _ID)

    step("7. Retrieve version 1")
    dip = archive.retrieve(_ID, format="unpacked", version=1)
    output.emit([dip]) if as_json else output.retrieved(dip, _ID)
    is_back = dip.path and all((dip.path / "content" / name).read_text() == text for name, text in _SAMPLE.items())
    if not (hits and audits[0].outcome == "repaired" and is_back):
        raise fault(Code.SYSTEM_ERROR, "The demo did not get back what it had stored.")
    typer.echo("  The same bytes came back.", err=as_json)

    step("8. So far it is for staff. Put it into a collection for readers, hide one letter, and look as a reader.")
    archive.add_collection("lighthouse", "The lighthouse", audience="readers")
    archive.move(_ID, "lighthouse")
    archive.restrict(_ID, "The family has not agreed", path=_PRIVATE, hide=True)
    archive.add_user("rhea", "reader", with_token=False)
    seen = list((reader := archive.seen_by("rhea")).files(_ID))
    output.emit(seen) if as_json else output.table(seen, ["path", "format"])
    if not seen or _PRIVATE in (file.path for file in seen) or reader.search("barques"):
        raise fault(Code.SYSTEM_ERROR, "The demo's reader did not see what she should.")
    typer.echo("  The letter about the barques is not there, and her search does not find it.", err=as_json)

    step("9. Store a digitised book for the public, and find the page with the word: ferry")
    book = demo_book.write(scratch / "book", _BOOK)
    tell(archive.ingest(book, collection="lighthouse", audience="public"), "stored")
    archive.examine()
    pages = archive.search_files("ferry")
    output.emit(pages) if as_json else output.table(pages, ["path", "snippet"])
