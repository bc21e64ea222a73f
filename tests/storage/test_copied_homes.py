"""A copy of an archive, as made for a restore drill, writes nothing that the original uses."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from gumleaf.base.problems import SystemFault
from gumleaf.cli import app
from tests.support.packages import FILES, native, update
from tests.support.site import Site, codes, flip

DRILL = {"drill.txt": b"only a drill\n"}


def copied(site, name="drill"):
    shutil.copytree(site.home, site.folder / name / "home")
    return Site(site.folder / name).configure(**site._settings_given)


def stored_in(site, location):
    backend = next(backend for backend in site.repository.backends if backend.name == str(location))
    return {key: b"".join(backend.read(key)) for key in backend.walk("")}


@pytest.fixture(params=["disk", "s3"])
def offsite(request, site):
    return request.getfixturevalue("bucket") if request.param == "s3" else site.folder / "offsite"


@pytest.mark.parametrize(("offsite", "catalogue"), [("s3", "copied"), ("disk", "lost")], indirect=["offsite"])
def test_a_copied_primary_writes_nothing_to_a_location_that_it_shares(site, offsite, catalogue):
    site.configure(storage__locations=["./storage", offsite]).store(native())
    drill = copied(site)
    if catalogue == "lost":
        (drill.home / "catalogue.db").unlink()
        drill.rebuild()
    before = stored_in(site, offsite)
    result = drill.send(native(DRILL))
    assert (result.outcome, codes(result.problems)) == ("error", ["archive-copied"])
    assert drill.content() == FILES
    drill.configure(storage__locations=["./storage"]).store(native(DRILL))
    drill.configure(storage__locations=["./storage", offsite]).audit(all=True)
    with pytest.raises(Exception, match="relocate"):
        drill.promote("storage")
    assert stored_in(site, offsite) == before
    assert site.store(update()).revision == 2 and site.content() == FILES


def test_a_copied_home_writes_nothing_to_a_primary_that_it_shares(site, offsite):
    site.configure(storage__locations=[offsite]).store(native())
    drill = copied(site)
    assert (codes(drill.send(native(DRILL)).problems), drill.content()) == (["archive-copied"], FILES)


def test_a_copy_that_is_restored_to_the_same_path_elsewhere_is_noticed(site, offsite):
    site.configure(storage__locations=["./storage", offsite]).store(native())
    site.home.rename(site.folder / "original")
    shutil.copytree(site.folder / "original", site.home)
    assert codes(site.send(native(DRILL)).problems) == ["archive-copied"]


def test_a_copied_primary_writes_nothing_to_a_catalogue_that_it_shares(site, new_database):
    site.configure(catalogue__url=new_database()).store(native())
    before = site.status().recent
    drill = copied(site)
    assert codes(drill.send(native(DRILL)).problems) == ["archive-copied"]
    with pytest.raises(SystemFault):
        drill.add_user("eve", "admin")
    assert (site.status().recent, site.content(), site.users()) == (before, FILES, [])


def test_a_location_of_the_first_release_is_known_to_be_shared_too(site):
    site.configure(storage__locations=["./storage", site.folder / "offsite"]).store(native())
    for folder in (site.home / "storage", site.folder / "offsite"):
        marker = json.loads((folder / "gumleaf.json").read_text())
        (folder / "gumleaf.json").write_text(
            json.dumps({key: marker[key] for key in marker.keys() - {"owner", "sha256"}})
        )
    drill = copied(site)
    (drill.home / "catalogue.db").unlink()
    assert codes(drill.send(native(DRILL)).problems) == ["archive-copied"]
    assert site.store(update()).revision == 2


def test_one_command_makes_a_restored_home_the_archive_and_the_old_one_a_copy(site, offsite):
    site.configure(storage__locations=["./storage", offsite]).store(native())
    restored = copied(site)
    assert CliRunner().invoke(app, ["relocate"], env={"GUMLEAF_HOME": str(restored.home)}).exit_code == 0
    assert restored.store(update()).revision == 2
    assert codes(site.send(native(DRILL)).problems) == ["archive-copied"]


@pytest.mark.parametrize("carry", [shutil.copytree, shutil.move])
def test_a_home_that_takes_all_its_locations_along_just_goes_on(site, carry):
    site.configure(storage__locations=["./storage", "./second"]).store(native())
    carry(site.home, site.folder / "moved/home")
    moved = Site(site.folder / "moved").configure(**site._settings_given)
    assert moved.show("asset-1").copies == []
    assert moved.store(update()).revision == 2
    moved.audit()
    assert [copy.location for copy in moved.show("asset-1").copies] == [
        str(moved.home / name) for name in ("second", "storage")
    ]


def test_a_primary_that_is_restored_under_its_own_home_just_goes_on(site):
    site.configure(storage__locations=["./storage", site.folder / "offsite"]).store(native())
    (site.home / "storage").rename(site.folder / "old")
    shutil.copytree(site.folder / "old", site.home / "storage")
    assert site.store(update()).revision == 2


def test_a_location_that_was_dropped_or_replaced_is_not_shown_as_a_good_copy(site):
    site.configure(storage__locations=["./storage", "./second", "./third"]).store(native())
    flip(site.stored_files("aip.tar", "third")[0])
    site.configure(storage__locations=["./storage", "./second"])
    shutil.rmtree(site.home / "second")
    site.adopt("second")
    assert [copy.location for copy in site.show("asset-1").copies] == [str(site.home / "storage")]
