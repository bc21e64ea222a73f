"""What several machines share: jobs, accounts, sessions, and who holds each lock."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, DateTime, Index, Integer, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "lock_holders",
        Column("key", BigInteger, primary_key=True, autoincrement=False),
        Column("token", BigInteger, nullable=False),
    )
    op.create_index("ingests_run", "ingests", ["flow_run_id"])
    _jobs()
    _people()


def _jobs() -> None:
    texts = ("operation", "subject", "person", "actor", "settings", "outcome", "state", "summary", "workers")
    op.create_table(
        "jobs",
        Column("job_id", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in texts),
        *(Column(name, Text) for name in ("input", "plan", "result", "stop", "flow_run_id", "first_run_id")),
        *(Column(name, Boolean, nullable=False) for name in ("goes_on", "needs_a_run")),
        Column("tries", Integer, nullable=False),
        *(Column(name, BigInteger, nullable=False) for name in ("done", "bytes")),
        *(Column(name, BigInteger) for name in ("total", "max_bytes")),
        Column("deadline", DateTime),
        *(Column(name, DateTime, nullable=False) for name in ("created", "changed")),
        Index("jobs_created", "created"),
        Index("jobs_outcome", "outcome", "changed"),
        Index("jobs_person", "person", "created"),
        Index("jobs_run", "flow_run_id"),
    )
    op.create_table(
        "job_items",
        Column("job_id", Text, primary_key=True),
        Column("position", BigInteger, primary_key=True),
        Column("key", Text, nullable=False),
        Column("tries", Integer, nullable=False),
        *(Column(name, Text) for name in ("taker", "input", "result")),
        Index("job_items_key", "job_id", "key", unique=True),
        Index("job_items_taker", "job_id", "taker", "position"),
    )


def _people() -> None:
    op.create_table("accounts", Column("person", Text, primary_key=True), Column("body", Text, nullable=False))
    op.create_table(
        "sessions",
        Column("key_sha256", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("actor", "csrf")),
        *(Column(name, DateTime, nullable=False) for name in ("started", "seen")),
    )
    op.create_table(
        "wrong_passwords",
        Column("key", Text, primary_key=True),
        Column("number", Integer, nullable=False),
        Column("last", DateTime, nullable=False),
    )
