"""Whatever is done and whatever goes wrong, the archive agrees with its model. `make soak` runs many more seeds."""

import pytest

from tests.sequences.walk import walk, with_a_late_one


@pytest.mark.parametrize("seed", range(3))
def test_on_disks(site, seed):
    walk(site.configure(storage__locations=["./storage", "./second"][: 1 + bool(seed % 3)]), seed, steps=24)


def test_on_postgresql_with_s3(site, bucket, new_database):
    site.configure(storage__locations=[bucket, "./second"], catalogue__url=new_database())
    walk(site, 6, steps=6, new_database=new_database)


def test_with_a_late_location(site):
    walk(with_a_late_one(site), 4, steps=24)


def test_with_a_cold_location(site, bucket):
    walk(with_a_late_one(site, bucket), 5, steps=8)
