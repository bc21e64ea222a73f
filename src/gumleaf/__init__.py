"""gumleaf: a long-term digital archive on Prefect."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gumleaf.api import Archive
    from gumleaf.problems import ContentError, Problem, SystemFault, UnknownAsset, UsageError
    from gumleaf.results import AuditResult, IngestResult, RetrieveResult

__version__ = "0.1.0"
__all__ = [
    "Archive",
    "AuditResult",
    "ContentError",
    "IngestResult",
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
    module = "api" if name == "Archive" else "results" if name.endswith("Result") else "problems"
    return getattr(importlib.import_module(f"gumleaf.{module}"), name)
