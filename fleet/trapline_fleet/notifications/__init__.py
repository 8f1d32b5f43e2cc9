"""Tell people of the traps' alerts, and of what only a collector can notice."""
