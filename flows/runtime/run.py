"""One flow run: its archive, its work folder, and the states that it has visited."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from gumleaf import blocks
from gumleaf.base import progress, scratch, settings, spill
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, ContentError, Damage, GumleafError, Problem, SystemFault, classify, fault
from gumleaf.base.spill import Spool
from gumleaf.base.stopping import Stopped
from gumleaf.catalogue import ingests
from gumleaf.flows.runtime.engine import engine
from gumleaf.model import actors
from gumleaf.model.results import Step
from gumleaf.policy import Principal
from gumleaf.preservation import recovery
from gumleaf.repository import Repository, run_lock
from gumleaf.sip.files import Tree, require_unchanged


def open_repository(home: str | Path | None) -> Repository:
    where = Home.at(home)
    if engine().is_deployment() and not where.settings_file.exists():  # A slip in a form must not start an archive.
        message = (
            "There is no archive in this folder. Correct `home`, or the worker's GUMLEAF_HOME. "
            "To start one there, run `gumleaf doctor` on it."
        )
        raise fault(Code.SETTINGS_INVALID, message, str(where.path))
    return Repository(where, blocks.resolve(settings.load(where)))


class Run:
    """It has no fields that Prefect knows how to walk, so passing it to a task costs nothing."""

    def __init__(self, home: str | None, *, damage_is_content: bool = False) -> None:
        """Damage in storage is the answer to a retrieval, but never the fault of a SIP."""
        self._home, self._damage_is_content = home, damage_is_content
        self._repository: Repository | None = None
        self.id = engine().start_run()
        self.actor = actors.acting()
        self.stack = ExitStack()
        self.users_of_work = ExitStack()
        """What must end before the work folder is cleared."""
        self.steps: list[Step] = []
        self.warnings: Spool[Problem] = Spool()
        self.is_watched = False
        self.unpacked: Tree | None = None
        """The files in its work folder, once it has unpacked a package there."""

    def __enter__(self) -> Self:
        self.stack.enter_context(progress.listen(engine().progress_listener()))
        self.stack.enter_context(spill.into(Home.at(self._home).work))
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # Recovery removes it later.
            self.clear()
        self.stack.close()

    def open(self) -> Repository:
        """Opens the archive, and shows this run to be alive."""
        repository = open_repository(self._home)
        repository.require_own_catalogue()
        self.stack.enter_context(repository.catalogue.lock(run_lock(self.id)))
        self._repository = repository
        engine().claim(repository.home)
        recovery.clear(self.work)  # A run that is retried from the UI keeps its id.
        scratch.make(self.work, repository.home, "run", 0o700)
        return repository

    def open_and_recover(self) -> Repository:
        """For a run that changes the archive. It first looks after what dead runs have left."""
        repository = self.open()
        engine().mark_crashed(repository.home, recovery.recover(repository))
        return repository

    @property
    def is_open(self) -> bool:
        return self._repository is not None

    @property
    def repository(self) -> Repository:
        assert self._repository, "Init opens the archive"
        return self._repository

    @property
    def principal(self) -> Principal:
        return Principal.of(self.actor, self.repository.settings)

    @property
    def work(self) -> Path:
        return self.repository.home.work / self.id

    def clear(self) -> None:
        self.users_of_work.close()
        if self.is_open:
            recovery.clear(self.work)

    def enter_state(self, name: str) -> None:
        """Only an ingest that someone may be watching is worth a write for each state."""
        if self.is_watched:
            with suppress(GumleafError), self.repository.catalogue.writing() as connection:
                ingests.note_states(connection, self.id, [*(step.name for step in self.steps), name])

    def translated(self, error: Exception | Stopped) -> GumleafError:
        known = classify(error)
        return SystemFault(known.all_problems) if isinstance(known, Damage) and not self._damage_is_content else known

    def diagnosed(self, error: Exception | Stopped) -> GumleafError:
        """Before the SIP is blamed, or nothing in particular, its unpacked files must be as they were unpacked."""
        known = self.translated(error)
        is_in_doubt = isinstance(known, ContentError) or known.problems[0].code == Code.SYSTEM_ERROR
        if is_in_doubt and (tree := self.unpacked) and self.work.exists():
            try:
                require_unchanged(file for _, file in tree.files.pairs())
            except SystemFault as damage:
                return damage
        return known
