"""Compares what a package says about its files with the files themselves."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from gumleaf.base import digests
from gumleaf.base.problems import Code, Problem
from gumleaf.base.spill import DiskDict, Spool, batched
from gumleaf.model import names
from gumleaf.model.claims import Claim, Findings
from gumleaf.sip.files import Files, FileSet, PackageFile, Read, Tree

_BATCH = 1000


class Comparison(NamedTuple):
    """One claim beside its file. `problems` and `damage` are those of `Findings`."""

    problems: tuple[Problem, ...]
    damage: tuple[Problem, ...]
    computed: int
    supplied: int
    """How many checksums of the depositor's matched. None count if another is wrong."""
    unknown: str
    """An algorithm of the claim that gumleaf cannot compute."""

    @property
    def mismatches(self) -> tuple[Problem, ...]:
        return self.problems + self.damage

    @property
    def is_wrong(self) -> bool:
        return bool(self.problems or self.damage)

    @property
    def is_verified(self) -> bool:
        return bool(self.computed) and not self.is_wrong


class Match(NamedTuple):
    claim: Claim
    path: str
    file: PackageFile


class Verification:
    """Compares claims with the files of one package, and remembers which files they list and verify."""

    def __init__(self, files: Files, read: Read | None = None) -> None:
        self.files, self.findings, self._read = files, Findings(), read
        self.listed, self.verified, self._doubted = FileSet(files), FileSet(files), FileSet(files)
        self._unverified: Spool[tuple[int, Problem]] = Spool()

    def locate(self, claim: Claim, key: Callable[[str], str] = names.nfc) -> Match | None:
        """Finds a claim's file by any of its spellings: exactly, or else by `key`."""
        found = [Match(claim, *hit) for spelling in claim.spellings if (hit := self.files.find(spelling, key))]
        if len(found) > 1:  # Both `a b` and `a%20b` exist: the checksum tells which is meant.
            found.sort(key=lambda match: compare(match.path, claim, match.file).is_wrong)
        return found[0] if found else None

    def located(self, claims: Iterable[Claim]) -> Iterator[Match]:
        """A claim without a file is a problem."""
        for claim in claims:
            if match := self.locate(claim):
                yield match
            else:
                self.findings.problems.append(self.missing(claim))

    def missing(self, claim: Claim) -> Problem:
        path, source = claim.spellings[0], claim.source
        for spelling in claim.spellings:
            if (file := Tree(self.files).special_file(spelling)) and file.special:
                message = f"{source} lists this as a file, but it has no bytes to compare ({file.special.kind})."
                return Problem(Code.FILE_MISSING, path, f"{message} Put the file in its place, or correct the entry.")
            if found := self._by_folded_path.get(names.nfc(spelling).casefold()):
                message = f"{source} lists this file, but {found} differs from it in letter case. Make them the same."
                return Problem(Code.FILE_MISSING, path, message)
        return Problem(
            Code.FILE_MISSING, path, f"{source} lists this file, but it is not there. Add it, or correct the entry."
        )

    @cached_property
    def _by_folded_path(self) -> DiskDict[str]:
        return DiskDict((names.nfc(path).casefold(), path) for path in self.files)

    def note_listed(self, matches: Collection[Match]) -> None:
        for match in matches:
            self.listed.add(match.file)
        self.files.note_listed((match.file, match.claim.format) for match in matches)

    def verify(self, matches: Iterable[Match]) -> None:
        """For the package's own METS or manifests."""
        for batch in batched(matches, _BATCH):
            self.note_listed(batch)
            for match, comparison in self.compared(batch):
                if comparison.is_wrong:
                    self.findings.problems.extend(comparison.problems)
                    self.findings.damage.extend(comparison.damage)
                self.findings.checksums += comparison.supplied
                if comparison.computed:
                    self.verified.add(match.file)
                elif match.file.number not in self._doubted:
                    self._doubted.add(match.file)
                    self._unverified.append((match.file.number, _unverified(match, comparison)))

    def compared(self, matches: Iterable[Match]) -> Iterator[tuple[Match, Comparison]]:
        for batch in batched(matches, _BATCH):
            self.files.add_digests(((match.file, _algorithms(match.claim)) for match in batch), self._read)
            for match in batch:
                yield match, compare(match.path, match.claim, match.file)

    def finish(self) -> Findings:
        """Only now is it known that nothing else has verified a file that its METS has no checksum for."""
        self.findings.warnings.extend(warning for number, warning in self._unverified if number not in self.verified)
        return self.findings


def unlisted(paths: Iterable[str], source: str) -> Iterator[Problem]:
    message = f"{source} does not list this file. List it or remove it."
    return (Problem(Code.FILE_UNLISTED, path, message) for path in paths)


def _algorithms(claim: Claim) -> list[str]:
    return [name for label, _ in (*claim.checksums, *claim.recorded) if (name := digests.algorithm(label))]


def _unverified(match: Match, comparison: Comparison) -> Problem:
    if comparison.unknown:
        message = f"gumleaf cannot compute {comparison.unknown}, so the checksum was not verified."
    else:
        message = f"{match.claim.source} gives no checksum, so the file was not verified."
    return Problem(Code.CHECKSUM_UNVERIFIED, match.path, message)


def compare(path: str, claim: Claim, file: PackageFile) -> Comparison:
    advice = f"Send the right file, or correct {claim.source}."
    problems: list[Problem] = []
    damage: list[Problem] = []
    if claim.size is not None and claim.size != file.size:
        problems.append(Problem(Code.SIZE_MISMATCH, path, f"The size is {file.size} bytes, not {claim.size}. {advice}"))
    computed: set[str] = set()
    supplied: set[str] = set()
    unknown = ""
    for number, (label, declared) in enumerate((*claim.checksums, *claim.recorded)):
        name, is_recorded = digests.algorithm(label), number >= len(claim.checksums)
        if name is None or name not in file.digests:
            unknown = unknown or label
            continue
        computed.add(name)
        if not digests.agree(name, actual := file.digests[name], declared):
            found = f"The {label} is {actual}, not {declared[:200]}, which the depositor gives in {claim.source}."
            wrong = Problem(Code.CHECKSUM_MISMATCH, path, f"{found} The file may be damaged. {advice}")
            if is_recorded or name not in digests.HASHES:
                damage.append(wrong)
            else:
                problems.append(wrong)
        elif is_recorded or not claim.is_generated:
            supplied.add(name)
    return Comparison(
        tuple(problems),
        tuple(problem for problem in damage if problem not in problems),
        len(computed),
        0 if problems or damage else len(supplied),
        unknown,
    )
