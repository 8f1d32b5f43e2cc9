"""What keeps a trap going for a season with nobody there."""
