"""`checkconsistency`: turns a stored bag back into a SIP, and lets the loader's own validation judge it."""

import time
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path

from attrs import evolve, frozen

from gumleaf.access.source import Source, is_catalogued
from gumleaf.aip.tarball import BAG
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Problem
from gumleaf.base.settings import Settings
from gumleaf.base.spill import Spool
from gumleaf.base.streams import read_file, sha256
from gumleaf.base.version import SOFTWARE
from gumleaf.catalogue import events, holdings
from gumleaf.containers import Container, Member, open_container
from gumleaf.containers.member import UNLIMITED
from gumleaf.model import names
from gumleaf.model.files import NO_BYTES, OWN_TAR, FileRecord, side_by_side
from gumleaf.model.records import Event
from gumleaf.repository import Repository
from gumleaf.sip import extract, kinds, special_files
from gumleaf.sip.files import PackageFile, Tree
from gumleaf.sip.kinds.bag import Bag
from gumleaf.sip.model import Given, Sip
from gumleaf.sip.verify import Verification


@frozen
class _Bags:
    """A version's tars as one container, with each bag in a folder of its tar's name."""

    tars: Mapping[str, Container]

    def survey(self) -> int:
        return sum(container.survey() or 0 for container in self.tars.values())

    def members(self) -> Iterator[Member]:
        for tar, container in self.tars.items():
            for member in container.members():
                if member.name.startswith(f"{BAG}/"):
                    yield evolve(member, name=tar + member.name.removeprefix(BAG))


def unpack_bags(source: Source, folder: Path, work: Path) -> Tree:
    settings = Settings.model_construct(limits=UNLIMITED)
    bags = _Bags({tar: open_container(folder / tar, settings) for tar in source.reader.tars(source.commit)})
    return extract.extract(bags, work / "bags", UNLIMITED)


def as_sip(
    source: Source, bags: Tree, listing: Iterable[FileRecord], folder: Path, work: Path
) -> tuple[Sip, Spool[Problem]]:
    """The SIP, with the current METS and the original names, and what is wrong with the bags and the file list."""
    problems: Spool[Problem] = Spool()
    for bag in map(bags.below, source.reader.tars(source.commit)):
        verification = Verification(bag.files)
        Bag(bag, work).read(verification)
        problems.extend(verification.findings.problems)

    recorded = bags.files.get(f"{OWN_TAR}/{special_files.LIST}")
    expected = sha256(special_files.listed(one for one in listing if one.special))
    if expected != (recorded.sha256 if recorded else NO_BYTES):
        message = "The bag and files.jsonl disagree about the links, or about what was omitted."
        problems.append(Problem(Code.COPY_DAMAGED, special_files.LIST, message))

    def content() -> Iterator[PackageFile]:
        for listed in (listed for listed in listing if listed.has_bytes):
            file = bags.files.get(f"{listed.tar}/{names.readable(listed.stored_as)}")
            if file is None or (file.size, file.sha256) != (listed.size, listed.sha256):
                message = "The bag and files.jsonl disagree about this file."
                problems.append(Problem(Code.COPY_DAMAGED, listed.path, message))
            if file and listed.role == "content":
                yield file._replace(path=f"content/{listed.path}")

    mets = extract.keep(work, "current-mets.xml", read_file(folder / "mets.xml"), time.time_ns())
    tree = Tree.of(chain([mets._replace(path="mets.xml")], content()))
    return kinds.read(tree, work, Given(source.external_id)), problems


def against_catalogue(repository: Repository, source: Source, listing: Iterable[FileRecord]) -> Iterator[Problem]:
    commit = source.commit
    if not is_catalogued(repository, source):
        message = "The catalogue does not have this commit as stored. Run `gumleaf rebuild`."
        yield Problem(Code.CATALOGUE_MISMATCH, "", message)
        return
    message = "The catalogue and storage disagree about this file. Run `gumleaf rebuild`."
    catalogued = holdings.files_of(repository.catalogue, source.asset_id, commit.version)
    for known, stored in side_by_side(catalogued, (file for file in listing if file.role == "content")):
        agree = known and stored and (known.size, known.sha256) == (stored.size, stored.sha256)
        if not agree and (file := known or stored):
            yield Problem(Code.CATALOGUE_MISMATCH, file.path, message)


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
