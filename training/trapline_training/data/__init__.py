"""Labelled photos: reading, splitting, and making more of them."""
