"""The loader's states that check a SIP. Enduro's preprocessing runs them too."""

from collections.abc import Callable, Iterable
from itertools import chain

from gumleaf.base.problems import Problem
from gumleaf.base.spill import Spool
from gumleaf.base.text import count, size
from gumleaf.checks import formats, validity, viruses
from gumleaf.checks.formats import Identification
from gumleaf.checks.head_start import HeadStart
from gumleaf.checks.viruses import Scan
from gumleaf.containers.member import Container
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.states import Visit, state
from gumleaf.ingest import shared_scans, validation
from gumleaf.model.claims import Findings
from gumleaf.model.files import Format
from gumleaf.sip import extract as extraction
from gumleaf.sip.files import PackageFile, Tree
from gumleaf.sip.model import Sip


def scan_unless_skipped(run: Run, container: Container) -> Scan:
    """The edge out of Init."""
    repository = run.repository
    reason = viruses.reason_to_skip(repository.settings.clamav, repository.has_scanned)
    return Scan(skipped=reason) if reason else virus_scan(run, container)


@state("VirusScan")
def virus_scan(run: Run, container: Container) -> Visit[Scan]:
    repository = run.repository
    scan = viruses.scan(lambda: _unpack(run, container).files, repository.settings, run.work, _head_start(run))
    if scan.files:
        repository.note_scan()
    twins = shared_scans.share_viruses(repository, scan)
    if repository.settings.clamav.require_complete:
        return Visit(scan, scan.summary, twins, Spool(chain(scan.viruses, scan.unscanned)))
    return Visit(scan, scan.summary, twins if scan.viruses else scan.unscanned, scan.viruses)


@state("Extract")
def extract(run: Run, container: Container) -> Visit[Tree]:
    """A scan has unpacked the files already, so that they are the very ones that it has seen."""
    if (tree := run.latest(Tree)) is None:
        tree = _unpack(run, container, _head_start(run))
    unpacked = f"{count(len(tree.files), 'file')} ({size(tree.files.total_size())})"
    return Visit(tree, f"Unpacked {unpacked} and took their SHA-256")


def _head_start(run: Run) -> Callable[[PackageFile], None]:
    """Takes each file as soon as a parser may see it."""
    run.keep(head_start := run.users_of_work.enter_context(HeadStart()))
    return head_start.offer


def _unpack(run: Run, container: Container, on_unpacked: Callable[[PackageFile], None] | None = None) -> Tree:
    tree = extraction.extract(container, run.work / "files", run.repository.settings.limits, on_unpacked=on_unpacked)
    run.keep(tree)
    return tree


@state("ValidateMetadata")
def validate_metadata(run: Run, sip: Sip) -> Visit[None]:
    return reported(validation.of_content(sip), validation.against_schemas(run.repository, sip))


def reported(findings: Findings, further: Iterable[Problem] = ()) -> Visit[None]:
    number = findings.checksums
    message = f"Verified {count(number, 'declared checksum')}" if number else "No checksum was verified"
    return Visit(None, message, findings.warnings, Spool(chain(findings.problems, further)))


@state("ValidateFileTypes")
def validate_file_types(run: Run, sip: Sip) -> Visit[Identification]:
    found = formats.identify(sip.content, run.repository.settings.formats, sip.content_prefix, run.latest(HeadStart))
    found = validity.with_policy(found, sip.content, run.repository.settings, sip.content_prefix)
    known = found.counts.total() - found.counts[Format().label]
    message = f"Identified {known:,} of {count(sip.files, 'file')}"
    message += f"; {validity.summary(found.validity)}" if found.validation else ""
    return Visit(found, message, found.ruling.warnings, found.ruling.denied)
