"""What goes wrong. Storage and the catalogue witness for each other, so both are never harmed at the same time."""

import itertools
import sqlite3
from contextlib import closing, contextmanager, suppress
from unittest import mock

import psycopg

from gumleaf import Archive
from gumleaf.base import stopping
from gumleaf.base.problems import Code, fault
from gumleaf.base.stopping import Stop
from gumleaf.catalogue import jobs
from gumleaf.flows.runtime.dispatching import carry_here
from gumleaf.flows.runtime.run import Run
from gumleaf.jobs import interruptions
from tests.deletion.traces import lose_the_catalogue
from tests.preservation.test_interruptions import at_each_write
from tests.sequences import operations
from tests.support.inbox import Killed
from tests.support.site import flip

_MARKERS = ("gumleaf.json", "gumleaf.json.twin")


@contextmanager
def _failing_from(world, point, error):
    writes, struck = itertools.count(), []

    def hook(name):
        if next(writes) >= point:
            struck.append(name)
            raise error

    with at_each_write(hook) as patch, suppress(Killed):
        if error is Killed:  # A killed process clears nothing away.
            patch.setattr(Run, "clear", lambda run, clear=Run.clear: None if struck else clear(run))
        yield
    world.note(f"    it {'struck' if struck else 'came too late'}")


def _some_write(world):
    """A request has a few, an ingest about 25, and a deletion many more."""
    return world.chance.randrange(world.chance.choice([8, 25, 25, 80]))


def kill(world, _):
    point = _some_write(world)
    world.note(f"a kill at write {point} of:")
    world.interruption = _failing_from(world, point, Killed)


def full_disk(world, _):
    point = _some_write(world)
    world.note(f"a full disk from write {point} of:")
    world.interruption = _failing_from(world, point, fault(Code.DISK_FULL, "No room is left."))


def cancel_midway(world, _):
    point, writes = _some_write(world), itertools.count()
    world.note(f"its job is cancelled at write {point} of:")

    def hook(_name):
        if next(writes) == point:
            watch = stopping.current()
            while watch._outer:  # A cancellation comes from outside, to the run.
                watch = watch._outer
            watch.asked = Stop("cancel", "It was cancelled.")

    world.interruption = at_each_write(hook)


def kill_a_worker(world, _):
    """The operation is handed in as a job, and another worker goes on with it."""
    point = _some_write(world)
    world.note(f"a worker's death at write {point} of:")

    def run(archive, operation):
        job_id = archive.submit(operation).job_id
        with _failing_from(world, point, Killed):
            carry_here(archive._home, job_id)
        interruptions.note(catalogue := world.site.repository.catalogue)
        with catalogue.reading() as connection:
            job = jobs.find(connection, job_id)
        if job.outcome == "waiting" and not job.needs_a_run:  # Housekeeping learns from Prefect that its run is dead.
            interruptions.take_from_its_run(catalogue, job)
        carry_here(archive._home, job_id)
        assert archive.job(job_id).ended
        return archive.job_result(job_id)[1]

    world.interruption = mock.patch.object(Archive, "run", run)


def rot(world, asset):
    """One bit, which parity or a twin can always mend."""
    place = world.chance.choice(world.places)
    folder = world.root_of(asset) if world.chance.random() < 0.9 else "extensions/gumleaf-deletions"
    keys = sorted(key for key in place.keys_in(folder) if "/logs/" not in key)
    if not keys or world.rotten or world.storage_is_behind or asset.is_in_doubt:
        return False
    key = world.chance.choice(keys)
    if not (data := bytearray(place.read(folder)[key])):
        return False
    world.note(f"rot in {key.removeprefix(folder)} of {asset.id}, location {world.places.index(place)}")
    data[world.chance.randrange(len(data))] ^= 1 << world.chance.randrange(8)
    place.write({key: bytes(data)})
    world.rotten.add(asset.id)


def go_away(world, _):
    """Without its marker, a location looks as an unmounted disk does."""
    if len(world.places) < 2 or world.is_any_away or (world.places[-1].is_late and world.storage_is_behind):
        return False
    world.note("the second location goes away")
    place = world.places[1]
    place.hidden_markers = {key: b"".join(place.backend.read(key)) for key in _MARKERS}
    for key in _MARKERS:
        place.backend.delete(key)
    world.storage_is_behind = world.storage_is_behind or "away"


def come_back(world, _=None):
    if not world.is_any_away:
        return False
    world.note("the second location comes back")
    place = world.places[1]
    place.write(place.hidden_markers)
    place.hidden_markers = None


def _may_harm_storage(world):
    return not (world.catalogue_is_behind or world.is_any_away or world.rotten)


def _some_places(world):
    return world.places if world.chance.random() < 0.6 else [world.chance.choice(world.places)]


def _harmed(world):
    world.storage_is_behind = "harmed"
    world.note_losses()


def lose_object(world, asset):
    if not (_may_harm_storage(world) and asset.latest):
        return False
    for place in _some_places(world):
        world.note(f"{asset.id} is lost in location {world.places.index(place)}")
        place.remove(world.root_of(asset))
        place.holds[asset.id] = 0
    _harmed(world)


def lose_root_inventory(world, asset):
    if not (_may_harm_storage(world) and asset.latest) or world.storage_is_behind:
        return False
    world.note(f"{asset.id} loses its root inventory")
    for place in world.places:
        place.backend.delete(f"{world.root_of(asset)}/inventory.json")
    world.rotten.add(asset.id)


def lose_primary(world, _):
    """The operator promotes the other location, and puts an empty disk in the place of the lost one."""
    if len(world.prompt) < 2 or world.catalogue_is_behind or world.rotten or world.storage_is_behind == "harmed":
        return False
    come_back(world)
    world.note("the primary is lost, and the other location is promoted")
    world.places.reverse()
    survivor, lost = world.places
    lost.remove()
    lost.holds = {}
    is_in_doubt = any(one.is_in_doubt for one in world.assets.values())
    if not is_in_doubt and world.chance.random() < 0.5:
        world.note("    by a recovery")
        result = world.run(lambda: world.site.recover(lost.backend.name))
        assert (result.outcome, result.promoted, result.set_aside) == ("recovered", survivor.backend.name, None), result
        return operations.audit(world)
    world.site.promote(survivor.backend.name, force=is_in_doubt)
    world.site.adopt(lost.backend.name)
    _harmed(world)


def back_up(world, _=None):
    if world.is_any_away or world.rotten or world.storage_is_behind:
        return False
    world.note(f"backup {len(world.storage_backups)}")
    place = world.places[0]
    files = {key: data for key, data in place.read().items() if key not in _MARKERS}
    world.storage_backups.append({"files": files, "holds": dict(place.holds)})
    if not world.catalogue_is_behind:
        world.catalogue_backups.append(_copy_of_the_catalogue(world))


def restore_storage(world, asset):
    """One object or all: in the place of what is there, over it, or only what is missing, as `cp -n` does."""
    if not (_may_harm_storage(world) and world.storage_backups):
        return False
    number = world.chance.randrange(len(world.storage_backups))
    backup, how = world.storage_backups[number], world.chance.choice(["instead", "over", "missing"])
    folder, assets = (world.root_of(asset), [asset]) if world.chance.random() < 0.5 else ("", world.assets.values())
    files = {key: data for key, data in backup["files"].items() if key.startswith(folder)}
    for place in _some_places(world):
        world.note(f"backup {number} of {(folder and asset.id) or 'all'} goes {how}, {world.places.index(place)}")
        present = set(place.keys_in(folder)) - set(_MARKERS)
        for key in present if how == "instead" else ():
            place.backend.delete(key)
        place.backend.tidy(folder)
        place.write({key: data for key, data in files.items() if how != "missing" or key not in present})
        for one in assets if how == "instead" else ():
            place.holds[one.id] = backup["holds"].get(one.id, 0)
    _harmed(world)


def _copy_of_the_catalogue(world, of=None):
    site = world.site
    if not world.new_database:
        with closing(sqlite3.connect(site.home / "catalogue.db")) as connection:
            return of or connection.serialize()
    (engine := site.repository.catalogue.engine).dispose()
    server, name = world.new_database().rsplit("/", 1)
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name}")
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {of.rsplit('/', 1)[1] if of else engine.url.database}")
    return f"{server}/{name}"


def lose_catalogue(world, _):
    """It is gone, or an older backup takes its place. Half of the time the operator rebuilds it at once."""
    if world.storage_is_behind or any(asset.is_in_doubt for asset in world.assets.values()):
        return False
    backup = world.chance.choice([None, *world.catalogue_backups[-2:]])
    world.note("an older catalogue is restored" if backup else "the catalogue is lost")
    if world.new_database:
        world.site.configure(catalogue__url=_copy_of_the_catalogue(world, backup) if backup else world.new_database())
    else:
        lose_the_catalogue(world.site)
        if backup:
            (world.site.home / "catalogue.db").write_bytes(backup)
    world.catalogue_is_behind = True
    if world.chance.random() < 0.5:
        operations.rebuild(world)


def restore_accounts(world, asset):
    """A grant is revoked. Then the catalogue is lost, and the accounts come from a backup that still has the grant."""
    is_in_doubt = any(one.is_in_doubt for one in world.assets.values())
    if not asset.grant or is_in_doubt or world.storage_is_behind or world.catalogue_is_behind or world.is_any_away:
        return False
    backup = (file := world.site.home / "accounts.json").read_bytes()
    if operations.grant_or_revoke(world, asset) is False:
        return False
    world.note("the catalogue is lost, and older accounts are restored")
    world.site.configure(catalogue__url=world.new_database()) if world.new_database else lose_the_catalogue(world.site)
    file.write_bytes(backup)
    operations.rebuild(world)
    assert not [one for one in world.site.grants() if (one.who, one.external_id) == ("res", asset.id)]


def damage_catalogue(world, _):
    """The operator recovers, and leaves what was set aside."""
    if world.new_database or world.storage_is_behind or world.rotten or world.is_any_away:
        return False
    if any(asset.is_in_doubt for asset in world.assets.values()):
        return False
    world.note("the catalogue is damaged, and recovered")
    flip(world.site.home / "catalogue.db", 0)
    result = world.site.recover()
    assert result.outcome == "recovered" and result.set_aside, result
    world.catalogue_is_behind = False


WEIGHTS = {
    kill: 3,
    full_disk: 1.5,
    cancel_midway: 1.5,
    kill_a_worker: 2,
    rot: 1,
    go_away: 1.5,
    come_back: 8,
    lose_object: 2,
    lose_root_inventory: 0.7,
    lose_primary: 3,
    back_up: 3,
    restore_storage: 4,
    lose_catalogue: 2,
    damage_catalogue: 0.7,
    restore_accounts: 3,
}
