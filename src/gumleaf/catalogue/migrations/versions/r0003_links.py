"""What files were made from, and words and dates as they are read today."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
