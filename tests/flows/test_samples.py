"""Public samples go in, and come back as they were."""

import pytest

from tests.support import packages


def test_the_sample_sip_is_stored_alike_from_every_container(site, shared):
    members, id = packages.read(shared / "samples/uof-sip"), "urn:nbn:de:example-2026-001"
    sips = [shared / "samples/uof-sip", *(site.package(members, f"s.{form}") for form in ("zip", "tar", "tar.gz"))]
    for number, sip in enumerate(sips):
        site.configure(storage__locations=[f"./s{number}"], catalogue__url=f"sqlite:///c{number}.db")
        result = site.ingest(sip)
        assert (result.outcome, result.external_id, result.warnings[1:]) == ("stored", id, [])
        assert packages.below("content", site.content(id)) | {"mets.xml": members["mets.xml"]} == members


@pytest.mark.parametrize("asset", ["cf3", "spec-ex-full"])
def test_three_versions_come_back_exactly(site, shared, asset):
    folders = [shared / "corpus/versions" / asset / f"v{number}" for number in (1, 2, 3)]
    outcomes = [site.ingest(site.pack(folder, site.folder / f"{folder.name}.zip", asset)).outcome for folder in folders]
    assert outcomes == ["stored", "migrated", "migrated"]
    assert [site.content(asset, version=number) for number in (1, 2, 3)] == [
        packages.read(folder) for folder in folders
    ]
