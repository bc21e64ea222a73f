"""An archive with one of each hidden state. Each name, field and content that is to be hidden has a marker word."""

import hashlib
import json
from typing import NamedTuple

from gumleaf import Archive
from gumleaf.catalogue import scans
from tests.deletion.traces import as_
from tests.support.packages import native

MEMBER = "attached.txt"
OPEN = {"zqopentext", "zqopentitle", "zqclosedname", "zqclosedfoldername", "zqinfectedname", "zqwithheldname"}
"""Every account may see these."""
OF_THE_DEPOSITOR = {"zqownid", "zqowntitle", "zqownname", "zqowntext"}
OF_THE_DEPARTMENT = {f"zqdept{part}" for part in ("id", "title", "field", "value", "name", "text")} | {"zqdeptreason"}
"""What its archivist sees. Its researcher's pass opens all but the reason."""
_RIGHTS = """<amdSec><rightsMD ID="RIGHTS"><mdWrap MDTYPE="PREMIS:RIGHTS"><xmlData>
<rightsStatement xmlns="http://www.loc.gov/premis/v3"><rightsBasis>Other</rightsBasis>
<otherRightsInformation><otherRightsBasis>Donor</otherRightsBasis><otherRightsNote>zqstatedreason</otherRightsNote>
</otherRightsInformation><rightsGranted><act>disseminate</act><restriction>Disallow</restriction></rightsGranted>
<linkingObjectIdentifier><linkingObjectIdentifierType>local</linkingObjectIdentifierType>
<linkingObjectIdentifierValue>content/stated.txt</linkingObjectIdentifierValue></linkingObjectIdentifier>
</rightsStatement></xmlData></mdWrap></rightsMD></amdSec>"""


class Subject(NamedTuple):
    """What someone who has guessed it would ask for."""

    id: str
    path: str = "cover.txt"
    version: int | None = None


def digest(word):
    return hashlib.sha256(_content(word)).hexdigest()


def _content(word):
    """A message, so that each has members, a thread and personal data."""
    head = (
        f"From: {word}@example.org\nMessage-ID: <1@x>\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=b\n"
    )
    parts = (f"--b\nContent-Type: text/plain; name={name}\n\n{word}\n" for name in ('""', MEMBER, f"{word}.txt"))
    return f"{head}\n{''.join(parts)}--b--\n".encode()


COVER = {"cover.txt": _content("zqopentext")}


def _files(state, folder=""):
    return {f"{folder}zq{state}name.txt": _content(f"zq{state}text")}


def _stored(site, state, **options):
    """An asset of which all is marked."""
    fields = {f"zq{state}field": f"zq{state}value"}
    site.store(native(_files(state), f"zq{state}id", f"zq{state}title"), fields=fields, **options)
    return Subject(f"zq{state}id", f"zq{state}name.txt")


def _with_file(site, state, folder, audience):
    """An open asset with one marked file."""
    members = native(COVER | _files(state, folder), f"with-{state}", "zqopentitle")
    if state in ("hiddenfile", "hiddenfolder", "withdrawnfile"):  # A link that leads outside would give its name away.
        link = {"role": "link", "path": "link", "mtime_ns": 0, "target": f"/home/{folder}zq{state}name.txt"}
        members["special-files.jsonl"] = json.dumps(link).encode()
    site.store(members, audience=audience)
    return Subject(f"with-{state}", f"{folder}zq{state}name.txt")


def stock(site, depositor_token, audience="readers"):
    """Returns the subjects by their states. What is open is for `audience`."""
    site.add_collection("open", "zqopentitle", audience=audience)
    site.add_collection("zqstaffboxid", "zqstaffboxtitle")
    site.add_collection("zqhiddenboxid", "zqhiddenboxtitle", "open")
    site.add_collection("department", "A department")
    made = {
        "restricted, in a department": _stored(site, "dept", collection="department"),
        "new": _stored(site, "new"),
        "for staff in an open collection": _stored(site, "staff", collection="open", audience="staff"),
        "in a collection for staff": _stored(site, "boxed", collection="zqstaffboxid"),
        "a collection for staff": Subject("zqstaffboxid"),
        "hidden": _stored(site, "hidden", collection="open"),
        "in a hidden collection": _stored(site, "below", collection="zqhiddenboxid", audience=audience),
        "withdrawn": _stored(site, "withdrawn", collection="open"),
        "deleted, and never open": _stored(site, "deleted"),
        "a hidden file": _with_file(site, "hiddenfile", "", audience),
        "a hidden folder": _with_file(site, "hiddenfolder", "zqhiddenfolderpath/deep/", audience),
        "a restricted file": _with_file(site, "closed", "", audience),
        "a restricted folder": _with_file(site, "closedfolder", "closed/", audience),
        "a withdrawn file": _with_file(site, "withdrawnfile", "", audience),
        "an infected file": _with_file(site, "infected", "", audience),
        "a removed file": _with_file(site, "removed", "", audience)._replace(version=1),
        "a depositor's": Subject("zqownid", "zqownname.txt"),
        "an earlier revision": Subject("retitled"),
        "open, in a collection for staff": Subject("apart"),
        "restricted by a collection for staff": Subject("withheld", "zqwithheldname.txt"),
        "restricted by its METS": Subject("stated", "stated.txt"),
    }
    site.add_collection("zqclosedboxid", "zqclosedboxtitle")
    Archive(site.home, token=depositor_token).ingest(site.package(native(_files("own"), "zqownid", "zqowntitle")))
    arrived = {"zqformerpath.txt": COVER["cover.txt"]}
    site.store(native(arrived, "apart", "zqopentitle"), collection="zqstaffboxid", audience=audience)
    site.edit("apart", move={"zqformerpath.txt": "cover.txt"})
    site.edit("with-hiddenfolder", path="zqhiddenfolderpath/deep", fields={"title": "zqfolderabout"})
    for state in ("hidden file", "hidden folder", "withdrawn file", "removed file"):
        site.edit(made[f"a {state}"].id, path=made[f"a {state}"].path, fields={"title": "zqfileabout"})
    site.edit("with-hiddenfile", path="cover.txt", fields={"title": "zqopentitle", "relation": "zqhiddenfilename.txt"})
    site.store(native(_files("withheld"), "withheld", "zqopentitle"), collection="zqclosedboxid", audience=audience)
    stating = native(COVER | {"stated.txt": b"zqstatedtext\n"}, "stated", "zqopentitle")
    stating["mets.xml"] = stating["mets.xml"].replace(b"<amdSec", _RIGHTS.encode() + b"<amdSec", 1)
    site.store(stating, collection="open")
    with as_(site, "zqarchivistname"):
        site.store(native(COVER, "retitled", "zqformertitle"), "zqpackagename.zip", collection="open")
        site.edit("retitled", fields={"title": "zqopentitle"})
        for state in ("hiddenfile", "withdrawnfile"):
            site.edit(f"with-{state}", fields={"source": f"Copied from zq{state}name.txt in 1950"})
    site.examine(all=True)
    with as_(site, "zqarchivistname"):
        site.edit("with-removed", remove=made["a removed file"].path)
        site.restrict("zqhiddenid", "zqreason", hide=True)
        site.restrict("zqhiddenboxid", "zqreason", hide=True)
        site.restrict("zqclosedboxid", "zqreason")
        site.legal_hold("zqclosedboxid", "zqreason")
        site.retain("apart", "2000-01-01", "zqreason")
        site.restrict("with-hiddenfile", "zqreason", path="zqhiddenfilename.txt", hide=True)
        site.restrict("with-hiddenfolder", "zqreason", path="zqhiddenfolderpath", hide=True)
        site.restrict("with-closed", "zqreason", path="zqclosedname.txt")
        site.restrict("with-closedfolder", "zqreason", path="closed")
        site.request_deletion("zqwithdrawnid", "zqreason")
        site.request_deletion("with-withdrawnfile", "zqreason", file="zqwithdrawnfilename.txt")
        request = site.request_deletion("zqdeletedid", "zqreason").request_id
    site.restrict("zqdeptid", "zqdeptreason")
    assert site.approve_deletion(request).outcome == "deleted"
    with site.repository.catalogue.writing() as connection:
        scans.record(connection, {digest("zqinfectedtext"): "infected"}, "A scanner", "Found later.")
    return made
