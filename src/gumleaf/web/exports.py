"""Exports that are asked for at the desk. Nobody there names a folder of the server."""

from gumleaf.api import Archive
from gumleaf.ingest import uploading
from gumleaf.model.exports import AT_THE_DESK
from gumleaf.operations import Export
from gumleaf.web.callers import Caller, Started


def at_the_desk(archive: Archive, id: str | None, override: str | None = None) -> Export:
    """It is written into the folder of an empty upload, so that it expires with that."""
    return Export(id, str(archive.begin_upload(uploading.PACKAGES, 0).path.with_name(AT_THE_DESK)), override)


def start(me: Caller, id: str | None, override: str | None) -> Started:
    return me.start(at_the_desk(me.archive, id, override))
