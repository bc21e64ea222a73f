"""The loader's states that check a SIP. Enduro's preprocessing runs them too."""

from collections.abc import Iterable
from itertools import chain

from gumleaf.base.problems import Problem
from gumleaf.base.spill import Spool
from gumleaf.base.text import count, size
from gumleaf.checks import formats, validity, viruses
from gumleaf.checks.formats import Identification
from gumleaf.checks.head_start import HeadStart
from gumleaf.checks.viruses import Scan
from gumleaf.containers.member import Container
from gumleaf.flows.loader.loading import Loading
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.states import Visit, state
from gumleaf.ingest import shared_scans, validation
from gumleaf.model.claims import Findings
from gumleaf.model.files import Format
from gumleaf.policy import Principal
from gumleaf.sip import extract as extraction
from gumleaf.sip import special_files
from gumleaf.sip.files import Tree
from gumleaf.sip.model import Sip


class Unpacking:
    """A container's files, unpacked by the first state that needs them. So they are the very ones that were scanned."""

    def __init__(self, run: Run, container: Container) -> None:
        self._run, self._container = run, container
        self.head_start = run.users_of_work.enter_context(HeadStart())

    def tree(self, *, is_scanned_first: bool = False) -> Tree:
        """Identification takes each file as soon as a parser may see it."""
        run, on_unpacked = self._run, None if is_scanned_first else self.head_start.offer
        if run.unpacked is None:
            limits = run.repository.settings.limits
            run.unpacked = extraction.extract(self._container, run.work / "files", limits, on_unpacked=on_unpacked)
        return run.unpacked


def scan_unless_skipped(run: Loading, sender: Principal, unpacking: Unpacking) -> Scan:
    """The edge out of Init."""
    repository = run.repository
    reason = viruses.reason_to_skip(repository.settings.clamav, repository.has_scanned)
    return Scan(skipped=reason) if reason else virus_scan(run, sender, unpacking)


@state("VirusScan")
def virus_scan(run: Loading, sender: Principal, unpacking: Unpacking) -> Visit[Scan]:
    """Unpacks as Extract would, and streams each file to clamd."""
    repository, on_clean = run.repository, unpacking.head_start.offer
    scan = viruses.scan(lambda: unpacking.tree(is_scanned_first=True).files, repository.settings, run.work, on_clean)
    run.scan = scan
    if scan.files:
        repository.note_scan()
    twins = shared_scans.share_viruses(repository, sender, scan)
    if repository.settings.clamav.require_complete:
        return Visit(scan, scan.summary, twins, Spool(chain(scan.viruses, scan.unscanned)))
    return Visit(scan, scan.summary, twins if scan.viruses else scan.unscanned, scan.viruses)


@state("Extract")
def extract(run: Run, unpacking: Unpacking) -> Visit[Tree]:
    """Unpacks into a private work folder, taking digests, unless the scan has. Idle cores start on the formats."""
    tree = unpacking.tree()
    unpacked = f"{count(len(tree.files), 'file')} ({size(tree.files.total_size())})"
    return Visit(tree, f"Unpacked {unpacked} and took their SHA-256", special_files.omissions(tree))


@state("ValidateMetadata")
def validate_metadata(run: Run, sip: Sip) -> Visit[None]:
    """Reports every missing, unlisted, changed or wrongly sized file, and every broken rule."""
    return reported(validation.of_content(sip), validation.against_schemas(run.repository, sip))


def reported(findings: Findings, further: Iterable[Problem] = ()) -> Visit[None]:
    number = findings.checksums
    message = f"Verified {count(number, 'declared checksum')}" if number else "No checksum was verified"
    return Visit(None, message, findings.warnings, Spool(chain(findings.problems, further)))


@state("ValidateFileTypes")
def validate_file_types(run: Loading, sip: Sip, unpacking: Unpacking) -> Visit[Identification]:
    """Identifies and validates each file, and applies the format policy."""
    found = formats.identify(sip.content, run.repository.settings.formats, sip.content_prefix, unpacking.head_start)
    run.identified = found = validity.with_policy(found, sip.content, run.repository.settings, sip.content_prefix)
    known = found.counts.total() - found.counts[Format().label]
    message = f"Identified {known:,} of {count(sip.files, 'file')}"
    message += f"; {validity.summary(found.validity)}" if found.validation else ""
    return Visit(found, message, found.ruling.warnings, found.ruling.denied)
