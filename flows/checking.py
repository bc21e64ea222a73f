"""The loader's states that check a SIP. Enduro's preprocessing runs them too."""

from collections import Counter

from gumleaf.base.problems import ContentError
from gumleaf.base.text import count, size
from gumleaf.checks import formats, viruses
from gumleaf.checks.formats import Identification, Ruling
from gumleaf.checks.viruses import Scan
from gumleaf.containers import Container
from gumleaf.flows.run import Run, state
from gumleaf.ingest import validation, verdicts
from gumleaf.model.claims import Findings
from gumleaf.sip import extract as extraction
from gumleaf.sip.extract import Tree
from gumleaf.sip.model import Sip


def scan_unless_skipped(run: Run, container: Container) -> Scan:
    """The edge out of Init."""
    repository = run.repository
    reason = viruses.reason_to_skip(repository.settings.clamav, repository.has_scanned)
    return Scan(skipped=reason) if reason else virus_scan(run, container)


@state("VirusScan")
def virus_scan(run: Run, container: Container) -> Scan:
    scan = viruses.scan(container, run.repository.settings, run.work)
    if scan.replies:
        run.repository.note_scan()
    problems = scan.problems(run.repository.settings.clamav)
    run.warnings += verdicts.share_viruses(run.repository, scan)
    run.note(scan.summary, () if problems else scan.warnings, virus_scan=scan.verdict)
    if problems:
        raise ContentError(problems)
    return scan


@state("Extract")
def extract(run: Run, container: Container, scan: Scan, name: str) -> Tree:
    tree = extraction.extract(container, run.work / "files", run.repository.settings.limits)
    scan.require_same(tree, name)
    total = sum(entry.size for entry in tree.files.values())
    run.note(f"Unpacked {count(len(tree.files), 'file')} ({size(total)}) and took their SHA-256")
    return tree


@state("ValidateMetadata")
def validate_metadata(run: Run, sip: Sip) -> None:
    report_findings(run, validation.of_content(sip) + validation.against_schemas(run.repository, sip))


def report_findings(run: Run, findings: Findings) -> None:
    verified = (
        f"Verified {count(findings.checksums, 'declared checksum')}"
        if findings.checksums
        else "No checksum was verified"
    )
    run.note(verified, findings.warnings)
    if findings.problems:
        raise ContentError(findings.problems)


@state("ValidateFileTypes")
def validate_file_types(run: Run, sip: Sip) -> tuple[Identification, Ruling]:
    identified = formats.identify(sip.content)
    ruling = formats.rule(identified.formats, run.repository.settings.formats, sip.content_prefix)
    counts = Counter(found.label for found in identified.formats.values())
    known = sum(1 for found in identified.formats.values() if found.puid)
    run.note(
        f"Identified {known:,} of {count(len(sip.content), 'file')}",
        ruling.warnings,
        formats=dict(counts.most_common()),
    )
    if ruling.denied:
        raise ContentError(ruling.denied)
    return identified, ruling
