"""What the Prefect UI shows beside a run: artifacts, progress and events. None of it can fail the work."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from uuid import UUID

from prefect.artifacts import create_markdown_artifact, create_progress_artifact, update_progress_artifact
from prefect.events import emit_event

from gumleaf.base.problems import Problem
from gumleaf.base.text import count, markdown, size
from gumleaf.model.results import AuditResult, FlowResult, IngestResult, RetrieveResult

_MAX_ROWS = 100
_PROGRESS_EVERY = 5.0


@contextmanager
def _optional() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        logging.getLogger(__name__).warning("Prefect did not take an artifact or event: %s", error)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    listed = list(rows)
    lines = [" | ".join(headings), " | ".join("---" for _ in headings)]
    lines += (" | ".join(markdown(str(cell)[:500]) for cell in row) for row in listed[:_MAX_ROWS])
    more = f"\nand {len(listed) - _MAX_ROWS:,} more\n" if len(listed) > _MAX_ROWS else ""
    return "".join(f"| {line} |\n" for line in lines) + more


def artifact(key: str | None, text: str, description: str) -> None:
    with _optional():
        create_markdown_artifact(text, key, markdown(description), _sync=True)  # type: ignore[call-arg]


def event(name: str, subject: str, label: str, payload: Mapping[str, object]) -> None:
    """`subject` is an asset id, or where there is none yet an ingest id."""
    brief = {
        key: value[:20] if isinstance(value, list) and key != "states" else value for key, value in payload.items()
    }
    resource = {
        "prefect.resource.id": f"gumleaf.{subject.removeprefix('urn:uuid:')}",
        "prefect.resource.name": label[:200],
    }
    with _optional():
        emit_event(
            name, resource, payload={key: value for key, value in brief.items() if key not in ("steps", "formats")}
        )


def _problems(heading: str, problems: Sequence[Problem]) -> str:
    return (
        f"## {heading}\n\n{table(['Code', 'Path', 'What to do'], ((p.code, p.path, p.message) for p in problems))}\n"
        if problems
        else ""
    )


def _states(result: FlowResult) -> str:
    rows = (
        (s.name, f"{s.started:%H:%M:%S}", f"{(s.ended - s.started).total_seconds():.2f} s", s.message)
        for s in result.steps
    )
    return f"## States\n\n{table(['State', 'Start (UTC)', 'Time', 'Result'], rows)}\n"


def ingest_report(result: IngestResult) -> None:
    facts = [
        ("Outcome", result.outcome),
        ("Id", result.external_id or "unknown"),
        ("Version and revision", f"{result.version}, {result.revision}" if result.version else "none"),
        ("Content", f"{count(result.files, 'file')}, {size(result.bytes)}"),
        ("Virus scan", result.virus_scan.replace("_", " ")),
    ]
    formats = f"## Formats\n\n{table(['Format', 'Files'], result.formats.items())}\n" if result.formats else ""
    text = f"# {markdown(result.sip)}\n\n{table(['Ingest', result.ingest_id], facts)}\n"
    text += _problems("Problems", result.problems)
    artifact(
        "ingest-report",
        text + _states(result) + formats + _problems("Warnings", result.warnings),
        f"{result.sip}: {result.outcome}",
    )


def dip_location(result: RetrieveResult) -> None:
    """It has no key, because Prefect copies the text of an artifact with a key into an event."""
    places = {"URL": result.url, "Path": result.path}
    text = "".join(f"{name}: {markdown(str(place))}\n\n" for name, place in places.items() if place)
    artifact(None, text, "Where the DIP is")


def audit_report(result: AuditResult) -> None:
    name = result.external_id or result.asset_id or "The storage root"
    text = f"# {markdown(name)}: {result.outcome}\n\n{table(['Location', 'Copy'], result.copies.items())}\n"
    artifact(f"audit-{result.outcome}", text + _problems("Findings", result.problems), f"{name}: {result.outcome}")


class ProgressArtifacts:
    """A progress bar for each step that takes more than a few seconds."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _PROGRESS_EVERY
        self._bars: dict[str, UUID] = {}

    def __call__(self, label: str, done: int, total: int | None) -> None:
        if not total or not (time.monotonic() >= self._due or (done >= total and label in self._bars)):
            return
        percent = min(100.0, 100 * done / total)
        with _optional():
            if label in self._bars:
                update_progress_artifact(self._bars[label], percent, label, _sync=True)  # type: ignore[call-arg]
            else:
                self._bars[label] = create_progress_artifact(percent, None, label, _sync=True)  # type: ignore[call-arg,assignment]
        if done >= total:
            self._bars.pop(label, None)
        self._due = time.monotonic() + _PROGRESS_EVERY
