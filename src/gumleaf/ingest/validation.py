"""ValidateMetadata and ValidateUpdateMetadata."""

from functools import partial

from attrs import evolve

from gumleaf.aip.reader import Reader
from gumleaf.base import digests
from gumleaf.base.problems import Code, Problem
from gumleaf.metadata import schemas
from gumleaf.model.claims import Findings
from gumleaf.model.files import FileRecord
from gumleaf.repository import Repository
from gumleaf.sip import verify
from gumleaf.sip.model import Sip
from gumleaf.storage.ocfl import StoredFile


def of_content(sip: Sip) -> Findings:
    if sip.content:
        return _rejecting_damage(sip.findings)
    message = "The package holds no files, and there is no asset of this id to update. Add the files."
    return Findings((Problem(Code.NO_CONTENT, sip.content_prefix, message),)) + sip.findings


def of_stored(sip: Sip) -> Findings:
    """For `checkconsistency`. A wrong checksum that an asset was stored with is no damage to what is stored."""
    return of_content(evolve(sip, findings=evolve(sip.findings, damage=())))


def _rejecting_damage(findings: Findings) -> Findings:
    return evolve(findings, problems=findings.problems + findings.damage, damage=())


def of_update(sip: Sip, reader: Reader) -> Findings:
    """The new METS must list the same paths, sizes and checksums as the stored version."""
    if sip.kind != "native":
        message = "The package holds no files. To update metadata, edit the METS from `fullmetadata` and send that."
        return Findings((Problem(Code.NO_CONTENT, sip.content_prefix, message),))
    head = reader.history.head
    stored = {f"content/{file.path}": file for file in reader.files(head) if file.role == "content"}
    matches = verify.match(sip.claims, stored)
    for path, algorithms in matches.needs():
        if lacking := [name for name in algorithms if name not in stored[path].digests]:
            stored[path] = _with_digests(reader, stored[path], lacking)
    advice = "A metadata update lists the stored files and no others; to change files, send them all."
    problems = [
        Problem(Code.FILE_MISSING, c.spellings[0], f"Version {head.version} has no such file. {advice}")
        for c in matches.missing
    ]
    problems += [
        Problem(Code.FILE_UNLISTED, path, f"The METS leaves this file out. {advice}")
        for path in sorted(stored.keys() - matches.paths)
    ]
    compared = verify.verify(verify.Matches(matches.found, []), stored)
    return _rejecting_damage(sip.findings + Findings(tuple(problems)) + compared)


def _with_digests(reader: Reader, file: FileRecord, algorithms: list[str]) -> FileRecord:
    """The update uses an algorithm that the original did not, so the stored bytes are read."""
    tar = reader.history.head.files["aip.tar"]
    taken = reader.fetch(StoredFile(tar.path, file.sha256), partial(digests.of, algorithms), (file.offset, file.size))
    return evolve(file, digests={**file.digests, **taken})


def against_schemas(repository: Repository, sip: Sip) -> Findings:
    """Only for a METS that the depositor wrote."""
    paths = (
        [repository.home.resolve(path) for path in repository.settings.metadata.schemas] if sip.kind == "native" else []
    )
    return Findings(tuple(schemas.violations(sip.mets.blob, paths)))
