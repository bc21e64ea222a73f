"""`findings.jsonl`: what one examination has found to be different. It overrules the file lists before it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

from gumleaf.aip.history import FINDINGS, Commit
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Damage
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.streams import coalesced
from gumleaf.model.files import FileRecord
from gumleaf.model.findings import CHECKS, Finding, key_of


def dump(findings: Iterable[Finding]) -> Iterator[bytes]:
    return coalesced(f"{json.dumps(one.model_dump(mode='json'), ensure_ascii=False)}\n".encode() for one in findings)


def read(reader: Reader, commit: Commit) -> Spool[Finding]:
    """Nothing for another kind of commit, or one that a deletion has emptied."""
    if commit.kind != "findings" or FINDINGS not in commit.files:
        return Spool()
    with reader.verified_copy(commit.files[FINDINGS]) as copy:
        return Spool(map(Finding.model_validate_json, copy))


def infected_digests(reader: Reader, commits: Iterable[Commit], before: set[str]) -> set[str]:
    """After the findings of these commits."""
    found = set(before)
    for finding in (one for commit in commits for one in read(reader, commit) if one.check == "virus"):
        if finding.verdict != "not_scanned":
            (found.add if finding.verdict == "infected" else found.discard)(finding.sha256)
    return found


class Later:
    """The latest findings of an asset. Those that damage has taken are found again by the next examination."""

    def __init__(self, reader: Reader) -> None:
        self._latest: DiskDict[tuple[int, Finding]] = DiskDict()
        for commit in reader.history.commits:
            with suppress(Damage):
                for finding in read(reader, commit):
                    self._latest[f"{finding.check} {finding.key}"] = commit.number, finding

    def applied(self, files: Iterable[FileRecord], listed_by: Commit) -> Iterator[FileRecord]:
        """`listed_by` is the commit that wrote their file list."""
        for file in files:
            for check in CHECKS if self._latest and file.role == "content" else ():
                if (found := self._latest.get(f"{check} {key_of(file)}")) and found[0] > listed_by.number:
                    file = found[1].applied_to(file)
            yield file


def current_files(reader: Reader) -> Iterator[FileRecord]:
    """Those of the latest version, with all that has been found since."""
    head = reader.history.head
    return Later(reader).applied(reader.files(head), reader.history.start_of(head.version))
