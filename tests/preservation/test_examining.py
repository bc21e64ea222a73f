"""Stored files are looked at again, and what is found lasts."""

from email.message import EmailMessage

import pytest

from gumleaf import SystemFault
from gumleaf.aip.reader import Reader
from gumleaf.model import ids
from gumleaf.repository import asset_lock
from tests.access.test_leaving import keep_house
from tests.deletion.traces import ask, lose_the_catalogue, traces
from tests.support import samples, servers
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import FILES, native, update
from tests.support.samples import halved, picture
from tests.support.site import codes, flip

LATE = b"a-marker-that-only-later-signatures-know"
CARRIER = FILES | {"macro.txt": b"Sub " + LATE}


def found(site, query):
    return [(hit.external_id, hit.path) for hit in site.search(query)]


@pytest.fixture
def signatures(site, start):
    """Sets what a real clamd knows, as an update of its database would."""

    def restart(*markers):
        address, _ = start(servers.clamd(markers=(servers.MARKER, *markers)))
        site.configure(clamav__socket=address)

    restart()
    return restart


def test_a_signature_that_comes_later_flags_the_asset_and_withholds_the_file_through_a_rebuild(site, signatures):
    assert site.store(native(CARRIER)).virus_scan == "clean"
    site.store(native(CARRIER, "twin"))
    assert [result.outcome for result in site.examine()] == ["unchanged", "unchanged"]
    waiting = site.retrieve("asset-1").path
    signatures(LATE)
    [result] = site.examine("asset-1")
    assert (result.outcome, [(p.code, p.path) for p in result.problems]) == ("changed", [("virus-found", "macro.txt")])
    assert (waiting.exists(), "gumleaf.examine.infected" in site.events) == (False, True)

    def assert_withheld():
        for options in ({}, {"file": "macro.txt"}, {"type": "simple_retrieve"}, {"type": "retrieveall"}):
            refused = site.retrieve("asset-1", **options)
            assert (refused.outcome, codes(refused.problems), refused.path) == ("restricted", ["virus-found"], None)
        assert site.retrieve("asset-1", file="letter.txt").outcome == "delivered"

    assert_withheld()
    assert (found(site, "signatures"), site.status().infected) == ([], 2)
    lose_the_catalogue(site)
    assert_withheld()
    site.rebuild()
    assert_withheld()
    assert [(a.virus_scan, a.version, a.revision) for a in site.list()] == [("infected", 1, 1)] * 2
    assert site.content(override="For the analyst") == CARRIER
    assert_valid_ocfl(site.home / "storage")
    site.edit("asset-1", remove="macro.txt")
    assert (site.content(), site.retrieve("asset-1", version=1).outcome) == (FILES, "restricted")
    signatures()
    assert [result.outcome for result in site.examine(all=True)] == ["changed"] * 2
    site.rebuild()
    assert (site.content(version=1), site.status().infected) == (CARRIER, 0)


@pytest.mark.parametrize("found_by", ["an examination", "a new SIP"])
def test_every_asset_with_the_infected_bytes_withholds_them_without_a_catalogue(site, signatures, found_by):
    for id in ("asset-1", "twin", "busy"):
        site.store(native(CARRIER, id))
    signatures(LATE)
    with site.repository.catalogue.lock(asset_lock(ids.asset_id("busy"))):
        site.examine("asset-1") if found_by == "an examination" else site.send(native(CARRIER, "new"))
    assert len(site.stored_files("findings.jsonl")) == 2
    keep_house(site)
    lose_the_catalogue(site)
    assert [site.retrieve(id).outcome for id in ("asset-1", "twin", "busy")] == ["restricted"] * 3


def test_a_virus_is_withheld_even_while_its_verdict_cannot_be_stored(site, signatures):
    site.configure(storage__locations=["./storage", "./second"]).store(native(CARRIER))
    (site.home / "second").rename(site.home / "away")
    signatures(LATE)
    [result] = site.examine()
    assert (result.outcome, codes(result.problems)) == ("unchecked", ["storage-unavailable", "virus-found"])
    assert site.retrieve("asset-1").outcome == "restricted"
    (site.home / "away").rename(site.home / "second")
    assert [result.outcome for result in site.examine()] == ["changed"]


def test_a_scanner_that_is_gone_is_an_error_and_no_result(site, clamd):
    site.configure(clamav__socket=clamd).store(native())
    with pytest.raises(SystemFault, match="clamd"):
        site.configure(clamav__socket=str(site.folder / "gone")).examine()


def test_there_is_a_commit_only_when_a_finding_changes_and_later_commits_keep_it(site, database):
    files = {"cut.jpg": halved(picture()), "good.png": picture("PNG")}
    site.configure(validation__enabled=False).store(native(files))
    site.store(native(files | FILES))
    [result] = site.configure(validation__enabled=True).examine()
    assert {(c.path, c.was, c.now) for c in result.changes} == {
        ("cut.jpg", "unchecked", "damaged"),
        ("good.png", "unchecked", "intact"),
    }
    assert (result.outcome, codes(result.problems), result.files) == ("changed", ["format-damaged"], 4)
    stored = site.stored_files()
    assert (site.examine(), [one.outcome for one in site.examine(all=True)]) == ([], ["unchanged"])
    assert site.stored_files() == stored
    assert site.send(native(files | FILES)).outcome == "duplicate"
    site.store(update(files | FILES))
    site.edit("asset-1", remove="letter.txt")
    for _ in ("as found", "after a rebuild"):
        for version in (1, 2, 3):
            assert [file.validity for file in site.show("asset-1", version).contents][:2] == ["damaged", "intact"]
        site.rebuild()
    assert [one.outcome for one in site.audit(all=True) if one.asset_id] == ["good"]
    assert [entry.outcome for entry in site.log() if entry.type == "examination"] == ["changed", "unchanged"]


def test_a_check_that_gives_up_takes_back_no_verdict(site):
    site.store(native({"a.pdf": samples.pdf("One")[:-30], "b.pdf": samples.pdf("Two")}))
    [result] = site.configure(parsers__max_seconds=0.001).examine()
    assert (result.outcome, [file.validity for file in site.files()]) == ("unchanged", ["damaged", "intact"])


def test_the_oldest_look_comes_first_and_new_assets_take_turns_with_those(site):
    for id in "abc":
        site.store(native(id=id))
    assert [site.examine(max_bytes=1)[0].external_id for _ in range(3)] == ["a", "b", "c"]
    site.examine("a")
    site.store(native(id="new"))
    assert [one.external_id for one in site.configure(parsers__max_seconds=61).examine()] == ["b", "new", "c", "a"]


@pytest.mark.usefixtures("without_parity")
def test_a_file_that_storage_has_lost_stops_only_itself(site):
    site.store(native())
    site.store(native(id="other"))
    [tar] = [path for path in site.stored_files("aip.tar") if site.show("asset-1").asset_id[9:] in str(path)]
    flip(tar, tar.read_bytes().find(FILES["letter.txt"]))
    damaged, other = site.examine()
    assert (damaged.outcome, [p.path for p in damaged.problems], other.outcome) == (
        "unchecked",
        ["letter.txt"],
        "unchanged",
    )
    assert (len(found(site, "barques")), site.status().damaged) == (2, 1)


def mail(words):
    message = EmailMessage()
    message["From"], message["Subject"] = "ada@example.org", "Oil"
    message.set_content(words, cte="base64")
    return message.as_bytes()


def test_search_finds_words_inside_files_and_shows_the_file_and_a_snippet(site, database):
    files = {
        "a.pdf": samples.pdf("The first page", "The cormorant dives at the mole"),
        "b.odt": samples.odt("Ein Sturmvogel über dem Hafen"),
        "c.html": b"<html><script>var hidden</script><body><p>A <b>gan</b>net</p><p>skua</p></body></html>",
        "d.eml": mail("A fulmar passed"),
        "e.txt": "Große Möwen über Föhr, täglich früh, müssen schön grüßen".encode("cp1252"),
        "f.txt": "Puffins\0 too".encode("utf-16"),
        "g.mbox": b"From ada Thu Jan  1 00:00:00 2026\n" + mail("A petrel passed"),
        "h.xml": b'<?xml version="1.0"?><alto><String CONTENT="Guillemot"/></alto>',
    }
    site.store(native(files))
    assert found(site, "cormorant") == []
    site.examine()
    site.store(update(files))
    site.rebuild()
    queries = ("cormorant", "sturmvogel", '"gannet skua"', "fulmar", "möwen", "text:puffin*", "petrel", "guillemot")
    assert [found(site, query) for query in queries] == [[("asset-1", path)] for path in files]
    [hit] = site.search('"the mole" better')
    assert (hit.field, hit.snippet) == ("text", "The first page The cormorant dives at the mole")
    assert found(site, "hidden OR title:cormorant OR (better -fulmar)") == []
    site.edit("asset-1", remove="a.pdf")
    assert (found(site, "cormorant"), found(site, "fulmar")) == ([], [("asset-1", "d.eml")])


def test_text_obeys_restrictions(site, database):
    site.add_collection("top", "Top")
    site.add_collection("sub", "Sub", "top")
    site.store(native(), collection="sub")
    site.examine("top")
    rhea = site.as_a_reader()
    for id in ("asset-1", "top"):
        site.restrict(id, "Closed")
        assert (found(rhea, "barques"), found(rhea, "text:*"), len(rhea.search("letters -barques"))) == ([], [], 1)
        site.restrict(id, lift=True)
        assert found(rhea, "barques") == [("asset-1", "scans/page 1.txt")]


@pytest.mark.parametrize("file", [None, "secret.pdf"])
def test_a_deletion_takes_text_and_findings_with_it(site, file):
    files = FILES | {"secret.pdf": samples.pdf(*["Marlinspike"] * 7), "kept.png": picture("PNG")}
    site.configure(validation__enabled=False).store(native(files))
    site.configure(validation__enabled=True).examine()
    assert len(traces(site.home, of=[b'"pages": 7', b"marlinspike"])) > 1
    request = ask(site, file=file)
    assert found(site, "marlinspike") == []
    assert site.approve_deletion(request).outcome == "deleted"
    assert traces(site.home, of=[b'"pages": 7', b"marlinspike", b"Marlinspike"]) == []
    assert_valid_ocfl(site.home / "storage")
    assert len(found(site, "barques")) == bool(file)
    site.rebuild()
    assert [one.path for one in site.files(validity="intact")] == (["kept.png"] if file else [])
    assert {one.outcome for one in site.audit(all=True)} == {"good"}


def test_a_clean_of_format_1_is_taken_back_when_the_scan_cannot_read_the_file(site, signatures, monkeypatch):
    assert site.store(native({"long.txt": b"x" * 5000, "short.txt": b"x"})).virus_scan == "clean"
    site.configure(clamav__max_file_size=4000)
    assert [result.outcome for result in site.examine(all=True)] == ["unchanged"]
    record = Reader.record
    monkeypatch.setattr(Reader, "record", lambda *args: record(*args).model_copy(update={"format_version": 1}))
    [result] = site.examine(all=True)
    assert [(one.path, one.was, one.now) for one in result.changes] == [("long.txt", "clean", "not_scanned")]
    assert [result.outcome for result in site.examine(all=True)] == ["unchanged"]
    assert site.show("asset-1").virus_scan == "partial"
    lose_the_catalogue(site)
    site.rebuild()
    assert site.show("asset-1").virus_scan == "partial"


def test_the_files_of_a_version_whose_record_is_damaged_are_still_examined(site):
    site.store(native({"old.txt": b"old"}))
    records = site.stored_files("record.json") + site.stored_files("*.parity")
    site.store(native({"new.txt": b"new"}))
    assert records
    for record in records:
        record.unlink()
    [result] = site.examine(all=True)
    assert (result.files, result.problems) == (2, [])


def test_taking_back_a_clean_does_not_release_a_virus_found_in_another_asset(site, signatures, monkeypatch):
    site.store(native(CARRIER))
    site.store(native(CARRIER, "twin"))
    signatures(LATE)
    site.examine("asset-1")
    record = Reader.record
    monkeypatch.setattr(Reader, "record", lambda *args: record(*args).model_copy(update={"format_version": 1}))
    site.configure(clamav__max_file_size=10)
    signatures()
    site.examine("twin")
    assert [site.retrieve(id).outcome for id in ("asset-1", "twin")] == ["restricted"] * 2
