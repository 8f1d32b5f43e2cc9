"""Sticky cards and time-lapses of them, with known truth."""
