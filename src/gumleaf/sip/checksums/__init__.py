"""Verifies the checksums that come with a package, other than those that the reader of its kind has verified.

Every kind of package passes through here, and so does a folder that `gumleaf pack` is given.
"""

from collections.abc import Collection, Iterator, Mapping

from attrs import evolve

from gumleaf.base.problems import Code, Problem
from gumleaf.base.text import size
from gumleaf.model import names
from gumleaf.model.claims import Claim, Findings
from gumleaf.sip import extract, verify
from gumleaf.sip.checksums import documents, lists
from gumleaf.sip.checksums.layout import Layout, Located, is_transfer_record, may_have_changed_since
from gumleaf.sip.checksums.statement import Statement
from gumleaf.sip.extract import Entry

# Lists and XML are read into memory, and one that is known by its bytes alone may well be a large data file.
_MAX_BYTES_IF_NAMED, _MAX_BYTES_OTHERWISE = 10**9, 64 * 10**6


def verify_enclosed(
    files: Mapping[str, Entry], content_prefix: str = "", read_already: Collection[str] = ()
) -> tuple[Findings, set[str]]:
    """The findings, and the paths of the files that were verified.

    `read_already` names the package's own METS or manifests. If it has any, they show whether it is complete.
    """
    statements = list(_statements(files, read_already))
    if not statements:
        return Findings(), set()
    layout = Layout(files, content_prefix)
    located = [_labelled(_without_the_changeable(layout.locate(s), s), files) for s in statements]
    extract.add_digests(
        (files[path], algorithms) for one in located for path, algorithms in verify.Matches(one.found, []).needs()
    )
    findings: list[Findings] = []
    verified: set[str] = set()
    for statement, one in zip(statements, located, strict=True):
        compared = [(path, verify.compare(path, claim, files[path])) for path, claim in one.found]
        verified.update(path for path, comparison in compared if comparison.is_verified)
        findings.append(_judged(statement, one, [c for _, c in compared], layout, is_complete=bool(read_already)))
    return Findings.of_all(findings), verified


def _statements(files: Mapping[str, Entry], read_already: Collection[str]) -> Iterator[Statement]:
    reader = lists.Lists(files)
    for path, entry in files.items():
        is_list = entry.hint != "xml" and lists.is_named_like_a_list(path)
        if not (entry.hint or is_list) or path in read_already or names.is_litter(path) or not entry.size:
            continue
        limit = _MAX_BYTES_IF_NAMED if is_list or names.mentions_mets(path) else _MAX_BYTES_OTHERWISE
        if entry.size > limit:
            yield Statement(path, [], unread=f"It is larger than {size(limit)}.")
        elif entry.hint == "xml":
            yield documents.read(path, entry)
        else:
            yield reader.read(path)


def _without_the_changeable(located: Located, statement: Statement) -> Located:
    """`md5sum * > MD5SUMS` lists the list itself, half written. Finder and Explorer rewrite their litter at will."""
    return evolve(
        located,
        found=[(path, claim) for path, claim in located.found if path != statement.path and not names.is_litter(path)],
        missing=[path for path in located.missing if not names.is_litter(path)],
    )


def _labelled(located: Located, files: Mapping[str, Entry]) -> Located:
    """Gives unlabelled digests their algorithm. Several have the same length, so the first file of each is tried."""
    chosen: dict[int, str] = {}

    def labelled(entry: Entry, claim: Claim) -> Claim:
        if len(claim.checksums) != 1 or claim.checksums[0][0]:
            return claim
        digest = claim.checksums[0][1]
        if len(digest) not in chosen:
            chosen[len(digest)] = _algorithm_of(digest, entry)
        return evolve(claim, checksums=((chosen[len(digest)], digest),))

    return evolve(located, found=[(path, labelled(files[path], claim)) for path, claim in located.found])


def _algorithm_of(digest: str, entry: Entry) -> str:
    candidates = lists.algorithms_of_length(digest) or ("an unnamed algorithm",)
    if len(candidates) > 1:
        for name in candidates:
            extract.add_digests([(entry, [name])])
            if entry.digests[name] == digest.lower():
                return name
    return candidates[0]


def _judged(
    statement: Statement, located: Located, compared: list[verify.Comparison], layout: Layout, *, is_complete: bool
) -> Findings:
    source = statement.path
    mismatches = [problem for comparison in compared for problem in (*comparison.problems, *comparison.damage)]
    wrong = tuple(problem for problem in mismatches if not may_have_changed_since(source, problem.path))
    outdated = tuple(
        Problem(Code.CHECKSUM_MISMATCH, problem.path, f"This has changed since {source} was written.")
        for problem in mismatches
        if may_have_changed_since(source, problem.path)
    )
    findings = Findings(warnings=outdated, checksums=sum(comparison.supplied for comparison in compared))
    if _is_data(statement, located, compared):
        return _unverified(source, "None of them fits a file of the package, so it was taken for data.")
    if is_transfer_record(source):
        return findings + Findings(review=wrong)
    if located.missing and not compared and not statement.promises_completeness:
        return _unverified(source, "It names no file of the package.")
    if statement.unread:
        findings += _unverified(source, statement.unread)
    if unknown := next((comparison.unknown for comparison in compared if comparison.unknown), ""):
        findings += _unverified(source, f"gumleaf cannot compute {unknown}.")
    is_doubtful = statement.may_be_stale or statement.may_be_data or located.is_guess
    is_authoritative = layout.is_at_the_top(source) and not is_doubtful
    findings += Findings(damage=wrong) if is_authoritative else Findings(review=wrong)
    message = f"{source} lists this file, but it is not there. Add it, or correct {source}."
    missing = tuple(Problem(Code.FILE_MISSING, path, message) for path in located.missing)
    if statement.promises_completeness or (is_authoritative and not is_complete):
        return findings + Findings(review=missing)
    return findings + Findings(warnings=missing)


def _is_data(statement: Statement, located: Located, compared: list[verify.Comparison]) -> bool:
    """A doubtful list needs one matching checksum to show that it is about this package."""
    if not compared or any(comparison.is_verified for comparison in compared):
        return False
    _, first = located.found[0]
    return statement.may_be_data or (located.is_guess and not names.escapes(first.spellings[-1]))


def _unverified(source: str, cause: str) -> Findings:
    message = f"Checksums that this file may hold were not verified. {cause}"
    return Findings(warnings=(Problem(Code.CHECKSUM_UNVERIFIED, source, message),))
