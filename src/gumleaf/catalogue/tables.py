"""The catalogue's tables. A change here needs a migration; a test compares the two."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import BigInteger, Column, DateTime, Dialect, Index, Integer, MetaData, Table, Text, TypeDecorator


class Utc(TypeDecorator[datetime]):
    """SQLite keeps no time zone, so both databases hold plain UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def _columns(type_: Any, names: str, *, nullable: bool = False) -> list[Column[Any]]:
    return [Column(name, type_, nullable=nullable) for name in names.split()]


Serial = BigInteger().with_variant(Integer, "sqlite")
metadata = MetaData()

facts = Table("facts", metadata, Column("key", Text, primary_key=True), *_columns(Text, "value"))

assets = Table(
    "assets",
    metadata,
    Column("asset_id", Text, primary_key=True),
    *_columns(Text, "external_id title virus_scan"),
    *_columns(Integer, "number version revision files"),
    *_columns(BigInteger, "bytes"),
    *_columns(Utc, "created updated checked"),
    *_columns(Utc, "audited", nullable=True),
    *_columns(Text, "audit_outcome", nullable=True),
    Index("assets_checked", "checked"),
)

commits = Table(
    "commits",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    *_columns(Integer, "version revision files"),
    *_columns(BigInteger, "bytes"),
    *_columns(Text, "change title ingest_id submitted_by virus_scan record_sha256"),
    *_columns(Utc, "at"),
)

files = Table(
    "files",
    metadata,
    *_columns(Text, "asset_id path sha256 puid mime format scan"),
    *_columns(Integer, "version"),
    *_columns(BigInteger, "size mtime_ns position"),
    Index("files_version", "asset_id", "version"),
    Index("files_sha256", "sha256"),
)

verdicts = Table(
    "verdicts",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("scan", Text, nullable=False),
    Column("at", Utc, nullable=False),
    Index("verdicts_scan", "scan"),
)

events = Table(
    "events",
    metadata,
    Column("id", Serial, primary_key=True),
    *_columns(Text, "asset_id type outcome detail agent"),
    *_columns(Utc, "at"),
    # The commit or repair record that it comes from; empty where storage does not hold it.
    *_columns(Text, "source"),
    Index("events_asset", "asset_id"),
)

copies = Table(
    "copies",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("location", Text, primary_key=True),
    *_columns(Text, "outcome"),
    *_columns(Utc, "checked"),
    Index("copies_outcome", "outcome"),
)

entries = Table(
    "entries",
    metadata,
    Column("id", Serial, primary_key=True),
    *_columns(Text, "asset_id field text tokens"),
    *_columns(Integer, "number"),
    Index("entries_asset", "asset_id", "number"),
)

ingests = Table(
    "ingests",
    metadata,
    Column("ingest_id", Text, primary_key=True),
    *_columns(Text, "sip outcome flow_run_id codes message"),
    *_columns(Text, "external_id", nullable=True),
    *_columns(Utc, "started"),
    *_columns(Utc, "ended", nullable=True),
    Index("ingests_outcome", "outcome"),
    Index("ingests_started", "started"),
)

callbacks = Table(
    "callbacks",
    metadata,
    Column("id", Text, primary_key=True),
    *_columns(Text, "body last_error"),
    *_columns(Integer, "attempts"),
    *_columns(Utc, "created due"),
    Index("callbacks_due", "due"),
)
