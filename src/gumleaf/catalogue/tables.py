"""The catalogue's tables. A change here needs a migration; a test compares the two."""

from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
    func,
    literal_column,
    text,
    true,
)


class Utc(TypeDecorator[datetime]):
    """SQLite keeps no time zone, so both databases hold plain UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


Serial = BigInteger().with_variant(Integer, "sqlite")
metadata = MetaData()

facts = Table("facts", metadata, Column("key", Text, primary_key=True), Column("value", Text, nullable=False))

assets = Table(
    "assets",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("external_id", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("virus_scan", Text, nullable=False),
    Column("number", Integer, nullable=False),
    Column("version", Integer, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("files", Integer, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("created", Utc, nullable=False),
    Column("updated", Utc, nullable=False),
    Column("advanced", Utc, nullable=True),  # When it last got a commit that is neither a version nor a revision.
    Column("checked", Utc, nullable=False),
    Column("audited", Utc, nullable=True),
    Column("audit_outcome", Text, nullable=True),
    Column("read_whole", Utc, nullable=True),
    Column("has_parity", Boolean, nullable=False, server_default=false()),
    Column("is_collection", Boolean, nullable=False, server_default=false()),
    Column("collection", Text, nullable=True),
    Column("collection_id", Text, nullable=True),
    # The digest of the record of the commit whose collection and restrictions these are.
    Column("curation_of", Text, nullable=True),
    # An earlier gumleaf catalogued it, and its restrictions and the links of its copies are yet to be read again.
    Column("is_outdated", Boolean, nullable=False, server_default=false()),
    Column("depositor", Text, nullable=False, server_default=""),
    Column("predates_audiences", Boolean, nullable=False, server_default=false()),
    Column("audience", Text, nullable=True),
    Column("masters", Boolean, nullable=False, server_default=false()),
    # `reach.py` keeps the next three. The first is the asset's own, and the others have its collections' too.
    Column("hides_itself_until", Date, nullable=True),
    Column("nearest_audience", Text, nullable=True),
    Column("hidden_until", Date, nullable=True),
    # `redaction.py` keeps the next four.
    Column("redacted_until", Date, nullable=True),
    Column("redacted_title", Text, nullable=True),
    Column("redacted_files", Integer, nullable=True),
    Column("redacted_bytes", BigInteger, nullable=True),
    Column("has_unread_text", Boolean, nullable=False, server_default=true()),
    Index("assets_unread_text", "has_unread_text"),
    Index("assets_below", "collection_id", "is_collection"),
    Index("assets_checked", "checked"),
    Index(
        "assets_collections", "asset_id", sqlite_where=text("is_collection = 1"), postgresql_where=text("is_collection")
    ),
)


def start_of_path(path: str) -> str:
    """In SQL. PostgreSQL cannot index a long one."""
    return f"substr({path}, 1, 500)"


restrictions = Table(
    "restrictions",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("key", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("since", Date, nullable=True),
    Column("until", Date, nullable=True),
    Column("path", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("by", Text, nullable=False),
    Column("at", Utc, nullable=True),
    Column("is_lifted", Boolean, nullable=False),
    Column("hides", Boolean, nullable=False, server_default=false()),
    Index("restrictions_path", "asset_id", "sha256", text(start_of_path("path"))),
)

legal_holds = Table(
    "legal_holds",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("by", Text, nullable=False),
    Column("at", Utc, nullable=False),
    Column("by_grant", Boolean, nullable=False),
    Column("ended_by", Text, nullable=True),
    Column("ended_at", Utc, nullable=True),
)

retentions = Table(
    "retentions",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("until", Date, nullable=False),
    Column("reason", Text, nullable=False),
    Column("by", Text, nullable=False),
    Column("at", Utc, nullable=False),
)

commits = Table(
    "commits",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("files", Integer, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("change", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("ingest_id", Text, nullable=False),
    Column("submitted_by", Text, nullable=False),
    Column("virus_scan", Text, nullable=False),
    Column("record_sha256", Text, nullable=False),
    Column("new_bytes", BigInteger, nullable=False, server_default="0"),  # Of the content that this commit wrote.
    Column("at", Utc, nullable=False),
)

files = Table(
    "files",
    metadata,
    Column("asset_id", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("puid", Text, nullable=False),
    Column("mime", Text, nullable=False),
    Column("format", Text, nullable=False),
    Column("scan", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("mtime_ns", BigInteger, nullable=False),
    Column("position", BigInteger, nullable=False),  # It grows in the order of a version's paths.
    Column("tar", Text, nullable=False, server_default="aip.tar"),
    Column("start", BigInteger, nullable=False, server_default="0"),  # Where its bytes start in that tar.
    Column("validity", Text, nullable=False, server_default="unchecked"),
    Column("validation", Text, nullable=True),  # As JSON, and so is the next.
    Column("derivation", Text, nullable=True),
    Column("made_from", Text, nullable=True),  # As a JSON list of [path, sha256]. Null if there are none.
    Column("original_path", Text, nullable=True),  # Null unless it has been moved.
    Column("is_by_product", Boolean, nullable=False, server_default=false()),  # `by_products.py` keeps it.
    Index("files_position", "asset_id", "version", "position"),
    Index("files_sha256", "sha256", "asset_id", "version"),
)

special_files = Table(
    "special_files",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("position", BigInteger, primary_key=True),
    Column("path", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("target", Text, nullable=True),
    Column("leads_outside", Boolean, nullable=False),
    Column("mtime_ns", BigInteger, nullable=False),
)

lost_files = Table(
    "lost_files",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("sha256", Text, primary_key=True),
    Column("start", BigInteger, primary_key=True),
)

verdicts = Table(
    "verdicts",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("scan", Text, nullable=False),
    Column("at", Utc, nullable=False),
    Index("verdicts_scan", "scan"),
)

examinations = Table(
    "examinations",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("at", Utc, nullable=False),
    Column("version", Integer, nullable=False),
    Column("tools", Text, nullable=False),  # Empty if it could not be finished.
)

events = Table(
    "events",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("asset_id", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("at", Utc, nullable=False),
    # The commit or repair record that it comes from; empty where storage does not hold it.
    Column("source", Text, nullable=False),
    Index("events_asset", "asset_id"),
)

copies = Table(
    "copies",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("location", Text, primary_key=True),
    Column("outcome", Text, nullable=False),
    Column("checked", Utc, nullable=False),
    # Null until it was found whole. Then 0, or in a late or cold location the commit that it has been brought up to.
    Column("number", Integer, nullable=True),
    Index("copies_outcome", "outcome"),
)

cold_files = Table(
    "cold_files",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("location", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("size", BigInteger, nullable=False),
    Column("tag", Text, nullable=False),
    Column("read", Utc, nullable=False),  # When it was last read back from the cold. 1970 if it never was.
    Column("is_bad", Boolean, nullable=False),  # What has this size and tag was read, and mends nothing.
    Index("cold_files_read", "read"),
)

recalls = Table(
    "recalls",
    metadata,
    Column("job_id", Text, primary_key=True),
    Column("asset_id", Text, primary_key=True),
    Column("location", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("asked", Utc, nullable=False),
    Column("due", Utc, nullable=True),  # For the next look at it. Null once it is there.
    Index("recalls_due", "due"),
)

entries = Table(
    "entries",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("asset_id", Text, nullable=False),
    Column("field", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("tokens", Text, nullable=False),
    Column("number", Integer, nullable=False),
    Column("sha256", Text, nullable=True),  # Of the file, in a row of its text.
    Column("page", Integer, nullable=True),  # On which it starts, in a PDF of several.
    Column("member", Integer, nullable=True),  # The position of the member of that file, if the text is one's.
    Column("is_content", Boolean, nullable=True),  # True in a row of text that is known not to be paperwork.
    # Through that day only staff search this row, or, if it is a stand-in, only the others do.
    Column("redacted_until", Date, nullable=True),
    Column("is_stand_in", Boolean, nullable=False, server_default=false()),
    Index("entries_asset", "asset_id", "number"),
)
# True of the rows for `index.OF_A_PART`. It has no parameters, since a database would then not use the partial index.
IS_OF_A_PART = func.substr(entries.c.field, text("1"), text("5")) == literal_column("'part.'")
Index("entries_of_parts", entries.c.field, sqlite_where=IS_OF_A_PART, postgresql_where=IS_OF_A_PART)

# The files whose content an examination has begun to read. The next two tables share the fate of their text.
read_texts = Table(
    "read_texts",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("sha256", Text, primary_key=True),
    Column("is_whole", Boolean, nullable=False, server_default=false()),
    Column("warning", Text, nullable=False, server_default=""),  # What was left out.
    Column("readers", Text, nullable=False, server_default=""),  # Empty if the same ones may get further next time.
)

# What lies in a zip, a mailbox or the like, at any depth. Position 0 is the file itself, if that is a message.
members = Table(
    "members",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("sha256", Text, primary_key=True),  # Of the file.
    Column("position", Integer, primary_key=True),
    Column("parent", Integer, nullable=False),
    Column("member", Text, nullable=False),
    Column("address", Text, nullable=False),  # Where it lies in its parent, as JSON.
    Column("size", BigInteger, nullable=False),
    Column("digest", Text, nullable=False),  # Its own SHA-256. Empty if its bytes cannot be had.
    Column("puid", Text, nullable=False),
    Column("mime", Text, nullable=False),
    Column("format", Text, nullable=False),
    Column("dated", Utc, nullable=True),
    Column("unread", Text, nullable=False),
    Column("sender", Text, nullable=True),  # Null, like the next three, in what is no message.
    Column("subject", Text, nullable=True),
    Column("message_id", Text, nullable=True),
    Column("thread", Text, nullable=True),  # The id of the earliest message that it refers to, or else its own.
    Index("members_parent", "asset_id", "sha256", "parent", "position"),
    Index("members_message", "asset_id", "message_id"),
    Index("members_thread", "asset_id", "thread"),
)

personal_data = Table(
    "personal_data",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("sha256", Text, primary_key=True),
    Column("member", Integer, primary_key=True),  # Its position, or 0 for the file itself.
    Column("kind", Text, primary_key=True),
    Column("count", Integer, nullable=False),
    Column("examples", Text, nullable=False),  # Masked.
)

fields = Table(
    "fields",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("value", Text, nullable=False),
    Column("redacted_until", Date, nullable=True),  # While it names a file that is hidden or withdrawn.
    Index("fields_key", "key"),
)

descriptions = Table(
    "descriptions",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("key", Text, primary_key=True),  # The digest of the path, which may be too long for an index.
    Column("path", Text, nullable=False),
    Column("sha256", Text, nullable=False),  # Empty for a folder.
    Column("fields", Text, nullable=False),  # As JSON
    Column("tokens", Text, nullable=False),
)

periods = Table(
    "periods",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("key", Text, primary_key=True),  # Of the field.
    Column("first_day", Integer, primary_key=True),
    Column("last_day", Integer, primary_key=True),
    Index("periods_days", "key", "first_day", "last_day", "asset_id"),
)

ingests = Table(
    "ingests",
    metadata,
    Column("ingest_id", Text, primary_key=True),
    Column("sip", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("flow_run_id", Text, nullable=False),
    Column("codes", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("external_id", Text, nullable=True),
    Column("started", Utc, nullable=False),
    Column("ended", Utc, nullable=True),
    Column("submitted_by", Text, nullable=False, server_default=""),
    Column("person", Text, nullable=False, server_default=""),  # What that name is compared by
    Column("states", Text, nullable=False, server_default=""),
    Column("result", Text, nullable=True),  # As JSON
    Column("place", Text, nullable=True),  # The asset id of the asset or collection whose staff look after it.
    Column("is_dismissed", Boolean, nullable=False, server_default=false()),
    Index("ingests_place", "place"),
    Index("ingests_person", "person", "started"),
    Index("ingests_outcome", "outcome"),
    Index("ingests_run", "flow_run_id"),
    Index("ingests_started", "started"),
)

callbacks = Table(
    "callbacks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("body", Text, nullable=False),
    Column("last_error", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("created", Utc, nullable=False),
    Column("due", Utc, nullable=False),
    Index("callbacks_due", "due"),
)

notices = Table(
    "notices",
    metadata,
    Column("recipient", Text, primary_key=True),  # The digest of its URL.
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("noted", Utc, nullable=False),
    Column("sent", Utc, nullable=True),
)

log = Table(
    "log",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("at", Utc, nullable=False),
    Column("type", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("external_id", Text, nullable=True),
    Column("actor", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("entry_id", Text, nullable=False),
    Column("asset_id", Text, nullable=True),
    Column("batch", BigInteger, nullable=True),
    Column("is_of_a_commit", Boolean, nullable=False, server_default=false()),
    Index("log_entry", "entry_id", unique=True),
    Index("log_at", "at", "entry_id"),
    Index("log_asset", "asset_id", "at"),
    Index("log_batch", "batch", "id"),
)

log_batches = Table(
    "log_batches",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("sha256", Text, nullable=False),
    Column("previous", Text, nullable=True),
    Column("holders", Text, nullable=False),
    Column("is_suspect", Boolean, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

deletions = Table(
    "deletions",
    metadata,
    Column("request_id", Text, primary_key=True),
    Column("asset_id", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("body", Text, nullable=False),
    # When the catalogue let go of what was deleted.
    Column("forgotten", Utc, nullable=True),
    # What the last try to finish it has found, as JSON.
    Column("report", Text, nullable=True),
    Column("collection_id", Text, nullable=True),  # Of an asset that is deleted.
    Index("deletions_asset", "asset_id"),
)

withdrawn = Table(
    "withdrawn",
    metadata,
    Column("asset_id", Text, primary_key=True),
    # Empty for the whole asset. An empty file is known by a slash and its path.
    Column("sha256", Text, primary_key=True),
    Column("request_id", Text, primary_key=True),
)

deleted_digests = Table("deleted_digests", metadata, Column("sha256", Text, primary_key=True))

# Who has last taken each lock that is held, on PostgreSQL.
lock_holders = Table(
    "lock_holders",
    metadata,
    Column("key", BigInteger, primary_key=True, autoincrement=False),
    Column("token", BigInteger, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("job_id", Text, primary_key=True),
    Column("operation", Text, nullable=False),
    Column("subject", Text, nullable=False),  # What it is about, parted by spaces.
    Column("person", Text, nullable=False),
    Column("actor", Text, nullable=False),  # As JSON, and so are the next three.
    Column("input", Text, nullable=True),  # Empty if it is not kept, and null once a deletion has erased it.
    Column("plan", Text, nullable=True),
    Column("result", Text, nullable=True),
    Column("settings", Text, nullable=False),  # The fingerprint of those that it was asked for with.
    Column("outcome", Text, nullable=False),
    Column("state", Text, nullable=False),  # What Prefect calls its ending.
    Column("summary", Text, nullable=False),
    Column("stop", Text, nullable=True),
    Column("goes_on", Boolean, nullable=False),  # After an interruption.
    Column("tries", Integer, nullable=False),  # That were interrupted since it last got any further.
    Column("flow_run_id", Text, nullable=True),
    Column("first_run_id", Text, nullable=True),
    Column("needs_a_run", Boolean, nullable=False),
    Column("awaits_recall", Boolean, nullable=True),  # Null if it never has.
    Column("done", BigInteger, nullable=False),
    Column("total", BigInteger, nullable=True),
    Column("bytes", BigInteger, nullable=False),
    Column("max_bytes", BigInteger, nullable=True),
    Column("deadline", Utc, nullable=True),
    Column("workers", Text, nullable=False),  # A line for each.
    Column("created", Utc, nullable=False),
    Column("changed", Utc, nullable=False),  # When it got its outcome, or its run.
    Index("jobs_created", "created"),
    Index("jobs_outcome", "outcome", "changed"),
    Index("jobs_person", "person", "created"),
    Index("jobs_run", "flow_run_id"),
)

job_items = Table(
    "job_items",
    metadata,
    Column("job_id", Text, primary_key=True),
    Column("position", BigInteger, primary_key=True),
    Column("key", Text, nullable=False),
    Column("taker", Text, nullable=True),  # Empty while it waits, and null once it is done.
    Column("tries", Integer, nullable=False),
    Column("input", Text, nullable=True),  # As JSON, and so is the next.
    Column("result", Text, nullable=True),
    Index("job_items_key", "job_id", "key", unique=True),
    Index("job_items_taker", "job_id", "taker", "position"),
)

accounts = Table("accounts", metadata, Column("person", Text, primary_key=True), Column("body", Text, nullable=False))

grants = Table("grants", metadata, Column("grant_id", Text, primary_key=True), Column("body", Text, nullable=False))

sessions = Table(
    "sessions",
    metadata,
    Column("key_sha256", Text, primary_key=True),
    Column("actor", Text, nullable=False),
    Column("csrf", Text, nullable=False),
    Column("started", Utc, nullable=False),
    Column("seen", Utc, nullable=False),
)

wrong_passwords = Table(
    "wrong_passwords",
    metadata,
    Column("key", Text, primary_key=True),  # Of a name or an address.
    Column("number", Integer, nullable=False),
    Column("last", Utc, nullable=False),
)

# What harvesters have been told. It outlasts a deletion, since they must be told of that too.
harvested = Table(
    "harvested",
    metadata,
    Column("asset_id", Text, primary_key=True),
    Column("sets", Text, nullable=False),  # The public collections that it last lay in, parted by spaces.
    Column("state", Text, nullable=False),  # Empty once it is no longer public.
    Column("changed", Utc, nullable=False),
)
