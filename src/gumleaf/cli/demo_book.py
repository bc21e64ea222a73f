"""Draws a small book for the demo, as a digitisation would deliver it: scans, their text, and a METS."""

import hashlib
import math
import textwrap
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

_SIZE, _PAPER, _INK = (1700, 2400), "#f3ead3", "#2f2a22"
_PAGES = {
    "title": ("Title page", "", "A Pilot's Guide\nto Kap Muritz\n\n1911"),
    "p1": (
        "1",
        "The approach",
        "From the south, keep the lighthouse open of the headland until the church tower bears north by east. "
        "The bar has three fathoms at low water, and breaks in any wind from the west. A stranger should wait "
        "for the flood.",
    ),
    "p2": ("2", "", "Soundings off the cape, in fathoms."),
    "p3": (
        "3",
        "The harbour",
        "Anchor abreast of the customs shed, in mud. The ferry crosses at every hour and does not give way. "
        "Water can be had at the quay, and lamp oil from the keeper, if he can spare it.",
    ),
}
_METS = """<mets xmlns="http://www.loc.gov/METS/" xmlns:x="http://www.w3.org/1999/xlink" OBJID="{id}">
<dmdSec ID="about"><mdWrap MDTYPE="DC"><xmlData xmlns:dc="http://purl.org/dc/elements/1.1/">
<dc:title>A Pilot's Guide to Kap Müritz</dc:title><dc:creator>The Harbour Board</dc:creator><dc:date>1911</dc:date>
<dc:subject>Navigation</dc:subject><dc:description>An invented book, drawn by the demo.</dc:description>
</xmlData></mdWrap></dmdSec>
<fileSec><fileGrp USE="MASTER">{scans}</fileGrp><fileGrp USE="FULLTEXT">{texts}</fileGrp></fileSec>
<structMap TYPE="LOGICAL"><div TYPE="monograph" DMDID="about">
<div ID="one" LABEL="The approach"/><div ID="two" LABEL="The harbour"/></div></structMap>
<structMap TYPE="PHYSICAL"><div TYPE="physSequence">{pages}</div></structMap>
<structLink><smLink x:from="one" x:to="p1"/><smLink x:from="one" x:to="p2"/><smLink x:from="two" x:to="p3"/>
</structLink></mets>"""
_FILE = '<file ID="{0}-{1}" CHECKSUMTYPE="SHA-256" CHECKSUM="{3}"><FLocat LOCTYPE="URL" x:href="{0}/{2}"/></file>'
_PAGE = '<div ID="{0}" TYPE="page" ORDERLABEL="{1}"><fptr FILEID="scans-{0}"/><fptr FILEID="text-{0}"/></div>'


def write(folder: Path, id: str) -> Path:
    for kind in ("scans", "text"):
        (folder / kind).mkdir(parents=True)
    for name, (_, heading, text) in _PAGES.items():
        _drawn(name, heading, text).save(folder / f"scans/{name}.jpg", quality=90)
        (folder / f"text/{name}.txt").write_text(f"{heading}\n{text}".strip(), "utf-8")
    scans, texts = (
        "".join(_entry(folder / kind / f"{name}.{extension}") for name in _PAGES)
        for kind, extension in (("scans", "jpg"), ("text", "txt"))
    )
    pages = "".join(_PAGE.format(name, label) for name, (label, _, _) in _PAGES.items())
    (folder / "mets.xml").write_text(_METS.format(id=id, scans=scans, texts=texts, pages=pages), "utf-8")
    return folder


def _entry(file: Path) -> str:
    return _FILE.format(file.parent.name, file.stem, file.name, hashlib.sha256(file.read_bytes()).hexdigest())


def _drawn(name: str, heading: str, text: str) -> Image.Image:
    draw = ImageDraw.Draw(page := Image.new("RGB", _SIZE, _PAPER))
    if name == "title":
        draw.rectangle((150, 150, 1550, 2250), outline=_INK, width=6)
        draw.multiline_text((850, 1000), text, _INK, ImageFont.load_default(130), "mm", 50, "center")
        return page
    draw.text((200, 280), heading, _INK, ImageFont.load_default(96))
    draw.multiline_text((200, 480), textwrap.fill(text, 40), _INK, ImageFont.load_default(66), spacing=40)
    for depth in range(1, 13) if name == "p2" else ():
        line = [(x, 650 + depth * 115 + 70 * math.sin(x / 190 + depth / 3)) for x in range(200, 1501, 5)]
        draw.line(line, "#35607a", 3)
        for x, y in line[10::25]:
            draw.text((x, y + 8), str(depth + 2), _INK, ImageFont.load_default(16))
    return page
