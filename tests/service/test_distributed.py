"""Two worker processes on PostgreSQL and S3."""

import time
from collections import Counter

from sqlalchemy import text

from gumleaf.base.children import Child
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import native, update


def test_two_workers_drain_forty_sips_exactly_once_and_in_order(live, new_database, bucket):
    live.configure(catalogue__url=new_database(), storage__locations=[bucket], inbox__settle_seconds=0)
    sips = []
    for number in range(4):
        version = {"n.txt": b"version %d\n" % number}
        sips += [native(version, "serial"), native(version, "serial"), update(version, "serial")]
        sips += [native(id=f"single-{number}-{n}") for n in (0, 1, 2, 3, 4, 5, 0)]
    for number, members in enumerate(sips):
        live.drop(members, f"{999 - number}.zip")
        time.sleep(0.012)  # The order of arrival is read from the kernel's coarse clock.
    command = ["gumleaf.service.inbox_worker", str(live.home), "--until-idle"]
    with Child(command, capture=True) as first, Child(command, capture=True) as second:
        loaded = int(first.output()), int(second.output())
    assert sum(loaded) == 40 and min(loaded) > 0
    with live.repository.catalogue.reading() as connection:
        outcomes = Counter(connection.scalars(text("SELECT outcome FROM ingests")))
    assert outcomes == {"stored": 25, "migrated": 3, "metadata_updated": 4, "duplicate": 8}
    assert [(v.version, v.revision) for v in live.show("serial").versions] == [
        (n, r) for n in range(1, 5) for r in (1, 2)
    ]
    assert [live.content("serial", version=n + 1)["n.txt"] for n in range(4)] == [b"version %d\n" % n for n in range(4)]
    assert_valid_ocfl(bucket, objects=25)
