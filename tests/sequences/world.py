"""An archive, its model, and what the mishaps so far have done to its locations and its catalogue."""

import random
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from gumleaf import Archive
from gumleaf.base.problems import GumleafError
from gumleaf.model import ids
from gumleaf.storage import ocfl
from gumleaf.storage.backend import get, put
from tests.sequences.expected import Asset, File
from tests.support.tape import Tape, go_on

AIP_ID = "5e7a11ce-0000-4000-8000-00000000f157"
"""An import knows an asset only by a UUID."""


@dataclass
class Place:
    """A location."""

    backend: object
    holds: dict = field(default_factory=dict)
    """For each asset, how many of its changes this is sure to have."""
    hidden_markers: dict | None = None
    is_late: bool = False
    tape: Tape | None = None

    def opened(self):
        return self.tape.opened() if self.tape else nullcontext()

    def read(self, folder=""):
        with self.opened():
            return {key: get(self.backend, key) for key in self.keys_in(folder)}

    def keys_in(self, folder):
        return [f"{folder}/{path}".lstrip("/") for path in self.backend.walk(folder)]

    def write(self, files):
        for key, data in files.items():
            put(self.backend, key, data)

    def remove(self, folder=""):
        for key in self.keys_in(folder):
            self.backend.delete(key)
        self.backend.tidy(folder)


class World:
    def __init__(self, site, seed, new_database=None):
        self.site, self.chance, self.new_database = site, random.Random(seed), new_database
        self.assets = {id: Asset(id) for id in (AIP_ID, "second")}
        self.reader = Archive(site.home, token=site.add_user("rhea", "reader").token)
        self.researcher, self.keeper = (
            Archive(site.home, token=site.add_user(one, "guest").token) for one in ("res", "kim")
        )
        """The keeper is an archivist of the collection."""
        repository = site.repository
        self.places = [
            Place(
                one,
                is_late=one.name in repository.late_names,
                tape=Tape(one.name) if one.name in repository.cold_names else None,
            )
            for one in repository.backends
        ]
        """The primary first, and a late one last."""
        self.story, self._words = [], 0
        self.storage_backups, self.catalogue_backups = [], []
        self.catalogue_is_behind = False
        """It was lost or restored, and has not been rebuilt since."""
        self.storage_is_behind = False
        """A location has been harmed or away, and no audit of all has run since."""
        self.rotten = set()
        self.interruption = None

    @property
    def is_one_away(self):
        """Of those that a commit needs."""
        return any(place.hidden_markers for place in self.prompt)

    @property
    def is_any_away(self):
        return any(place.hidden_markers for place in self.places)

    @property
    def prompt(self):
        return [place for place in self.places if not place.is_late]

    def after_the_wait(self):
        """The recalls finish, their jobs go on, and what was recalled goes cold again."""
        for _ in range(3):
            for place in (place for place in self.places if place.tape):
                place.tape.finish()
                go_on(self.site, replicates=False)
            if not any(job.awaits_recall for job in self.site.jobs()):
                break
        for place in (place for place in self.places if place.tape):
            place.tape.expire()

    def is_out_of_reach(self, asset):
        """Whether its latest change may be only in the location that is away."""
        return self.is_any_away and (self.storage_is_behind == "harmed" or asset.is_in_doubt)

    def note(self, line):
        self.story.append(line)

    def new_word(self):
        self._words += 1
        return f"zq{self._words:03}{''.join(self.chance.choices('bcdfghklm', k=6))}"

    def new_file(self):
        word = self.new_word()
        return File(f"This is the file {word} and no other.\n".encode(), word)

    def root_of(self, asset):
        return ocfl.object_root(ids.asset_id(asset.id))

    def changed(self, asset):
        """A commit needs every location but a late one, and first brings each up to date."""
        asset.changes.append(asset.latest)
        for place in self.prompt:
            place.holds[asset.id] = len(asset.changes)

    def note_losses(self):
        for asset in self.assets.values():
            asset.lose(max(place.holds.get(asset.id, 0) for place in self.places))

    def run(self, operation):
        """Its result. If an interruption is due, that strikes a first try, and the user tries again."""
        interruption, self.interruption = self.interruption, None
        if interruption:
            with interruption, suppress(GumleafError):
                operation()
            self.note("    and again")
        return operation()
