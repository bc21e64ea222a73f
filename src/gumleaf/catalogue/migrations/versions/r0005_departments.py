"""Grants, legal holds, retention and notices, and whose each ingest and deletion is."""

from alembic import op
from sqlalchemy import Boolean, Column, Date, DateTime, Text, false

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table("grants", Column("grant_id", Text, primary_key=True), Column("body", Text, nullable=False))
    op.create_table(
        "legal_holds",
        *(Column(name, Text, primary_key=True) for name in ("asset_id", "id")),
        *(Column(name, Text, nullable=False) for name in ("reason", "by")),
        Column("at", DateTime, nullable=False),
        Column("by_grant", Boolean, nullable=False),
        Column("ended_by", Text),
        Column("ended_at", DateTime),
    )
    op.create_table(
        "retentions",
        Column("asset_id", Text, primary_key=True),
        Column("until", Date, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("reason", "by")),
        Column("at", DateTime, nullable=False),
    )
    op.create_table(
        "notices",
        *(Column(name, Text, primary_key=True) for name in ("recipient", "kind", "key")),
        Column("noted", DateTime, nullable=False),
        Column("sent", DateTime),
    )
    op.add_column("ingests", Column("place", Text))
    op.add_column("ingests", Column("is_dismissed", Boolean, nullable=False, server_default=false()))
    op.create_index("ingests_place", "ingests", ["place"])
    op.add_column("deletions", Column("collection_id", Text))
