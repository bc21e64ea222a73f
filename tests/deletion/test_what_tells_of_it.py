"""What tells of a hidden or deleted file from elsewhere: litter, links, earlier values, and copies in a zip."""

import pytest
from typer.testing import CliRunner

from gumleaf.cli import app
from tests.deletion.traces import traces
from tests.ingest.test_moves import approve, closed, deleted, move, paths
from tests.support import disks
from tests.support.packages import bag, below, native, update, write

FILES = {"secret/Yorick.txt": b"Alas.", "secret/b.txt": b"B", "open/secret/c.txt": b"C", "d.txt": b"D"}
OF_THE_FILE = {"secret/._Yorick.txt": b"fork", "secret/Thumbs.db": b"<thumbs>", "secret/.DS_Store": b"<names>"}
OF_THE_FOLDER = {"secret/._b.txt": b"<b>", "secret/._lost": b"<lost>", "._secret": b"<own>", ".DS_Store": b"<top>"}
OF_OTHERS = {"._d.txt": b"<d>", "open/secret/Thumbs.db": b"<other thumbs>", "open/secret/._c.txt": b"fork"}
LITTER = OF_THE_FILE | OF_THE_FOLDER | OF_OTHERS


def kept(site):
    """Which litter the stored tars still have, by its bytes."""
    stored = b"".join(path.read_bytes() for path in site.stored_files("aip.tar"))
    return {path for path, data in LITTER.items() if data != b"fork" and data in stored}


def without_forks(*groups):
    return {path for group in groups for path, data in group.items() if data != b"fork"}


def in_a_twin_tree(top):
    twins = {f"__MACOSX/{top}{path}": data for path, data in LITTER.items() if "._" in path}
    return twins | {top + path: data for path, data in LITTER.items() if "._" not in path}


@pytest.mark.parametrize(
    "members",
    [
        FILES | LITTER,
        FILES | in_a_twin_tree(""),
        below("gift", bag(FILES)) | in_a_twin_tree("gift/data/"),
        bag(FILES) | below("data", LITTER),
        below("gift", native(FILES)) | in_a_twin_tree("gift/content/"),
    ],
    ids=["plain", "from Finder", "wrapped bag", "bag", "native"],
)
def test_litter_goes_with_its_file_and_its_folder_even_after_a_move(site, members):
    site.store(members, id="asset-1")
    move(site, {"secret/Yorick.txt": "p1.txt"})
    asked = site.request_deletion("asset-1", "Appraised", file="p1.txt")
    assert any("Thumbs.db" in one for one in asked.files)
    approve(site, asked)
    assert kept(site) == without_forks(OF_THE_FOLDER, OF_OTHERS) and not traces(site.home / "storage", of=[b"._Yorick"])
    move(site, {"secret": "s9"})
    deleted(site, "s9")
    assert kept(site) == without_forks(OF_OTHERS) and traces(site.home / "storage", of=[b"._c.txt"])
    assert site.retrieve("asset-1", "checkconsistency").outcome == "consistent"


def test_litter_that_came_in_an_exported_package_goes_too(site):
    site.store(FILES | LITTER, id="source")
    move_there = site.edit("source", move={"secret": "s9"})
    [package] = site.export("source", site.folder / "out")
    assert move_there.outcome == "migrated" and package.outcome == "exported"
    assert site.ingest(site.folder / "out" / package.package, id="asset-1").outcome == "stored"
    approve(site, site.request_deletion("source", "A duplicate"))
    assert kept(site) == without_forks(LITTER)
    deleted(site, "s9")
    assert kept(site) == without_forks(OF_OTHERS)


def test_litter_that_came_with_an_update_goes_too(site):
    site.store(native(FILES))
    assert site.send(update(FILES) | below("content", LITTER)).outcome == "metadata_updated"
    deleted(site, "secret")
    [attached] = site.stored_files("attachments.zip")
    assert b"Yorick" not in attached.read_bytes() and b"content/._d.txt" in attached.read_bytes()


def test_litter_that_is_content_is_hidden_and_deleted_with_its_file(site):
    litter = {path: f"<{path}>".encode() for path in LITTER}
    site.store(native(FILES | litter))
    move(site, {"secret/Yorick.txt": "s9/p1.txt"})
    site.restrict("asset-1", "Donor's wish", path="s9", hide=True)
    assert closed(site) == {"s9/p1.txt", ".DS_Store", *OF_THE_FILE}
    assert "Yorick" not in str(disks.look(site.as_a_reader().retrieve("asset-1", format="unpacked").path))
    deleted(site, "s9")
    assert set(paths(site)) == {*FILES, *litter} - {"secret/Yorick.txt", ".DS_Store", *OF_THE_FILE}


@pytest.mark.parametrize("moves", [{"medical/Zelda.txt": "s9/p1.txt"}, {"medical": "s9"}])
def test_links_are_hidden_and_deleted_with_what_they_named(site, moves):
    links = {b"l1": b"medical/Zelda.txt", b"far": b"/home/ann/medical/Zelda.txt", b"stays": b"a"}
    if "medical" in moves:
        links |= {b"ln": b"medical", b"lost": b"/home/ann/medical/Zelda old.txt", b"up": b"/home/ann/medical"}
    files = {b"a": b"A", b"medical/Zelda.txt": b"Z"}
    assert site.ingest(disks.make(site.folder / "disk", files, links, ()), id="asset-1").outcome == "stored"
    move(site, moves)
    site.restrict("asset-1", "Donor's wish", path="s9", hide=True)
    seen = str(disks.look(site.as_a_reader().retrieve("asset-1", format="unpacked").path))
    assert "stays" in seen and "Zelda" not in seen and "medical" not in seen
    deleted(site, "s9")
    assert [one.path for one in site.show("asset-1").special_files] == ["stays"]
    assert not traces(site.home / "storage", of=(b"Zelda", b"medical"))


def test_earlier_values_that_name_a_hidden_file_go_with_it(site):
    site.store(FILES, id="asset-1", fields={"description": "Walrus, see Yorick.txt"})
    site.edit("asset-1", path="d.txt", fields={"description": "Zebra answers Yorick.txt", "title": "First title"})
    site.restrict("asset-1", "Donor's wish", path="secret", hide=True)
    site.edit("asset-1", path="d.txt", fields={"description": [], "title": "Second title"})
    site.edit("asset-1", fields={"description": []})
    asked = site.request_deletion("asset-1", "Appraised", file="secret")
    assert sorted(asked.values) == ["Walrus, see Yorick.txt", "d.txt: Zebra answers Yorick.txt"]
    approve(site, asked)
    assert not traces(site.home, of=(b"Zebra", b"Walrus", b"Yorick"))
    assert traces(site.home / "storage", of=[b"First title"])


def test_an_empty_folder_is_withdrawn_and_deleted(site):
    site.store(FILES | {"Yarrow": None}, id="asset-1")
    asked = site.request_deletion("asset-1", "Appraised", file="Yarrow")
    assert asked.files == ["Yarrow/"]
    dip = site.as_a_reader().retrieve("asset-1", format="unpacked").path
    assert not (dip / "content/Yarrow").exists()
    approve(site, asked)
    assert site.content() == FILES and not traces(site.home / "storage", of=[b"Yarrow"])


def test_a_zip_with_a_copy_is_named_and_so_is_personal_data_before_publishing(site, database):
    bill = b"Card 4111 1111 1111 1111\n"
    write(packed := site.folder / "inner.zip", {"copy.txt": bill})
    site.store({"bill.txt": bill, "backup.zip": packed.read_bytes(), "d.txt": b"D"}, id="asset-1")
    assert [(one.with_personal_data, one.unread) for one in site.if_public("asset-1")] == [(0, 3)]
    site.examine("asset-1")
    assert site.selection("asset-1", ["bill.txt"]).containers == ["backup.zip"]
    assert [one.path for one in site.restrict("asset-1", "Wish", path="bill.txt", hide=True).warnings] == ["backup.zip"]
    assert [(one.open_files, one.with_personal_data, one.unread) for one in site.if_public("asset-1")] == [(2, 1, 0)]
    assert not site.restrict("asset-1", "Wish", path="backup.zip").warnings
    asked = site.request_deletion("asset-1", "Appraised", file="bill.txt")
    assert "backup.zip" in asked.out_of_reach[0]


def test_commands_say_what_they_have_done(site):
    def said(*words):
        return CliRunner().invoke(app, words, env={"GUMLEAF_HOME": str(site.home)}).stdout

    site.store(FILES, id="asset-1")
    hidden = said("restrict", "asset-1", "--path", "secret", "--hide", "--reason", "Wish")
    assert hidden == "restricted  asset-1, secret, hidden from all but staff, with no end date\n"
    assert said("legal-hold", "asset-1", "--reason", "Case") == "legal hold set  asset-1\n"
    assert "for readers" in said("audience", "asset-1", "readers")
    assert "moved: d.txt to open/d.txt" in said("edit", "asset-1", "--move", "d.txt", "open/")
