"""The tables of cards without a camera."""

import sqlalchemy as sa
from alembic import op

revision = "plain"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "positions", sa.Column("id", sa.Text, primary_key=True), sa.Column("state", sa.Text)
    )
    op.create_table(
        "visits",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("position_id", sa.Text),
        # Empty while the visit waits.
        sa.Column("counted_to", sa.Double),
        sa.Column("exposures", sa.Text),
        sa.Column("state", sa.Text),
    )
    op.create_index("visits_by_position", "visits", ["position_id", "counted_to"])
    op.create_index("visits_by_time", "visits", ["counted_to"])
    op.create_table(
        "photos",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("position_id", sa.Text),
        sa.Column("visit_id", sa.Text),
        sa.Column("stored", sa.Double),
        sa.Column("size_bytes", sa.BigInteger),
        sa.Column("is_needed", sa.Boolean),
        sa.Column("state", sa.Text),
    )
    op.create_index("photos_by_position", "photos", ["position_id"])
    op.create_index("photos_by_size", "photos", ["size_bytes", "is_needed", "stored"])
    op.create_table(
        "photo_parts",
        sa.Column("photo_id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("data", sa.LargeBinary),
    )
