"""Later virus verdicts, parity, descriptive fields, and events that said what was not so."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Date, DateTime, Index, Integer, LargeBinary, Text, false, text

revision = "0002"
down_revision = "0001"


def _deletions() -> None:
    op.create_table(
        "deletions",
        Column("request_id", Text, primary_key=True),
        Column("asset_id", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("body", Text, nullable=False),
        Column("forgotten", DateTime, nullable=True),
        Column("report", Text, nullable=True),
    )
    op.create_index("deletions_asset", "deletions", ["asset_id"])
    op.create_table(
        "withdrawn",
        Column("asset_id", Text, primary_key=True),
        Column("sha256", Text, primary_key=True),
        Column("request_id", Text, primary_key=True),
    )
    op.create_table("deleted_digests", Column("sha256", Text, primary_key=True))


def upgrade() -> None:
    op.create_table(
        "verdicts",
        Column("sha256", Text, primary_key=True),
        Column("scan", Text, nullable=False),
        Column("at", DateTime, nullable=False),
    )
    op.create_index("verdicts_scan", "verdicts", ["scan"])
    op.create_table(
        "fields",
        Column("asset_id", Text, primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("name", Text, nullable=False),
        Column("key", Text, nullable=False),
        Column("value", Text, nullable=False),
    )
    op.create_index("fields_key", "fields", ["key"])
    op.create_table(
        "periods",
        Column("asset_id", Text, primary_key=True),
        Column("first_day", Integer, primary_key=True),
        Column("last_day", Integer, primary_key=True),
    )
    op.create_index("periods_days", "periods", ["first_day", "last_day", "asset_id"])
    _log()
    _edits()
    _examinations()
    _deposits()
    op.create_index("files_sha256", "files", ["sha256", "asset_id", "version"])
    op.add_column("assets", Column("has_parity", Boolean, nullable=False, server_default=false()))
    op.add_column("assets", Column("read_whole", DateTime, nullable=True))
    op.execute("UPDATE assets SET read_whole = audited WHERE audit_outcome IN ('good', 'repaired')")
    _curation()
    op.drop_index("files_version")
    _deletions()
    op.create_index("files_position", "files", ["asset_id", "version", "position"])
    op.create_index("copies_outcome", "copies", ["outcome"])
    op.execute("UPDATE events SET type = 'information package creation' WHERE type = 'migration'")
    # Whose checksums were compared is written in the METS alone. The next `show` or audit of the asset reads it.
    op.execute(
        "UPDATE events SET outcome = CASE WHEN substr(detail, 1, 11) = 'No checksum' "
        "THEN 'not_checked' ELSE 'unconfirmed' END WHERE type = 'fixity check'"
    )


def _edits() -> None:
    op.add_column("files", Column("tar", Text, nullable=False, server_default="aip.tar"))
    op.add_column("files", Column("start", BigInteger, nullable=False, server_default="0"))
    op.execute("UPDATE files SET start = position")
    op.add_column("commits", Column("new_bytes", BigInteger, nullable=False, server_default="0"))
    op.execute("UPDATE commits SET new_bytes = bytes WHERE revision = 1")


def _deposits() -> None:
    for name in ("submitted_by", "person", "states"):
        op.add_column("ingests", Column(name, Text, nullable=False, server_default=""))
    op.add_column("ingests", Column("result", Text, nullable=True))
    op.create_index("ingests_person", "ingests", ["person", "started"])


def _examinations() -> None:
    op.add_column("files", Column("validity", Text, nullable=False, server_default="unchecked"))
    op.add_column("files", Column("validation", Text, nullable=True))
    op.add_column("files", Column("derivation", Text, nullable=True))
    op.add_column("entries", Column("sha256", Text, nullable=True))
    op.create_table(
        "examinations",
        Column("asset_id", Text, primary_key=True),
        Column("at", DateTime, nullable=False),
        Column("version", Integer, nullable=False),
        Column("tools", Text, nullable=False),
    )


def _curation() -> None:
    op.add_column("assets", Column("is_collection", Boolean, nullable=False, server_default=false()))
    for name in ("collection", "collection_id", "curation_of"):
        op.add_column("assets", Column(name, Text, nullable=True))
    op.create_index("assets_collection", "assets", ["collection_id"])
    only = {"sqlite_where": text("is_collection = 1"), "postgresql_where": text("is_collection")}
    op.create_index("assets_collections", "assets", ["asset_id"], **only)  # type: ignore[arg-type]
    op.create_table(
        "restrictions",
        Column("asset_id", Text, primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("key", Text, nullable=False),
        Column("reason", Text, nullable=False),
        Column("since", Date, nullable=True),
        Column("until", Date, nullable=True),
        Column("path", Text, nullable=False),
        Column("sha256", Text, nullable=False),
        Column("by", Text, nullable=False),
        Column("at", DateTime, nullable=True),
        Column("is_lifted", Boolean, nullable=False),
    )
    op.create_index("restrictions_sha256", "restrictions", ["asset_id", "sha256"])


def _log() -> None:
    op.create_table(
        "log",
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("at", DateTime, nullable=False),
        Column("type", Text, nullable=False),
        Column("outcome", Text, nullable=False),
        Column("external_id", Text, nullable=True),
        Column("actor", Text, nullable=False),
        Column("detail", Text, nullable=False),
        Column("entry_id", Text, nullable=False),
        Column("asset_id", Text, nullable=True),
        Column("batch", BigInteger, nullable=True),
        Index("log_entry", "entry_id", unique=True),
        Index("log_at", "at", "entry_id"),
        Index("log_asset", "asset_id", "at"),
        Index("log_batch", "batch", "id"),
    )
    op.create_table(
        "log_batches",
        Column("number", BigInteger, primary_key=True, autoincrement=False),
        Column("sha256", Text, nullable=False),
        Column("previous", Text, nullable=True),
        Column("holders", Text, nullable=False),
        Column("is_suspect", Boolean, nullable=False),
        Column("data", LargeBinary, nullable=False),
    )
