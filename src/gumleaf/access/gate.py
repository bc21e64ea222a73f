"""The one gate for stored content: DIPs, single files and previews. It asks the policy, and words its refusals."""

from datetime import date
from itertools import chain

from attrs import define, evolve, field, frozen

from gumleaf import policy
from gumleaf.access import obstacles
from gumleaf.access import source as sources
from gumleaf.access.stored_rights import StoredRights
from gumleaf.aip import salvage
from gumleaf.auditlog import log
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, ContentError, Damage, Gone, Problem, Restricted, UnknownAsset, unknown
from gumleaf.base.spill import Spool
from gumleaf.base.streams import sha256
from gumleaf.catalogue import lookup
from gumleaf.model.actions import Action
from gumleaf.model.curation import BY_COMMAND, Restriction
from gumleaf.model.files import FileRecord
from gumleaf.model.log import LogEntry
from gumleaf.operations import Retrieve
from gumleaf.policy import Principal, Target
from gumleaf.preservation.stored_curation import UNREADABLE
from gumleaf.repository import Repository

IN_PLACE_OF_THE_UNREADABLE = Restriction(key=f"{BY_COMMAND}unreadable", reason=UNREADABLE, hides=True)
"""What a DIP takes along when an override has got past damage."""
_AS_STORED = ("retrieveall", "simple_retrieve")
_UNKNOWN = "Its restrictions cannot be read, so nothing is delivered. An archivist can audit it, or override this."
_FOR_STAFF = "The history of an asset, and the form in which it is stored, are for staff."
_NO_SUCH_VERSION = "There is no such version or revision. Ask for the latest."


@frozen(kw_only=True, repr=False)
class Admission:
    """What may be handed out."""

    files: Spool[FileRecord] | None = None
    """None where nothing that was asked for is left out."""
    left_out: Spool[str] = field(factory=Spool)
    """The paths of the others. Nothing that is handed out may name them."""
    warnings: Spool[Problem] = field(factory=Spool)
    """About those of them that the asker may know of."""
    restrictions: Spool[Restriction] = field(factory=Spool)
    """Those that a DIP takes along."""
    is_overridden: bool = False
    closes: date | None = None
    """The day on which a restriction starts that covers any of it."""
    extent: str = ""
    """Equal for two admissions that hand out the same."""

    @property
    def has_the_stored_mets(self) -> bool:
        return self.files is None

    @property
    def label(self) -> str:
        """A DIP that waits is handed out only under an equal one, so no override goes unlogged."""
        return f"{self.extent} {self.is_overridden}"


@define(repr=False)
class _Part:
    """Of the files that are asked for, those that one person may have."""

    kept: Spool[FileRecord] = field(factory=Spool)
    restrictions: Spool[Restriction] = field(factory=Spool)
    left_out: Spool[str] = field(factory=Spool)
    closed: Spool[Problem] = field(factory=Spool)
    withdrawn: Spool[FileRecord] = field(factory=Spool)
    has_content: bool = False

    @property
    def is_nothing(self) -> bool:
        return bool(self.left_out) and not self.has_content

    def add(self, who: Principal, file: FileRecord, target: Target, *, only_its_name: bool) -> None:
        is_content, is_seen = file.role == "content", policy.allows(who, Action.SEE_FILE, target)
        problems = obstacles.to_a_file(who, file.path, target) if is_seen and not only_its_name else []
        if is_seen and not problems:
            self.kept.append(file)
            digest = file.sha256 if file.size else ""  # Each names this file, since its twin's name may be hidden.
            self.restrictions.extend(
                evolve(one, path=file.path, sha256=digest) for one in target.file_restrictions if is_content
            )
            self.has_content |= is_content
            return
        self.closed.extend(problems if is_content else ())
        self.left_out.append(file.path if is_content else f"{file.path}/")
        if not is_seen and policy.allows(who, Action.SEE_FILE, evolve(target, file_is_withdrawn=False)):
            self.withdrawn.append(file)


class Gate:
    def __init__(self, repository: Repository, who: Principal, order: Retrieve, *, is_an_export: bool = False) -> None:
        """Raises unless the asset is there, and this person may know of it.

        An export is all or nothing, and may be of a collection. Its records can name files of any version.
        """
        self._repository, self._who, self._order, self._is_an_export = repository, who, order, is_an_export
        may_mend = order.type != "checkconsistency"  # That asks about what is stored, not what can be made of it.
        try:
            self.source = sources.pin(repository, order.id, order.version, order.revision, may_mend=may_mend)
        except ContentError as error:
            raise self._as_far_as_known(error) from None
        self._rights = StoredRights(repository, self.source)
        self._require_that_it_is_known()
        self._located: FileRecord | Spool[FileRecord] | None = None

    @property
    def is_for_them(self) -> bool:
        """Whether they may see this version and revision."""
        return self._allows(Action.SEE_FILE)

    @property
    def rights(self) -> StoredRights:
        """As they were last read."""
        return self._rights

    @property
    def offers_masters(self) -> bool:
        return self._rights.whole.offers_masters

    def admit(self) -> Admission:
        """Raises unless something may be handed out. An override is in the log before this returns."""
        admission = self.decide()
        if admission.is_overridden:
            self._log_the_override()
        return admission

    def admit_again(self, earlier: Admission) -> Admission:
        """Just before the delivery, since its rights may have changed during the work."""
        self._rights = StoredRights(self._repository, self.source, self._rights)
        self._require_that_it_is_known()
        if not self.is_for_them or (admission := self.decide()).extent != earlier.extent:
            raise Gone([Problem(Code.WITHDRAWN, "", "The asset has changed meanwhile. Ask for it again.")])
        if admission.is_overridden and not earlier.is_overridden:
            self._log_the_override()
        return admission

    def decide(self) -> Admission:
        order, rights = self._order, self._rights
        rights.withdrawals.require_the_asset()
        rights.withdrawals.require_none_since(self.source.reader.history)
        if not self.is_for_them:
            raise unknown(_NO_SUCH_VERSION)
        if (order.premis or order.type not in ("asset", "fullmetadata")) and not self._allows(Action.SEE_HISTORY):
            raise Restricted([Problem(Code.RESTRICTED, "", _FOR_STAFF)])
        if (
            rights.own.is_collection
            and order.type == "asset"
            and not self._is_an_export
            and not self.source.reader.record(self.source.commit).files
        ):
            raise unknown(f"{self.source.external_id} is a collection. `gumleaf search --collection` lists its assets.")
        self._require_that_nothing_is_withdrawn()
        try:
            admission = self._without_an_override()
        except (Restricted, Damage) as error:
            if order.override and self._allows(Action.OVERRIDE):
                unreadable = [IN_PLACE_OF_THE_UNREADABLE] if rights.damage else []
                admission = Admission(restrictions=Spool(chain(rights.standing(), unreadable)), is_overridden=True)
            elif isinstance(error, Damage):
                raise self._as_far_as_known(Damage([*error.problems, Problem(Code.RESTRICTED, "", _UNKNOWN)])) from None
            else:
                raise
        about = self.source.asset_id, *self.source.commit.place, order.type, order.file, admission.has_the_stored_mets
        return evolve(admission, extent=sha256(ascii(one).encode() for one in chain([about], admission.left_out)))

    def located(self) -> FileRecord | Spool[FileRecord]:
        """The file, or all in the folder, that is asked for."""
        path = self._order.file or ""
        if self._located is None:
            self._located = sources.locate(self._repository, self.source, path)
        if self._located is None:
            self._rights.withdrawals.require_not_deleted(path, policy.visible(self._who).knows_of)
            raise self._no_such_file()
        return self._located

    def _files_asked_for(self) -> Spool[FileRecord]:
        asked = salvage.files(self.source.reader, self.source.commit) if self._order.file is None else self.located()
        return Spool([asked]) if isinstance(asked, FileRecord) else asked

    def _require_that_nothing_is_withdrawn(self) -> None:
        """No override gets past this. Whoever has none gets the other files instead."""
        withdrawals = self._rights.withdrawals
        if not self._rights.whole.is_current:
            withdrawals.require_earlier_values()
        if withdrawals.requested and self._order.type != "checkconsistency" and self._allows(Action.OVERRIDE):
            is_of_all = self._is_an_export or self._order.type in _AS_STORED
            withdrawals.require_files(None if is_of_all else self._files_asked_for())

    def _without_an_override(self) -> Admission:
        order, rights, source = self._order, self._rights, self.source
        if rights.damage:
            raise rights.damage
        is_staff = self._allows(Action.SEE_HISTORY)
        if order.file is not None and not is_staff:
            self.located()  # A file that never was is answered as one that is hidden, whatever else is in the way.
        needs_its_own_mets = not is_staff and order.file is None and rights.is_redacted
        closed = Spool(obstacles.to_the_whole(self._who, rights.whole))
        admission = Admission(restrictions=Spool(one for _, one in rights.whole.restrictions))
        if order.type == "retrieveall" or (order.type in _AS_STORED and len(source.reader.tars(source.commit)) > 1):
            for path, target in rights.of_its_tars(of_all_versions=order.type == "retrieveall"):
                closed.extend(obstacles.to_a_file(self._who, path, target))
        elif order.type != "checkconsistency" and (rights.differ_by_file or needs_its_own_mets):
            part = self._sorted_out()
            admission.restrictions.extend(part.restrictions)
            # Staff can have all by an override, so they never get less than they have asked for.
            if self._allows(Action.OVERRIDE) or part.is_nothing:
                closed.extend(part.closed)
            elif part.left_out or needs_its_own_mets:
                part.left_out.extend(rights.concealed_paths() if needs_its_own_mets else ())
                admission = evolve(admission, files=part.kept, left_out=part.left_out, warnings=part.closed)
        if self._is_an_export and not closed:
            for one in rights.on_files:
                closed.extend(obstacles.to_a_file(self._who, one.path, evolve(rights.whole, file_restrictions=[one])))
        if closed:
            raise Restricted(closed)
        starts = (one.since for one in admission.restrictions if one.since and not one.is_in_force(now().date()))
        without_reasons = (evolve(one, reason="Restricted") for one in admission.restrictions)
        taken_along = Spool(rights.standing() if is_staff else without_reasons)
        return evolve(admission, closes=min(starts, default=None), restrictions=taken_along)

    def _sorted_out(self) -> "_Part":
        """Raises where a withdrawn file is in the way, or where they may know of none of the files."""
        order, rights, part = self._order, self._rights, _Part()
        for file, target in rights.of_each(self._files_asked_for()):
            part.add(self._who, file, target, only_its_name=order.type == "fullmetadata")
        part.has_content |= order.type == "fullmetadata"
        if part.is_nothing and not part.closed:
            rights.withdrawals.require_files(part.withdrawn)
            raise self._no_such_file()
        return part

    def _allows(self, action: Action) -> bool:
        return policy.allows(self._who, action, self._rights.whole)

    def _require_that_it_is_known(self) -> None:
        if not self._allows(Action.KNOW):
            raise (
                self._as_far_as_known(self._rights.damage)
                if self._rights.damage
                else sources.no_such_asset(self._order.id)
            )

    def _as_far_as_known(self, error: ContentError) -> ContentError:
        """Where storage could not say who may know of the asset, the catalogue does. Details are for staff."""
        if policy.is_staff(self._who):
            return error
        try:
            with self._repository.catalogue.reading() as connection:
                lookup.asset(connection, policy.visible(self._who), self._order.id)
        except UnknownAsset:
            return sources.no_such_asset(self._order.id)
        except Gone as gone:
            return gone
        if isinstance(error, Damage):
            return Damage(
                [Problem(Code.COPY_DAMAGED, "", "Damage keeps this from being delivered. Tell an archivist.")]
            )
        return unknown(_NO_SUCH_VERSION)

    def _no_such_file(self) -> UnknownAsset:
        message = f"Version {self.source.commit.version} has no such file or folder. `gumleaf show` lists its files."
        return (
            unknown(message, self._order.file)
            if self._order.file is not None
            else unknown("It has no files to hand out.")
        )

    def _log_the_override(self) -> None:
        commit, order = self.source.commit, self._order
        type_ = "export" if self._is_an_export else order.type
        detail = f"Version {commit.version}, revision {commit.revision}, {type_}: {order.override}"
        entry = LogEntry(type="override", outcome="granted", external_id=self.source.external_id, actor=self._who.name)
        log.record(self._repository, evolve(entry, detail=detail))
