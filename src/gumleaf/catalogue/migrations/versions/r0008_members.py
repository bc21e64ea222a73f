"""What lies inside files, and the personal data in them. Examinations fill these."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, DateTime, Index, Integer, Text, false

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("entries", Column("member", Integer))
    op.add_column("read_texts", Column("is_whole", Boolean, nullable=False, server_default=false()))
    for name in ("warning", "readers"):
        op.add_column("read_texts", Column(name, Text, nullable=False, server_default=""))
    op.execute("DELETE FROM read_texts")
    op.execute(
        "INSERT INTO read_texts (asset_id, sha256) SELECT DISTINCT asset_id, sha256 FROM entries WHERE field = 'text'"
    )
    op.execute("DELETE FROM facts WHERE key LIKE 'text readers of %'")
    op.execute("UPDATE assets SET has_unread_text = true")
    op.create_table(
        "members",
        *(Column(name, Text, primary_key=True) for name in ("asset_id", "sha256")),
        Column("position", Integer, primary_key=True),
        Column("parent", Integer, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("member", "address", "digest", "puid", "mime", "format")),
        Column("size", BigInteger, nullable=False),
        Column("dated", DateTime),
        Column("unread", Text, nullable=False),
        *(Column(name, Text) for name in ("sender", "subject", "message_id", "thread")),
        Index("members_parent", "asset_id", "sha256", "parent", "position"),
        Index("members_message", "asset_id", "message_id"),
        Index("members_thread", "asset_id", "thread"),
    )
    op.create_table(
        "personal_data",
        *(Column(name, Text, primary_key=True) for name in ("asset_id", "sha256")),
        Column("member", Integer, primary_key=True),
        Column("kind", Text, primary_key=True),
        Column("count", Integer, nullable=False),
        Column("examples", Text, nullable=False),
    )
