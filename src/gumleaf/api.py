"""`gumleaf.Archive`: the archive from Python. Imports wait until they are needed, so a search never loads Prefect."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, Self, TypeVar, cast, get_args

from gumleaf.base import progress_bars, settings, spill
from gumleaf.base.home import Home
from gumleaf.base.problems import SystemFault, UsageError
from gumleaf.catalogue import details, file_listing, folders, log
from gumleaf.catalogue import search as searching
from gumleaf.catalogue.collections import Collection
from gumleaf.catalogue.collections import listed as listed_collections
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.rights import is_being_upgraded
from gumleaf.identity import credentials
from gumleaf.model import actors, edits
from gumleaf.model.actors import Actor, acting_as
from gumleaf.model.corrections import UNCONFIRMED
from gumleaf.model.deletions import DeletionResult
from gumleaf.model.fields import Fields, with_title
from gumleaf.model.findings import ExamineResult
from gumleaf.model.log import FeedEntry, LogEntry, LogVerification
from gumleaf.model.results import (
    Asset,
    AuditResult,
    BatchResult,
    CurationResult,
    DipFormat,
    Hits,
    IngestResult,
    LongTable,
    RequestType,
    RetrieveResult,
    Risk,
    Table,
    Validity,
    VirusScan,
)
from gumleaf.model.users import User, UserChange
from gumleaf.policy import permissions

if TYPE_CHECKING:
    from gumleaf.access.previews import FileView, Preview, Size
    from gumleaf.access.streaming import OpenFile
    from gumleaf.catalogue.ingests import Ingest
    from gumleaf.ingest.edits.exporting import ExportedSheet
    from gumleaf.ingest.inbox.review import Held
    from gumleaf.preservation.rebuild import RebuildResult
    from gumleaf.reporting.report import Report
    from gumleaf.reporting.status import Status
    from gumleaf.repository import Repository
    from gumleaf.service.doctor import Check

P = ParamSpec("P")
T = TypeVar("T")
StrPath = str | os.PathLike[str]
FieldValues = Mapping[str, str | Iterable[str]]


def _operation(method: Callable[Concatenate["Archive", P], T]) -> Callable[Concatenate["Archive", P], T]:
    """Everything that an archive is asked to do passes through here, and is done for its actor if that has the role."""
    signature = inspect.signature(method)

    @functools.wraps(method)
    def for_the_actor(archive: "Archive", /, *args: P.args, **kwargs: P.kwargs) -> T:
        arguments = signature.bind(archive, *args, **kwargs).arguments
        actor = permissions.authorised(archive._home, method.__name__, archive.actor, arguments)
        with acting_as(actor), spill.into(archive._home.work):
            return method(archive, *args, **kwargs)

    return for_the_actor


class Archive:
    """One archive, in the folder `home`: by default `GUMLEAF_HOME`, or else the user's data folder.

    Calls are synchronous, in a notebook too. `ingest`, `retrieve` and `audit` report a failure in their result's
    `outcome`. Settings are read afresh for each call. `actor` is who the calls are recorded for: the account of
    `token`, or else of `GUMLEAF_TOKEN`, or else the user of this process, as an admin. A token that is not valid, and
    a call that the actor's role does not allow, raise NotAllowed.
    """

    def __init__(self, home: StrPath | None = None, *, token: str | None = None) -> None:
        self._home = Home.at(home).make()
        self.actor = credentials.signed_in(self._home, token)

    @classmethod
    def for_actor(cls, home: StrPath, actor: Actor) -> Self:
        """For a service that has signed someone in."""
        archive = cls.__new__(cls)
        archive._home, archive.actor = Home.at(home), actor
        return archive

    @property
    def home(self) -> Path:
        return self._home.path

    def __repr__(self) -> str:
        return f"Archive({str(self.home)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the temporary Prefect server, if one was started. Otherwise that happens when Python exits."""
        from gumleaf.service.connection import disconnect

        disconnect(self._home)

    @_operation
    def pack(
        self,
        folder: StrPath,
        output: StrPath,
        id: str,
        title: str | None = None,
        *,
        fields: FieldValues | None = None,
        metadata_only: bool = False,
    ) -> Path:
        """Turns a folder into a native SIP. The extension of `output` chooses zip, tar, tar.gz or a folder."""
        from gumleaf.sip.packing import pack

        with progress_bars.shown():
            return pack(Path(folder).expanduser(), Path(output).expanduser(), id, _fields(fields, title), metadata_only)

    @_operation
    def ingest(
        self,
        path: StrPath,
        id: str | None = None,
        *,
        title: str | None = None,
        fields: FieldValues | None = None,
        dry_run: bool = False,
        replace: bool = False,
        collection: str | None = None,
    ) -> IngestResult:
        """Checks and stores one package, which is left as it is.

        Each of `fields`, such as {"creator": "Broham, Ada"}, replaces that field. One without values is removed.
        Without `replace`, a package is held if it would remove most of an asset's files or undo a later edit.
        """
        sip = _text(os.path.abspath(os.path.expanduser(path)))
        given = _fields(fields, title) or None
        with self._running():
            from gumleaf.flows.loader import load_sip

            return self._invoke(
                load_sip,
                sip,
                id and _text(id),
                dry_run,
                str(self.home),
                replace=replace,
                fields=given,
                collection=collection and _text(collection),
            )

    @_operation
    def deposit(
        self,
        name: str,
        chunks: Iterable[bytes],
        id: str | None = None,
        *,
        length: int | None = None,
        fields: FieldValues | None = None,
        collection: str | None = None,
        replace: bool = False,
        key: str | None = None,
    ) -> IngestResult:
        """Takes a package's bytes into the archive's care, for the inbox's workers. The result is `waiting`.

        The same deposit with the same `key` is taken once, and gives the result of the first.
        """
        from gumleaf.ingest.inbox import deposits
        from gumleaf.sip.model import Given

        given = Given(id and _text(id), fields=_fields(fields, None), collection=collection and _text(collection))
        return deposits.receive(self._repository(), actors.acting(), _text(name), chunks, length, given, replace, key)

    @_operation
    def ingests(self, *, outcome: str | None = None, limit: int = 50, offset: int = 0) -> "Table[Ingest]":
        """The latest first. A depositor sees only their own."""
        from gumleaf.ingest.inbox import deposits

        return deposits.listed(self._repository(), actors.acting(), outcome, limit, offset)

    @_operation
    def ingest_result(self, ingest_id: str) -> IngestResult:
        """Until it has ended, the outcome is `waiting` or `running`, and `states` are those so far."""
        from gumleaf.ingest.inbox import deposits

        return deposits.result_of(self._repository(), actors.acting(), ingest_id)

    @_operation
    def receipt(self, ingest_id: str, *, as_csv: bool = False) -> Iterator[str]:
        """The text of an ingest's receipt, in pieces."""
        from gumleaf.reporting import receipts

        result = self.ingest_result(ingest_id)
        if result.outcome in ("waiting", "running"):
            raise UsageError("This ingest has not ended yet, so it has no receipt.")
        return receipts.text(self._catalogue(), result.sip, BatchResult([result]), as_csv=as_csv)

    @_operation
    def staged(self, chunks: Iterable[bytes], length: int | None = None) -> AbstractContextManager[Path]:
        """These bytes as a file in `work/`, for as long as an `edit` needs them."""
        from gumleaf.ingest.inbox import deposits

        return deposits.staged(self._repository(), chunks, length)

    @_operation
    def batch(
        self,
        folder: StrPath,
        sheet: StrPath | None = None,
        *,
        dry_run: bool = False,
        receipt: StrPath | None = None,
        collection: str | None = None,
    ) -> BatchResult:
        """Takes in a delivery: a result for each item, and in `receipt` the file for the depositor.

        Without a sheet, each subfolder is an item. Raises ContentError if the folder or the sheet cannot be read.
        """
        table, target = (None if path is None else _absolute(path) for path in (sheet, receipt))
        with self._running():
            from gumleaf.flows.batch import batch

            return self._invoke(
                batch, _absolute(folder), table, dry_run, target, str(self.home), collection and _text(collection)
            )

    @_operation
    def edit(
        self,
        id: str,
        *,
        fields: FieldValues | None = None,
        add: Mapping[str, StrPath] | Iterable[StrPath] | StrPath = (),
        remove: Iterable[str] | str = (),
        dry_run: bool = False,
        of: str | None = None,
    ) -> IngestResult:
        """Sets fields, and adds, replaces or removes files. All else stays, and only new bytes are stored.

        `add` has files or folders, which keep their names, or maps each path in the asset to what goes there.
        `of` is the revision that you saw, such as "v2r3". The edit is held if it clashes with a later change.
        """
        added = {_text(path): _absolute(source) for path, source in edits.by_path(add).items()}
        removed = [_text(path) for path in ([remove] if isinstance(remove, str) else remove)]
        with self._running():
            from gumleaf.flows.edit import edit

            return self._invoke(edit, _text(id), _fields(fields, None), added, removed, dry_run, of, str(self.home))

    @_operation
    def export_sheet(self, output: StrPath, *ids: str, query: str | None = None) -> "ExportedSheet":
        """Writes the fields of these assets, and of those that `query` finds, to a new .csv or .xlsx file."""
        with self._running():
            from gumleaf.flows.sheets import export_sheet

            named = [_text(id) for id in ids]
            return self._invoke(export_sheet, _absolute(output), named, query and _text(query), str(self.home))

    @_operation
    def edit_sheet(self, sheet: StrPath, *, dry_run: bool = False) -> BatchResult:
        """Applies what was changed in a sheet: a result for each row. A changed row that is stale is held."""
        with self._running():
            from gumleaf.flows.sheets import edit_sheet

            return self._invoke(edit_sheet, _absolute(sheet), dry_run, str(self.home))

    @_operation
    def retrieve(
        self,
        id: str,
        type: RequestType = "asset",
        format: DipFormat = "zip",
        *,
        version: int | None = None,
        revision: int | None = None,
        file: str | None = None,
        range: str | None = None,
        premis: bool = False,
        to: StrPath | None = None,
        override: str | None = None,
    ) -> RetrieveResult:
        """Hands out a verified copy, into the folder `to` or else the archive's download area.

        What is restricted needs an archivist's reason in `override`, which is logged.
        """
        if override is not None and not override.strip():
            raise UsageError("An override needs a reason.")
        for value, allowed in ((type, get_args(RequestType)), (format, get_args(DipFormat))):
            if value not in allowed:
                raise UsageError(f"{value!r} is none of {', '.join(allowed)}.")
        folder = None if to is None else _absolute(to)
        with self._running():
            from gumleaf.flows.retriever import retrieve

            result: RetrieveResult = self._invoke(
                retrieve,
                _text(id),
                type,
                format,
                version,
                revision,
                file and _text(file),
                folder,
                str(self.home),
                range and _text(range),
                premis=premis,
                override=override and _text(override),
            )
        if permissions.may_see_locations(actors.acting()):
            return result
        from gumleaf.policy.server_paths import Places

        return Places(self._repository(), actors.acting()).hidden_in_result(result)

    @_operation
    def open_file(self, id: str, path: str, version: int | None = None) -> "OpenFile":
        """One file, whose `chunks` are each verified before they are given. Reading them is logged as a retrieval."""
        from gumleaf.access import streaming

        return streaming.logged(self._repository(), _text(id), _text(path), version, actors.acting().name)

    @_operation
    def preview(
        self, id: str, path: str, version: int | None = None, *, size: "Size" = "large", page: int = 1
    ) -> "Preview":
        """A JPEG of a picture or a page, or the start of a text, sound or video."""
        from gumleaf.access import previews

        return previews.preview(self._repository(), _text(id), _text(path), version, size, page, actors.acting().name)

    @_operation
    def search(
        self,
        query: str = "",
        *,
        field: str | None = None,
        format: str | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        virus_scan: VirusScan | None = None,
        collection: str | None = None,
        limit: int | None = 20,
        offset: int = 0,
    ) -> Hits:
        """Assets that match, best first. On the result, `total` counts all of them and `notes` names unknown fields."""
        filters = searching.Filters(field, format, _date(since), _date(until), virus_scan, collection)
        if is_being_upgraded(catalogue := self._catalogue()):  # No text is found before its rights have been read.
            from gumleaf.preservation import upgrading

            upgrading.go_on(self._repository(), seconds=3)
        with catalogue.reading() as connection:
            return searching.search(connection, query, filters, limit, offset)

    @_operation
    def list(self, *, limit: int | None = None, offset: int = 0) -> Table[Asset]:
        with self._catalogue().reading() as connection:
            return details.listed(connection, limit, offset)

    @_operation
    def show(self, id: str, version: int | None = None, *, with_files: bool = True) -> details.AssetDetail:
        """An asset's fields, versions, files, copies and history. Raises UnknownAsset, or Gone."""
        from gumleaf.preservation.stored_curation import catalogue_if_unread

        repository = self._repository()
        catalogue_if_unread(repository, id)
        may_see = permissions.may_see_withdrawn(actors.acting())
        shown = functools.partial(
            details.show,
            repository.catalogue,
            id,
            version,
            repository.location_names,
            with_withdrawn=may_see,
            with_files=with_files,
        )
        asset = shown()
        if any(event.outcome == UNCONFIRMED for event in asset.events):
            from gumleaf.preservation.cataloguing import confirm_events

            confirm_events(repository, asset.asset_id)
            asset = shown()
        return asset if permissions.may_see_locations(actors.acting()) else details.without_locations(asset)

    @_operation
    def folder(
        self,
        id: str,
        path: str = "",
        version: int | None = None,
        *,
        limit: int = 50,
        offset: int = 0,
        folder_offset: int = 0,
    ) -> folders.Folder:
        """One page of the files in and below a folder of an asset, and 200 of the folders in it."""
        may_see = permissions.may_see_withdrawn(actors.acting())
        with self._catalogue().reading() as connection:
            return folders.page(connection, id, version, path, limit, offset, folder_offset, with_withdrawn=may_see)

    @_operation
    def file(self, id: str, path: str, version: int | None = None) -> "FileView":
        """What is known of one file, and whether it can be previewed and delivered."""
        from gumleaf.access import previews

        repository, actor = self._repository(), actors.acting()
        with repository.catalogue.reading() as connection:
            found = folders.file_named(
                connection, id, version, path, with_withdrawn=permissions.may_see_withdrawn(actor)
            )
        return previews.view(repository, id, version, found, actor.name)

    @_operation
    def diff(self, id: str, old: int, new: int) -> Table[details.Change]:
        """The files that differ between two versions."""
        return details.diff(
            self._catalogue(), id, old, new, with_withdrawn=permissions.may_see_withdrawn(actors.acting())
        )

    @_operation
    def files(
        self,
        id: str | None = None,
        *,
        format: str | None = None,
        validity: Validity | None = None,
        sha256: str | None = None,
        duplicates: bool = False,
        risk: Risk | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> Table[file_listing.ArchivedFile] | LongTable[file_listing.ArchivedFile]:
        """The files of each asset's latest version. More than 10,000 are read as you go through them."""
        at_risk = settings.load(self._home).formats.at_risk
        filters = file_listing.Filters(id, format, validity, sha256, duplicates, risk, at_risk)
        return file_listing.listed(self._catalogue(), filters, limit, offset)

    @_operation
    def log(
        self, id: str | None = None, *, since: date | str | None = None, limit: int | None = None, offset: int = 0
    ) -> Table[LogEntry] | LongTable[LogEntry]:
        """The log's entries, oldest first. More than 10,000 are read as you go through them."""
        return log.listed(self._catalogue(), id, _date(since), limit, offset)

    @_operation
    def log_feed(self, after: int = 0, limit: int = 100) -> Table[FeedEntry]:
        """The entries whose `sequence` is above `after`. Asked again with the last one, it misses and repeats none."""
        from gumleaf.auditlog.log import write_now

        with suppress(SystemFault):  # What waits for storage comes later.
            write_now(self._repository())
        with self._catalogue().reading() as connection:
            return log.feed(connection, after, limit)

    @_operation
    def verify_log(self) -> LogVerification:
        """Looks for a changed or missing entry, in every location and in the catalogue."""
        from gumleaf.auditlog.log_check import verify

        return verify(self._repository())

    @_operation
    def add_collection(self, id: str, title: str, parent: str | None = None, *, retitle: bool = True) -> CurationResult:
        """Adds a collection, or with `retitle` gives one a new title. Raises ContentError if the id is taken."""
        with self._running():
            from gumleaf.flows.curation import add_collection

            above = parent and _text(parent)
            return self._invoke(add_collection, _text(id), _text(title), above, str(self.home), retitle)

    @_operation
    def collections(self, *, with_totals: bool = True) -> Table[Collection]:
        """Each is followed by those below it, which its totals include."""
        with self._catalogue().reading() as connection:
            return listed_collections(connection, with_totals=with_totals)

    @_operation
    def move(self, id: str, to: str | None) -> CurationResult:
        """Puts an asset or a collection into a collection, or with None into none. Raises ContentError for a cycle."""
        with self._running():
            from gumleaf.flows.curation import move

            return self._invoke(move, _text(id), to and _text(to), str(self.home))

    @_operation
    def restrict(
        self,
        id: str,
        reason: str = "",
        *,
        until: date | str | None = None,
        lift: bool = False,
        which: str | None = None,
        all: bool = False,
    ) -> CurationResult:
        """Keeps an asset or a collection from being retrieved, through the day `until`.

        `lift` ends its only restriction, or those whose ids are in `which`, parted by spaces, or `all` of its own.
        """
        if which is not None and not which.strip(", "):
            raise UsageError("Give the id of the restriction to lift.")
        last_day = _date(until)
        with self._running():
            from gumleaf.flows.curation import restrict

            return self._invoke(restrict, _text(id), _text(reason), last_day, lift, str(self.home), which, all)

    @_operation
    def report(self) -> "Report":
        from gumleaf.reporting import figures
        from gumleaf.reporting.report import Report

        return Report(figures.collect(self._catalogue(), settings.load(self._home)))

    @_operation
    def held(self) -> "Table[Held]":
        """The SIPs that wait for review."""
        from gumleaf.ingest.inbox import review

        return review.waiting(self._home)

    @_operation
    def accept(
        self, ingest_id: str, reason: str = "", *, by: str | None = None, seen: str | None = None
    ) -> IngestResult:
        """Stores a held SIP. Who decided, and why, goes into its provenance. `seen` is the mark that `held` gave."""
        return self._review(ingest_id, "accept", by, reason, seen)

    @_operation
    def reject(
        self, ingest_id: str, reason: str = "", *, by: str | None = None, seen: str | None = None
    ) -> IngestResult:
        """Sends a held SIP to quarantine."""
        return self._review(ingest_id, "reject", by, reason, seen)

    @_operation
    def request_deletion(self, id: str, reason: str, *, file: str | None = None) -> DeletionResult:
        """Withdraws an asset, or one file in all its versions, until the request is approved or cancelled."""
        with self._running():
            from gumleaf.flows.deletion import request_deletion

            return self._invoke(request_deletion, _text(id), _text(reason), file and _text(file), str(self.home))

    @_operation
    def approve_deletion(self, request_id: str) -> DeletionResult:
        """Erases it for good. It takes another person than the one who asked."""
        with self._running():
            from gumleaf.flows.deletion import approve_deletion

            return self._invoke(approve_deletion, _text(request_id), str(self.home))

    @_operation
    def cancel_deletion(self, request_id: str) -> DeletionResult:
        with self._running():
            from gumleaf.flows.deletion import cancel_deletion

            return self._invoke(cancel_deletion, _text(request_id), str(self.home))

    @_operation
    def deletions(self) -> Table[DeletionResult]:
        """Every request for deletion, the oldest first."""
        from gumleaf.curation.deleting import listed

        return listed(self._repository())

    @_operation
    def audit(
        self, *ids: str, all: bool = False, max_seconds: float | None = None, max_bytes: int | None = None
    ) -> Table[AuditResult]:
        """Checks and repairs every copy of these assets, of all, or else of the longest-unchecked within a budget."""
        with self._running():
            from gumleaf.flows.audit import audit

            return self._invoke(audit, [_text(id) for id in ids], all, max_seconds, max_bytes, str(self.home))

    @_operation
    def examine(
        self, *ids: str, all: bool = False, max_seconds: float | None = None, max_bytes: int | None = None
    ) -> Table[ExamineResult]:
        """Scans, identifies and validates stored files again, and indexes their text.

        Of these assets and collections, of all, or else of those that today's tools have not seen, within a budget.
        """
        with self._running():
            from gumleaf.flows.examine import examine

            return self._invoke(examine, [_text(id) for id in ids], all, max_seconds, max_bytes, str(self.home))

    @_operation
    def convert(self, *ids: str, format: str, to: str, dry_run: bool = False) -> BatchResult:
        """Adds a preservation copy beside each file of this format: a result for each asset that has one.

        `to` is tiff, flac, wav, ffv1 or pdf. Without ids, it is for the whole archive.
        """
        with self._running():
            from gumleaf.flows.convert import convert

            return self._invoke(convert, _text(format), _text(to), [_text(id) for id in ids], dry_run, str(self.home))

    @_operation
    def rebuild(self) -> "RebuildResult":
        """Restores the catalogue and index from storage."""
        with self._running():
            from gumleaf.flows.audit import rebuild

            return self._invoke(rebuild, str(self.home))

    @_operation
    def promote(self, location: StrPath, *, force: bool = False) -> None:
        """Makes a location the primary."""
        from gumleaf.preservation.rebuild import promote

        repository = self._repository()
        promote(repository, repository.backend_named(os.fspath(location)), force=force)

    @_operation
    def adopt(self, location: StrPath) -> None:
        """Takes a replaced disk or bucket back as a copy, for the audit to fill."""
        from gumleaf.preservation.rebuild import adopt

        repository = self._repository()
        adopt(repository, repository.backend_named(os.fspath(location)))

    @_operation
    def relocate(self) -> None:
        """Declares this home, after a move or a restore, to be the archive that its locations serve."""
        from gumleaf.storage.locations import relocate

        repository = self._repository()
        relocate(repository.backends, repository.catalogue)

    @_operation
    def status(self) -> "Status":
        from gumleaf.reporting.status import status
        from gumleaf.service.server import served_at

        return status(self._repository(), served_at(self._home))

    @_operation
    def doctor(self) -> "Table[Check]":
        from gumleaf.service.doctor import examine

        return examine(self._home, self._repository)

    @_operation
    def users(self, *, removed: bool = False) -> Table[User]:
        """The accounts, and with `removed` also those that were removed."""
        from gumleaf.identity import accounts

        return accounts.listed(self._home, with_removed=removed)

    @_operation
    def add_user(self, name: str, role: str, *, reuse_name: bool = False, password: str | None = None) -> UserChange:
        """Adds a reader, depositor, archivist or admin. The result has the `token`, which cannot be shown again."""
        from gumleaf.identity import accounts

        return accounts.add(self._repository(), actors.acting(), name, role, reuse_name=reuse_name, password=password)

    @_operation
    def remove_user(self, name: str) -> UserChange:
        with self._running():
            from gumleaf.flows.users import remove_user

            return self._invoke(remove_user, _text(name), str(self.home))

    @_operation
    def set_role(self, name: str, role: str) -> UserChange:
        from gumleaf.identity import accounts

        new = accounts.valid_role(role)
        with self._running():
            from gumleaf.flows.users import set_role

            return self._invoke(set_role, _text(name), new, str(self.home))

    @_operation
    def issue_token(self, name: str) -> UserChange:
        """The result has the new `token`. The one before ends, also for this object if it was opened with that."""
        from gumleaf.identity import accounts

        return accounts.issue_token(self._repository(), actors.acting(), name)

    @_operation
    def revoke_token(self, name: str) -> UserChange:
        from gumleaf.identity import accounts

        return accounts.revoke_token(self._repository(), actors.acting(), name)

    @_operation
    def set_password(self, name: str, password: str) -> UserChange:
        from gumleaf.identity import accounts

        return accounts.set_password(self._repository(), actors.acting(), name, password)

    def _review(
        self, ingest_id: str, decision: Literal["accept", "reject"], by: str | None, reason: str, seen: str | None
    ) -> IngestResult:
        actor = actors.acting().speaking_for(_text(by.strip())) if by and by.strip() else actors.acting()
        with self._running(), acting_as(actor):
            from gumleaf.flows.review import review

            return self._invoke(
                review, _text(ingest_id), decision, reason=_text(reason), home=str(self.home), seen=seen
            )

    def _invoke(self, flow: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        from gumleaf.flows.runtime.engine import engine

        return cast(T, engine().invoke(cast(Any, flow), self._home, *args, **kwargs))

    @contextmanager
    def _running(self) -> Iterator[None]:
        from gumleaf.service.connection import connected

        with progress_bars.shown(), connected(self._home):
            yield

    def _settings(self, needs_blocks: Callable[[settings.Settings], object]) -> settings.Settings:
        loaded = settings.load(self._home)
        if not needs_blocks(loaded):
            return loaded
        with self._running():
            from gumleaf.blocks import resolve

            return resolve(loaded)

    def _catalogue(self) -> Catalogue:
        return Catalogue(self._settings(lambda loaded: loaded.catalogue.block).catalogue, self._home)

    def _repository(self) -> "Repository":
        from gumleaf.repository import Repository

        return Repository(self._home, self._settings(lambda loaded: loaded.names_blocks))


def _absolute(path: StrPath) -> str:
    return _text(os.path.abspath(os.path.expanduser(path)))


def _text(value: str) -> str:
    """Flow parameters travel as JSON."""
    try:
        value.encode()
    except UnicodeEncodeError:
        raise UsageError(f"{value!a} is not valid UTF-8. Rename it.") from None
    return value


def _fields(fields: FieldValues | None, title: str | None) -> Fields:
    return {_text(name): [_text(value) for value in values] for name, values in with_title(fields, title).items()}


def _date(value: date | str | None) -> date | None:
    try:
        return date.fromisoformat(value.strip()) if isinstance(value, str) else value
    except ValueError:
        raise UsageError(f"{value!r} is no date. Write it as 2026-12-31.") from None
