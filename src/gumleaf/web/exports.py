"""Exports that are asked for at the desk. Nobody there names a folder of the server."""

from gumleaf.ingest import uploading
from gumleaf.operations import Export
from gumleaf.web.callers import Caller, Started

NAME = "export"
"""Of the folder, and of its tar."""


def start(me: Caller, id: str, override: str | None) -> Started:
    """It is written beside an empty upload, and goes with that."""
    place = me.archive.begin_upload(uploading.EXPORT, 0).path.with_name(NAME)
    return me.start(Export(id, str(place), override))
