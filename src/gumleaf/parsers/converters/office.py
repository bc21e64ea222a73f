"""Office files to PDF, by LibreOffice. Such a copy shows how a document looks, and is never lossless."""

import os
import shutil
import subprocess
from pathlib import Path

from gumleaf.parsers.validators import pdf
from gumleaf.parsers.verdicts import Properties, Refusal, Verdict, mapped

_STARTS = (b"PK\3\4", b"\xd0\xcf\x11\xe0", b"{\\rt", b"\xffWPC")
"""LibreOffice takes any other file for text."""
_SETTINGS = {
    "Common/Security/Scripting": {
        "BlockUntrustedRefererLinks": "true",
        "DisableMacrosExecution": "true",
        "DisableActiveContent": "true",
    },
    "Common/Filter/PDF/Export": {"UseLosslessCompression": "true", "ReduceImageResolution": "false"},
    # Each has a number of its own for "never".
    "Writer/Content/Update": {"Link": "2"},
    "Calc/Content/Update": {"Link": "1"},
}


def program() -> str | None:
    return shutil.which("soffice") or shutil.which("libreoffice")


def write(source: str, copy: str, _target: str) -> str:
    if mapped(source)[:4] not in _STARTS:
        raise Refusal("only Office, OpenDocument, RTF and WordPerfect files can be converted to PDF")
    # The profile takes seconds to make, so it lasts as long as the folder.
    home = Path(copy).parent / f"libreoffice-{os.getpid()}"
    (home / "user").mkdir(parents=True, exist_ok=True)
    (home / "user/registrymodifications.xcu").write_text(_profile(), encoding="utf-8")
    command = [str(program()), f"-env:UserInstallation={home.as_uri()}", "--headless", "--norestore"]
    environment = os.environ | {"HOME": str(home), "TMPDIR": str(home)}
    subprocess.run([*command, "--convert-to", "pdf", "--outdir", str(home), source], env=environment, check=False)
    if not (made := home / f"{Path(source).stem}.pdf").exists():  # It exits with 0 all the same.
        raise Refusal("LibreOffice could not convert it")
    made.rename(copy)
    version = subprocess.run([*command, "--version"], env=environment, capture_output=True, text=True, check=False)
    return " ".join(version.stdout.split()[:2])


def _profile() -> str:
    items = "".join(
        f'<item oor:path="/org.openoffice.Office.{path}"><prop oor:name="{name}"><value>{value}</value></prop></item>'
        for path, values in _SETTINGS.items()
        for name, value in values.items()
    )
    return f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{items}</oor:items>'


def compare(_source: str, copy: str) -> tuple[bool, str]:
    properties = Properties()
    try:
        pdf.check(copy, properties)
    except Verdict as verdict:
        raise Refusal(f"the PDF that LibreOffice wrote is not intact ({verdict})") from None
    if not properties["pages"]:
        raise Refusal("the PDF that LibreOffice wrote has no page")
    return False, "It shows how LibreOffice lays the document out. It is a plain PDF, and no PDF/A."
