"""DetermineSIPType for an edit: the SIP that the stored asset and the edit make together."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from attrs import evolve

from gumleaf.aip.history import Commit
from gumleaf.aip.loss import Lost
from gumleaf.aip.reader import Reader
from gumleaf.aip.relinking import relinked
from gumleaf.aip.salvage import record_of_version
from gumleaf.base.problems import Code, Problem, SystemFault, rejection, unknown
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.catalogue import deletions, scans
from gumleaf.checks.viruses import Scan
from gumleaf.containers.member import within
from gumleaf.curation.curator import Curator, following_on
from gumleaf.ingest.edits import moving
from gumleaf.ingest.edits.clashes import Since
from gumleaf.ingest.edits.merging import Merged, merged
from gumleaf.ingest.plan.given_fields import written
from gumleaf.ingest.plan.model import Edited, Plan
from gumleaf.ingest.request import Request
from gumleaf.metadata import describing, editing, rules
from gumleaf.metadata.content import mentions
from gumleaf.metadata.description import the_whole
from gumleaf.metadata.file_descriptions import Subjects, described, differing
from gumleaf.metadata.file_edits import path_at, with_files
from gumleaf.metadata.mets import Mets
from gumleaf.model import ids, names
from gumleaf.model.claims import Findings
from gumleaf.model.edits import Edit, Revision
from gumleaf.model.fields import Fields
from gumleaf.model.files import FileRecord
from gumleaf.model.moves import places_among
from gumleaf.model.results import VirusScan
from gumleaf.preservation import archivematica, audit, recovery
from gumleaf.repository import Repository
from gumleaf.sip import checksums, special_files
from gumleaf.sip.files import Files, Tree
from gumleaf.sip.model import Sip
from gumleaf.sip.verify import Verification, compare


def asset_meant(repository: Repository, either_id: str) -> str:
    candidates = ids.candidates(either_id)
    return next(filter(repository.known_commits, candidates), candidates[0])


def plan(repository: Repository, request: Request, asset_id: str, sent: Tree, scan: Scan, work: Path) -> Plan:
    """Unless it is a dry run, the caller holds the asset's lock."""
    locations = repository.locations(set_up=not request.dry_run)
    try:
        stored = recovery.as_it_stands(repository, locations, asset_id, request.dry_run)
    except Lost as lost:
        curator = Curator(repository, locations, request.ingest_id, request.submitted_by)
        if not request.dry_run:
            stored = curator.follow_on(asset_id, lost)
            audit.audit(repository, locations, asset_id)  # It tells whether any damage is left.
        elif (stored := lost.loss.intact) and not lost.loss.has_cost_files:
            curator.warnings.append(following_on(stored.external_id, lost.loss))
        else:
            raise
        if request.edit and request.edit.of == lost.loss.place:  # What its maker saw is what has been stored again.
            request = evolve(request, edit=request.edit.model_copy(update={"of": None}))
        planned = _Planner(repository, request, Reader(locations, stored), sent, work).plan(scan)
        return evolve(planned, warnings=(*curator.warnings, *planned.warnings))
    if stored is None or stored.is_deleted:
        raise unknown(f"The archive has no asset {request.given.id}. Try a search.")
    return _Planner(repository, request, Reader(locations, stored), sent, work).plan(scan)


class _Planner:
    def __init__(self, repository: Repository, request: Request, reader: Reader, sent: Tree, work: Path) -> None:
        assert request.edit
        self._repository, self._request, self._reader, self._sent, self._work = repository, request, reader, sent, work
        self._edit, self._stored, self._head = request.edit, reader.history, reader.history.head
        self._of = self._edit.of or Revision(*self._head.place)
        self._since = Since(reader, self._of)
        self._described: dict[str, tuple[Fields, Fields]] = {}

    def plan(self, scan: Scan) -> Plan:
        edit, reader, since = self._edit, self._reader, self._since
        document = relinked(reader.mets(self._head), reader, self._head)
        findings = _checked(self._sent, edit)
        if own := [commit for commit in self._stored.commits if commit.ingest_id == self._request.ingest_id]:
            return self._committed(own[-1], document)
        fields = since.changed_by_the_maker(self._request.given.fields)
        is_in_files = bool(fields) and self._changes_what_only_files_say(fields, document)
        # What is said of single files of a format 1 version may be only in those files, too.
        is_in_files |= bool(edit.described) and self._completed(document) is not document
        files = None
        if edit.changes_files or is_in_files:
            files = merged(reader, edit, self._sent, since.files_then(), self._repository.settings.limits.max_depth)
        if files and (files.differs or is_in_files):
            plan = self._new_version(files, fields, document, findings, scan)
        elif the_whole(document).changes(fields):
            plan = self._without_files(editing.with_fields(document, fields))
        elif revised := self._with_descriptions(document, None):
            plan = self._without_files(revised)
        else:
            return evolve(self._without_files(document.chunks()), type="duplicate", commit=self._head)
        assert plan.edit
        review = since.clashes(fields, edit, self._sent, plan.edit.moves, self._described)
        return evolve(plan, review=review, edit=evolve(plan.edit, described=self._described))

    def _with_descriptions(self, document: Mets, files: Iterable[str] | None) -> Iterator[bytes] | None:
        """Without `files`, they are those of the latest version. None if no description changes."""
        if not (edit := self._edit).described:
            return None
        if files is None:
            files = Spool(one.path for one in self._reader.files(self._head) if one.role == "content")
        places = places_among(edit.described, (FileRecord("content", path, "", 0) for path in files))
        moving.require_all(edit.described, places, self._head.version)
        listing, paths = describing.Listing.of(files), set(places.values())
        had = dict(one for one in described(document, Subjects(document, listing.path_at)) if one[0] in paths)
        wanted = {path: self._since.changed_for(path, edit.their_fields) for path in sorted(paths)}
        for path, fields in wanted.items():
            if changes := differing(had.get(path, {}), fields):
                self._described[path] = {name: had.get(path, {}).get(name, []) for name in changes}, changes
        return describing.with_descriptions(document, listing, wanted)

    def _completed(self, document: Mets) -> Mets:
        return archivematica.completed(self._reader, self._head, record_of_version(self._reader), document)[1]

    def _changes_what_only_files_say(self, fields: Fields, document: Mets) -> bool:
        """Such values of a format 1 version are read anew for each revision, so it takes a version to change them."""
        if (completed := self._completed(document)) is document:
            return False
        shown, stored = the_whole(completed), the_whole(document)
        return any(shown.identity(name) != stored.identity(name) for name in shown.changes(fields))

    def _committed(self, commit: Commit, document: Mets) -> Plan:
        """An earlier try has stored it. Its held files are let go only once every copy has been read."""
        plan = evolve(self._without_files(document.chunks()), type="committed", commit=commit)
        if self._request.dry_run:
            return plan
        checked = audit.audit(self._repository, plan.locations, self._stored.asset_id, since=commit.number)
        if checked.outcome in ("unchecked", "damaged"):
            raise SystemFault(checked.problems)
        return evolve(plan, audit=checked, warnings=tuple(checked.problems))

    def _without_files(self, mets: Iterable[bytes]) -> Plan:
        sip = self._sip(Tree.of(()).files, mets, Findings())
        edited = Edited(self._of, sip, Spool(), record_of_version(self._reader).virus_scan)
        return Plan("metadata_update", sip, self._reader.locations, self._stored, edit=edited)

    def _new_version(self, files: Merged, fields: Fields, document: Mets, findings: Findings, scan: Scan) -> Plan:
        if not files.whole:
            raise rejection(Code.NO_CONTENT, "This would remove every file, and an asset needs at least one.")
        if self._edit.derivations:
            self._require_originals(files)
            self._require_free_names()
        if files.new:
            within(self._repository.settings.limits, len(files.whole), files.whole.total_size())
        # What is read from the files of a format 1 version must be written down, since the next is of format 2.
        changed = self._with_files(self._completed(document), files)
        mets = editing.with_fields(changed, fields) if fields else self._with_descriptions(changed, files.whole)
        sip = evolve(self._sip(files.whole, mets or changed.chunks(), findings), empty_folders=files.empty_folders)
        findings.problems.extend(chain(rules.broken_by(sip.document), _disagreements(sip.document, files.whole)))
        arrived = DiskDict((there.path, None) for _, there in files.moved)
        staying = (one.path for one in files.kept if one.path not in arrived)
        findings.warnings.extend(
            twin
            for twin in names.case_twins(chain(staying, arrived, files.new))
            if twin.path in files.new or twin.path in arrived
        )
        new = evolve(sip, content=files.new, files=len(files.new), bytes=files.new.total_size())
        scans = chain((file.scan for file in files.kept), (scan.of(file)[0] for _, file in files.new.pairs()))
        return Plan(
            "migration",
            sip,
            self._reader.locations,
            self._stored,
            changes=files.changes,
            warnings=(*self._reader.warnings, *self._viruses_that_stay(files)),
            edit=Edited(self._of, new, files.kept, _summary(set(scans)), files.moves, files.moved, files.special_files),
        )

    def _with_files(self, document: Mets, files: Merged) -> Mets:
        _, changed = written(self._work, "with-files.xml", with_files(document, files.for_mets))
        if not ((files.moves or files.new or files.changes.removed) and mentions(document, '"folder"', '"directory"')):
            return changed
        before = Subjects(document, partial(path_at, stored_path=files.for_mets.stored_path))
        added = (path for path, _ in files.for_mets.added)
        with_folders = describing.with_folders_in_place(
            before, changed, describing.Listing.of(files.whole), files.moves, added
        )
        return written(self._work, "with-folders.xml", with_folders)[1] if with_folders else changed

    def _require_originals(self, files: Merged) -> None:
        """A copy must not outlast a deletion that was asked for while it was being made."""
        with self._repository.catalogue.reading() as connection:
            requests = deletions.withdrawing(connection, self._stored.asset_id)
        for original in self._edit.derivations.values():
            now_there = files.whole.get(original.path)
            is_withdrawn = any(request.covers(original.path, original.sha256, 1) for request in requests)
            if now_there is None or now_there.sha256 != original.sha256 or is_withdrawn:
                raise rejection(Code.NOT_CONVERTED, "An original has changed or gone meanwhile. Convert again.")

    def _require_free_names(self) -> None:
        """A copy replaces only an earlier copy."""
        wanted = set(map(names.nfc, self._edit.derivations))
        for file in self._reader.files(self._head):
            if file.role == "content" and not file.derived_from and names.nfc(file.path) in wanted:
                raise rejection(Code.NOT_CONVERTED, "Another file has taken the name of a copy. Convert again.")

    def _viruses_that_stay(self, files: Merged) -> Iterator[Problem]:
        with self._repository.catalogue.reading() as connection:
            infected = scans.infected_paths(connection, self._stored.asset_id, self._head.version)
        paths = (files.moves.of(path) or path for path in infected)
        message = "A scan has found a virus in this file since it was stored, and the edit keeps it."
        return (
            Problem(Code.VIRUS_FOUND, path, message) for path in paths if path in files.whole and path not in files.new
        )

    def _sip(self, content: Files, mets: Iterable[bytes], findings: Findings) -> Sip:
        file, document = written(self._work, "edited-mets.xml", mets)
        litter = self._sent.files.pairs_outside(self._sent.files.without_litter())
        return Sip(
            kind="edit",
            content_prefix="",
            external_id=self._stored.external_id,
            id_is_confirmed=True,
            has_own_mets=True,
            content=content,
            files=len(content),
            bytes=content.total_size(),
            empty_folders=Spool(),
            mets=file,
            document=document,
            submitted=document,
            sections=tuple,
            findings=findings,
            attachments=DiskDict((f"submission/{path}", one) for path, one in litter),
        )


def _checked(sent: Tree, edit: Edit) -> Findings:
    """Compares the new files with checksum lists among them. Such a list may name files that are stored already."""
    named = (sent.files.get(names.tidy(path)) for path in edit.add)
    sent.files.note_listed((file, "") for file in named if file)  # A file that is added by name is never litter.
    verification = Verification(sent.files)
    checksums.verify_enclosed(verification, "", None)
    findings = verification.finish()
    findings.review.extend(special_files.doubts(sent))
    return evolve(findings, review=Spool(doubt for doubt in findings.review if doubt.code != Code.FILE_MISSING))


def _disagreements(document: Mets, files: Files) -> Iterator[Problem]:
    """The edited METS must list just these files. Only digests that are known are compared, so nothing is read."""
    verification = Verification(files)
    for claim in document.claims():
        paths = tuple(spelling.removeprefix("content/") for spelling in claim.spellings)
        if match := verification.locate(claim._replace(spellings=paths)):
            verification.listed.add(match.file)
            yield from compare(match.path, claim, match.file).problems
        else:
            yield Problem(Code.FILE_MISSING, paths[0], "The METS would still list this file. Send a whole SIP.")
    for path in files.paths_not_in(verification.listed):
        yield Problem(Code.FILE_UNLISTED, path, "The METS would no longer list this file. Send a whole SIP.")


def _summary(scans: set[str]) -> VirusScan:
    if "infected" in scans:
        return "infected"
    if "clean" not in scans:
        return "not_scanned"
    return "clean" if len(scans) == 1 else "partial"
