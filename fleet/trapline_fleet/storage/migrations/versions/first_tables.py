"""The first tables. A released step never changes: add one whose `down_revision` is the last."""

import uuid

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    facts = op.create_table("facts", *_keys("name"), *_texts("value"))
    op.bulk_insert(facts, [{"name": "fleet_id", "value": uuid.uuid4().hex[:12]}])

    op.create_table(
        "messages",
        *_keys("store_id"),
        sa.Column("seq", sa.BigInteger, primary_key=True),
        *_keys("trap"),
        *_texts("topic", "payload"),
    )
    op.create_table(
        "rejects",
        *_keys("digest"),
        *_texts("received", "topic", "reason", "payload"),
    )
    op.create_index("rejects_by_time", "rejects", ["received"])

    op.create_table("traps", *_keys("trap"), sa.Column("ask_after", sa.Double), *_texts("state"))
    op.create_table("cards", *_keys("trap", "card_id"), *_texts("state"), sqlite_with_rowid=False)
    op.create_table(
        "days", *_keys("day", "trap", "card_id"), *_texts("tally"), sqlite_with_rowid=False
    )
    op.create_index("days_by_trap", "days", ["trap", "day"])
    op.create_table(
        "catches",
        *_keys("trap", "catch_id", "store_id"),
        *_texts("card_id", "day", "label", "abstention", "taxon", "named_by"),
        sa.Column("named_seq", sa.BigInteger),
        sa.Column("named_at", sa.Double),
        sa.Column("crop_seq", sa.BigInteger),
        sa.Column("first_seq", sa.BigInteger),
        *_texts("was", "renamed_in"),
        sqlite_with_rowid=False,
    )
    unnamed = sa.text("abstention IS NOT NULL")
    op.create_index(
        "abstentions",
        "catches",
        ["trap", "named_at"],
        sqlite_where=unnamed,
        postgresql_where=unnamed,
    )


def _keys(*names: str) -> list[sa.Column[str]]:
    # Compared byte by byte, which is faster, and as SQLite does.
    kind = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    return [sa.Column(name, kind, primary_key=True) for name in names]


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text) for name in names]
