"""The figures of the archive's report."""

from collections import Counter
from datetime import date, datetime, timedelta
from itertools import accumulate

from attrs import frozen
from sqlalchemy import Connection, and_, case, func, select

from gumleaf.catalogue import damage, verdicts
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.tables import assets, commits, files, ingests
from gumleaf.results import now
from gumleaf.text import count, size

_MAX_ASSETS = 1000
_CURRENT_FILES = files.join(assets, and_(assets.c.asset_id == files.c.asset_id, assets.c.version == files.c.version))


@frozen
class Section:
    key: str
    title: str
    note: str
    headings: tuple[str, ...]
    rows: list[tuple[str | int, ...]]
    charted: int
    """The column that the chart shows, against the first."""
    when_empty: str = "None."


@frozen
class Figures:
    made: datetime
    headline: str
    sections: list[Section]


def collect(catalogue: Catalogue) -> Figures:
    with catalogue.reading() as connection:
        totals = connection.execute(select(func.count(), func.sum(assets.c.files), func.sum(assets.c.bytes))).one()
        number, file_count, total = (int(value or 0) for value in totals)
        headline = (
            f"{count(number, 'asset')} with {count(file_count, 'file')} and {size(total)} in their latest versions"
        )
        alarms = [section for section in (_damaged(connection), _infected(connection)) if section.rows]
        headline += "".join(f"; {len(section.rows):,} {section.key.upper()}" for section in alarms)
        sections = [make(connection) for make in (_growth, _formats, _audits, _scans, _unscanned, _rejections)]
        return Figures(now(), headline, alarms + sections)


def _damaged(connection: Connection) -> Section:
    note = "At least one copy of each is damaged. `gumleaf audit` repairs it if another is good."
    return Section(
        "damaged", "Damaged assets", note, ("Asset", "Title", "Bytes"), [*damage.damaged_assets(connection)], 2
    )


def _infected(connection: Connection) -> Section:
    note = "A scan has found a virus in files of these assets since they were stored."
    return Section(
        "infected", "Infected assets", note, ("Asset", "Title", "Files"), [*verdicts.infected_assets(connection)], 2
    )


def _growth(connection: Connection) -> Section:
    day, is_new = func.date(commits.c.at), case((commits.c.number == 1, 1), else_=0)
    query = select(day, func.sum(is_new), func.sum(commits.c.bytes)).where(commits.c.revision == 1).group_by(day)
    days = {str(row[0]): (int(row[1]), int(row[2])) for row in connection.execute(query)}
    periods: list[str] = []
    new_assets: Counter[str] = Counter()
    new_bytes: Counter[str] = Counter()
    if days:
        first, last = date.fromisoformat(min(days)), date.fromisoformat(max(days))
        span = (last - first).days
        width = 10 if span <= 45 else 7 if span <= 4 * 365 else 4  # Days, months or years, as ISO dates cut short.
        periods = list(dict.fromkeys(str(first + timedelta(offset))[:width] for offset in range(span + 1)))
        for when, (number, total) in days.items():
            new_assets[when[:width]] += number
            new_bytes[when[:width]] += total
    rows = zip(
        periods, accumulate(new_assets[p] for p in periods), accumulate(new_bytes[p] for p in periods), strict=True
    )
    return Section(
        "growth",
        "Growth",
        "Running totals. Bytes count the content of every version, once.",
        ("Period", "Assets", "Bytes"),
        list(rows),
        2,
    )


def _formats(connection: Connection) -> Section:
    name = case((files.c.size == 0, "Empty file"), (files.c.puid == "", "Unknown"), else_=files.c.format)
    inner = select(name.label("name"), files.c.puid, files.c.size).select_from(_CURRENT_FILES).subquery()
    query = select(inner.c.name, inner.c.puid, func.count(), func.sum(inner.c.size)).group_by(
        inner.c.name, inner.c.puid
    )
    rows = [(f"{row[0]} ({row[1]})" if row[1] else row[0], row[2], int(row[3])) for row in connection.execute(query)]
    return Section(
        "formats",
        "Formats",
        "Files in the latest versions, by PRONOM format.",
        ("Format", "Files", "Bytes"),
        [*sorted(rows, key=lambda row: (-row[1], row[0]))],
        1,
    )


def _audits(connection: Connection) -> Section:
    labels = [
        "Good in the last 30 days",
        "Good in the last year",
        "Good over a year ago",
        "Changed since its audit",
        "Never audited",
        "Could not be checked",
        "Damaged",
    ]
    label = case(
        (assets.c.audit_outcome == "damaged", 6),
        (assets.c.audit_outcome == "unchecked", 5),
        (assets.c.audited.is_(None), 4),
        (assets.c.audited < assets.c.updated, 3),
        (assets.c.audited < now() - timedelta(days=365), 2),
        (assets.c.audited < now() - timedelta(days=30), 1),
        else_=0,
    )
    inner = select(label.label("label")).subquery()
    found = dict(connection.execute(select(inner.c.label, func.count()).group_by(inner.c.label)).all())
    rows: list[tuple[str | int, ...]] = [(text, found.get(number, 0)) for number, text in enumerate(labels)]
    return Section(
        "audits",
        "Audit coverage",
        "Assets by their last audit. A repaired asset counts as good.",
        ("Last audit", "Assets"),
        rows,
        1,
    )


def _scans(connection: Connection) -> Section:
    found = dict(
        connection.execute(select(files.c.scan, func.count()).select_from(_CURRENT_FILES).group_by(files.c.scan)).all()
    )
    labels = {"clean": "Clean", "not_scanned": "Not scanned", "infected": "Infected"}
    rows: list[tuple[str | int, ...]] = [(label, found.get(verdict, 0)) for verdict, label in labels.items()]
    return Section(
        "scans", "Virus scan", "Files in the latest versions, by their latest verdict.", ("Verdict", "Files"), rows, 1
    )


def _unscanned(connection: Connection) -> Section:
    query = (
        select(assets.c.external_id, assets.c.title, func.count())
        .select_from(_CURRENT_FILES)
        .where(files.c.scan == "not_scanned")
    )
    grouped = query.group_by(assets.c.asset_id).order_by(func.count().desc(), assets.c.asset_id).limit(_MAX_ASSETS)
    note = f"The assets with the most, up to {_MAX_ASSETS:,}."
    return Section(
        "unscanned",
        "Unscanned files",
        note,
        ("Asset", "Title", "Files"),
        [tuple(row) for row in connection.execute(grouped)],
        2,
    )


def _rejections(connection: Connection) -> Section:
    reasons: Counter[str] = Counter()
    for codes, number in connection.execute(
        select(ingests.c.codes, func.count()).where(ingests.c.outcome == "rejected").group_by(ingests.c.codes)
    ):
        reasons.update(dict.fromkeys(codes.split(), number))
    note = "Rejected SIPs by problem code. One SIP may have several."
    return Section("rejections", "Reasons for rejections", note, ("Problem", "SIPs"), list(reasons.most_common()), 1)
