"""Invariant 9: damage or a virus that one part finds is known to all, and stays known."""

import builtins
import errno
import io
import os
import shutil

import pytest

from gumleaf.storage import disk
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import FILES, native, update
from tests.support.servers import MARKER
from tests.support.site import codes, flip

INFECTED = FILES | {"macro.bin": MARKER}


def figures(site, key):
    return dict(next(section.rows for section in site.report().figures.sections if section.key == key))


def failed_checks(site):
    return [check.message for check in site.doctor() if check.verdict == "failed" and check.service != "prefect"]


FINDERS = {
    "retrieval": lambda site: site.retrieve("c"),
    "one file": lambda site: site.retrieve("c", file="letter.txt"),
    "consistency check": lambda site: site.retrieve("c", "checkconsistency"),
    "resend": lambda site: site.configure(audit__repair=False).send(native(id="c")),
}


@pytest.mark.parametrize("finder", FINDERS)
@pytest.mark.parametrize("harmed", [["storage"], ["storage", "second"]], ids=["one copy", "every copy"])
@pytest.mark.usefixtures("without_parity")
def test_damage_shows_everywhere_at_once_and_is_audited_first(site, finder, harmed):
    site.configure(storage__locations=["./storage", "./second"])
    asset = [site.store(native(id=id)) for id in "abc"][-1]
    site.audit(all=True)
    for location in harmed:
        [tar] = [path for path in site.stored_files("aip.tar", location) if asset.asset_id[9:] in str(path)]
        flip(tar, tar.read_bytes().find(FILES["letter.txt"]))
    FINDERS[finder](site)
    shown = site.show("c")
    assert shown.audit_outcome == "damaged"
    assert {os.path.basename(copy.location) for copy in shown.copies if copy.outcome == "damaged"} == set(harmed)
    assert (site.status().damaged, figures(site, "audits")["Damaged"]) == (1, 1)
    assert "1 DAMAGED" in site.report().figures.headline
    assert ["c" in message.split(": ")[1] for message in failed_checks(site)] == [True]
    [first] = site.configure(audit__repair=True).audit(max_bytes=1)
    # The audit mends from an intact copy, or from the version that a resend has stored.
    mendable = len(harmed) == 1 or finder == "resend"
    assert (first.external_id, site.status().damaged) == ("c", 0 if mendable else 1)


def test_an_asset_that_a_retrieval_finds_gone_is_known_as_damaged(site):
    site.store(native())
    shutil.rmtree(site.stored_files("0=ocfl*")[0].parent)
    assert (site.retrieve("asset-1").outcome, site.status().damaged) == ("damaged", 1)


def test_a_virus_in_a_resent_sip_is_known_of_its_stored_twins(site, clamd, database):
    site.store(native(id="clean"))
    site.store(native(INFECTED))
    site.store(native({"same.bin": MARKER}, id="twin"))
    result = site.configure(clamav__socket=clamd).send(native(INFECTED))
    assert (result.outcome, "asset-1" in str(result.warnings)) == ("rejected", True)
    for _ in ("as learnt", "after a metadata update and a rebuild"):
        assert [asset.virus_scan for asset in site.list()] == ["infected", "not_scanned", "infected"]
        assert [file.path for file in site.show("asset-1").contents if file.scan == "infected"] == ["macro.bin"]
        assert (site.status().infected, figures(site, "scans")["Infected"]) == (2, 2)
        assert ["asset-1" in message for message in failed_checks(site)] == [True]
        assert site.audit(max_bytes=1)[0].external_id != "clean"
        site.send(update(INFECTED))
        site.rebuild()
    for options in ({}, {"type": "simple_retrieve"}, {"type": "retrieveall"}, {"file": "macro.bin"}):
        refused, forced = (site.retrieve("asset-1", **options, override=reason) for reason in (None, "To study it"))
        assert [(one.code, one.path) for one in refused.problems + forced.warnings] == [
            ("virus-found", "macro.bin")
        ] * 2
    assert site.retrieve("asset-1", file="letter.txt").warnings == []


def test_bytes_known_to_be_infected_stay_so_when_they_are_stored_again_unscanned(site, clamd):
    site.store(native(INFECTED))
    site.configure(clamav__socket=clamd).send(native(INFECTED))
    site.configure(clamav__enabled=False).store(native(INFECTED | {"more": b"1"}))
    assert site.show("asset-1").virus_scan == "infected"


def test_the_clean_verdict_on_a_duplicate_is_kept(site, clamd):
    site.store(native())
    assert site.configure(clamav__socket=clamd).send(native()).outcome == "duplicate"
    site.rebuild()
    shown = site.show("asset-1")
    assert (shown.virus_scan, {file.scan for file in shown.contents}) == ("clean", {"clean"})
    assert [event.outcome for event in shown.events if event.type == "virus check"] == ["not_scanned", "clean"]


@pytest.mark.parametrize("catalogue", ["older", "deleted"])
@pytest.mark.usefixtures("without_parity")
def test_the_scheduled_audit_and_doctor_find_what_the_catalogue_lacks(site, catalogue):
    site.store(native(id="known"))
    shutil.copy(site.home / "catalogue.db", site.folder / "backup")
    lost = site.store(native(id="lost"))
    site.store(update(id="known"))
    if catalogue == "older":
        shutil.copy(site.folder / "backup", site.home / "catalogue.db")
    else:
        (site.home / "catalogue.db").unlink()
        site.store(native(id="new"))
    flip(next(path for path in site.stored_files("aip.tar") if lost.asset_id[9:] in str(path)))
    assert ["gumleaf rebuild" in message for message in failed_checks(site)] == [True]
    assert [result.external_id for result in site.audit() if result.outcome == "damaged"] == ["lost"]
    assert site.show("known").revision == 2


def test_a_small_budget_gets_round_all_of_storage_in_several_audits(site):
    for id in "abc":
        site.store(native(id=id))
    (site.home / "catalogue.db").unlink()
    site.store(native(id="d"))
    assert [len(site.audit(max_seconds=0)) for _ in range(4)] == [1] * 4
    assert len(site.list()) == 4


@pytest.mark.usefixtures("without_parity")
def test_an_asset_too_damaged_to_be_catalogued_still_counts_as_damaged(site):
    site.store(native())
    flip(site.stored_files("record.json")[0])
    (site.home / "catalogue.db").unlink()
    site.store(native(id="new"))
    assert sorted(result.outcome for result in site.audit()) == ["damaged", "good"]
    assert site.status().damaged == 1


@pytest.fixture
def bad_sector(monkeypatch):
    """Makes the present inode of a file answer EIO, for good or for so many reads."""
    failing = {}

    class File(io.FileIO):
        def read(self, size=-1):
            inode = os.fstat(self.fileno()).st_ino
            if failing.get(inode, 0) > 0:
                failing[inode] -= 1
                raise OSError(errno.EIO, "Input/output error")
            return super().read(size)

    def spoil(path, reads=10**9):
        held.append(builtins.open(path, "rb"))  # noqa: SIM115  # So that no new file takes over the inode's number.
        failing[path.stat().st_ino] = reads

    held = []
    monkeypatch.setattr(disk.Path, "open", opening(File, disk.Path.open))
    yield spoil
    for file in held:
        file.close()


def opening(unbuffered, otherwise):
    return lambda path, mode="r", buffering=-1, *rest, **more: (
        unbuffered(path) if (mode, buffering) == ("rb", 0) else otherwise(path, mode, buffering, *rest, **more)
    )


@pytest.mark.parametrize("copy", ["storage", "second"])
def test_a_lasting_read_error_on_any_file_is_damage_and_is_repaired(site, bad_sector, copy):
    site.configure(storage__locations=["./storage", "./second"]).store(native())
    for file in site.stored_files(location=copy):
        bad_sector(file)
        assert site.content() == FILES
        [result] = site.audit()
        assert (result.outcome, [problem.path for problem in result.problems]) == ("repaired", [str(file)])
    assert [result.outcome for result in site.audit()] == ["good"]
    assert_valid_ocfl(site.home / copy, objects=1)


@pytest.mark.usefixtures("without_parity")
def test_a_read_error_is_damage_only_if_it_lasts_and_the_location_answers(site, bad_sector):
    site.store(native())
    [tar] = site.stored_files("aip.tar")
    bad_sector(tar, reads=1)
    assert [result.outcome for result in site.audit()] == ["good"]
    bad_sector(tar)
    assert site.retrieve("asset-1").outcome == "damaged"
    assert [(r.outcome, r.problems[0].path) for r in site.audit()] == [("damaged", str(tar))]
    for marker in site.home.glob("storage/gumleaf.json*"):
        bad_sector(marker)
    assert [result.outcome for result in site.audit()] == ["unchecked"]


@pytest.mark.parametrize("name", ["files.jsonl", "mets.xml", "record.json"])
@pytest.mark.usefixtures("without_parity")
def test_a_rebuild_keeps_what_storage_can_no_longer_tell(site, name):
    site.store(native())
    before = site.show("asset-1")
    flip(site.stored_files(name)[0])
    assert codes(site.rebuild().problems) == ["copy-damaged"]
    after = site.show("asset-1")
    assert (after.title, after.contents, after.versions) == (before.title, before.contents, before.versions)
    assert len(site.search("title:letters path:page")) == 1


def test_a_rebuild_keeps_the_repairs_of_a_location_that_is_away(site):
    site.configure(storage__locations=["./storage", "./second"]).store(native())
    flip(site.stored_files("aip.tar", "second")[0])
    site.audit()
    site.configure(storage__locations=["./storage"]).rebuild()
    assert [event.type for event in site.show("asset-1").events].count("recovery") == 1


@pytest.mark.usefixtures("without_parity")
def test_what_a_rebuild_could_not_read_is_catalogued_once_it_is_mended(site):
    site.store(native())
    flip(listing := site.stored_files("files.jsonl")[0])
    (site.home / "catalogue.db").unlink()
    site.rebuild()
    assert (site.show("asset-1").contents, site.status().damaged) == ([], 1)
    flip(listing)
    site.audit()
    assert ([file.path for file in site.show("asset-1").contents], site.status().damaged) == (sorted(FILES), 0)
