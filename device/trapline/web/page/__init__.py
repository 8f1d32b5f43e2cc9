"""The technician's page. It runs in a process of its own, and only reads the store."""
