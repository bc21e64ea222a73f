"""How far each late copy has come, the files that are cold, and those that are being recalled."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, DateTime, Integer, Text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("copies", Column("number", Integer))
    op.execute("UPDATE copies SET number = 0 WHERE outcome != 'unchecked'")
    op.add_column("assets", Column("advanced", DateTime))
    op.add_column("jobs", Column("awaits_recall", Boolean))
    op.create_table(
        "cold_files",
        *(Column(name, Text, primary_key=True) for name in ("asset_id", "location", "path")),
        Column("size", BigInteger, nullable=False),
        Column("tag", Text, nullable=False),
        Column("read", DateTime, nullable=False),
        Column("is_bad", Boolean, nullable=False),
    )
    op.create_index("cold_files_read", "cold_files", ["read"])
    op.create_table(
        "recalls",
        *(Column(name, Text, primary_key=True) for name in ("job_id", "asset_id", "location", "key")),
        Column("asked", DateTime, nullable=False),
        Column("due", DateTime),
    )
    op.create_index("recalls_due", "recalls", ["due"])
