"""An export, and what another archive makes of it."""

import io
import json
import os
import random
import shutil
import subprocess
import tarfile
from datetime import date
from pathlib import Path

import pytest
from lxml import etree
from PIL import Image
from typer.testing import CliRunner

from gumleaf import Archive
from gumleaf.access.exports import folder as folders
from gumleaf.access.exports.package import Builder
from gumleaf.base.problems import GumleafError, UnknownAsset, UsageError
from gumleaf.cli import app, demo_book
from gumleaf.flows.runtime.dispatching import carry_here
from gumleaf.flows.runtime.engine import replaced_by
from gumleaf.jobs import interruptions
from gumleaf.metadata import eark
from gumleaf.model.exports import MANIFEST
from gumleaf.operations import Export
from gumleaf.web.exports import at_the_desk
from tests.conftest import needed
from tests.deletion.traces import ask, lose_the_catalogue, traces
from tests.jobs.test_jobs import die
from tests.released.frozen import thawed
from tests.support import packages, servers
from tests.support.inbox import Killed
from tests.support.judges import assert_valid_ocfl, assert_valid_xml
from tests.support.packages import native
from tests.support.plain_engine import PlainEngine
from tests.support.site import Site, codes, flip
from tests.support.tape import Tape, go_on
from tests.web.desks import running

ODD_ID = '../Ōdd:id/with <all> & "more" ' + "x" * 300
LETTERS = {
    "a b.txt": b"Open",
    "a%20b.txt": b"Open too",
    "medical/zqpatient.txt": b"zqdiagnosis",
    "will.txt": b"zqwill",
    "will copy.txt": b"A copy of the last wishes",
    "nothing": b"",
    ".DS_Store": b"Listed, and so content",
    "METS.xml": b"<no-mets/>",
    "line\nbreak é.txt ": b"An odd name",
}


def stock(site):
    site.add_collection("fonds", "The fonds", audience="readers")
    site.add_collection("harbour", "Harbour <Board>", "fonds")
    site.add_collection("closed", "Closed series", "harbour")
    site.add_collection("empty", "Nothing yet", "closed", audience="staff")
    site.edit("harbour", fields={"description": "Two lines\nof text", "shelf mark": "H/1"})
    members = native(LETTERS, "letters")
    members["mets.xml"] = (
        members["mets.xml"]
        .replace(b'<file ID="F3"', b'<file GROUPID="will" USE="original" ID="F3"')
        .replace(b'<file ID="F4"', b'<file GROUPID="will" USE="access" ID="F4"')
    )
    site.store(members | {"content/an/empty folder": None}, "sip.tar", collection="harbour", fields={"creator": "Ada"})
    site.store(packages.bag(info="Contact-Name: Bo\n") | {"notes.txt": b"A tag file"}, id=ODD_ID, collection="closed")
    site.edit(ODD_ID, add={"more.txt": site.package({"more.txt": b"More"}, "more") / "more.txt"})
    site.store(native(id="lifted"), collection="harbour", fields={"access": "closed"}, audience="public")
    assert site.ingest(demo_book.write(site.folder / "book", "book"), collection="harbour").outcome == "stored"
    site.restrict("lifted", lift=True)
    site.restrict("closed", "zqdonor", until=date(2999, 1, 1))
    site.restrict("letters", "zqpatients", path="medical", hide=True)
    site.restrict("letters", "Probate", path="will.txt", until=date(2990, 5, 6))
    site.legal_hold("harbour", "A lawsuit")
    site.retain("letters", date(2500, 1, 1), "Statute")
    return site


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """An archive, and the export of all in it. No test changes either."""
    with replaced_by(PlainEngine()):
        site = stock(Site(tmp_path_factory.mktemp("exporting")))
        site.results = site.export("fonds", site.folder / "out", override="A transfer")
    assert {one.outcome for one in site.results} == {"exported"}
    site.out, site.packages = site.folder / "out", {one.external_id: one.package for one in site.results}
    return site


@pytest.fixture
def copy(made, tmp_path):
    return shutil.copytree(made.out, tmp_path / "copy")


@pytest.fixture
def other(site):
    return Site(site.folder / "other")


def outcomes(results):
    return {one.external_id: one.outcome for one in results}


def rights_of(site, id):
    shown = site.show(id)
    restrictions = sorted(
        (one.id, one.set_on, one.path, one.until, one.hides, one.reason) for one in shown.restrictions
    )
    return restrictions, sorted((one.id, one.set_on, one.until, one.reason) for one in shown.kept_by)


def files_of(site, id):
    found = [(one.path, one.sha256, one.modified, one.made_from) for one in site.show(id).contents]
    return found and [*found, packages.content(site.retrieve(id, format="tar", override="A test").path)]


def facts_of(site, id):
    shown = site.show(id)
    return [shown.title, shown.fields, shown.collection, shown.is_collection, *rights_of(site, id), *files_of(site, id)]


def delete(site, id, file=None):
    second = Archive(site.home, token=site.add_user("bo", "archivist").token)
    assert second.approve_deletion(site.request_deletion(id, "A mistake", file=file).request_id).outcome == "deleted"


def judged(*folders):
    with needed(servers.installed("eark/bin/python")) as python:
        judge = servers.ROOT / "tests/support/eark_judge.py"
        return json.loads(subprocess.run([python, "-I", judge, *folders], stdout=subprocess.PIPE, check=True).stdout)


def test_the_e_ark_validator_passes_every_package_and_no_broken_one(made, tmp_path):
    faults = {
        (eark.METS, 'TYPE="Mixed"', 'TYPE="Anything"'): ["CSIP2"],
        (eark.METS, 'LABEL="Metadata"', 'LABEL="Notes"'): ["CSIP88", "CSIP90"],
        (eark.REPRESENTATION_METS, "<FLocat", "<note/><FLocat"): ["XML-1"],
    }
    broken = [shutil.copytree(made.out / made.packages["letters"], tmp_path / str(one)) for one in range(4)]
    for package, (name, old, new) in zip(broken, faults, strict=False):
        (package / name).write_text((package / name).read_text().replace(old, new))
    (broken[-1] / eark.METS).unlink()
    whole = [made.out / one for one in made.packages.values()]
    assert judged(*whole, *broken) == [[]] * 8 + [*faults.values(), ["CSIPSTR4"]]


def test_another_system_finds_description_history_rights_and_parent(made, shared):
    package = made.out / made.packages["letters"]
    for name in (eark.HISTORY, eark.RIGHTS, eark.OBJECTS):
        assert_valid_xml((package / name).read_bytes(), shared / "schemas/premis-v3-0.xsd")

    def texts(name, path, within=package):
        return [one.text for one in etree.parse(within / name).iterfind(f".//{{*}}{path}")]

    assert (texts(eark.DUBLIN_CORE, "title"), texts(eark.DUBLIN_CORE, "creator")) == (["Letters"], ["Ada"])
    assert texts(eark.OTHER_FIELDS, "field", made.out / made.packages["harbour"]) == ["H/1"]
    assert {"ingestion", "restriction", "retention"} <= set(texts(eark.HISTORY, "eventType"))
    notes = {"For readers", "zqpatients", "Probate", "Legal hold: A lawsuit", "Retention: Statute"}
    assert set(texts(eark.RIGHTS, "otherRightsNote")) == notes
    assert texts(eark.OBJECTS, "relatedObjectIdentifierValue")[0] == "data/content/will.txt"
    [parent] = etree.parse(package / eark.METS).iterfind(".//{*}div[@LABEL='Parent']/{*}mptr")
    assert made.packages["harbour"].endswith(parent.get("{http://www.w3.org/1999/xlink}href").removeprefix("urn:uuid:"))
    odd = made.out / made.packages[ODD_ID]
    assert "zqdonor" in texts(eark.RIGHTS, "otherRightsNote", odd)
    assert (odd / eark.PROVENANCE / "submission/notes.txt").read_bytes() == b"A tag file"
    assert codes(next(one for one in made.results if one.external_id == ODD_ID).warnings) == ["earlier-revision"]


def test_an_empty_archive_gets_the_same_files_fields_hierarchy_and_rights(made, site, copy):
    for path in copy.rglob("*"):  # As on the way through a bucket.
        os.utime(path, (10**9, 10**9))
    (copy / made.packages["letters"] / eark.DATA / "content/an/empty folder").rmdir()
    shutil.make_archive(series := copy / made.packages["closed"], "zip", copy, series.name)
    shutil.rmtree(series)
    results = site.batch(copy, audience="public")
    assert outcomes(results) == dict.fromkeys(made.packages, "stored"), [one.problems for one in results]
    for id in made.packages:
        assert facts_of(site, id) == facts_of(made, id), id
        here, there = site.show(id), made.show(id)
        assert (here.audience, here.own_audience) == (there.audience, there.own_audience), id
    assert site.reading_room().book("book") == made.reading_room().book("book")
    assert all(one.checksums_verified > one.files for one in results)

    reader = Archive(site.home, token=site.add_user("rhea", "reader").token)
    assert not reader.search("zq*") and not reader.search("Probate")
    assert set(LETTERS) - set(packages.content(reader.retrieve("letters").path)) == {
        *("medical/zqpatient.txt", "will.txt", "will copy.txt"),
        ".DS_Store",  # It names what lies beside it.
    }
    assert reader.retrieve("lifted").outcome == "delivered"
    assert site.retrieve("letters", "checkconsistency", override="A test").outcome == "consistent"
    assert codes(site.request_deletion("book", "A mistake").problems) == ["deletion-refused"]
    assert_valid_ocfl(site.home / "storage")
    [again] = site.export("lifted", site.folder / "again")
    earlier = site.folder / "again" / again.package / eark.PROVENANCE / "submission/premis.xml"
    assert earlier.read_bytes() == (copy / again.package / eark.HISTORY).read_bytes()


def test_an_import_opens_nothing_that_nobody_has_asked_to_open(made, site, other):
    results = site.batch(made.out)
    assert {site.show(id).audience for id in made.packages} == {"staff"}
    assert {one.external_id for one in results if "audience-changed" in codes(one.warnings)} == {"fonds", "lifted"}
    site.edit("harbour", fields={"title": "Retitled here"})
    site.retain("letters", lift=True)
    again = outcomes(site.batch(made.out, audience="public"))
    assert (again.pop("lifted"), set(again.values())) == ("metadata_updated", {"duplicate"})
    assert [site.show(id).audience for id in ("book", "lifted")] == ["staff", "public"]
    site.set_audience("fonds", "public")
    assert [site.show(id).audience for id in ("book", "empty")] == ["public", "staff"]

    other.add_collection("open", "Open to all")
    other.configure(public__url="https://archive.example").set_audience("open", "public", masters=True)
    for id in ("fonds", "lifted"):
        other.ingest(made.out / made.packages[id], collection="open")
    assert (other.show("fonds").audience, other.show("lifted").public.masters) == ("readers", False)


def test_only_an_archivist_of_its_new_place_takes_an_export_in(made, site):
    site.add_collection("in", "Incoming", audience="readers")
    site.add_collection("own", "Another department")
    site.add_grant(site.add_user("dana", "depositor").name, "own", "archivist")
    dana, package = Archive(site.home, token=site.issue_token("dana").token), made.out / made.packages[ODD_ID]
    results = {one.external_id: codes(one.problems) for one in dana.batch(made.out, collection="in")}
    assert (results.pop("fonds"), {*map(tuple, results.values())}) == (["not-allowed"], {("not-found",)})
    assert codes(dana.ingest(package, collection="in").problems) == ["not-allowed"] and not site.list()
    assert dana.ingest(package, collection="own").outcome == "stored"
    shown = site.show(ODD_ID)
    assert [one.reason for one in (*shown.restrictions, *shown.kept_by)] == ["zqdonor", "A lawsuit"]


def test_a_package_by_itself_has_as_its_own_what_its_collections_gave_it(made, site):
    result = site.configure(access__default_audience="readers").ingest(made.out / made.packages[ODD_ID])
    assert (result.problems, result.external_id) == ([], ODD_ID) and "collection-kept" in codes(result.warnings)
    shown = site.show(ODD_ID)
    assert (shown.collection, shown.audience, site.collections()) == (None, "readers", [])
    assert [(one.set_on, one.until) for one in shown.restrictions] == [(ODD_ID, date(2999, 1, 1))]
    assert [(one.set_on, one.reason) for one in shown.kept_by] == [(ODD_ID, "A lawsuit")]


def test_nothing_is_changed_or_joined_that_merely_has_the_same_id(made, site):
    site.add_collection("harbour", "Another harbour", audience="public")
    site.add_collection("in", "Incoming")
    results = outcomes(site.batch(made.out, collection="in"))
    assert (results.pop("fonds"), results.pop("harbour"), set(results.values())) == ("stored", "held", {"rejected"})
    assert site.show("harbour").title == "Another harbour" and site.list() == []
    assert site.show("fonds").collection == "in"
    site.store(native({"other.txt": b"Other"}, "lifted"))
    site.store(native(id="closed"))
    assert site.ingest(made.out / made.packages["lifted"]).outcome == "held"
    assert codes(site.refuse(made.out / made.packages["closed"])) == ["id-taken"]


@pytest.mark.parametrize(
    ("path", "harm"),
    [
        (f"{eark.DATA}/content/will.txt", flip),
        (f"{eark.DATA}/content/added.txt", Path.touch),
        (eark.OWN_CURATION, Path.unlink),
        (eark.METS, Path.unlink),
        (eark.METS, lambda path: path.write_bytes(path.read_bytes()[:3000])),
        (eark.METS, lambda path: path.write_text(path.read_text().replace(">letters<", ">lettres<"))),
        (eark.METS, lambda path: path.write_text(path.read_text().replace("gumleaf state", "gumleaf stale"))),
    ],
)
def test_a_package_that_is_not_as_it_was_written_is_rejected(made, site, path, harm):
    harm((package := shutil.copytree(made.out / made.packages["letters"], site.folder / "package")) / path)
    assert site.refuse(package, id="letters")


def test_a_batch_says_what_the_export_lacks(made, site, copy):
    shutil.rmtree(copy / made.packages["closed"])
    shutil.copytree(copy / made.packages["letters"] / eark.DATA, copy / ".gumleaf-00000000-0000-4000-8000-000000000000")
    results = site.batch(copy, dry_run=True)
    lacking = {one.sip: codes(one.problems) for one in results if one.outcome != "valid"}
    expected = {"closed": ["file-missing"], "empty": ["not-found"], ODD_ID: ["not-found"]}
    assert len(results) == 8 and lacking == {made.packages[id]: found for id, found in expected.items()}
    with pytest.raises(GumleafError, match="one exported package"):
        site.batch(copy / made.packages["letters"])
    folders.begin(copy, made.results[0].asset_id)
    assert [codes(one.problems) for one in site.batch(copy, dry_run=True) if one.problems] == [["upload-unfinished"]]


def test_nothing_of_a_collection_whose_package_is_unreadable_is_stored_elsewhere(made, site, copy):
    (copy / made.packages["closed"] / eark.METS).write_bytes(b"")
    shutil.rmtree(book := copy / made.packages["book"])
    shutil.copytree(made.out / made.packages["book"] / eark.DATA / "content", book)
    lacking = {one.sip for one in site.batch(copy, dry_run=True) if one.outcome != "valid"}
    assert lacking == {made.packages[id] for id in ("closed", "empty", ODD_ID, "book")}


def test_an_export_in_a_bag_is_not_stored_without_its_rights(made, site):
    for folder, top in ((made.out, ""), (made.out, "out/"), (made.out / made.packages["letters"], "")):
        files = {
            f"{top}{path.relative_to(folder)}": path.read_bytes() for path in folder.rglob("*.*") if path.is_file()
        }
        plain = {path: data for path, data in files.items() if "/content/" not in path}
        assert codes(site.refuse(packages.bag(plain), id="bagged")) == ["request-invalid"]


def test_a_package_is_outdated_by_the_deletion_of_an_earlier_file(site):
    site.store(native({"a.txt": b"Stays", "old.txt": b"Goes"}))
    site.store(native({"a.txt": b"Stays", "b.txt": b"New"}), replace=True)
    site.export("asset-1", out := site.folder / "out")
    delete(site, "asset-1", "old.txt")
    [again] = site.export("asset-1", out)
    assert again.outcome == "exported" and b">deletion<" in (out / again.package / eark.HISTORY).read_bytes()


def test_earlier_values_that_are_to_be_erased_keep_an_asset_in(site):
    site.store(native(), fields={"creator": "Ottoline"})
    site.edit("asset-1", fields={"creator": "Ada"})
    ask(site, field="creator")
    assert [one.outcome for one in site.export("asset-1", site.folder / "out", override="Why")] == ["withdrawn"]


def test_a_deletion_takes_its_own_package_from_the_desk_whoever_finishes_it(site, monkeypatch):
    jobs = {}
    for id in ("goes", "stays"):
        site.store(native({"a.txt": f"zq{id}".encode()}, id))
        jobs[id] = site.submit(at_the_desk(site, id)).job_id
        carry_here(site._home, jobs[id])
    request = ask(site, "goes")
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr("gumleaf.preservation.erasing._Erasure._erase", lambda *_: die())
        site.approve_deletion(request)
    site.audit(all=True)
    assert site.deletions()[0].outcome == "deleted" and not traces(site.home, of=[b"zqgoes"])
    site.store(native(id="another"))
    delete(site, "another")
    assert b"zqstays" in b"".join(site.fetch_export(jobs["stays"]))


def test_what_is_restricted_leaves_only_with_a_logged_override(made, site):
    results = made.export("harbour", out := site.folder / "out")
    left_out = {one.external_id for one in results if one.outcome == "restricted" and one.problems}
    assert left_out == {"closed", "empty", ODD_ID, "letters"} and len(results) == 7
    written = b"".join(path.read_bytes() for path in out.rglob("*.*") if path.suffix in (".xml", ".json", ".jsonl"))
    assert not [word for word in (b"zq", b"Closed series", b"Nothing yet", b'"letters"') if word in written]
    overrides = [one for one in made.log() if one.type == "override" and "export" in one.detail]
    assert {one.external_id for one in overrides} == left_out and "A transfer" in overrides[0].detail
    deliveries = [one.outcome for one in made.log("letters") if one.detail.startswith("Type export")]
    assert sorted(deliveries) == ["delivered", "restricted"]
    assert any("left out 4 assets: 4 restricted" in str(one.warnings) for one in site.batch(out, dry_run=True))


def test_a_hidden_name_of_an_earlier_version_and_a_withdrawal_keep_an_asset_in(site):
    site.store(native())
    site.restrict("asset-1", "A name", path="letter.txt", hide=True)
    site.edit("asset-1", remove="letter.txt")
    assert [one.outcome for one in site.export("asset-1", site.folder / "out")] == ["restricted"]
    for file in ("letter.txt", None):
        request = site.request_deletion("asset-1", "A mistake", file=file)
        assert [one.outcome for one in site.export("asset-1", site.folder / "out", override="Why")] == ["withdrawn"]
        site.cancel_deletion(request.request_id)
    assert os.listdir(site.folder / "out") == [MANIFEST]


def test_an_archivist_of_a_department_exports_nothing_of_the_collections_above(made, site):
    for id in ("harbour", "closed", "empty", ODD_ID):
        site.ingest(made.out / made.packages[id])
    site.add_grant(site.add_user("kim", "guest").name, "closed", "archivist")
    kim = Archive(site.home, token=site.issue_token("kim").token)
    with pytest.raises(UnknownAsset):
        kim.export("harbour", site.folder / "refused")
    top, *_ = results = kim.export("closed", out := site.folder / "out", override="Ours")
    assert len(results) == 3 and not (site.folder / "refused").exists()
    assert eark.head_of(out / top.package).collection is None
    assert b"lawsuit" not in b"".join(path.read_bytes() for path in out.rglob("*.xml"))


def test_a_second_run_writes_what_has_changed_and_removes_nothing(site, other):
    site.add_collection("box", "Box")
    for id in ("same", "edited", "rotten", "closed", "moved", "annotated", "deleted"):
        site.store(native(id=id), collection="box")
    first = {one.external_id: site.folder / "out" / one.package for one in site.export("box", site.folder / "out")}
    site.edit("edited", fields={"title": "Better"})
    site.restrict("closed", "Since")
    site.move("moved", None)
    delete(site, "deleted")
    flip(first["rotten"] / eark.DATA / "content/letter.txt")
    (first["annotated"] / "notes.txt").write_text("Mine")
    results = site.export("box", site.folder / "out")
    assert sorted((one.external_id, one.outcome) for one in results) == [
        *(("annotated", "error"), ("annotated", "left_over"), ("box", "unchanged")),
        *(("closed", "left_over"), ("closed", "restricted"), ("deleted", "left_over"), ("edited", "exported")),
        *(("moved", "left_over"), ("rotten", "exported"), ("same", "unchanged")),
    ]
    assert set((site.folder / "out").iterdir()) == {*first.values(), site.folder / "out" / MANIFEST}
    stored = {one.external_id for one in other.batch(site.folder / "out") if one.outcome == "stored"}
    assert stored == {"box", "same", "edited", "rotten"} and other.show("edited").title == "Better"
    delete(other, "same", "letter.txt")
    of_it = [path for path in other.stored_files() if other.show("same").asset_id[-12:] in str(path)]
    assert of_it and not [path for path in of_it if b"letter.txt" in path.read_bytes()]
    before = site.stored_files()
    assert [site.ingest(first[id]).outcome for id in ("box", "edited")] == ["duplicate"] * 2
    assert site.stored_files() == before
    assert [one.outcome for one in other.export("box", site.folder / "out") if one.external_id == "edited"] == [
        "error",
        "left_over",
    ]


def test_only_a_folder_of_its_own_will_do(site):
    site.store(native())
    site.store(native(id="another"))
    site.export("another", site.folder / "taken")
    refused = [site.folder / "taken", site.folder / "sips", site.home / "gumleaf.toml", "s3://bucket/out", ""]
    for place in (*refused, *(site.home / name / "out" for name in ("storage", "inbox", "downloads"))):
        with pytest.raises(UsageError):
            site.export("asset-1", place)
    with pytest.raises(UsageError):
        site.export("asset-1", site.folder / "out", override=" ")
    with pytest.raises(UnknownAsset):
        site.export("never", site.folder / "out")
    with folders.taken(site.repository, site.folder / "out"), pytest.raises(GumleafError, match="Another export"):
        site.export("asset-1", site.folder / "out")
    assert not (site.folder / "out").exists()


def test_damage_is_reported_and_gives_no_package(without_parity, site):
    site.store(native())
    [tar] = site.stored_files("aip.tar")
    flip(tar, tar.read_bytes().index(b"Dear keeper"))
    [result] = site.export("asset-1", out := site.folder / "out")
    assert (result.outcome, "letter.txt" in [one.path for one in result.problems]) == ("damaged", True)
    assert os.listdir(out) == [MANIFEST] and folders.manifest_in(out).left_out == {"damaged": 1}


def test_a_restriction_that_comes_during_the_work_is_obeyed(site, monkeypatch):
    site.store(native())
    build = Builder.build
    monkeypatch.setattr(Builder, "build", lambda *given: (build(*given), site.restrict("asset-1", "Just now"))[0])
    assert [one.outcome for one in site.export("asset-1", site.folder / "out")] == ["restricted"]
    assert os.listdir(site.folder / "out") == [MANIFEST]


def test_a_killed_export_leaves_no_half_package_and_goes_on(site, other):
    site.add_collection("box", "Box")
    for id in "abc":
        site.store(native(id=id), collection="box")
    job = site.submit(Export("box", str(out := site.folder / "out")))
    dying = f"""
import os
from gumleaf.access.exports import folder
from gumleaf.base.home import Home
from gumleaf.flows.runtime.dispatching import carry_here
from gumleaf.flows.runtime.engine import replaced_by
from tests.support.plain_engine import PlainEngine
turns = iter(range(9))
folder.make_durable = lambda _: next(turns) == 2 and os.kill(os.getpid(), 9)
with replaced_by(PlainEngine()):
    carry_here(Home.at({str(site.home)!r}), {job.job_id!r})
"""
    assert subprocess.run([servers.BIN / "python", "-c", dying], cwd=servers.ROOT).returncode == -9
    assert sorted(one.outcome for one in other.batch(out)) == ["rejected", "stored", "stored"]
    done = {path: path.stat().st_ino for path in out.glob("[!.]*/METS.xml")}
    interruptions.note(site.repository.catalogue)
    carry_here(site._home, job.job_id)
    assert outcomes(site.job_result(job.job_id)[1]) == dict.fromkeys(("box", *"abc"), "exported")
    assert len(os.listdir(out)) == 5 and all(path.stat().st_ino == inode for path, inode in done.items())
    assert sorted(one.outcome for one in other.batch(out)) == ["duplicate", "duplicate", "stored", "stored"]


def test_cold_files_are_waited_for(site, bucket):
    cold = {"storage__cold_min_size": 100_000, "audit__cold_bytes_per_month": 0, "storage__cold": [bucket]}
    site.configure(storage__locations=["./storage", bucket], storage__later=[bucket], **cold)
    site.add_collection("box", "Box")
    site.store(native({"film.bin": (film := random.Random(1).randbytes(300_000))}), collection="box")
    site.replicate()
    max(site.stored_files("aip.tar"), key=lambda path: path.stat().st_size).write_bytes(b"")
    _, waiting = site.export("box", out := site.folder / "out")
    assert (waiting.outcome, site.job(waiting.job_id).outcome) == ("waiting", "waiting")
    assert not folders.manifest_in(out).is_finished
    Tape(bucket).finish()
    go_on(site, replicates=False)
    assert site.job(waiting.job_id).outcome == "done" and len(folders.manifest_in(out).packages) == 2
    assert [path.read_bytes() for path in out.rglob("film.bin")] == [film]


def test_the_desk_and_the_api_give_a_tar_to_the_asker_while_it_is_current(site, other):
    site.add_collection("box", "Box")
    site.store(native() | {"content/empty": None}, collection="box")
    site.restrict("asset-1", "Closed")
    with running(site) as desk:
        browser, api = desk.browser("archivist"), desk.api("archivist")
        assert "/asset/export" in browser.get("/asset/manage", params={"id": "box"}).text
        asked = {"params": {"id": "box"}, "data": {"csrf": browser.csrf}, "follow_redirects": True}
        page = browser.post("/asset/export", **asked).text
        assert "Save the packages" in page and "What is restricted was left out" in page
        assert desk.api("depositor").post("/assets/box/exports", json={}).status_code == 403
        assert api.post("/assets/box/exports", json={"to": str(site.folder / "out")}).status_code == 422
        answer = api.post("/assets/box/exports", json={"override": "A transfer"})
        assert [one["outcome"] for one in answer.json()["items"]] == ["exported"] * 2
        assert str(site.home) not in answer.text + page
        address = desk.url + answer.headers["Content-Location"]
        assert desk.api("admin").get(address).status_code == 404
        (tar := site.folder / "export (1).tar").write_bytes(api.get(address).raise_for_status().content)
        site.restrict("box", "Since")
        assert api.get(address).status_code == 410
    with tarfile.open(tar) as opened:
        assert any(one.isdir() and one.name.endswith("content/empty") for one in opened)
    assert codes(other.refuse(tar, id="all")) == ["request-invalid"]
    assert outcomes(other.batch(tar)) == {"box": "stored", "asset-1": "stored"}


@pytest.mark.parametrize(
    ("format_version", "ids"), [(1, ["bag-1", "letters", "maps", "photos"]), (2, ["pictures", "hdl:99/7", "crew"])]
)
def test_what_earlier_releases_stored_travels_too(site, other, format_version, ids):
    thawed(site, format_version)
    for number, id in enumerate(ids):
        [result] = site.export(id, folder := site.folder / str(number), override="A transfer")
        assert other.ingest(folder / result.package, audience="readers").outcome == "stored"
        here, there = other.show(id), site.show(id)
        assert (here.fields, here.audience, files_of(other, id)) == (there.fields, there.audience, files_of(site, id))
        assert {one.id for one in here.restrictions} == {one.id for one in there.restrictions}


def test_any_name_and_any_link_travels(site, other):
    names = [b"caf\xe9/\x83e.txt", b"caf\\xe9.txt", "é.txt".encode(), "e\u0301.txt".encode(), b"\xff empty/"]
    disk = packages.write(site.folder / "disk", {os.fsdecode(one): None if one[-1:] == b"/" else one for one in names})
    (disk / "links").mkdir()
    (disk / "links/inside").symlink_to(os.fsdecode(b"../caf\xe9"))
    (disk / "outside").symlink_to(site.folder / "elsewhere")
    os.mkfifo(disk / "pipe")
    assert site.accept(site.ingest(disk, "disk").ingest_id).outcome == "stored"
    [result] = site.export("disk", out := site.folder / "out")
    assert not [path for path in out.rglob("*") if path.is_symlink()] and judged(out / result.package) == [[]]
    assert outcomes(site.export("disk", out)) == {"disk": "unchanged"}
    assert outcomes(other.batch(out)) == {"disk": "stored"}

    def members(archive):
        with tarfile.open(archive.retrieve("disk", format="tar").path) as tar:
            wanted = (one for one in tar if one.name != "mets.xml")
            return {
                one.name: (one.isfile() and tar.extractfile(one).read(), one.linkname, "/" in one.name and one.mtime)
                for one in wanted
            }

    assert members(other) == members(site) and len(members(site)) >= 7
    (out / result.package / eark.DATA / "content/added").symlink_to("pipe")
    assert codes(other.refuse(out / result.package)) == ["file-unlisted"]


def test_moved_and_described_files_travel(site, other):
    pages = {f"{name}.png": picture(shade) for shade, name in enumerate("ba")}
    site.store({"METS.xml": foreign_book(pages), **pages}, id="book")
    site.restrict("book", "Closed", path="a.png")
    assert site.edit("book", move={"b.png": "scans/z.png", "a.png": "scans/y.png"}).outcome == "migrated"
    for path in ("scans", "scans/z.png"):
        site.edit("book", path=path, fields={"title": f"Of {path}"})
    site.export("book", site.folder / "out", override="A transfer")
    assert outcomes(other.batch(site.folder / "out")) == {"book": "stored"}
    assert facts_of(other, "book") == facts_of(site, "book")
    for path in ("scans", "scans/z.png"):
        here, there = other.description("book", path), site.description("book", path)
        assert (here.fields, here.original_path) == ({"title": [f"Of {path}"]}, there.original_path)
    assert here.original_path == "b.png" and "Cover" in str(other.reading_room().book("book"))
    assert other.reading_room().book("book") == site.reading_room().book("book")


def picture(shade):
    Image.new("L", (2, 2), shade).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def foreign_book(pages):
    labelled = '<div TYPE="page" LABEL="Cover"><fptr FILEID="F0"/></div><div TYPE="page"><fptr FILEID="F1"/></div>'
    mets = (
        packages.mets(pages, "", href=str)
        .decode()
        .replace("lmer:", "dc:")
        .replace("<structMap>", '<structMap TYPE="PHYSICAL">')
    )
    return mets.replace('<fptr FILEID="F0"/><fptr FILEID="F1"/>', labelled).encode()


def test_the_command_says_what_it_has_left_out(made, site):
    ran = CliRunner().invoke(
        app, ["export", "closed", "--to", f"{site.folder}/out"], env={"GUMLEAF_HOME": str(made.home)}
    )
    assert (ran.exit_code, "3 restricted" in ran.output, "--override" in ran.output) == (3, True, True)


def test_both_flows_run_on_prefect(live):
    live.add_collection("box", "Box")
    assert outcomes(live.export("box", live.folder / "out")) == {"box": "exported"}
    assert outcomes(Site(live.folder / "other").batch(live.folder / "out")) == {"box": "stored"}


def test_the_whole_archive_goes_to_another_even_if_the_catalogue_is_lost(site, other):
    site.add_collection("box", "A box")
    site.store(native(id="inside"), collection="box")
    for id in ("loose", "gone"):
        site.store(native({f"{id}.txt": id.encode()}, id))
    site.restrict("box", "An embargo")
    assert site.approve_deletion(ask(site, "gone")).outcome == "deleted"

    def exported(**options):
        return {one.external_id: one.outcome for one in site.export(None, site.folder / "out", **options)}

    assert exported() == {"box": "restricted", "inside": "restricted", "loose": "exported"}
    lose_the_catalogue(site)
    assert exported(override="A transfer") == {"box": "exported", "inside": "exported", "loose": "unchanged"}
    with pytest.raises(UsageError, match="export of something else"):
        site.export("loose", site.folder / "out")
    assert [one.outcome for one in other.batch(site.folder / "out")] == ["stored"] * 3
    assert (other.show("inside").collection, other.retrieve("inside").outcome) == ("box", "restricted")


@pytest.mark.parametrize("named", [[], ["box", "--all"]])
def test_the_command_exports_everything_only_when_told_to(site, named):
    ran = CliRunner().invoke(app, ["--home", str(site.home), "export", *named, "--to", str(site.folder / "out")])
    assert ran.exit_code == 2 and "either an id, or --all" in ran.output and not (site.folder / "out").exists()
