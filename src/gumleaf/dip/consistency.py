"""`checkconsistency`: turns a stored bag back into a SIP, and lets the loader's own validation judge it."""

import time
from collections.abc import Iterator
from pathlib import Path

from pydantic import ByteSize
from sqlalchemy import select

from gumleaf.aip.files import FileRecord
from gumleaf.aip.record import Event
from gumleaf.aip.tarball import BAG
from gumleaf.catalogue import events, tables
from gumleaf.dip.source import Source
from gumleaf.ingest.provenance import SOFTWARE
from gumleaf.problems import Code, Problem
from gumleaf.repository import Repository
from gumleaf.results import now
from gumleaf.settings import Limits, Settings
from gumleaf.sip import extract, kinds
from gumleaf.sip.containers import open_container
from gumleaf.sip.extract import Tree
from gumleaf.sip.kinds.bag import Bag
from gumleaf.sip.model import Sip
from gumleaf.streams import read_file

# What is stored was within the limits of its day.
_UNLIMITED = Limits.model_construct(
    max_bytes=ByteSize(2**62), max_files=2**62, max_depth=2000, max_mets_size=ByteSize(2**62)
)


def unpack_bag(folder: Path, work: Path) -> Tree:
    container = open_container(folder / "aip.tar", Settings.model_construct(limits=_UNLIMITED))
    return extract.extract(container, work / "bag", _UNLIMITED).below(BAG)


def as_sip(source: Source, bag: Tree, listing: list[FileRecord], folder: Path, work: Path) -> tuple[Sip, list[Problem]]:
    """The SIP, with the current METS and the original names, and what is wrong with the bag and its file list."""
    problems = list(Bag(bag, work).read().findings.problems)
    for file in listing:
        entry = bag.files.get(file.stored_as)
        if file.role != "folder" and (entry is None or (entry.size, entry.sha256) != (file.size, file.sha256)):
            problems.append(Problem(Code.COPY_DAMAGED, file.path, "The bag and files.jsonl disagree about this file."))
    files = {
        f"content/{f.path}": bag.files[f.stored_as] for f in listing if f.role == "content" and f.stored_as in bag.files
    }
    files["mets.xml"] = extract.keep(work, "current-mets.xml", read_file(folder / "mets.xml"), time.time_ns())
    return kinds.read(Tree(files, {}), work, given_id=source.external_id), problems


def against_catalogue(repository: Repository, source: Source, listing: list[FileRecord]) -> Iterator[Problem]:
    commits, files, commit = tables.commits, tables.files, source.commit
    with repository.catalogue.reading() as connection:
        recorded = connection.scalar(
            select(commits.c.record_sha256).where(
                commits.c.asset_id == source.asset_id, commits.c.number == commit.number
            )
        )
        of_version = files.c.asset_id == source.asset_id, files.c.version == commit.version
        known = {
            tuple(row)
            for row in connection.execute(select(files.c.path, files.c.size, files.c.sha256).where(*of_version))
        }
    if recorded != commit.files["record.json"].sha256:
        yield Problem(
            Code.CATALOGUE_MISMATCH, "", "The catalogue does not have this commit as stored. Run `gumleaf rebuild`."
        )
        return
    for path in sorted(
        {row[0] for row in known ^ {(f.path, f.size, f.sha256) for f in listing if f.role == "content"}}
    ):
        yield Problem(
            Code.CATALOGUE_MISMATCH, path, "The catalogue and storage disagree about this file. Run `gumleaf rebuild`."
        )


def record_verdict(repository: Repository, source: Source, outcome: str, problems: list[Problem]) -> None:
    detail = f"Consistency of version {source.commit.version}, revision {source.commit.revision}"
    event = Event(
        type="validation",
        at=now(),
        outcome=outcome,
        detail=f"{detail}: {problems[0]}" if problems else detail,
        agent=SOFTWARE,
    )
    with repository.catalogue.writing() as connection:
        events.add_events(connection, source.asset_id, [event])
    # The reader has reported each file that differs from its digest. A bag that is wrong in itself is so in every copy.
    read_errors = tuple(f"{backend.name}/" for backend in source.locations.up)
    if wrong := [p for p in problems if p.code != Code.CATALOGUE_MISMATCH and not p.path.startswith(read_errors)]:
        repository.note_damage(source.asset_id, [backend.name for backend in source.locations.up], wrong[0])
