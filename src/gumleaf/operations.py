"""Each operation that is a flow, declared once: its input, its permission, its flow and its schedule.

Its flow's parameters, its deployment, its entry in `prefect.yaml` and its job at the desk follow from that.
"""

from datetime import date
from pathlib import Path
from typing import Any, Literal
from zlib import crc32

from attrs import evolve

from gumleaf.base.problems import UsageError
from gumleaf.base.settings import AuditSettings, ExamineSettings
from gumleaf.base.text import one_line, printable, unless_blank
from gumleaf.model.actors import GrantedRole, Permission, Role, person_named
from gumleaf.model.curation import Audience, AudienceSetting
from gumleaf.model.deletions import DeletionResult
from gumleaf.model.exports import ExportResult
from gumleaf.model.findings import ExamineResult
from gumleaf.model.grants import Grant
from gumleaf.model.ids import candidates
from gumleaf.model.operation import Operation
from gumleaf.model.origins import service_url
from gumleaf.model.results import (
    AuditResult,
    BatchResult,
    CurationResult,
    DipFormat,
    ExportedSheet,
    IngestResult,
    RebuildResult,
    RecallResult,
    ReplicationResult,
    RequestType,
    RetrieveResult,
    Table,
)
from gumleaf.model.users import UserChange

_MAX_PARTS = 100
_OVERRIDE = Permission("retrieve with an override", "archivist", by_grant=True)


def operation_named(name: str) -> type[Operation[Any]]:
    return next(one for one in every_operation() if one.permission.name == name)


def every_operation() -> list[type[Operation[Any]]]:
    return [one for one in Operation.__subclasses__() if one.__module__ == __name__]


class SetAudience(Operation[CurationResult], name="set-audience", role="archivist", flow="curation.set_audience"):
    """Says whom an asset or a collection is for. To anyone else it is unknown.

    Args:
        id: The asset or the collection.
        audience: With inherit, it is that of its collection, or else the setting access.default_audience.
        masters: With public, whether the public may download the files as they are stored.
    """

    id: str
    audience: AudienceSetting
    masters: bool = False

    def yields_to_a_later_one(self) -> bool:
        return True

    def run_name(self) -> str:
        return f"set the audience of {self.id}"


def choosing_an_audience(audience: Audience | None, otherwise: Permission) -> Permission:
    """A depositor cannot open what they deposit."""
    return Permission(f"{otherwise.name} with an audience", "archivist", by_grant=True) if audience else otherwise


class LoadSip(Operation[IngestResult], name="load-sip", role="depositor", flow="loader.load_sip", places="path"):
    """Scans, verifies, stores and indexes one package.

    Args:
        path: The SIP, as the worker sees it: a zip, tar, 7z or folder, or s3://bucket/key. It is never changed.
        id: The external id. Needed only if the package names none, or to confirm the one that it names.
        dry_run: Check the package, and store nothing.
        replace: Do not hold a package that removes most of an asset's files, or that undoes a later edit.
        fields: Descriptive fields, such as {"title": ["Letters"], "creator": ["Broham, Ada"]}. Each replaces
            that field of the asset, and one without values is removed.
        collection: The collection to put the asset into, unless it is in one already.
        audience: Whom it is for. Empty for the audience of its collection, or else access.default_audience.
    """

    path: str
    id: str | None = None
    dry_run: bool = False
    replace: bool = False
    fields: dict[str, list[str]] | None = None
    collection: str | None = None
    audience: Audience | None = None

    def needs(self) -> Permission:
        return choosing_an_audience(self.audience, self.permission)

    def run_name(self) -> str:
        return Path(self.path).name or "SIP"


class Batch(
    Operation[BatchResult],
    name="batch",
    role="depositor",
    flow="batch.batch",
    size="many items",
    places="folder sheet receipt",
):
    """Takes in a delivery of many items, and writes a receipt. Run again, it stores only what is missing.

    Args:
        folder: The delivery, as the workers see it: a folder, a zip, tar or 7z of one, or s3://bucket/prefix.
        sheet: A CSV, XLSX or ODS file with a row for each item. Empty if each subfolder is an item.
        dry_run: Compare the sheet, the files and the delivery's checksum lists, and store nothing.
        receipt: An .html or .csv file to write. Empty for one in the archive's reports/ folder.
        collection: The collection for each item whose row names none.
        audience: Whom each item is for. Empty for the audience of its collection, or else access.default_audience.
    """

    folder: str
    sheet: str | None = None
    dry_run: bool = False
    receipt: str | None = None
    collection: str | None = None
    audience: Audience | None = None

    def needs(self) -> Permission:
        return choosing_an_audience(self.audience, self.permission)

    def run_name(self) -> str:
        return f"batch {Path(self.folder).name}"


class ImportArchivematica(
    Operation[BatchResult],
    name="import-archivematica",
    role="admin",
    flow="importing.import_archivematica",
    size="many items",
    places="receipt",
):
    """Takes in every AIP of a Storage Service, and writes a receipt. Run again, it fetches only what has changed.

    Args:
        url: The Storage Service. Empty for the setting archivematica.url, which it must otherwise equal.
        user: Its user, whose API key is in the settings or their block. Empty for archivematica.user.
        dry_run: Say what is missing here, and download no AIP.
        receipt: An .html or .csv file to write. Empty for one in the archive's reports/ folder.
        collection: The collection for each AIP that this run stores.
        audience: Whom each is for. Empty for the audience of its collection, or else access.default_audience.
    """

    url: str | None = None
    user: str | None = None
    dry_run: bool = False
    receipt: str | None = None
    collection: str | None = None
    audience: Audience | None = None

    def __post_init__(self) -> None:
        if ":" in (self.user or ""):  # Archivematica's own clients write the key behind one.
            raise UsageError("Give the user's name alone. The key belongs in the settings.")
        vars(self)["url"] = service_url(self.url) if self.url and self.url.strip() else None
        super().__post_init__()

    @property
    def collection_id(self) -> str | None:
        return unless_blank(self.collection)

    def run_name(self) -> str:
        return "import from Archivematica"


class Edit(Operation[IngestResult], name="edit", role="archivist", flow="edit.edit", places="add"):
    """Changes an asset's fields or files, and keeps all else. Only new bytes are stored.

    Args:
        id: The external id or the asset id.
        fields: Such as {"creator": ["Broham, Ada"]}. Each replaces that field, and one without values is removed.
        add: For each path in the asset, the file or folder on the worker that goes there. It replaces what is there.
        remove: Paths of files or folders. They stay in the earlier versions.
        dry_run: Check the edit, and store nothing.
        of: The version and revision that you saw, such as v2r3. The edit is held if it clashes with a later change.
        move: For each file or folder, its new path. One that ends in a slash is the folder to put it into.
        paths: The files and folders that get the fields, in place of the whole.
    """

    id: str
    fields: dict[str, list[str]] | None = None
    add: dict[str, str] | None = None
    remove: list[str] | None = None
    dry_run: bool = False
    of: str | None = None
    move: dict[str, str] | None = None
    paths: list[str] | None = None

    def subjects(self) -> list[str]:
        """Edits of different fields and files do not undo each other."""
        fields = (f"{path}\n{name}" if path else name for path in self.paths or [""] for name in self.fields or ())
        parts = [] if self.dry_run else [*fields, *(self.add or ()), *(self.remove or ()), *(self.move or ())]
        marks = [crc32(part.casefold().encode()) for part in parts[:_MAX_PARTS]]
        return [f"{id}#{mark:x}" for id in super().subjects() for mark in marks or [0]]

    def yields_to_a_later_one(self) -> bool:
        return not (self.of or self.dry_run)

    def run_name(self) -> str:
        return f"edit {self.id}"


class EditSheet(
    Operation[BatchResult],
    name="edit-sheet",
    role="archivist",
    flow="sheets.edit_sheet",
    size="many items",
    places="sheet",
):
    """Applies what was changed in a sheet. A changed row is held if its asset has changed since the export.

    Args:
        sheet: A CSV, XLSX or ODS file on the worker, with a row for each asset.
        dry_run: Check the rows, and store nothing.
    """

    sheet: str
    dry_run: bool = False

    def managed(self) -> list[str | None]:
        return []

    def run_name(self) -> str:
        return f"edit from {Path(self.sheet).name}"


class ExportSheet(
    Operation[ExportedSheet], name="export-sheet", role="archivist", flow="sheets.export_sheet", places="output"
):
    """Writes the fields of assets to a sheet, to be changed and sent back.

    Args:
        output: A new .csv or .xlsx file on the worker.
        ids: External ids or asset ids.
        query: A search, whose assets are exported too. * finds all.
        collection: Search only in and below this collection.
    """

    output: str
    ids: list[str] | None = None
    query: str | None = None
    collection: str | None = None

    def managed(self) -> list[str | None]:
        return []

    def run_name(self) -> str:
        return f"export {Path(self.output).name}"


class Convert(Operation[BatchResult], name="convert", role="archivist", flow="convert.convert", size="many items"):
    """Adds a preservation copy beside each file of a format, as a new version. The originals stay.

    Args:
        format: An extension such as png, a PRONOM id such as fmt/11, or a MIME pattern such as image/*.
        to: tiff, flac, wav, ffv1 or pdf.
        ids: Assets or collections. Empty for all that have such a file.
        dry_run: Convert and check, and store nothing.
    """

    format: str
    to: str
    ids: list[str] | None = None
    dry_run: bool = False

    def managed(self) -> list[str | None]:
        return [*self.ids] if self.ids else [None]

    def run_name(self) -> str:
        return f"convert {self.format}"


def reason_for(override: str | None) -> str | None:
    """On one line. None if there is no override."""
    if override is not None and not override.strip():
        raise UsageError("An override needs a reason.")
    return override and one_line(override)


class Retrieve(
    Operation[RetrieveResult], name="retrieve", role="guest", flow="retriever.retrieve", queue="readers", places="to"
):
    """Hands out a verified copy of an asset.

    Args:
        id: The external id or the asset id.
        type: asset is the files and METS; fullmetadata the METS alone; checkconsistency a verdict;
            simple_retrieve one stored AIP; retrieveall every version as stored.
        format: How an asset is packed.
        version: Empty for the latest.
        revision: Of that version's metadata. Empty for the latest.
        file: The path of one file or folder to deliver instead of the whole asset.
        to: A folder on the worker, or s3://bucket/prefix. Empty for the archive's download area.
        range: Just these bytes of the file, counted from 0, such as 1000-1999.
        premis: Add the history of the asset to its DIP, as premis.xml.
        override: An archivist's reason for retrieving what is restricted. It is logged.
    """

    id: str
    type: RequestType = "asset"
    format: DipFormat = "zip"
    version: int | None = None
    revision: int | None = None
    file: str | None = None
    to: str | None = None
    range: str | None = None
    premis: bool = False
    override: str | None = None

    def needs(self) -> Permission:
        return self.permission if self.override is None else _OVERRIDE

    def run_name(self) -> str:
        return f"retrieve {self.id}"


class Export(
    Operation[Table[ExportResult]],
    name="export",
    role="archivist",
    flow="export.export",
    size="many items",
    places="to",
):
    """Writes an asset, a collection or the archive as E-ARK packages. Run again, it writes only what has changed.

    Args:
        id: The collection, with all in and below it, or one asset. None for the whole archive.
        to: A folder that all workers see: new, empty, or that of an earlier export of the same.
        override: An archivist's reason for exporting what is restricted. It is logged.
    """

    id: str | None
    to: str
    override: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        reason_for(self.override)

    def run_name(self) -> str:
        return "export the whole archive" if self.id is None else f"export {self.id}"


class Review(Operation[IngestResult], name="review", role="archivist", flow="review.review"):
    """Accepts or rejects a SIP that is held for review.

    Args:
        ingest: The ingest id from the held run's report, or its first few characters.
        decision: An accepted SIP is checked again and stored. A rejected one goes to quarantine.
        by: For whom you decide. Prefect cannot tell who starts a run, so this is recorded only as a remark.
        reason: Why. This goes into the AIP's provenance, or into the rejection's report.
        seen: The mark that the list of held SIPs gave. With it, you decide only on the reasons that you saw there.
    """

    ingest: str
    decision: Literal["accept", "reject"]
    by: str = ""
    reason: str = ""
    seen: str | None = None

    def managed(self) -> list[str | None]:
        return []

    def run_name(self) -> str:
        return f"{self.decision} {self.ingest}"


class TakeBack(Operation[IngestResult], name="take-back", role="depositor", flow="review.take_back"):
    """Takes back a SIP of one's own that is held for review. It goes to quarantine.

    Args:
        ingest: The ingest id, or its first few characters.
    """

    ingest: str

    def run_name(self) -> str:
        return f"take back {self.ingest}"


class RequestDeletion(
    Operation[DeletionResult], name="request-deletion", role="archivist", flow="deletion.request_deletion"
):
    """Withdraws assets, a file or a folder from search and delivery, until its deletion is approved or cancelled.

    Args:
        id: The external id or the asset id.
        reason: Why. It is kept for ever, so it should not repeat what is to be deleted.
        file: The path of one file or folder, which is then deleted from every version. Empty for the whole asset.
        field: A field whose earlier values are to be erased: the asset's, or with a file, its own. Nothing else goes.
        more_ids: Further assets that the same request covers.
        more_files: Further files and folders that it covers.
    """

    id: str
    reason: str
    file: str | None = None
    field: str | None = None
    more_ids: list[str] | None = None
    more_files: list[str] | None = None

    @property
    def ids(self) -> list[str]:
        return [self.id, *(self.more_ids or ())]

    def subjects(self) -> list[str]:
        return [one for either_id in self.ids for one in candidates(either_id)]

    def managed(self) -> list[str | None]:
        return [*self.ids]

    def run_name(self) -> str:
        return "request a deletion"


class ApproveDeletion(
    Operation[DeletionResult], name="approve-deletion", role="archivist", flow="deletion.approve_deletion"
):
    """Erases what a request has withdrawn, for good. A run that Prefect starts cannot be the second person.

    Args:
        request: The request's id, or its first few characters.
        seen: The mark that the list of requests gave. With it, no restriction that has come since is passed over.
    """

    request: str
    seen: str | None = None

    def managed(self) -> list[str | None]:
        return []

    def run_name(self) -> str:
        return f"approve {self.request}"


class CancelDeletion(
    Operation[DeletionResult], name="cancel-deletion", role="archivist", flow="deletion.cancel_deletion"
):
    """Ends a request for deletion, and makes what it withdrew available again.

    Args:
        request: The request's id, or its first few characters.
    """

    request: str

    def managed(self) -> list[str | None]:
        return []

    def run_name(self) -> str:
        return f"cancel {self.request}"


class SetRole(Operation[UserChange], name="set-role", role="admin", flow="users.set_role"):
    """Gives an account another role.

    Args:
        name: The account to change.
        role: Each role may do all that those before it may.
    """

    name: str
    role: Role

    def subjects(self) -> list[str]:
        return [person_named(self.name)]

    def yields_to_a_later_one(self) -> bool:
        return True

    def run_name(self) -> str:
        return f"set the role of {self.name}"


class OpenInbox(Operation[UserChange], name="open-inbox", role="admin", flow="users.open_inbox"):
    """Gives an account an inbox of its own. What arrives there is deposited as that account.

    Args:
        name: The producer's account.
        collection: Where its new assets go. Empty for none, or for the only one that it has a grant on.
    """

    name: str
    collection: str | None = None

    def run_name(self) -> str:
        return f"open an inbox for {self.name}"


class RemoveUser(Operation[UserChange], name="remove-user", role="admin", flow="users.remove_user"):
    """Removes an account. Its token and password end at once.

    Args:
        name: The account to remove.
    """

    name: str

    def run_name(self) -> str:
        return f"remove {self.name}"


class AddGrant(Operation[Grant], name="add-grant", role="archivist", flow="grants.add_grant"):
    """Gives an account or a group a role on one collection or asset, and on all below it.

    Args:
        who: An account, or group:NAME.
        id: The collection or the asset.
        role: A reader's grant opens what is for staff.
        until: Its last day, in UTC. Empty for no end.
        restricted: Also open what is restricted today. That needs a last day and a reason.
        reason: Why. The log keeps it.
    """

    who: str
    id: str
    role: GrantedRole
    until: date | None = None
    restricted: bool = False
    reason: str = ""

    def run_name(self) -> str:
        return f"grant on {self.id}"


class RevokeGrant(Operation[Grant], name="revoke-grant", role="archivist", flow="grants.revoke_grant"):
    """Ends a grant at once.

    Args:
        grant: Its id, or the first few characters of that.
    """

    grant: str

    def managed(self) -> list[str | None]:
        return []

    def run_name(self) -> str:
        return f"revoke {self.grant}"


class AddCollection(Operation[CurationResult], name="add-collection", role="archivist", flow="curation.add_collection"):
    """Adds a collection, or gives one that exists a new title.

    Args:
        id: Its id, which no asset may have.
        title: Its title.
        parent: The collection that it lies in. Empty for none.
        retitle: Give a collection that has this id the title. Otherwise an id in use is refused.
        audience: Whom it is for. Empty for the audience of its collection, or else access.default_audience.
    """

    id: str
    title: str
    parent: str | None = None
    retitle: bool = True
    audience: Audience | None = None

    def yields_to_a_later_one(self) -> bool:
        return True

    def managed(self) -> list[str | None]:
        return []

    def run_name(self) -> str:
        return f"add collection {self.id}"


class Move(Operation[CurationResult], name="move", role="archivist", flow="curation.move"):
    """Puts an asset or a collection into a collection. That one's restrictions then apply to it, and its audience.

    Args:
        id: The asset or the collection to move.
        to: The collection. Empty to take it out of any.
    """

    id: str
    to: str | None = None

    def yields_to_a_later_one(self) -> bool:
        return True

    def managed(self) -> list[str | None]:
        return [self.id, self.to]

    def run_name(self) -> str:
        return f"move {self.id}"


class Restrict(Operation[CurationResult], name="restrict", role="archivist", flow="curation.restrict"):
    """Restricts an asset, a collection, a folder or a file, or lifts its restrictions.

    Args:
        id: The asset or the collection.
        reason: Why. Only staff read it, and the log keeps it.
        until: The last day of the restriction, in UTC. Empty for no end.
        lift: End a restriction of its own, whether a command or a SIP has set it. Of several, say which.
        which: The id of the restriction to lift, as `show` gives it. Part several by spaces or commas.
        all: Lift all of its own restrictions.
        path: Only this file or folder. Empty for the whole.
        hide: Hide the names and the description too, from all but staff.
        more_paths: Further files and folders. Each gets a restriction of its own.
    """

    id: str
    reason: str = ""
    until: date | None = None
    lift: bool = False
    which: str | None = None
    all: bool = False
    path: str | None = None
    hide: bool = False
    more_paths: list[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.which is not None and not self.restriction_ids:
            raise UsageError("Give the id of the restriction to lift.")

    @property
    def restriction_ids(self) -> list[str]:
        return [printable(one) for one in (self.which or "").replace(",", " ").lower().split()]

    def yields_to_a_later_one(self) -> bool:
        return self.lift and not self.which

    def run_name(self) -> str:
        return f"restrict {self.id}"


class SetLegalHold(Operation[CurationResult], name="legal-hold", role="archivist", flow="curation.legal_hold"):
    """Refuses every deletion in and below an asset or a collection, or ends such a hold.

    Args:
        id: The asset or the collection.
        reason: Why. Only staff read it, and the log keeps it.
        lift: End its hold. That takes a second person, which a run that Prefect starts cannot be.
        which: The id of the hold to end, where it has several.
    """

    id: str
    reason: str = ""
    lift: bool = False
    which: str | None = None

    def yields_to_a_later_one(self) -> bool:
        return self.lift and not self.which

    def run_name(self) -> str:
        return f"legal hold on {self.id}"


class Retain(Operation[CurationResult], name="retain", role="archivist", flow="curation.retain"):
    """Refuses every deletion in and below an asset or a collection through a day, after which it falls due.

    Args:
        id: The asset or the collection.
        until: The last day on which it must be kept, in UTC.
        reason: Why. Only staff read it, and the log keeps it.
        lift: Take its own retention date away.
    """

    id: str
    until: date | None = None
    reason: str = ""
    lift: bool = False

    def yields_to_a_later_one(self) -> bool:
        return True

    def run_name(self) -> str:
        return f"retain {self.id}"


class LoadFromInbox(
    Operation[IngestResult],
    name="inbox",
    role="depositor",
    flow="inbox.load_from_inbox",
    flow_name="load-sip",
    size="no job",
):
    """Loads a SIP that is in the archive's care. The inbox starts these runs, and Retry or Resume repeats one.

    Args:
        ingest: Its ingest id.
        name: The SIP's name, for the run's.
        id: Its external id, by which a deletion finds this run.
    """

    ingest: str
    name: str = ""
    id: str | None = None

    def needs(self) -> Permission:
        return evolve(self.permission, by_grant=False)

    def run_name(self) -> str:
        return self.name or self.ingest


class Part(Operation[int], name="part", role="guest", flow="part.part", queue="parts", size="no job"):
    """Takes items of a job until none is left. The job's own run starts these.

    Args:
        job: The job's id.
    """

    job: str

    def run_name(self) -> str:
        return f"part of job {self.job[:8]}"


class SweepInbox(
    Operation[int],
    name="sweep-inbox",
    role="depositor",
    flow="scheduled.sweep_inbox",
    schedule="* * * * *",
    size="no job",
):
    """Loads the SIPs in the inbox, each as a flow run of its own, and sends callbacks that are due."""

    def needs(self) -> Permission:
        return evolve(self.permission, by_grant=False)

    def run_name(self) -> str:
        return "sweep"


class Purge(
    Operation[dict[str, int]],
    name="purge",
    role="archivist",
    flow="scheduled.purge",
    schedule="20 */6 * * *",
    size="no job",
):
    """Removes expired DIPs, the work folders of dead runs, and old flow runs. It never touches a SIP or an asset."""


class Audit(
    Operation[Table[AuditResult]],
    name="audit",
    role="archivist",
    flow="audit.audit",
    schedule="0 2 * * *",
    size="many items",
):
    """Reads every copy of the longest-unchecked assets, and repairs what is damaged from a good copy or parity.

    Args:
        ids: Assets, or collections with all below them. Empty for the longest-unchecked assets, within the budget.
        all: Check every asset in the catalogue and in storage.
        max_seconds: Start no further asset after this time. Empty for the setting audit.max_seconds.
        max_bytes: Start no further asset after reading this much. Empty for the setting audit.max_bytes.
        recalled: Only the assets whose cold files this job has waited for. gumleaf sets it by itself.
    """

    ids: list[str] | None = None
    all: bool = False
    max_seconds: float | None = None
    max_bytes: int | None = None
    recalled: bool = False

    def budget(self, usual: AuditSettings) -> tuple[float | None, int | None]:
        return (None, None) if self.recalled else _budget(self, usual)

    def managed(self) -> list[str | None]:
        return [*self.ids] if self.ids and not (self.all or self.recalled) else [None]

    def run_name(self) -> str:
        return " ".join(
            ["audit", *(["what is recalled"] if self.recalled else ["all"] if self.all else self.ids or ())]
        )


class Replicate(
    Operation[Table[ReplicationResult]],
    name="replicate",
    role="archivist",
    flow="replicate.replicate",
    schedule="40 * * * *",
    size="many items",
):
    """Fills and verifies the late locations, and moves large files of the cold ones to their archive class."""

    def needs(self) -> Permission:
        return evolve(self.permission, by_grant=False)


class Recall(Operation[RecallResult], name="recall", role="admin", flow="recall.recall", size="many items"):
    """Asks for every cold file of a location. A job then fills the other locations, as the files come.

    Args:
        location: An s3:// URL from storage.locations.
        dry_run: Only say how much it is.
    """

    location: str
    dry_run: bool = True

    def run_name(self) -> str:
        return "size a recall" if self.dry_run else "recall a location"


class Examine(
    Operation[Table[ExamineResult]],
    name="examine",
    role="archivist",
    flow="examine.examine",
    schedule="0 4 * * *",
    size="many items",
):
    """Scans, identifies and validates stored files again, and indexes their text.

    Args:
        ids: Assets or collections. Empty for the assets that today's tools have not seen, within the budget.
        all: Examine every asset.
        max_seconds: Start no further asset after this time. Empty for the setting examine.max_seconds.
        max_bytes: Start no further asset after reading this much. Empty for the setting examine.max_bytes.
    """

    ids: list[str] | None = None
    all: bool = False
    max_seconds: float | None = None
    max_bytes: int | None = None

    def budget(self, usual: ExamineSettings) -> tuple[float | None, int | None]:
        return _budget(self, usual)

    def managed(self) -> list[str | None]:
        return [*self.ids] if self.ids and not self.all else [None]

    def run_name(self) -> str:
        return " ".join(["examine", *(["all"] if self.all else self.ids or ())])


def _budget(order: Audit | Examine, usual: AuditSettings | ExamineSettings) -> tuple[float | None, int | None]:
    """In seconds and bytes. That of the settings is not for assets that are named, nor for all."""
    if order.ids or order.all:
        return order.max_seconds, order.max_bytes
    return (
        usual.max_seconds if order.max_seconds is None else order.max_seconds,
        usual.max_bytes if order.max_bytes is None else order.max_bytes,
    )


class PublishReport(
    Operation[str], name="report", role="archivist", flow="scheduled.report", schedule="0 6 * * 1", size="no job"
):
    """Publishes the archive's figures as an artifact."""


class Rebuild(Operation[RebuildResult], name="rebuild", role="admin", flow="rebuild.rebuild", size="many items"):
    """Restores the catalogue, the search index and the log from storage."""
