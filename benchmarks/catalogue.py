"""A large catalogue against a small one."""

import hashlib
import itertools
import random

from attrs import evolve
from sqlalchemy import text

from benchmarks.rig import expect, row
from gumleaf.aip.reader import Reader
from gumleaf.catalogue import holdings, index
from gumleaf.model import ids
from gumleaf.model.curation import Curation
from gumleaf.model.records import Description
from gumleaf.preservation.cataloguing import _read_entry
from tests.support import servers
from tests.support.packages import native

_FILES = {f"page-{number}.txt": b"text %d\n" % number for number in range(5)}


def filled(rig, count, collections=(), place_of=lambda _: Curation(), **settings):
    """One real asset, and variations of it written by the loader's own catalogue code. Storage holds only the one."""
    site = rig.site(**settings)
    asset_id = site.store(native(_FILES)).asset_id
    repository, chance = site.repository, random.Random(count)
    locations = repository.locations()
    inventory = repository.find(locations, asset_id)
    model, _ = _read_entry(Reader(locations, inventory), inventory.head)
    with repository.catalogue.writing() as connection:
        for name, curation in collections:
            record = model.record.model_copy(update={"external_id": name, "asset_id": ids.asset_id(name), "files": 0})
            entry = evolve(model, record=record, files=[], description=Description(name, ()), curation=curation)
            index.add(connection, entry)
            holdings.record(connection, entry)
    for start in range(0, count, 5000):
        with repository.catalogue.writing() as connection:
            for number in range(start, min(start + 5000, count)):
                name = f"urn:nbn:de:example-{number}"
                record = model.record.model_copy(update={"external_id": name, "asset_id": ids.asset_id(name)})
                words = " ".join(f"word{int(chance.paretovariate(0.3)) % 50_000}" for _ in range(20))
                content = [
                    f._replace(digests={"sha256": hashlib.sha256(f"{name}{f.path}".encode()).hexdigest()})
                    for f in model.content
                ]
                fields = {"creator": [f"Writer {number % 500}"], "date": [str(1800 + number % 200)]}
                described = Description(f"Letters of name{number}", (words,), fields=fields)
                entry = evolve(model, record=record, files=content, description=described)
                index.add(connection, entry)
                holdings.record(connection, evolve(entry, curation=place_of(number)))
            if repository.catalogue.is_postgres:
                connection.execute(text("ANALYZE"))  # As autovacuum would.
    return site


def _compare(rig, name, settings):
    sites, numbers = [filled(rig, count, **settings()) for count in (100_000, 1000)], itertools.count()

    def search(site):
        queries = [
            query
            for n in range(5)
            for query in (f"name{n + 700}", f"letters name{n + 700}", f"urn:nbn:de:example-{n + 700}")
        ]
        return lambda: [_one(site.search(query)) for query in queries]

    def show(site):
        return lambda: [site.show(f"urn:nbn:de:example-{n}") for n in range(15)]

    def ingest(site):
        sip = site.package(native(_FILES, f"new-{next(numbers)}"))
        return lambda: expect(site.ingest(sip), "stored")

    for label, work in (("15 selective searches", search), ("15 shows", show), ("One ingest", ingest)):
        times = rig.medians(*(lambda site=site, work=work: work(site) for site in sites), runs=7, clear=False)
        row(f"{label} among 100,000 assets on {name}", *times, "1,000", 2)


def _one(hits):
    assert hits.total == 1


def catalogue_sqlite(rig):
    _compare(rig, "SQLite", dict)


def catalogue_postgresql(rig):
    with servers.postgres(durable=True) as new_database:
        _compare(rig, "PostgreSQL", lambda: {"catalogue__url": new_database()})
