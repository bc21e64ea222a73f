"""How much of a SIP its asset has already, and in which commit."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path

from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader
from gumleaf.aip.relinking import relinked
from gumleaf.base.problems import Damage, Problem
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.catalogue import holdings
from gumleaf.ingest import validation
from gumleaf.ingest.plan.difference import Difference, between
from gumleaf.ingest.plan.given_fields import Described, given_so_far
from gumleaf.ingest.request import Request
from gumleaf.metadata import sealed_history
from gumleaf.metadata.description import the_whole
from gumleaf.metadata.fingerprint import of_each_section
from gumleaf.metadata.mets import Mets
from gumleaf.model.fields import Fields
from gumleaf.model.records import Record
from gumleaf.repository import Repository
from gumleaf.sip.kinds.bag import is_standard_tag_file
from gumleaf.sip.model import Sip


class Comparison:
    """Damage in storage must not keep out the one thing that can make up for it. So it only counts as a difference."""

    def __init__(self, repository: Repository, request: Request, sip: Sip, reader: Reader, work: Path) -> None:
        self._repository, self._request, self._sip, self._reader = repository, request, sip, reader
        self._stored = reader.history
        self.described = Described(sip, request.given.fields, work)
        self.warnings: list[Problem] = []
        """Of the damage that it has met."""

    def commit_with_its_fields(self, same: Commit) -> Commit | None:
        """One that was given just these fields, or else the latest if it has them. `same` has the rest of the SIP."""
        described, head = self.described, self._stored.head
        if not described.fields or same.ingest_id == self._request.ingest_id:
            return same
        if self.latest_mets and described.has_its_fields(self.latest_mets):
            return head if same.version == head.version else same
        if not self._sip.files:
            return None
        since = (
            commit
            for commit in reversed(self._stored.commits)
            if commit.version >= same.version and "record.json" in commit.files
        )
        found = next(filter(self._was_given_its_fields, since), None)
        return same if found and found.version != same.version else found

    def _was_given_its_fields(self, commit: Commit) -> bool:
        described = self.described
        with self.noting_damage():
            made = self._reader.record(commit)
            if made.given:
                return made.given.fields == described.fields
            stored = self._reader.mets(commit)
            return described.is_all_of(stored) or (made.format_version == 1 and described.has_its_fields(stored))
        return False

    def commit_that_says_the_same(self) -> Commit | None:
        """The SIP of an earlier revision, sent again, must not undo the metadata updates since."""
        commits, head = [one for one in self._stored.commits if "record.json" in one.files], self._stored.head
        own = [commit for commit in commits if commit.ingest_id == self._request.ingest_id][-1:]
        versions = [commit for commit in commits if commit.version == head.version or self._request.only_if_missing]
        others = versions if self._sip.files or self._sip.rights else [head]
        return next(filter(self._says_the_same, [*own, *(c for c in reversed(others) if c not in own)]), None)

    def _says_the_same(self, commit: Commit) -> bool:
        """Whether the commit has the SIP's files, and every statement of its METS but for the fields that it sets."""
        sip = self._sip
        with self.noting_damage():
            if sip.findings.problems or not self.has_the_files_of(self._reader.record(commit)):
                return False
            is_same_mets = commit.files["mets.xml"].sha256 == sip.mets.sha256
            given = self._reader.record(commit).given
            is_known = is_same_mets or (self.described.came_with(given) and bool(sip.files or self.described.fields))
            is_known = is_known or (not self.described.fields and self._came_as_this_package(commit))
            is_known = is_known or self._is_said_by_edited(commit)
            if not is_known and not self.described.says_nothing_new(self._reader.mets(commit)):
                return False
            return bool(sip.files) or commit.version != self._stored.head.version or self.update_fits
        return False

    def _is_said_by_edited(self, commit: Commit) -> bool:
        """An edit leaves a file list that gumleaf would not write afresh, so only the sections can be compared."""
        if not self._sip.files or self._sip.has_own_mets or not self._stored.is_edited(commit):
            return False
        stored = DiskDict((digest, None) for digest in of_each_section(self._reader.mets(commit)))
        return all(digest in stored for digest in of_each_section(self._sip.submitted))

    def has_the_files_of(self, made: Record | None) -> bool:
        return not self._sip.files or (made is not None and made.content_fingerprint == self._sip.content_fingerprint)

    def _came_as_this_package(self, commit: Commit) -> bool:
        """gumleaf may now read more from a package than when it stored it. That does not make the package new."""
        if commit.kind != "content" or not self._sip.files or self._request.given.fields:
            return False
        kinds = {self._sip.kind, self._reader.record(commit).package_kind}
        if kinds != {"bag"} and kinds & {"bag", "native"}:
            return False
        stored = self._reader.files(commit) if self._sip.attachments else ()
        kept = DiskDict((file.path, file.sha256) for file in stored if file.role == "provenance")
        return all(kept.get(path) == file.sha256 for path, file in self._sip.attachments.pairs())

    def has_the_attachments(self, commit: Commit) -> bool:
        """All but a bag's manifests and fields, which only repeat the files and the METS, and a DIP's history."""
        supplied = Spool(
            file.sha256
            for path, file in self._sip.attachments.pairs()
            if not is_standard_tag_file(path.removeprefix("submission/"))
            if path != f"submission/{sealed_history.NAME}" or not sealed_history.is_intact(file.chunks(), file.size)
        )
        if not supplied:
            return True
        with self.noting_damage():
            of_version = (
                file.sha256
                for file in self._reader.files(self._stored.last_sip_before(commit))
                if file.role == "provenance"
            )
            kept = DiskDict((digest, None) for digest in chain(self._reader.record(commit).attachments, of_version))
            return all(digest in kept for digest in supplied)
        return False

    @cached_property
    def differing_fields(self) -> Fields:
        """Those that are given beside the SIP, and that the asset does not have just so."""
        given = self._request.given.fields
        return the_whole(self.latest_mets).changes(given) if given and self.latest_mets else {}

    def fields_given_before(self) -> Fields:
        """Those of them whose values an earlier ingest has given, and a later change has replaced."""
        differing = self.differing_fields.items()
        return {name: values for name, values in differing if values in self._given_earlier.get(name, [])}

    def is_as_last_given(self) -> bool:
        """Whether only edits have changed these fields since they were given."""
        differing = self.differing_fields.items()
        return all(self._given_earlier.get(name, [values])[-1] == values for name, values in differing)

    @cached_property
    def _given_earlier(self) -> dict[str, list[list[str]]]:
        return given_so_far(self._reader)

    def difference_from(self, commit: Commit) -> Difference:
        stored = holdings.files_of(self._repository.catalogue, self._stored.asset_id, commit.version)
        with self.noting_damage():
            stored = (file for file in self._reader.files(commit) if file.role == "content")
        return between(stored, self._sip.content)

    @contextmanager
    def noting_damage(self) -> Iterator[None]:
        try:
            yield
        except Damage as error:
            self.warnings += error.problems

    @cached_property
    def update_fits(self) -> bool:
        return not validation.of_update(self._sip, self._reader).problems

    @cached_property
    def latest(self) -> Record | None:
        with self.noting_damage():
            return self._reader.record(self._stored.head)
        return None

    @cached_property
    def latest_mets(self) -> Mets | None:
        with self.noting_damage():
            return relinked(self._reader.mets(self._stored.head), self._reader, self._stored.head)
        return None
