"""From the broker to the database."""
