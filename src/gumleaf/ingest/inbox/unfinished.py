"""An upload that has stalled is as quiet as one that has ended. What could be either is held, and so not deleted."""

from collections.abc import Iterator

from gumleaf.base.home import Home
from gumleaf.base.problems import Code, Problem
from gumleaf.ingest.inbox import tickets
from gumleaf.ingest.inbox.sidecars import Received
from gumleaf.ingest.request import Request
from gumleaf.sip.model import Sip


def doubts(home: Home, request: Request, sip: Sip, received: Received) -> Iterator[Problem]:
    found = tickets.find(home, request.ticket) if request.ticket else None
    if found is None or found[1].upload == "renamed" or received.verified:
        return
    is_unseen = found[1].upload == "unseen"
    if not request.path.is_dir():  # A container and a METS show where they end.
        may_lack = is_unseen and sip.files == 1 and request.path.name in sip.content
    elif sip.kind == "bag":
        may_lack = is_unseen and not any(path.startswith("submission/tagmanifest-") for path in sip.attachments)
    elif sip.kind == "native":  # Its METS lists every file, but may have come before all of them.
        may_lack = not sip.files
    elif sip.has_own_mets:  # Where it leaves files out, nothing shows how many of those there are.
        may_lack = is_unseen or any(one.code == Code.FILE_UNLISTED for one in sip.findings.warnings)
    else:  # A folder that goes by its name is held anyway.
        may_lack = sip.external_id != request.given.proposed_id
    if may_lack:
        message = (
            "Nothing shows that this upload has ended: it was not renamed, and more could belong to it. Accept it if "
            "it is complete. Producers avoid this by uploading as NAME.tmp, and then renaming."
        )
        yield Problem(Code.UPLOAD_UNFINISHED, "", message)
