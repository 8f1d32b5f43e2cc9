"""Tell people of alerts through Apprise, from a trap or a collector alike."""
