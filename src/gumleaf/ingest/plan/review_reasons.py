"""Reasons to ask a person before a sound SIP changes an asset. Each names the state of the asset that it is about."""

from collections.abc import Iterator

from gumleaf.aip.history import Commit, History
from gumleaf.base.problems import Code, Problem
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.text import count
from gumleaf.ingest.plan.difference import Difference
from gumleaf.ingest.request import Request
from gumleaf.metadata import marks
from gumleaf.metadata.fingerprint import of_carried_sections
from gumleaf.metadata.mets import Mets
from gumleaf.model.claims import Claim
from gumleaf.model.fields import Fields
from gumleaf.model.records import Record

ID_IN_USE = Problem(
    Code.ID_IN_USE,
    "",
    "The id that this package has, by its name or its description, is that of an asset with other content. "
    "An archivist can accept it as a new version. If it is for another asset, it must be sent with that one's id.",
)
DELETED_BYTES = "These bytes were deleted from the archive. Accept this SIP only if they are to come back."
UNDISCLOSED = "An archivist of the whole archive must decide on this file."
"""Stands for `DELETED_BYTES` where the sender may not know of the deletion."""


def unknown_order(request: Request) -> Iterator[Problem]:
    if request.order == "unknown":
        message = (
            "Other SIPs for this asset came with this one, as in a restore, so their order is not known. "
            "Accept them one by one, the oldest first."
        )
        yield Problem(Code.OUT_OF_ORDER, "", message)


def overtaken(request: Request, stored: History, latest: Record | None) -> Iterator[Problem]:
    """A SIP that has waited must not undo what came after it. `latest` is None where its record is damaged."""
    head = stored.select() or stored.head
    if not request.has_waited or head.ingest_id == request.ingest_id:
        return
    was_stored_before = any(commit.ingest_id == request.ingest_id for commit in stored.commits)
    theirs = latest and latest.arrival
    if was_stored_before or (theirs and theirs > request.arrived):
        cause = "arrived later than this SIP"
    elif request.order == "restored":
        cause = "may have arrived later than this SIP, which was in the inbox when the home was restored"
    else:
        return
    latest_is = f"Version {head.version}, revision {head.revision}"
    yield Problem(Code.OUT_OF_ORDER, "", f"{latest_is} {cause}. Accept this one only if it should replace that.")


def earlier_version(same: Commit, head: Commit) -> Problem:
    message = (
        f"These files are stored as version {same.version}, and version {head.version} has come since. "
        "Accept this one only if it should replace that."
    )
    return Problem(Code.OUT_OF_ORDER, "", message)


def stale_edit(submitted: Mets, stored: History) -> Iterator[Problem]:
    head, summary = stored.head, submitted.summary
    latest = f"the latest is version {head.version}, revision {head.revision}"
    if summary.origin and summary.origin.asset_id == stored.asset_id:
        if stored.is_current(summary.origin.version, summary.origin.revision):
            return
        if summary.origin.revision == marks.OF_A_PART:
            message = "This METS was handed out with only a part of the asset. Accepting it drops all that it lacks."
            yield Problem(Code.EDIT_STALE, "", message)
            return
        cause = f"was retrieved as version {summary.origin.version}, revision {summary.origin.revision}, but {latest}"
    elif summary.is_from_a_dip and summary.objid == stored.asset_id and (head.version, head.revision) != (1, 1):
        cause = f"does not say which revision it was retrieved as, and {latest}"
    else:
        return
    advice = "Accepting it undoes what has changed since. To keep that, retrieve the METS again and repeat the edit."
    yield Problem(Code.EDIT_STALE, "", f"This METS {cause}. {advice}")


def edited_fields(as_sent: Mets, latest: Mets, stored: History) -> Iterator[Problem]:
    """A bag's fields replace those of the bag before. A person may have corrected those since."""
    if of_carried_sections(as_sent) != of_carried_sections(latest):
        message = (
            f"The description that came with the last bag has been edited, as version {stored.head.version}, revision "
            f"{stored.head.revision} shows. Accepting this bag replaces that with its own fields."
        )
        yield Problem(Code.EDIT_STALE, "", message)


def undone_corrections(as_sent: Fields, latest: Fields, planned: Fields, stored: History) -> Iterator[Problem]:
    """What a package's sheet says replaces what the sheet before it said. A person may have corrected that since."""
    for name, values in latest.items():
        if undone := [one for one in values if one not in as_sent.get(name, []) and one not in planned.get(name, [])]:
            message = (
                f"The field {name} has been edited, and has “{'; '.join(undone)[:500]}” in version "
                f"{stored.head.version}, revision {stored.head.revision}. Accepting this package leaves it with "
                f"“{'; '.join(planned.get(name, []))[:500]}”."
            )
            yield Problem(Code.EDIT_STALE, "", message)


def changed_back(name: str, latest: list[str], given: list[str], stored: History) -> Problem:
    message = (
        f"The field {name} is “{'; '.join(latest)[:500]}” in version {stored.head.version}, revision "
        f"{stored.head.revision}. This goes back to “{'; '.join(given)[:500]}”, as an older sheet or command would. "
        "Accept it if that is meant."
    )
    return Problem(Code.EDIT_STALE, "", message)


def dropped_checksums(submitted: Mets, stored: Mets) -> Iterator[Problem]:
    def stated(claim: Claim) -> set[str]:
        given = {"size": claim.size is not None, "checksum": claim.checksums or claim.recorded}
        return {name for name, is_given in given.items() if is_given}

    before = DiskDict((claim.spellings[0], stated(claim)) for claim in stored.claims())
    paths = Spool(c.spellings[0] for c in submitted.claims() if before.get(c.spellings[0], set()) - stated(c))
    if paths:
        message = (
            f"This METS drops the size or checksum of {count(len(paths), 'file')}, such as {next(iter(paths))}. "
            "Edit the METS from `fullmetadata`, and leave its file list as it is."
        )
        yield Problem(Code.CHECKSUMS_DROPPED, "", message)


def most_files_removed(
    difference: Difference,
    stored: History,
    advice: str = "Send all files, or confirm it in review. `--replace` confirms it beforehand.",
) -> Iterator[Problem]:
    if difference.lost * 2 > difference.before:
        lost = f"{difference.lost:,} of the {difference.before:,} files" if difference.before > 1 else "the only file"
        message = (
            f"This package lacks {lost} of version "
            f"{stored.head.version}, and a new version holds only what its package brings. {advice}"
        )
        yield Problem(Code.FILES_REMOVED, "", message)
