"""`record.json`: what one commit is, who made it, and what was checked."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from attrs import field, frozen
from pydantic import BaseModel, ConfigDict

from gumleaf.base.clock import EPOCH
from gumleaf.base.problems import Code, SystemFault, fault
from gumleaf.model.commits import CommitKind, kind_in_format_1
from gumleaf.model.fields import Fields
from gumleaf.model.results import VirusScan

FORMAT_VERSION = 3
BEFORE_ANY_SIP = EPOCH
"""The arrival of a commit that follows no SIP's."""
Change = Literal["stored", "migrated", "metadata_updated"]


class Event(BaseModel):
    model_config = ConfigDict(frozen=True)

    type: str
    """A term of the PREMIS event vocabulary."""
    at: datetime
    outcome: str
    detail: str
    agent: str
    agent_type: Literal["software", "person"] = "software"


class GivenFields(BaseModel):
    """Fields that were put into a SIP's METS. With them, the same SIP and fields are known again."""

    model_config = ConfigDict(frozen=True)

    fields: Fields
    mets_fingerprint: str
    """Of the METS before that."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    kind: CommitKind
    asset_id: str
    external_id: str
    version: int
    revision: int
    change: Change
    derived_from: str = ""
    ingest_id: str
    sip: str
    package_kind: str
    submitted_by: str
    at: datetime
    files: int
    bytes: int
    virus_scan: VirusScan
    content_fingerprint: str
    """A digest of the content, by which a duplicate is known."""
    events: tuple[Event, ...]
    checksums_verified: int | None = None
    """How many of the depositor's checksums matched."""
    arrived: datetime | None = None
    """When the SIP reached the archive, if that is known."""
    attachments: tuple[str, ...] = ()
    """Of a metadata update: the SHA-256 of each file in its `attachments.zip`."""
    given: GivenFields | None = None

    @property
    def arrival(self) -> datetime | None:
        """A SIP that was given by path did not wait, so there the commit's own time will do."""
        return self.arrived or (None if self.submitted_by == "inbox" else self.at)


def dump(record: Record) -> bytes:
    return f"{record.model_dump_json(indent=2)}\n".encode()


def load(data: bytes) -> Record:
    fields = json.loads(data)
    if fields["format_version"] > FORMAT_VERSION:
        raise too_new(f"The asset {fields.get('external_id')}", fields["format_version"])
    return Record.model_validate({"kind": kind_in_format_1(fields["revision"])} | fields)


def too_new(what: str, version: object) -> SystemFault:
    message = f"{what} has format version {version}, which a newer gumleaf wrote. Nothing was changed. Upgrade gumleaf."
    return fault(Code.FORMAT_TOO_NEW, message)


@frozen
class Description:
    """What the catalogue and the index take from a METS."""

    title: str = ""
    values: Iterable[str] = ()
    fields: Fields = field(factory=dict)
    """Of the whole object."""
    of_files: Iterable[tuple[str, Fields]] = ()
    """By path. That of a folder ends in a slash."""
