"""Measure a bundle on labelled photos, and say whether to trust it."""
