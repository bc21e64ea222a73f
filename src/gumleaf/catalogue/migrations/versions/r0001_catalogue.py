"""The catalogue and its full-text index."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, DateTime, Integer, Text

revision = "0001"
down_revision = None

_SERIAL = BigInteger().with_variant(Integer, "sqlite")


def _table(name: str, key: str, columns: dict[Any, str], optional: str = "") -> None:
    made = [
        Column(column, type_, primary_key=column in key.split(), nullable=column in optional.split())
        for type_, names in columns.items()
        for column in names.split()
    ]
    op.create_table(name, *made)


def upgrade() -> None:
    _table("facts", "key", {Text: "key value"})
    _table(
        "assets",
        "asset_id",
        {
            Text: "asset_id external_id title virus_scan audit_outcome",
            Integer: "number version revision files",
            BigInteger: "bytes",
            DateTime: "created updated checked audited",
        },
        optional="audited audit_outcome",
    )
    _table(
        "commits",
        "asset_id number",
        {
            Text: "asset_id change title ingest_id submitted_by virus_scan record_sha256",
            Integer: "number version revision files",
            BigInteger: "bytes",
            DateTime: "at",
        },
    )
    _table(
        "files",
        "",
        {Text: "asset_id path sha256 puid mime format scan", Integer: "version", BigInteger: "size mtime_ns position"},
    )
    _table("events", "id", {_SERIAL: "id", Text: "asset_id type outcome detail agent source", DateTime: "at"})
    _table("copies", "asset_id location", {Text: "asset_id location outcome", DateTime: "checked"})
    _table("entries", "id", {_SERIAL: "id", Text: "asset_id field", Integer: "number", Text(): "tokens text"})
    _table(
        "ingests",
        "ingest_id",
        {Text: "ingest_id sip outcome flow_run_id codes message external_id", DateTime: "started ended"},
        optional="external_id ended",
    )
    _table("callbacks", "id", {Text: "id body last_error", Integer: "attempts", DateTime: "created due"})
    op.create_index("assets_checked", "assets", ["checked"])
    op.create_index("files_version", "files", ["asset_id", "version"])
    op.create_index("events_asset", "events", ["asset_id"])
    op.create_index("entries_asset", "entries", ["asset_id", "number"])
    op.create_index("ingests_outcome", "ingests", ["outcome"])
    op.create_index("ingests_started", "ingests", ["started"])
    op.create_index("callbacks_due", "callbacks", ["due"])

    # gumleaf splits text into tokens itself, and each database only looks them up. So both find the same.
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            "CREATE INDEX entries_words ON entries USING gin (array_to_tsvector(string_to_array(btrim(tokens), ' ')))"
        )
        return
    op.execute(
        "CREATE VIRTUAL TABLE entries_words USING fts5"
        "(tokens, content=entries, content_rowid=id, tokenize=ascii, detail=none, columnsize=0)"
    )
    op.execute(
        "CREATE TRIGGER entries_added AFTER INSERT ON entries BEGIN "
        "INSERT INTO entries_words (rowid, tokens) VALUES (new.id, new.tokens); END"
    )
    op.execute(
        "CREATE TRIGGER entries_removed AFTER DELETE ON entries BEGIN "
        "INSERT INTO entries_words (entries_words, rowid, tokens) VALUES ('delete', old.id, old.tokens); END"
    )
