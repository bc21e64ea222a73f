"""A request for deletion, and what has become of it. Once approved, it is the tombstone."""

import hashlib
import re
import uuid
from bisect import bisect_left
from collections.abc import Iterable
from datetime import date, datetime
from typing import Literal

from attrs import field, frozen
from pydantic import BaseModel, ConfigDict, field_validator

from gumleaf.base.clock import EPOCH
from gumleaf.base.problems import Code, ContentError, Gone, Problem, rejection
from gumleaf.base.text import count
from gumleaf.model import names
from gumleaf.model.curation import Audience, AudienceSetting
from gumleaf.model.files import NO_BYTES, FileRecord
from gumleaf.model.log import LogEntry
from gumleaf.model.records import Event
from gumleaf.model.results import Value
from gumleaf.model.symlinks import named_by

GAP = "[deleted]"
"""Stands for a deleted file's name in an event. A METS that format 2 has rewritten has it in links too."""
DeletionOutcome = Literal["requested", "deleted", "pending", "cancelled", "refused", "not_found", "error"]
Scope = Literal["asset", "folder", "file", "selection", "field", "file_field"]


class Term(BaseModel):
    """A restriction on what was deleted, without its reason and without the name of its file."""

    model_config = ConfigDict(frozen=True)

    since: date | None
    until: date | None
    sha256: str = ""
    """Of the file. Empty for the whole asset."""
    hides: bool = False


class Deletion(BaseModel):
    """It is kept for ever, so it has no name and no text from what it is about.

    A mark stands for a file: the first 32 hex digits of the SHA-256 of its digest, `/` and its path in NFC. In place of
    a digest, a link has nothing, and a folder or a described file has `v` and the version's number. A value has the
    word `value`, and itself, with single spaces, in place of a path.
    """

    model_config = ConfigDict(frozen=True)

    request_id: str
    asset_id: str
    external_id: str
    path_sha256: str | None = None
    """Of the file's path, of the folder's with a slash at its end, or of `/field/NAME`. None for a whole asset."""
    more_sha256: tuple[str, ...] = ()
    """The same for the other files and folders of a selection, in sorted order."""
    is_of_a_folder: bool = False
    """Whether any of them is one."""
    moved_in: tuple[str, ...] = ()
    """The marks of the files and folders that lay elsewhere before they were moved to its paths, in sorted order."""
    moved_out: tuple[str, ...] = ()
    """The same for what lay at one of them, and was moved away. That is not its concern."""
    litter: tuple[str, ...] = ()
    """The marks of the litter that goes with its files and folders, in sorted order."""
    values: tuple[str, ...] = ()
    """The same for the earlier values of any field that name one of them that is hidden."""
    field: str | None = None
    """Whose earlier values are to go. It keeps those that it had in the revision `as_of`."""
    as_of: tuple[int, int] | None = None
    described: tuple[str, ...] = ()
    """The marks of the files and folders whose field that is, in sorted order. Empty for a field of the whole."""
    parts: int = 1
    """How many assets the request covers. Each has a record, whose id differs only in its last twelve digits."""
    digests: tuple[str, ...] = ()
    """Of what that file has been in any version, and of what was made from it, in sorted order. For a field, of the
    depositor's own files of description that have such a value."""
    version: int | None = None
    """The asset's latest when this was asked for. Format 2 does not say."""
    seen_until: datetime | None = None
    """No commit that its maker could see is later than this, by whatever clock that commit was dated. Format 2 goes by
    `decided_at`."""
    reason: str
    requested_by: str
    requester: str
    """The person, as far as gumleaf can tell. Empty where it cannot."""
    requested_at: datetime
    flow_run_id: str | None = None
    """Of the run that asked, whose parameters name the file."""
    state: Literal["requested", "approved", "cancelled"] = "requested"
    """Where witnesses differ, a decision outweighs an open request, and an approval a cancellation."""
    decided_by: str | None = None
    decided_at: datetime | None = None
    files: int = 0
    """How many names it has had, with its copies. Format 2 does not say."""
    terms: tuple[Term, ...] = ()
    """This and the next two are for the case that it is accepted again."""
    collection: str | None = None
    """That the asset was in."""
    audience: AudienceSetting | None = None
    """The asset's own."""
    known_to: Audience = "readers"
    """Who could know of it when it was deleted. Only they are told that it has been."""
    was_restricted: bool = False
    """Format 2 says only this of the terms."""

    @field_validator("digests")
    @classmethod
    def _sorted(cls, digests: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(digests))

    @property
    def is_of_the_whole(self) -> bool:
        return self.path_sha256 is None

    @property
    def request(self) -> str:
        """The id that people know it by."""
        return self.request_id if self.parts == 1 else id_of_part(self.request_id, 0)

    @property
    def id_of_its_last_entry(self) -> str:
        """In the log. It follows from the request, so the log has it once, however often the erasing is repeated."""
        return uuid.uuid5(uuid.NAMESPACE_URL, f"{self.request_id} deleted").hex

    @property
    def scope(self) -> Scope:
        if self.is_of_the_whole or self.field:
            return "file_field" if self.described else "field" if self.field else "asset"
        return "selection" if self.more_sha256 else "folder" if self.is_of_a_folder else "file"

    def describes(self, path: str, version: int) -> bool:
        return _is_among(mark_in(version, path), self.described)

    @property
    def all_terms(self) -> tuple[Term, ...]:
        unknown = (Term(since=None, until=None, sha256=digest) for digest in self.digests or [""])
        return tuple(unknown) if self.was_restricted else self.terms

    @property
    def until(self) -> datetime:
        """Nothing later than this is its concern."""
        return self.seen_until or self.decided_at or self.requested_at

    def has_seen(self, version: int, at: datetime) -> bool:
        """Whether a commit was there when this was asked for or decided. It never acts on any other."""
        return at <= self.until and (self.version is None or version <= self.version)

    def is_about(self, file: FileRecord) -> bool:
        """The same bytes may also have come beside the content. What is made from a file goes with it."""
        if any(self.covers(original.path, original.sha256, file.size) for original in file.made_from):
            return True
        if file.special:
            return any(self.covers(one.path, one.sha256, one.sha256 not in ("", NO_BYTES)) for one in named_by(file))
        if file.role == "provenance" and self.erases_litter(file.path, file.sha256):
            return True
        path = file.path if file.role == "content" else ""
        return file.role in ("content", "provenance") and self.covers(path, file.sha256, file.size)

    def covers(self, path: str, sha256: str, size: int) -> bool:
        """The same bytes under another name are the same file, renamed or copied. Empty files are not."""
        if self.is_of_the_whole or (size > 0 and _is_among(sha256, self.digests)):
            return True
        if self.erases_litter(path, sha256):
            return True
        is_there = self.names(path)
        moved = self.moved_out if is_there else self.moved_in
        # A link knows no bytes, and may name anything in a folder under its former name.
        folders = names.folders_above(path) if not (sha256 or is_there) else ()
        return is_there != bool(moved and any(_is_among(mark_of(one, sha256), moved) for one in (path, *folders)))

    def erases_litter(self, path: str, sha256: str) -> bool:
        return bool(self.litter) and _is_among(mark_of(path, sha256), self.litter)

    def erases_value(self, value: str) -> bool:
        return _is_among(mark_of_value(value), self.values)

    def names(self, path: str) -> bool:
        """Whether this is a path that was asked for, or lies in such a folder."""
        return any(map(self.is_named, (path, *names.folders_above(path)) if self.is_of_a_folder else [path]))

    def is_named(self, path: str) -> bool:
        return (digest := hidden(path)) == self.path_sha256 or _is_among(digest, self.more_sha256)

    def covers_folder(self, path: str, version: int) -> bool:
        """Its path ends in a slash. In another version, another folder may have had that."""
        for folder in names.folders_above(path) if self.is_of_a_folder else ():
            if _is_among(mark := mark_in(version, folder), self.moved_out):
                return False
            if _is_among(mark, self.moved_in) or self.is_named(folder):
                return True
        return False

    def event(self, *, with_reason: bool) -> Event:
        """For the asset's history, once it is approved."""
        what = "The asset was deleted"
        if self.field:
            what = f"This erased the earlier values of the field {self.field}" + " in some files or folders" * bool(
                self.described
            )
        elif not self.is_of_the_whole:
            files = count(self.files, "file") if self.files else "a file"
            what = f"This took {files} out of every version before it, which earlier events still count"
        detail = f"{what}. {self.requested_by} asked, in request {self.request_id[:8]}"
        detail += f": {self.reason}" if with_reason else "."
        at, by = self.decided_at or self.requested_at, self.decided_by or ""
        return Event(type="deletion", at=at, outcome="success", detail=detail, agent=by, agent_type="person")

    def log_entry(self, outcome: str, actor: str) -> LogEntry:
        what = "the asset" if self.is_of_the_whole else f"one {self.scope}"
        if self.field:
            what = f"the earlier values of {self.field}" + " in some files or folders" * bool(self.described)
        detail = f"Request {self.request_id}, for {what}: {self.reason}"
        return LogEntry(type="deletion", outcome=outcome, external_id=self.external_id, actor=actor, detail=detail)


def id_of_part(request_id: str, number: int) -> str:
    return f"{request_id[:24]}{number:012x}"


def _is_among(digest: str, digests: tuple[str, ...]) -> bool:
    """They are sorted, and a folder has thousands."""
    return digests[(at := bisect_left(digests, digest)) : at + 1] == (digest,)


def settled(accounts: Iterable[Deletion]) -> list[Deletion]:
    """The one true state of each request, oldest first, from what any number of witnesses say.

    A decision outweighs an open request. An approval outweighs a cancellation, since it may have been carried out.
    """

    def weight(one: Deletion) -> tuple[int, float]:
        return ("requested", "cancelled", "approved").index(one.state), -(one.decided_at or EPOCH).timestamp()

    latest = {one.request_id: one for one in sorted(accounts, key=weight)}
    return sorted(latest.values(), key=lambda one: one.requested_at)


def hidden(path: str) -> str:
    """A digest that stands for the path where its name must not be kept."""
    return hashlib.sha256(names.nfc(path).encode(errors="replace")).hexdigest()


def mark_of(path: str, sha256: str) -> str:
    """Stands for these bytes at this path."""
    return hidden(f"{sha256}/{path}")[:32]


def mark_in(version: int, path: str) -> str:
    """Stands for what has this path in that version."""
    return mark_of(path, f"v{version}")


def mark_of_value(value: str) -> str:
    """As it was typed, it may have had other white space than a METS gives."""
    return mark_of(" ".join(value.split()), "value")


def without_names(text: str, paths: Iterable[str]) -> str:
    """For gumleaf's own sentences, such as those of events. A deletion never changes a description for a name."""
    for path in sorted(paths, key=len, reverse=True):
        text = re.sub(names.as_a_word(path), GAP, text)
    return text


def refused(message: str) -> ContentError:
    return rejection(Code.DELETION_REFUSED, message)


def deleted_error(deletion: Deletion) -> Gone:
    message = f"This was deleted on {deletion.decided_at:%Y-%m-%d}, by request {deletion.request_id[:8]}."
    return Gone([Problem(Code.DELETED, "", message)])


def withdrawn_error(deletion: Deletion, what: str, advice: str = "") -> Gone:
    end = "decided" if deletion.state == "requested" else "carried out"
    message = f"{what} is withdrawn, until request {deletion.request_id[:8]} for its deletion is {end}.{advice}"
    return Gone([Problem(Code.WITHDRAWN, "", message)])


@frozen(kw_only=True)
class DeletionResult(Value):
    request_id: str | None = None
    outcome: DeletionOutcome
    external_id: str | None = None
    """The first of `external_ids`."""
    external_ids: list[str] = field(factory=list)
    scope: Scope | None = None
    files: list[str] = field(factory=list)
    """The names of the files, for as long as the archive has them. Of several assets, each follows its asset's id."""
    file_count: int = 0
    erased_field: str | None = None
    values: list[str] = field(factory=list)
    """The earlier values that go, for as long as the archive has them."""
    restrictions: list[str] = field(factory=list)
    """While it is requested: every restriction, legal hold and retention date on what it covers."""
    seen: str = ""
    """Stands for those. An approval that names it is refused once there are others."""
    cannot_approve: str = ""
    """Why the asker cannot, while it is requested."""
    may_cancel: bool = False
    reason: str = ""
    requested_by: str | None = None
    requested_at: datetime | None = None
    decided_by: str | None = None
    decided_at: datetime | None = None
    erased: list[str] = field(factory=list)
    """The locations in which gumleaf has looked again, and found nothing of it."""
    pending: list[str] = field(factory=list)
    out_of_reach: list[str] = field(factory=list)
    problems: list[Problem] = field(factory=list)
    flow_run_id: str | None = None
