"""Who may see what, what lies in files, where copies stand, and the work and people that several machines share."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Date, DateTime, Index, Integer, Text, false, text, true

from gumleaf.catalogue import by_products, redaction, reindexing

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _access()
    _keeping()
    _files()
    _search()
    _copies()
    _work()
    _people()
    _log()
    _mark_what_storage_must_tell()
    _derive_what_the_catalogue_can_tell()


def _access() -> None:
    _extend(
        "assets",
        *_defaulting(Text, "", "depositor"),
        *_defaulting(Boolean, false(), "is_outdated predates_audiences masters"),
        *_optional(Text, "audience nearest_audience redacted_title"),
        *_optional(Date, "hides_itself_until hidden_until redacted_until"),
        *_optional(Integer, "redacted_files"),
        *_optional(BigInteger, "redacted_bytes"),
    )
    op.drop_index("assets_collection", "assets")
    op.create_index("assets_below", "assets", ["collection_id", "is_collection"])
    _extend("restrictions", *_defaulting(Boolean, false(), "hides"))
    op.drop_index("restrictions_sha256", "restrictions")
    op.create_index("restrictions_path", "restrictions", ["asset_id", "sha256", text("substr(path, 1, 500)")])
    _extend("fields", *_optional(Date, "redacted_until"))
    _extend("entries", *_optional(Date, "redacted_until"), *_defaulting(Boolean, false(), "is_stand_in"))
    op.create_table(
        "harvested", *_key(Text, "asset_id"), *_required(Text, "sets state"), *_required(DateTime, "changed")
    )


def _keeping() -> None:
    op.create_table(
        "legal_holds",
        *_key(Text, "asset_id id"),
        *_required(Text, "reason by"),
        *_required(DateTime, "at"),
        *_required(Boolean, "by_grant"),
        *_optional(Text, "ended_by"),
        *_optional(DateTime, "ended_at"),
    )
    op.create_table(
        "retentions",
        *_key(Text, "asset_id"),
        *_required(Date, "until"),
        *_required(Text, "reason by"),
        *_required(DateTime, "at"),
    )
    _extend("deletions", *_optional(Text, "collection_id"))


def _files() -> None:
    _extend("files", *_optional(Text, "made_from original_path"), *_defaulting(Boolean, false(), "is_by_product"))
    op.create_table("descriptions", *_key(Text, "asset_id key"), *_required(Text, "path sha256 fields tokens"))
    op.create_table(
        "special_files",
        *_key(Text, "asset_id"),
        *_key(Integer, "version"),
        *_key(BigInteger, "position"),
        *_required(Text, "path kind"),
        *_optional(Text, "target"),
        *_required(Boolean, "leads_outside"),
        *_required(BigInteger, "mtime_ns"),
    )
    op.create_table(
        "members",
        *_key(Text, "asset_id sha256"),
        *_key(Integer, "position"),
        *_required(Integer, "parent"),
        *_required(Text, "member address digest puid mime format unread"),
        *_required(BigInteger, "size"),
        *_optional(DateTime, "dated"),
        *_optional(Text, "sender subject message_id thread"),
        Index("members_parent", "asset_id", "sha256", "parent", "position"),
        Index("members_message", "asset_id", "message_id"),
        Index("members_thread", "asset_id", "thread"),
    )
    op.create_table(
        "personal_data",
        *_key(Text, "asset_id sha256"),
        *_key(Integer, "member"),
        *_key(Text, "kind"),
        *_required(Integer, "count"),
        *_required(Text, "examples"),
    )


def _search() -> None:
    _extend("assets", *_defaulting(Boolean, true(), "has_unread_text"))
    op.create_index("assets_unread_text", "assets", ["has_unread_text"])
    _extend("entries", *_optional(Integer, "page member"), *_optional(Boolean, "is_content"))
    of_a_part = text("substr(field, 1, 5) = 'part.'")
    op.create_index("entries_of_parts", "entries", ["field"], sqlite_where=of_a_part, postgresql_where=of_a_part)
    op.create_table(
        "read_texts",
        *_key(Text, "asset_id sha256"),
        *_defaulting(Boolean, false(), "is_whole"),
        *_defaulting(Text, "", "warning readers"),
    )
    op.drop_table("periods")  # Its key gains the field's. All of its rows are derived.
    op.create_table(
        "periods",
        *_key(Text, "asset_id key"),
        *_key(Integer, "first_day last_day"),
        Index("periods_days", "key", "first_day", "last_day", "asset_id"),
    )


def _copies() -> None:
    _extend("assets", *_optional(DateTime, "advanced"))
    _extend("copies", *_optional(Integer, "number"))
    op.create_table(
        "lost_files",
        *_key(Text, "asset_id"),
        *_key(Integer, "version"),
        *_key(Text, "sha256"),
        *_key(BigInteger, "start"),
    )
    op.create_table(
        "cold_files",
        *_key(Text, "asset_id location path"),
        *_required(BigInteger, "size"),
        *_required(Text, "tag"),
        *_required(DateTime, "read"),
        *_required(Boolean, "is_bad"),
        Index("cold_files_read", "read"),
    )
    op.create_table(
        "recalls",
        *_key(Text, "job_id asset_id location key"),
        *_required(DateTime, "asked"),
        *_optional(DateTime, "due"),
        Index("recalls_due", "due"),
    )


def _work() -> None:
    _extend("ingests", *_optional(Text, "place"), *_defaulting(Boolean, false(), "is_dismissed"))
    op.create_index("ingests_place", "ingests", ["place"])
    op.create_index("ingests_run", "ingests", ["flow_run_id"])
    op.create_table(
        "jobs",
        *_key(Text, "job_id"),
        *_required(Text, "operation subject person actor settings outcome state summary workers"),
        *_optional(Text, "input plan result stop flow_run_id first_run_id"),
        *_required(Boolean, "goes_on needs_a_run"),
        *_optional(Boolean, "awaits_recall"),
        *_required(Integer, "tries"),
        *_required(BigInteger, "done bytes"),
        *_optional(BigInteger, "total max_bytes"),
        *_required(DateTime, "created changed"),
        *_optional(DateTime, "deadline"),
        Index("jobs_created", "created"),
        Index("jobs_outcome", "outcome", "changed"),
        Index("jobs_person", "person", "created"),
        Index("jobs_run", "flow_run_id"),
    )
    op.create_table(
        "job_items",
        *_key(Text, "job_id"),
        *_key(BigInteger, "position"),
        *_required(Text, "key"),
        *_required(Integer, "tries"),
        *_optional(Text, "taker input result"),
        Index("job_items_key", "job_id", "key", unique=True),
        Index("job_items_taker", "job_id", "taker", "position"),
    )
    op.create_table("lock_holders", *_key(BigInteger, "key"), *_required(BigInteger, "token"))
    op.create_table(
        "notices", *_key(Text, "recipient kind key"), *_required(DateTime, "noted"), *_optional(DateTime, "sent")
    )


def _people() -> None:
    op.create_table("accounts", *_key(Text, "person"), *_required(Text, "body"))
    op.create_table("grants", *_key(Text, "grant_id"), *_required(Text, "body"))
    op.create_table(
        "sessions", *_key(Text, "key_sha256"), *_required(Text, "actor csrf"), *_required(DateTime, "started seen")
    )
    op.create_table("wrong_passwords", *_key(Text, "key"), *_required(Integer, "number"), *_required(DateTime, "last"))


def _log() -> None:
    """Until now, only a commit's entry and a deletion's last had a derived id, which is a UUID of version 5."""
    _extend("log", *_defaulting(Boolean, false(), "is_of_a_commit"))
    op.execute("UPDATE log SET is_of_a_commit = true WHERE type != 'deletion' AND substr(entry_id, 13, 1) = '5'")


def _mark_what_storage_must_tell() -> None:
    """A migration reads no storage. `preservation/upgrading.py`, examinations and audits take these marks up."""
    op.execute("UPDATE assets SET is_outdated = true, predates_audiences = true")
    for walk in ("upgraded to", "catalogued afresh to"):
        op.execute(f"INSERT INTO facts (key, value) SELECT '{walk}', '' WHERE EXISTS (SELECT 1 FROM assets)")
    # Text that is indexed stays, and counts as a reading that has not ended.
    op.execute(
        "INSERT INTO read_texts (asset_id, sha256) SELECT DISTINCT asset_id, sha256 FROM entries WHERE field = 'text'"
    )
    # The next audit takes these first, and finds which of their files are beyond mending.
    op.execute("UPDATE assets SET checked = '1970-01-01 00:00:00.000000' WHERE audit_outcome = 'damaged'")


def _derive_what_the_catalogue_can_tell() -> None:
    """Last, since this is the catalogue's own code, which needs every column above."""
    op.execute("UPDATE copies SET number = 0 WHERE outcome != 'unchecked'")
    reindexing.reindex(op.get_bind())
    by_products.set_all_apart(op.get_bind())
    redaction.refresh_all(op.get_bind())


def _extend(table: str, *columns: Column[Any]) -> None:
    for column in columns:
        op.add_column(table, column)


def _key(type_: Any, names: str) -> list[Column[Any]]:
    return [Column(name, type_, primary_key=True, autoincrement=False) for name in names.split()]


def _required(type_: Any, names: str) -> list[Column[Any]]:
    return [Column(name, type_, nullable=False) for name in names.split()]


def _optional(type_: Any, names: str) -> list[Column[Any]]:
    return [Column(name, type_) for name in names.split()]


def _defaulting(type_: Any, default: Any, names: str) -> list[Column[Any]]:
    return [Column(name, type_, nullable=False, server_default=default) for name in names.split()]
