"""gumleaf: a long-term digital archive on Prefect."""

import importlib
from typing import TYPE_CHECKING

from gumleaf.base.version import VERSION

if TYPE_CHECKING:
    from gumleaf.api import Archive
    from gumleaf.base.problems import ContentError, Gone, NotAllowed, Problem, SystemFault, UnknownAsset, UsageError
    from gumleaf.model.results import AuditResult, IngestResult, RetrieveResult

__version__ = VERSION
__all__ = [
    "Archive",
    "AuditResult",
    "ContentError",
    "Gone",
    "IngestResult",
    "NotAllowed",
    "Problem",
    "RetrieveResult",
    "SystemFault",
    "UnknownAsset",
    "UsageError",
]


def __getattr__(name: str) -> object:
    # Imported on first use, so that `gumleaf --help` pays for none of it.
    if name not in __all__:
        raise AttributeError(f"module 'gumleaf' has no attribute {name!r}")
    module = "api" if name == "Archive" else "model.results" if name.endswith("Result") else "base.problems"
    return getattr(importlib.import_module(f"gumleaf.{module}"), name)
