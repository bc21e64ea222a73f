"""One seeded sequence of operations and mishaps. After each step, the archive is compared with the model."""

from tests.sequences import comparing, mishaps, operations
from tests.sequences.world import AIP_ID, World

_WEIGHTS = operations.WEIGHTS | mishaps.WEIGHTS


def walk(site, seed, steps, new_database=None):
    """The site has its locations, and on PostgreSQL its catalogue. A failure tells the steps that led to it."""
    world = World(site.configure(inbox__retry_seconds=0), seed, new_database)
    try:
        _begin(world)
        for _ in range(steps):
            _step(world)
        _end(world)
    except Exception as error:
        error.add_note("\n".join([f"Seed {seed}:", *world.story]))
        raise
    return world.story


def with_a_late_one(site, cold_bucket=None):
    late = [cold_bucket or "./second"]
    cold = {"storage__cold": late, "storage__cold_min_size": 0, "audit__cold_bytes_per_month": 0} if cold_bucket else {}
    return site.configure(storage__locations=["./storage", *late], storage__later=late, **cold)


def _begin(world):
    world.site.add_collection(operations.COLLECTION, "Holdings", audience="readers")
    world.site.restrict(operations.COLLECTION, "Donor agreement")
    world.site.add_grant("kim", operations.COLLECTION, "archivist")
    for asset in world.assets.values():
        operations.send(world, asset)
    operations.set_audience(world, world.assets[AIP_ID])
    operations.replicate(world)
    mishaps.back_up(world)


def _step(world):
    """Most steps concern one asset, so that they meet."""
    while True:
        [asset] = world.chance.choices(list(world.assets.values()), [5, 1])
        choices = operations.WEIGHTS if world.interruption else _WEIGHTS
        [step] = world.chance.choices(list(choices), choices.values())
        if step(world, asset) is not False and not world.interruption:
            break
    if step is not mishaps.back_up:
        comparing.compare(world, asset)
    if step in (operations.approve, operations.audit, operations.rebuild):
        comparing.require_no_traces(world)


def _end(world):
    """Every state has a way out, by the manual's steps. After those, all is in order."""
    mishaps.come_back(world)
    if world.catalogue_is_behind:
        operations.rebuild(world)
    for asset in world.assets.values():
        while asset.open_requests:
            operations.cancel(world, asset)
        if asset.is_in_doubt:
            operations.send(world, asset)
    operations.audit(world)
    operations.export_all(world)
    for asset in world.assets.values():
        comparing.compare(world, asset, every_version=True)
    comparing.require_no_traces(world)
    comparing.require_valid_storage(world)
    assert not [job for job in world.site.jobs(limit=1000) if job.outcome in ("running", "cancelling")]
