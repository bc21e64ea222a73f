"""Compares each file of each copy of one asset with its digest, and repairs what another copy or parity can mend."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext, suppress
from typing import Literal

from gumleaf.aip.history import History
from gumleaf.aip.loss import Lost
from gumleaf.aip.patching import patched
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Code, Damage, Problem, SystemFault, fault
from gumleaf.base.progress import Meter
from gumleaf.base.streams import ahead, sha256
from gumleaf.catalogue import damage
from gumleaf.model.records import Event
from gumleaf.model.results import AuditOutcome
from gumleaf.preservation import repairs
from gumleaf.preservation.cold_copies import ColdCopy
from gumleaf.preservation.replicas import Replica, lags
from gumleaf.repository import Repository, replica_lock
from gumleaf.storage import attempts, commits, copies, mending, ocfl, parity
from gumleaf.storage.backend import Backend, Cold, Missing, Source, Unreadable, coldness_of, is_partly_cold
from gumleaf.storage.copies import Expected
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import Inventory, StoredFile

_BY_GRAVITY: tuple[AuditOutcome, ...] = ("good", "repaired", "cold", "unchecked", "damaged")
_State = Literal["good", "damaged", "unreadable", "missing", "cold", "altered", "unchecked"]
"""An altered file is cold, and the server says other things of it than the record."""


def gravest(outcomes: Iterable[AuditOutcome]) -> AuditOutcome:
    return max(outcomes, key=_BY_GRAVITY.index)


class CopyCheck:
    def __init__(
        self, repository: Repository, locations: Locations, asset_id: str, *, recalls_again: bool = False
    ) -> None:
        self._recalls_again = recalls_again
        self._repository, self._locations, self._asset_id = repository, locations, asset_id
        self._root = ocfl.object_root(asset_id)
        self._listings: dict[Backend, dict[str, int]] = {}
        self._cold: dict[Backend, ColdCopy] = {}
        self._awaits_cold: set[Backend] = set()
        silent = {problem.path for problem in locations.away}.union(set(repository.location_names) - locations.late)
        self.outcomes: dict[str, AuditOutcome] = {
            backend.name: "good" if backend in locations.up else "unchecked"
            for backend in repository.backends
            if backend in locations.up or backend.name in silent
        }
        self.problems = [*locations.down, *locations.away]
        self.cold_read = self.cold_unread = 0
        self.events: dict[str, Event] = {}
        self.bytes = 0
        self.beyond_mending: set[str] = set()
        self.has_left_a_copy_unread = False
        """Of a file that it could not mend. It then gives no verdict of loss, and takes none back."""
        self.lost: Lost | None = None

    def report_all(self, outcome: AuditOutcome, problems: Iterable[Problem]) -> None:
        self.problems += problems
        for backend in self._locations.up:
            self._report(backend, outcome if backend in self._locations.prompt else "unchecked")

    def _report(self, backend: Backend, outcome: AuditOutcome, *problems: Problem) -> None:
        self.outcomes[backend.name] = gravest([self.outcomes[backend.name], outcome])
        self.problems += problems

    def run(self, history: History, since: int) -> None:
        replicas = [backend for backend in self._locations.up if backend.name in self._repository.replica_names]
        trying = self._repository.catalogue.try_lock(replica_lock(self._asset_id)) if replicas else nullcontext(True)
        with trying as is_free:
            for backend in self._locations.up:
                try:
                    if backend in replicas and not is_free:
                        raise fault(Code.BUSY, "This copy is being filled. Audit it again.", backend.name)
                    self._prepare(backend, history)
                except SystemFault as error:
                    self._report(backend, "unchecked", *error.problems)
            self._compare(history.inventory, since)

    def _prepare(self, backend: Backend, history: History) -> None:
        """What a late location has yet to get is no damage."""
        is_late = backend.name in self._locations.late
        if (
            is_late
            and not self.lost
            and self._locations.has_primary
            and lags(self._repository, backend, history.inventory)
        ):
            replica = Replica(self._repository, self._locations, backend, history)
            with suppress(Damage):  # Its lost commits could not be taken back. The repair sets them aside.
                replica.catch_up()
                replica.record()
            if repaired := [problem for problem in replica.problems if problem.code == Code.COPY_REPAIRED]:
                self._report(backend, "repaired", *repaired)
        if backend.name in self._repository.cold_names:
            self._cold[backend] = ColdCopy(self._repository, self._locations, backend, history.inventory)
        self._listings[backend] = backend.walk(self._root)

    def _compare(self, inventory: Inventory, since: int) -> None:
        expected = list(copies.expected_files(self._locations, inventory, since))
        if self.lost:  # What the object's root holds is all that may tell of the loss.
            expected = [file for file in expected if "/" in file.path]
        unfilled = {
            backend
            for backend, listing in self._listings.items()
            if ocfl.INVENTORY not in listing and not self._has_held(backend)
        }
        for file in expected:
            states = self._states(file)
            for backend in (b for b, state in states.items() if state not in ("good", "cold", "unchecked")):
                if backend in self._awaits_cold and file.data is not None:  # It stays a copy that is yet to be filled.
                    continue
                try:
                    self._locations.require_writable(backend)
                    self._require_current(inventory)
                except SystemFault as error:
                    self._report(backend, "unchecked", *error.problems)
                else:
                    self._mend(
                        backend, inventory, file, states, quietly=backend in unfilled and states[backend] == "missing"
                    )
            self._freeze(file, states)
        for cold in self._cold.values():
            cold.save()
        for backend in unfilled:
            if self.outcomes[backend.name] == "repaired":
                self._log(
                    backend, repairs.new_name(), "replication", f"Copied the asset to {backend.name}, and verified it."
                )
                self.problems.append(Problem(Code.COPY_FILLED, backend.name, "This location now has a verified copy."))
        if self.lost:
            return
        if since == 1 and not (self._locations.down or self._locations.shared) and self._locations.has_primary:
            self._strays(inventory, {file.path for file in expected})
        if self.events and (latest := self._latest()) and latest != inventory:
            self._locations.require_own()
            commits.publish_root(self._locations, latest)

    def latest(self) -> History | None:
        """After a loss, what is left."""
        try:
            return self._repository.find(self._locations, self._asset_id)
        except Lost as lost:
            self.lost = lost
            return lost.loss.intact

    def _latest(self) -> Inventory | None:
        history = self.latest()
        return history.inventory if history else None

    def _has_held(self, backend: Backend) -> bool:
        with self._repository.catalogue.reading() as connection:
            return damage.has_held(connection, self._asset_id, backend.name)

    def _states(self, file: Expected) -> dict[Backend, _State]:
        states = {backend: self._state(backend, file) for backend in self._listings}
        sizes = {self._listings[backend].get(file.path, 0) for backend, state in states.items() if state == "good"}
        for backend, state in states.items():
            cold = self._cold.get(backend)
            if cold and state == "good" and file.path in cold.listed:
                cold.note_read(file.path)
                self.cold_read += 1
            elif cold and state == "cold" and not cold.agrees(file.path, sizes):
                cold.note_altered(file.path)
                states[backend] = "altered"
            elif state == "cold":
                message = "Files here are in cold storage and were not read. For checks, name it in storage.cold."
                self._report(backend, "cold", *([] if cold else [Problem(Code.COPY_COLD, backend.name, message)]))
                self.cold_unread += 1
        return states

    def _freeze(self, file: Expected, states: Mapping[Backend, _State]) -> None:
        for backend, cold in self._cold.items():
            try:
                if states.get(backend) == "good" and cold.is_due(file.path, self._listings[backend].get(file.path)):
                    problems = cold.freeze(StoredFile(file.path, file.sha256))
                    is_damaged = any(problem.code == Code.COPY_DAMAGED for problem in problems)
                    self._report(backend, "damaged" if is_damaged else "good", *problems)
            except SystemFault as error:
                self._report(backend, "unchecked", *error.problems)

    def _state(self, backend: Backend, file: Expected) -> _State:
        size = self._listings[backend].get(file.path)
        try:
            chunks = Meter("Auditing", size).counting(backend.read(f"{self._root}/{file.path}", fresh=True))
            digest = sha256(ahead(chunks, size or 0))
        except Missing:
            return "missing"
        except Unreadable:
            return "unreadable"
        except Cold:
            return "cold"
        except SystemFault as error:
            self._report(backend, "unchecked", *error.problems)
            return "unchecked"
        self.bytes += size or 0
        return "good" if digest == file.sha256 else "damaged"

    def _require_current(self, inventory: Inventory) -> None:
        """An auditor that lost its lock must not take a later commit for damage."""
        where = self._locations
        busy = where.has_primary and attempts.is_open_after(where.primary, self._asset_id, inventory.head.number)
        if busy or self._latest() != inventory:
            raise SystemFault([Problem(Code.BUSY, "", "The asset is being written. Audit it again.")])

    def _mend(
        self,
        backend: Backend,
        inventory: Inventory,
        file: Expected,
        states: dict[Backend, _State],
        *,
        quietly: bool,
    ) -> None:
        state, good = states[backend], [other for other, its in states.items() if its == "good"]
        code = Code.COPY_MISSING if state == "missing" else Code.COPY_DAMAGED
        where = f"{backend.name}/{self._root}/{file.path}"
        if not self._repository.settings.audit.repair:
            return self._report(
                backend, "damaged", Problem(code, where, f"This file is {state}, and audit.repair is off.")
            )
        key = f"{self._root}/{file.path}"
        sources = [Source.copy_in(source, key, self._listings[source].get(file.path, 0)) for source in good]
        origin = good[0].name if good else "its verified twin"
        try:
            if not good and file.data is None:
                sources, origin = self._mended(inventory, file, states)
        except SystemFault as error:
            message = f"This file is {state}, and what might mend it could not be read. Audit it again."
            return self._report(backend, "damaged", Problem(code, where, message), *error.problems)
        if not sources and file.data is None:
            cold = self._give_up(inventory, file.path, states)
            message = f"This file is {state}. No parity or copy that could be read mends it."
            if quietly:  # Filling a whole location from the cold costs much, so nothing is asked for here.
                cause = "only a cold copy has it. Run `gumleaf recall LOCATION`" if cold else "no copy of it is whole"
                message = f"This file was not copied here, since {cause}."
                self._awaits_cold.update([backend] if cold else [])
            advice = " Restore a backup." if self._has_asked_all else " Run `gumleaf audit`."
            problem = Problem(code, where, message + advice * (not cold))
            return self._report(backend, "damaged", problem, *([] if quietly else cold))
        name = repairs.new_name()
        try:
            size = self._listings[backend].get(file.path, 0)
            kept = repairs.set_aside(backend, self._root, file.path, size, name) if state == "damaged" else ""
            if not copies.restore(backend, self._root, file, sources):
                raise SystemFault([Problem(code, where, "The good copy went bad while it was being read.")])
            if cold_copy := self._cold.get(backend):  # It goes cold again.
                cold_copy.note_written(file.path)
                states[backend], self._listings[backend] = "good", backend.walk(self._root)
            if quietly:
                return self._report(backend, "repaired")
            message = f"This file was {state}. It was restored from {origin}, and verified again."
            message += f" The damaged bytes are kept in {kept}." if kept else ""
            self._log(backend, name, "recovery", f"{file.path} in {backend.name}: {message}")
            self._report(backend, "repaired", Problem(Code.COPY_REPAIRED, where, message))
        except SystemFault as error:
            self._report(
                backend,
                "damaged",
                Problem(code, where, f"This file is {state}, and the repair failed."),
                *error.problems,
            )
        return None

    @property
    def _has_asked_all(self) -> bool:
        """An ingest and a deletion check an asset without its late copies."""
        return self._locations.late <= self.outcomes.keys()

    def _give_up(self, inventory: Inventory, path: str, states: Mapping[Backend, _State]) -> list[Problem]:
        """A file is beyond mending only once every copy has been read. Returns the cold files to ask for."""
        unread = mending.needs_recalled(list(self._listings), inventory, path)
        if unread or not self._has_asked_all or "unchecked" in {*states.values(), *self.outcomes.values()}:
            self.has_left_a_copy_unread = True
        else:
            self.beyond_mending.add(path)
            for cold in self._cold.values():
                cold.note_bad(path)
        useless = {backend for backend, cold in self._cold.items() if cold.is_known_as_bad(path)}
        if unread and useless and not self._recalls_again:
            return mending.needs_recalled([one for one in self._listings if one not in useless], inventory, path)
        return unread

    def _mended(
        self, inventory: Inventory, file: Expected, states: Mapping[Backend, _State]
    ) -> tuple[list[Source], str]:
        """And what from. It is tried out first, so that nothing is written for a file that cannot be mended."""
        reachable = [
            b
            for b, state in states.items()
            if state not in ("cold", "altered") and self.outcomes[b.name] != "unchecked"
        ]

        def fits(guess: Source | None) -> list[Source]:
            is_right = guess and sha256(Meter("Mending", guess.size).counting(guess.chunks())) == file.sha256
            return [guess] if guess and is_right else []

        if found := fits(mending.guess(reachable, inventory, file.path)):
            return found, "the files that it is for" if file.path.endswith(parity.SUFFIX) else "good blocks and parity"
        history = History.of(inventory)
        if commit := next(
            (one for one in history.commits if one.is_a_version and one.files["aip.tar"].path == file.path), None
        ):
            for backend in reachable:
                try:
                    with suppress(Damage, Missing, Unreadable, EOFError):
                        if found := fits(patched(Reader(self._locations, history), commit, backend)):
                            return found, "its good parts and the same files of the latest version"
                except SystemFault as error:
                    if not is_partly_cold(error):
                        raise
        return [], ""

    def _strays(self, inventory: Inventory, expected: set[str]) -> None:
        """Files that no inventory names make an object invalid. They are moved aside, never just deleted."""
        for backend, listing in self._listings.items():
            for path in sorted(listing.keys() - expected):
                if path.startswith(("logs/", "extensions/")) or path.removesuffix(".sha256") in expected:
                    continue
                where = f"{backend.name}/{self._root}/{path}"
                self._require_current(inventory)
                if not self._repository.settings.audit.repair or "damaged" in self.outcomes.values():
                    self._report(backend, "damaged", Problem(Code.STRAY_FILE, where, "No inventory names this file."))
                    continue
                if cold := coldness_of(backend, f"{self._root}/{path}"):
                    self._report(backend, "cold", *cold)
                    continue
                with suppress(Missing):
                    kept = repairs.move_aside(backend, self._root, path, listing[path], name := repairs.new_name())
                    self._log(
                        backend, name, "recovery", f"{path} in {backend.name}: no inventory names it. Moved to {kept}."
                    )
                    self._report(
                        backend,
                        "repaired",
                        Problem(Code.STRAY_FILE, where, f"No inventory names this file. It was moved to {kept}."),
                    )

    def _log(self, backend: Backend, name: str, type_: str, detail: str) -> None:
        self.events[name] = repairs.write_record(backend, self._root, name, type_, detail)
