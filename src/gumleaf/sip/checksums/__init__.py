"""Verifies the checksums that come with a package, other than those that the reader of its kind has verified.

Every kind of package passes through here, and so does a folder that `gumleaf pack` is given.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache

from gumleaf.base.problems import Code, Problem
from gumleaf.base.spill import Spool
from gumleaf.base.text import size
from gumleaf.model import aip_layout, names
from gumleaf.model.claims import Claim
from gumleaf.sip.checksums import documents, lists, stale
from gumleaf.sip.checksums.layout import Layout, Located
from gumleaf.sip.checksums.statement import Statement
from gumleaf.sip.files import Files, PackageFile
from gumleaf.sip.verify import Match, Verification

# A file that looks like a list only by its first bytes may well be a large data file.
_MAX_BYTES_IF_NAMED, _MAX_BYTES_OTHERWISE = 10**9, 64 * 10**6
_FILES_TRIED = 5


def verify_enclosed(
    verification: Verification, content_prefix: str = "", is_read_already: Callable[[str], bool] | None = None
) -> None:
    """`is_read_already` tells the METS files or manifests that the reader of the package's kind has verified."""
    layout = cache(lambda: Layout(verification.files, content_prefix))
    for statement in _statements(verification.files, is_read_already):
        _verify(statement, layout(), verification)


def _verify(statement: Statement, layout: Layout, verification: Verification) -> None:
    """A manifest at the top rejects a wrong file, and any other source holds it.

    An absent file holds the SIP if the source speaks for a whole package.
    """
    findings, source, located = verification.findings, statement.path, layout.locate(statement)
    mismatches, supplied, unknown, any_matches = Spool[Problem](), 0, "", False
    for match, comparison in verification.compared(_labelled(located, verification.files)):
        mismatches.extend(comparison.mismatches)
        supplied, unknown = supplied + comparison.supplied, unknown or comparison.unknown
        if comparison.is_verified:
            any_matches = True
            verification.verified.add(match.file)

    def warn(cause: str) -> None:
        message = f"Checksums that this file may hold were not verified. {cause}"
        findings.warnings.append(Problem(Code.CHECKSUM_UNVERIFIED, source, message))

    if located.found and not any_matches and (statement.may_be_data or located.is_guess):
        return warn("None of them fits a file of the package, so it was taken for data.")
    findings.checksums += supplied
    is_at_the_top = layout.is_at_the_top(source)
    wrong = findings.damage if is_at_the_top and statement.kind == "manifest" else findings.review
    wrong.extend(stale.set_aside(mismatches, source, findings))
    if stale.is_transfer_record(source):
        return None
    if located.missing and not (located.found or statement.lists_a_package):
        return warn("It names no file of the package.")
    if statement.unread:
        warn(statement.unread)
    if unknown:
        warn(f"gumleaf cannot compute {unknown}.")
    speaks_for_a_package = statement.lists_a_package or (
        is_at_the_top and statement.kind != "record" and not statement.may_be_data
    )
    absent = (verification.missing(Claim((path,), source)) for path in located.missing)
    return (findings.review if speaks_for_a_package else findings.warnings).extend(absent)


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
            is_of_an_aip = bool(aip_layout.METS_NAME.fullmatch(names.basename(path)))
            yield documents.read(path, file, lists_a_package=is_of_the_bag or is_of_an_aip)
        else:
            yield reader.read(path)


def _labelled(located: Located, files: Files) -> Iterator[Match]:
    """Gives unlabelled digests their algorithm. Several have the same length, so the first files of each are tried."""
    unlabelled = ((path, digest) for path, claim in located.found if (digest := _unlabelled_digest(claim)))
    tried, chosen = Counter[int](), dict[int, str]()
    for path, digest in unlabelled:
        tried[length := len(digest)] += 1
        is_open = length not in chosen and tried[length] <= _FILES_TRIED
        if is_open and (name := _matching_algorithm(digest, files[path], files)):
            chosen[length] = name
    for path, claim in located.found:
        if digest := _unlabelled_digest(claim):
            likeliest = (*lists.algorithms_of_length(digest), "an unnamed algorithm")[0]
            claim = claim._replace(checksums=((chosen.get(len(digest), likeliest), digest),))
        yield Match(claim, path, files[path])


def _unlabelled_digest(claim: Claim) -> str | None:
    return claim.checksums[0][1] if len(claim.checksums) == 1 and not claim.checksums[0][0] else None


def _matching_algorithm(digest: str, file: PackageFile, files: Files) -> str | None:
    """None where there is no choice, too."""
    for name in candidates if len(candidates := lists.algorithms_of_length(digest)) > 1 else ():
        files.add_digests([(file, [name])])
        if file.digests[name] == digest.lower():
            return name
    return None
