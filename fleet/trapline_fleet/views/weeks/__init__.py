"""The fleet's recent weeks, for its heat table and its weekly report."""
