"""The fleet's database: SQLite or PostgreSQL, through the same code."""
