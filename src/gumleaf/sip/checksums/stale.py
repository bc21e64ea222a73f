"""The checksums that are out of date even in a sound package. A mismatch with one of them is only a warning."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from gumleaf.base.problems import Code, Problem
from gumleaf.model import names
from gumleaf.model.claims import Findings

_TRANSFER_RECORD = re.compile(r"(^|/)(submissionDocumentation|metadata/transfers|logs/transfers)/")
_AIP_METADATA = re.compile(r"(^|/)objects/metadata/")


def set_aside(mismatches: Iterable[Problem], source: str, findings: Findings) -> Iterator[Problem]:
    """Warns of those that are to be expected, and gives the others."""
    for problem in mismatches:
        if _may_have_changed_since(source, problem.path):
            message = f"This has changed since {source} was written."
            findings.warnings.append(Problem(Code.CHECKSUM_MISMATCH, problem.path, message))
        else:
            yield problem


def is_transfer_record(path: str) -> bool:
    """Archivematica keeps the lists and METS of a transfer, and then renames, replaces and deletes its files."""
    return bool(_TRANSFER_RECORD.search(path))


def _may_have_changed_since(source: str, path: str) -> bool:
    if is_transfer_record(source):
        return posixpath.dirname(path) != posixpath.dirname(source)
    if names.basename(source).startswith("tagmanifest-"):  # People edit a bag's description after making the bag.
        return names.basename(path) == "bag-info.txt"
    # Archivematica's re-ingest can replace metadata.csv without touching its PREMIS object.
    return names.is_mets(source) and bool(_AIP_METADATA.search(path))
