"""Whatever is done and whatever goes wrong, the archive agrees with its model. `make soak` runs many more seeds."""

import pytest

from tests.sequences.walk import walk


@pytest.mark.parametrize("seed", range(4))
def test_on_disks(site, seed):
    walk(site.configure(storage__locations=["./storage", "./second"][: 1 + bool(seed % 3)]), seed, steps=24)


def test_on_postgresql_with_s3(site, bucket, new_database):
    site.configure(storage__locations=[bucket, "./second"], catalogue__url=new_database())
    walk(site, 6, steps=6, new_database=new_database)
