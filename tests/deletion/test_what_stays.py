"""All that was not to be deleted stays as it was, and the asset goes on."""

import shutil

import pytest

from gumleaf import Archive
from gumleaf.aip import history
from gumleaf.base.problems import MAX_LISTED
from gumleaf.base.spill import Spool
from gumleaf.ingest import provenance, storing
from gumleaf.preservation import recovery
from gumleaf.sip.kinds import archivematica
from tests.deletion.traces import FIRST, NAME, SECOND, SECRET, ask, lose_the_catalogue, stock, traces, without_it
from tests.released.holdings_1 import CONTENTS
from tests.released.test_format_1 import frozen  # noqa: F401
from tests.sip.test_archivematica import EMBARGO, transfer, without_its_kind
from tests.support.judges import assert_valid_bag, assert_valid_ocfl
from tests.support.packages import FILES, bag, native
from tests.support.site import codes


def delete(site, id="asset-1", file=NAME):
    result = site.approve_deletion(ask(site, id, file=file))
    assert result.outcome == "deleted", result
    return result


def add(site, path, data=b"Added"):
    (source := site.folder / "added").write_bytes(data)
    result = site.edit("asset-1", add={path: source})
    assert result.outcome == "migrated", result.problems


def test_an_asset_goes_on_when_the_sip_that_its_edits_began_with_is_erased(site):
    site.configure(storage__locations=["./storage", "./second"], storage__parity=False)
    site.store(native({NAME: SECRET}) | {"content/empty": None, ".DS_Store": b"Beside the content"})
    add(site, "kept.txt")
    delete(site)
    assert site.content() == {"kept.txt": b"Added", "empty": None}
    assert site.ingest(site.retrieve("asset-1", premis=True).path).outcome == "duplicate"
    for type in ("fullmetadata", "simple_retrieve", "retrieveall"):
        assert site.retrieve("asset-1", type).outcome == "delivered"
    assert [one.outcome for one in site.configure(storage__parity=True).audit()] == ["good"]
    assert site.edit("asset-1", fields={"title": "Edited"}).outcome == "metadata_updated"
    add(site, "more.txt", b"More")
    site.promote(site.home / "second")
    assert [change.path for change in site.diff("asset-1", 2, 3)] == ["more.txt"]
    site.export_sheet(sheet := site.folder / "sheet.csv", "asset-1")
    sheet.write_bytes(sheet.read_bytes().replace(b"Edited", b"From a sheet"))
    assert ([one.outcome for one in site.edit_sheet(sheet)], site.status().damaged) == (["metadata_updated"], 0)
    delete(site, file="more.txt")
    assert (site.retrieve("asset-1", "checkconsistency").outcome, traces(site.home)) == ("consistent", [])
    assert_valid_ocfl(site.home / "second", objects=1)


def test_an_asset_whose_first_version_is_erased_is_still_its_depositors(site):
    depositor = Archive(site.home, token=site.add_user("dora", "depositor").token)
    for files in ({NAME: SECRET}, FIRST):
        depositor.ingest(site.package(native(files)))
    delete(site)
    assert depositor.ingest(site.package(native(without_it(SECOND)))).outcome == "migrated"
    delete(site, file=None)
    site.accept(site.send(native()).ingest_id)
    assert codes(depositor.ingest(site.package(native(title="Mine"))).problems) == ["asset-of-another"]


def test_another_file_that_has_one_of_its_names_keeps_its_label_and_its_restriction(site):
    site.store(native(FIRST | {"copy.txt": FIRST[NAME]}))
    files = FIRST | {"copy.txt": b"Other bytes", "public/diagnosis.txt": b"Others again"}
    site.store(native(files, title="diagnosis.txt", extra=forbidding("copy.txt")))
    assert site.deletions() == [] and len(site.show("asset-1").restrictions) == 1
    delete(site)
    assert (site.retrieve("asset-1", file="copy.txt").outcome, site.show("asset-1").title) == (
        "restricted",
        "diagnosis.txt",
    )


def forbidding(path=""):
    link = (
        "<linkingObjectIdentifier><linkingObjectIdentifierType>local</linkingObjectIdentifierType>"
        f"<linkingObjectIdentifierValue>{path}</linkingObjectIdentifierValue></linkingObjectIdentifier>"
    )
    return (
        '<amdSec><rightsMD ID="R"><mdWrap MDTYPE="PREMIS:RIGHTS"><xmlData>'
        '<rightsStatement xmlns="http://www.loc.gov/premis/v3"><rightsBasis>Donor</rightsBasis>'
        "<rightsGranted><act>disseminate</act><restriction>Disallow</restriction></rightsGranted>"
        f"{link if path else ''}</rightsStatement></xmlData></mdWrap></rightsMD></amdSec>"
    )


def test_an_empty_file_does_not_take_other_empty_files_with_it(site):
    site.store(native(FILES | {NAME: b"", "blank.txt": b""}))
    request = ask(site, file=NAME)
    assert (site.deletions()[0].files, len(site.search("blank.txt")), len(site.search("diagnosis"))) == ([NAME], 1, 0)
    assert (site.approve_deletion(request).outcome, site.content()) == ("deleted", FILES | {"blank.txt": b""})


def test_the_result_says_that_a_depositors_own_lists_may_name_the_file(site):
    site.store(bag(FIRST))
    assert "manifest" in " ".join(delete(site, "bag-1").out_of_reach)
    assert [path.name for path in traces(site.home) if path.suffix != ".parity"] == ["aip.tar"]
    assert (site.content("bag-1"), traces(site.home, of=[SECRET])) == (FILES, [])


def test_the_full_list_of_an_ingests_problems_goes_too(site):
    site.store(native(FIRST))
    site.refuse(native(FIRST) | {f"content/diagnosis-{number}.txt": b"Unlisted" for number in range(MAX_LISTED + 1)})
    assert traces(site.home / "reports")
    delete(site, file=None)
    assert traces(site.home) == []


def test_a_withdrawn_file_cannot_be_had_in_another_way(site):
    ask(stock(site), file=NAME)
    lose_the_catalogue(site)
    site.rebuild()
    for path in (f"content/{NAME}", f"./{NAME}", f"/{NAME}", "private", "private/", "content/private", ".", "/"):
        assert site.retrieve("asset-1", file=path).outcome in ("withdrawn", "not_found"), path
    assert site.retrieve("asset-1", file=NAME, range="0-5").outcome == "withdrawn"
    assert (site.search("diagnosis", field="path"), site.search("private"), len(site.files("asset-1"))) == ([], [], 3)


def test_files_of_the_first_format_are_deleted_and_the_rest_is_exact(frozen):  # noqa: F811
    for id in ("letters", "bag-1"):
        delete(frozen, id, "letter.txt")
    delete(frozen, "photos", "odd name ")
    delete(frozen, "maps", None)
    lose_the_catalogue(frozen)
    assert frozen.rebuild().problems == []
    for (id, version), files in CONTENTS.items():
        if id != "maps":
            kept = {path: data for path, data in files.items() if path not in ("letter.txt", "odd name ")}
            assert frozen.content(id, version=version) == kept
            assert frozen.retrieve(id, "checkconsistency", version=version).outcome == "consistent"
            assert_valid_bag(frozen.aip(id, version=version))
    assert {result.outcome for result in frozen.audit(all=True)} == {"good"}
    assert_valid_ocfl(frozen.home / "second", objects=4)


@pytest.mark.parametrize("promoted", ["before", "after"])
def test_the_primary_changes_while_a_copy_is_away(site, promoted):
    stock(site.configure(storage__locations=["./storage", "./second", "./third"]))
    away = site.home / ("storage" if promoted == "before" else "third")
    away.rename(site.folder / "away")
    if promoted == "before":
        site.promote(site.home / "second")
    assert site.approve_deletion(ask(site, file=NAME)).outcome == "pending"
    if promoted == "after":
        site.promote(site.home / "second")
    (site.folder / "away").rename(away)
    recovery.recover(site.repository)
    assert ([one.outcome for one in site.deletions()], traces(site.home)) == (["deleted"], [])
    assert (site.content(), {result.outcome for result in site.audit()}) == (without_it(SECOND), {"good"})
    assert not list(site.home.glob("*/gumleaf-deletion_*"))


def test_without_room_to_store_the_rest_again_nothing_is_decided(site, monkeypatch):
    request = ask(stock(site), file=NAME)
    full = shutil.disk_usage(site.home)._replace(free=100)
    with monkeypatch.context() as patched:
        patched.setattr(shutil, "disk_usage", lambda _: full)
        assert site.approve_deletion(request).outcome == "refused"
    assert (site.cancel_deletion(request).outcome, site.content()) == ("cancelled", SECOND)


def test_an_asset_of_which_every_inventory_was_lost_is_called_deleted(site, without_parity):
    for path in stock(site).stored_files("inventory.json"):
        path.unlink()
    delete(site, file=None)
    assert (site.retrieve("asset-1").outcome, traces(site.home)) == ("deleted", [])


@pytest.mark.parametrize("has_a_later_version", [False, True])
def test_rights_of_the_first_format_outlast_the_file_that_stated_them(site, monkeypatch, has_a_later_version):
    for_version, sent = provenance.for_version, transfer(rights=EMBARGO)
    with monkeypatch.context() as patch:
        patch.setattr(archivematica, "sections", lambda *_: Spool())
        patch.setattr(provenance, "for_version", lambda *a: for_version(*a).model_copy(update={"format_version": 1}))
        patch.setattr(storing, "next_version", lambda *a: without_its_kind(history.next_version(*a)))
        site.configure(storage__parity=False).store(sent, id="t")
        if has_a_later_version:
            site.store(transfer(), id="t")
    site.configure(storage__parity=True).audit()
    site.rebuild()
    before = site.show("t").restrictions
    assert before and not site.stored_files("curation.xml")
    delete(site, "t", "metadata/rights.csv")
    assert "curation.xml" in site.repository.find(site.repository.locations(), site.show("t").asset_id).head.files
    lose_the_catalogue(site)
    assert (site.rebuild().problems, site.show("t").restrictions) == ([], before)
    assert (site.retrieve("t").outcome, [one.outcome for one in site.audit()]) == ("restricted", ["good"])
    assert_valid_ocfl(site.home / "storage", objects=1)
