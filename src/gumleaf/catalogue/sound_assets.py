"""The assets of which the catalogue knows nothing that an audit would have to put right."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, Text, bindparam, exists, func, literal, or_, select, update

from gumleaf.catalogue import conditions
from gumleaf.catalogue.tables import assets, copies, deletions, events, facts, lost_files
from gumleaf.model.corrections import UNCONFIRMED

LOST, HIGHEST = "lost of ", "highest commit of "
"""With an asset's id, each names a fact that only a loss or a deletion leaves."""
_OF_IT = copies.c.asset_id == assets.c.asset_id
_AMONG, _LOCATIONS = (bindparam(name, type_=Text, expanding=True) for name in ("among", "locations"))
_IS_GOOD = copies.c.outcome == "good", copies.c.number.is_not(None), copies.c.location.in_(_LOCATIONS)
_SOUND = select(
    *(assets.c[name] for name in ("asset_id", "external_id", "number", "version", "revision", "has_parity"))
).where(
    assets.c.asset_id.in_(_AMONG),
    func.coalesce(assets.c.audit_outcome, "good") == "good",
    ~conditions.is_unread(assets),
    select(func.count()).where(_OF_IT).scalar_subquery() == bindparam("copies"),
    select(func.count()).where(_OF_IT, *_IS_GOOD).scalar_subquery() == bindparam("copies"),
    ~exists().where(deletions.c.asset_id == assets.c.asset_id),
    ~exists().where(lost_files.c.asset_id == assets.c.asset_id),
    ~exists().where(events.c.asset_id == assets.c.asset_id, events.c.outcome == UNCONFIRMED),
    ~exists().where(or_(*(facts.c.key == literal(start) + assets.c.asset_id for start in (LOST, HIGHEST)))),
)
_LOCK = select(assets.c.asset_id).where(assets.c.asset_id.in_(_AMONG)).with_for_update(skip_locked=True)


class Sound(NamedTuple):
    asset_id: str
    external_id: str
    number: int
    version: int
    revision: int
    has_parity: bool


def among(connection: Connection, asset_ids: Sequence[str], locations: Collection[str]) -> list[Sound]:
    """Each was last found good in these very locations."""
    values = {"among": asset_ids, "locations": list(locations), "copies": len(locations)}
    return [Sound(*row) for row in connection.execute(_SOUND, values)]


def record_as_good(
    connection: Connection, read: Sequence[Sound], locations: Collection[str], at: datetime
) -> list[Sound]:
    """Those that are still as they were before they were read. Returns them."""
    locked = connection.scalars(_LOCK, {"among": [one.asset_id for one in read]}).all()
    still = set(among(connection, locked, locations))
    unchanged = [one for one in read if one in still]
    asset_ids, dates = [one.asset_id for one in unchanged], dict.fromkeys(("checked", "audited", "read_whole"), at)
    connection.execute(update(assets).where(assets.c.asset_id.in_(asset_ids)).values(audit_outcome="good", **dates))
    connection.execute(update(copies).where(copies.c.asset_id.in_(asset_ids)).values(checked=at))
    return unchanged
