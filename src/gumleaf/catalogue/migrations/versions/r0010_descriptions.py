"""The descriptions of files and folders, and the paths under which moved files arrived."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("files", Column("original_path", Text))
    op.create_table(
        "descriptions",
        Column("asset_id", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("path", Text, nullable=False),
        Column("sha256", Text, nullable=False),
        Column("fields", Text, nullable=False),
        Column("tokens", Text, nullable=False),
    )
