"""Office files to PDF, by LibreOffice. Such a copy shows how a document looks, and is never lossless."""

import os
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

from gumleaf.parsers import text
from gumleaf.parsers.converters import saved_fields
from gumleaf.parsers.sources import Source
from gumleaf.parsers.validators import pdf
from gumleaf.parsers.validity import Properties, Refusal, Verdict, mapped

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
_SECONDS_EARLIER = ((400 * 24 + 7) * 60 + 11) * 60 + 13
"""So that the year, the month, the day and each part of the time are others."""


def program() -> str | None:
    return shutil.which("soffice") or shutil.which("libreoffice")


def write(source: str, copy: str, _target: str) -> str:
    if mapped(source)[:4] not in _STARTS:
        raise Refusal("only Office, OpenDocument, RTF and WordPerfect files can be converted to PDF")
    _lay_out(source, "document", copy)
    return " ".join(_run("--version").split()[:2])


def _lay_out(source: str, name: str, target: str, **environment: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        saved_fields.write_frozen(source, frozen := Path(folder, name + Path(source).suffix))
        _run("--convert-to", "pdf", "--outdir", f"{folder}/pdf", str(frozen), TMPDIR=folder, **environment)
        if not (made := Path(folder, "pdf", f"{name}.pdf")).exists():  # It exits with 0 all the same.
            raise Refusal("LibreOffice could not convert it")
        shutil.move(made, target)


def _run(*arguments: str, **environment: str) -> str:
    # The profile takes seconds to make, so it lasts as long as the helper's own folder.
    home = Path(tempfile.gettempdir(), "libreoffice")
    (home / "user").mkdir(parents=True, exist_ok=True)
    (home / "user/registrymodifications.xcu").write_text(_profile(), encoding="utf-8")
    command = [str(program()), f"-env:UserInstallation={home.as_uri()}", "--headless", "--norestore", *arguments]
    return subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=False).stdout


def _profile() -> str:
    items = "".join(
        f'<item oor:path="/org.openoffice.Office.{path}"><prop oor:name="{name}"><value>{value}</value></prop></item>'
        for path, values in _SETTINGS.items()
        for name, value in values.items()
    )
    return f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{items}</oor:items>'


def compare(source: str, copy: str) -> tuple[bool, str]:
    properties = Properties()
    try:
        pdf.check(copy, properties)
    except Verdict as verdict:
        raise Refusal(f"the PDF that LibreOffice wrote is not intact ({verdict})") from None
    if not properties["pages"]:
        raise Refusal("the PDF that LibreOffice wrote has no page")
    if _words_on_another_day(source) != text.extract("pdf", Source(copy, None, 0)).text:
        raise Refusal("it has a field, such as today's date, whose saved value LibreOffice does not show")
    return False, "It shows how LibreOffice lays the document out. It is a plain PDF, and no PDF/A."


def _words_on_another_day(source: str) -> str:
    """And under another name. That shows, in any format, whatever LibreOffice fills in by itself."""
    with tempfile.TemporaryDirectory() as folder:
        # A time zone is the one way to set a single program's clock. This is the smallest file of RFC 8536.
        zone = struct.pack(">4s16x6ii2B4s", b"TZif", 0, 0, 0, 0, 1, 4, -_SECONDS_EARLIER, 0, 0, b"OLD")
        Path(folder, "zone").write_bytes(zone)
        _lay_out(source, "other", again := f"{folder}/again.pdf", TZ=f":{folder}/zone")
        return text.extract("pdf", Source(again, None, 0)).text
