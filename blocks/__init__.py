"""Prefect blocks. Settings name them; flows load them, so no secret is ever a parameter."""

import gumleaf.base.telemetry  # noqa: F401  # isort: skip

from gumleaf.blocks.resolution import resolve
from gumleaf.blocks.services import Archivematica, Callback, Catalogue, ClamAV, Enduro
from gumleaf.blocks.storage import LocalStorage, S3Storage

__all__ = [
    "BLOCKS",
    "Archivematica",
    "Callback",
    "Catalogue",
    "ClamAV",
    "Enduro",
    "LocalStorage",
    "S3Storage",
    "resolve",
]

BLOCKS = (LocalStorage, S3Storage, ClamAV, Catalogue, Callback, Enduro, Archivematica)
