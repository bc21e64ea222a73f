"""Counts and sums for the report, over the assets of which `only` is true."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import Connection, Table, and_, case, exists, func, select

from gumleaf.base.clock import now
from gumleaf.catalogue.collections import IS_ASSET
from gumleaf.catalogue.conditions import IS_HOLDING
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.scope import Condition
from gumleaf.catalogue.tables import assets, commits, copies, files, ingests

Pace = tuple[int, int] | Literal["all"]
"""The assets and bytes that the last audit with the budget from the settings got through."""
_IS_COUNTED = IS_HOLDING | (files.c.scan == "infected")
_CURRENT_FILES = files.join(
    assets, and_(assets.c.asset_id == files.c.asset_id, assets.c.version == files.c.version, IS_ASSET, _IS_COUNTED)
)


def _is_of_an_asset(table: Table, only: Sequence[Condition]) -> Condition:
    return table.c.asset_id.in_(select(assets.c.asset_id).where(IS_ASSET, *only))


def holdings(connection: Connection, *only: Condition) -> tuple[int, int, int]:
    """The number of assets, and the files and bytes of their latest versions."""
    row = connection.execute(
        select(func.count(), func.sum(assets.c.files), func.sum(assets.c.bytes)).where(IS_ASSET, *only)
    ).one()
    return row[0], int(row[1] or 0), int(row[2] or 0)


def protection(connection: Connection, *only: Condition) -> tuple[int, int, datetime | None, int]:
    """The number of assets, how many have parity, the oldest check, and the bytes that the whole archive stores."""
    oldest = func.min(func.coalesce(assets.c.read_whole, assets.c.created), type_=assets.c.created.type)
    row = connection.execute(
        select(func.count(), func.count(case((assets.c.has_parity, 1))), oldest).where(IS_ASSET, *only)
    ).one()
    stored = connection.scalar(select(func.sum(commits.c.new_bytes)))
    return row[0], row[1], row[2], int(stored or 0)


def with_fewer_copies(connection: Connection, prompt: Collection[str], late: Collection[str], *only: Condition) -> int:
    """What a late location has yet to get does not count."""
    own, is_good = copies.c.asset_id == assets.c.asset_id, copies.c.outcome.in_(("good", "repaired", "cold"))
    good = select(func.count()).where(own, is_good, copies.c.location.not_in(late)).scalar_subquery()
    is_in_doubt = exists().where(own, ~is_good, copies.c.location.in_(late))
    query = select(func.count()).select_from(assets).where(IS_ASSET, (good < len(prompt)) | is_in_doubt, *only)
    return connection.scalar(query) or 0


def with_cold_copies(connection: Connection, *only: Condition) -> int:
    query = select(func.count(copies.c.asset_id.distinct()))
    return connection.scalar(query.where(copies.c.outcome == "cold", _is_of_an_asset(copies, only))) or 0


def record_audit_pace(catalogue: Catalogue, pace: Pace) -> None:
    catalogue.set_fact("audit pace", json.dumps(pace))


def audit_pace(catalogue: Catalogue) -> Pace | None:
    pace: Pace | None = json.loads(catalogue.fact("audit pace") or "null")
    return pace


def growth_by_day(connection: Connection, *only: Condition) -> dict[str, tuple[int, int]]:
    """New assets and new bytes, by ISO date."""
    day, is_new = func.date(commits.c.at), case((commits.c.number == 1, 1), else_=0)
    query = select(day, func.sum(is_new), func.sum(commits.c.new_bytes)).where(commits.c.revision == 1).group_by(day)
    query = query.where(_is_of_an_asset(commits, only))
    return {str(row[0]): (int(row[1]), int(row[2])) for row in connection.execute(query)}


def by_format(connection: Connection, *only: Condition) -> list[tuple[str, str, int, int]]:
    """Each format's name, PRONOM id, files and bytes."""
    name = case((files.c.size == 0, "Empty file"), (files.c.puid == "", "Unknown"), else_=files.c.format)
    inner = (
        select(name.label("name"), files.c.puid, files.c.size)
        .select_from(_CURRENT_FILES)
        .where(IS_HOLDING, *only)
        .subquery()
    )
    query = select(inner.c.name, inner.c.puid, func.count(), func.sum(inner.c.size))
    return [(row[0], row[1], row[2], int(row[3])) for row in connection.execute(query.group_by("name", "puid"))]


def by_last_audit(connection: Connection, *only: Condition) -> dict[str, int]:
    label = case(
        (assets.c.audit_outcome == "damaged", "damaged"),
        (assets.c.audit_outcome == "unchecked", "unchecked"),
        (assets.c.audit_outcome == "cold", "cold"),
        (assets.c.audited.is_(None), "never"),
        (assets.c.audited < assets.c.updated, "changed"),
        (assets.c.audited < now() - timedelta(days=365), "older"),
        (assets.c.audited < now() - timedelta(days=30), "year"),
        else_="month",
    )
    inner = select(label.label("label")).where(IS_ASSET, *only).subquery()
    return dict(connection.execute(select(inner.c.label, func.count()).group_by(inner.c.label)).all())


def by_scan(connection: Connection, *only: Condition) -> dict[str, int]:
    query = select(files.c.scan, func.count()).select_from(_CURRENT_FILES).where(*only).group_by(files.c.scan)
    return dict(connection.execute(query).all())


def most_unscanned(connection: Connection, limit: int, *only: Condition) -> list[tuple[str, str, int]]:
    """Each asset's id, title and number of unscanned files."""
    query = select(assets.c.external_id, assets.c.title, func.count()).select_from(_CURRENT_FILES).where(*only)
    grouped = query.where(files.c.scan == "not_scanned").group_by(assets.c.asset_id)
    rows = connection.execute(grouped.order_by(func.count().desc(), assets.c.asset_id).limit(limit))
    return [(row[0], row[1], row[2]) for row in rows]


def rejections_by_code(connection: Connection, known: Condition) -> Counter[str]:
    reasons: Counter[str] = Counter()
    query = (
        select(ingests.c.codes, func.count()).where(ingests.c.outcome == "rejected", known).group_by(ingests.c.codes)
    )
    for codes, number in connection.execute(query):
        reasons.update(dict.fromkeys(codes.split(), number))
    return reasons
