"""ValidateMetadata and ValidateUpdateMetadata."""

from array import array
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from attrs import evolve

from gumleaf.aip.reader import Reader
from gumleaf.base import digests
from gumleaf.base.problems import Code, Problem
from gumleaf.base.spill import Spool
from gumleaf.metadata import schemas
from gumleaf.model.claims import Findings
from gumleaf.repository import Repository
from gumleaf.sip.files import Files, PackageFile, Tree
from gumleaf.sip.model import Sip
from gumleaf.sip.verify import Match, Verification
from gumleaf.storage.ocfl import StoredFile


def of_content(sip: Sip) -> Findings:
    findings = of_stored(sip)
    return evolve(findings, problems=Spool(chain(findings.problems, sip.findings.damage)))


def of_stored(sip: Sip) -> Findings:
    """For `checkconsistency`. A wrong checksum that an asset was stored with is no damage to what is stored."""
    findings = evolve(sip.findings, damage=Spool())
    if sip.files or (sip.rights and sip.rights.own.is_collection):
        return findings
    message = "The package holds no files, and there is no asset of this id to update. Add the files."
    lacking = Problem(Code.NO_CONTENT, sip.content_prefix, message)
    return evolve(findings, problems=Spool(chain([lacking], findings.problems)))


def of_update(sip: Sip, reader: Reader) -> Findings:
    """The METS that was sent must list the same paths, sizes and checksums as the stored version."""
    if sip.kind != "native":
        message = "The package holds no files. To update metadata, edit the METS from `fullmetadata` and send that."
        return Findings(Spool([Problem(Code.NO_CONTENT, sip.content_prefix, message)]))
    head = reader.history.head
    stored, offsets = _stored_files(reader)

    def read_again(file: PackageFile, algorithms: set[str]) -> dict[str, str]:
        """The update uses an algorithm that the original did not."""
        within_tar = StoredFile(head.tar(file.place).path, file.sha256)
        return reader.fetch(within_tar, partial(digests.of, algorithms), (offsets[file.number], file.size))

    verification = Verification(stored, read_again)
    findings = verification.findings
    findings.problems.extend(chain(sip.findings.problems, sip.findings.damage))
    findings.warnings.extend(sip.findings.warnings)
    advice = "A metadata update lists the stored files and no others; to change files, send them all."

    def matches() -> Iterator[Match]:
        for claim in sip.submitted.claims():
            if match := verification.locate(claim):
                yield match
            else:
                message = f"Version {head.version} has no such file. {advice}"
                findings.problems.append(Problem(Code.FILE_MISSING, claim.spellings[0], message))

    verification.verify(matches())
    left_out = stored.paths_not_in(verification.listed)
    findings.problems.extend(
        Problem(Code.FILE_UNLISTED, p, f"The METS leaves this file out. {advice}") for p in left_out
    )
    findings.problems.extend(findings.damage)
    return evolve(verification.finish(), damage=Spool())


def _stored_files(reader: Reader) -> tuple[Files, Sequence[int]]:
    """The latest version's files as a SIP would have them, each with its tar as its place, and their offsets."""
    offsets = array("q")

    def content() -> Iterator[PackageFile]:
        for file in reader.files(reader.history.head):
            if file.role == "content":
                offsets.append(file.offset)
                yield PackageFile(f"content/{file.path}", file.size, file.mtime_ns, file.tar, dict(file.digests))

    return Tree.of(content()).files, offsets


def against_schemas(repository: Repository, sip: Sip) -> Iterator[Problem]:
    """Only for a METS that the depositor wrote."""
    if sip.kind == "native":
        paths = [repository.home.resolve(path) for path in repository.settings.metadata.schemas]
        yield from schemas.violations(sip.submitted, paths)
