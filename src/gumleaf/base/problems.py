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
    """Stable codes. `make docs` writes their headings and explanations into the manual."""

    # The container
    SIP_NOT_FOUND = "sip-not-found"
    """The path does not exist. Check it."""
    SIP_UNREADABLE = "sip-unreadable"
    """The path cannot be read. Check its permissions. Within a folder, that holds the SIP."""
    UNKNOWN_CONTAINER = "unknown-container"
    """It is named like a zip, tar or 7z, but is none. Pack and send it again."""
    CONTAINER_TRUNCATED = "container-truncated"
    """It is cut short. Send it again."""
    CONTAINER_DAMAGED = "container-damaged"
    """It has a bad CRC or header. Send it again."""
    CONTAINER_ENCRYPTED = "container-encrypted"
    """It needs a password. Pack it without one."""
    UNSUPPORTED_COMPRESSION = "unsupported-compression"
    """Pack it with the default dictionary size and a supported method. In a zip, those are Stored, Deflate, Deflate64,
    bzip2 and LZMA. In a 7z, they are Copy, LZMA, LZMA2, PPMd, bzip2, Deflate, Deflate64, Zstandard, and Brotli without
    frames, with the filters Delta, BCJ, BCJ2, ARM64, ARM, ARMT, RISCV, PPC, SPARC and IA64. A dictionary may have 256
    MiB, as far as the data can fill it. No level of 7-Zip, xz or zstd exceeds that."""
    UNSAFE_PATH = "unsafe-path"
    """A path is absolute or has `..`, or an href leaves the package. Use paths from the package's root."""
    LINK_OR_DEVICE = "link-or-device"
    """A device, socket or pipe holds the SIP: accept it without that, or put a file in its place. Rejected: a link or
    device beside the content or in a package without files, or a tar's hard link that leads to no earlier member.
    Warning: a DIP only lists this."""
    REPEATED_NAME = "repeated-name"
    """Two members have one name, or a move's new path is taken. Rename or remove one."""
    UNICODE_TWINS = "unicode-twins"
    """Two names differ only in Unicode form, and cannot be told apart here. Rename or remove one."""
    CASE_TWINS = "case-twins"
    """Warning: two names differ only in letter case. Rename one, if Windows or macOS must unpack it."""
    NAME_NOT_UTF8 = "name-not-utf8"
    """A name is not UTF-8 where it must be: in a zip that flags it as UTF-8, as an item of a batch, or as the id of a
    SIP in the inbox. Rename it, or put it into a folder."""
    NAME_TOO_LONG = "name-too-long"
    """A name has over 255 bytes, or a path over 3,072. Rename it."""
    TOO_MANY_BYTES = "too-many-bytes"
    """It unpacks to more than `limits.max_bytes`. Split the package, or raise the limit."""
    TOO_MANY_FILES = "too-many-files"
    """It has more files and folders than `limits.max_files`. Split the package, or raise the limit."""
    TOO_DEEP = "too-deep"
    """Its folders lie deeper than `limits.max_depth`. Flatten them, or raise the limit."""
    METS_TOO_LARGE = "mets-too-large"
    """Split the package, or shorten its metadata. A METS or manifest may be as large as `limits.max_mets_size`. The
    other limits have no setting. `bag-info.txt`, and one tag, comment or CDATA section of XML, may have 16 MiB; XML is
    measured to within 2 MiB. One XML file may have 1,000,000 different names of elements and attributes. A version may
    have 250,000 links between originals and copies, direct or not, and 10 more for each of its files."""

    # Metadata
    XML_MALFORMED = "xml-malformed"
    """The XML is broken. Correct it at the line given."""
    XML_ENTITIES = "xml-entities"
    """The XML defines entities. Write them out."""
    METS_INVALID = "mets-invalid"
    """The METS breaks a rule. Correct it; see docs/archivists/packages.md#the-native-sip."""
    LMER_INVALID = "lmer-invalid"
    """The LMER metadata in the METS breaks a rule. Correct it."""
    SCHEMA_INVALID = "schema-invalid"
    """The METS does not fit one of `metadata.schemas`. Correct it."""
    BAG_INVALID = "bag-invalid"
    """The bag breaks a rule of BagIt. Make it again."""
    BAG_IRREGULAR = "bag-irregular"
    """Warning: a manifest is unusual, but clear. You need do nothing."""
    ID_MISSING = "id-missing"
    """There is no id. Put one in the package, or give `--id`. Held: a plain folder in the inbox. Accept that to store
    it under its name."""
    ID_INVALID = "id-invalid"
    """The id cannot be used. An id is any text of up to 2,000 characters, trimmed and put in Unicode NFC."""
    ID_OVERRIDDEN = "id-overridden"
    """Warning: `--id` differs from the METS's id. Check that you meant it."""
    ID_IN_USE = "id-in-use"
    """Held: a foreign package's own id, or the name of a SIP without one, names an asset with other content. Unrelated
    packages often share such an id. Accept it as a new version, or give `--id`."""
    REVIEW_NEEDED = "review-needed"
    """Held: only an archivist of the whole archive can decide on this file, and sees why. Wait, or take the SIP
    back."""
    NO_CONTENT = "no-content"
    """There are no files, and no asset to update. Add the files, or correct the id."""
    FILE_MISSING = "file-missing"
    """A listed file is not in the package. Include it. A name that differs only in letter case counts as absent. A
    checksum list may only hold or warn; see docs/archivists/packages.md#checksums."""
    FILE_UNLISTED = "file-unlisted"
    """A file is not listed. List it or remove it. In a foreign METS package, it is kept with this warning."""
    FILE_REMOTE = "file-remote"
    """A listed file is a URL, or only in `fetch.txt`. Nothing is ever downloaded, so include it. Warning: the METS
    points to a web viewer's copy of a page that is there, as Kitodo's does. That reference is kept."""
    SIZE_MISMATCH = "size-mismatch"
    """A file's size differs from what is declared. Send the right file, or correct the declaration."""
    CHECKSUM_MISMATCH = "checksum-mismatch"
    """A file differs from its checksum. Send the right file, or correct the checksum. Held where the list may be stale;
    see docs/archivists/packages.md#checksums."""
    CHECKSUM_UNVERIFIED = "checksum-unverified"
    """Warning: a checksum is absent or of an unknown algorithm, or its source names no file of the package, cannot be
    read, or is over 1 GB (64 MB if only its bytes mark it as a source). Declare a SHA-256. Held: a checksum file in the
    inbox that could not be compared."""
    TEXT_NOT_UTF8 = "text-not-utf8"
    """A metadata file or sheet is in an encoding that it does not declare. Save it as UTF-8. That rejects a bag if it
    is `bag-info.txt`, a manifest or `fetch.txt`. Another tag file, or one that an `mdRef` names, is kept with this
    warning, and search does not find its text."""

    # Sheets and deliveries
    SHEET_INVALID = "sheet-invalid"
    """A sheet, or one row of it, cannot be read. Correct what is named. A sheet is refused in the old XLS format, with
    a password, or at over 200 MB unpacked. A row is rejected for `#REF!`, a formula without a result, a value under no
    heading, or an id that the spreadsheet has rounded or made a date or a fraction of."""
    VALUE_AMBIGUOUS = "value-ambiguous"
    """A value could be read in two ways. Write it as the message says. As a warning: it is kept as it was typed, as is
    a date left as a count of days, a retention date that has passed, or a group while there is no sign-on."""
    ROW_MISSING = "row-missing"
    """This part of a delivery belongs to no item, and was not stored. Add a row for it, or remove it. That goes for a
    README or delivery note too. What a system leaves on a disk, such as `lost+found`, is passed over."""
    STILL_HELD = "still-held"
    """An earlier run of the batch or import has left this item waiting. Decide with `gumleaf review`."""
    ID_REPEATED = "id-repeated"
    """Two rows have one id, or the same files. Neither is stored. Correct one."""
    LEFT_OUT = "left-out"
    """Warning: an import skips this package. It is a replica, a DIP, a transfer or another type than AIP and AIC, or
    has been deleted there or here."""
    SOURCE_NOT_STORED = "source-not-stored"
    """Archivematica or Enduro has not stored this AIP. The status `FAIL` is a rejection. `PENDING`, `STAGING`, `MOVING`
    and unknown ones are an error. Look at it there, and import again."""
    SOURCE_IN_DOUBT = "source-in-doubt"
    """Held: the AIP's deletion is asked for in Archivematica (`DEL_REQ`). Warning: its recovery is (`RECOVER_REQ`), or
    it came from a replica. Look at it there."""

    # Viruses, formats, review
    VIRUS_FOUND = "virus-found"
    """clamd found something. Remove or clean the file. A stored file with these bytes is withheld; see
    docs/archivists/examining.md#infected-files."""
    NOT_SCANNED = "not-scanned"
    """Warning, or with `clamav.require_complete` a rejection: clamd did not read all of this file. See
    docs/archivists/checks.md#viruses."""
    FORMAT_DENIED = "format-denied"
    """The format policy refuses this format. Convert or remove the file."""
    FORMAT_UNKNOWN = "format-unknown"
    """The file was not identified, or is binary with only its extension to speak for it, such as `.bin`.
    `formats.unknown` decides what follows."""
    EXTENSION_MISMATCH = "extension-mismatch"
    """Warning: the bytes are of another format than the name says, as in a JPEG named `photo.pdf`. Check that it is the
    right file. The policy goes by the bytes. A name such as `photo.bak` promises nothing, and one kind of text may be
    named as another."""
    FORMAT_REVIEW = "format-review"
    """Held: the format policy wants a person to look. Decide with `gumleaf review`."""
    FORMAT_DAMAGED = "format-damaged"
    """The file breaks a rule of its format. Look for a better copy. `validation.damaged` decides what follows."""
    FORMAT_ENCRYPTED = "format-encrypted"
    """The file is encrypted, even if it opens without a password. `validation.encrypted` decides what follows."""
    NOT_VALIDATED = "not-validated"
    """Warning: a parser gave up on this file, which is then `unchecked`. If it ran out of time or memory, raise the
    limits under `parsers`."""
    TEXT_UNREAD = "text-unread"
    """Warning: some text was left out of the index, and the message gives the place and the cause. That may be a
    password, a scanned page, a broken message or member, an encoding that cannot be guessed, a limit, or over 5 million
    characters in one file or member. A package's metadata file of over 64 MiB is kept, and not read."""
    NOT_CONVERTED = "not-converted"
    """No preservation copy of this file was stored, since it is damaged, encrypted or infected, or its copy's name is
    taken, or the copy differed from it. A TIFF with other pictures than previews below its pages (SubIFDs), an animated
    PNG and a JPEG with several pictures (MPO) are not converted. The asset's other copies are stored."""
    OUT_OF_ORDER = "out-of-order"
    """Held: a SIP that arrived later is stored already, or the order is not known. It is not known for a SIP that lay
    in the inbox while the home was restored, copied or given another owner, if its asset exists or has other SIPs
    there. Nor is it for two that came within a second, if their file dates say the opposite. Accept it only if it
    should be the latest. Of several, accept the oldest first."""
    UPLOAD_UNFINISHED = "upload-unfinished"
    """Held: nothing shows that an upload to the inbox has ended. Accept it once it is complete. Rejected: an export has
    not finished. Run that again."""
    EDIT_STALE = "edit-stale"
    """Held: an edit clashes with a later change, a METS or DIP was retrieved before the asset last changed, or a
    package would replace fields that were edited. Retrieve it again and repeat the edit, or accept it in review."""
    CHECKSUMS_DROPPED = "checksums-dropped"
    """Held: a metadata update leaves out sizes or checksums. Keep the file list as it is, or give `--replace`."""
    FILES_REMOVED = "files-removed"
    """Held: a package without a METS lacks more than half of the asset's files. Renamed files do not count. Send all
    files, or give `--replace`. A SIP from `pack` only gets a warning."""
    EARLIER_REVISION = "earlier-revision"
    """Warning: the SIP is a duplicate of a revision that is not the latest, and does not undo the later ones. Or an
    export lacks earlier versions."""
    FIELD_KEPT = "field-kept"
    """Warning: a cell of the sheet is empty, and the asset keeps the value that a row or `--set` gave earlier. To
    remove it, run the command in the message."""
    FIELD_NAME_UNUSUAL = "field-name-unusual"
    """Warning: a field of its own is named nearly as one of Dublin Core, such as `craetor`. If that was a slip, set the
    right field and remove this one."""
    REVIEW_REJECTED = "review-rejected"
    """A person said no. Read the reason."""
    REVIEW_UNANSWERED = "review-unanswered"
    """A review is needed where nobody can be asked. Use Enduro's preprocessing, or change the policy."""

    # Collections and restrictions
    RESTRICTED = "restricted"
    """A restriction is in force, or cannot be read. Wait, lift it, or have an archivist use `--override`."""
    ID_TAKEN = "id-taken"
    """The id is an asset's where a collection is meant, or the other way round. Use another id."""
    COLLECTION_CYCLE = "collection-cycle"
    """A collection would lie in itself. Move the lower one out first."""
    COLLECTION_KEPT = "collection-kept"
    """The asset stays in another collection, since a move can end a restriction. Or it stays out of one whose audience
    or grants a depositor may not open it to. Use `gumleaf collection move`."""
    AUDIENCE_KEPT = "audience-kept"
    """The asset keeps a narrower audience, or members of the collection a wider one. Use `gumleaf audience`."""
    PAGE_PARTLY_OPEN = "page-partly-open"
    """A scan is restricted, and a copy or the text of its page is not. Restrict those too, if the page is to be
    closed."""
    AUDIENCE_CHANGED = "audience-changed"
    """Its new collection has changed whom it is for, or has brought it under new grants. If that was not meant, give it
    an audience of its own."""

    # What is stored
    NOT_FOUND = "not-found"
    """There is no such asset, collection, version, revision, file, held ingest, grant or upload. Search, or use
    `gumleaf show`."""
    COPY_DAMAGED = "copy-damaged"
    """A stored file is wrong. Run `gumleaf audit`. If it remains, see docs/operators/preservation.md#beyond-mending."""
    COPY_MISSING = "copy-missing"
    """A stored file is gone, or a commit is lost. Do as for `copy-damaged`."""
    COPY_REPAIRED = "copy-repaired"
    """The audit restored a file. Look at that disk's health."""
    COPY_FILLED = "copy-filled"
    """The audit filled a new location."""
    COPY_COLD = "copy-cold"
    """A copy lies in cold storage, such as Glacier, and was not read. A preview, an examination, a conversion and a
    direct download recall nothing. A retrieval does."""
    COPY_LATE = "copy-late"
    """A late location cannot be the primary, or may lack something. See
    docs/operators/late-and-cold.md#late-locations."""
    VERSION_KEPT = "version-kept"
    """A file went cold, and the bucket keeps its warm version too. Grant what the message names. With Object Lock, let
    a lifecycle rule expire that version once its retention has ended."""
    RECALL_ASKED = "recall-asked"
    """Cold files are on their way, and a job goes on by itself. Keep `gumleaf serve` running."""
    RECALL_REFUSED = "recall-refused"
    """The server will not restore a cold file. Grant `s3:RestoreObject`, and ask again. A reader is `refused` and told
    to ask an archivist, and a notice gives staff the cause."""
    COPY_CONFLICT = "copy-conflict"
    """Copies have different histories, as after promoting a stale one. Or a package in the folder of an export is newer
    than the archive. Compare them, and move the wrong one away."""
    FILE_DAMAGED = "file-damaged"
    """Damage that cannot be mended touches this file. Restore a backup, or send the SIP again."""
    WITHDRAWN = "withdrawn"
    """A deletion has been asked for. A SIP or an edit for that asset is held meanwhile. See `gumleaf delete list`."""
    DELETED = "deleted"
    """A deletion has been carried out. Held: a SIP would bring such content back."""
    DELETION_REFUSED = "deletion-refused"
    """This person may not ask for it or approve it, a legal hold or retention stops it, or it cannot be done as asked.
    As a warning after a lift: another hold or date still applies."""
    DELETION_PENDING = "deletion-pending"
    """An approved deletion could not be finished yet. Mend the cause that is named, and gumleaf goes on by itself."""
    STRAY_FILE = "stray-file"
    """No inventory names this file: find out who writes into storage. Or it is no part of the export in whose folder it
    lies: move it out."""
    CATALOGUE_MISMATCH = "catalogue-mismatch"
    """The catalogue differs from storage. Run `gumleaf rebuild`."""

    # Accounts
    NOT_ALLOWED = "not-allowed"
    """The actor lacks the role or the grant, or is no second person; or a legal hold stops a move. Ask an admin."""
    CREDENTIAL_INVALID = "credential-invalid"
    """The token or password is wrong, empty, replaced or revoked. Ask an admin for a new one."""
    REQUEST_INVALID = "request-invalid"
    """The desk or its API cannot take this request. Correct what the message names."""
    MEMBER_UNREADABLE = "member-unreadable"
    """A member could not be taken out of its file. Examine the asset again, or download the whole file."""
    NO_PREVIEW = "no-preview"
    """The file has no preview, or none could be made. Download it."""
    ASSET_OF_ANOTHER = "asset-of-another"
    """A depositor's SIP would change an asset that is not theirs, or put it into a collection. Send it under another
    id, or let an archivist ingest it."""
    ACCESS_ENDED = "access-ended"
    """The log is newer than the accounts and grants, which came from a backup. What it says was taken away has been
    taken away again. Give again what was given since."""
    ACCOUNTS_UNREADABLE = "accounts-unreadable"
    """`accounts.json` is damaged, or closed to this user, so every token is refused. Correct its permissions, restore
    it, or move it away."""

    # The system
    SETTINGS_INVALID = "settings-invalid"
    """A setting or block is wrong. Correct it."""
    SCANNER_UNAVAILABLE = "scanner-unavailable"
    """clamd does not answer. Run `gumleaf doctor`."""
    STORAGE_UNAVAILABLE = "storage-unavailable"
    """A location is away or failing. Run `gumleaf doctor`."""
    CATALOGUE_UNAVAILABLE = "catalogue-unavailable"
    """The catalogue cannot be used. Run `gumleaf doctor`."""
    PREFECT_UNAVAILABLE = "prefect-unavailable"
    """The Prefect server cannot be used. Run `gumleaf doctor`."""
    SOURCE_UNAVAILABLE = "source-unavailable"
    """Temporal, or the source of an AIP, has failed. Run `gumleaf doctor`."""
    SOURCE_BUSY = "source-busy"
    """A Storage Service gave no complete answer in three tries, or its list kept changing. Import again."""
    SOURCE_ON_TAPE = "source-on-tape"
    """The AIP is still on tape after `archivematica.tape_minutes`. Have it fetched, and import again."""
    ARCHIVE_COPIED = "archive-copied"
    """This home is a copy, or has moved, and shares something with the archive as it was. See
    docs/operators/backup.md#moves-and-drills."""
    FORMAT_TOO_NEW = "format-too-new"
    """A newer gumleaf wrote this storage or catalogue. Upgrade."""
    DISK_FULL = "disk-full"
    """There is too little space. Free some."""
    LINK_BROKEN = "link-broken"
    """A link, such as `work/`, leads nowhere. Mount the disk, or correct the link."""
    WORK_DAMAGED = "work-damaged"
    """An unpacked file changed or vanished in `work/` during the run. Check that disk, and keep virus scanners and
    cleaners out of `work/`."""
    SIP_CHANGED = "sip-changed"
    """The SIP changed while it was read. Send it when it is complete. As a warning: it changed after that, and stays to
    be loaded again."""
    BUSY = "busy"
    """Another process is at it. Try again."""
    TOO_MANY_JOBS = "too-many-jobs"
    """Twenty of your jobs, or fifty of your uploads, are open. Wait, or cancel some."""
    INTERRUPTED = "interrupted"
    """The process was stopped. Try again."""
    CANCELLED = "cancelled"
    """Someone has cancelled or paused the job. Ask again, or resume it."""
    CALLBACK_PENDING = "callback-pending"
    """Warning: the callback will be sent again later."""
    CLEANUP_FAILED = "cleanup-failed"
    """Warning: the clearing up will be finished later. You need do nothing, unless it recurs."""
    SYSTEM_ERROR = "system-error"
    """Something unforeseen. The flow run's log has the traceback."""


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


def process_ended() -> SystemFault:
    return fault(Code.INTERRUPTED, "The process that was at this ended, as for lack of memory. Try again.")
