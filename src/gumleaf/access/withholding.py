"""Keeps files from being delivered that were found infected after they were stored."""

from collections.abc import Iterable, Iterator

from gumleaf.access.source import Source
from gumleaf.aip import findings, salvage
from gumleaf.base.problems import Code, Problem
from gumleaf.catalogue import scans
from gumleaf.model.files import OWN_TAR, FileRecord
from gumleaf.repository import Repository

_ADVICE = "The other files can be had one by one. An archivist can override this, or remove the file by an edit."


def infected_digests(repository: Repository, source: Source) -> set[str]:
    """Storage is asked for what the catalogue lacks, since that may be lost."""
    known = repository.known_commits(source.asset_id)
    with repository.catalogue.reading() as connection:
        found = scans.infected_among(connection, source.asset_id)
    return findings.infected_digests(source.reader, source.reader.history.commits[known:], found)


def in_tars(source: Source, *, of_all_versions: bool) -> Iterator[FileRecord]:
    """All that lies in the tars which this version needs, or in every tar."""
    needed = set() if of_all_versions else set(source.reader.tars(source.commit).values())
    for commit in (commit for commit in source.reader.history.commits if commit.is_a_version):
        if of_all_versions or commit.files[OWN_TAR] in needed:
            yield from (file for file in salvage.files(source.reader, commit) if file.tar == OWN_TAR)


def among(files: Iterable[FileRecord], infected: set[str]) -> list[Problem]:
    paths = {file.path for file in files if file.role == "content" and file.sha256 in infected}
    message = f"A scan has found a virus in this file since it was stored, so it is withheld. {_ADVICE}"
    return [Problem(Code.VIRUS_FOUND, path, message) for path in sorted(paths)]
