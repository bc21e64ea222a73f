"""What the Prefect UI shows beside a run: artifacts and events."""

from collections.abc import Iterable, Mapping, Sequence

from gumleaf.base.problems import Problem
from gumleaf.base.text import count, markdown, size
from gumleaf.flows.runtime.engine import engine
from gumleaf.model.results import AuditResult, FlowResult, IngestResult, RetrieveResult

_MAX_ROWS = 100


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    listed = list(rows)
    lines = [" | ".join(headings), " | ".join("---" for _ in headings)]
    lines += (" | ".join(markdown(str(cell)[:500]) for cell in row) for row in listed[:_MAX_ROWS])
    more = f"\nand {len(listed) - _MAX_ROWS:,} more\n" if len(listed) > _MAX_ROWS else ""
    return "".join(f"| {line} |\n" for line in lines) + more


def artifact(key: str | None, text: str, description: str) -> None:
    engine().artifact(key, text, markdown(description))


def summary(key: str, sentence: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Of a job of many items, with a row for each that needs a look."""
    listed = list(rows)
    artifact(key, f"{markdown(sentence)}\n\n{table(headings, listed) if listed else ''}", sentence)


def event(name: str, subject: str, label: str, payload: Mapping[str, object]) -> None:
    """`subject` is an asset id, or where there is none yet an ingest id."""
    brief = {
        key: value[:20] if isinstance(value, list) and key != "states" else value for key, value in payload.items()
    }
    resource = {
        "prefect.resource.id": f"gumleaf.{subject.removeprefix('urn:uuid:')}",
        "prefect.resource.name": label[:200],
    }
    engine().event(name, resource, {key: value for key, value in brief.items() if key not in ("steps", "formats")})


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


def how_to_decide(ingest_id: str) -> str:
    return (
        f"To decide, run `gumleaf review accept {ingest_id}` or `gumleaf review reject {ingest_id}`, "
        "or the deployment `review` with this id as `ingest`."
    )


def ingest_report(result: IngestResult, advice: str = "") -> None:
    """`advice` is Markdown."""
    facts = [
        ("Outcome", result.outcome),
        ("Id", result.external_id or "unknown"),
        ("Version and revision", f"{result.version}, {result.revision}" if result.version else "none"),
        ("Content", f"{count(result.files, 'file')}, {size(result.bytes)}"),
        ("Virus scan", result.virus_scan.replace("_", " ")),
    ]
    formats = f"## Formats\n\n{table(['Format', 'Files'], result.formats.items())}\n" if result.formats else ""
    text = f"# {markdown(result.sip)}\n\n{table(['Ingest', result.ingest_id], facts)}\n"
    if advice:
        text += f"{advice}\n\n"
    if result.full_list:
        totals = f"{count(result.problem_count, 'problem')} and {count(result.warning_count, 'warning')}"
        text += f"{markdown(str(result.full_list))} lists all {totals}.\n\n"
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
