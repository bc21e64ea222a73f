"""The model: plain dictionaries of what must be there, what must be withheld and what must be gone."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class File:
    data: bytes
    word: str
    """It stands in these bytes and in all that is made from them, and nowhere else."""

    @property
    def title(self):
        return f"{self.word}title"


@dataclass
class Request:
    id: str
    words: set | None
    """Of the files that it is about. None for the whole asset."""
    state: str = "requested"


@dataclass
class Asset:
    id: str
    versions: dict = field(default_factory=dict)
    """By number: each file by its path."""
    moves: dict = field(default_factory=dict)
    """By the number of the version that it made: the new path of a file, by its old one."""
    described: set = field(default_factory=set)
    """The paths of the files that have a description."""
    latest: int = 0
    title: str = ""
    is_restricted: bool = False
    collection: str | None = None
    audience: str = "inherit"
    hidden_words: set = field(default_factory=set)
    """Of files that a restriction hides."""
    requests: list = field(default_factory=list)
    deleted: list = field(default_factory=list)
    """Each path and file that was approved for deletion."""
    changes: list = field(default_factory=list)
    """For each commit that a user has asked for, the version that it made or revised."""
    maybe_lost: set = field(default_factory=set)
    """Versions of which a mishap has left no copy. They come back exactly, or not at all."""
    is_in_doubt: bool = False
    """Whether its latest change is among those."""
    may_be_restricted: bool = False
    """Where a loss has taken its restrictions, the archive restricts it to be safe."""
    is_held: bool | None = None
    """By a legal hold. None if it never was."""
    grant: object = None
    """The researcher's, which may be a pass."""
    is_restricted_since_the_grant: bool = False
    collection_at_the_grant: str | None = None
    """A pass does not open the restriction of a collection that the asset has joined since."""

    @property
    def may_have_another_hold(self):
        """A loss may have taken the commit that set or ended it."""
        return self.is_held is not None and self.may_be_restricted

    @property
    def files(self):
        return self.versions.get(self.latest, {})

    @property
    def is_for_readers(self):
        """The collection is."""
        return self.audience in ("readers", "public") or (self.audience == "inherit" and bool(self.collection))

    @property
    def may_be_closed(self):
        """What comes to lie at a hidden path is hidden too, and the model does not follow that."""
        return self.may_be_restricted or bool(self.hidden_words)

    @property
    def open_requests(self):
        return [request for request in self.requests if request.state == "requested"]

    def is_withdrawn(self, file):
        return any(request.words is None or file.word in request.words for request in self.open_requests)

    def words_that_last_lay_at(self, path):
        """Of all that it has held, but for what was moved away, and of what was moved there."""
        words, later, moves = set(), {}, {}
        for number in sorted(self.versions, reverse=True):
            later = {name: later.get(moves.get(name, name), name) for name in self.versions[number]}
            words |= {self.versions[number][name].word for name, last in later.items() if last == path}
            moves = self.moves.get(number, {})
        return words

    def add_version(self, number, files):
        assert self.is_in_doubt or number == self.latest + 1, f"{self.id} went from version {self.latest} to {number}"
        assert number > self.latest, f"{self.id} was given version {number} twice"
        self.versions[number], self.latest, self.is_in_doubt = files, number, False

    def erase(self, request):
        """What is there now. Whatever comes later is not touched."""
        for number, files in list(self.versions.items()):
            going = {path: one for path, one in files.items() if request.words is None or one.word in request.words}
            self.deleted += going.items()
            self.versions[number] = {path: one for path, one in files.items() if path not in going}
            if not self.versions[number]:
                del self.versions[number]
        if request.words is None:
            self.is_in_doubt, self.grant = False, None

    def lose(self, surviving):
        """`surviving` is how many of its changes the best copy still has."""
        if self.files and surviving < len(self.changes):
            self.maybe_lost |= set(self.changes[surviving:]) - set(self.changes[:surviving])
            self.is_in_doubt = self.may_be_restricted = True

    @property
    def words_that_are_gone(self):
        kept = {file.word for files in self.versions.values() for file in files.values()}
        return {file.word for _, file in self.deleted} - kept
