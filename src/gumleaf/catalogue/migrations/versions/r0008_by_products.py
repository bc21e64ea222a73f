"""Which files are an Archivematica AIP's logs and thumbnails."""

from alembic import op
from sqlalchemy import Boolean, Column, false

from gumleaf.catalogue import by_products

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("files", Column("is_by_product", Boolean, nullable=False, server_default=false()))
    by_products.set_all_apart(op.get_bind())
