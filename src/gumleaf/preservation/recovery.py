"""Finishes or discards what dead processes have left, and brings the catalogue up to storage."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gumleaf import durable
from gumleaf.catalogue import holdings, index, ingests
from gumleaf.catalogue.entry import CommitEntry
from gumleaf.metadata import mets
from gumleaf.metadata.description import Description, describe
from gumleaf.problems import Damage, GumleafError, Problem
from gumleaf.repository import Repository, asset_lock, run_lock
from gumleaf.storage import attempts, commits
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import Commit, Inventory
from gumleaf.storage.reading import Reader

STAGING_LINK = "staging"


def settle(repository: Repository, locations: Locations, asset_id: str) -> Inventory | None:
    """Resolves the asset's open attempts and returns what it then is. The caller holds the asset's lock."""
    unfinished = attempts.unfinished(locations.require_all().primary, asset_id)
    for attempt in unfinished:
        commits.resolve(locations, attempt, repository.known_commits(asset_id))
    inventory = repository.find(locations, asset_id)
    if inventory:
        for commit in inventory.commits[repository.known_commits(asset_id) :]:
            entry, _ = read_entry(Reader(locations, inventory), commit)
            with repository.catalogue.writing() as connection:
                index.add(connection, entry)
                holdings.record(connection, entry)
    for attempt in unfinished:
        commits.close(locations, attempt)
    return inventory


def read_entry(reader: Reader, commit: Commit) -> tuple[CommitEntry, list[Problem]]:
    """A damaged METS or file list is reported, and does not keep the asset out of the catalogue."""
    made = reader.record(commit)
    description, content, problems = Description("", ()), [], list[Problem]()
    try:
        with tempfile.NamedTemporaryFile() as copy:
            copy.write(reader.small(commit.files["mets.xml"]))
            copy.flush()
            description = describe(mets.parse(copy.name, "mets.xml"))
    except Damage as error:
        problems += error.problems
    try:
        if commit.revision == 1:
            content = [file for file in reader.files(commit) if file.role == "content"]
    except Damage as error:
        problems += error.problems
    return CommitEntry(commit.number, made, commit.files["record.json"].sha256, description, content), problems


def recover(repository: Repository) -> set[str]:
    """Looks after everything that has no living owner. Returns the flow runs that are found dead.

    What cannot be settled now, as in an outage, stays as it is for the next call.
    """
    with repository.catalogue.reading() as connection:
        running = ingests.listed(connection, "running")
    leftovers: dict[str, list[Path]] = {ingest.flow_run_id: [] for ingest in running}
    for run_id, folder in _scratch_folders(repository):
        leftovers.setdefault(run_id, []).append(folder)
    dead = set()
    for run_id, folders in leftovers.items():
        with repository.catalogue.try_lock(run_lock(run_id)) as is_free:
            # A run that has ended since we looked has left nothing behind.
            if is_free and (any(map(os.path.lexists, folders)) or _is_logged_as_running(repository, run_id)):
                dead.add(run_id)
                for folder in folders:
                    with suppress(OSError):
                        clear(folder)
    if _settle_all(repository, tidy=bool(dead)):
        for ingest in running:
            if ingest.flow_run_id in dead:
                with repository.catalogue.writing() as connection:
                    ingests.end_interrupted(connection, ingest)
    return dead


def _is_logged_as_running(repository: Repository, run_id: str) -> bool:
    with repository.catalogue.reading() as connection:
        return any(ingest.flow_run_id == run_id for ingest in ingests.listed(connection, "running"))


def _settle_all(repository: Repository, *, tidy: bool) -> bool:
    try:
        locations = repository.locations().require_all()
        waiting = {attempt.asset_id for attempt in attempts.unfinished(locations.primary)}
        for backend in locations.up if tidy else ():
            backend.tidy("")
    except GumleafError:
        return not repository.catalogue.fact("storage")
    for asset_id in waiting:
        with suppress(GumleafError), repository.catalogue.try_lock(asset_lock(asset_id)) as is_free:
            if is_free:
                settle(repository, locations, asset_id)
    return True


def scratch(parent: Path, run_id: str) -> Path:
    """A place beside its destination where a run builds or dismantles something. Recovery knows it by its name."""
    return parent / f".gumleaf-{run_id}"


def _scratch_folders(repository: Repository) -> Iterator[tuple[str, Path]]:
    home = repository.home
    yield from ((name, home.work / name) for name in os.listdir(home.work) if len(name) == 36 and name.count("-") == 4)
    for parent in (home.claimed, home.held):
        yield from (
            (name.removeprefix(".gumleaf-"), parent / name)
            for name in os.listdir(parent)
            if name.startswith(".gumleaf-")
        )


def clear(work: Path) -> None:
    """Removes a run's work folder, and the half-built DIP that it points to."""
    if (link := work / STAGING_LINK).is_symlink() and (staging := link.readlink()) == scratch(
        staging.parent, work.name
    ):
        durable.remove(staging)
    durable.remove(work)
