"""Small, sound assets are audited together, with the same result as one by one."""

import pytest
from sqlalchemy import select

from gumleaf.base.problems import Code, Problem
from gumleaf.catalogue import tables
from gumleaf.flows.runtime.taking import Lane
from gumleaf.preservation import audit_selection
from gumleaf.storage import copies, deletions
from tests.deletion.traces import ask
from tests.support.packages import native, update
from tests.support.site import flip


@pytest.fixture
def in_full(monkeypatch):
    """The assets that have had the full audit."""
    noted, audited = [], audit_selection.audited
    monkeypatch.setattr(
        audit_selection, "audited", lambda *given, **how: noted.append(given[2]) or audited(*given, **how)
    )
    return noted


def test_it_gives_the_results_rows_and_log_of_the_full_audit(site, database, in_full, monkeypatch):
    site.configure(storage__locations=["./storage", "./second"])
    for members in (native(), update(), native({"b.txt": b"ebb"}), native(id="other")):
        site.store(members)

    def audited():
        results, rows = sorted(site.audit(all=True), key=lambda one: one.asset_id), []
        entry = list(site.log("other"))[-1]
        with site.repository.catalogue.reading() as connection:
            for table in (tables.assets, tables.copies):
                of_it = (
                    select(table).where(table.c.asset_id == site.show("other").asset_id).order_by(*table.primary_key)
                )
                rows += [["then" if one == entry.at else one for one in row] for row in connection.execute(of_it)]
        return results, rows, (entry.type, entry.outcome, entry.actor, entry.detail)

    quickly = audited()
    assert not in_full
    monkeypatch.setattr(copies, "if_flawless", lambda *_: None)
    assert audited() == quickly and len(in_full) == 2


@pytest.mark.parametrize("copy", ["storage", "second"])
def test_it_calls_no_asset_good_that_has_a_flawed_missing_or_stray_file(site, copy):
    asset_id = site.configure(storage__locations=["./storage", "./second"]).store(native()).asset_id
    site.store(update())

    def is_flawless():
        return copies.if_flawless(site.repository.locations(), asset_id, 1 << 30) is not None

    for file in site.stored_files(location=copy):
        original, twin = file.read_bytes(), site.home / "storage" / file.relative_to(site.home / copy)
        for harm in (flip, lambda path: path.unlink(), lambda path: path.with_name("stray").touch()):
            for path in {file, twin}:  # With "second", both copies are harmed alike.
                harm(path)
                assert not is_flawless()
            for path in {file, twin}:
                path.write_bytes(original)
                path.with_name("stray").unlink(missing_ok=True)
    assert is_flawless()


def test_damage_that_a_reader_finds_meanwhile_is_not_overwritten(site, database, in_full, monkeypatch):
    asset_id, if_flawless = site.store(native()).asset_id, copies.if_flawless

    def and_then_rots(*given):
        found = if_flawless(*given)
        flip(site.stored_files("aip.tar")[0])
        site.repository.note_damage(asset_id, site.repository.location_names, Problem(Code.COPY_DAMAGED, "", "Rot"))
        return found

    monkeypatch.setattr(copies, "if_flawless", and_then_rots)
    assert [one.outcome for one in site.audit()] == ["repaired"] and in_full == [asset_id]


@pytest.mark.parametrize("named", [["a"], ["c", "b", "a"]])
def test_a_deletion_that_only_storage_knows_is_seen_and_one_asset_lists_no_others(site, in_full, monkeypatch, named):
    asset_id, *_ = [site.store(native(id=id)).asset_id for id in "abc"]
    backup = (file := site.home / "catalogue.db").read_bytes()
    ask(site, "a")
    file.write_bytes(backup)
    listed, files = [], deletions._files
    monkeypatch.setattr(deletions, "_files", lambda where, one: listed.append(one) or files(where, one))
    monkeypatch.setattr("gumleaf.flows.runtime.taking._SECONDS_FOR_A_HANDFUL", 600)
    site.audit(*named)
    assert in_full == [asset_id] and listed.count("") == (len(named) > 1)


def test_many_assets_take_few_transactions_and_a_budget_of_bytes_is_kept(site, monkeypatch):
    for number in range(22):
        site.store(native(id=f"asset-{number}"))
    monkeypatch.setattr("gumleaf.flows.runtime.taking._SECONDS_FOR_A_HANDFUL", 600)
    handfuls, attempt = [], Lane._try
    monkeypatch.setattr(
        Lane, "_try", lambda lane, handful: handfuls.append(len(handful.items)) or attempt(lane, handful)
    )
    results = site.audit(all=True)
    assert [one.outcome for one in results] == ["good"] * 22 and handfuls == [1, 4, 16, 1]
    assert len(site.audit(max_bytes=int(2.5 * results[0].bytes))) == 3
    monkeypatch.setattr("gumleaf.flows.runtime.taking._SECONDS_FOR_A_HANDFUL", 0)
    handfuls.clear()
    assert len(site.rebuild().problems) == 0 and handfuls == [1] * 22
