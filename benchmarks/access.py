"""What the policy costs: a reader's search and pages against an admin's, among 100,000 assets in 1,000 collections."""

from datetime import date

from benchmarks.catalogue import filled
from benchmarks.desk import page_has, running_desk
from benchmarks.rig import row
from gumleaf.base.spill import Spool
from gumleaf.model.curation import Curation, Restriction
from tests.support import servers

_COLLECTIONS = 1000
_PAGES = {
    "a selective search": lambda n: (f"/search?q=letters+name{n}", f"Letters of name{n}"),
    "a selective search by the API": lambda n: (f"/api/v1/assets?q=letters+name{n}", f"Letters of name{n}"),
    "a search for a word that all assets have": lambda _: ("/search?q=letters", "Letters of"),
    "a search without a query": lambda _: ("/search", "Letters of"),
    "a search in a collection": lambda n: (f"/search?collection=collection-{n}", "Letters of"),
    "an asset": lambda n: (f"/asset?id=urn:nbn:de:example-{n}", "page-4.txt"),
    "the collections": lambda _: ("/collections", "collection-"),
    "the first page": lambda _: ("/", "Collections"),
}
_OPEN = range(111, 600, 100)


def _restricted(*, hides):
    return Spool([Restriction(key="command:bench", reason="An embargo", until=date(2100, 1, 1), hides=hides)])


def _collections():
    """Each of a hundred has nine below it. Of those at the top, a fifth is for staff, and a tenth hidden or closed."""
    for number in range(_COLLECTIONS):
        above, kind = (None, number % 10) if number < 100 else (f"collection-{number % 100}", None)
        audience = None if above else "staff" if kind in (2, 3) else "readers"
        restrictions = _restricted(hides=kind == 4) if kind in (4, 5) else Spool()
        yield (
            f"collection-{number}",
            Curation(is_collection=True, collection=above, audience=audience, restrictions=restrictions),
        )


def _place_of(number):
    """One in 47 has a restriction of its own, and one in 53 an audience."""
    restrictions = _restricted(hides=number % 2 == 0) if number % 47 == 0 else Spool()
    audience = "staff" if number % 53 == 0 else None
    return Curation(collection=f"collection-{number % _COLLECTIONS}", audience=audience, restrictions=restrictions)


def _compare(rig, name, **settings):
    with running_desk(filled(rig, 100_000, _collections(), _place_of, **settings)) as desk:
        clients = [desk.client("reader"), desk.client()]
        totals = [client.get("/api/v1/assets").json()["total"] for client in clients]
        print("The reader finds {:,} assets, and the admin {:,}.".format(*totals))
        for kind, page in _PAGES.items():

            def five(client, page=page):
                page_has(client, *page(_OPEN[0]))
                return lambda: lambda: [page_has(client, *page(number)) for number in _OPEN]

            row(f"5 pages, {kind}, as a reader on {name}", *rig.medians(*map(five, clients), clear=False), "admin", 1.3)


def readers_sqlite(rig):
    _compare(rig, "SQLite")


def readers_postgresql(rig):
    with servers.postgres(durable=True) as new_database:
        _compare(rig, "PostgreSQL", catalogue__url=new_database())
