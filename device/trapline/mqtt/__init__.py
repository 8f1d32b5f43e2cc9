"""Messages, and their way from the store to a broker."""
