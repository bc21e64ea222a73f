"""Whether masters are offered, the pages of indexed text, and what harvesters have been told."""

from alembic import op
from sqlalchemy import Boolean, Column, DateTime, Integer, Text, false

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("assets", Column("masters", Boolean, nullable=False, server_default=false()))
    op.add_column("entries", Column("page", Integer))
    op.add_column("entries", Column("is_content", Boolean))
    op.create_table(
        "harvested",
        Column("asset_id", Text, primary_key=True),
        Column("sets", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("changed", DateTime, nullable=False),
    )
