"""An AIP's PREMIS events. It has several for each file, so they are summed up by type and outcome."""

from datetime import UTC, datetime

from attrs import define, field

from gumleaf.base.clock import EPOCH
from gumleaf.base.text import count
from gumleaf.metadata import xml
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.xml import Element
from gumleaf.model.records import Event

SYSTEM = "Archivematica"
_MAX_KINDS = 50
_MAX_DETAILS = 3
_MAX_CHARACTERS = 200
_NO_DATE = EPOCH


@define
class _Tally:
    events: int = 0
    span: tuple[datetime, datetime] | None = None
    details: list[str] = field(factory=list)

    def add(self, at: datetime | None, detail: str) -> None:
        self.events += 1
        if at:
            first, last = self.span or (at, at)
            self.span = min(first, at), max(last, at)
        if detail and detail not in self.details and len(self.details) <= _MAX_DETAILS:
            self.details.append(detail)

    def __str__(self) -> str:
        said = f"{count(self.events, 'event')} recorded by {SYSTEM}"
        if not self.span:
            said += ", without a date"
        elif self.span[0].date() != self.span[1].date():
            said += f", until {self.span[1].date()}"
        details = [*self.details[:_MAX_DETAILS], *(["and others"] if len(self.details) > _MAX_DETAILS else [])]
        return f"{said}: {' | '.join(details)}" if details else said


def summed_up(document: Mets) -> list[Event]:
    """Each type names the system, so that nothing that looks for gumleaf's own checks can find one of these."""
    tallies: dict[tuple[str, str], _Tally] = {}
    agents: set[str] = set()
    for section in document.elements("digiprovMD"):
        for event in section.iter("{*}event"):
            kind = _text(event, "eventType") or "event", _text(event, "eventOutcome")
            if kind not in tallies and len(tallies) >= _MAX_KINDS:
                kind = "other events", "various"
            tallies.setdefault(kind, _Tally()).add(_time(_text(event, "eventDateTime")), _text(event, "eventDetail"))
        for name in map(xml.text_of, section.iter("{*}agentIdentifierValue")):
            if name.startswith(f"{SYSTEM}-") and len(agents) < _MAX_DETAILS:
                agents.add(name[:_MAX_CHARACTERS])
    agent = ", ".join(sorted(agents)) or SYSTEM
    events = (
        Event(
            type=f"{type_} ({SYSTEM})",
            at=tally.span[0] if tally.span else _NO_DATE,
            outcome=outcome or "not_stated",
            detail=str(tally),
            agent=agent,
        )
        for (type_, outcome), tally in tallies.items()
    )
    return sorted(events, key=lambda event: event.at)


def _text(event: Element, name: str) -> str:
    return next(map(xml.text_of, event.iter(f"{{*}}{name}")), "")[:_MAX_CHARACTERS]


def _time(text: str) -> datetime | None:
    try:
        at = datetime.fromisoformat(text)
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
