"""The wire contract: what a trap publishes, and what a collector reads."""
