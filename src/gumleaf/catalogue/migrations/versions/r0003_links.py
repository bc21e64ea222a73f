"""Who may see what, what files were made from, which are beyond mending, and words and dates as they are read today."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Date, DateTime, Index, Integer, Text, false, true

from gumleaf.catalogue.reindexing import reindex

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _links_and_rights()
    _audiences()
    _lost_files()
    _words_and_periods()


def _links_and_rights() -> None:
    """Only storage has them, so each asset is marked to be read again."""
    op.add_column("files", Column("made_from", Text, nullable=True))
    op.add_column("assets", Column("is_outdated", Boolean, nullable=False, server_default=false()))
    op.execute("UPDATE assets SET is_outdated = true")
    op.drop_index("assets_collection", "assets")
    op.create_index("assets_below", "assets", ["collection_id", "is_collection"])
    op.execute("INSERT INTO facts (key, value) SELECT 'upgraded to', '' WHERE EXISTS (SELECT 1 FROM assets)")


def _audiences() -> None:
    for table, column in (
        ("assets", Column("depositor", Text, nullable=False, server_default="")),
        ("assets", Column("predates_audiences", Boolean, nullable=False, server_default=false())),
        ("assets", Column("audience", Text)),
        ("assets", Column("hides_itself_until", Date)),
        ("assets", Column("nearest_audience", Text)),
        ("assets", Column("hidden_until", Date)),
        ("assets", Column("redacted_until", Date)),
        ("assets", Column("redacted_title", Text)),
        ("assets", Column("redacted_files", Integer)),
        ("assets", Column("redacted_bytes", BigInteger)),
        ("assets", Column("has_unread_text", Boolean, nullable=False, server_default=true())),
        ("restrictions", Column("hides", Boolean, nullable=False, server_default=false())),
        ("entries", Column("redacted_until", Date)),
        ("entries", Column("is_stand_in", Boolean, nullable=False, server_default=false())),
        ("fields", Column("redacted_until", Date)),
    ):
        op.add_column(table, column)
    op.create_index("assets_unread_text", "assets", ["has_unread_text"])
    op.create_table("read_texts", *(Column(name, Text, primary_key=True) for name in ("asset_id", "sha256")))
    op.execute("UPDATE assets SET predates_audiences = true")


def _lost_files() -> None:
    op.create_table(
        "lost_files",
        Column("asset_id", Text, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("sha256", Text, primary_key=True),
        Column("start", BigInteger, primary_key=True),
        Column("found", DateTime, nullable=False),
    )
    # The next audit takes these first, and finds which of their files are beyond mending.
    op.execute("UPDATE assets SET checked = '1970-01-01 00:00:00.000000' WHERE audit_outcome = 'damaged'")


def _words_and_periods() -> None:
    op.drop_table("periods")
    op.create_table(
        "periods",
        *(Column(name, Text, primary_key=True) for name in ("asset_id", "key")),
        *(Column(name, Integer, primary_key=True) for name in ("first_day", "last_day")),
        Index("periods_days", "key", "first_day", "last_day", "asset_id"),
    )
    reindex(op.get_bind())
