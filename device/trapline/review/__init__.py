"""Lay catches out for a person to name, and export what has been named."""
