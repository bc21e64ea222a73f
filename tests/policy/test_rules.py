"""The catalogue's queries and the gate, which reads storage, get the same answers from the policy."""

from datetime import timedelta
from itertools import product

from sqlalchemy import select

from gumleaf import policy
from gumleaf.access import source as sources
from gumleaf.access.stored_rights import StoredRights
from gumleaf.aip import salvage
from gumleaf.base.clock import EPOCH, now
from gumleaf.base.spill import Spool
from gumleaf.catalogue.tables import assets, files
from gumleaf.model import ids
from gumleaf.model.actions import Action
from gumleaf.model.actors import ROLES, Granted
from gumleaf.policy import Principal
from tests.policy.holdings import stock
from tests.support.packages import native

PEOPLE = [
    Principal(name, name, role, default)
    for name in ("dana", "otto")
    for role in (None, *ROLES)[:5]
    for default in ("staff", "public")
]


def granted(id, role, *, is_collection=True, at=None, opens=()):
    opened = tuple(map(ids.asset_id, opens))
    return Granted("0" * 32, ids.asset_id(id), id, is_collection, role, at is not None, at or EPOCH, None, opened)


def with_grants():
    places = ("open", "zqstaffboxid", "zqclosedboxid", "zqhiddenboxid", "with-closed", "with-hiddenfile", "zqownid")
    each = [
        tuple(granted(id, role, is_collection=id in places[:4]) for id in some)
        for role in ("reader", "depositor", "archivist")
        for some in (places[::2], places[1::2])
    ]
    passes = (EPOCH, places), (now(), places), (now(), places[::2]), (now(), ())
    each += [tuple(granted(id, "reader", at=at, opens=opens) for id in places) for at, opens in passes]
    people = [Principal("dana", "dana", "guest", "staff", grants) for grants in each]
    return [*people, Principal("otto", "otto", "archivist", "staff", viewer=people[4])]


def stored_targets(repository):
    with repository.catalogue.reading() as connection:
        versions = connection.execute(select(files.c.asset_id, files.c.version).distinct()).all()
    for asset_id, version in versions:
        source = sources.pin(repository, asset_id, version, None, may_mend=True, even_withdrawn=True)
        content = Spool(one for one in salvage.files(source.reader, source.commit) if one.role == "content")
        for file, target in StoredRights(repository, source).of_each(content):
            yield (asset_id, version, file.path), target


def test_sql_and_storage_agree_on_every_action(site, database):
    stock(site, site.add_user("dana", "depositor").token)
    for name, days in (("ended", -1), ("ends-today", 0)):
        site.store(native(id=name), audience="public")
        site.restrict(name, "An embargo", until=now().date() + timedelta(days=days), hide=True)
    targets, answers = dict(stored_targets(site.repository)), set()
    rows = select(files.c.asset_id, files.c.version, files.c.path).join(assets, assets.c.asset_id == files.c.asset_id)
    with site.repository.catalogue.reading() as connection:
        for who, action in product(PEOPLE + with_grants(), Action):
            allowed = {key for key, target in targets.items() if policy.allows(who, action, target)}
            found = connection.execute(rows.where(policy.visible(who).where(action)))
            assert set(map(tuple, found)) == allowed, (who, action)
            answers |= {(action, key in allowed) for key in targets}
    assert answers == set(product(Action, (True, False))), "Each rule has been seen to give both answers"
