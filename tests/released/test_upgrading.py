"""What gumleaf does by itself with a catalogue, or with deployments, that an earlier release has left."""

from unittest import mock

import pytest
from sqlalchemy import create_engine, inspect, make_url, select

from gumleaf.base.problems import Code, fault
from gumleaf.catalogue import tables, upgrades
from gumleaf.model import ids
from gumleaf.operations import Move, Part, Retain
from gumleaf.preservation import upgrading
from gumleaf.repository import asset_lock
from gumleaf.service import deployments
from tests.access.test_leaving import keep_house
from tests.released import test_format_1, test_format_2
from tests.released.frozen import thawed
from tests.support import prefect_api
from tests.support.site import codes


def schema(engine):
    """With the defaults, keys and conditions of indexes, which Alembic's comparison leaves out."""
    found = inspect(engine)
    return {
        table: (
            {one["name"]: (str(one["type"]), one["nullable"], one["default"]) for one in found.get_columns(table)},
            found.get_pk_constraint(table)["constrained_columns"],
            {
                one["name"]: (
                    one.get("expressions", one["column_names"]),
                    one["unique"],
                    [*map(str, one.get("dialect_options", {}).values())],
                )
                for one in found.get_indexes(table)
                if one["name"] != "entries_words"
            },
        )
        for table in found.get_table_names()
        if not table.startswith(("alembic_", "entries_words"))
    }


@pytest.mark.filterwarnings("ignore:Skipped unsupported reflection")  # The run on PostgreSQL compares that index.
@pytest.mark.parametrize("release", [1, 2])
def test_the_migrated_schema_is_that_of_the_tables(site, request, postgresql, release):
    migrated = thawed(site, release, postgresql).repository.catalogue.engine
    empty = postgresql and make_url(request.getfixturevalue("new_database")()).set(drivername="postgresql+psycopg")
    tables.metadata.create_all(declared := create_engine(empty or "sqlite://"))
    assert schema(migrated) == schema(declared)
    declared.dispose()


def test_the_second_releases_entries_say_which_are_of_commits(site, postgresql):
    migrated = list(thawed(site, 2, postgresql).log())
    with site.repository.catalogue.reading() as connection:
        stored = set(connection.scalars(select(tables.commits.c.at)))
    of_what_is_left = [one for one in migrated if one.external_id not in ("gift", "tenants")]
    assert [one for one in of_what_is_left if one.is_of_a_commit != (one.at in stored)] == []
    assert {one.type for one in migrated if one.is_of_a_commit} == {"ingest", "collection", "restriction"}
    assert codes(site.verify_log().problems) == ["copy-missing"]  # A location was away. No row differs from its batch.


def lacks_the_past(site):
    return "A rebuild indexes them." in " ".join(site.search("letters", all_versions=True).notes)


def test_housekeeping_does_what_a_rebuild_would(site, postgresql):
    before = {path: path.read_bytes() for path in thawed(site, 2, postgresql).stored_files("aip.tar")}
    assert lacks_the_past(site)
    keep_house(site)
    assert not lacks_the_past(site) and not upgrades.AFRESH.is_under_way(site.repository.catalogue)
    assert before and {path: path.read_bytes() for path in before} == before
    site.audit(all=True)  # It finishes the deletion that was pending.
    test_format_2.assert_whole(site)


def test_it_waits_for_an_asset_that_is_being_written_and_for_the_primary(site):
    catalogue = thawed(site, 1).repository.catalogue
    with catalogue.lock(asset_lock(ids.asset_id("letters"))):
        keep_house(site)
    assert lacks_the_past(site)
    (site.home / "storage").rename(site.folder / "away")
    keep_house(site)
    assert upgrades.AFRESH.is_under_way(catalogue)
    (site.folder / "away").rename(site.home / "storage")
    keep_house(site)
    assert not lacks_the_past(site)
    test_format_1.assert_whole(site)


def test_earlier_deployments_are_brought_up_to_date_in_their_own_pool(prefect_server, monkeypatch):
    monkeypatch.setattr(deployments, "every_operation", lambda: [Part, Retain, Move])
    with prefect_api.without_other_deployments(prefect_server) as api:
        deployments.deploy_if_outdated()
        assert api.post("/deployments/filter") == []
        api.post("/work_pools/", name="theirs", type="process")
        earlier = {"name": "move", "entrypoint": "gumleaf.flows.curating.move", "work_pool_name": "theirs"}
        api.post("/deployments/", flow_id=api.post("/flows/", name="move")["id"], **earlier)
        deployments.deploy_if_outdated()
        assert [one["work_pool_name"] for one in api.post("/deployments/filter")] == ["theirs"] * 3
        assert api.deployment("move")["entrypoint"] == "gumleaf.flows.curation.move"


def test_an_outage_makes_the_upgrade_wait_and_pass_over_nothing(site):
    upgrading.go_on(thawed(site, 2).repository, 60)
    for code in (Code.STORAGE_UNAVAILABLE, Code.DISK_FULL):
        with mock.patch.object(upgrading, "afresh", side_effect=fault(code, "It failed.")):
            upgrading.catalogue_afresh(site.repository, 60)
    assert lacks_the_past(site)
    upgrading.catalogue_afresh(site.repository, 60)
    assert not lacks_the_past(site)
