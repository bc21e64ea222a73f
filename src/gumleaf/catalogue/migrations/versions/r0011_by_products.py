"""Which files are an Archivematica AIP's logs and thumbnails."""

from alembic import op
from sqlalchemy import Boolean, Column, false

from gumleaf.catalogue import by_products, redaction

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("files", Column("is_by_product", Boolean, nullable=False, server_default=false()))
    by_products.set_all_apart(op.get_bind())
    redaction.refresh_all(op.get_bind())  # It reads this column, so no earlier revision can call it.
