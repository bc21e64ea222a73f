"""ValidateMetadata and ValidateUpdateMetadata."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial

from attrs import evolve

from gumleaf.aip.files import FileRecord
from gumleaf.metadata import schemas
from gumleaf.problems import Code, Problem
from gumleaf.repository import Repository
from gumleaf.sip import verify
from gumleaf.sip.model import Findings, Sip
from gumleaf.storage.ocfl import StoredFile
from gumleaf.storage.reading import Reader
from gumleaf.streams import tap


def of_content(sip: Sip) -> Findings:
    if sip.content:
        return sip.findings
    message = "The package holds no files, and there is no asset of this id to update. Add the files."
    return Findings((Problem(Code.NO_CONTENT, sip.content_prefix, message),)) + sip.findings


def of_update(sip: Sip, reader: Reader) -> Findings:
    """The new METS must list the same paths, sizes and checksums as the stored version."""
    if sip.kind != "native":
        message = "The package holds no files. To update metadata, edit the METS from `fullmetadata` and send that."
        return Findings((Problem(Code.NO_CONTENT, sip.content_prefix, message),))
    head = reader.inventory.head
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
    return sip.findings + Findings(tuple(problems)) + verify.verify(verify.Matches(matches.found, []), stored)


def _with_digests(reader: Reader, file: FileRecord, algorithms: list[str]) -> FileRecord:
    """The update uses an algorithm that the original did not, so the stored bytes are read."""
    tar = reader.inventory.head.files["aip.tar"]
    taken = reader.fetch(StoredFile(tar.path, file.sha256), partial(_digests, algorithms), (file.offset, file.size))
    return evolve(file, digests={**file.digests, **taken})


def _digests(algorithms: Sequence[str], chunks: Iterator[bytes]) -> dict[str, str]:
    hashes = {name: hashlib.new(name) for name in algorithms}
    for _ in tap(chunks, *(h.update for h in hashes.values())):
        pass
    return {name: h.hexdigest() for name, h in hashes.items()}


def against_schemas(repository: Repository, sip: Sip) -> Findings:
    """Only for a METS that the depositor wrote."""
    paths = (
        [repository.home.resolve(path) for path in repository.settings.metadata.schemas] if sip.kind == "native" else []
    )
    return Findings(tuple(schemas.violations(sip.mets.blob, paths)))
