"""What an examination has found to be different about some stored bytes."""

from datetime import datetime
from typing import Any, Literal, cast

import attrs
from attrs import field, frozen
from pydantic import BaseModel, ConfigDict

from gumleaf.base.problems import Problem
from gumleaf.model import names
from gumleaf.model.files import FileRecord, Format, Validation
from gumleaf.model.results import Validity, Value

Check = Literal["virus", "format", "validity"]
CHECKS: tuple[Check, ...] = ("virus", "format", "validity")


class Finding(BaseModel):
    """It overrules the file lists and findings before it, for the files with its `sha256` and `extension`."""

    model_config = ConfigDict(frozen=True)

    sha256: str
    extension: str
    """Identification and validation weigh it too."""
    check: Check
    verdict: str
    """That of the scan, the PRONOM id, or the validity."""
    reason: str = ""
    properties: dict[str, Any] = {}
    """The format's name and MIME type, or the file's dimensions, pages or duration."""
    tool: str
    """With its version, and that of its signatures."""
    at: datetime

    @property
    def key(self) -> str:
        return f"{self.sha256}{self.extension}"

    def applied_to(self, file: FileRecord) -> FileRecord:
        if self.check == "virus":
            return file._replace(scan=self.verdict, scan_note=self.reason)
        if self.check == "format":
            return file._replace(format=Format(self.verdict, **self.properties))
        validity, at = cast(Validity, self.verdict), self.at.isoformat(timespec="seconds")
        return file._replace(validation=Validation(validity, self.reason, self.tool, at, self.properties))


def extension_of(path: str) -> str:
    return names.safe_extension(path).lower()


def key_of(file: FileRecord) -> str:
    """Files with the same key have the same findings."""
    return f"{file.sha256}{extension_of(file.path)}"


def properties_of(found: Format) -> dict[str, str]:
    return {name: value for name, value in attrs.asdict(found).items() if value and name != "puid"}


@frozen
class FileChange(Value):
    path: str
    version: int
    check: Check
    was: str
    now: str


@frozen(kw_only=True)
class ExamineResult(Value):
    external_id: str | None
    asset_id: str
    outcome: Literal["unchanged", "changed", "unchecked"]
    """Whether a verdict has changed. If a file could not be read, or a finding not stored, the asset is `unchecked`
    and stays due."""
    files: int = 0
    bytes: int = 0
    """What was read. The same bytes count once."""
    scanned: bool = False
    """Whether there was a virus scan."""
    texts_indexed: int = 0
    change_count: int = 0
    changes: list[FileChange] = field(factory=list)
    problems: list[Problem] = field(factory=list)
    warnings: list[Problem] = field(factory=list)
