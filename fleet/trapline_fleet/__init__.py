"""The subscriber for many traps, which runs on a server."""
