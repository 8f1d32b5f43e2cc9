"""What the trap has caught, and the SQLite file that holds it."""
