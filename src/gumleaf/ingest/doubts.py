"""Reasons to ask a person before a sound SIP changes an asset. Each names the state of the asset that it is about."""

from collections import Counter
from collections.abc import Iterator, Mapping

from gumleaf.aip.history import History
from gumleaf.base.problems import Code, Problem
from gumleaf.base.text import count
from gumleaf.ingest.request import Request
from gumleaf.metadata import mets, writing
from gumleaf.metadata.xml import Element
from gumleaf.model.records import Record
from gumleaf.sip.model import Sip


def unknown_order(request: Request) -> Iterator[Problem]:
    if request.order == "unknown":
        message = (
            "Other SIPs for this asset came with this one, as in a restore, so their order is not known. "
            "Accept them one by one, the oldest first."
        )
        yield Problem(Code.OUT_OF_ORDER, "", message)


def overtaken(request: Request, stored: History, latest: Record | None) -> Iterator[Problem]:
    """A SIP that has waited must not undo what came after it. `latest` is None where its record is damaged."""
    head = stored.head
    if request.ticket is None or head.ingest_id == request.ingest_id:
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


def stale_edit(submitted: Element, stored: History) -> Iterator[Problem]:
    head, origin = stored.head, writing.origin(submitted, stored.asset_id)
    if origin and origin != (head.version, head.revision):
        message = (
            f"This METS was retrieved as version {origin[0]}, revision {origin[1]}, but the latest is version "
            f"{head.version}, revision {head.revision}. Accepting it undoes what has changed since. "
            "To keep that, retrieve the METS again and repeat the edit."
        )
        yield Problem(Code.EDIT_STALE, "", message)


def dropped_checksums(submitted: Element, stored: Element) -> Iterator[Problem]:
    def stated(root: Element) -> set[tuple[str, str]]:
        claims, _ = mets.claims(root, "mets.xml")
        sizes = {(claim.spellings[0], "size") for claim in claims if claim.size is not None}
        return sizes | {(claim.spellings[0], "checksum") for claim in claims if claim.checksums or claim.recorded}

    listed = {claim.spellings[0] for claim in mets.claims(submitted, "mets.xml")[0]}
    if paths := listed.intersection(path for path, _ in stated(stored) - stated(submitted)):
        message = (
            f"This METS drops the size or checksum of {count(len(paths), 'file')}, such as {min(paths)}. "
            "Edit the METS from `fullmetadata`, and leave its file list as it is."
        )
        yield Problem(Code.CHECKSUMS_DROPPED, "", message)


def most_files_removed(before: Mapping[str, str], sip: Sip, stored: History) -> Iterator[Problem]:
    """`before` has the digests by path. A file that comes under another name is not lost."""
    gone = Counter(digest for path, digest in before.items() if path not in sip.content)
    gone -= Counter(entry.sha256 for path, entry in sip.content.items() if path not in before)
    if gone.total() * 2 > len(before):
        message = (
            f"This package lacks {gone.total():,} of the {count(len(before), 'file')} of version "
            f"{stored.head.version}, and a new version holds only what its package brings. "
            "Send all files, or confirm it with --replace."
        )
        yield Problem(Code.FILES_REMOVED, "", message)
