import re
import shutil
import subprocess

import attrs
import pytest

from gumleaf import SystemFault
from gumleaf.preservation import rebuild as rebuilding
from tests.support import packages
from tests.support.inbox import Killed
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import FILES, bag, native, update
from tests.support.servers import ROOT
from tests.support.site import codes, flip

AUDIT_FIELDS = {"copies", "last_audit", "audit_outcome"}


def answers(site):
    shown = [site.show(asset.external_id, version) for asset in site.list() for version in range(1, asset.version + 1)]
    details = [attrs.asdict(one, filter=lambda field, _: field.name not in AUDIT_FIELDS) for one in shown]
    return (
        site.list(),
        details,
        [site.search(query) for query in ("letters", "better", "bag-1", "page", "x-fmt/111", "")],
    )


def stock(site):
    for members in (native(), update(), native({"b": b"2"}), update({"b": b"2"}), bag(), native(id="Müller")):
        site.store(members)


@pytest.mark.parametrize(("location", "database"), [("disk", "postgresql"), ("s3", "sqlite")], indirect=True)
def test_a_rebuilt_catalogue_gives_the_same_answers(site, location, database, new_database):
    stock(site)
    before = answers(site)
    site.configure(catalogue__url=new_database()) if database == "postgresql" else (site.home / "catalogue.db").unlink()
    assert not site.list()
    for _ in range(2):
        result = site.rebuild()
        assert (result.assets, result.problems, answers(site)) == (3, [], before)


def test_an_interrupted_rebuild_is_finished_by_the_next_and_keeps_the_repairs(site):
    stock(site.configure(storage__locations=["./storage", "./second"]))
    flip(site.stored_files("aip.tar")[0])
    site.audit()
    before = answers(site)
    (site.home / "catalogue.db").unlink()

    def until_one_is_back(*given, rebuild=rebuilding.rebuild):
        if site.list():
            raise Killed
        return rebuild(*given)

    with pytest.raises(Killed), pytest.MonkeyPatch.context() as patch:
        patch.setattr(rebuilding, "rebuild", until_one_is_back)
        site.rebuild()
    assert len(site.list()) == 1
    site.rebuild()
    assert answers(site) == before


@pytest.mark.parametrize("catalogue", ["lost", "stale"])
def test_an_ingest_without_a_current_catalogue_continues_the_asset(site, catalogue):
    site.store(native())
    shutil.copy(site.home / "catalogue.db", site.folder / "backup")
    site.store(native({"b": b"2"}))
    (site.home / "catalogue.db").unlink() if catalogue == "lost" else shutil.copy(
        site.folder / "backup", site.home / "catalogue.db"
    )
    assert site.content() == {"b": b"2"}
    assert site.send(native({"c": b"3"})).version == 3
    assert [version.version for version in site.show("asset-1").versions] == [1, 2, 3]
    assert site.content(version=1) == FILES
    assert_valid_ocfl(site.home / "storage", objects=1)


@pytest.mark.usefixtures("without_parity")
def test_a_rebuild_reports_damage_and_goes_on_and_refuses_empty_storage(site):
    with pytest.raises(SystemFault, match="mounted"):
        site.rebuild()
    stock(site)
    flip(site.stored_files("mets.xml")[0])
    (site.home / "catalogue.db").unlink()
    result = site.rebuild()
    assert (result.assets, codes(result.problems)) == (3, ["copy-damaged"])


@pytest.mark.parametrize("is_edited", [False, True])
def test_an_asset_comes_back_by_the_manuals_steps_without_gumleaf(site, is_edited):
    odd = {'a "quoted" \\n *.txt': b"odd", "-é.txt": b"odder"}
    site.store(native(id="other"))
    site.store(native({"old": b"1"} | FILES | odd, id="letters-1"))
    if is_edited:
        new = site.package({"a": b"new", "b": b"newer"}, "new")
        assert site.edit("letters-1", add={"scans/a": new / "a"}, remove="old").outcome == "migrated"
        assert site.edit("letters-1", add=new / "b").outcome == "migrated"
    else:
        site.store(native({"other": b"2"}, id="letters-1"))
        site.store(native(FILES | odd, id="letters-1"))
    assert site.edit("letters-1", fields={"title": "Better"}).outcome == "metadata_updated"
    steps = "\n".join(
        re.findall(r"```sh\n(.*?)```", (ROOT / "docs/operators/without-gumleaf.md").read_text(), re.DOTALL)
    )
    (tools := site.folder / "tools").mkdir()
    for name in ("tar", "sha256sum"):
        (tools / name).symlink_to(shutil.which(name))
    (out := site.folder / "out").mkdir()

    def follow():
        environment = {"PATH": str(tools), "STORAGE": str(site.home / "storage"), "OUT": str(out)}
        return subprocess.run([shutil.which("sh"), "-ec", steps], env=environment, capture_output=True, text=True)

    assert (ran := follow()).returncode == 0, ran.stderr
    added = {"scans/a": b"new", "b": b"newer"} if is_edited else {}
    assert packages.read(out / "aip/data/content") == FILES | odd | added
    for tar in site.stored_files("aip.tar"):
        flip(tar, tar.read_bytes().find(FILES["letter.txt"]))
    assert follow().returncode != 0
