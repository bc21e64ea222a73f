"""What storage says of who may have an asset, as targets for the policy. It is obeyed even without a catalogue."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

from attrs import evolve

from gumleaf.access.source import Source, has_catalogued_links
from gumleaf.access.withdrawals import Withdrawals
from gumleaf.aip import findings, salvage
from gumleaf.aip.lineage import Lineage
from gumleaf.aip.loss import Lost
from gumleaf.aip.reader import Reader
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Damage, Problem
from gumleaf.base.spill import Spool
from gumleaf.catalogue import redaction, scans
from gumleaf.model.curation import BY_COMMAND, Curation, FileRestrictions, Restriction, at_original_paths
from gumleaf.model.files import OWN_TAR, FileRecord
from gumleaf.policy import Target, targets
from gumleaf.preservation import stored_curation
from gumleaf.repository import Repository


class StoredRights:
    def __init__(self, repository: Repository, source: Source, earlier: "StoredRights | None" = None) -> None:
        """With the `earlier` ones of the same retrieval, it looks for what has changed since."""
        self._repository, self._source, self._history, self._loss = (
            repository,
            source,
            source.reader.history,
            source.loss,
        )
        self.withdrawals = Withdrawals(repository, source.locations, source.asset_id) if earlier else source.withdrawals
        self.own, self.above = Curation(), list[tuple[str, Curation]]()
        self.damage: Damage | None = None
        """What has kept some of them from being read."""
        try:
            if earlier:
                self._look_again()
            is_as_before = (
                earlier and not (earlier.damage or self._loss) and self._history.head == earlier._history.head
            )
            self.own = earlier.own if earlier and is_as_before else self._read_its_own()
            self.above.extend(stored_curation.above(repository, source.locations, self.own.collection))
        except Damage as damage:
            self.damage = damage
        self.on_files = Spool(one for one in self.own.restrictions if one.path and not one.is_over(now().date()))

    def _look_again(self) -> None:
        try:
            history = self._repository.find(self._source.locations, self._source.asset_id)
        except Lost as lost:
            self._loss = lost.loss
            return
        if history is None:
            raise Damage([Problem(Code.COPY_MISSING, "", "No location holds this asset any more.")])
        self._history, self._loss = history, None

    def _read_its_own(self) -> Curation:
        if self._loss is None:
            return stored_curation.current(self._repository, Reader(self._source.locations, self._history))
        if known := stored_curation.before_a_loss(self._repository, self._source.asset_id, self._loss):
            return known
        raise Damage([self._loss.problem("That may have restricted the asset.")])

    @cached_property
    def whole(self) -> Target:
        history = self._history
        return evolve(
            targets.of(self._source.asset_id, history, self.own, self.above),
            has_unknown_rights=self.damage is not None,
            is_withdrawn=any(one.is_of_the_whole for one in self.withdrawals.requested),
            is_current=self._loss is None and history.is_current(*self._source.commit.place),
        )

    @cached_property
    def infected(self) -> set[str]:
        """Their digests. Storage is asked for what the catalogue lacks."""
        reader, known = self._source.reader, self._repository.known_commits(self._source.asset_id)
        with self._repository.catalogue.reading() as connection:
            found = scans.infected_among(connection, self._source.asset_id)
        return findings.infected_digests(reader, reader.history.commits[known:], found)

    @property
    def differ_by_file(self) -> bool:
        return bool(self.on_files or self.withdrawals.requested or self.infected)

    @property
    def is_redacted(self) -> bool:
        """Whether its METS may name a hidden or withdrawn file, or give the reason for a restriction."""
        standing = (one for one in self.own.restrictions if not one.is_over(now().date()))
        return bool(self.withdrawals.requested) or any(
            one.hides or not one.key.startswith(BY_COMMAND) for one in standing
        )

    def concealed_paths(self) -> Iterator[str]:
        """Also those of files that only earlier versions have, which the catalogue knows."""
        yield from (one.path for one in self.on_files if one.hides)
        with self._repository.catalogue.reading() as connection:
            yield from redaction.concealed_paths(connection, self._source.asset_id)

    def of_each(self, files: Spool[FileRecord]) -> Iterator[tuple[FileRecord, Target]]:
        with_links, requested = self._with_all_links(files) if self.on_files else files, self.withdrawals.requested
        of_files = FileRestrictions(self.on_files, next(iter(with_links)) if len(files) == 1 else None)
        for file, linked in zip(files, with_links, strict=True):
            is_content = file.role == "content"
            restrictions = (self._of_links if self.on_files and file.role == "link" else of_files).of(linked)
            of_parts = (one for one in requested if not one.is_of_the_whole) if is_content or file.special else ()
            is_withdrawn = any(one.is_about(linked) for one in of_parts)
            if file.role == "folder":
                is_withdrawn = any(one.covers_folder(f"{file.path}/", self._source.commit.version) for one in requested)
            is_infected = is_content and file.sha256 in self.infected
            target = self.whole
            if restrictions or is_withdrawn or is_infected:
                target = evolve(
                    target, file_restrictions=restrictions, file_is_withdrawn=is_withdrawn, file_is_infected=is_infected
                )
            yield file, target

    @cached_property
    def _of_links(self) -> FileRestrictions:
        """A link says what it said, so it names a moved file by its original path."""
        listing = salvage.files(self._source.reader, self._source.commit)
        return FileRestrictions(chain(self.on_files, at_original_paths(self.on_files, listing)))

    def of_its_tars(self, *, of_all_versions: bool) -> Iterator[tuple[str, Target]]:
        """By path. An earlier tar may hold files that this version no longer lists, so every restriction counts."""
        yield from ((one.path, evolve(self.whole, file_restrictions=[one])) for one in self.on_files)
        reader = self._source.reader
        needed = set() if of_all_versions else set(reader.tars(self._source.commit).values())
        for commit in (commit for commit in reader.history.commits if self.infected and commit.is_a_version):
            for file in salvage.files(reader, commit) if of_all_versions or commit.files[OWN_TAR] in needed else ():
                if file.tar == OWN_TAR and file.role == "content" and file.sha256 in self.infected:
                    yield file.path, evolve(self.whole, file_is_infected=True)

    def standing(self) -> Iterable[Restriction]:
        """All that is in force or still to come, here or above."""
        yield from (one for _, one in self.whole.restrictions)
        yield from self.on_files

    def _with_all_links(self, files: Spool[FileRecord]) -> Spool[FileRecord]:
        """Only a later version may have said what a file was made from. Raises where the links cannot be read."""
        source, reader = self._source, self._source.reader
        is_latest = source.commit.version == reader.history.head.version
        if is_latest and len(files) == 1 and has_catalogued_links(self._repository, source):
            return files
        lineage = Lineage(reader.copies(source.commit))
        if not is_latest:
            lineage.learn(reader.copies(reader.history.head))
        return lineage.applied(files)
