"""What files were made from, and words and dates as they are read today."""

from alembic import op
from sqlalchemy import Column, Index, Integer, Text

from gumleaf.catalogue.reindexing import reindex

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.drop_table("periods")
    op.create_table(
        "periods",
        *(Column(name, Text, primary_key=True) for name in ("asset_id", "key")),
        *(Column(name, Integer, primary_key=True) for name in ("first_day", "last_day")),
        Index("periods_days", "key", "first_day", "last_day", "asset_id"),
    )
    reindex(op.get_bind())
