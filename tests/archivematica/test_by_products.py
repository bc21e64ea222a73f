import pytest
from sqlalchemy import select, update

from gumleaf import Archive
from gumleaf.catalogue import by_products
from gumleaf.catalogue.tables import files
from gumleaf.model.aip_layout import folders_of_by_products
from tests.archivematica.aips import BY_PRODUCTS, payload
from tests.archivematica.stand_in import uuid
from tests.support.packages import bag

ID = uuid(1)
HOLDINGS = {path: data for path, data in payload(ID).items() if path not in BY_PRODUCTS}


def assert_lists_only(archive, held):
    totals, top = (len(held), sum(map(len, held.values()))), Archive.folder(archive, ID)
    for listed in (archive.show(ID).contents, archive.files(), top.files):
        assert sorted(one.path for one in listed) == sorted(held)
    assert [(one.files, one.bytes) for one in (archive.show(ID), *archive.list())] == [totals] * 2
    assert [one.name for one in top.folders] == ["objects"]
    assert not any(archive.search(word) for word in ("zqformats", "zqchatter", "image/jpeg"))
    assert not archive.search("*", format="image/*") and archive.search("keeper")


def test_logs_and_thumbnails_come_back_but_are_no_holdings(site, database):
    site.store(bag(payload(ID), ""))
    site.examine(ID)
    assert site.search("Gales") and not site.search("Gales").notes
    assert [one.path[-8:] for one in site.search_files("zqchatter", all_versions=True)] == ["tool.txt"]
    for change in (lambda: None, lambda: site.edit(ID, fields={"title": "Beacon"}), site.rebuild):
        change()
        assert_lists_only(site, HOLDINGS)
    report = site.report()
    assert "3 files" in report.figures.holdings and "Log File" not in report.csv()
    assert site.content(ID) == payload(ID) and site.retrieve(ID, "checkconsistency").outcome == "consistent"
    assert site.retrieve(ID, file="logs/zqformats.log").outcome == "delivered"
    assert sorted(one.path for one in site.files(by_products=True)) == sorted(BY_PRODUCTS)

    site.restrict(ID, "Private", path="objects/log.txt", hide=True)
    reader = site.as_a_reader()
    assert [one.path for one in reader.files(by_products=True)] == sorted(BY_PRODUCTS)[:2]
    assert reader.show(ID).files == len(reader.files()) and not reader.search("zqformats")


def test_a_virus_or_given_bytes_are_found_in_a_log_too(site):
    site.store(bag(payload(ID), ""))
    log = site.files(by_products=True)[0]
    with site.repository.catalogue.writing() as connection:
        connection.execute(update(files).where(files.c.sha256 == log.sha256).values(scan="infected"))
    assert [one.path for one in (*site.files(risk="infected"), *site.files(sha256=log.sha256))] == [log.path] * 2


def test_an_upgrade_sets_apart_what_was_catalogued_before(site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(by_products, "set_apart", lambda *_: None)
        site.store(bag(payload(ID), ""))
    site.store({"logs/ship.log": b"A ship's log"}, id="other")
    assert site.show(ID).files == 6
    with site.repository.catalogue.writing() as connection:
        by_products.set_all_apart(connection)
        assert set(connection.scalars(select(files.c.path).where(files.c.is_by_product))) == BY_PRODUCTS.keys()
    assert (site.show(ID).files, site.show("other").files, site.search("zqformats")) == (3, 1, [])


@pytest.mark.parametrize(
    ("paths", "folders"),
    [
        ([f"aip/METS.{ID}.xml"], ["aip/logs/", "aip/thumbnails/"]),
        ([f"objects/METS.{ID}.xml", f"METS.{ID}.xml"], ["logs/", "thumbnails/"]),
        ([f"one/METS.{ID}.xml", f"two/METS.{ID}.xml"], []),
        ([f"disk/old/METS.{ID}.xml", "METS.of-a-book.xml"], []),
    ],
)
def test_only_an_aip_has_by_products(paths, folders):
    assert folders_of_by_products(paths) == folders
