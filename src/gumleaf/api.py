"""`gumleaf.Archive`: the archive from Python. Imports wait until they are needed, so a search never loads Prefect."""

import functools
import inspect
import os
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, cast

from attrs import evolve

from gumleaf import operations, policy
from gumleaf.access.searching import Searcher
from gumleaf.base import progress_bars, settings, spill
from gumleaf.base.home import Home
from gumleaf.base.problems import Damage, GumleafError, SystemFault, UsageError
from gumleaf.catalogue import (
    details,
    differences,
    file_listing,
    folders,
    levels,
    log,
    seen_descriptions,
    sqlite_connections,
)
from gumleaf.catalogue import search as searching
from gumleaf.catalogue.collections import Collection
from gumleaf.catalogue.collections import listed as listed_collections
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.scope import Scope
from gumleaf.identity import credentials
from gumleaf.identity.register import Register
from gumleaf.model import actors, edits, paths
from gumleaf.model.actors import Actor, GrantedRole, Permission, Role, acting_as
from gumleaf.model.curation import Audience, audience_named
from gumleaf.model.deletions import DeletionResult
from gumleaf.model.exports import ExportResult
from gumleaf.model.fields import Fields, with_title
from gumleaf.model.findings import ExamineResult
from gumleaf.model.grants import Grant
from gumleaf.model.jobs import Job
from gumleaf.model.keeping import Due
from gumleaf.model.log import FeedEntry, LogEntry, LogVerification
from gumleaf.model.members import Member, PersonalData
from gumleaf.model.operation import Operation, require_utf8
from gumleaf.model.recoveries import RecoveryResult
from gumleaf.model.results import (
    Asset,
    AuditResult,
    BatchResult,
    CurationResult,
    DipFormat,
    Explanation,
    ExportedSheet,
    FieldChange,
    Hits,
    IngestResult,
    LongTable,
    RebuildResult,
    RecallResult,
    ReplicationResult,
    RequestType,
    RetrieveResult,
    Risk,
    Table,
    Validity,
    VirusScan,
)
from gumleaf.model.uploads import Upload
from gumleaf.model.users import Me, User, UserChange
from gumleaf.policy import Principal, permissions
from gumleaf.service import opening

if TYPE_CHECKING:
    from gumleaf.access.inside import MemberView
    from gumleaf.access.links import Link
    from gumleaf.access.previews import FileView, Preview, Size
    from gumleaf.access.room import ReadingRoom
    from gumleaf.access.streaming import OpenFile
    from gumleaf.catalogue.file_hits import FileHit
    from gumleaf.catalogue.ingests import Ingest
    from gumleaf.catalogue.publishing import Foreseen
    from gumleaf.ingest.inbox.review import Held
    from gumleaf.ingest.uploading import Uploads
    from gumleaf.jobs.asking import Jobs
    from gumleaf.reporting.attention import Attention
    from gumleaf.reporting.certificates import Certificate
    from gumleaf.reporting.notices import Sent
    from gumleaf.reporting.report import Report
    from gumleaf.reporting.status import Status
    from gumleaf.repository import Repository
    from gumleaf.service.doctor import Check

P = ParamSpec("P")
T = TypeVar("T")
StrPath = str | os.PathLike[str]
FieldValues = Mapping[str, str | Iterable[str]]
Method = Callable[Concatenate["Archive", P], T]


def _needs(role: Role, **how: bool) -> Callable[[Method[P, T]], Method[P, T]]:
    """Declares an operation that is no flow. With `or_oneself`, any account may do it with its own `name`."""

    def decorate(method: Method[P, T]) -> Method[P, T]:
        permission, signature = Permission(method.__name__, role, **how), inspect.signature(method)

        @functools.wraps(method)
        def for_the_actor(archive: "Archive", /, *args: P.args, **kwargs: P.kwargs) -> T:
            account = signature.bind(archive, *args, **kwargs).arguments["name"] if permission.or_oneself else None
            with archive._permitted(permission, account):
                return method(archive, *args, **kwargs)

        vars(for_the_actor)["permission"] = permission
        return for_the_actor

    return decorate


class Archive:
    """One archive, in the folder `home`: by default `GUMLEAF_HOME`, or else the user's data folder.

    Calls are synchronous, in a notebook too. `ingest`, `retrieve` and `audit` report a failure in their result's
    `outcome`. Settings are read afresh for each call. `actor` is who the calls are recorded for: the account of
    `token`, or else of `GUMLEAF_TOKEN`, or else the user of this process, as an admin. A token that is not valid, and
    a call that the actor's role does not allow, raise NotAllowed.
    """

    def __init__(self, home: StrPath | None = None, *, token: str | None = None) -> None:
        self._home = Home.at(home).make()
        self.actor = credentials.signed_in(self._register(), token)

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

    def run(self, operation: Operation[T]) -> T:
        """Runs the flow of one of `gumleaf.operations`."""
        with self._permitted(operation.needs()), self._running():
            from gumleaf.flows.runtime.engine import engine

            flow = pkgutil.resolve_name(operation.flow)
            return cast(T, engine().invoke(flow, self._home, **vars(operation.from_here()), home=str(self.home)))

    def submit(self, operation: Operation[object]) -> Job:
        """Hands an operation in as a job, for `gumleaf serve` or a worker to carry out. It returns at once."""
        with self._permitted(operation.needs()):
            return self._jobs().submit(operation.from_here())

    @_needs("archivist", by_grant=True)
    def submit_file(self, edit: operations.Edit, path: str, chunks: Iterable[bytes], length: int | None = None) -> Job:
        """As `submit`, for an edit that adds these bytes as the file `path`."""
        return self._jobs().submit_file(edit, path, chunks, length)

    @_needs("guest")
    def jobs(self, *, limit: int = 50, offset: int = 0) -> Table[Job]:
        """Those that are open, and then the latest. Staff see everyone's."""
        return self._jobs().listed(limit, offset)

    @_needs("guest")
    def job(self, job_id: str) -> Job:
        """By its id, or the first few characters of that."""
        return self._jobs().one(job_id)

    @_needs("guest")
    def job_result(self, job_id: str) -> "tuple[Operation[Any], Any]":
        """The operation of a job that has ended, and its result. Raises what the operation has raised."""
        return self._jobs().result_of(job_id)

    @_needs("guest")
    def cancel_job(self, job_id: str, *, leave_to_the_service: bool = False) -> Job:
        """A job that runs is `cancelling` until it has stopped. What it has stored stays.

        One that waits is ended here, unless that is left to the service.
        """
        job, needs_a_run = self._jobs().cancel(job_id)
        if needs_a_run and not leave_to_the_service:
            with self._running():
                from gumleaf.flows.runtime.dispatching import carry_here

                carry_here(self._home, job.job_id)
        return self.job(job.job_id)

    def require(self, permission: Permission, account: str | None = None) -> Actor:
        """The actor as the accounts have it now. Raises NotAllowed, and logs that."""
        return permissions.authorised(self._register(), self.actor, permission, self._repository, account)

    @_needs("depositor", by_grant=True)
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
        audience: str | None = None,
    ) -> IngestResult:
        """Checks and stores one package, on a disk or at an s3:// URL. It is left as it is.

        Each of `fields`, such as {"creator": "Broham, Ada"}, replaces that field. One without values is removed.
        Without `replace`, a package is held if it would remove most of an asset's files or undo a later edit.
        `audience` says whom it is for: staff, readers or public.
        """
        given = _fields(fields, title) or None
        return self.run(
            operations.LoadSip(paths.absolute(path), id, dry_run, replace, given, collection, _audience(audience))
        )

    @_needs("depositor", by_grant=True)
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
        audience: str | None = None,
        upload: str | None = None,
    ) -> IngestResult:
        """Takes a package's bytes into the archive's care, for the inbox's workers. The result is `waiting`.

        The same deposit with the same `key` is taken once, and gives the result of the first.
        With `upload`, the package is that upload, and needs no name and no chunks.
        """
        from gumleaf.ingest.inbox import deposits
        from gumleaf.sip.model import Given

        given = Given(id, fields=_fields(fields, None), collection=collection, audience=_audience(audience))
        require_utf8([name, id, given.fields, collection])
        needed = operations.choosing_an_audience(given.audience, permission_of(Archive.deposit))
        repository = self._repository()

        def authorised() -> Principal:
            return Principal.of(self.require(needed), repository.settings)

        if upload is None:
            return deposits.receive(repository, authorised, name, chunks, length, given, replace, key)
        return deposits.receive_upload(repository, authorised, name, upload, given, replace)

    @_needs("depositor", by_grant=True)
    def begin_upload(self, name: str, length: int, *, key: str = "") -> Upload:
        """Makes room for a file that comes in pieces. With the `key` of one that was begun before, it gives that."""
        require_utf8([name, key])
        return self._uploads().begin(name, length, key)

    @_needs("depositor", by_grant=True)
    def continue_upload(self, upload_id: str, offset: int, chunks: Iterable[bytes]) -> Upload:
        """What has arrived before `chunks` raises is kept."""
        return self._uploads().append(upload_id, offset, chunks)

    @_needs("depositor", by_grant=True)
    def upload(self, upload_id: str, *, whole: bool = False) -> Upload:
        """With `whole`, it raises unless all has arrived."""
        return self._uploads().whole(upload_id) if whole else self._uploads().one(upload_id)

    @_needs("depositor", by_grant=True)
    def drop_upload(self, upload_id: str) -> None:
        self._uploads().drop(upload_id)

    @_needs("depositor", by_grant=True)
    def ingests(self, *, outcome: str | None = None, limit: int = 50, offset: int = 0) -> "Table[Ingest]":
        """The latest first. A depositor sees only their own."""
        from gumleaf.ingest.inbox import deposits

        return deposits.listed(self._repository(), self._who(), outcome, limit, offset)

    @_needs("depositor", by_grant=True)
    def ingest_result(self, ingest_id: str) -> IngestResult:
        """Until it has ended, the outcome is `waiting` or `running`, and `states` are those so far."""
        from gumleaf.ingest.inbox import deposits

        return deposits.result_of(self._repository(), self._who(), ingest_id)

    @_needs("depositor", by_grant=True)
    def receipt(self, ingest_id: str, *, as_csv: bool = False) -> Iterator[str]:
        """The text of an ingest's receipt, in pieces."""
        from gumleaf.ingest.inbox import deposits
        from gumleaf.reporting import receipts

        result = deposits.result_for_a_receipt(self._repository(), self._who(), ingest_id)
        return receipts.text(self._catalogue(), self._scope(), result.sip, BatchResult([result]), as_csv=as_csv)

    def batch(
        self,
        folder: StrPath,
        sheet: StrPath | None = None,
        *,
        dry_run: bool = False,
        receipt: StrPath | None = None,
        collection: str | None = None,
        audience: str | None = None,
    ) -> BatchResult:
        """Takes in a delivery: a result for each item, and in `receipt` the file for the depositor.

        Without a sheet, each subfolder is an item. Raises ContentError if the folder or the sheet cannot be read.
        """
        table, target = (None if path is None else paths.absolute(path) for path in (sheet, receipt))
        return self.run(
            operations.Batch(paths.absolute(folder), table, dry_run, target, collection, _audience(audience))
        )

    def import_archivematica(
        self,
        url: str | None = None,
        user: str | None = None,
        *,
        dry_run: bool = False,
        receipt: StrPath | None = None,
        collection: str | None = None,
        audience: str | None = None,
    ) -> BatchResult:
        """Takes in every AIP of a Storage Service: a result for each of its packages. The key is a setting."""
        target = None if receipt is None else paths.absolute(receipt)
        return self.run(operations.ImportArchivematica(url, user, dry_run, target, collection, _audience(audience)))

    @_needs("admin")
    def import_source(self) -> tuple[str, str]:
        """The address and the user of the Storage Service that is set up. Each is empty if there is none."""
        from gumleaf.ingest.archivematica import address

        return address.shown(self._repository().settings)

    def edit(
        self,
        id: str,
        *,
        fields: FieldValues | None = None,
        add: Mapping[str, StrPath] | Iterable[StrPath] | StrPath = (),
        remove: Iterable[str] | str = (),
        dry_run: bool = False,
        of: str | None = None,
        move: Mapping[str, str] | None = None,
        path: Iterable[str] | str = (),
    ) -> IngestResult:
        """Sets fields, and adds, replaces, moves or removes files. All else stays, and only new bytes are stored.

        `add` has files or folders, which keep their names, or maps each path in the asset to what goes there.
        `of` is the revision that you saw, such as "v2r3". The edit is held if it clashes with a later change.
        `move` maps files and folders to their new paths. With `path`, those files and folders get the `fields`.
        """
        added = {place: paths.absolute(source) for place, source in edits.by_path(add).items()}
        removed, described = ([some] if isinstance(some, str) else [*some] for some in (remove, path))
        parts = dict(move or {}), described
        return self.run(operations.Edit(id, _fields(fields, None), added, removed, dry_run, of, *parts))

    def export_sheet(self, output: StrPath, *ids: str, query: str | None = None) -> ExportedSheet:
        """Writes the fields of these assets, and of those that `query` finds, to a new .csv or .xlsx file."""
        return self.run(operations.ExportSheet(paths.absolute(output), [*ids], query))

    def edit_sheet(self, sheet: StrPath, *, dry_run: bool = False) -> BatchResult:
        """Applies what was changed in a sheet: a result for each row. A changed row that is stale is held."""
        return self.run(operations.EditSheet(paths.absolute(sheet), dry_run))

    def export(self, id: str | None, to: StrPath, *, override: str | None = None) -> Table[ExportResult]:
        """Writes a collection with all in it, or one asset, into the folder `to` as E-ARK packages. `batch` reads them.

        With None for `id`, it writes the whole archive. What is restricted is left out and reported, unless `override`
        gives a reason, which is logged.
        """
        return self.run(operations.Export(id, os.fspath(to), override))

    @_needs("archivist", by_grant=True)
    def fetch_export(self, job_id: str) -> Iterator[bytes]:
        """One that the actor has asked for at the desk, as a tar. Raises unless they may have all of it now."""
        from gumleaf.access.exports import fetching

        order, _ = self.job_result(job_id)
        return fetching.as_a_tar(self._repository(), self._who(), order, self.job(job_id).actor)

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
        """Hands out a verified copy, into the folder or the s3:// prefix `to`, or else the archive's download area.

        What is restricted needs an archivist's reason in `override`, which is logged.
        """
        folder, override = None if to is None else paths.absolute(to), operations.reason_for(override)
        return self.run(operations.Retrieve(id, type, format, version, revision, file, folder, range, premis, override))

    @_needs("guest")
    def fetch(self, order: operations.Retrieve, made: RetrieveResult) -> Path:
        """For a service that hands a DIP on later. Raises unless the actor may have just that DIP now."""
        from gumleaf.access import fetching

        self.require(order.needs())
        return fetching.admitted(self._repository(), self._who(), order, made)

    @_needs("guest", is_a_view=True)
    def open_file(
        self, id: str, path: str, version: int | None = None, *, member: str | None = None, override: str | None = None
    ) -> "OpenFile":
        """One file, or a `member` of it, whose `chunks` are each verified before they are given.

        Reading them is logged as a retrieval. `override` is as for `retrieve`.
        """
        from gumleaf.access import inside, streaming

        require_utf8([id, path, member, override])
        if override is not None:
            self.require(operations.Retrieve(id, override=override).needs())
            override = operations.reason_for(override)
        opened = streaming.logged(repository := self._repository(), self._who(), id, path, version, override)
        return inside.within(opened, repository, self._who(), member) if member else opened

    @_needs("guest", is_a_view=True)
    def preview(
        self,
        id: str,
        path: str,
        version: int | None = None,
        *,
        size: "Size" = "large",
        page: int = 1,
        member: str | None = None,
    ) -> "Preview":
        """A JPEG of a picture or a page, or the start of a text, sound or video."""
        from gumleaf.access import previews

        require_utf8([id, path, member])
        return previews.preview(self._repository(), self._who(), id, path, version, size, page, member)

    @_needs("guest", is_a_view=True)
    def members(
        self,
        id: str,
        path: str,
        version: int | None = None,
        *,
        within: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> Table[Member] | LongTable[Member]:
        """What lies in a zip, tar, 7z, mailbox or message, at any depth. The result's `notes` say what was not read.

        With `within`, only what lies directly in that member, or with "" in the file.
        """
        from gumleaf.catalogue import members

        require_utf8([id, path, within])
        with (catalogue := self._catalogue()).reading() as connection:
            file = members.holder(connection, self._scope(), id, version, path)
        return members.listed(catalogue, file, within, limit, offset)

    @_needs("guest", is_a_view=True)
    def member(self, id: str, path: str, member: str, version: int | None = None) -> "MemberView":
        """What is known of one member. A message comes with its headers, body and thread; "" is the file itself."""
        from gumleaf.access import inside

        require_utf8([id, path, member])
        return inside.view(self._repository(), self._who(), id, path, member, version)

    @_needs("archivist", by_grant=True)
    def personal_data(
        self,
        id: str | None = None,
        *,
        path: str | None = None,
        kind: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> Table[PersonalData] | LongTable[PersonalData]:
        """What examinations have found, in all versions. The result's `notes` say what was not read."""
        from gumleaf.catalogue import personal_data

        require_utf8([id, path, kind])
        filters = personal_data.Filters(id, path, kind)
        return personal_data.listed(self._catalogue(), self._scope(), filters, limit, offset)

    @_needs("guest", is_a_view=True)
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
        all_versions: bool = False,
        limit: int | None = 20,
        offset: int = 0,
    ) -> Hits:
        """Assets that match, best first. On the result, `total` counts all of them and `notes` names unknown fields.

        With `all_versions`, staff also search what only earlier versions and revisions have.
        """
        days = _date(since), _date(until)
        filters = searching.Filters(field, format, *days, virus_scan, collection, all_versions=all_versions)
        return self._searcher().assets(query, filters, limit, offset)

    @_needs("guest", is_a_view=True)
    def search_files(
        self, /, query: str, *, limit: int | None = 20, offset: int = 0, **filters: Any
    ) -> "Table[FileHit]":
        """The files that have the words, in the assets that `search` gives and counts for the same arguments."""
        days: dict[str, Any] = {name: _date(filters.get(name)) for name in ("since", "until")}
        return self._searcher().files(query, searching.Filters(**(filters | days)), limit, offset)

    @_needs("guest", is_a_view=True)
    def reading_room(self) -> "ReadingRoom":
        """Pages, tiles and facets, as the actor may have them now. Ask for it anew for each request."""
        from gumleaf.access.room import ReadingRoom

        return ReadingRoom(self._repository(), self._who())

    @_needs("guest")
    def links(self, id: str | None = None) -> "Iterator[Link]":
        """The addresses of all that is public, or of that in and below a collection."""
        from gumleaf.access import links

        return links.of(self._repository(), self._scope(), id)

    @_needs("archivist", by_grant=True)
    def if_public(self, id: str, *, limit: int | None = None) -> "Table[Foreseen]":
        """What the public would find if this asset or collection were for it. Nothing is changed."""
        from gumleaf.catalogue import lookup, publishing

        with self._catalogue().reading() as connection:
            asset_id = lookup.managed(connection, self._scope(), id).asset_id
            return publishing.foreseen(connection, policy.visible(Principal(is_foreseen=True)), asset_id, limit)

    @_needs("guest", is_a_view=True)
    def list(self, *, limit: int | None = None, offset: int = 0) -> Table[Asset]:
        with self._catalogue().reading() as connection:
            return details.listed(connection, self._scope(), limit, offset)

    @_needs("guest", is_a_view=True)
    def show(self, id: str, version: int | None = None, *, with_files: bool = True) -> details.AssetDetail:
        """An asset's fields and files, and for staff its history. Raises UnknownAsset, or Gone."""
        from gumleaf.access import showing

        return showing.show(self._repository(), self._who(), id, version, with_files=with_files)

    @_needs("guest", is_a_view=True)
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
        with self._catalogue().reading() as connection:
            return folders.page(connection, self._scope(), id, version, path, limit, offset, folder_offset)

    @_needs("guest", is_a_view=True)
    def file(self, id: str, path: str, version: int | None = None) -> "FileView":
        """What is known of one file, and whether it can be previewed and delivered."""
        from gumleaf.access import previews

        return previews.view(self._repository(), self._who(), id, path, version)

    @_needs("guest", is_a_view=True)
    def description(self, id: str, path: str) -> seen_descriptions.FileDescription:
        """The fields of one file or folder of the latest version."""
        require_utf8([id, path])
        with self._catalogue().reading() as connection:
            return seen_descriptions.of(connection, self._scope(), id, path)

    @_needs("archivist", by_grant=True)
    def tree(
        self,
        id: str,
        path: str = "",
        *,
        order: levels.Order = "name",
        only: levels.Only | None = None,
        limit: int = 200,
        offset: int = 0,
    ) -> levels.Level:
        """For appraisal: what lies directly in a folder of the latest version, each with totals of all below it."""
        require_utf8([id, path])
        with self._catalogue().reading() as connection:
            return levels.level(connection, self._scope(), id, path, order, only, limit, offset)

    @_needs("archivist", by_grant=True)
    def selection(self, id: str, paths: Iterable[str]) -> levels.Selection:
        """The totals of these files and folders, and the files elsewhere that would share their fate."""
        with self._catalogue().reading() as connection:
            return levels.selected(connection, self._scope(), id, edits.selection(paths))

    @_needs("archivist", by_grant=True)
    def diff(self, id: str, old: int, new: int) -> Table[differences.Change]:
        """The files that differ between two versions."""
        return differences.between(self._catalogue(), self._scope(), id, old, new)

    @_needs("archivist", by_grant=True)
    def fields_of(self, id: str, revision: str) -> Fields:
        """As they were in a revision such as "v2r3"."""
        from gumleaf.ingest.edits import revisions

        return revisions.fields_of(self._repository(), self._who(), id, edits.Revision.parse(revision))

    @_needs("archivist", by_grant=True)
    def diff_fields(self, id: str, old: str, new: str) -> Table[FieldChange]:
        """The fields that differ between two revisions."""
        from gumleaf.ingest.edits import revisions

        return revisions.between(self.fields_of(id, old), self.fields_of(id, new))

    @_needs("guest", is_a_view=True)
    def files(
        self,
        id: str | None = None,
        *,
        format: str | None = None,
        validity: Validity | None = None,
        sha256: str | None = None,
        duplicates: bool = False,
        risk: Risk | None = None,
        by_products: bool = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> Table[file_listing.ArchivedFile] | LongTable[file_listing.ArchivedFile]:
        """The files of each asset's latest version. More than 10,000 are read as you go through them."""
        at_risk = settings.load(self._home).formats.at_risk
        filters = file_listing.Filters(id, format, validity, sha256, duplicates, risk, at_risk, by_products)
        return file_listing.listed(self._catalogue(), self._scope(), filters, limit, offset)

    @_needs("archivist", by_grant=True)
    def log(
        self,
        id: str | None = None,
        *,
        since: date | str | None = None,
        sha256: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> Table[LogEntry] | LongTable[LogEntry]:
        """The log's entries, oldest first. More than 10,000 are read as you go through them."""
        return log.listed(self._catalogue(), self._scope(), id, _date(since), sha256, limit, offset)

    @_needs("archivist")
    def log_feed(self, after: int = 0, limit: int = 100) -> Table[FeedEntry]:
        """The entries whose `sequence` is above `after`. Asked again with the last one, it misses and repeats none."""
        from gumleaf.auditlog.log import write_now

        with suppress(SystemFault):  # What waits for storage comes later.
            write_now(self._repository())
        with self._catalogue().reading() as connection:
            return log.feed(connection, after, limit)

    @_needs("archivist")
    def verify_log(self) -> LogVerification:
        """Looks for a changed or missing entry, in every location and in the catalogue."""
        from gumleaf.auditlog.log_check import verify

        return verify(self._repository())

    def add_collection(
        self, id: str, title: str, parent: str | None = None, *, retitle: bool = True, audience: str | None = None
    ) -> CurationResult:
        """Adds a collection, or with `retitle` gives one a new title. Raises ContentError if the id is taken."""
        return self.run(operations.AddCollection(id, title, parent, retitle, _audience(audience)))

    @_needs("guest", is_a_view=True)
    def collections(self, *, with_totals: bool = True) -> Table[Collection]:
        """Each is followed by those below it, which its totals include."""
        with self._catalogue().reading() as connection:
            return listed_collections(connection, self._scope(), with_totals=with_totals)

    def move(self, id: str, to: str | None) -> CurationResult:
        """Puts an asset or a collection into a collection, or with None into none. Raises ContentError for a cycle."""
        return self.run(operations.Move(id, to))

    def restrict(
        self,
        id: str,
        reason: str = "",
        *,
        until: date | str | None = None,
        lift: bool = False,
        which: str | None = None,
        all: bool = False,
        path: Iterable[str] | str | None = None,
        hide: bool = False,
    ) -> CurationResult:
        """Keeps an asset, a collection, or each file or folder in `path` from being retrieved, through the day `until`.

        With `hide`, none but staff learn that it is there.
        `lift` ends its only restriction, or those whose ids are in `which`, parted by spaces, or `all` of its own.
        """
        first, more = edits.first_and_others(path)
        return self.run(operations.Restrict(id, reason, _date(until), lift, which, all, first, hide, more))

    def set_audience(self, id: str, audience: str, *, masters: bool = False) -> CurationResult:
        """Says whom an asset or a collection is for: staff, readers, public, or inherit for that of its collection.

        With `masters`, the public may download its files as they are stored.
        """
        return self.run(operations.SetAudience(id, audience_named(audience), masters))

    @_needs("archivist", by_grant=True)
    def explain(self, id: str, name: str | None, path: str | None = None) -> Table[Explanation]:
        """What the account `name`, or with None the public, may do with an asset or with one of its files, and why."""
        from gumleaf.access import explaining

        return explaining.explain(self._repository(), self._who(), name, id, path)

    @_needs("archivist", by_grant=True)
    def seen_by(self, name: str | None) -> "Archive":
        """The archive as this account, or with None the public, finds and reads it, within what you are staff of."""
        from gumleaf.auditlog import log_entries
        from gumleaf.identity import accounts

        actor = evolve(accounts.as_an_actor(self._register(), name), viewer=actors.acting())
        log_entries.record_a_view(self._repository(), actor)
        return self.for_actor(self.home, actor)

    def add_grant(
        self,
        who: str,
        id: str,
        role: str,
        *,
        until: date | str | None = None,
        restricted: bool = False,
        reason: str = "",
    ) -> Grant:
        """Gives an account, or `group:NAME`, a role on a collection or an asset, through the day `until`.

        A reader's grant opens what is for staff, and with `restricted` also what is restricted today.
        """
        return self.run(operations.AddGrant(who, id, cast(GrantedRole, role), _date(until), restricted, reason))

    def revoke_grant(self, grant_id: str) -> Grant:
        return self.run(operations.RevokeGrant(grant_id))

    @_needs("archivist", by_grant=True)
    def grants(self, id: str | None = None, *, ended: bool = False) -> Table[Grant]:
        """Those in force on what you are staff of. With an id, those on it and above it."""
        from gumleaf.curation import granting

        return granting.listed(self._repository(), self._who(), id, with_ended=ended)

    def legal_hold(self, id: str, reason: str = "", *, lift: bool = False, which: str | None = None) -> CurationResult:
        """Refuses every deletion in and below an asset or a collection. To `lift` it takes another archivist."""
        return self.run(operations.SetLegalHold(id, reason, lift, which))

    def retain(
        self, id: str, until: date | str | None = None, reason: str = "", *, lift: bool = False
    ) -> CurationResult:
        """Refuses every deletion in and below it through the day `until`. Then it is `due`, and nothing more."""
        return self.run(operations.Retain(id, _date(until), reason, lift))

    @_needs("archivist", by_grant=True)
    def due(self, days: int = 30) -> Table[Due]:
        """The retention dates, restrictions and grants that end within so many days."""
        from gumleaf.curation import keeping

        return keeping.due(self._repository(), self._who(), days)

    @_needs("depositor", by_grant=True)
    def attention(self) -> "Attention":
        """What waits for you."""
        from gumleaf.reporting import attention

        return attention.of(self._repository(), actors.acting())

    @_needs("depositor", by_grant=True)
    def dismiss(self, *ingest_ids: str) -> int:
        """Takes rejections out of `attention`. Returns how many."""
        from gumleaf.ingest.inbox import deposits

        return deposits.dismiss(self._repository(), self._who(), ingest_ids)

    @_needs("archivist")
    def notify(self, *, test: bool = False) -> "Table[Sent]":
        """Sends the notices that wait, or else a test, to each of notify.urls."""
        from gumleaf.reporting import notices

        return Table(
            notices.send_a_test(self._repository()) if test else notices.send(self._repository(), at_once=True)
        )

    @_needs("archivist", by_grant=True)
    def report(self) -> "Report":
        from gumleaf.reporting import figures
        from gumleaf.reporting.report import Report

        return Report(figures.collect(self._repository(), self._scope()))

    @_needs("archivist", by_grant=True)
    def held(self) -> "Table[Held]":
        """The SIPs that wait for your review."""
        from gumleaf.ingest.inbox import review

        return review.waiting(self._repository(), self._who())

    def accept(
        self, ingest_id: str, reason: str = "", *, by: str | None = None, seen: str | None = None
    ) -> IngestResult:
        """Stores a held SIP. Who decided, and why, goes into its provenance. `seen` is the mark that `held` gave."""
        return self._speaking_for(by).run(operations.Review(ingest_id, "accept", reason=reason, seen=seen))

    def reject(
        self, ingest_id: str, reason: str = "", *, by: str | None = None, seen: str | None = None
    ) -> IngestResult:
        """Sends a held SIP to quarantine."""
        return self._speaking_for(by).run(operations.Review(ingest_id, "reject", reason=reason, seen=seen))

    def take_back(self, ingest_id: str) -> IngestResult:
        """Gives up a held SIP of your own, so that your next one need not wait behind it."""
        return self.run(operations.TakeBack(ingest_id))

    def request_deletion(
        self, id: str | Iterable[str], reason: str, *, file: Iterable[str] | str | None = None, field: str | None = None
    ) -> DeletionResult:
        """Withdraws one asset or several, or a file or folder in all their versions, until that is decided.

        With `field`, it is about the values which that had in earlier revisions, and no longer has. With `file` too,
        that is the field of those files and folders, which stay.
        """
        if not (named := [id] if isinstance(id, str) else [*id]):
            raise UsageError("Name what is to be deleted.")
        first, more = edits.first_and_others(file)
        return self.run(operations.RequestDeletion(named[0], reason, first, field, named[1:] or None, more))

    def approve_deletion(self, request_id: str, *, seen: str | None = None) -> DeletionResult:
        """Erases it for good. It takes another person than the one who asked. `seen` is from `deletions`."""
        return self.run(operations.ApproveDeletion(request_id, seen))

    def cancel_deletion(self, request_id: str) -> DeletionResult:
        return self.run(operations.CancelDeletion(request_id))

    @_needs("archivist", by_grant=True)
    def deletions(self) -> Table[DeletionResult]:
        """Every request for deletion, the oldest first."""
        from gumleaf.curation.deletion_results import listed
        from gumleaf.policy.server_paths import ServerPaths

        paths = ServerPaths(repository := self._repository(), self._who())
        return Table(map(paths.hidden_in_deletion, listed(repository, actors.acting())))

    @_needs("archivist", by_grant=True)
    def certificate(self, request_id: str) -> "Certificate":
        """Of a deletion that is finished. Its `html()` is the document."""
        from gumleaf.reporting import certificates

        return certificates.of(self._repository(), actors.acting(), request_id)

    def audit(
        self, *ids: str, all: bool = False, max_seconds: float | None = None, max_bytes: int | None = None
    ) -> Table[AuditResult]:
        """Checks and repairs every copy of these assets, of all, or else of the longest-unchecked within a budget."""
        return self.run(operations.Audit([*ids], all, max_seconds, max_bytes))

    def examine(
        self, *ids: str, all: bool = False, max_seconds: float | None = None, max_bytes: int | None = None
    ) -> Table[ExamineResult]:
        """Scans, identifies and validates stored files again, and indexes their text.

        Of these assets and collections, of all, or else of those that today's tools have not seen, within a budget.
        """
        return self.run(operations.Examine([*ids], all, max_seconds, max_bytes))

    def convert(self, *ids: str, format: str, to: str, dry_run: bool = False) -> BatchResult:
        """Adds a preservation copy beside each file of this format: a result for each asset that has one.

        `to` is tiff, flac, wav, ffv1 or pdf. Without ids, it is for the whole archive.
        """
        return self.run(operations.Convert(format, to, [*ids], dry_run))

    def replicate(self) -> Table[ReplicationResult]:
        """Fills and verifies the late locations, and moves large files of the cold ones to their archive class."""
        return self.run(operations.Replicate())

    def recall(self, location: str, *, dry_run: bool = True) -> RecallResult:
        """Says how much of a location is cold. Without `dry_run` it asks for all of that, to fill the others."""
        return self.run(operations.Recall(location, dry_run))

    def rebuild(self) -> RebuildResult:
        """Restores the catalogue and index from storage."""
        return self.run(operations.Rebuild())

    @_needs("admin")
    def recover(self, *replaced: StrPath, relocate: bool = False, from_late: bool = False) -> RecoveryResult:
        """After a loss: rebuilds, sees to a primary, audits all and verifies the log.

        `replaced` are locations that are new disks or buckets. `relocate` says that this home, though restored or
        moved, is the real archive. `from_late` says that nothing newer than a late location is left. Where one of
        them is needed and not given, it raises and changes nothing.
        """
        from gumleaf.preservation import disaster

        told = disaster.Told([os.fspath(one) for one in replaced], relocate, from_late)
        steps = self.rebuild, functools.partial(self.audit, all=True), self.verify_log
        return disaster.recover(self._home, opening.settings_of(self._home), told, *steps)

    @_needs("admin")
    def promote(self, location: StrPath, *, force: bool = False) -> None:
        """Makes a location the primary."""
        from gumleaf.preservation.promoting import promote

        repository = self._repository()
        promote(repository, repository.backend_named(os.fspath(location)), force=force)

    @_needs("admin")
    def adopt(self, location: StrPath) -> None:
        """Takes a replaced disk or bucket back as a copy, for the audit to fill."""
        from gumleaf.preservation.promoting import adopt

        repository = self._repository()
        adopt(repository, repository.backend_named(os.fspath(location)))

    @_needs("admin")
    def relocate(self) -> None:
        """Declares this home, after a move or a restore, to be the archive that its locations serve."""
        from gumleaf.storage.locations import relocate

        repository = self._repository()
        relocate(repository.backends, repository.catalogue)

    @_needs("archivist")
    def status(self) -> "Status":
        from gumleaf.reporting.status import status
        from gumleaf.service.server import served_at

        return status(self._repository(), served_at(self._home))

    @_needs("archivist")
    def metrics(self) -> str:
        """In the text format of Prometheus."""
        from gumleaf.reporting.metrics import metrics

        return metrics(self._repository())

    @_needs("admin")
    def doctor(self) -> "Table[Check]":
        from gumleaf.service.doctor import examine

        return examine(self._home, self._repository)

    @_needs("admin")
    def users(self, *, removed: bool = False) -> Table[User]:
        """The accounts, and with `removed` also those that were removed."""
        from gumleaf.identity import accounts

        return accounts.listed(self._register(), with_removed=removed)

    @_needs("admin")
    def add_user(
        self, name: str, role: str, *, reuse_name: bool = False, password: str | None = None, with_token: bool = True
    ) -> UserChange:
        """Adds a guest, reader, depositor, archivist or admin. The result's `token` cannot be shown again."""
        from gumleaf.identity import accounts

        token = credentials.new_token() if with_token else None
        return accounts.add(
            self._repository(), actors.acting(), name, role, reuse_name=reuse_name, password=password, token=token
        )

    @_needs("admin")
    def connect_user(self, name: str, subject: str) -> UserChange:
        """Lets the person whom the sign-on's provider knows by this subject into the account."""
        from gumleaf.identity import sign_on

        return sign_on.connect(self._repository(), actors.acting(), name, subject)

    def open_inbox(self, name: str, collection: str | None = None) -> UserChange:
        """Gives a producer's account a folder of its own, which is the result's `inbox`."""
        return self.run(operations.OpenInbox(name, collection))

    @_needs("guest")
    def whoami(self) -> Me:
        """Your account, with the grants that hold for you."""
        from gumleaf.identity import accounts

        return accounts.own(self._register(), actors.acting())

    def remove_user(self, name: str) -> UserChange:
        return self.run(operations.RemoveUser(name))

    def set_role(self, name: str, role: str) -> UserChange:
        from gumleaf.identity import accounts

        return self.run(operations.SetRole(name, accounts.valid_role(role)))

    @_needs("admin", or_oneself=True)
    def issue_token(self, name: str, *, secret: str | None = None, seen: datetime | None = None) -> UserChange:
        """The result has the new `token`. The one before ends, also for this object if it was opened with that.

        For a form that may be sent twice: the same `secret` gives the same token, unless that has changed since `seen`.
        """
        from gumleaf.identity import accounts

        return accounts.issue_token(self._repository(), actors.acting(), name, credentials.new_token(secret), seen)

    @_needs("admin", or_oneself=True)
    def revoke_token(self, name: str) -> UserChange:
        from gumleaf.identity import accounts

        return accounts.revoke_token(self._repository(), actors.acting(), name)

    @_needs("admin", or_oneself=True)
    def set_password(self, name: str, password: str) -> UserChange:
        from gumleaf.identity import accounts

        return accounts.set_password(self._repository(), actors.acting(), name, password)

    def _speaking_for(self, name: str | None) -> Self:
        require_utf8(name)
        return self.for_actor(self.home, self.actor.speaking_for(name.strip())) if name and name.strip() else self

    @contextmanager
    def _permitted(self, permission: Permission, account: str | None = None) -> Iterator[None]:
        with sqlite_connections.reused(), acting_as(self.require(permission, account)), spill.into(self._home.work):
            try:
                yield
            except (Damage, SystemFault) as error:
                from gumleaf.policy.server_paths import ServerPaths

                with suppress(GumleafError):  # An archive that cannot be opened has no locations to name.
                    if not policy.is_staff(who := self._who()):
                        ServerPaths(self._repository(), who).hide_in(error)
                raise

    def _jobs(self) -> "Jobs":
        from gumleaf.jobs.asking import Jobs

        return Jobs(self._repository(), actors.acting())

    def _searcher(self) -> Searcher:
        return Searcher(self._catalogue(), self._scope(), self._repository)

    def _uploads(self) -> "Uploads":
        from gumleaf.ingest.uploading import Uploads

        return Uploads(self._repository(), actors.acting().person)

    def _who(self) -> Principal:
        return Principal.of(actors.acting(), settings.load(self._home))

    def _scope(self) -> Scope:
        return policy.visible(self._who())

    @contextmanager
    def _running(self) -> Iterator[None]:
        from gumleaf.service.connection import connected

        with progress_bars.shown(), connected(self._home):
            yield

    def _catalogue(self) -> Catalogue:
        return opening.catalogue_of(self._home)

    def _repository(self) -> "Repository":
        return opening.repository_of(self._home)

    def _register(self) -> Register:
        return opening.register_of(self._home)


def permission_of(operation: Callable[..., object]) -> Permission:
    """Of one of `gumleaf.operations`, or of a method that is no flow."""
    permission: Permission = vars(operation)["permission"]
    return permission


def _audience(name: str | None) -> Audience | None:
    chosen = audience_named(name or "inherit")
    return None if chosen == "inherit" else chosen


def _fields(fields: FieldValues | None, title: str | None) -> Fields:
    require_utf8(given := with_title(fields, title))
    return given


def _date(value: date | str | None) -> date | None:
    try:
        return date.fromisoformat(value.strip()) if isinstance(value, str) else value
    except ValueError:
        raise UsageError(f"{value!r} is no date. Write it as 2026-12-31.") from None
