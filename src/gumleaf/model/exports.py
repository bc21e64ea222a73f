"""An export: the result for each asset, its manifest, and what a package says beside its METS."""

from typing import Literal

from attrs import field, frozen
from pydantic import BaseModel

from gumleaf.base.problems import Problem
from gumleaf.model.curation import Curation
from gumleaf.model.results import Value

MANIFEST = "gumleaf-export.json"
AT_THE_DESK = "export"
"""The name of the folder of one that is asked for there, and of its tar."""
MAX_MANIFEST_BYTES = 1 << 30
ExportOutcome = Literal[
    "exported",
    "unchanged",
    "waiting",
    "restricted",
    "withdrawn",
    "deleted",
    "damaged",
    "not_found",
    "left_over",
    "error",
    "cancelled",
]


@frozen(kw_only=True)
class ExportResult(Value):
    external_id: str | None
    asset_id: str
    outcome: ExportOutcome
    is_collection: bool = False
    package: str | None = None
    """The name of its folder within the export, if it is a part of that."""
    sha256: str | None = None
    """Of the package's METS, which vouches for all else in it."""
    version: int | None = None
    revision: int | None = None
    files: int = 0
    bytes: int = 0
    job_id: str | None = None
    """If it is `waiting` for cold files, of the job that goes on."""
    problems: list[Problem] = field(factory=list)
    warnings: list[Problem] = field(factory=list)


class Listed(BaseModel):
    folder: str
    external_id: str
    sha256: str


class Manifest(BaseModel):
    """Written before the first package, and again after the last. What is left out may be hidden, so is counted."""

    format: Literal[1] = 1
    of: str | None
    """The asset id of what was exported. None for the whole archive."""
    is_finished: bool = False
    packages: list[Listed] = []
    left_out: dict[str, int] = {}
    """By outcome."""


class Entry(BaseModel):
    """What a copy of a package may lose of a file or a folder, or a file system cannot hold."""

    role: Literal["content", "folder"]
    path: str
    mtime_ns: int
    original_path: str = ""
    """If it has been moved. A METS among the files still refers to it by that."""


@frozen
class Rights:
    own: Curation
    inherited: Curation
    """What the collections above it add, and the audience that it has in the end."""
