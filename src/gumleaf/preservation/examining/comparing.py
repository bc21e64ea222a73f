"""Which of today's findings differ from what storage says."""

from collections.abc import Iterable, Mapping

from attrs import define, field

from gumleaf.base.problems import MAX_LISTED, Code, Problem
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.checks import validity
from gumleaf.model.files import NO_VALIDATION, FileRecord, Format
from gumleaf.model.findings import Check, FileChange, Finding, key_of


@define(repr=False)
class Differences:
    findings: Spool[Finding] = field(factory=Spool)
    changes: list[FileChange] = field(factory=list)
    """The first ones, with more room for bad news."""
    problems: Spool[Problem] = field(factory=Spool)
    _seen: DiskDict[None] = field(factory=DiskDict)

    def add(
        self, version: int, files: Iterable[FileRecord], found: Mapping[str, tuple[Finding, ...]], *, is_format_1: bool
    ) -> None:
        for file in (file for file in files if file.role == "content"):
            for finding in found.get(key_of(file), ()):
                after = finding.applied_to(file)
                is_news = _is_news(finding.check, file, after) or (is_format_1 and _was_never_clean(file, after))
                if is_news and self._seen.add(f"{finding.check} {finding.key}", None):
                    self.findings.append(finding)
                if (is_news or finding.verdict == "infected") and self._seen.add(
                    f"{finding.check} {key_of(file)} {file.path}", None
                ):
                    self._tell(version, finding, file, after, is_news=is_news)

    def _tell(self, version: int, finding: Finding, before: FileRecord, after: FileRecord, *, is_news: bool) -> None:
        problem = _problem_of(finding, after)
        self.problems.extend(filter(None, [problem]))
        if is_news and len(self.changes) < MAX_LISTED * (2 if problem else 1):
            was, now = _verdict(finding.check, before), _verdict(finding.check, after)
            self.changes.append(FileChange(before.path, version, finding.check, was, now))


def _is_news(check: Check, before: FileRecord, after: FileRecord) -> bool:
    """A check that could not tell takes back no verdict."""
    if check == "virus":
        return after.scan not in (before.scan, "not_scanned")
    if check == "format":
        return (before.format or Format()).puid != (after.format or Format()).puid
    was, now = before.validation, after.validation
    assert now
    if was is None or (validity.has_given_up(was) and not validity.has_given_up(now)):
        return True
    return now.validity != "unchecked" and (was.validity, was.properties) != (now.validity, now.properties)


def _was_never_clean(before: FileRecord, after: FileRecord) -> bool:
    """The scan that made format 1 called some files clean that clamd had not read whole."""
    return (before.scan, after.scan) == ("clean", "not_scanned")


def _verdict(check: Check, file: FileRecord) -> str:
    if check == "format":
        return (file.format or Format()).label
    return file.scan if check == "virus" else (file.validation or NO_VALIDATION).validity


def _problem_of(finding: Finding, file: FileRecord) -> Problem | None:
    if finding.verdict == "infected":
        return Problem(Code.VIRUS_FOUND, file.path, f"The virus scanner found {finding.reason}. The file is withheld.")
    if finding.verdict in ("damaged", "encrypted") and file.validation:
        return validity.problem_of(file.path, file.validation)
    return None
