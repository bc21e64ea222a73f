"""The PREMIS file of Enduro's bag, held to the rules by which Archivematica imports events."""

import hashlib

import pytest
from lxml import etree

from gumleaf.base.home import Home
from gumleaf.flows.enduro import Answer, preprocessing
from gumleaf.flows.runtime.engine import engine
from gumleaf.ingest.inbox.tickets import Decision
from tests.support import packages
from tests.support.judges import assert_valid_xml
from tests.support.packages import FILES, bag, native

SIP_ID = "0b9e7a52-6f0c-4d0e-9c55-3d1f6f1f7a10"
XSI_TYPE = "{http://www.w3.org/2001/XMLSchema-instance}type"


def preprocess(site, members, decision=None):
    root = site.folder / "shared"
    site.configure(enduro__shared_path=str(root))
    packages.write(root / "download/sip.zip", members)
    arguments = "download/sip.zip", SIP_ID, "sip.zip", Answer(decision), str(site.home)
    result = engine().invoke(preprocessing, Home.at(site.home), *arguments)
    assert result.bag, result.problems
    return root / result.bag


def identifiers(element, name):
    return [tuple(part.text for part in found) for found in element.iterfind(f"{{*}}{name}")]


def imported(made):
    """The outcome of each type of event, by the file's path below `data/objects`. One broken rule loses them all."""
    root = etree.parse(made / "data/metadata/premis.xml").getroot()
    files = [element for element in root.iterfind("{*}object") if element.get(XSI_TYPE) == "premis:file"]
    assert files, "only the type with this very prefix is looked for"
    events = {identifiers(event, "eventIdentifier")[0]: event for event in root.iterfind("{*}event")}
    agents = {identifiers(agent, "agentIdentifier")[0] for agent in root.iterfind("{*}agent")}
    acting = [identifiers(event, "linkingAgentIdentifier") for event in events.values()]
    assert all(acting) and {agent for each in acting for agent in each} == agents
    assert not root.findall("{*}event/{*}linkingObjectIdentifier"), "a link to anything but a file is an error"
    outcomes, linked = {}, set()
    for file in files:
        name = file.findtext("{*}originalName").strip()
        assert (made / name).is_file(), "files are registered by their paths in the bag, before it is taken apart"
        own = identifiers(file, "linkingEventIdentifier")
        linked.update(own)
        found = {events[key].findtext("{*}eventType"): events[key].findtext(".//{*}eventOutcome") for key in own}
        assert own and len(found) == len(own)
        outcomes[name.removeprefix("data/objects/")] = found
    assert linked == set(events)
    return outcomes


AWKWARD = FILES | {"a & b/ <c> 100%.txt": b"marks", "space at the end ": b"renamed in the bag"}


@pytest.mark.parametrize("members", [native(), bag(), AWKWARD], ids=["native", "bag", "plain"])
def test_archivematica_can_import_the_events_for_every_file(site, members):
    made = preprocess(site, members)
    outcomes = imported(made)
    assert set(outcomes) == {path for path, data in packages.read(made / "data/objects").items() if data is not None}
    expected = {
        "virus check": "not_scanned",
        "message digest calculation": "success",
        "format identification": "success",
    }
    assert all(found.items() >= expected.items() for found in outcomes.values())


def test_the_file_is_valid_premis(site, shared):
    assert_valid_xml(
        (preprocess(site, AWKWARD) / "data/metadata/premis.xml").read_bytes(), shared / "schemas/premis-v3-0.xsd"
    )


def test_each_file_gets_its_own_verdict_of_the_virus_check(site, clamd):
    site.configure(clamav__socket=str(clamd), clamav__max_file_size=100)
    outcomes = imported(preprocess(site, {"small.txt": b"tide", "large.txt": b"tide " * 100}))
    assert {path: found["virus check"] for path, found in outcomes.items()} == {
        "small.txt": "clean",
        "large.txt": "not_scanned",
    }


@pytest.mark.parametrize("laid_out", [dict, native, bag, lambda files: packages.below("top", native(files))])
def test_an_accepted_mismatch_is_recorded_for_that_file_alone(site, laid_out):
    files = {"a.txt": b"edited", "a.txt.md5": hashlib.md5(b"first").hexdigest().encode(), "b.txt": b"tide"}
    outcomes = imported(preprocess(site, laid_out(files), Decision(accepted=True, by="Ada")))
    assert {path for path, found in outcomes.items() if found.get("fixity check") == "fail"} == {"a.txt"}
    assert all(found["appraisal"] == "accepted" for found in outcomes.values())
