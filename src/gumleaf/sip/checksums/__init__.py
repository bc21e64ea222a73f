"""Verifies the checksums that come with a package, other than those that the reader of its kind has verified.

Every kind of package passes through here, and so does a folder that `gumleaf pack` is given.
"""

from collections.abc import Callable, Iterator
from functools import cache

from attrs import evolve

from gumleaf.base.problems import Code, Problem
from gumleaf.base.spill import Spool
from gumleaf.base.text import size
from gumleaf.model import names
from gumleaf.model.claims import Claim
from gumleaf.sip.checksums import documents, lists
from gumleaf.sip.checksums.layout import Layout, Located, is_mets_of_an_aip, is_transfer_record, may_have_changed_since
from gumleaf.sip.checksums.statement import Statement
from gumleaf.sip.files import Files, PackageFile
from gumleaf.sip.verify import Comparison, Match, Verification

# One that is known by its bytes alone may well be a large data file.
_MAX_BYTES_IF_NAMED, _MAX_BYTES_OTHERWISE = 10**9, 64 * 10**6


def verify_enclosed(
    verification: Verification, content_prefix: str = "", is_read_already: Callable[[str], bool] | None = None
) -> None:
    """`is_read_already` tells the package's own METS or manifests. If it has any, they show whether it is complete."""
    files = verification.files
    layout = cache(lambda: Layout(files, content_prefix))
    for statement in _statements(files, is_read_already):
        located = _without_the_changeable(layout().locate(statement), statement)
        tally = _Tally(statement)
        for match, comparison in verification.compared(_labelled(located, files)):
            tally.add(match, comparison)
            if comparison.is_verified:
                verification.verified.add(match.file)
        _judge(statement, located, tally, layout(), verification, is_complete=is_read_already is not None)


def _statements(files: Files, is_read_already: Callable[[str], bool] | None) -> Iterator[Statement]:
    reader = lists.Lists(files)
    for path, file in files.named_with_or_hinted(*lists.PARTS_OF_NAMES).pairs():
        is_list = file.hint != "xml" and lists.is_named_like_a_list(path)
        if not (file.hint or is_list) or names.is_litter(path) or not file.size:
            continue
        if is_read_already and is_read_already(path):
            continue
        limit = _MAX_BYTES_IF_NAMED if is_list or names.mentions_mets(path) else _MAX_BYTES_OTHERWISE
        if file.size > limit:
            yield Statement(path, unread=f"It is larger than {size(limit)}.")
        elif file.hint == "xml":
            # A bag's manifest shows only what was left when the bag was made. The METS in it shows what belongs there.
            is_of_the_bag = path.lower() == "data/mets.xml" and "bagit.txt" in files
            yield documents.read(path, file, lists_the_package=is_of_the_bag or is_mets_of_an_aip(path))
        else:
            yield reader.read(path)


def _without_the_changeable(located: Located, statement: Statement) -> Located:
    """`md5sum * > MD5SUMS` lists the list itself, half written. Finder and Explorer rewrite their litter at will."""
    return evolve(
        located,
        found=Spool(pair for pair in located.found if pair[0] != statement.path and not names.is_litter(pair[0])),
        missing=Spool(path for path in located.missing if not names.is_litter(path)),
    )


def _labelled(located: Located, files: Files) -> Iterator[Match]:
    """Gives unlabelled digests their algorithm. Several have the same length, so the first file of each is tried."""
    chosen: dict[int, str] = {}
    for path, claim in located.found:
        file = files[path]
        if len(claim.checksums) == 1 and not claim.checksums[0][0]:
            digest = claim.checksums[0][1]
            if len(digest) not in chosen:
                chosen[len(digest)] = _algorithm_of(digest, file, files)
            claim = claim._replace(checksums=((chosen[len(digest)], digest),))
        yield Match(claim, path, file)


def _algorithm_of(digest: str, file: PackageFile, files: Files) -> str:
    candidates = lists.algorithms_of_length(digest) or ("an unnamed algorithm",)
    if len(candidates) > 1:
        for name in candidates:
            files.add_digests([(file, [name])])
            if file.digests[name] == digest.lower():
                return name
    return candidates[0]


class _Tally:
    """What comparing one statement with the files has found."""

    def __init__(self, statement: Statement) -> None:
        self._source = statement.path
        self.wrong: Spool[Problem] = Spool()
        self.outdated: Spool[Problem] = Spool()
        self.first: Claim | None = None
        self.any_matches = False
        self.checksums = 0
        self.unknown = ""

    def add(self, match: Match, comparison: Comparison) -> None:
        self.first = self.first or match.claim
        self.any_matches |= comparison.is_verified
        self.checksums += comparison.supplied
        self.unknown = self.unknown or comparison.unknown
        for problem in (*comparison.problems, *comparison.damage):
            if may_have_changed_since(self._source, problem.path):
                message = f"This has changed since {self._source} was written."
                self.outdated.append(Problem(Code.CHECKSUM_MISMATCH, problem.path, message))
            else:
                self.wrong.append(problem)


def _judge(
    statement: Statement,
    located: Located,
    tally: _Tally,
    layout: Layout,
    verification: Verification,
    *,
    is_complete: bool,
) -> None:
    findings = verification.findings
    source, warn = statement.path, findings.warnings.append
    if _is_data(statement, located, tally):
        return warn(_unverified(source, "None of them fits a file of the package, so it was taken for data."))
    findings.warnings.extend(tally.outdated)
    findings.checksums += tally.checksums
    if is_transfer_record(source):
        return findings.review.extend(tally.wrong)
    if located.missing and not tally.first and not statement.promises_completeness:
        return warn(_unverified(source, "It names no file of the package."))
    if statement.unread:
        warn(_unverified(source, statement.unread))
    if tally.unknown:
        warn(_unverified(source, f"gumleaf cannot compute {tally.unknown}."))
    is_doubtful = statement.may_be_stale or statement.may_be_data or located.is_guess
    is_authoritative = layout.is_at_the_top(source) and not is_doubtful
    (findings.damage if is_authoritative and not statement.is_loose else findings.review).extend(tally.wrong)
    is_question = statement.promises_completeness or (is_authoritative and not is_complete)
    missing = (verification.missing(Claim((path,), source)) for path in located.missing)
    return (findings.review if is_question else findings.warnings).extend(missing)


def _is_data(statement: Statement, located: Located, tally: _Tally) -> bool:
    """A doubtful list needs one matching checksum to show that it is about this package."""
    if tally.first is None or tally.any_matches:
        return False
    return statement.may_be_data or (located.is_guess and not names.escapes(tally.first.spellings[-1]))


def _unverified(source: str, cause: str) -> Problem:
    return Problem(Code.CHECKSUM_UNVERIFIED, source, f"Checksums that this file may hold were not verified. {cause}")
