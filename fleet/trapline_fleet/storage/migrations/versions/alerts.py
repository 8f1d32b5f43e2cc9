"""The alerts that are to be told, and their deliveries. A trap's store has the same tables."""

import sqlalchemy as sa
from alembic import op

revision = "alerts"
down_revision = "exposure"


def upgrade() -> None:
    op.create_table(
        "past_alerts",
        sa.Column("id", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text) for name in ("trap", "condition", "detail", "title", "body")),
        *(sa.Column(name, sa.Double) for name in ("raised", "cleared", "stored")),
        sa.Column("is_trusted", sa.Integer),
    )
    op.create_index("past_alerts_by_condition", "past_alerts", ["trap", "condition", "raised"])
    is_open = sa.text("cleared IS NULL")
    op.create_index(
        "open_alerts", "past_alerts", ["condition"], sqlite_where=is_open, postgresql_where=is_open
    )
    op.create_table(
        "alert_pictures",
        sa.Column("alert_id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("jpeg", sa.LargeBinary),
    )
    op.create_table(
        "targets", sa.Column("target", sa.Text, primary_key=True), sa.Column("name", sa.Text)
    )
    op.create_table(
        "deliveries",
        sa.Column("alert_id", sa.Integer, primary_key=True),
        sa.Column("target", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text) for name in ("name", "state", "cause")),
        sa.Column("sent", sa.Double),
        sa.Column("reached", sa.Text, server_default=""),
        sa.Column("is_set_aside", sa.Integer, server_default="0"),
    )
    op.create_index(
        "deliveries_by_state", "deliveries", ["state", "target", "is_set_aside", "alert_id"]
    )
