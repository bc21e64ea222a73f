"""The PREMIS file of the bag for Enduro.

Archivematica keeps events only with files, so it copies an event to each file that is linked to it. What gumleaf found
for a whole package must therefore still be true when it is read beside one file.
"""

from collections.abc import Iterable, Iterator, Sequence

from gumleaf.base.spill import DiskDict
from gumleaf.checks.viruses import Scan
from gumleaf.ingest import provenance
from gumleaf.metadata.premis import transfer_premis
from gumleaf.model.files import FileRecord
from gumleaf.model.records import Event
from gumleaf.sip.model import Sip

_OF_VALIDITY = {"intact": "success", "damaged": "fail"}
_OUTCOMES = {"virus check": ["clean", "not_scanned"], "validation": list(_OF_VALIDITY.values())}


def document(sip: Sip, scan: Scan, files: Iterable[FileRecord], events: Sequence[Event]) -> Iterator[bytes]:
    """A file is linked to the checks with its own verdict, and to a failed fixity check only if it failed.

    A failure that concerns no file of the content, such as a missing one, is linked to all, so that it is not lost.
    """
    doubted = DiskDict((problem.path, None) for problem in provenance.mismatches(sip.findings))
    mismatched = DiskDict((path, None) for path, _ in sip.content.pairs() if sip.content_prefix + path in doubted)
    unscanned = DiskDict((path, None) for path, file in sip.content.pairs() if scan.of(file)[0] != "clean")

    def concerns(event: Event, file: FileRecord) -> bool:
        if event.type == "virus check":
            return (event.outcome == "clean") != (file.path in unscanned)
        if event.type == "validation":
            return event.outcome == _OF_VALIDITY.get(file.validation.validity if file.validation else "")
        if event.type == "fixity check" and event.outcome == "fail" and len(mismatched):
            return file.path in mismatched
        return True

    return transfer_premis(files, list(_for_files(events)), concerns)


def _for_files(events: Sequence[Event]) -> Iterator[Event]:
    for event in events:
        detail = f"For the whole package: {event.detail}"
        outcomes = _OUTCOMES.get(event.type, [event.outcome])
        yield from (event.model_copy(update={"detail": detail, "outcome": outcome}) for outcome in outcomes)
