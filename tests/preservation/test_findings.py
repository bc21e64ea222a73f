"""What examinations and conversions leave behind, against all else that can happen to an asset."""

import itertools
from contextlib import suppress

import pytest

from gumleaf.storage import attempts
from tests.access.test_restrictions import rights
from tests.deletion.traces import ask, lose_the_catalogue
from tests.preservation.test_examining import CARRIER, LATE, signatures  # noqa: F401
from tests.preservation.test_interruptions import at_each_write
from tests.support.inbox import Killed
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import FILES, below, mets, native
from tests.support.samples import halved, picture
from tests.support.site import codes, flip

PICTURES = {"private.png": picture("PNG")} | FILES


def examined(site, files):
    site.configure(validation__enabled=False).store(native(files))
    assert [one.outcome for one in site.configure(validation__enabled=True).examine()] == ["changed"]


def test_a_later_restriction_covers_the_copy_in_an_earlier_version(site):
    site.store(native(PICTURES))
    site.convert(format="image/png", to="tiff")
    restricting = mets(PICTURES, extra=rights()).replace(b'<file ID="F0"', b'<file ADMID="R" ID="F0"')
    site.store({"mets.xml": restricting, **below("content", PICTURES)})
    for _ in ("by the catalogue", "by storage"):
        outcomes = [site.retrieve("asset-1", version=2, file=f).outcome for f in ("private.png.tif", "letter.txt")]
        assert outcomes == ["restricted", "delivered"]
        lose_the_catalogue(site)


def test_a_held_copy_does_not_replace_a_file_that_has_taken_its_name(site):
    site.store(native(PICTURES))
    [held] = site.configure(formats__review=["image/tiff"]).convert(format="image/png", to="tiff")
    assert held.outcome == "held"
    (own := site.folder / "own.tif").write_bytes(picture("TIFF", 32))
    site.configure(formats__review=[]).edit("asset-1", add={"private.png.tif": own})
    result = site.accept(held.ingest_id)
    assert (result.outcome, codes(result.problems)) == ("rejected", ["not-converted"])
    assert site.content()["private.png.tif"] == own.read_bytes()


def test_a_held_copy_keeps_its_link_and_does_not_outlast_its_original(site):
    site.configure(formats__review=["image/tiff"])
    for id in ("asset-1", "asset-2"):
        site.store(native(PICTURES, id))
    first, second = (site.convert(id, format="image/png", to="tiff")[0] for id in ("asset-1", "asset-2"))
    assert site.approve_deletion(ask(site, file="private.png")).outcome == "deleted"
    assert [site.accept(one.ingest_id).outcome for one in (first, second)] == ["rejected", "migrated"]
    assert [(file.external_id, file.derived_from) for file in site.files(format="image/tiff")] == [
        ("asset-2", "private.png")
    ]


def test_only_tars_that_hold_an_infected_file_are_withheld(site, signatures):  # noqa: F811
    site.store(native(CARRIER))
    signatures(LATE)
    site.examine()
    site.edit("asset-1", remove="macro.txt")
    site.store(native(PICTURES))
    site.edit("asset-1", remove="letter.txt")
    outcomes = [site.retrieve("asset-1", "simple_retrieve", version=version).outcome for version in (1, 2, 3, 4)]
    assert outcomes == ["restricted", "restricted", "delivered", "delivered"]


@pytest.mark.usefixtures("without_parity")
def test_findings_that_damage_has_taken_are_found_again(site):
    examined(site, {"cut.jpg": halved(picture())})
    flip(*site.stored_files("findings.jsonl"))
    site.rebuild()
    site.examine()
    assert [file.validity for file in site.files()] == ["damaged"]


def test_findings_are_mended_and_outlast_the_erasure_of_their_version(site):
    examined(site, {"cut.jpg": halved(picture())})
    flip(*site.stored_files("findings.jsonl"))
    assert [one.outcome for one in site.audit("asset-1")] == ["repaired"]
    site.store(native(FILES | {"cut.jpg": halved(picture())}))
    assert site.approve_deletion(ask(site, file="cut.jpg")).outcome == "deleted"
    lose_the_catalogue(site)
    site.rebuild()
    assert (site.content(), [one.outcome for one in site.examine()]) == (FILES, ["unchanged"])
    assert {one.outcome for one in site.audit(all=True)} == {"good"}
    assert_valid_ocfl(site.home / "storage")


def test_a_deleted_asset_that_had_findings_can_come_again(site):
    examined(site, PICTURES)
    assert site.approve_deletion(ask(site)).outcome == "deleted"
    site.accept(site.send(native(PICTURES)).ingest_id)
    lose_the_catalogue(site)
    site.rebuild()
    assert (site.content(), [one.outcome for one in site.examine()]) == (PICTURES, ["unchanged"])
    assert "validation" not in [e.type for e in site.show("asset-1").events if "examination" in e.detail]


def test_a_scan_that_gives_up_takes_back_no_verdict(site, clamd):
    site.configure(clamav__socket=clamd).store(native())
    [result] = site.configure(clamav__max_file_size=4).examine()
    assert (result.outcome, site.show("asset-1").virus_scan) == ("unchanged", "clean")


def test_an_examination_that_is_killed_at_any_write_is_finished_by_the_next(site):
    site.configure(storage__locations=["./storage", "./second"], examine__index_text=False)
    for point in itertools.count():
        id, writes = f"asset-{point}", itertools.count()
        site.configure(validation__enabled=False).store(native({"cut.jpg": halved(picture())}, id))

        def hook(_, writes=writes, point=point):
            if next(writes) >= point:
                raise Killed

        with at_each_write(hook), suppress(Killed):
            site.configure(validation__enabled=True).examine(id)
        site.examine()
        assert [file.validity for file in site.files(id)] == ["damaged"]
        assert len(site.stored_files("findings.jsonl")) == point + 1
        if next(writes) <= point:
            break
    assert point > 5 and not attempts.unfinished(site.repository.backends[0])
    assert_valid_ocfl(site.home / "second", objects=point + 1)
