"""Lets an asset go on after commits of it were lost, and takes them back if they turn up again."""

import re
from contextlib import suppress

from attrs import evolve

from gumleaf.aip import regaining
from gumleaf.aip.history import Commit, History, next_at
from gumleaf.aip.loss import Loss, Lost
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Damage, fault
from gumleaf.base.text import count
from gumleaf.base.version import SOFTWARE
from gumleaf.catalogue import damage, deletions
from gumleaf.model import actors, ids
from gumleaf.model.commits import Position
from gumleaf.model.records import Event
from gumleaf.preservation import repairs
from gumleaf.repository import Repository
from gumleaf.storage import attempts, commits, ocfl, reading, switching
from gumleaf.storage.attempts import Attempt
from gumleaf.storage.backend import Cold, get
from gumleaf.storage.locations import Locations

_INVENTORY = re.compile(r"v(\d+)/inventory\.json")


def event_for(loss: Loss) -> Event:
    """It goes into the next commit, so that storage itself remembers."""
    return Event(type="fixity check", at=now(), outcome="lost", detail=loss.sentence, agent=SOFTWARE)


def make_room(repository: Repository, locations: Locations, external_id: str, loss: Loss) -> History | None:
    """Sets aside what the lost commits have left, and returns what the next builds on. The caller holds the lock."""
    asset_id = ids.asset_id(external_id)
    root, name = ocfl.object_root(asset_id), repairs.new_name()
    listings = {backend: backend.walk(root) for backend in locations.require_all().prompt}
    unfinished = attempts.unfinished(locations.primary, asset_id)
    _require_unchanged(repository, locations, asset_id, loss)
    repository.note_loss(asset_id, loss)
    numbers = (int(found[1]) for paths in listings.values() for found in map(_INVENTORY.match, paths) if found)
    repository.note_commit(asset_id, max(numbers, default=0))
    intact = loss.intact.head.number if loss.intact else 0
    for backend, listing in listings.items():
        for path, size in listing.items():
            folder = re.match(r"v(\d+)/", path)
            if int(folder[1]) > intact if folder else not (intact or path.startswith("logs/")):
                with suppress(Cold):  # The audit recalls it, and then moves it.
                    repairs.move_aside(backend, root, path, size, name)
            elif (
                path == ocfl.INVENTORY and loss.intact and get(backend, f"{root}/{path}") != loss.intact.inventory.data
            ):
                repairs.set_aside(backend, root, path, size, name)
    for attempt in unfinished:  # They build on a history that has ended.
        commits.close(locations, attempt)
    with repository.catalogue.writing() as connection:
        damage.forget_copies(connection, asset_id)
    return use_up_lost_numbers(repository, locations, external_id, loss.intact)


def use_up_lost_numbers(
    repository: Repository, locations: Locations, external_id: str, history: History | None
) -> History | None:
    """Puts a note in the place of each lost commit. So no backup that is restored later has a file of a newer one."""
    asset_id = ids.asset_id(external_id)
    highest = repository.highest_commit(asset_id)
    for number in range(history.head.number + 1 if history else 1, highest + 1):
        for attempt in attempts.unfinished(locations.require_all().primary, asset_id):  # They build on what is lost.
            commits.close(locations, attempt)
        said = f"Commit {number} was lost from every copy. This note keeps its number from being given again."
        history = _commit_a_note(repository, locations, external_id, history, said)
    return history


def regain(repository: Repository, locations: Locations, history: History) -> History | None:
    """Takes lost commits back from a copy that has them again. None if there is none. The caller holds the lock."""
    if not any(version.gives_way for version in history.inventory.versions):
        return None
    for backend in locations.up:
        inventory = reading.root_inventory(backend, history.asset_id)
        if not (inventory and (back := to_regain(repository, history, theirs := History.of(inventory)))):
            continue
        if (joined := regaining.joined(history, theirs)) and _is_sound(locations, joined, history):
            first = f"version {back[0].version}, revision {back[0].revision}"
            said = f"{count(len(back), 'lost commit')} came back from a copy, starting with {first}."
            after = _commit_a_note(repository, locations, history.external_id, joined, said)
            repairs.write_record(locations.primary, after.inventory.root, repairs.new_name(), "recovery", said)
            for other in locations.prompt:
                switching.switch(locations, other, after.inventory)
            return after
    return None


def to_regain(repository: Repository, ours: History, theirs: History) -> list[Commit]:
    """The lost commits that they have, unless all of those have been deleted."""
    if not (back := regaining.regained(ours, theirs)):
        return []
    with repository.catalogue.reading() as connection:
        ended = [one for one, _ in deletions.approved(connection, ours.asset_id) if one.is_of_the_whole]
    return [] if all(any(one.has_seen(commit.version, commit.at) for one in ended) for commit in back) else back


def _is_sound(locations: Locations, joined: History, before: History) -> bool:
    """A damaged backup must not take the place of files that are whole."""
    reader = reading.ObjectReader(evolve(locations, report_damage=lambda *_: None), joined.inventory)
    had = {file for version in before.inventory.versions for file in version.added}
    try:
        for file in (file for version in joined.inventory.versions for file in version.added if file not in had):
            reader.fetch(file, lambda _: None)
    except Damage:
        return False
    return True


def _commit_a_note(
    repository: Repository, locations: Locations, external_id: str, before: History | None, text: str
) -> History:
    attempt = Attempt.new(ids.asset_id(external_id), before.head.number + 1 if before else 1, "note")
    position = Position("note", *(before.head.place if before else (0, 0)))
    version = next_at(before, position, external_id, now(), (actors.current() or actors.system_user()).name)
    payloads, previous = {ocfl.NOTE: commits.Written([f"{text}\n".encode()])}, before.inventory if before else None
    with_parity = repository.settings.storage.parity
    inventory = commits.commit(locations, previous, attempt, payloads, version, with_parity=with_parity)
    commits.close(locations, attempt)
    repository.note_commit(attempt.asset_id, attempt.number)
    return History.of(inventory)


def _require_unchanged(repository: Repository, locations: Locations, asset_id: str, loss: Loss) -> None:
    """While the SIP was checked, a backup may have been restored, or another writer may have taken over."""
    try:
        repository.find(locations, asset_id)
    except Lost as lost:
        if lost.loss == loss:
            return
    raise fault(Code.BUSY, "What storage has of this asset has changed meanwhile. Try again.")
