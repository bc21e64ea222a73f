"""Links, and what could not be stored."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Integer, Text

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "special_files",
        Column("asset_id", Text, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("position", BigInteger, primary_key=True),
        Column("path", Text, nullable=False),
        Column("kind", Text, nullable=False),
        Column("target", Text),
        Column("leads_outside", Boolean, nullable=False),
        Column("mtime_ns", BigInteger, nullable=False),
    )
