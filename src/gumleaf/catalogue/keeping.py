"""Legal holds and retention dates, and the restrictions that end soon. A deletion asks storage too."""

from collections.abc import Iterator
from datetime import date

import attrs
from sqlalchemy import Connection, func, select

from gumleaf.catalogue import conditions, lookup, statements
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.tables import assets, commits, legal_holds, restrictions, retentions
from gumleaf.model import ids
from gumleaf.model.actions import Action
from gumleaf.model.curation import Curation, LegalHold, Retention
from gumleaf.model.keeping import Due, Keep


def record(connection: Connection, asset_id: str, curation: Curation) -> None:
    for table, values in ((legal_holds, curation.legal_holds), (retentions, [*filter(None, [curation.retention])])):
        statements.replace_rows(connection, asset_id, table, map(attrs.asdict, values))


def of(connection: Connection, asset_id: str) -> Curation:
    """With nothing but its holds and its retention."""
    holds = select(*list(legal_holds.c)[1:]).where(legal_holds.c.asset_id == asset_id).order_by(legal_holds.c.at)
    kept = connection.execute(select(*list(retentions.c)[1:]).where(retentions.c.asset_id == asset_id)).first()
    return Curation(
        legal_holds=tuple(LegalHold(**row._mapping) for row in connection.execute(holds)),
        retention=Retention(**kept._mapping) if kept else None,
    )


def keeps_in(set_on: str, curation: Curation) -> Iterator[Keep]:
    """Its holds that have not ended, and its retention, even if that has passed."""
    for one in (one for one in curation.legal_holds if not one.ended_at):
        yield Keep(what="legal hold", id=one.id, until=None, reason=one.reason, set_on=set_on, by=one.by, at=one.at)
    if curation.retention:
        yield Keep(what="retention", id="", set_on=set_on, **attrs.asdict(curation.retention))


def keeps_on(connection: Connection, line: list[str]) -> list[Keep]:
    """On the assets and collections with these asset ids."""
    with_any = select(legal_holds.c.asset_id).union(select(retentions.c.asset_id)).subquery().select()
    query = select(assets.c.asset_id, assets.c.external_id).where(assets.c.asset_id.in_(line))
    named = dict(connection.execute(query.where(assets.c.asset_id.in_(with_any))).all())
    return [keep for one in line if one in named for keep in keeps_in(named[one], of(connection, one))]


def shown(connection: Connection, scope: Scope, asset_id: str) -> list[Keep]:
    """On an asset and above it, for its staff."""
    if not (found := keeps_on(connection, line := lookup.line_of(connection, asset_id))):
        return []
    known = lookup.among(connection, scope, Action.KNOW, line)
    return [one if ids.asset_id(one.set_on) in known else one.unnamed() for one in found]


def ended_on(connection: Connection, asset_id: str) -> list[LegalHold]:
    """The holds on an asset and above it that have ended since it was first stored."""
    first = select(func.min(commits.c.at)).where(commits.c.asset_id == asset_id).scalar_subquery()
    query = select(*list(legal_holds.c)[1:]).where(legal_holds.c.asset_id.in_(lookup.line_of(connection, asset_id)))
    return [LegalHold(**row._mapping) for row in connection.execute(query.where(legal_holds.c.ended_at >= first))]


def due(connection: Connection, scope: Scope, last_day: date) -> Iterator[Due]:
    """A retention stays due once it has passed, until someone deletes the asset or changes the date."""
    managed = select(assets.c.external_id).where(scope.where(Action.MANAGE))
    kept = managed.add_columns(retentions.c.until, retentions.c.reason).where(
        retentions.c.asset_id == assets.c.asset_id
    )
    for external_id, until, reason in connection.execute(kept.where(retentions.c.until <= last_day)):
        yield Due(external_id=external_id, what="retention", on=until, detail=reason)
    ending = managed.add_columns(restrictions.c.until, func.min(restrictions.c.reason))
    ending = ending.where(restrictions.c.asset_id == assets.c.asset_id, conditions.is_not_over(restrictions))
    ending = ending.where(restrictions.c.until <= last_day).group_by(assets.c.external_id, restrictions.c.until)
    for external_id, until, reason in connection.execute(ending):
        yield Due(external_id=external_id, what="restriction", on=until, detail=reason)
