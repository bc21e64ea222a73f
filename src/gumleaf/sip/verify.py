"""Compares what a package says about its files with the files themselves."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache

from attrs import frozen

from gumleaf.problems import Code, Problem
from gumleaf.sip import extract, names
from gumleaf.sip.model import Claim, Findings, Measured

_algorithm = cache(extract.algorithm)


@frozen
class Matches:
    found: list[tuple[str, Claim]]
    missing: list[Claim]

    @property
    def paths(self) -> set[str]:
        return {path for path, _ in self.found}

    def needs(self) -> Iterator[tuple[str, list[str]]]:
        """The digests that each file must have taken."""
        for path, claim in self.found:
            yield path, [name for label, _ in claim.checksums if (name := _algorithm(label))]


def match(claims: Iterable[Claim], files: Mapping[str, Measured], key: Callable[[str], str] = names.nfc) -> Matches:
    """Finds each claim's file by any of its spellings: exactly, or else by `key`."""
    by_key: dict[str, str] = {}
    matches = Matches([], [])
    for claim in claims:
        candidates = []
        for spelling in claim.spellings:
            if spelling in files:
                candidates.append(spelling)
                continue
            by_key = by_key or {key(path): path for path in files}
            if path := by_key.get(key(spelling)):
                candidates.append(path)
        if len(candidates) > 1:  # Both `a b` and `a%20b` exist: the checksum tells which is meant.
            candidates.sort(key=lambda path: any(_mismatches(path, claim, files[path])))
        if candidates:
            matches.found.append((candidates[0], claim))
        else:
            matches.missing.append(claim)
    return matches


def verify_unpacked(matches: Matches, files: Mapping[str, extract.Entry]) -> Findings:
    extract.add_digests((files[path], algorithms) for path, algorithms in matches.needs())
    return verify(matches, files)


def verify(matches: Matches, files: Mapping[str, Measured]) -> Findings:
    problems = [
        Problem(Code.FILE_MISSING, claim.spellings[0], f"{claim.source} lists this file, but it is not there. Add it.")
        for claim in matches.missing
    ]
    unverified: dict[str, Problem] = {}
    verified: set[str] = set()
    checksums = 0
    for path, claim in matches.found:
        wrong = list(_mismatches(path, claim, files[path]))
        problems += wrong
        computed = sum(_algorithm(label) in files[path].digests for label, _ in claim.checksums)
        if computed:
            verified.add(path)
            checksums += 0 if wrong else computed
        elif claim.checksums:
            message = f"gumleaf cannot compute {claim.checksums[0][0]}, so the checksum was not verified."
            unverified[path] = Problem(Code.CHECKSUM_UNVERIFIED, path, message)
        else:
            message = f"{claim.source} gives no checksum, so the file was not verified."
            unverified.setdefault(path, Problem(Code.CHECKSUM_UNVERIFIED, path, message))
    warnings = tuple(warning for path, warning in unverified.items() if path not in verified)
    return Findings(tuple(dict.fromkeys(problems)), warnings, checksums)


def unlisted(paths: Iterable[str], source: str) -> tuple[Problem, ...]:
    message = f"{source} does not list this file. List it or remove it."
    return tuple(Problem(Code.FILE_UNLISTED, path, message) for path in sorted(paths))


def _mismatches(path: str, claim: Claim, file: Measured) -> Iterator[Problem]:
    advice = f"Send the right file, or correct {claim.source}."
    if claim.size is not None and claim.size != file.size:
        yield Problem(Code.SIZE_MISMATCH, path, f"The size is {file.size} bytes, not {claim.size}. {advice}")
    for label, declared in claim.checksums:
        actual = file.digests.get(_algorithm(label) or "")
        if actual and actual != declared.strip().lower():
            yield Problem(Code.CHECKSUM_MISMATCH, path, f"The {label} is {actual}, not {declared[:200]}. {advice}")
