"""Compares what a package says about its files with the files themselves."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from attrs import frozen

from gumleaf.base import digests
from gumleaf.base.problems import Code, Problem
from gumleaf.model import names
from gumleaf.model.claims import Claim, Findings, Measured
from gumleaf.sip import extract


@frozen
class Comparison:
    """One claim beside its file. `problems` and `damage` are those of `Findings`."""

    problems: tuple[Problem, ...]
    damage: tuple[Problem, ...]
    computed: int
    supplied: int
    """How many checksums of the depositor's matched. None count if another is wrong."""
    unknown: str
    """An algorithm of the claim that gumleaf cannot compute."""

    @property
    def is_wrong(self) -> bool:
        return bool(self.problems or self.damage)

    @property
    def is_verified(self) -> bool:
        return bool(self.computed) and not self.is_wrong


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
            labels = (label for label, _ in (*claim.checksums, *claim.recorded))
            yield path, [name for label in labels if (name := digests.algorithm(label))]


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
            candidates.sort(key=lambda path: compare(path, claim, files[path]).is_wrong)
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
    damage: list[Problem] = []
    checksums = 0
    for path, claim in matches.found:
        comparison = compare(path, claim, files[path])
        problems += comparison.problems
        damage += comparison.damage
        checksums += comparison.supplied
        if comparison.computed:
            verified.add(path)
        elif comparison.unknown:
            message = f"gumleaf cannot compute {comparison.unknown}, so the checksum was not verified."
            unverified[path] = Problem(Code.CHECKSUM_UNVERIFIED, path, message)
        else:
            message = f"{claim.source} gives no checksum, so the file was not verified."
            unverified.setdefault(path, Problem(Code.CHECKSUM_UNVERIFIED, path, message))
    warnings = tuple(warning for path, warning in unverified.items() if path not in verified)
    return Findings(tuple(dict.fromkeys(problems)), warnings, checksums, damage=tuple(dict.fromkeys(damage)))


def unlisted(paths: Iterable[str], source: str) -> tuple[Problem, ...]:
    message = f"{source} does not list this file. List it or remove it."
    return tuple(Problem(Code.FILE_UNLISTED, path, message) for path in sorted(paths))


def compare(path: str, claim: Claim, file: Measured) -> Comparison:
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
            wrong = Problem(Code.CHECKSUM_MISMATCH, path, f"The {label} is {actual}, not {declared[:200]}. {advice}")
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
