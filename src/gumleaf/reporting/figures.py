"""The figures of the archive's report."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from itertools import accumulate

from attrs import field, frozen

from gumleaf.base.clock import now
from gumleaf.base.settings import Settings
from gumleaf.base.text import count, size
from gumleaf.catalogue import damage, file_listing, ingests, scans, totals
from gumleaf.catalogue.database import Catalogue, Connection
from gumleaf.catalogue.scope import Condition, Scope
from gumleaf.model.actions import Action
from gumleaf.model.display import plain
from gumleaf.model.results import Risk
from gumleaf.reporting.safety import Safety, safety
from gumleaf.repository import Repository

Row = tuple[str | int, ...]
_MAX_ASSETS = 1000
_MAX_FILES = 100
_BAD = ("Damaged", "Infected", "Damaged files", "Infected files")
_OF_CONCERN = ("Not scanned", "Never audited", "Could not be checked", "Unknown", "Without parity")
RISKS: dict[Risk, str] = {
    "damaged": "Damaged files",
    "encrypted": "Encrypted files",
    "infected": "Infected files",
    "unscanned": "Files not scanned",
    "unidentified": "Unidentified files",
    "at-risk": "Files in formats at risk",
}


@frozen
class Section:
    key: str
    title: str
    note: str
    headings: tuple[str, ...]
    rows: Sequence[Row]
    charted: int
    """The column that the chart shows, against the first."""
    when_empty: str = "None."
    leads_to: dict[str, str] = field(factory=dict)
    """For a row's label, the key of the section with more."""

    def shown(self, column: int, value: str | int) -> str:
        return plain(self.headings[column].lower(), value)

    def tone_of(self, row: Row) -> str:
        if self.key in ("damaged", "infected", "risk-damaged", "risk-infected") or row[0] in _BAD:
            return "bad"
        return "care" if self.key.startswith(("risk", "unscanned", "rejections")) or row[0] in _OF_CONCERN else "good"


@frozen
class Figures:
    made: datetime
    alarms: list[str]
    holdings: str
    overview: list[Section]
    lists: list[Section]
    """The first files of each risk."""

    @property
    def headline(self) -> str:
        return "; ".join([*self.alarms, self.holdings])

    @property
    def sections(self) -> list[Section]:
        return [*self.overview, *self.lists]


def collect(repository: Repository, scope: Scope) -> Figures:
    """Of what this person is staff of."""
    catalogue, settings, scope = repository.catalogue, repository.settings, scope.as_staff()
    own = scope.where(Action.MANAGE)
    how_safe = _safety(safety(repository, *([] if scope.is_whole else [own])))
    with catalogue.reading() as connection:
        number, file_count, total = totals.holdings(connection, own)
        held = f"{count(number, 'asset')} with {count(file_count, 'file')} and {size(total)} in their latest versions"
        alarms = [section for section in (_damaged(connection, own), _infected(connection, own)) if section.rows]
        sections = [make(connection, own) for make in (_growth, _formats, _audits, _scans, _unscanned)]
        sections.append(_rejections(connection, ingests.known_to(scope, "")))
        risks = file_listing.by_risk(connection, scope, settings.formats.at_risk)
    said = [count(len(section.rows), f"{section.key.upper()} asset") for section in alarms]
    said += [f"{count(risks['damaged'], 'file')} that came damaged"] if risks["damaged"] else []
    lists = [_at_risk(catalogue, scope, settings, risk) for risk, number in risks.items() if number]
    return Figures(now(), said, held, [*alarms, how_safe, _risks(risks), *sections], lists)


def _risks(counts: dict[Risk, int]) -> Section:
    note = "Files in the latest versions. A damaged file is stored as it came, and breaks the rules of its format."
    rows = [(RISKS[risk], number) for risk, number in counts.items()]
    leads_to = {RISKS[risk]: f"risk-{risk}" for risk, number in counts.items() if number}
    return Section("risks", "Risks", note, ("Risk", "Files"), rows, 1, leads_to=leads_to)


def _at_risk(catalogue: Catalogue, scope: Scope, settings: Settings, risk: Risk) -> Section:
    filters = file_listing.Filters(risk=risk, formats_at_risk=settings.formats.at_risk)
    files = file_listing.listed(catalogue, scope, filters, _MAX_FILES, 0)
    note = f"The first {_MAX_FILES} of {files.total:,}. " if files.total > _MAX_FILES else ""
    rows = [(file.external_id, file.path, file.size) for file in files]
    note += f"`gumleaf files --risk {risk}` lists them with more detail."
    return Section(f"risk-{risk}", RISKS[risk], note, ("Asset", "Path", "Bytes"), rows, 2)


def _damaged(connection: Connection, own: Condition) -> Section:
    note = "At least one copy of each is damaged. An audit repairs what another copy or parity can mend."
    return Section(
        "damaged", "Damaged assets", note, ("Asset", "Title", "Bytes"), damage.damaged_assets(connection, own), 2
    )


def _infected(connection: Connection, own: Condition) -> Section:
    note = "A scan has found a virus in files of these assets since they were stored."
    return Section(
        "infected", "Infected assets", note, ("Asset", "Title", "Files"), scans.infected_assets(connection, own), 2
    )


def _safety(found: Safety) -> Section:
    note = " ".join(sentence for _, sentence in found.verdicts())
    rows = [("With parity", found.with_parity), ("Without parity", found.without_parity)]
    return Section("safety", "Safety", note, ("Protection", "Assets"), rows, 1)


def _growth(connection: Connection, own: Condition) -> Section:
    days = totals.growth_by_day(connection, own)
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


def _formats(connection: Connection, own: Condition) -> Section:
    rows = [
        (f"{name} ({puid})" if puid else name, n, total) for name, puid, n, total in totals.by_format(connection, own)
    ]
    return Section(
        "formats",
        "Formats",
        "Files in the latest versions, by PRONOM format.",
        ("Format", "Files", "Bytes"),
        sorted(rows, key=lambda row: (-row[1], row[0])),
        1,
    )


def _audits(connection: Connection, own: Condition) -> Section:
    labels = {
        "month": "Good in the last 30 days",
        "year": "Good in the last year",
        "older": "Good over a year ago",
        "changed": "Changed since its audit",
        "never": "Never audited",
        "cold": "With a copy in cold storage",
        "unchecked": "Could not be checked",
        "damaged": "Damaged",
    }
    found = totals.by_last_audit(connection, own)
    rows = [(text, found.get(key, 0)) for key, text in labels.items()]
    return Section(
        "audits",
        "Audit coverage",
        "Assets by their last audit. A repaired asset counts as good.",
        ("Last audit", "Assets"),
        rows,
        1,
    )


def _scans(connection: Connection, own: Condition) -> Section:
    found = totals.by_scan(connection, own)
    labels = {"clean": "Clean", "not_scanned": "Not scanned", "infected": "Infected"}
    rows = [(label, found.get(verdict, 0)) for verdict, label in labels.items()]
    return Section(
        "scans", "Virus scan", "Files in the latest versions, by their latest verdict.", ("Verdict", "Files"), rows, 1
    )


def _unscanned(connection: Connection, own: Condition) -> Section:
    note = f"The assets with the most, up to {_MAX_ASSETS:,}."
    return Section(
        "unscanned",
        "Unscanned files",
        note,
        ("Asset", "Title", "Files"),
        totals.most_unscanned(connection, _MAX_ASSETS, own),
        2,
    )


def _rejections(connection: Connection, known: Condition) -> Section:
    reasons = totals.rejections_by_code(connection, known)
    note = "Rejected SIPs by problem code. One SIP may have several."
    return Section("rejections", "Reasons for rejections", note, ("Problem", "SIPs"), reasons.most_common(), 1)
