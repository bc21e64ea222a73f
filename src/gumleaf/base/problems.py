"""Problem codes, and the two families of errors: the package is at fault, or the system is."""

import errno
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from itertools import islice
from pathlib import Path

from attrs import field, frozen

from gumleaf.base.spill import Spool
from gumleaf.base.stopping import Stopped
from gumleaf.base.text import printable

MAX_LISTED = 1000
_MAX_CHARACTERS = 4000


class Code(StrEnum):
    """Stable codes. `docs/reference/problems.md` explains each."""

    # The container
    SIP_NOT_FOUND = "sip-not-found"
    SIP_UNREADABLE = "sip-unreadable"
    UNKNOWN_CONTAINER = "unknown-container"
    CONTAINER_TRUNCATED = "container-truncated"
    CONTAINER_DAMAGED = "container-damaged"
    CONTAINER_ENCRYPTED = "container-encrypted"
    UNSUPPORTED_COMPRESSION = "unsupported-compression"
    UNSAFE_PATH = "unsafe-path"
    LINK_OR_DEVICE = "link-or-device"
    REPEATED_NAME = "repeated-name"
    UNICODE_TWINS = "unicode-twins"
    CASE_TWINS = "case-twins"
    NAME_NOT_UTF8 = "name-not-utf8"
    NAME_TOO_LONG = "name-too-long"
    TOO_MANY_BYTES = "too-many-bytes"
    TOO_MANY_FILES = "too-many-files"
    TOO_DEEP = "too-deep"
    METS_TOO_LARGE = "mets-too-large"
    # Metadata
    XML_MALFORMED = "xml-malformed"
    XML_ENTITIES = "xml-entities"
    METS_INVALID = "mets-invalid"
    LMER_INVALID = "lmer-invalid"
    SCHEMA_INVALID = "schema-invalid"
    BAG_INVALID = "bag-invalid"
    BAG_IRREGULAR = "bag-irregular"
    ID_MISSING = "id-missing"
    ID_INVALID = "id-invalid"
    ID_OVERRIDDEN = "id-overridden"
    ID_IN_USE = "id-in-use"
    REVIEW_NEEDED = "review-needed"
    NO_CONTENT = "no-content"
    FILE_MISSING = "file-missing"
    FILE_UNLISTED = "file-unlisted"
    FILE_REMOTE = "file-remote"
    SIZE_MISMATCH = "size-mismatch"
    CHECKSUM_MISMATCH = "checksum-mismatch"
    CHECKSUM_UNVERIFIED = "checksum-unverified"
    TEXT_NOT_UTF8 = "text-not-utf8"
    # Sheets and deliveries
    SHEET_INVALID = "sheet-invalid"
    VALUE_AMBIGUOUS = "value-ambiguous"
    ROW_MISSING = "row-missing"
    STILL_HELD = "still-held"
    ID_REPEATED = "id-repeated"
    LEFT_OUT = "left-out"
    SOURCE_NOT_STORED = "source-not-stored"
    SOURCE_IN_DOUBT = "source-in-doubt"
    # Viruses, formats, review
    VIRUS_FOUND = "virus-found"
    NOT_SCANNED = "not-scanned"
    FORMAT_DENIED = "format-denied"
    FORMAT_UNKNOWN = "format-unknown"
    EXTENSION_MISMATCH = "extension-mismatch"
    FORMAT_REVIEW = "format-review"
    FORMAT_DAMAGED = "format-damaged"
    FORMAT_ENCRYPTED = "format-encrypted"
    NOT_VALIDATED = "not-validated"
    TEXT_UNREAD = "text-unread"
    NOT_CONVERTED = "not-converted"
    OUT_OF_ORDER = "out-of-order"
    UPLOAD_UNFINISHED = "upload-unfinished"
    EDIT_STALE = "edit-stale"
    CHECKSUMS_DROPPED = "checksums-dropped"
    FILES_REMOVED = "files-removed"
    EARLIER_REVISION = "earlier-revision"
    FIELD_KEPT = "field-kept"
    FIELD_NAME_UNUSUAL = "field-name-unusual"
    REVIEW_REJECTED = "review-rejected"
    REVIEW_UNANSWERED = "review-unanswered"
    # Collections and restrictions
    RESTRICTED = "restricted"
    ID_TAKEN = "id-taken"
    COLLECTION_CYCLE = "collection-cycle"
    COLLECTION_KEPT = "collection-kept"
    AUDIENCE_KEPT = "audience-kept"
    PAGE_PARTLY_OPEN = "page-partly-open"
    AUDIENCE_CHANGED = "audience-changed"
    # What is stored
    NOT_FOUND = "not-found"
    COPY_DAMAGED = "copy-damaged"
    COPY_MISSING = "copy-missing"
    COPY_REPAIRED = "copy-repaired"
    COPY_FILLED = "copy-filled"
    COPY_COLD = "copy-cold"
    COPY_LATE = "copy-late"
    VERSION_KEPT = "version-kept"
    RECALL_ASKED = "recall-asked"
    RECALL_REFUSED = "recall-refused"
    COPY_CONFLICT = "copy-conflict"
    FILE_DAMAGED = "file-damaged"
    WITHDRAWN = "withdrawn"
    DELETED = "deleted"
    DELETION_REFUSED = "deletion-refused"
    DELETION_PENDING = "deletion-pending"
    STRAY_FILE = "stray-file"
    CATALOGUE_MISMATCH = "catalogue-mismatch"
    # Accounts
    NOT_ALLOWED = "not-allowed"
    CREDENTIAL_INVALID = "credential-invalid"
    REQUEST_INVALID = "request-invalid"
    MEMBER_UNREADABLE = "member-unreadable"
    NO_PREVIEW = "no-preview"
    ASSET_OF_ANOTHER = "asset-of-another"
    ACCOUNTS_UNREADABLE = "accounts-unreadable"
    # The system
    SETTINGS_INVALID = "settings-invalid"
    SCANNER_UNAVAILABLE = "scanner-unavailable"
    STORAGE_UNAVAILABLE = "storage-unavailable"
    CATALOGUE_UNAVAILABLE = "catalogue-unavailable"
    PREFECT_UNAVAILABLE = "prefect-unavailable"
    SOURCE_UNAVAILABLE = "source-unavailable"
    SOURCE_BUSY = "source-busy"
    SOURCE_ON_TAPE = "source-on-tape"
    ARCHIVE_COPIED = "archive-copied"
    FORMAT_TOO_NEW = "format-too-new"
    DISK_FULL = "disk-full"
    LINK_BROKEN = "link-broken"
    WORK_DAMAGED = "work-damaged"
    SIP_CHANGED = "sip-changed"
    BUSY = "busy"
    TOO_MANY_JOBS = "too-many-jobs"
    INTERRUPTED = "interrupted"
    CANCELLED = "cancelled"
    CALLBACK_PENDING = "callback-pending"
    CLEANUP_FAILED = "cleanup-failed"
    SYSTEM_ERROR = "system-error"


def _encodable(text: str) -> str:
    """A name that is not UTF-8 must still fit into JSON and the catalogue."""
    return (
        text[:_MAX_CHARACTERS]
        .encode("utf-8", "surrogateescape")
        .decode("utf-8", "backslashreplace")
        .replace("\0", "\\x00")
    )


@frozen
class Problem:
    """A problem or a warning. `path` is empty where it concerns the whole package."""

    code: Code = field(converter=Code)
    path: str = field(converter=_encodable)
    message: str = field(converter=_encodable)

    def __str__(self) -> str:
        return printable(f"{self.path}: {self.message}" if self.path else self.message)


class GumleafError(Exception):
    """An expected failure. `problems` has the first of those that were found, and `all_problems` every one."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.all_problems: Spool[Problem] = problems if isinstance(problems, Spool) else Spool(problems)
        self.problems = tuple(first_of(self.all_problems))
        super().__init__(self.problems)

    def __str__(self) -> str:
        return summary_of(self.problems, len(self.all_problems))


def first_of(problems: Iterable[Problem]) -> list[Problem]:
    """As many as a result lists. The last places go to codes that would not show otherwise."""
    remaining = iter(problems)
    first = list(dict.fromkeys(islice(remaining, MAX_LISTED)))
    by_code = {problem.code: problem for problem in reversed(first)}
    others = [problem for problem in remaining if by_code.setdefault(problem.code, problem) is problem]
    return first[: MAX_LISTED - len(others)] + others


def summary_of(first: Sequence[Problem], total: int) -> str:
    return f"{first[0]}{f' (and {total - 1:,} more)' if total > 1 else ''}"


class ContentError(GumleafError):
    """The package is at fault. Trying again changes nothing."""


class Damage(ContentError):
    """What is stored does not match its digests, in any copy."""


class Restricted(ContentError):
    """A restriction forbids handing this out."""


class UnknownAsset(ContentError):
    """The archive has no such asset, version, revision or file."""


class Gone(ContentError):
    """What was asked for is withdrawn or deleted."""


class SystemFault(GumleafError):
    """gumleaf or a service is at fault. The same request may succeed later."""


class Cancelled(SystemFault):
    """Someone has cancelled or paused the work before it was done."""


class NotAllowed(GumleafError):
    """The actor lacks the role, or the token or password is not valid. Nothing was done."""


class UsageError(ValueError):
    """The request itself makes no sense."""


def rejection(code: Code, message: str, path: str = "") -> ContentError:
    return ContentError([Problem(code, path, message)])


def fault(code: Code, message: str, path: str = "") -> SystemFault:
    return SystemFault([Problem(code, path, message)])


def refusal(code: Code, message: str) -> NotAllowed:
    return NotAllowed([Problem(code, "", message)])


def unknown(message: str, path: str = "") -> UnknownAsset:
    return UnknownAsset([Problem(Code.NOT_FOUND, path, message)])


def classify(error: Exception | Stopped) -> GumleafError:
    """Whatever was not translated where it arose is our fault, never the package's."""
    if isinstance(error, GumleafError):
        return error
    if isinstance(error, Stopped):
        return Cancelled([Problem(Code.CANCELLED, "", error.stop.message)])
    is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if is_full or getattr(error, "sqlite_errorname", "") == "SQLITE_FULL":
        return fault(Code.DISK_FULL, f"The disk is full ({error}). Free some space and try again.")
    if isinstance(error, FileExistsError | FileNotFoundError) and (link := _broken_link(error.filename)):
        message = f"This is a link to {os.path.realpath(link)}, which does not exist. Mount that, or correct the link."
        return fault(Code.LINK_BROKEN, message, str(link))
    return fault(Code.SYSTEM_ERROR, f"{type(error).__name__}: {error}")


def outcome_of(error: GumleafError) -> str:
    """For an error that takes the place of a result."""
    code = error.problems[0].code
    if isinstance(error, NotAllowed):
        return "refused"
    if isinstance(error, Cancelled):
        return "cancelled"
    if isinstance(error, Gone):
        return "deleted" if code == Code.DELETED else "withdrawn"
    if isinstance(error, Restricted | Damage):
        return "restricted" if isinstance(error, Restricted) else "damaged"
    if isinstance(error, ContentError):
        return "not_found" if code == Code.NOT_FOUND else "rejected"
    return "error"


def _broken_link(filename: object) -> Path | None:
    if not isinstance(filename, str | Path):
        return None
    path = Path(filename)
    return next((one for one in (path, *path.parents) if os.path.islink(one) and not os.path.exists(one)), None)


@contextmanager
def isolated(problems: list[Problem]) -> Iterator[None]:
    """For one of many SIPs, assets or folders. Whatever goes wrong is added to `problems`, and stops no other."""
    try:
        yield
    except Exception as error:
        problems += classify(error).problems
